"""HTTP's Retry-After header, for the crawler and the feeds."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz


def retry_after(value: str, date: str) -> float:
    """Seconds to wait, or 0 if the value cannot be read. A time is measured against the Date header, if there is one.

    >>> retry_after("120", ""), retry_after("soon", "")
    (120.0, 0)
    >>> retry_after("Fri, 01 Jan 2021 00:01:00 GMT", "Fri, 01 Jan 2021 00:00:00 GMT")
    60
    """
    if value.isascii() and value.isdigit():
        return float(value)
    until = parsedate_tz(value)
    now = parsedate_tz(date)
    with suppress(ValueError, OverflowError):
        if until:
            return mktime_tz(until) - (mktime_tz(now) if now else time.time())
    return 0
