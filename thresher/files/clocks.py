"""A time that a table gives in several columns: the date, the time of day, and perhaps the offset from UTC."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thresher.files.cells import NULLS

_TIME_OF_DAY = r"\d\d?(:\d\d[\d:.,]*\s*([AP]\.?M\.?)?|\s*[AP]M)"
_ZONE = r"[A-Z]{0,5}\s*([+-][\d:]+)?"
_BARE_CLOCK = re.compile(r"(?!\d{5}$)([01]?\d|2[0-3])([0-5]\d)([0-5]\d)?")  # five digits may be a day number
_CLOCK = re.compile(rf"({_TIME_OF_DAY}\s*{_ZONE}|{_BARE_CLOCK.pattern})$", re.IGNORECASE)
_OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_MIDNIGHT = re.compile(r"[ T]00?:00(:00(\.0+)?)?$")  # which spreadsheets and pandas add to a date
_UNIX_TIME = re.compile(r"\d{9}")


class DateAndClock(NamedTuple):
    """The places of the columns."""

    date: int
    clock: int
    offset: int | None = None

    @property
    def places(self) -> list[int]:
        return [at for at in self if at is not None]

    def joined(self, columns: Sequence[Sequence[str]]) -> list[str]:
        return list(map(_join, *(columns[at] for at in self.places)))

    def sample(self, rows: Sequence[Sequence[str]]) -> list[str]:
        return [_join(*(row[at] for at in self.places)) for row in rows if len(row) > max(self.places)]


def are_offsets(sample: Sequence[str]) -> bool:
    return any(map(_OFFSET.fullmatch, sample))


def find_date_and_clock(samples: Mapping[int, Sequence[str]]) -> DateAndClock | None:
    """Among the columns named like a time, by place and in order of preference. None if the first needs no other."""
    filled = {at: cells for at, sample in samples.items() if (cells := list(filter(_is_filled, sample)))}
    clocks = [at for at, cells in filled.items() if 2 * sum(map(bool, map(_CLOCK.match, cells))) >= len(cells)]
    dates = [at for at in filled if at not in clocks]
    if not (clocks and dates):
        return None
    is_whole = dates[0] == next(iter(samples)) and any(map(_has_clock, filled[dates[0]]))
    return None if is_whole else DateAndClock(dates[0], clocks[0])


def _is_filled(cell: str) -> bool:
    return bool(cell) and cell not in NULLS


def _has_clock(date: str) -> bool:
    return ":" in _MIDNIGHT.sub("", date) or bool(_UNIX_TIME.match(date))


def _join(date: str, clock: str, offset: str = "") -> str:
    date = date.strip()
    clock = clock.strip()
    if not _is_filled(clock) or _has_clock(date):
        return date
    if bare := _BARE_CLOCK.fullmatch(clock):
        clock = ":".join(filter(None, bare.groups()))
    if _OFFSET.fullmatch(offset.strip()):
        clock += offset.strip()
    return f"{_MIDNIGHT.sub('', date)} {clock}"
