"""The log in one SQLite file, for any number of processes on one machine.

Each topic has one partition. A group has one owner at a time, the process that holds its lock file.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from thresher.errors import ThresherError
from thresher.log import BATCH_RECORDS, Batch, Effort, Erasure, Positions, read_span
from thresher.log.embedded import compaction
from thresher.log.embedded.database import END, FORMAT, LogDatabase
from thresher.log.embedded.high_water import HighWaterMark
from thresher.log.embedded.rewriting import Rewrite
from thresher.log.embedded.segments import SEGMENT_BYTES, pack_messages, split
from thresher.records.topics import PAGES, TOPICS, VERDICTS, Message, Topic
from thresher.settings import Settings
from thresher.system.disk import with_room
from thresher.system.sqlite import release_free_pages, transaction
from thresher.text.durations import DAY

if TYPE_CHECKING:
    from filelock import BaseFileLock

POLL_SECONDS = 0.02

# Among the positions:
_ERASED = "erased"  # how far erasure has come
_INDEXED = "indexed-2"  # and its index. Rename this when a subject's hash changes, and all is indexed again.
_RETENTION = "retention"  # the records before it have been seen after their time was up
_COMPACTION_OWED = ("compaction owed", VERDICTS)  # 1 from an erasure until every topic has been compacted at once

_Segments = Iterable[tuple[Topic, int, bytes]]


class EmbeddedLog:
    is_shared = False
    max_value_bytes = 256 * SEGMENT_BYTES

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self.settings = settings
        self.place = str(settings.data)
        self.file = LogDatabase(settings.data / "log.db")
        is_blank = settings.data.is_dir() and not any(settings.data.iterdir())  # made for us, and so no slip
        if not (create or is_blank or self.file.path.exists()):
            raise ThresherError(
                f"{settings.data} holds no data yet: crawl or ingest first, or name another with --data"
            )
        if self.file.format < FORMAT:
            self.file.migrate()
        self.identity = self.file.identity()
        self._high_water = HighWaterMark(self.file, self.identity)
        self._high_water.discard_copies_if_ahead()

    def partitions(self, topic: Topic) -> int:
        return 1

    def write(self, messages: Sequence[Message], moves: Iterable[tuple[str, Topic, int]] = ()) -> None:
        """Append the messages, and in the same transaction move groups to new positions."""
        by_topic: dict[Topic, list[Message]] = defaultdict(list)
        for message in messages:
            by_topic[message.topic].append(message)
        segments = list(_packed(itertools.chain.from_iterable(by_topic.values())))  # before the lock is taken
        self.append(lambda: segments, moves)

    def append(self, segments: Callable[[], _Segments], moves: Iterable[tuple[str, Topic, int]] = ()) -> None:
        def attempt() -> None:
            with transaction(self.file.db):
                self.file.append(segments())
                for move in moves:
                    self.file.move(*move)

        with_room(self.settings, attempt)
        self._high_water.update()

    def ends(self, topic: Topic) -> Positions:
        return self.committed(END, topic)

    def committed(self, group: str, topic: Topic) -> Positions:
        return {0: self.file.position(group, topic)}

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> "_Reader":
        return _Reader(self, topic, positions.get(0, 0))

    def join(self, group: str, topic: Topic) -> "_Member":
        return _Member(self, group, topic)

    def history(self, topic: Topic, ends: Positions) -> Iterator[Batch]:
        return read_span(self, topic, ends=ends)

    def retention_seconds(self, topic: Topic) -> float:
        return self.settings.page_retention_days * DAY if topic == PAGES else 0

    def holds_expired(self, topic: Topic, partition: int, before: float) -> bool:
        seen = self.file.position(_RETENTION, topic)
        was_blanked = self.file.position(_ERASED, topic) < seen  # by format 1, which left the ids
        return was_blanked or self.file.end_at(topic, before, seen) > seen

    def erase(self, topic: Topic, partition: int, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        indexed = self.file.position(_INDEXED, topic)
        seen = self.file.position(_RETENTION, topic)
        expired = min(end, self.file.end_at(topic, erasure.expire_before, seen))
        rewrite = Rewrite(self.file, topic, erasure, end)
        self.file.move(*_COMPACTION_OWED, 1)
        spans = (rewrite.edit_span(seen, min(expired, indexed)), rewrite.edit_span(indexed, end))
        for _ in itertools.chain(rewrite.edit_indexed(indexed), *spans):
            yield ()
        with transaction(self.file.db):
            self.file.move(_RETENTION, topic, expired)
            self.file.move(_ERASED, topic, end)
            self.file.move(_INDEXED, topic, end)

    def compact(self, effort: Effort = "due") -> None:
        from filelock import FileLock

        with FileLock(self.settings.data / "locks" / "compaction.lock"):
            now = time.time()
            is_owed = bool(self.file.position(*_COMPACTION_OWED))
            at_once = effort == "all" or (effort == "erased" and is_owed)
            is_followed = at_once and self._has_members()
            for topic in (topic for topic in TOPICS if topic.compacted):
                if at_once:
                    compaction.compact(
                        self.file, topic, math.inf, keep_tombstones=is_followed, only_to_drop=effort != "all"
                    )
                elif compaction.is_due(self.file, topic, now):
                    compaction.compact(self.file, topic, now - compaction.FOLLOWER_SECONDS)
            if at_once and not is_followed:
                self.file.move(*_COMPACTION_OWED, 0)
            release_free_pages(self.file.db)

    def _has_members(self) -> bool:
        """Whether a crawler or a worker is running, and so may be following a topic."""
        for path in (self.settings.data / "locks").iterdir():
            if not path.suffix:
                lock = _try_lock(self, path.name)
                if not lock:
                    return True
                lock.release()
        return False

    def tombstone_horizon(self, topic: Topic) -> Positions:
        return self.committed(compaction.HORIZON, topic)

    def close(self) -> None:
        self.file.close()


class _Reader:
    def __init__(self, log: EmbeddedLog, topic: Topic, position: int) -> None:
        self._log = log
        self._topic = topic
        self._position = position

    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        deadline = time.monotonic() + wait
        while not self._ready():
            if time.monotonic() >= deadline:
                return []
            time.sleep(POLL_SECONDS)
        if not limit:
            return []
        batch = self._log.file.read(self._topic, self._position, limit)
        self._position = batch.end
        return [batch]

    def _ready(self) -> bool:
        return self._log.ends(self._topic)[0] > self._position

    def close(self) -> None:
        """A reader holds nothing open between polls."""


class _Member(_Reader):
    def __init__(self, log: EmbeddedLog, group: str, topic: Topic) -> None:
        super().__init__(log, topic, 0)
        self._group = group
        self._lock: BaseFileLock | None = None
        self._has_tried = False

    def _ready(self) -> bool:
        self._has_tried = True
        if not self._lock:
            self._lock = _try_lock(self._log, self._group)
            if not self._lock:
                return False
            self._position = self._log.committed(self._group, self._topic)[0]
        return super()._ready()

    def owned(self) -> set[int]:
        return {0} if self._lock else set()

    def is_settled(self) -> bool:
        return self._has_tried

    def commit(self, messages: Sequence[Message], positions: Positions) -> None:
        self._log.write(messages, [(self._group, self._topic, position) for position in positions.values()])

    def commit_stream(self, messages: Callable[[], Iterable[Message]]) -> None:
        self._log.append(lambda: _packed(messages()))

    def close(self) -> None:
        if self._lock:
            self._lock.release(force=True)
            self._lock = None


def _try_lock(log: EmbeddedLog, group: str) -> "BaseFileLock | None":
    from filelock import FileLock

    lock = FileLock(log.settings.data / "locks" / group, thread_local=False)
    with suppress(TimeoutError):
        lock.acquire(blocking=False)
    return lock if lock.is_locked else None


def _packed(messages: Iterable[Message]) -> _Segments:
    for topic, run in itertools.groupby(messages, lambda message: message.topic):
        for content in split(run):
            yield topic, len(content), pack_messages(content)
