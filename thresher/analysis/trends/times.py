"""Times and windows as people give them, and as they are written back."""

import re

from thresher.errors import BadCall, BadRecord
from thresher.records.fields import unix_time
from thresher.records.trends import EVERYONE

DAY = 86400
_UNITS = {"weeks": 7 * DAY, "days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_SHORTEST, _LONGEST = 60, 3650 * DAY


def parse_time(text: str, *, end_of_day: bool = False) -> float:
    """ISO 8601, in UTC unless it says otherwise, or Unix seconds. `end_of_day` is what a bare date then means.

    >>> parse_time("1970-01-02 01:00"), parse_time("1970-01-02", end_of_day=True)
    (90000.0, 172799.0)
    """
    text = text.strip()
    try:
        time = unix_time(text)
    except BadRecord as error:
        raise BadCall(f"{error}; write it as 2024-01-31T14:00") from None
    if time is None or (len(text) == 4 and text.isdigit()):
        raise BadCall(f"{text!r} is not a time from 1970 on; write it as 2024-01-31T14:00")
    return time + (DAY - 1 if end_of_day and _DATE.fullmatch(text) else 0)


def checked_time(time: float) -> int:
    if not 0 <= time < EVERYONE:
        raise BadCall("trends know times from 1970 up to 2106")
    return int(time)


def checked_window(seconds: float) -> int:
    if not _SHORTEST <= seconds <= _LONGEST:
        raise BadCall("a window is from one minute to ten years long")
    return int(seconds)


def written(seconds: int) -> str:
    """
    >>> written(5400), written(DAY)
    ('90 minutes', '1 day')
    """
    name, size = next((name, size) for name, size in _UNITS.items() if seconds % size == 0)
    return f"{seconds // size} {name if seconds > size else name[:-1]}"
