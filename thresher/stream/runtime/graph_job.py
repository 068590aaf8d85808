"""When the graph job runs: beside the processors, in one worker, and never for more than a share of the time."""

import logging
import threading
import time

from thresher.errors import ThresherError
from thresher.log import Log
from thresher.records.topics import DOMAINS, EDGES
from thresher.settings import Settings
from thresher.system.sqlite import plain_storage_errors
from thresher.view import open_view

CPU_SHARE = 0.05
_POLL_SECONDS = 1
_FINISH_SECONDS = 5

logger = logging.getLogger(__name__)


class GraphJob:
    """Of all the workers that have one, the owner of the single partition of `domains` does the work."""

    def __init__(self, log: Log, settings: Settings) -> None:
        self._log = log
        self._settings = settings
        self._member = log.join("graph", DOMAINS) if settings.graph_seconds else None
        self._thread = threading.Thread()
        self._polled = -float("inf")
        self._due = time.monotonic() + settings.graph_seconds

    def step(self) -> None:
        """Start the job if it is due. Returns at once."""
        now = time.monotonic()
        if self._member and now - self._polled >= min(_POLL_SECONDS, self._settings.graph_seconds):
            self._member.poll()
            self._polled = now
            if now >= self._due:
                self._start()

    def finish(self) -> None:
        """Bring the scores up to date as work ends. A large graph is left to the next run, or to `thresher links`."""
        deadline = time.monotonic() + _FINISH_SECONDS
        self.step()  # work that took no step has yet to learn whether the job is its own
        self._wait(deadline)
        self._start()
        self._wait(deadline)

    def close(self) -> None:
        """A job under way is not waited for: it has a connection of its own, and may be cut off at any point."""
        if self._member:
            self._member.close()

    def _start(self) -> None:
        if self._member and self._member.owned() and not self._thread.is_alive():
            self._due = time.monotonic() + self._settings.graph_seconds
            if any(self._log.ends(EDGES).values()):
                self._thread = threading.Thread(target=self._run, name="graph", daemon=True)
                self._thread.start()

    def _wait(self, deadline: float) -> None:
        if self._thread.is_alive():
            self._thread.join(deadline - time.monotonic())

    def _run(self) -> None:
        from thresher.stream.graph import update

        started = time.thread_time()
        try:
            with plain_storage_errors(), open_view(self._settings, create=True) as view:
                update(view, only_if_changed=True)
        except ThresherError as error:
            logger.warning("Link scores were not updated: %s.", error)
        self._due = max(self._due, time.monotonic() + (time.thread_time() - started) * (1 / CPU_SHARE - 1))
