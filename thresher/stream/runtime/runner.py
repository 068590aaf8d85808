"""The one runner: it feeds a processor from its topic, exactly once, on either log.

1. A batch's outputs and the input's new position are committed in one transaction.
2. State is checkpointed apart and less often, with the position that it has reached.
3. After a crash, or on another machine, the records between those two positions are replayed, with no outputs.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from thresher.log import Batch, Fenced, Log, Positions, behind, read_span
from thresher.records.posts import continues_work
from thresher.records.topics import Message
from thresher.settings import Settings
from thresher.stream.jobs import backlog, is_drained
from thresher.stream.runtime.folders import StoreFolders
from thresher.stream.runtime.processor import Job
from thresher.stream.runtime.task import Task
from thresher.system.progress import ProgressLog
from thresher.system.tuning import release_free_memory

IDLE_SECONDS = 0.02
QUIET_SECONDS = 0.5
BACKLOG_RECORDS = 20  # in one batch; a live feed gives a few
_ERASING_SECONDS = 0.1  # between two batches
_ROUNDS = 5  # a post's effects cross from the user processor to the campaign processor and back at most so often


class Runner:
    def __init__(self, log: Log, settings: Settings, job: Job, batch_records: int | None = None) -> None:
        self.job = job
        self.last_backlog = -math.inf  # when it last finished a large batch, by the monotonic clock
        self._log = log
        self._settings = settings
        self._batch_records = batch_records or job.batch_records
        self._folders = StoreFolders(settings.data / "state" / log.identity)
        self._member = log.join(job.name, job.topic)
        self._tasks: dict[int, Task] = {}
        self._checkpointed = self._fed = time.monotonic()

    def step(self, wait: float = 0, limit: int | None = None) -> bool:
        """Process what is there and go on with any erasure. Say whether there was anything to do."""
        with self._or_start_again():
            batches = self._member.poll(wait, self._batch_records if limit is None else limit)
            self._follow_ownership(batches)
            if batches:
                self._fed = time.monotonic()
            self._commit(batches, quiet=time.monotonic() - self._fed > QUIET_SECONDS)
            self._checkpoint_if_due(batches)
            if any(len(batch.records) >= BACKLOG_RECORDS for batch in batches):
                self.last_backlog = time.monotonic()
            self._start_erasures([task for task in self._tasks.values() if task.must_erase_now])
            return self._erase_some() or bool(batches)
        return False

    def open(self) -> None:
        """Take up this member's partitions and recover their state, without processing a record."""
        self.step(limit=0)
        while not self._member.is_settled():
            self.step(IDLE_SECONDS, limit=0)

    @property
    def owns_any(self) -> bool:
        return bool(self._tasks)

    def catch_up(self, beside: Sequence["Runner"] = ()) -> None:
        """Until the group has processed what the topic holds now, and the work that this goes on to.

        The runners `beside` it go on meanwhile, since the member that it waits for may be waiting for one of them.
        """
        self.open()
        progress = ProgressLog()
        ends = self._log.ends(self.job.topic)
        while True:
            while behind(self._log.committed(self.job.name, self.job.topic), ends):
                progress.tell(backlog(self._log, self.job))
                if not self.step(IDLE_SECONDS):
                    for other in beside:
                        other.step()
            starts = ends
            ends = self._log.ends(self.job.topic)
            if not self._continues_work(starts, ends):
                break
        self.finish_erasures()

    def _continues_work(self, starts: Positions, ends: Positions) -> bool:
        batches = read_span(self._log, self.job.topic, starts, ends)
        return any(continues_work(record.value) for batch in batches for record in batch.records)

    def tick(self) -> None:
        """Let the processors see the clock."""
        self._commit_from_each(Task.tick)
        if self._log.is_shared:
            self._folders.remove_unused()

    def expire(self) -> None:
        """Have the processors apply retention now."""
        self._commit_from_each(Task.expire)

    def _commit_from_each(self, ask: Callable[[Task], list[Message]]) -> None:
        with self._or_start_again():
            if messages := [message for task in self._tasks.values() for message in ask(task)]:
                self._member.commit(messages, {})

    def start_due_erasures(self, *, last_chance: bool = False) -> None:
        with self._or_start_again():
            due = [task for task in self._tasks.values() if task.is_erasure_due(last_chance=last_chance)]
            self._start_erasures(due)

    def finish_erasures(self) -> None:
        progress = ProgressLog()
        while any(task.is_erasing for task in self._tasks.values()):
            progress.tell(f"Still erasing from {self.job.topic.name}")
            self.step(limit=0)

    def _start_erasures(self, tasks: list[Task]) -> None:
        if waiting := [task for task in tasks if not task.is_erasing]:
            self._commit([], quiet=True)  # what is held back may replace text in the output topics
            for task in waiting:
                task.start_erasure()

    def _erase_some(self) -> bool:
        """One task at a time, so that memory holds the subjects of only one."""
        task = next((task for task in self._tasks.values() if task.is_erasing), None)
        deadline = time.monotonic() + _ERASING_SECONDS
        while task and task.is_erasing and time.monotonic() < deadline:
            task.erase_some()
        return task is not None

    @contextmanager
    def _or_start_again(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._drop(set(self._tasks))  # their memory is ahead of what was committed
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
                path = self._folders.claim(f"{self.job.name}-{partition}")
                task = Task(self.job, partition, path, self._log, self._member, self._settings)
                self._tasks[partition] = task
                task.recover(starts.get(partition, 0))

    def _commit(self, batches: list[Batch], *, quiet: bool) -> None:
        outputs = [message for task in self._tasks.values() for message in task.release(quiet=quiet)]
        outputs += [message for batch in batches for message in self._tasks[batch.partition].process(batch)]
        if batches or outputs:
            self._member.commit(outputs, {batch.partition: batch.end for batch in batches})

    def _checkpoint_if_due(self, batches: list[Batch]) -> None:
        is_full = sum(task.held for task in self._tasks.values()) > self.job.memory_bytes(self._settings)
        if is_full or time.monotonic() - self._checkpointed > self._settings.checkpoint_seconds:
            self.checkpoint(evict=is_full)
        for batch in batches:
            self._tasks[batch.partition].checkpoint_if_large()

    def checkpoint(self, *, evict: bool = False) -> None:
        for task in self._tasks.values():
            task.checkpoint(evict=evict)
        release_free_memory()
        self._checkpointed = time.monotonic()

    def _drop(self, partitions: set[int]) -> None:
        for partition in partitions:
            task = self._tasks.pop(partition)
            task.close()
            self._folders.release(task.path)

    def close(self) -> None:
        try:
            with suppress(Fenced):
                self._commit([], quiet=True)
                self.checkpoint()
        finally:
            self._drop(set(self._tasks))
            self._member.close()


def catch_up_together(log: Log, runners: Sequence[Runner]) -> None:
    """With the records so far, and with what the jobs send each other for them. It ends even under a live feed."""
    for _ in range(_ROUNDS):
        for runner in runners:
            runner.catch_up(beside=runners)
        if len(runners) == 1 or is_drained(log, [runner.job for runner in runners]):
            return
