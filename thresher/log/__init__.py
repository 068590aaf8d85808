"""The log: ordered topics with transactions, in one SQLite file or on Kafka. The docstrings are the contract."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Literal, NamedTuple, Protocol

import msgspec

from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.text.durations import HOUR

logger = logging.getLogger(__name__)

Positions = Mapping[int, int]  # for each partition, the offset to read next; one that is missing stands at 0

Effort = Literal["due", "erased", "all"]

BATCH_RECORDS = 512
BATCH_BYTES = 8 << 20
TOMBSTONE_SECONDS = 6 * HOUR  # how long Kafka keeps a tombstone in an erasable topic
_STALLED_SECONDS = 5


class Record(msgspec.Struct, array_like=True, gc=False):
    offset: int
    key: bytes | None
    value: bytes | None
    time: float = 0  # when it was written


class Batch(NamedTuple):
    """All that one partition holds from `start` up to `end`. Offsets may have gaps, so `records` may be empty."""

    partition: int
    start: int
    end: int
    records: list[Record]


class Erasure(NamedTuple):
    """What is to leave a processor's topic. A subject is the hash of a host, a user or a post."""

    edit: Callable[[Record], Record | None]  # the record as it may stay, if any of it may
    subjects_in: Callable[[Record], Iterable[int]]
    subjects: Collection[int] = ()  # of the records that an earlier erasure left, only those that name one can change
    expire_before: float = 0  # and those that were written before this time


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

    def is_settled(self) -> bool:
        """Whether the group has told this member its share, which may be nothing, and the member has taken it up."""

    def commit_stream(self, messages: Callable[[], Iterable[Message]]) -> None:
        """Like `commit`, with no new positions, for more messages than fit in memory. They may be asked for again."""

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

    @property
    def max_value_bytes(self) -> int:
        """The largest value that every topic takes."""

    def partitions(self, topic: Topic) -> int: ...

    def write(self, messages: Sequence[Message]) -> None:
        """Write all or none, durably. Waits for as long as the log is down or full."""

    def ends(self, topic: Topic) -> Positions:
        """Where a reader of every committed record would stand."""

    def committed(self, group: str, topic: Topic) -> Positions: ...

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> Reader:
        """Reads the given partitions, or all, whoever owns them."""

    def join(self, group: str, topic: Topic) -> Member: ...

    def history(self, topic: Topic, ends: Positions) -> Iterator[Batch]:
        """The pages or posts before `ends` that have not been erased. An edited record may come out of order."""

    def retention_seconds(self, topic: Topic) -> float:
        """How long a page or post from a file stays in the log; 0 is for ever."""

    def holds_expired(self, topic: Topic, partition: int, before: float) -> bool:
        """Whether `erase` may find records that were written before a time and have not been looked at since."""

    def erase(self, topic: Topic, partition: int, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        """Edit a processor's records before `end`. The state that they made must be in its changelog.

        The work is done in short steps, and may be left at any. The partition's owner commits what each step yields.
        """

    def compact(self, effort: Effort = "due") -> None:
        """See that replaced records, and then tombstones, leave the compacted topics. Call it every few minutes.

        Where the log is able to, it does not wait with `all`, nor with `erased` if there has been an erasure.
        """

    def tombstone_horizon(self, topic: Topic) -> Positions:
        """Tombstones before these offsets may be gone. A copy of the topic that stands before them must start again."""

    def close(self) -> None: ...


def open_log(settings: Settings, *, create: bool = True) -> "closing[Log]":
    """The log that the settings name, for a `with` block. A query passes `create=False`, so that a slip shows."""
    if settings.kafka:
        from thresher.log.kafka import KafkaLog

        return closing(KafkaLog(settings, create=create))
    from thresher.log.embedded import EmbeddedLog

    return closing(EmbeddedLog(settings, create=create))


def may_have_log(settings: Settings) -> bool:
    """Without opening it, or asking a broker."""
    return bool(settings.kafka) or (settings.data / "log.db").exists()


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
