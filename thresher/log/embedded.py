"""The log in one SQLite file, for any number of processes on one machine.

Each topic has one partition. A row holds a segment: some records of one transaction, compressed together.
A group has one owner at a time, the process that holds its lock file.
"""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING
from weakref import WeakSet

import apsw
import msgspec

from thresher.errors import ThresherError
from thresher.files.zstd import zstd
from thresher.log import BATCH_BYTES, BATCH_RECORDS, Batch, Positions, Record
from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.system.disk import with_room
from thresher.system.sqlite import connect, transaction, wipe_journal

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 1
POLL_SECONDS = 0.02
_SEGMENT_BYTES = 1 << 20
_ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_END = ""  # the name under which the end of a topic stands among the positions of groups
_SCHEMA = """
CREATE TABLE segments (topic TEXT, end INTEGER, time REAL, records BLOB, UNIQUE (topic, end));
CREATE TABLE positions (name TEXT, topic TEXT, position INTEGER, PRIMARY KEY (name, topic)) WITHOUT ROWID;
CREATE TABLE identity (id TEXT);
"""
_decode = msgspec.msgpack.Decoder(list[Record]).decode


class EmbeddedLog:
    is_shared = False

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self.settings, self._path = settings, settings.data / "log.db"
        self.place = str(settings.data)
        is_blank = settings.data.is_dir() and not any(settings.data.iterdir())  # made for us, and so no slip
        if not (create or is_blank or self._path.exists()):
            raise ThresherError(
                f"{settings.data} holds no data yet: crawl or ingest first, or name another with --data"
            )
        self._local = threading.local()
        self._connections: WeakSet[apsw.Connection] = WeakSet()  # a thread's connection closes when the thread ends
        if not self._db.pragma("user_version"):
            with_room(settings, self._create)
        if (found := self._db.pragma("user_version")) != FORMAT:
            raise ThresherError(f"{self._path} has log format {found}; this thresher reads {FORMAT}")
        self.identity: str = self._db.execute("SELECT id FROM identity").get

    @property
    def _db(self) -> apsw.Connection:
        if not hasattr(self._local, "db"):
            self._local.db = connect(self._path, durable=True)
            self._connections.add(self._local.db)
        connection: apsw.Connection = self._local.db
        return connection

    def _create(self) -> None:
        with transaction(self._db):
            if not self._db.pragma("user_version"):
                self._db.execute(f"{_SCHEMA} PRAGMA user_version = {FORMAT}")
                self._db.execute("INSERT INTO identity VALUES (?)", (uuid.uuid4().hex[:12],))

    def partitions(self, topic: Topic) -> int:
        return 1

    def write(self, messages: Sequence[Message], moves: Iterable[tuple[str, Topic, int]] = ()) -> None:
        """Append the messages, and in the same transaction move groups to new positions."""
        by_topic: dict[Topic, list[Message]] = defaultdict(list)
        for message in messages:
            by_topic[message.topic].append(message)
        segments = [(topic, len(lot), _pack(lot)) for topic, lots in by_topic.items() for lot in _cut(lots)]

        def append() -> None:
            with transaction(self._db):
                for topic, count, packed in segments:
                    end = self.ends(topic)[0] + count
                    self._db.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", (topic.name, end, time.time(), packed))
                    self._move(_END, topic, end)
                for move in moves:
                    self._move(*move)

        with_room(self.settings, append)

    def _move(self, name: str, topic: Topic, position: int) -> None:
        self._db.execute("REPLACE INTO positions VALUES (?, ?, ?)", (name, topic.name, position))

    def ends(self, topic: Topic) -> Positions:
        return self.committed(_END, topic)

    def committed(self, group: str, topic: Topic) -> Positions:
        query = "SELECT position FROM positions WHERE name = ? AND topic = ?"
        return {0: self._db.execute(query, (group, topic.name)).get or 0}

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> "_Reader":
        return _Reader(self, topic, positions.get(0, 0))

    def join(self, group: str, topic: Topic) -> "_Member":
        return _Member(self, group, topic)

    def read(self, topic: Topic, start: int, limit: int) -> Batch:
        records: list[Record] = []
        end, size = self.ends(topic)[0], 0
        query = "SELECT end, records FROM segments WHERE topic = ? AND end > ? AND end <= ? ORDER BY end"
        with closing(self._db.execute(query, (topic.name, start, end))) as segments:
            for segment_end, packed in segments:
                fresh = [record for record in _unpack(packed, segment_end) if record.offset >= start]
                records += fresh
                size += zstd.get_frame_info(packed).decompressed_size or 0
                if records and (len(records) >= limit or size >= BATCH_BYTES):
                    del records[limit:]
                    return Batch(0, start, records[-1].offset + 1, records)
        return Batch(0, start, end, records)

    def end_at(self, topic: Topic, when: float) -> int:
        """Where the topic ended at a past time."""
        query = "SELECT end FROM segments WHERE topic = ? AND time <= ? ORDER BY end DESC LIMIT 1"
        return self._db.execute(query, (topic.name, when)).get or 0

    def size(self, topic: Topic, start: int, end: int) -> int:
        """About how many bytes the records from `start` up to `end` take on the disk."""
        query = "SELECT total(length(records)) FROM segments WHERE topic = ? AND end > ? AND end <= ?"
        return int(self._db.execute(query, (topic.name, start, end)).get)

    def rewrite(self, topic: Topic, edit: Callable[[Record], Record | None], start: int, end: int) -> None:
        """Replace or drop records from `start` up to `end`. Offsets stay, and what is dropped is wiped from the disk.

        `edit` gives back the record, a new one with the same offset, or None. One process at a time may rewrite.
        """
        query = "SELECT rowid, end, records FROM segments WHERE topic = ? AND end > ? ORDER BY end LIMIT 1"
        at = start
        while at < end and (found := self._db.execute(query, (topic.name, at)).get):
            row, at, packed = found
            old = _unpack(packed, at)
            new = [kept for record in old if (kept := edit(record) if start <= record.offset < end else record)]
            if not new:
                self._db.execute("DELETE FROM segments WHERE rowid = ?", (row,))
            elif new != old:
                packed = _compress([Record(at - record.offset, record.key, record.value) for record in new])
                self._db.execute("UPDATE segments SET records = ? WHERE rowid = ?", (packed, row))
        wipe_journal(self._db)

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()


