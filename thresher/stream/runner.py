"""The one runner: it feeds a processor from its topic, exactly once, on either log.

1. A batch's outputs and the input's new position are committed in one transaction.
2. State is checkpointed apart and less often, with the position that it has reached.
3. After a crash, the records between those two positions are processed again with their outputs muted.
"""

import logging
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.state.disk import with_room
from thresher.state.store import Damaged, Store
from thresher.stream.log import BATCH_RECORDS, Batch, Fenced, Log, Record, read_span

logger = logging.getLogger(__name__)


class Processor(Protocol):
    """A pure function of one ordered partition. Its state never depends on where batches begin and end."""

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        """The outputs of the next records. `now` may stamp an output, and must not reach the state."""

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


class Runner:
    def __init__(self, log: Log, settings: Settings, job: Job, batch_records: int = BATCH_RECORDS) -> None:
        self._log, self._settings, self._job, self._batch_records = log, settings, job, batch_records
        self._member = log.join(job.name, job.topic)
        self._tasks: dict[int, _Task] = {}
        self._checkpointed = time.monotonic()

    def step(self, wait: float = 0) -> bool:
        """Process what is there, and say whether anything was."""
        batches = self._member.poll(wait, self._batch_records)
        self._drop(self._tasks.keys() - self._member.owned())
        try:
            if batches:
                outputs = [message for batch in batches for message in self._process(batch)]
                self._member.commit(outputs, {batch.partition: batch.end for batch in batches})
            self._checkpoint_if_due()
        except BaseException as error:
            self._drop(set(self._tasks))  # their memory is ahead of what was committed
            if not isinstance(error, Fenced):
                raise
        return bool(batches)

    def _process(self, batch: Batch) -> list[Message]:
        path = self._settings.data / "state" / self._log.identity / f"{self._job.name}-{batch.partition}"

        def attempt() -> list[Message]:
            if batch.partition not in self._tasks:
                context = Context(Store(path), batch.partition, self._log, self._settings)
                self._tasks[batch.partition] = _Task(self._job, context)
            return self._tasks[batch.partition].process(batch)

        try:
            return attempt()
        except Damaged as error:
            logger.warning("The state in %s is damaged (%s). Rebuilding it from the log.", path, error)
            self._drop({batch.partition} & self._tasks.keys())
            Store.destroy(path)
            return attempt()

    def _checkpoint_if_due(self) -> None:
        full = sum(task.store.held for task in self._tasks.values()) > self._settings.memory_mb << 20
        if full or time.monotonic() - self._checkpointed > self._settings.checkpoint_seconds:
            self.checkpoint(evict=full)

    def checkpoint(self, *, evict: bool = False) -> None:
        for task in self._tasks.values():
            task.checkpoint(evict=evict)
        self._checkpointed = time.monotonic()

    def _drop(self, partitions: set[int]) -> None:
        for partition in partitions:
            self._tasks.pop(partition).store.close()

    def close(self) -> None:
        try:
            self.checkpoint()
        finally:
            self._drop(set(self._tasks))
            self._member.close()


class _Task:
    """One partition's processor and state."""

    def __init__(self, job: Job, context: Context) -> None:
        self._topic, self._context = job.topic, context
        self.store, self._position = context.store, context.store.offset
        self._processor = job.processor(context)

    def process(self, batch: Batch) -> list[Message]:
        if self._position > batch.start:
            raise Damaged("it is ahead of the log")
        if self._position < batch.start:
            self._replay(batch.start)
        outputs = self._processor.process(batch.records, time.time())
        self._position = batch.end
        return outputs

    def _replay(self, end: int) -> None:
        _, partition, log, settings = self._context
        for batch in read_span(log, self._topic, {partition: self._position}, {partition: end}):
            self._processor.process(batch.records, time.time())
            self._position = batch.end
            if self.store.held > settings.memory_mb << 20:
                self.checkpoint(evict=True)

    def checkpoint(self, *, evict: bool) -> None:
        if self._position > self.store.offset:
            self._processor.flush()
            with_room(self._context.settings, lambda: self.store.checkpoint(self._position))
        if evict:
            self.store.evict()
