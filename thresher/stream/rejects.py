"""Erasing from `rejects`. A bad record may not say whose it is, so that of a feed is kept only for some hours."""

import re
import time
from collections.abc import Collection, Iterator

import msgspec

from thresher.log import Log, Record, read_span
from thresher.records.reports import Reject
from thresher.records.topics import REJECTS, Message
from thresher.settings import Settings
from thresher.state.erasures import post_subject, subject_of
from thresher.text.durations import DAY, HOUR

LIVE_RECORD_SECONDS = 6 * HOUR

_WORD = re.compile(r"[\w.:@+-]+")
_NAMED = re.compile(r'(?:"(?:user|follows|did|repo|author_id|id_str)"\s*:\s*"([^"]+)|"user"\s*:\s*(\d+)|//([\w.-]+))')
_UNMISTAKABLE_LENGTH = 12  # a word so long that it equals an id is that id, wherever it stands
_MOST_PAIRS = 10_000
_LIVE_PLACE = re.compile(r"X|Bluesky|Mastodon at \S+|\w+\[\d+\]@\d+")  # release 0.1.0 stored no `received`

_decode = msgspec.msgpack.Decoder(Reject).decode


def naming(log: Log, subjects: Collection[int]) -> Iterator[list[Message]]:
    """Tombstones, a batch at a time, for the rejects that name one of these hosts, users or posts."""
    for batch in read_span(log, REJECTS) if subjects else ():
        named = (record for record in batch.records if record.value and _names(_decode(record.value), subjects))
        yield [Message(REJECTS, None, record.key) for record in named]


def _names(reject: Reject, subjects: Collection[int]) -> bool:
    text = reject.record.decode(errors="replace")
    words = set(_WORD.findall(text))
    if text.lstrip().startswith("{"):
        owners = {word for word in words if len(word) >= _UNMISTAKABLE_LENGTH}
    else:
        owners = set(words)  # a row of a table, where any cell may be the user
    owners.update(map("".join, _NAMED.findall(text)))
    if any(subject_of(owner) in subjects for owner in owners):
        return True
    few_enough = len(owners) * len(words) <= _MOST_PAIRS
    return few_enough and any(post_subject(owner, word) in subjects for owner in owners for word in words)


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
