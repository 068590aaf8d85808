"""A line now and then about a long step. A short one says nothing."""

import logging

from thresher.system.timer import Every

logger = logging.getLogger(__name__)

SECONDS = 5  # between two lines


class ProgressLog:
    def __init__(self) -> None:
        self._lines = Every(SECONDS)

    def share(self, step: str, done: int, total: int) -> None:
        self.tell(f"{step}: {100 * done // max(total, 1)}%")

    def tell(self, text: str) -> None:
        if self._lines.is_due():
            logger.info("%s.", text)
