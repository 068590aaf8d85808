"""A moment or a time zone as people give it to a command or a query."""

import re
from datetime import UTC, datetime, tzinfo

from thresher.errors import BadCall, BadRecord
from thresher.records.fields import unix_time
from thresher.text.durations import DAY

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_OFFSET = re.compile(r"(?:UTC?|GMT)?\s*([-+])\s*(\d\d?)(?::?(\d\d)(:\d\d)?)?", re.IGNORECASE)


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


def parse_zone(text: str) -> tzinfo:
    """An IANA name in any letter case, or an offset. `UTC+2` is ahead of UTC, as people mean it and POSIX does not.

    >>> [str(parse_zone(text)) for text in ("europe/paris", "UTC+2", "GMT-5", "+5:30")]
    ['Europe/Paris', 'UTC+02:00', 'UTC-05:00', 'UTC+05:30']
    """
    from zoneinfo import ZoneInfo, available_timezones

    name = text.strip().strip("()").replace("−", "-")
    if name.upper() in ("", "Z"):
        return UTC
    try:
        if offset := _OFFSET.fullmatch(name):
            sign, hours, minutes, seconds = offset.groups("")
            return datetime.strptime(f"{sign}{hours:0>2}:{minutes:0>2}{seconds}", "%z").tzinfo or UTC
        spellings = {zone.lower(): zone for zone in available_timezones()}
        return ZoneInfo(spellings.get(name.lower(), name))
    except (ValueError, LookupError, OSError):
        raise BadCall(f"{text!r} is no time zone; write one like Europe/Paris, UTC+2 or +01:00") from None
