"""What a worker does between batches. Chores read the clock, which processors may not."""

import time
from contextlib import ExitStack, closing

from thresher.settings import Settings
from thresher.stream.log import Log
from thresher.stream.view import View
from thresher.stream.view.reports import REJECTS_TABLE, TALLIES_TABLE
from thresher.stream.view.verdicts import EVIDENCE_TABLE, VERDICTS_TABLE

_VIEW_SECONDS = 5
_PROJECTIONS = (VERDICTS_TABLE, EVIDENCE_TABLE, REJECTS_TABLE, TALLIES_TABLE)


class Chores:
    def __init__(self, log: Log, settings: Settings) -> None:
        self._stack = ExitStack()
        self._view = None if settings.kafka else self._stack.enter_context(closing(View(log, settings)))
        self._viewed = time.monotonic()

    def step(self) -> None:
        if time.monotonic() - self._viewed > _VIEW_SECONDS:
            self._catch_up()

    def _catch_up(self) -> None:
        """Keep the view fresh, so that no query has a backlog to take in first."""
        if self._view:
            self._view.catch_up(*_PROJECTIONS)
        self._viewed = time.monotonic()

    def close(self) -> None:
        with self._stack:
            self._catch_up()
