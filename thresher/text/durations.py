"""Lengths of time as people write them."""

import re

from thresher.errors import BadCall

HOUR = 3600  # seconds
DAY = 24 * HOUR

UNITS = {"weeks": 7 * DAY, "days": DAY, "hours": HOUR, "minutes": 60, "seconds": 1}
_SPELLINGS = {"secs": 1, "mins": 60, "hrs": HOUR} | UNITS
_NUMBER = r"\d+(?:\.\d+)?"
_PART = rf"({_NUMBER})\s*([a-z]+)\s*"


def parse_duration(text: str) -> float:
    """Seconds. A number alone is seconds, and a unit may be cut short.

    >>> parse_duration("90"), parse_duration("1h30m"), parse_duration("2 Days")
    (90.0, 5400.0, 172800.0)
    """
    plain = text.strip().lower()
    if re.fullmatch(_NUMBER, plain):
        return float(plain)
    found = re.findall(_PART, plain) if re.fullmatch(f"(?:{_PART})+", plain) else []
    parts = [(float(number), _seconds_in(unit)) for number, unit in found]
    if not parts or not all(size for _, size in parts):
        raise BadCall(f"{text!r} is not a length of time, such as 90s, 15m, 2h or 7d")
    return sum(number * size for number, size in parts)


def _seconds_in(unit: str) -> int:
    return next((size for name, size in _SPELLINGS.items() if name.startswith(unit)), 0)


def format_duration(seconds: int) -> str:
    """In the largest unit that leaves no remainder.

    >>> format_duration(5400), format_duration(DAY)
    ('90 minutes', '1 day')
    """
    name, size = next((name, size) for name, size in UNITS.items() if seconds % size == 0)
    return f"{seconds // size} {name if seconds > size else name[:-1]}"
