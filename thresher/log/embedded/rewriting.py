"""Editing the records of the embedded log in place. Offsets stay, and what is dropped is wiped from the disk.

The first rewrite that reaches a segment merges it with its small neighbours and indexes its subjects. Later ones read
only the segments that the index names, so an erasure costs about what it erases.
"""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from thresher.log import Erasure, Record
from thresher.log.embedded.database import LogDatabase
from thresher.log.embedded.segments import SEGMENT_BYTES, pack_records, unpack, unpacked_size
from thresher.records.topics import Topic
from thresher.system.sqlite import transaction
from thresher.text.durations import HOUR

_MERGED_SECONDS = HOUR  # a merged segment has the time of its last part, which delays expiry by at most this
_INDEXED_AT_ONCE = 200


class _Segment(NamedTuple):
    end: int
    time: float
    packed: bytes


class Rewrite:
    """One pass over one topic. Only one at a time may run on a topic. Its methods yield after each short step."""

    def __init__(self, file: LogDatabase, topic: Topic, erasure: Erasure, end: int) -> None:
        self._file = file
        self._topic = topic
        self._erasure = erasure
        self._end = end

    def edit_indexed(self, end: int) -> Iterator[None]:
        """The segments up to `end` that may name one of the erasure's subjects."""
        wanted = set(_index_hashes(self._erasure.subjects))
        query = "SELECT end, hashes FROM subjects WHERE topic = ? AND end > ? AND end <= ? ORDER BY end LIMIT ?"
        at = 0
        while wanted and at < end:
            rows: list[Any] = self._file.db.execute(query, (self._topic.name, at, end, _INDEXED_AT_ONCE)).fetchall()
            for segment_end, hashes in rows:
                if not wanted.isdisjoint(array("I", hashes)):
                    yield from self.edit_span(segment_end - 1, segment_end)
            at = rows[-1][0] if rows else end
            yield

    def edit_span(self, start: int, end: int) -> Iterator[None]:
        """Every segment that has records from `start` up to `end`."""
        while start < end and (segments := self._next_to_merge(start, end)):
            self._replace(segments)
            start = segments[-1].end
            yield

    def _next_to_merge(self, start: int, end: int) -> list[_Segment]:
        query = "SELECT end, time, records FROM segments WHERE topic = ? AND end > ? ORDER BY end"
        segments: list[_Segment] = []
        size = 0
        with closing(self._file.db.execute(query, (self._topic.name, start))) as rows:
            for segment in map(_Segment._make, rows):
                size += unpacked_size(segment.packed)
                if segments and (size > SEGMENT_BYTES or abs(segment.time - segments[0].time) > _MERGED_SECONDS):
                    break
                segments.append(segment)
                if segment.end >= end:
                    break
        return segments

    def _replace(self, segments: list[_Segment]) -> None:
        old = [record for segment in segments for record in unpack(segment.packed, segment.end, segment.time)]
        new = [record for record in map(self._edited, old) if record]
        hashes = _index_hashes({subject for record in new for subject in self._erasure.subjects_in(record)})
        is_changed = len(segments) > 1 or new != old
        last = segments[-1]
        packed = pack_records(new, last.end) if is_changed else last.packed

        db = self._file.db
        span = (self._topic.name, segments[0].end, last.end)
        with transaction(db):
            db.execute("DELETE FROM subjects WHERE topic = ? AND end BETWEEN ? AND ?", span)
            if is_changed:
                db.execute("DELETE FROM segments WHERE topic = ? AND end BETWEEN ? AND ?", span)
            if new:
                db.execute("INSERT INTO subjects VALUES (?, ?, ?)", (self._topic.name, last.end, hashes.tobytes()))
            if new and is_changed:
                db.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", (self._topic.name, last.end, last.time, packed))

    def _edited(self, record: Record) -> Record | None:
        return self._erasure.edit(record) if record.offset < self._end else record


def _index_hashes(subjects: Iterable[int]) -> "array[int]":
    """The index keeps 32 bits of each subject. A collision costs one needless read."""
    return array("I", [subject & 0xFFFFFFFF for subject in subjects])
