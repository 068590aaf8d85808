"""The limits on what may be asked of trends."""

from thresher.errors import BadCall
from thresher.records.trends import EVERYONE
from thresher.text.durations import DAY

MOST_TOP = 500
MOST_STEPS = 2000
_MIN_WINDOW, _MAX_WINDOW = 60, 3650 * DAY


def checked_time(time: float) -> int:
    if not 0 <= time < EVERYONE:
        raise BadCall("trends know times from 1970 up to 2106")
    return int(time)


def checked_window(seconds: float) -> int:
    if not _MIN_WINDOW <= seconds <= _MAX_WINDOW:
        raise BadCall("a window is from one minute to ten years long")
    return int(seconds)


def checked_top(top: int) -> int:
    if not 1 <= top <= MOST_TOP:
        raise BadCall(f"the number of terms is from 1 to {MOST_TOP}")
    return top


def checked_steps(steps: int) -> int:
    if not 2 <= steps <= MOST_STEPS:
        raise BadCall(f"the number of steps is from 2 to {MOST_STEPS}")
    return steps
