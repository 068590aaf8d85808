"""A moment as people give it to a command or a query."""

import re

from thresher.errors import BadCall, BadRecord
from thresher.records.fields import unix_time
from thresher.text.durations import DAY

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")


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
