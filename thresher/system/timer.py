"""A timer for work that is done between other work."""

import time


class Every:
    """A clock that says once in each period that it is time."""

    def __init__(self, seconds: float, first: float | None = None) -> None:
        self._seconds, self._due = seconds, time.monotonic() + (seconds if first is None else first)

    def is_due(self) -> bool:
        if is_due := time.monotonic() >= self._due:
            self._due = time.monotonic() + self._seconds
        return is_due
