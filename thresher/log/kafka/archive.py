"""Erasure on Kafka, which can drop the start of a partition but cannot change one record.

The records that may stay move to a compacted archive topic, each under its offset as the key, and the start of the
partition is dropped. In the archive a record is edited by writing its key again, and erased by a tombstone. Each
transaction ends with a head record that says how far the move has come, so it can be left at any step.
"""

import copy
import math
import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import msgspec
from confluent_kafka import KafkaException, TopicPartition

from thresher.errors import ThresherError
from thresher.log import Batch, Erasure, Record
from thresher.log.kafka.cluster import Cluster
from thresher.log.kafka.fitting import fitted
from thresher.log.kafka.offsets import FIRST, offsets, since
from thresher.log.kafka.plan import ARCHIVES
from thresher.log.kafka.reader import KafkaReader
from thresher.records.topics import Message, Topic

if TYPE_CHECKING:
    from thresher.log.kafka import KafkaLog

_KEY = struct.Struct(">QI")  # the offset that a record had, and its time; a part of a split record adds its number
_LATEST_TIME = 2**32 - 1
_HEAD_KEY = b"head"
_HEAD_SEARCH = 32  # offsets before the end
_READ_AT_ONCE = 5000
_POLL_SECONDS = 1
_TRIM_ATTEMPTS = 5


class _ArchiveHead(msgspec.Struct):
    moved: int = 0  # before this offset, the archive stands in for the partition
    oldest: float = math.inf  # the time of the oldest archived record
    erased: float = 0  # when something was erased that the partition's first segment may still hold
    written: float = 0  # from the head's own record


class _KeySet:
    """Archive keys, in under a byte each: neighbouring offsets share the bits of one integer."""

    def __init__(self) -> None:
        self._bits: dict[tuple[int, bytes], int] = defaultdict(int)

    def add(self, key: bytes) -> bool:
        """Say whether it is new."""
        offset, _ = _KEY.unpack_from(key)
        block, bit = divmod(offset, 1024)
        place = (block, key[_KEY.size :])
        before = self._bits[place]
        self._bits[place] = before | 1 << bit
        return self._bits[place] != before


