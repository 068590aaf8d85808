"""What a processor is. The docstrings are the contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from thresher.log import BATCH_RECORDS, Erasure, Log, Record
from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.state.erasures import PendingErasures
from thresher.state.store import Store


class Context(NamedTuple):
    """What a processor is made from."""

    store: Store
    partition: int
    log: Log  # for models, partition counts and recovery; never for anything that could change a verdict
    settings: Settings


class Processor(ABC):
    """A pure function of one ordered partition. Its state never depends on where batches begin and end."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.store = context.store
        self.erasures = PendingErasures(context.store)

    @abstractmethod
    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        """The outputs of the next records. `now` may stamp an output, and must not reach the state."""

    def migrate(self) -> Iterator[None]:
        """First of all, bring the state up to this release. It may be checkpointed at each yield."""
        yield from ()

    def replay(self, records: Sequence[Record]) -> None:
        """Take in records whose outputs have been published before."""
        self.process(records, 0)

    def resume(self) -> Iterator[None]:
        """The replay, if there was one, is over. The state may be checkpointed at each yield."""
        yield from ()

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """Outputs that were held back. Asked at every step but never in a replay; `quiet` once input has paused."""
        return []

    def tick(self, now: float) -> list[Message]:
        """Asked about once a minute: records for its own partition, such as one that says what time it is."""
        return []

    def expire(self, now: float) -> list[Message]:
        """Records for its own partition that apply retention now, however lately a tick has done so."""
        return []

    def flush(self) -> None:  # noqa: B027
        """Put into the store whatever state is held outside it: a checkpoint follows."""

    def expires_before(self, now: float) -> float:
        """Records of its topic that were written before this time may have expired."""
        return 0

    def erasure(self, before: Mapping[int, int], now: float) -> Erasure:
        """What leaves its topic once the state is in the changelog, given the pending subjects. By default, all."""
        return Erasure(edit=lambda _: None, subjects_in=lambda _: ())


class Job(NamedTuple):
    name: str  # of its consumer group, and of its state
    topic: Topic
    processor: Callable[[Context], Processor]
    memory_share: float = 1  # of `memory_mb`
    batch_records: int = BATCH_RECORDS

    def memory_bytes(self, settings: Settings) -> float:
        """How much of its state it may hold in memory."""
        return self.memory_share * (settings.memory_mb << 20)
