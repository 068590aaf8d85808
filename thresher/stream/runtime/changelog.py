"""A processor's state in the log: a compacted topic whose last value of each key is one whole checkpoint.

A store on disk is only a copy, which is brought up to date before it is used. In a shared log every checkpoint is
published, so that state can follow its partition to another machine. Otherwise the state is published only before
records are erased: until then the records themselves can rebuild it, and writing it twice would be a waste.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import msgspec

from thresher.log import Log, Member, read_span
from thresher.records.topics import CHANGELOGS, Message, Topic
from thresher.settings import Settings
from thresher.state.store import FORMAT, LOCAL, DamagedState, Store, check_format
from thresher.system.disk import with_room

CHECKPOINT_BYTES = 64 << 20  # a checkpoint is due at this size, so that it is sent well within a transaction's time
_RECORDS_AT_ONCE = 20_000
_KEYS_AT_ONCE = 1000
_FIRST_PIECE = bytes(2)

# In the store:
_HEAD = LOCAL + b"head"
_SYNCED = LOCAL + b"synced"
_UNPUBLISHED = LOCAL + b"unpublished:"  # before a key that has changed since the state was last published

_Entries = Iterable[tuple[bytes, bytes | None]]


class _CheckpointHead(msgspec.Struct, array_like=True):
    """The last record of every published checkpoint."""

    format: int = FORMAT
    offset: int = 0  # in the processor's topic
    pieces: dict[bytes, int] = {}  # of the values that take more than one message


class _Synced(msgspec.Struct, array_like=True):
    """On the disk alone: the store holds all that the changelog has before this offset."""

    offset: int = 0


class Changelog:
    """Of one partition. A record's key is the store's key and the number of a piece; the first piece is sent last."""

    def __init__(self, log: Log, settings: Settings, topic: Topic, partition: int) -> None:
        self._log = log
        self._settings = settings
        self._topic = CHANGELOGS[topic]
        self._partition = partition
        self._is_eager = log.is_shared

    def restore(self, store: Store) -> None:
        """Bring a store up to the last published checkpoint, or raise DamagedState if only a new one can be."""
        start = _synced(store)
        if start == self._end():
            return
        if not store.is_new and not (self._is_eager and start >= self._horizon()):
            raise DamagedState("it is too old to be brought up to date")
        while start < (end := self._end()):  # a reader that is not the owner may meet a checkpoint half written
            for key, value in self._entries(start, end):
                store.put(key, value)
                if store.held > CHECKPOINT_BYTES:
                    self._save(store, store.offset)
                    store.evict()
            start = end
        head = _head(store)
        check_format(head.format, self._topic.name)
        store.put(_SYNCED, msgspec.msgpack.encode(_Synced(start)))
        self._save(store, head.offset)
        store.evict()

    def is_due(self, store: Store) -> bool:
        return self._is_eager and store.held > CHECKPOINT_BYTES and store.unsaved() > CHECKPOINT_BYTES

    def checkpoint(self, store: Store, offset: int, member: Member) -> None:
        """Store the changes as the state at an offset. Raises Fenced if the member has lost the partition."""
        if self._is_eager:
            start = self._end()  # asked first: afterwards the partition may be another's
            self._publish(store, offset, member, store.changes.items)
            store.put(_SYNCED, msgspec.msgpack.encode(_Synced(start)))
        elif _synced(store):
            for key in [key for key in store.changes if not key.startswith(LOCAL)]:
                store.put(_UNPUBLISHED + key, b"")
        self._save(store, offset)

    def catch_up(self, store: Store, member: Member) -> None:
        """See that the checkpoint which has just been made is in the log."""
        if self._is_eager:
            return
        self._publish(store, store.offset, member, lambda: _unpublished(store))
        store.put(_SYNCED, msgspec.msgpack.encode(_Synced(self._end())))
        for key in store.keys(_UNPUBLISHED):
            store.put(key, None)
            if store.held > self._settings.memory_mb << 20:
                self._save(store, store.offset)
                store.evict()
        self._save(store, store.offset)

    def _publish(self, store: Store, offset: int, member: Member, entries: Callable[[], _Entries]) -> None:
        head = _CheckpointHead(FORMAT, offset, _head(store).pieces)

        def messages() -> Iterator[Message]:
            yield from self._messages(entries(), head.pieces)
            yield Message(self._topic, msgspec.msgpack.encode(head), _HEAD + _FIRST_PIECE, self._partition)

        member.commit_stream(messages)
        store.put(_HEAD, msgspec.msgpack.encode(head))

    def _messages(self, entries: _Entries, pieces: dict[bytes, int]) -> Iterator[Message]:
        size = self._log.max_value_bytes
        for key, value in entries:
            whole = value or b""
            if len(whole) > size or key in pieces:
                count = -(-len(whole) // size)
                for number in range(1, max(count, pieces.pop(key, 0))):
                    piece = whole[number * size : (number + 1) * size] or None
                    yield Message(self._topic, piece, key + number.to_bytes(2), self._partition)
                if count > 1:
                    pieces[key] = count
            yield Message(self._topic, value and value[:size], key + _FIRST_PIECE, self._partition)

    def _entries(self, start: int, end: int) -> _Entries:
        pieces: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        span = ({self._partition: start}, {self._partition: end})
        for batch in read_span(self._log, self._topic, *span, _RECORDS_AT_ONCE):
            for record in batch.records:
                assert record.key
                key = record.key[:-2]
                number = record.key[-2:]
                if number != _FIRST_PIECE:
                    pieces[key][number] = record.value or b""
                elif (rest := pieces.pop(key, None)) and record.value is not None:
                    yield key, record.value + b"".join(rest[number] for number in sorted(rest))
                else:
                    yield key, record.value

    def _end(self) -> int:
        return self._log.ends(self._topic)[self._partition]

    def _horizon(self) -> int:
        return self._log.tombstone_horizon(self._topic)[self._partition]

    def _save(self, store: Store, offset: int) -> None:
        with_room(self._settings, lambda: store.checkpoint(offset))


def published_offset(store: Store) -> int:
    """The position of the store's last checkpoint that is in the log."""
    return _head(store).offset


def _unpublished(store: Store) -> _Entries:
    """At first, every key."""
    if _synced(store):
        keys = (key.removeprefix(_UNPUBLISHED) for key in store.keys(_UNPUBLISHED))
    else:
        keys = (key for key in store.keys(b"") if not key.startswith(LOCAL))
    while batch := list(itertools.islice(keys, _KEYS_AT_ONCE)):
        yield from zip(batch, store.get_many(batch, keep=False), strict=True)


def _head(store: Store) -> _CheckpointHead:
    stored = store.get(_HEAD)
    return msgspec.msgpack.decode(stored, type=_CheckpointHead) if stored else _CheckpointHead()


def _synced(store: Store) -> int:
    stored = store.get(_SYNCED)
    return msgspec.msgpack.decode(stored, type=_Synced).offset if stored else 0
