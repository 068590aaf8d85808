"""The one runner: it feeds a processor from its topic, exactly once, on either log.

1. A batch's outputs and the input's new position are committed in one transaction.
2. State is checkpointed apart and less often, with the position that it has reached: on Kafka first to the changelog,
   and then to the disk.
3. After a crash, or on another machine, the records between those two positions are processed again with their
   outputs muted.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, cast

from thresher.log import BATCH_RECORDS, Batch, Fenced, Log, Member
from thresher.records.topics import INBOX
from thresher.settings import Settings
from thresher.stream.runtime.task import Context, Job, Processor, Task

if TYPE_CHECKING:
    from thresher.log.kafka import KafkaLog
    from thresher.stream.runtime.changelog import Changelog

__all__ = ["Context", "Job", "Processor", "Runner"]

QUIET_SECONDS = 0.5
_INBOX_RECORDS = 25_000  # its records are single posts, where other topics hold them by the hundred
_TIDY_SECONDS = 3600


class Runner:
    def __init__(self, log: Log, settings: Settings, job: Job, batch_records: int | None = None) -> None:
        self._log, self._settings, self.job = log, settings, job
        self._batch_records = batch_records or (_INBOX_RECORDS if job.topic == INBOX else BATCH_RECORDS)
        self._folder = settings.data / "state" / log.identity
        self._member = log.join(job.name, job.topic)
        self._changelog = _changelog_of(log, self._member, job, settings)
        self._tasks: dict[int, Task] = {}
        self.saved: dict[int, int] = {}  # the last checkpoint of each owned partition; it outlasts `close`
        self._checkpointed = self._fed = time.monotonic()
        self._tidied = time.monotonic() - _TIDY_SECONDS + settings.checkpoint_seconds

    def step(self, wait: float = 0) -> bool:
        """Process what is there, and say whether anything was."""
        with self._or_start_again():
            batches = self._member.poll(wait, self._batch_records)
            self._follow_ownership(batches)
            if batches:
                self._fed = time.monotonic()
            self._commit(batches, quiet=time.monotonic() - self._fed > QUIET_SECONDS)
            self._checkpoint_if_due(batches)
            self._note_checkpoints()
            if time.monotonic() - self._tidied > _TIDY_SECONDS:
                self.tidy()
            return bool(batches)
        return False

    @contextmanager
    def _or_start_again(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._drop(set(self._tasks))  # their memory is ahead of what was committed
            self.saved = {}
            if not isinstance(error, Fenced):
                raise

    def _follow_ownership(self, batches: list[Batch]) -> None:
        """A partition that is gained is recovered at once, so that nothing stays held back until its next record."""
        starts = {batch.partition: batch.start for batch in batches}
        owned = self._member.owned() | starts.keys()
        self._drop(self._tasks.keys() - owned)
        if gained := owned - self._tasks.keys():
            starts = {**self._log.committed(self.job.name, self.job.topic), **starts}
            for partition in gained:
                path = self._folder / f"{self.job.name}-{partition}"
                task = Task(self.job, partition, path, self._log, self._settings, self._changelog)
                self._tasks[partition] = task
                task.recover(starts.get(partition, 0))

    def _commit(self, batches: list[Batch], *, quiet: bool) -> None:
        outputs = [message for task in self._tasks.values() for message in task.release(quiet=quiet)]
        outputs += [message for batch in batches for message in self._tasks[batch.partition].process(batch)]
        if batches or outputs:
            self._member.commit(outputs, {batch.partition: batch.end for batch in batches})

    def _checkpoint_if_due(self, batches: list[Batch]) -> None:
        full = sum(task.held for task in self._tasks.values()) > self._settings.memory_mb << 20
        if full or time.monotonic() - self._checkpointed > self._settings.checkpoint_seconds:
            self.checkpoint(evict=full)
        for batch in batches:
            self._tasks[batch.partition].checkpoint_if_large()

    def checkpoint(self, *, evict: bool = False) -> None:
        for task in self._tasks.values():
            task.checkpoint(evict=evict)
        self._checkpointed = time.monotonic()
        self._note_checkpoints()

    def _note_checkpoints(self) -> None:
        self.saved = {partition: task.saved for partition, task in self._tasks.items()}

    def tidy(self) -> None:
        """Erase from the disks what has been replaced or deleted."""
        for task in self._tasks.values():
            task.purge()
        if self._changelog:
            stores = [task.store for task in self._tasks.values() if task.store]
            self._changelog.tidy(self.saved, stores, self._folder)
        self._tidied = time.monotonic()

    def _drop(self, partitions: set[int]) -> None:
        for partition in partitions:
            self._tasks.pop(partition).close()

    def close(self, *, purge: bool = False) -> None:
        """With `purge`, deleted text leaves the disk now, and does not wait for a next run that may never come."""
        try:
            with suppress(Fenced):
                self._commit([], quiet=True)
                self.checkpoint()
                for task in self._tasks.values() if purge else ():
                    task.purge(last_chance=True)
        finally:
            self._drop(set(self._tasks))
            self._member.close()


def _changelog_of(log: Log, member: Member, job: Job, settings: Settings) -> "Changelog | None":
    if not settings.kafka:
        return None
    from thresher.stream.runtime.changelog import Changelog

    return Changelog(cast("KafkaLog", log), member, job.topic, settings)
