"""A task is one partition's processor and state: how they are recovered, checkpointed and erased from."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from thresher.log import Batch, Log, Member, read_span
from thresher.records.topics import Message
from thresher.settings import Settings
from thresher.state.store import DamagedState, Store
from thresher.stream.rejects import naming
from thresher.stream.runtime.changelog import Changelog, published_offset
from thresher.stream.runtime.processor import Context, Job, Processor
from thresher.system.progress import ProgressLog

T = TypeVar("T")
logger = logging.getLogger(__name__)


class Task:
    """Until its partition has had a record it opens no store and makes no processor."""

    def __init__(self, job: Job, partition: int, path: Path, log: Log, member: Member, settings: Settings) -> None:
        self.path = path
        self.store: Store | None = None
        self._job = job
        self._partition = partition
        self._log = log
        self._member = member
        self._settings = settings
        self._changelog = Changelog(log, settings, job.topic, partition)
        self._processor: Processor
        self._position = 0
        self._erasing: Iterator[Sequence[Message]] | None = None

    @property
    def held(self) -> int:
        return self.store.held if self.store else 0

    def recover(self, position: int) -> None:
        """Come to the state at a committed position."""
        if position:
            self._mending(position, lambda _: None)

    def process(self, batch: Batch) -> list[Message]:
        def attempt(_: Store) -> list[Message]:
            records = batch.records
            if self._position > batch.start:  # the group's position was lost, and the checkpoint is further on
                records = [record for record in records if record.offset >= self._position]
            return self._processor.process(records, time.time()) if records else []

        outputs = self._mending(batch.start, attempt)
        self._position = max(self._position, batch.end)
        return outputs

    def release(self, *, quiet: bool) -> list[Message]:
        if not self.store:
            return []
        return self._mending(self._position, lambda _: self._processor.release(time.time(), quiet=quiet))

    def tick(self) -> list[Message]:
        if not self.store:
            return []
        return self._mending(self._position, lambda _: self._processor.tick(time.time()))

    def expire(self) -> list[Message]:
        if not self.store:
            return []
        return self._mending(self._position, lambda _: self._processor.expire(time.time()))

    def checkpoint(self, *, evict: bool) -> None:
        if self.store:
            self._mending(self._position, lambda store: self._checkpoint(store, evict=evict))

    def checkpoint_if_large(self) -> None:
        if self.store and self._changelog.is_due(self.store):
            self.checkpoint(evict=False)

    @property
    def is_erasing(self) -> bool:
        return self._erasing is not None

    @property
    def must_erase_now(self) -> bool:
        return self.store is not None and self._processor.erasures.is_urgent

    def is_erasure_due(self, *, last_chance: bool) -> bool:
        """With `last_chance`, nothing waits for a next run that may never come."""
        if not self.store:
            return False
        now = time.time()
        erasures = self._processor.erasures
        has_waited = erasures.has_waited(now)
        if not (has_waited or last_chance):
            return False
        if erasures.is_requested or (has_waited and erasures.needs_repeat):
            return True
        return self._log.holds_expired(self._job.topic, self._partition, self._processor.expires_before(now))

    def start_erasure(self) -> None:
        if self.store and not self._erasing:
            self._erasing = self._erasure_steps(self.store)

    def erase_some(self) -> None:
        """Take one short step of the erasure that is under way."""

        def step(_: Store) -> None:
            messages = next(self._erasing, None) if self._erasing else None
            if messages is None:
                self._erasing = None
            elif messages:
                self._member.commit(messages, {})

        self._mending(self._position, step)

    def _erasure_steps(self, store: Store) -> Iterator[Sequence[Message]]:
        """The state goes into the log first, so that no record is needed to rebuild it."""
        self._checkpoint(store, evict=False)
        self._changelog.catch_up(store, self._member)
        end = self._position
        order = self._processor.erasures.begin()
        erasure = self._processor.erasure(order.before, time.time())
        yield from naming(self._log, order.before)
        yield from self._log.erase(self._job.topic, self._partition, end, erasure)
        self._processor.erasures.finish(order, time.time())
        self._checkpoint(store, evict=False)
        store.purge()

    def _mending(self, position: int, action: Callable[[Store], T]) -> T:
        """Act on the state at a position, and once more on a new one if it proves to be damaged."""
        try:
            return action(self.store or self._open(position))
        except DamagedState as error:
            logger.warning("The state in %s cannot be used (%s). Rebuilding it from the log.", self.path, error)
            self.close()
            Store.destroy(self.path)
            return action(self._open(position))

    def _open(self, position: int) -> Store:
        store = self.store = Store(self.path)
        self._changelog.restore(store)
        if store.offset > max(position, published_offset(store)):  # as when `log.db` was put back from a backup
            raise DamagedState("it is ahead of the log")
        self._position = store.offset
        self._processor = self._job.processor(Context(store, self._partition, self._log, self._settings))
        self._within_memory(store, self._processor.migrate())
        self._within_memory(store, self._replay(position))
        self._within_memory(store, self._processor.resume())
        return store

    def _replay(self, end: int) -> Iterator[None]:
        progress = ProgressLog()
        start = self._position
        for batch in read_span(self._log, self._job.topic, {self._partition: start}, {self._partition: end}):
            self._processor.replay(batch.records)
            self._position = batch.end
            progress.share(f"Recovering {self.path.name} from the log", batch.end - start, end - start)
            yield

    def _within_memory(self, store: Store, steps: Iterable[None]) -> None:
        for _ in steps:
            is_full = store.held > self._job.memory_bytes(self._settings)
            if is_full or self._changelog.is_due(store):
                self._checkpoint(store, evict=is_full)

    def _checkpoint(self, store: Store, *, evict: bool) -> None:
        if self._position > store.offset or store.changes:
            self._processor.flush()
            self._changelog.checkpoint(store, self._position, self._member)
        if evict:
            store.evict()

    def close(self) -> None:
        self._erasing = None
        store = self.store
        self.store = None
        if store:
            store.close()
