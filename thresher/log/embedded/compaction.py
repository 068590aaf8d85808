"""Compaction of the embedded log: of each key only the last record stays, and in an erasable topic no tombstone."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from thresher.log import Erasure, Record
from thresher.log.embedded.database import LogDatabase
from thresher.log.embedded.rewriting import Rewrite
from thresher.records.topics import Topic
from thresher.text.durations import HOUR

FOLLOWER_SECONDS = 60  # so recent a record is left alone, and whoever follows the topic sees every change
HORIZON = "tombstone horizon"  # among the positions: the last tombstone that was dropped lay just before it

_COMPACTED = "compacted"  # among the positions
_LONGEST_WAIT = 6 * HOUR
_WORTH_COMPACTING_BYTES = 16 << 20
_MOST_KEYS = 500_000  # in one pass
_READ_AT_ONCE = 10_000


class _SurveyedSpan(NamedTuple):
    start: int
    end: int
    latest: dict[bytes | None, int]  # the last offset of each key
    tombstones_end: int  # just after the last, or 0


def is_due(file: LogDatabase, topic: Topic, now: float) -> bool:
    """After some hours, or once the new part outweighs the old, so that all passes cost a multiple of the writes."""
    done = file.position(_COMPACTED, topic)
    if file.end_at(topic, now - _LONGEST_WAIT, done) > done:
        return True
    new_bytes = file.size(topic, done, file.end_at(topic, now - FOLLOWER_SECONDS, done))
    return new_bytes > _WORTH_COMPACTING_BYTES and new_bytes > file.size(topic, 0, done)


def compact(
    file: LogDatabase, topic: Topic, before: float, *, keep_tombstones: bool = False, only_to_drop: bool = False
) -> None:
    """Compact the records written before a time. Tombstones that are kept wait for a later pass.

    With `only_to_drop`, a new topic that has nothing to drop is left as it is, and a later pass indexes it.
    """
    start = file.position(_COMPACTED, topic)
    end = file.end_at(topic, before, start)
    while start < end:
        span = _survey(file, topic, start, end)
        if only_to_drop and span.end == end == len(span.latest) and not span.tombstones_end:
            return
        _rewrite(file, topic, span, drops_tombstones=topic.erasable and not keep_tombstones)
        start = span.end
        if not keep_tombstones:
            file.move(_COMPACTED, topic, start)


def _survey(file: LogDatabase, topic: Topic, start: int, end: int) -> _SurveyedSpan:
    """Take in as many keys as memory allows."""
    latest: dict[bytes | None, int] = {}
    tombstones_end = 0
    reached = start
    while reached < end and len(latest) < _MOST_KEYS:
        batch = file.read(topic, reached, _READ_AT_ONCE)
        reached = min(batch.end, end)
        for record in batch.records:
            if record.offset < end:
                latest[record.key] = record.offset
                if record.value is None:
                    tombstones_end = record.offset + 1
    return _SurveyedSpan(start, reached, latest, tombstones_end)


def _rewrite(file: LogDatabase, topic: Topic, span: _SurveyedSpan, *, drops_tombstones: bool) -> None:
    latest = span.latest

    def edit(record: Record) -> Record | None:
        is_replaced = record.offset < latest.get(record.key, 0)
        return None if is_replaced or (record.value is None and drops_tombstones) else record

    if drops_tombstones and span.tombstones_end > file.position(HORIZON, topic):
        file.move(HORIZON, topic, span.tombstones_end)
    subjects = [xxh3_64_intdigest(key or b"") for key in latest]
    rewrite = Rewrite(file, topic, Erasure(edit, _key_as_subject, subjects), span.end)
    deque(rewrite.edit_indexed(span.start), 0)  # the old part first, so that no value outlives its tombstone
    deque(rewrite.edit_span(span.start, span.end), 0)


def _key_as_subject(record: Record) -> Iterable[int]:
    return (xxh3_64_intdigest(record.key or b""),)
