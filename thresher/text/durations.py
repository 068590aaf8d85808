"""Lengths of time as people write them."""

import re

from thresher.errors import BadCall

_UNITS = {
    "seconds": 1,
    "secs": 1,
    "minutes": 60,
    "mins": 60,
    "hours": 3600,
    "hrs": 3600,
    "days": 86400,
    "weeks": 604800,
}
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]*)\s*"


def parse_duration(text: str) -> float:
    """Seconds. A bare number is seconds, and a unit may be cut short.

    >>> parse_duration("90"), parse_duration("1h30m"), parse_duration("2 Days")
    (90.0, 5400.0, 172800.0)
    """
    plain = text.strip().lower()
    sizes = [
        (float(number), next((size for name, size in _UNITS.items() if name.startswith(unit)), 0))
        for number, unit in re.findall(_PART, plain)
    ]
    if not sizes or re.sub(_PART, "", plain) or not all(size for _, size in sizes):
        raise BadCall(f"{text!r} is not a length of time, such as 90s, 15m, 2h or 7d")
    return sum(number * size for number, size in sizes)
