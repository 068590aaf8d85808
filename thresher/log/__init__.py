"""The log: ordered topics with transactions, in one SQLite file or on Kafka. The docstrings are the contract."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

import msgspec

from thresher.records.topics import Message, Topic
from thresher.settings import Settings

logger = logging.getLogger(__name__)

Positions = Mapping[int, int]  # for each partition, the offset to read next; one that is missing stands at 0

BATCH_RECORDS = 512
BATCH_BYTES = 8 << 20
_STALLED_SECONDS = 5


class Record(msgspec.Struct, array_like=True, gc=False):
    offset: int
    key: bytes | None
    value: bytes | None


class Batch(NamedTuple):
    """All that one partition holds from `start` up to `end`. Offsets may have gaps, so `records` may be empty."""

    partition: int
    start: int
    end: int
    records: list[Record]


class Fenced(Exception):
    """The member lost its partitions. Nothing of its transaction was written."""


class Reader(Protocol):
    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        """The next committed records, at most `limit`. Waits up to `wait` seconds if there are none."""

    def close(self) -> None: ...


class Member(Reader, Protocol):
    """One of a group that shares a topic. It reads the partitions that it owns from their committed positions."""

    def owned(self) -> set[int]:
        """The partitions that were this member's alone at its last poll; none once its session may have lapsed.

        A partition that is lost is missing after at least one poll, or commit, before it can come back.
        """

    def commit(self, messages: Sequence[Message], positions: Positions) -> None:
        """Write the messages and the group's new positions in one transaction, or raise Fenced.

        After Fenced the member owns nothing, and later polls start again from the committed positions.
        """


class Log(Protocol):
    """Safe to share between threads; a reader or member belongs to one thread."""

    @property
    def identity(self) -> str:
        """Tells this log from any other, so that state and views made from one are never used with another."""

    @property
    def place(self) -> str:
        """Where the log is, for messages."""

    @property
    def is_shared(self) -> bool:
        """Whether other machines may use it. Its workers are then started apart, and no command runs one itself."""

    def partitions(self, topic: Topic) -> int: ...

    def write(self, messages: Sequence[Message]) -> None:
        """Write all or none, durably. Waits for as long as the log is down or full."""

    def ends(self, topic: Topic) -> Positions:
        """Where a reader of every committed record would stand."""

    def committed(self, group: str, topic: Topic) -> Positions: ...

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> Reader:
        """Reads the given partitions, or all, whoever owns them."""

    def join(self, group: str, topic: Topic) -> Member: ...

    def close(self) -> None: ...


def open_log(settings: Settings, *, create: bool = True) -> "closing[Log]":
    """The log that the settings name, for a `with` block. A query passes `create=False`, so that a slip shows."""
    if settings.kafka:
        from thresher.log.kafka import KafkaLog

        return closing(KafkaLog(settings, create=create))
    from thresher.log.embedded import EmbeddedLog

    return closing(EmbeddedLog(settings, create=create))


def behind(positions: Positions, ends: Positions) -> int:
    """How many offsets lie between."""
    return sum(max(0, end - positions.get(partition, 0)) for partition, end in ends.items())


def read_span(
    log: Log, topic: Topic, starts: Positions | None = None, ends: Positions | None = None, limit: int = BATCH_RECORDS
) -> Iterator[Batch]:
    """The records from `starts` (by default the first) up to `ends` (by default the last there is now)."""
    at, ends = dict(starts or {}), log.ends(topic) if ends is None else ends
    if not behind(at, ends):
        return
    with closing(log.reader(topic, at, [part for part in ends if ends[part] > at.get(part, 0)])) as reader:
        while behind(at, ends):
            if not (batches := reader.poll(_STALLED_SECONDS, limit)):
                logger.warning(
                    "Waiting for %s, where a writer that stopped may have left a transaction open.", topic.name
                )
                batches = reader.poll(60, limit)
            for partition, start, end, records in batches:
                if start < (stop := min(end, ends[partition])):
                    yield Batch(partition, start, stop, [record for record in records if record.offset < stop])
                at[partition] = end


def read_all(log: Log, topic: Topic) -> Iterator[Record]:
    return (record for batch in read_span(log, topic) for record in batch.records)
