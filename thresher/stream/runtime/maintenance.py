"""What a worker does between batches: expiry, erasure, compaction, the view and the graph job."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing

from thresher.errors import ThresherError
from thresher.log import Effort, Log
from thresher.settings import Settings
from thresher.stream.campaigns.ratings import RatingRelay
from thresher.stream.jobs import CAMPAIGN_JOB
from thresher.stream.rejects import expire_rejects
from thresher.stream.runtime.graph_job import GraphJob
from thresher.stream.runtime.runner import Runner, catch_up_together
from thresher.system.scratch import remove_abandoned
from thresher.system.sqlite import plain_storage_errors
from thresher.system.timer import Every
from thresher.text.durations import HOUR
from thresher.view import View, view_path
from thresher.view.tables import kept_fresh, refresh

logger = logging.getLogger(__name__)


class Maintenance:
    def __init__(self, log: Log, settings: Settings, runners: Sequence[Runner]) -> None:
        self._log = log
        self._settings = settings
        self._runners = runners
        self._graph = GraphJob(log, settings)
        self._ratings = RatingRelay(log, settings)
        self._relays = Every(2, first=0)
        self._view = None if log.is_shared else View(log, settings)  # a shared log's queries may all be elsewhere
        self._compacting = threading.Thread()
        self._ticks = Every(60, first=10)
        self._compactions = Every(HOUR if log.is_shared else 120, first=0 if log.is_shared else 120)
        self._refreshes = Every(5)
        self._refreshes_if_busy = Every(30)  # under a backlog, most rows would soon be replaced

    def step(self, *, busy: bool) -> None:
        self._graph.step()
        if self._relays.is_due():
            self._relay_ratings()
        if self._view and (self._refreshes_if_busy if busy else self._refreshes).is_due():
            self._view.catch_up(*kept_fresh(self._view))
        if self._ticks.is_due():
            for runner in self._runners:
                runner.start_due_erasures()
                runner.tick()
        if self._compactions.is_due() and not self._compacting.is_alive():
            self._compacting = threading.Thread(target=self._compact_aside, name="compaction", daemon=True)
            self._compacting.start()

    def finish(self, *, expire_now: bool = False) -> None:
        """What must not wait for a next run that may never come. `compact_log` follows, once the runners are closed."""
        self.wait_for_compaction()
        catch_up_together(self._log, self._runners)
        self._relay_ratings()
        for runner in self._runners:
            if expire_now:
                runner.expire()
            runner.tick()
        catch_up_together(self._log, self._runners)
        for runner in self._runners:
            runner.start_due_erasures(last_chance=True)
            runner.finish_erasures()
        self._graph.finish()

    def wait_for_compaction(self) -> None:
        if self._compacting.is_alive():
            self._compacting.join()

    def _relay_ratings(self) -> None:
        """Of all the workers, the one that finds campaigns does it."""
        if any(runner.job == CAMPAIGN_JOB and runner.owns_any for runner in self._runners):
            self._ratings.send()

    def _compact_aside(self) -> None:
        try:
            with plain_storage_errors():
                compact_log(self._log, self._settings, "due")
        except (ThresherError, OSError) as error:
            logger.warning("The log was not compacted: %s.", error)

    def close(self) -> None:
        self._graph.close()
        if self._view:
            self._view.close()


def compact_log(log: Log, settings: Settings, effort: Effort) -> None:
    """The view goes first: one that has missed a tombstone must be built again."""
    expire_rejects(log, settings)
    remove_abandoned(settings.data)
    if view_path(log, settings).exists():
        with closing(View(log, settings)) as view:
            refresh(view)
    log.compact(effort)
