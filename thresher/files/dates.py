"""Times in a table's cells, as people, spreadsheets and programs write them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from operator import itemgetter

from thresher.errors import BadRecord
from thresher.records.fields import LAST_SECOND, unix_time

_NUMERIC_DATE = re.compile(
    r"""(?: [^\W\d]{2,12} [.,\s]+ | \d\d?:[\d:.]+ [,\s]* ){0,3}?  # a weekday, or the time of day
    (?P<first>\d\d?) (?P<mark>[-/.]\ ?|\ ) (?P<second>\d\d?) (?P=mark) (?P<last>\d{4}|(?<!\d\ )\d\d)
    """,
    re.VERBOSE,
)
_DATE_AS_FLOAT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d\.0")  # as pandas writes 20240131 in a column with gaps
_FIRST_YEAR = 6  # of microblogs, in this century
_DAY_NUMBER = re.compile(r"[345]\d{4}([.,]\d+)?")  # from 1982 to 2064
_NOT_IN_ANY_DATE = datetime(1, 1, 1)
_OFFSET = re.compile(
    r"""(?P<clock>:\d\d(?:[.,]\d+)?+(?:\s*(?i:[AP]M))?+)
    (?!\s[-+][\d:]+$) [\s(]*  # a bare offset at the end needs no change
    (?: (?i:UTC?|GMT) | (?P<local_zone>[A-Z]{1,5}) )? \s*
    (?P<offset>[-+]\d\d?(?P<minutes>:?\d\d)?) (?![\d/-]) \)?
    (?: \s*\(.* | \s+[A-Z]{3,5}$ )?  # the zone's name, as JavaScript and Go add it
    """,
    re.VERBOSE,
)


def time_parser(sample: Sequence[str], zone: tzinfo) -> Callable[[str], float | None]:
    """Reads the cells of the column that starts with `sample`, as Unix seconds."""
    numbers = [cell for cell in sample if cell.replace(",", ".").replace(".", "", 1).isdecimal()]
    if numbers and all(map(_DAY_NUMBER.fullmatch, numbers)):
        raise BadRecord(f"{numbers[0]} may be a spreadsheet's day number or Unix seconds; write dates as 2024-01-31")
    if numbers and all(map(_DATE_AS_FLOAT.fullmatch, numbers)):
        return lambda cell: _time(zone, None, None, cell.removesuffix(".0"))
    dates = [found for cell in sample if (found := _NUMERIC_DATE.match(cell))]
    if dates and _may_be_year_first(dates):
        raise BadRecord(f"{dates[0].string!r} may be day first or year first; write dates as 2024-01-31")
    day_first = _is_day_first(dates)
    return partial(_time, zone, day_first, _format_of(next(filter(None, sample), ""), day_first))


def plain_times(zone: tzinfo, cells: list[str]) -> list[float]:
    """Unix seconds, or ISO 8601."""
    if "".join(cells).isdecimal() and 8 not in set(map(len, cells)):  # eight digits are a date
        values = list(map(float, cells))
    elif set(map(itemgetter(slice(4, 5)), cells)) == {"-"} and min(cells) > "1970":
        dates = map(datetime.fromisoformat, cells)
        values = [(date if date.tzinfo else datetime.combine(date, date.time(), zone)).timestamp() for date in dates]
    else:
        raise ValueError
    if min(values) < 0 or max(values) >= LAST_SECOND:
        raise ValueError
    return values


def _is_day_first(dates: list[re.Match[str]]) -> bool | None:
    """None if the dates do not show it, or disagree. Failing a day over 12, dots stand for the day first."""
    orders = {int(date["first"]) > 12 for date in dates if max(int(date["first"]), int(date["second"])) > 12}
    if not orders and any("." in date["mark"] for date in dates):
        return True
    return orders.pop() if len(orders) == 1 else None


def _may_be_year_first(dates: list[re.Match[str]]) -> bool:
    """With years of two digits. The day is taken to be first, unless it changes less often or the year is unlikely."""
    firsts = {int(date["first"]) for date in dates}
    lasts = {int(date["last"]) for date in dates}
    if min(firsts) <= 12 or max(lasts) > 31:
        return False
    return len(firsts) < len(lasts) or min(lasts) < _FIRST_YEAR or max(lasts) > datetime.now().year % 100


def _format_of(cell: str, day_first: bool | None) -> str | None:
    """The common format that a cell is in, if any. Reading by a format is ten times as fast as without one."""
    order = () if day_first is None else ("%d/%m/%Y", "%d.%m.%Y") if day_first else ("%m/%d/%Y",)
    clocks = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    for format in ("%a %b %d %H:%M:%S %z %Y", *(date + clock for date in (*order, "%Y/%m/%d") for clock in clocks)):
        with suppress(ValueError):
            datetime.strptime(cell, format)
            return format
    return None


def _time(zone: tzinfo, day_first: bool | None, format: str | None, cell: str) -> float | None:
    try:
        return unix_time(datetime.strptime(cell, format) if format else cell, zone)
    except ValueError:
        return _time(zone, day_first, None, cell) if format else unix_time(_written_time(cell, day_first), zone)


def _written_time(cell: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    date = _NUMERIC_DATE.match(cell)
    if date and day_first is None:
        first, second = int(date["first"]), int(date["second"])
        if first != second and max(first, second) <= 12:
            raise BadRecord(f"{cell!r} may be day first or month first; write dates as 2024-01-31")
    if cell.isdigit():  # dateutil would try other orders of the digits
        raise BadRecord(f"{cell[:80]!r} is not a time")
    text = _OFFSET.sub(_bare_offset, cell[:200].replace("−", "-"))
    try:
        time: datetime = parser.parse(
            text, default=_NOT_IN_ANY_DATE, dayfirst=bool(date and day_first), tzinfos=_offset
        )
    except (ValueError, ArithmeticError) as error:
        raise error if isinstance(error, BadRecord) else BadRecord(f"{cell[:80]!r} is not a time") from None
    if time.year == _NOT_IN_ANY_DATE.year:
        raise BadRecord(f"{cell[:80]!r} is not a whole date")
    return time


def _bare_offset(found: re.Match[str]) -> str:
    """Without the zone's name, after which dateutil would take `GMT+2` as POSIX does: two hours behind UTC."""
    if found["local_zone"] and not found["minutes"]:
        zone = found["local_zone"] + found["offset"]
        raise BadRecord(f"the time zone {zone} has several meanings; write its offset, such as +01:00")
    return f"{found['clock']} {found['offset']}"


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise BadRecord(f"the time zone {name} has several meanings; write its offset, such as +01:00")
    return seconds
