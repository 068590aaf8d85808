"""A worker runs jobs in this process, and the maintenance that goes with them."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing

import msgspec

from thresher.log import Log, open_log
from thresher.records.topics import RATINGS
from thresher.settings import Settings
from thresher.stream.campaigns.ratings import RatingRelay
from thresher.stream.jobs import HOSTS, JUDGES, USERS, is_drained, with_partners
from thresher.stream.policy import adopt, policies
from thresher.stream.runtime.maintenance import Maintenance, compact_log
from thresher.stream.runtime.processor import Job
from thresher.stream.runtime.runner import IDLE_SECONDS, Runner, catch_up_together
from thresher.stream.runtime.turns import Turns
from thresher.system.timer import Every
from thresher.system.tuning import tune_for_processing

logger = logging.getLogger(__name__)

_LAG_SECONDS = 0.25
_EXIT_SECONDS = 3.5  # what a signalled worker is given to checkpoint


def work(
    log: Log,
    settings: Settings,
    jobs: Iterable[Job],
    until: Callable[[], bool],
    hurried: Callable[[], bool] = bool,
    *,
    expire_now: bool = False,
) -> None:
    """Take turns at the jobs, and at maintenance. The last maintenance is left out if `hurried`.

    With `expire_now` it applies retention even if no sweep is due.
    """
    jobs = list(jobs)
    with ExitStack() as stack:
        runners = _runners(stack, log, settings, jobs)
        maintenance = stack.enter_context(closing(Maintenance(log, settings, runners)))
        turns = Turns(log, runners)
        while not until():
            is_busy = turns.step()
            if not is_busy:
                time.sleep(IDLE_SECONDS)
            maintenance.step(busy=is_busy)
        if hurried():
            return
        maintenance.finish(expire_now=expire_now)
    if HOSTS in jobs and USERS not in jobs:
        settle_ratings(log, settings)
    compact_log(log, settings, "erased")


def _runners(stack: ExitStack, log: Log, settings: Settings, jobs: Iterable[Job]) -> list[Runner]:
    return [stack.enter_context(closing(Runner(log, settings, job))) for job in with_partners(jobs)]


def for_worker(settings: Settings) -> Settings:
    """A worker pauses at half the floor of free disk, so that it can still erase once its publishers have paused."""
    return msgspec.structs.replace(settings, min_free_mb=settings.min_free_mb // 2)


def serve(settings: Settings, jobs: Sequence[Job], *, drain: bool = False) -> None:
    """Work until a signal comes or, with `drain`, until no record waits. For the main thread of a process."""
    tune_for_processing()
    settings = for_worker(settings)
    lag_checks = Every(_LAG_SECONDS)
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])  # as after a crash, nothing is lost
        deadline.daemon = True
        deadline.start()
        signal.setitimer(signal.ITIMER_REAL, _EXIT_SECONDS + 1)  # ends even a process that is stuck holding the GIL

    def is_done() -> bool:
        return stopped or (drain and lag_checks.is_due() and is_drained(log, jobs))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_log(settings) as log:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        for kind in JUDGES:
            if policies(log, kind):
                adopt(log, settings, kind)
        logger.info("Running %s on %s.", ", ".join(job.name for job in with_partners(jobs)), log.place)
        work(log, settings, jobs, is_done, hurried=lambda: stopped)
    if stopped:
        os._exit(0)  # all is closed, and unloading numba could outlast the deadline


def settle(log: Log, settings: Settings, *jobs: Job, until: Callable[[], bool] = lambda: True) -> bool:
    """See that the jobs, in this order, have processed the records so far, and then go on `until`.

    That is done here if no other process is at it. Say whether it is done: in a shared log it is left to the workers.
    """
    if log.is_shared:
        return False
    with ExitStack() as stack:
        runners = _runners(stack, log, settings, jobs)
        for runner in runners[: len(jobs)]:
            runner.catch_up(beside=runners)
        if any(runner.owns_any for runner in runners):  # otherwise their owner sees to what follows
            catch_up_together(log, runners)
        while not until():
            for runner in runners:
                runner.step(IDLE_SECONDS)
        for runner in runners:
            runner.finish_erasures()
    if HOSTS in jobs:
        settle_ratings(log, settings)
    return True


def settle_ratings(log: Log, settings: Settings) -> None:
    """See that a change in which hosts are spam reaches the accounts that link to them. A shared log's workers do."""
    if not log.is_shared:
        RatingRelay(log, settings).send()
        if any(log.ends(RATINGS).values()) and not is_drained(log, [USERS]):
            settle(log, settings, USERS)


def recover(log: Log, settings: Settings, job: Job) -> None:
    """Open a job's state, and migrate it if need be, unless another process has it. No record is processed."""
    if not log.is_shared:
        with closing(Runner(log, settings, job)) as runner:
            runner.open()
            runner.finish_erasures()
