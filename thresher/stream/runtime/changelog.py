"""On Kafka, state follows its partition: each checkpoint goes to a compacted topic before it goes to the disk.

A checkpoint is one transaction, so the topic's last value of each key is always one whole state, however it has been
compacted. A store on disk is only a copy, which is brought up to date before it is used.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import BaseFileLock, FileLock

from thresher.errors import ThresherError
from thresher.log import Member, Positions, Record, read_span
from thresher.log.kafka import KafkaLog
from thresher.log.kafka.plan import CHANGELOGS, TOMBSTONE_SECONDS
from thresher.records.topics import POSTS, Message, Topic
from thresher.settings import Settings
from thresher.state.store import FORMAT, DamagedState, Store
from thresher.stream.runtime import trimming
from thresher.system.disk import with_room
from thresher.text.durations import DAY

T = TypeVar("T")

CHECKPOINT_BYTES = 64 << 20  # a checkpoint is due at this size, so that it is sent well within a transaction's time
_RECORDS_AT_ONCE = 20_000
_HEAD, _SYNCED = b"\0head", b"\0synced"


class _Checkpoint(msgspec.Struct, array_like=True):
    """Part of every checkpoint."""

    format: int = FORMAT
    offset: int = 0  # in the processor's topic
    pieces: dict[bytes, int] = {}  # of the values that take more than one message


class _Synced(msgspec.Struct, array_like=True):
    """On the disk alone: the store holds all that the changelog has before this offset."""

    offset: int = 0
    time: float = 0


class Changelog:
    """Of one job. A record's key is the store's key and the number of a piece; a value's first piece is sent last."""

    def __init__(self, log: KafkaLog, member: Member, topic: Topic, settings: Settings) -> None:
        self._log, self._member, self._settings = log, member, settings
        self._source, self._topic = topic, CHANGELOGS[topic]
        self._locks: dict[Path, BaseFileLock] = {}

    def claim(self, usual: Path) -> Path:
        """A place for a store. A frozen worker that shares our data directory may still hold the usual one."""
        places = (usual.with_name(usual.name + "+" * others) for others in itertools.count())
        return next(place for place in places if self._lock(place))

    def _lock(self, path: Path) -> bool:
        lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        with suppress(TimeoutError):
            lock.acquire(blocking=False)
            self._locks[path] = lock
        return lock.is_locked

    def let_go(self, path: Path) -> None:
        self._locks.pop(path).release()

    def restore(self, store: Store, partition: int) -> None:
        synced, end = _read(store, _SYNCED, _Synced), self._log.ends(self._topic)[partition]
        if synced.offset == end:
            return
        if synced.time and time.time() - synced.time > TOMBSTONE_SECONDS - DAY:
            raise DamagedState("it is too old to be brought up to date")
        for key, value in self._entries(partition, synced.offset, end):
            store.put(key, value)
            if store.held > CHECKPOINT_BYTES:
                with_room(self._settings, lambda: store.checkpoint(store.offset))
                store.evict()
        head = _read(store, _HEAD, _Checkpoint)
        if head.format != FORMAT:
            raise ThresherError(f"{self._topic.name} has state format {head.format}; this thresher reads {FORMAT}")
        store.put(_SYNCED, msgspec.msgpack.encode(_Synced(end, time.time())))
        with_room(self._settings, lambda: store.checkpoint(head.offset))
        store.evict()

    def _entries(self, partition: int, start: int, end: int) -> Iterator[tuple[bytes, bytes | None]]:
        pieces: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        for batch in read_span(self._log, self._topic, {partition: start}, {partition: end}, _RECORDS_AT_ONCE):
            for record in batch.records:
                assert record.key
                key, number, value = record.key[:-2], record.key[-2:], record.value
                if number != b"\0\0":
                    pieces[key][number] = value or b""
                elif (rest := pieces.pop(key, None)) and value is not None:
                    yield key, value + b"".join(rest[number] for number in sorted(rest))
                else:
                    yield key, value

    def is_due(self, store: Store) -> bool:
        return store.held > CHECKPOINT_BYTES and store.unsaved() > CHECKPOINT_BYTES

    def publish(self, store: Store, partition: int, offset: int) -> None:
        """Commit a store's changes, or raise Fenced. The store's own checkpoint follows."""
        start = self._log.ends(self._topic)[partition]  # asked first: afterwards the partition may be another's
        pieces = _read(store, _HEAD, _Checkpoint).pieces
        messages = list(self._messages(store.changes, pieces, partition))
        store.put(_HEAD, head := msgspec.msgpack.encode(_Checkpoint(FORMAT, offset, pieces)))
        self._member.commit([*messages, Message(self._topic, head, _HEAD + b"\0\0", partition)], {})
        store.put(_SYNCED, msgspec.msgpack.encode(_Synced(start, time.time())))

    def _messages(
        self, changes: Mapping[bytes, bytes | None], pieces: dict[bytes, int], partition: int
    ) -> Iterator[Message]:
        topic, size = self._topic, self._log.value_bytes
        for key, value in changes.items():
            whole = value or b""
            if len(whole) > size or key in pieces:
                count = -(-len(whole) // size)
                for number in range(1, max(count, pieces.pop(key, 0))):
                    piece = whole[number * size : (number + 1) * size] or None
                    yield Message(topic, piece, key + number.to_bytes(2), partition)
                if count > 1:
                    pieces[key] = count
            yield Message(topic, value and value[:size], key + b"\0\0", partition)

    def note(self, store: Store, records: Sequence[Record]) -> None:
        """Call this with all that the processor is given."""
        if self._source == POSTS:
            trimming.note_deletions(store, records)

    def tidy(self, checkpointed: Positions, stores: Iterable[Store], folder: Path) -> None:
        """See that deleted text leaves the brokers, and the stores that no worker on this machine uses any more."""
        trimming.trim(self._log, self._source, checkpointed, stores)
        before = time.time() - trimming.KEPT_SECONDS
        for path in folder.glob("*/"):
            with suppress(FileNotFoundError):
                if path not in self._locks and path.stat().st_mtime < before and self._lock(path):
                    Store.destroy(path)
                    self.let_go(path)


def _read(store: Store, key: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(store.get(key) or b"\x90", type=kind)