class ArchivedPartition:
    """One partition of a processor's topic, with its archive. A topic that has none keeps nothing."""

    def __init__(self, log: "KafkaLog", cluster: Cluster, topic: Topic, partition: int) -> None:
        self._log = log
        self._cluster = cluster
        self._topic = topic
        self._partition = partition
        self._archive = ARCHIVES.get(topic)
        self._known_head = (0, _ArchiveHead())  # with the end of the archive when it was read

    def history(self, end: int) -> Iterator[Batch]:
        """Records may move while they are read, so each batch is checked against the start of the partition."""
        at = 0
        while at < end:
            moved = min(max(self._first(), self._head().moved), end)
            if at < moved:
                yield from self._archived_between(at, moved)
                at = moved
            for batch in self._read(self._topic, at, end):
                if self._first() > at:
                    break
                yield batch
                at = batch.end

    def needs_erasure(self, expire_before: float) -> bool:
        """The brokers expire the topic itself, but count an archived record's age from its move."""
        head = self._head()
        if not head.moved:
            return False
        has_expired = head.oldest < max(expire_before, self._retention_start())
        return has_expired or self._first() < head.moved or self._next_segment(head) < math.inf

    def has_open_edits(self) -> bool:
        """Whether the segment that the archive's last edits went to may still be open."""
        return self._archive is not None and self._write_after(self._archive, self._head().written) == math.inf

    def erase(self, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        if self._archive:
            head = self._head()
            if erasure.subjects or head.oldest < max(erasure.expire_before, self._retention_start()):
                yield from self._edit_archive(self._archive, head, erasure)
            yield from self._move_to_archive(self._archive, head, end, erasure)
        self._trim(end)

    def _edit_archive(self, archive: Topic, head: _ArchiveHead, erasure: Erasure) -> Iterator[Sequence[Message]]:
        retention_start = self._retention_start()
        oldest = math.inf
        for archived in self._archived():
            messages: list[Message] = []
            for key, record in archived:
                edited = erasure.edit(record) if record.time >= retention_start else None
                if edited:
                    oldest = min(oldest, record.time)
                if edited != record:
                    messages += self._messages(archive, key, edited.value if edited else None)
            yield [*messages, self._head_message(archive, head)] if messages else []
        head.oldest = oldest

    def _move_to_archive(
        self, archive: Topic, head: _ArchiveHead, end: int, erasure: Erasure
    ) -> Iterator[Sequence[Message]]:
        retention_start = self._retention_start()
        for batch in self._read(self._topic, max(head.moved, self._first()), end):
            messages: list[Message] = []
            for record in filter(None, map(erasure.edit, batch.records)):
                written = min(max(int(record.time), 0), _LATEST_TIME)
                if written >= retention_start:
                    messages += self._messages(archive, _KEY.pack(record.offset, written), record.value)
                    head.oldest = min(head.oldest, written)
            head.moved = batch.end
            yield [*messages, self._head_message(archive, head)]
        if erasure.subjects:
            head.erased = time.time()
        elif self._next_segment(head) <= end:
            head.erased = 0
        head.moved = max(head.moved, end)
        yield [self._head_message(archive, head)]

    def _messages(self, archive: Topic, key: bytes, value: bytes | None) -> Iterator[Message]:
        """A record is split if the limit on a message has fallen since it was written."""
        limit = self._log.max_value_bytes
        if len(value or b"") <= limit:
            yield Message(archive, value, key, self._partition)
            return
        yield Message(archive, None, key, self._partition)
        for number, part in enumerate(fitted(Message(self._topic, value), limit)):
            is_rejected = part.topic != self._topic
            yield part if is_rejected else Message(archive, part.value, key + number.to_bytes(2), self._partition)

    def _head_message(self, archive: Topic, head: _ArchiveHead) -> Message:
        return Message(archive, msgspec.msgpack.encode(head), _HEAD_KEY, self._partition)

    def _head(self) -> _ArchiveHead:
        """A copy, which the caller may change."""
        end = self._archive_end()
        known_at, head = self._known_head
        if end != known_at:
            head = self._head_before(end)
            self._known_head = (end, head)
        return copy.copy(head)

    def _head_before(self, end: int) -> _ArchiveHead:
        """Only aborted writes come after it, so it is looked for backwards."""
        width = _HEAD_SEARCH
        while self._archive and end:
            start = max(0, end - width)
            batches = self._read(self._archive, start, end)
            if heads := [record for batch in batches for record in batch.records if record.key == _HEAD_KEY]:
                head = msgspec.msgpack.decode(heads[-1].value or b"", type=_ArchiveHead)
                head.written = heads[-1].time
                return head
            end = start
            width *= 8
        return _ArchiveHead()

    def _archived_between(self, start: int, end: int) -> Iterator[Batch]:
        for archived in self._archived():
            if records := [record for _, record in archived if start <= record.offset < end]:
                found = [record.offset for record in records]
                yield Batch(self._partition, min(found), max(found) + 1, records)

    def _archived(self) -> Iterator[list[tuple[bytes, Record]]]:
        """Each key once, with its record, in batches that may be empty.

        Compaction may remove a record in favour of an edit written after the reading began, so the reading goes on
        until the archive has stopped growing.
        """
        given = _KeySet()
        start = 0
        while self._archive and start < (end := self._archive_end()):
            for latest in self._latest(self._archive, start, end):
                new = [(key, value) for key, value in latest if given.add(key)]
                yield [(key, _restored(key, value)) for key, value in new if value is not None]
            start = end

    def _latest(self, archive: Topic, start: int, end: int) -> Iterator[list[tuple[bytes, bytes | None]]]:
        """The last value of each key. A first pass finds the edits that compaction has not yet applied."""
        seen = _KeySet()
        edited_at: dict[bytes, int] = {}
        for batch in self._read(archive, start, end):
            for key, record in _keyed(batch):
                if not seen.add(key):
                    edited_at[key] = record.offset
            yield []
        for batch in self._read(archive, start, end):
            yield [(key, record.value) for key, record in _keyed(batch) if record.offset >= edited_at.get(key, 0)]

    def _read(self, topic: Topic, start: int, end: int) -> Iterator[Batch]:
        """Unlike `read_span`, this does not report records that leave meanwhile as lost."""
        if start >= end:
            return
        name = self._cluster.name(topic)
        with closing(KafkaReader(self._cluster, name, {self._partition: start}, expects_gaps=True)) as reader:
            while start < end:
                started = time.monotonic()
                while not (batches := reader.poll(_POLL_SECONDS, _READ_AT_ONCE)):
                    self._cluster.waiting(started)
                [batch] = batches
                records = [record for record in batch.records if record.offset < end]
                yield Batch(self._partition, start, min(batch.end, end), records)
                start = batch.end

    def _retention_start(self) -> float:
        retention = self._log.retention_seconds(self._topic)
        return time.time() - retention if retention else 0

    def _next_segment(self, head: _ArchiveHead) -> float:
        """Kafka frees only whole segments. Trimming up to this offset frees the one that the last erasure cut."""
        return self._write_after(self._topic, head.erased) if head.erased else math.inf

    def _write_after(self, topic: Topic, written: float) -> float:
        """The offset of the first write that is surely in a later segment than one at a time; infinity if none is."""
        offset = self._offset(topic, since(written + self._log.configs.segment_seconds(topic) + 1))
        return math.inf if offset < 0 else offset

    def _archive_end(self) -> int:
        return self._log.ends(self._archive)[self._partition] if self._archive else 0

    def _first(self) -> int:
        return self._offset(self._topic, FIRST)

    def _offset(self, topic: Topic, which: Any) -> int:
        return offsets(self._cluster, self._cluster.name(topic), [self._partition], which)[self._partition]

    def _trim(self, end: int) -> None:
        """After a failure, the next erasure tries again."""
        name = self._cluster.name(self._topic)
        place = TopicPartition(name, self._partition, end)
        cause = ""
        for attempt in range(_TRIM_ATTEMPTS):
            time.sleep(attempt / 4)
            if self._first() >= end:
                return
            try:
                [future] = self._cluster.admin.delete_records([place]).values()
                self._cluster.response(future, time.monotonic())
                return
            except KafkaException as error:
                cause = error.args[0].str()
            except ThresherError as error:
                cause = str(error)
                break
        self._cluster.say_once(
            f"Records cannot be deleted from {name}. What is erased leaves every answer, "
            f"but stays in that topic until its retention ends. {cause}."
        )


def _keyed(batch: Batch) -> list[tuple[bytes, Record]]:
    return [(record.key, record) for record in batch.records if record.key and len(record.key) >= _KEY.size]


def _restored(key: bytes, value: bytes) -> Record:
    offset, written = _KEY.unpack_from(key)
    return Record(offset, None, value, written)
