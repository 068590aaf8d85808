"""Writing to the `urls` topic, and reading one site's part of it."""

from collections.abc import Iterator

import msgspec

from thresher.log import Log, Record, read_span
from thresher.records.topics import URLS, Message, partition_of
from thresher.records.urls import Fetched, Forgotten, Queued, UrlRecord, decode_url_record
from thresher.text.urls import domain_of, host_of, names_over

_pack = msgspec.msgpack.Encoder().encode


def url_message(record: UrlRecord) -> Message:
    """Each kind of record has keys of its own, so that compaction never lets a late link undo a fetch or a seed."""
    match record:
        case Queued():
            key = f"{'s' if record.is_seed else 'q'} {record.url}"
        case Fetched():
            key = f"{record.visit} {record.url}"
        case Forgotten():
            key = f"x {record.host}"
    return Message(URLS, _pack(record), key.encode(), domain_of(host_in(record)))


def host_in(record: UrlRecord) -> str:
    return record.host if isinstance(record, Forgotten) else host_of(record.url)


def fetches(log: Log, name: str) -> Iterator[Fetched]:
    """What was fetched from a host, or from any under it, in order."""
    partition = partition_of(domain_of(name).encode(), log.partitions(URLS))
    needle = name.encode()
    for batch in read_span(log, URLS, ends={partition: log.ends(URLS).get(partition, 0)}, limit=20_000):
        for value in (record.value for record in batch.records if record.value and needle in record.value):
            if isinstance(record := decode_url_record(value), Fetched) and name in names_over(host_of(record.url)):
                yield record


def is_url_of(host: str, record: Record) -> bool:
    """Whether a record of `urls` holds a URL of a host."""
    url = decode_url_record(record.value) if record.value and host.encode() in record.value else None
    return url is not None and not isinstance(url, Forgotten) and host_in(url) == host
