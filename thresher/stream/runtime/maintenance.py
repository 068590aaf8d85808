"""What a worker does between batches. Maintenance reads the clock, which processors may not."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from thresher.errors import ThresherError
from thresher.log import Log
from thresher.log.embedded import EmbeddedLog
from thresher.records.topics import POSTS, Topic
from thresher.settings import Settings
from thresher.stream.router import sweep_messages
from thresher.stream.runtime.erasure import keep_up
from thresher.stream.runtime.graph_job import GraphJob
from thresher.stream.runtime.runner import Runner
from thresher.system.sqlite import plain_storage_errors
from thresher.system.timer import Every
from thresher.text.durations import HOUR
from thresher.view import View
from thresher.view.tables import PROJECTIONS

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 6 * HOUR


class Maintenance:
    def __init__(self, log: Log, settings: Settings) -> None:
        self._log, self._settings, self._stack = log, settings, ExitStack()
        self._view = None if settings.kafka else self._stack.enter_context(closing(View(log, settings)))
        self._graph = self._stack.enter_context(closing(GraphJob(log, settings)))
        self._upkeep = threading.Thread()
        self._viewing, self._keeping_up = Every(5), Every(120)
        self._viewing_if_busy = Every(30)  # under a backlog, most rows would soon be replaced
        self._sweeping = Every(_SWEEP_SECONDS, first=600) if settings.kafka else Every(60, first=0)

    def step(self, runners: Sequence[Runner], *, busy: bool) -> None:
        self._graph.step()
        if self._view and (self._viewing_if_busy if busy else self._viewing).is_due():
            self._view.catch_up(*PROJECTIONS)
        if self._sweeping.is_due():
            self._sweep(runners)
        if isinstance(self._log, EmbeddedLog) and self._keeping_up.is_due() and not self._upkeep.is_alive():
            self._upkeep = threading.Thread(target=_keep_up_aside, args=(self._log, _saved(runners)), daemon=True)
            self._upkeep.start()

    def _sweep(self, runners: Sequence[Runner]) -> None:
        """Tell our partitions of `posts` what time it is, so that idle users and old text expire.

        The embedded log remembers the last sweep, since its workers may each run for only a moment.
        """
        if ours := {part for runner in runners if runner.job.topic == POSTS for part in runner.saved}:
            log, now, ends = self._log, time.time(), self._log.ends(POSTS)
            ours &= {part for part, end in ends.items() if end}
            messages = [m for m in sweep_messages(self._settings, now, len(ends), deep=True) if m.route in ours]
            if not isinstance(log, EmbeddedLog):
                log.write(messages)
            elif log.end_at(POSTS, now - _SWEEP_SECONDS) > log.committed("sweep", POSTS)[0]:
                log.write(messages, [("sweep", POSTS, ends[0])])

    def finish(self, runners: Sequence[Runner]) -> None:
        """What must not wait for a next run that may never come."""
        self._graph.finish()
        if isinstance(self._log, EmbeddedLog):
            keep_up(self._log, _saved(runners), last_chance=True)
        if self._view:
            self._view.catch_up(*PROJECTIONS)

    def close(self) -> None:
        self._stack.close()


def _keep_up_aside(log: EmbeddedLog, saved: dict[Topic, int]) -> None:
    try:
        with plain_storage_errors():
            keep_up(log, saved)
    except (ThresherError, OSError) as error:
        logger.warning("The log was not tidied: %s.", error)


def _saved(runners: Sequence[Runner]) -> dict[Topic, int]:
    return {runner.job.topic: position for runner in runners for position in runner.saved.values()}
