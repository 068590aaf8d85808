"""Writing to the `urls` topic, and reading one site's part of it."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from thresher.log import Log, Record, read_span
from thresher.records.topics import URLS, Message, partition_of
from thresher.records.urls import (
    UNCHANGED,
    Fetched,
    Forgotten,
    Queued,
    Unseeded,
    UrlRecord,
    Withdrawn,
    decode_url_record,
)
from thresher.text.urls import domain_of, host_of, names_over

START_KEY = b"t "  # before a URL at which a crawl starts, though no person gave it
_READ_AT_ONCE = 20_000
_NO_NAME = "(forgotten)"  # as a referrer
_pack = msgspec.msgpack.Encoder().encode


def url_message(record: UrlRecord) -> Message:
    """Each kind of record has keys of its own, so that compaction never lets a late link undo a fetch or a seed."""
    route = domain_of(host_in(record))
    match record:
        case Queued():
            key = f"{_kind_of(record)} {record.url}"
        case Fetched():
            key = f"{'u' if record.outcome == UNCHANGED else record.visit} {record.url}"
        case Withdrawn():
            key = f"w {record.url}"
        case Forgotten():
            record = Forgotten("", host_digest(record.host))
            key = f"f {record.digest:x}"
        case Unseeded():
            record = Unseeded("", url_digest(record.url))
            key = f"e {record.digest:x}"
    return Message(URLS, _pack(record), key.encode(), route)


def _kind_of(record: Queued) -> str:
    if record.is_seed:
        return "s"
    if record.start:
        return "t"
    return "l" if record.listing else "q"


def host_digest(host: str) -> int:
    return xxh3_64_intdigest(host.encode()) >> 1


def url_digest(url: str) -> int:
    return xxh3_64_intdigest(url.encode()) >> 1


def host_in(record: UrlRecord) -> str:
    """Empty for a forgotten host or an erased URL, as the log holds them."""
    return record.host if isinstance(record, Forgotten) else record.url and host_of(record.url)


def fetches(log: Log, name: str) -> Iterator[Fetched]:
    """What was fetched from a host, or from any under it, in order."""
    partition = partition_of(domain_of(name).encode(), log.partitions(URLS))
    needle = name.encode()
    for batch in read_span(log, URLS, ends={partition: log.ends(URLS).get(partition, 0)}, limit=_READ_AT_ONCE):
        for value in (record.value for record in batch.records if record.value and needle in record.value):
            if isinstance(record := decode_url_record(value), Fetched) and name in names_over(host_of(record.url)):
                yield record


def erasure_messages(log: Log, host: str) -> list[Message]:
    """What takes a host out of `urls`: the record that tells the crawlers, and a tombstone for each of its URLs.

    Other hosts' URLs that were found on it are written again without its name.
    """
    messages: dict[bytes | None, Message] = {}
    name = host.encode()
    for batch in read_span(log, URLS, limit=_READ_AT_ONCE):
        for stored in batch.records:
            messages.pop(stored.key, None)
            if is_url_of(host, stored):
                messages[stored.key] = Message(URLS, None, stored.key, batch.partition)
            elif stored.value and name in stored.value:
                record = decode_url_record(stored.value)
                if isinstance(record, Queued) and record.referrer == host:
                    messages[stored.key] = url_message(replace(record, referrer=_NO_NAME, retry=False))
    return [url_message(Forgotten(host)), *messages.values()]


def is_url_of(host: str, record: Record) -> bool:
    """Whether a record of `urls` holds a URL of a host."""
    url = decode_url_record(record.value) if record.value and host.encode() in record.value else None
    return url is not None and not isinstance(url, Forgotten) and host_in(url) == host
