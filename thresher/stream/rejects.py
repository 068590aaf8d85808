"""Erasing from `rejects`. A bad record may not say whose it is, so that of a feed is kept only for some hours."""

import re
import time
from collections.abc import Collection, Iterator

import msgspec

from thresher.log import Log, Record, read_span
from thresher.records.reports import EMPTY_CELL, MAX_KEPT_BYTES, Reject
from thresher.records.topics import REJECTS, Message
from thresher.settings import Settings
from thresher.stream.reject_subjects import may_name, says_whose
from thresher.text.durations import DAY, HOUR

LIVE_RECORD_SECONDS = 6 * HOUR

_LIVE_PLACE = re.compile(r"X|Bluesky|Mastodon at \S+|\w+\[\d+\]@\d+")  # release 0.1.0 stored no `received`

_decode = msgspec.msgpack.Decoder(Reject).decode


def naming(log: Log, subjects: Collection[int]) -> Iterator[list[Message]]:
    """Tombstones, a batch at a time, for the rejects that may name one of these hosts, users or posts."""
    for batch in read_span(log, REJECTS) if subjects else ():
        named = (record for record in batch.records if record.value and _names(_decode(record.value), subjects))
        yield [Message(REJECTS, None, record.key) for record in named]


def _names(reject: Reject, subjects: Collection[int]) -> bool:
    """A record that was cut short may be anyone's, unless its start says whose it is."""
    if len(reject.record) >= MAX_KEPT_BYTES and not says_whose(reject.record):
        return True
    lacks_user = reject.cause.endswith(EMPTY_CELL)  # no other cell of a post has to be filled
    return may_name(reject.record, subjects, lacks_user=lacks_user)


def expire_rejects(log: Log, settings: Settings) -> None:
    """A live reject loses its record after some hours, and its place and cause with the posts of its time."""
    now = time.time()
    changes: dict[bytes | None, bytes | None] = {}
    for batch in read_span(log, REJECTS):
        for record in batch.records:
            changes.pop(record.key, None)
            value = _aged(record, now, settings.post_retention_days * DAY)
            if value != record.value:
                changes[record.key] = value
    if changes:
        log.write([Message(REJECTS, value, key) for key, value in changes.items()])


def _aged(record: Record, now: float, retention: float) -> bytes | None:
    if not record.value:
        return None
    reject = _decode(record.value)
    received = reject.received or (record.time if _LIVE_PLACE.fullmatch(reject.place) else None)
    if received is None or now - received < min(LIVE_RECORD_SECONDS, retention or LIVE_RECORD_SECONDS):
        return record.value
    if retention and now - received > retention:
        return None
    return msgspec.msgpack.encode(Reject(reject.place, reject.cause, b"", received))