class _Reader:
    def __init__(self, log: EmbeddedLog, topic: Topic, position: int) -> None:
        self._log, self._topic, self._position = log, topic, position

    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        deadline = time.monotonic() + wait
        while not self._ready():
            if time.monotonic() >= deadline:
                return []
            time.sleep(POLL_SECONDS)
        if not limit:
            return []
        batch = self._log.read(self._topic, self._position, limit)
        self._position = batch.end
        return [batch]

    def _ready(self) -> bool:
        return self._log.ends(self._topic)[0] > self._position

    def close(self) -> None:
        """A reader holds nothing open between polls."""


class _Member(_Reader):
    def __init__(self, log: EmbeddedLog, group: str, topic: Topic) -> None:
        from filelock import FileLock

        super().__init__(log, topic, 0)
        self._group = group
        self._lock: BaseFileLock = FileLock(log.settings.data / "locks" / group, thread_local=False)

    def _ready(self) -> bool:
        if not self._lock.is_locked:
            try:
                self._lock.acquire(blocking=False)
            except TimeoutError:
                return False
            self._position = self._log.committed(self._group, self._topic)[0]
        return super()._ready()

    def owned(self) -> set[int]:
        return {0} if self._lock.is_locked else set()

    def commit(self, messages: Sequence[Message], positions: Positions) -> None:
        self._log.write(messages, [(self._group, self._topic, position) for position in positions.values()])

    def close(self) -> None:
        self._lock.release(force=True)


def _cut(messages: list[Message]) -> Iterator[list[Message]]:
    first = size = 0
    for count, message in enumerate(messages, 1):
        size += len(message.value or b"")
        if size >= _SEGMENT_BYTES or count - first == BATCH_RECORDS or count == len(messages):
            yield messages[first:count]
            first, size = count, 0


def _pack(messages: list[Message]) -> bytes:
    """Offsets are stored counting back from the segment's end, so that it is packed before the lock is taken."""
    return _compress([Record(len(messages) - i, message.key, message.value) for i, message in enumerate(messages)])


def _compress(records: list[Record]) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(records), options=_ZSTD_OPTIONS)


def _unpack(packed: bytes, end: int) -> list[Record]:
    records = _decode(zstd.decompress(packed))
    for record in records:
        record.offset = end - record.offset
    return records
