"""A task is one partition's processor and state, and how they are recovered."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from thresher.log import Batch, Log, Record, read_span
from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.state.store import DamagedState, Store
from thresher.system.disk import with_room

if TYPE_CHECKING:
    from thresher.stream.runtime.changelog import Changelog

T = TypeVar("T")
logger = logging.getLogger(__name__)


class Processor(Protocol):
    """A pure function of one ordered partition. Its state never depends on where batches begin and end."""

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        """The outputs of the next records. `now` may stamp an output, and must not reach the state."""

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """Outputs that were held back. Asked at every step but never in a replay; `quiet` once input has paused."""

    def flush(self) -> None:
        """Put into the store whatever state is held outside it: a checkpoint follows."""


class Context(NamedTuple):
    """What a processor is made from."""

    store: Store
    partition: int
    log: Log  # only for what never changes: model files, and how many partitions a topic has
    settings: Settings


class Job(NamedTuple):
    name: str  # of its consumer group, and of its state
    topic: Topic
    processor: Callable[[Context], Processor]


class Task:
    """Until its partition has had a record it opens no store and makes no processor."""

    def __init__(
        self, job: Job, partition: int, path: Path, log: Log, settings: Settings, changelog: "Changelog | None"
    ) -> None:
        self._job, self._partition, self._log, self._settings = job, partition, log, settings
        self._changelog, self._path = changelog, changelog.claim(path) if changelog else path
        self.store: Store | None = None
        self._processor: Processor
        self._position = 0

    @property
    def held(self) -> int:
        return self.store.held if self.store else 0

    @property
    def saved(self) -> int:
        """The position of the last checkpoint."""
        return self.store.offset if self.store else 0

    def recover(self, position: int) -> None:
        """Come to the state at a committed position."""
        if position:
            self._mending(position, lambda _: None)

    def process(self, batch: Batch) -> list[Message]:
        def attempt(store: Store) -> list[Message]:
            records = batch.records
            if self._position > batch.start:  # Kafka forgets the positions of a group that stays away for a week
                records = [record for record in records if record.offset >= self._position]
            return self._feed(store, records)

        outputs = self._mending(batch.start, attempt)
        self._position = max(self._position, batch.end)
        return outputs

    def _feed(self, store: Store, records: Sequence[Record]) -> list[Message]:
        if self._changelog:
            self._changelog.note(store, records)
        return self._processor.process(records, time.time()) if records else []

    def release(self, *, quiet: bool) -> list[Message]:
        if not self.store:
            return []
        return self._mending(self._position, lambda _: self._processor.release(time.time(), quiet=quiet))

    def checkpoint(self, *, evict: bool) -> None:
        if self.store:
            self._mending(self._position, lambda store: self._checkpoint(store, evict=evict))

    def checkpoint_if_large(self) -> None:
        if self._is_large():
            self.checkpoint(evict=False)

    def _is_large(self) -> bool:
        return bool(self.store and self._changelog and self._changelog.is_due(self.store))

    def purge(self, *, last_chance: bool = False) -> None:
        if self.store:
            self._mending(self._position, lambda store: store.purge_if_due(last_chance=last_chance))

    def _mending(self, position: int, action: Callable[[Store], T]) -> T:
        """Act on the state at a position, and once more on a new one if it proves to be damaged."""
        try:
            return action(self.store or self._open(position))
        except DamagedState as error:
            logger.warning("The state in %s cannot be used (%s). Rebuilding it from the log.", self._path, error)
            self._close_store()
            Store.destroy(self._path)
            return action(self._open(position))

    def _open(self, position: int) -> Store:
        store = self.store = Store(self._path)
        if self._changelog:
            self._changelog.restore(store, self._partition)
        elif store.offset > position:
            raise DamagedState("it is ahead of the log")
        self._position = store.offset
        self._processor = self._job.processor(Context(store, self._partition, self._log, self._settings))
        span = {self._partition: self._position}, {self._partition: position}
        for batch in read_span(self._log, self._job.topic, *span):
            self._feed(store, batch.records)
            self._position = batch.end
            if (full := store.held > self._settings.memory_mb << 20) or self._is_large():
                self._checkpoint(store, evict=full)
        return store

    def _checkpoint(self, store: Store, *, evict: bool) -> None:
        if self._position > store.offset or store.changes:
            self._processor.flush()
            if self._changelog:
                self._changelog.publish(store, self._partition, self._position)
            with_room(self._settings, lambda: store.checkpoint(self._position))
        if evict:
            store.evict()

    def _close_store(self) -> None:
        store, self.store = self.store, None
        if store:
            store.close()

    def close(self) -> None:
        self._close_store()
        if self._changelog:
            self._changelog.let_go(self._path)
