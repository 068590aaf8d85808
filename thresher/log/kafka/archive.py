"""Erasure on Kafka, which can drop the start of a partition but cannot change one record.

The records that may stay move to a compacted archive topic, each under its offset as the key, and the start of the
partition is dropped. In the archive a record is edited by writing its key again, and erased by a tombstone.
"""

import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from confluent_kafka import KafkaException, TopicPartition

from thresher.log import Batch, Erasure, Record, read_span
from thresher.log.kafka.cluster import Cluster
from thresher.log.kafka.offsets import FIRST, offsets
from thresher.log.kafka.plan import ARCHIVES
from thresher.records.topics import Message, Topic

if TYPE_CHECKING:
    from thresher.log.kafka import KafkaLog

_PLACE = struct.Struct(">QI")  # an archive's key: the offset that a record had, and its time
_READ_AT_ONCE = 5000


class ArchivedPartition:
    """One partition of `pages`, `posts` or `inbox`, with its archive. The inbox has none, and keeps nothing."""

    def __init__(self, log: "KafkaLog", cluster: Cluster, topic: Topic, partition: int) -> None:
        self._log = log
        self._cluster = cluster
        self._topic = topic
        self._partition = partition
        self._archive = ARCHIVES.get(topic)

    def history(self, end: int) -> Iterator[Batch]:
        """Records may move while they are read, so each batch is checked against the start of the partition."""
        at = 0
        while at < end:
            first = min(self._first(), end)
            if at < first:
                yield from self._archived_between(at, first)
                at = first
            for batch in read_span(self._log, self._topic, {self._partition: at}, {self._partition: end}):
                if self._first() > at:
                    break
                yield batch
                at = batch.end

    def has_archive(self) -> bool:
        return self._archive is not None and self._log.ends(self._archive)[self._partition] > 0

    def erase(self, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        if self._archive:
            yield from self._edit_archive(self._archive, erasure)
            yield from self._move_to_archive(self._archive, end, erasure)
        self._trim(end)

    def _edit_archive(self, archive: Topic, erasure: Erasure) -> Iterator[Sequence[Message]]:
        retention = self._log.retention_seconds(self._topic)
        expire_before = time.time() - retention if retention else 0
        for records in self._archived():
            messages = []
            for record in records:
                edited = None if record.time < expire_before else erasure.edit(record)
                if edited != record:
                    messages.append(self._message(archive, record, edited))
            yield messages

    def _move_to_archive(self, archive: Topic, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        starts = {self._partition: self._first()}
        for batch in read_span(self._log, self._topic, starts, {self._partition: end}, _READ_AT_ONCE):
            kept = filter(None, map(erasure.edit, batch.records))
            yield [self._message(archive, record, record) for record in kept]

    def _message(self, archive: Topic, old: Record, new: Record | None) -> Message:
        key = _PLACE.pack(old.offset, int(old.time))
        return Message(archive, new.value if new else None, key, self._partition)

    def _archived_between(self, start: int, end: int) -> Iterator[Batch]:
        for archived in self._archived():
            if records := [record for record in archived if start <= record.offset < end]:
                found = [record.offset for record in records]
                yield Batch(self._partition, min(found), max(found) + 1, records)

    def _archived(self) -> Iterator[list[Record]]:
        """The present form of each record, in batches that may be empty.

        Records are archived in order, so one whose offset does not rise replaces an earlier form.
        """
        if not self._archive:
            return
        ends = {self._partition: self._log.ends(self._archive)[self._partition]}
        replaced_at: dict[int, int] = {}
        highest = -1
        for batch in read_span(self._log, self._archive, ends=ends, limit=_READ_AT_ONCE):
            for stored in batch.records:
                offset = _restored(stored).offset
                if offset <= highest:
                    replaced_at[offset] = stored.offset
                highest = max(highest, offset)
            yield []
        for batch in read_span(self._log, self._archive, ends=ends, limit=_READ_AT_ONCE):
            pairs = ((stored.offset, _restored(stored)) for stored in batch.records if stored.value is not None)
            yield [record for at, record in pairs if replaced_at.get(record.offset, at) == at]

    def _first(self) -> int:
        return offsets(self._cluster, self._cluster.name(self._topic), [self._partition], FIRST)[self._partition]

    def _trim(self, end: int) -> None:
        place = TopicPartition(self._cluster.name(self._topic), self._partition, end)
        started = time.monotonic()
        while self._first() < end:
            with suppress(KafkaException):
                self._cluster.answer(self._cluster.admin.delete_records([place])[place], started)


def _restored(stored: Record) -> Record:
    offset, written = _PLACE.unpack(stored.key or b"")
    return Record(offset, None, stored.value, written)
