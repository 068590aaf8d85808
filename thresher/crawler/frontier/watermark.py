"""How a crawler learns that its pages have been judged, so that a host at a scoring point may go on."""

import logging
import time

from thresher.log import Log, Positions, behind
from thresher.records.topics import PAGES, VERDICTS
from thresher.stream.jobs import HOSTS

_WARNING_SECONDS = 15

logger = logging.getLogger(__name__)


class Watermark:
    """Follows one mark at a time: first the processors pass its pages, then our reader passes their verdicts."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._until = 0.0
        self._warned = False
        self._mark: float | None = None
        self._pages: Positions = {}
        self._verdicts: Positions | None = None

    def request(self, mark: float) -> None:
        """Follow this time, unless an earlier one is pending. Every page fetched until then must be in the log."""
        if self._mark is None:
            self._mark = mark
            self._pages = self._log.ends(PAGES)
            self._verdicts = None

    def until(self, verdicts_read: Positions) -> float:
        """The latest mark whose verdicts have all been read."""
        if self._mark is None:
            return self._until
        if self._verdicts is None and not behind(self._log.committed(HOSTS.name, PAGES), self._pages):
            self._verdicts = self._log.ends(VERDICTS)
        if self._verdicts is not None and not behind(verdicts_read, self._verdicts):
            self._until = self._mark
            self._mark = None
        elif time.time() - self._mark > _WARNING_SECONDS and not self._warned:
            advice = " On Kafka, `thresher process` has to be running." if self._log.is_shared else ""
            logger.warning("Waiting for pages to be judged.%s", advice)
            self._warned = True
        return self._until
