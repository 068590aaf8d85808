"""What a table's cells hold: ids, numbers and times, as spreadsheets write them.

One cell is often ambiguous (1,234 or 01/02/2024) where its column is not, so a `CellKind` sees a column's first cells
before it reads any.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from thresher.errors import BadRecord
from thresher.records.fields import LAST_SECOND, MAX_ID_LENGTH, are_plain, exact_id, unix_time

Parse = Callable[[str], Any]

SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
_SPREADSHEET_DIGITS = 15
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_POINTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d. \xa0\u202f']*,\d+([eE][-+]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_NUMERIC_DATE = re.compile(r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)\d\d")
_DAY_NUMBER = re.compile(r"[345]\d{4}([.,]\d+)?")  # from 1982 to 2064
_NOT_IN_ANY_DATE = datetime(1, 1, 1)


class CellKind(NamedTuple):
    """Gives a column's parser, from its first cells. Either may raise ValueError with the cause."""

    fit: Callable[[Sequence[str]], Parse]


@dataclass
class ColumnParse:
    """A parser with a fast path for many plain cells. That gives what the parser would, or raises ValueError."""

    one: Parse
    many: Callable[[list[str]], list[Any]]

    def __call__(self, cell: str) -> Any:
        return self.one(cell)


def parse_all(parse: Parse, cells: list[str]) -> list[Any]:
    if isinstance(parse, ColumnParse):
        with suppress(ValueError):
            return parse.many(cells)
        parse = parse.one
    return cells if parse is str else list(map(parse, cells))


def _fit_ids(sample: Sequence[str]) -> Parse:
    long = {cell for cell in sample if len(cell) > _SPREADSHEET_DIGITS + 1 and cell.isdigit()}
    digits = max((len(cell.rstrip("0")) for cell in long), default=0)
    if len(long) > 1 and _SPREADSHEET_DIGITS - 1 <= digits <= _SPREADSHEET_DIGITS:
        raise BadRecord(f"a spreadsheet has rounded the ids, such as {min(long)}; export them again, as text")
    return ColumnParse(_id, _plain_ids)


def _id(cell: str) -> str:
    if SPREADSHEET_ERROR.fullmatch(cell):
        raise BadRecord(f"{cell} is a spreadsheet's error, and no id")
    return exact_id(cell)


def _plain_ids(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    if "#" in joined or not are_plain([joined]) or max(map(len, cells)) > MAX_ID_LENGTH:
        raise ValueError
    return cells


def _has_decimal_comma(cell: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(cell) and not _AMBIGUOUS.fullmatch(cell))


def with_neighbours(sample: list[str], rows: list[list[str]]) -> list[str]:
    """A sample of numbers. If its points may be thousands separators, a decimal comma in another column decides."""
    if "." in "".join(sample) and all(_POINTED.fullmatch(cell) for cell in sample if "." in cell):
        return [*sample, *islice(filter(_has_decimal_comma, map(str.strip, chain.from_iterable(rows))), 1)]
    return sample


def _fit_numbers(sample: Sequence[str]) -> Parse:
    if any(_has_decimal_comma(cell) for cell in sample if "," in cell):
        return lambda cell: _written_number(cell, cell.translate(_SWAP_MARKS), grouped=True)
    grouped = any("." in cell or cell.count(",") > 1 for cell in sample)
    return ColumnParse(partial(_number, grouped), _plain_numbers)


def _plain_numbers(cells: list[str]) -> list[float]:
    values = list(map(float, cells))
    if not math.isfinite(sum(values)):
        raise ValueError
    return values


def _number(grouped: bool, cell: str) -> float:
    try:
        if math.isfinite(value := float(cell)):
            return value
    except ValueError:
        pass
    return _written_number(cell, cell, grouped=grouped)


def _written_number(cell: str, text: str, *, grouped: bool) -> float:
    """`text` is the cell with a decimal point. `grouped` says that a comma in it is known to separate thousands."""
    text = re.sub(r"(?<=\d)[ '](?=\d{3})", "", unicodedata.normalize("NFKC", text).replace("−", "-"))
    if not grouped and _AMBIGUOUS.fullmatch(text):
        raise BadRecord(f"the comma in {cell!r} may mark thousands or decimals; write numbers as 1234.5")
    try:
        if math.isfinite(value := float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)):
            return value
    except ValueError:
        pass
    raise BadRecord(f"{cell[:80]!r} is not a number")


def times(zone: tzinfo = UTC) -> CellKind:
    """Times as Unix seconds. Those that name no offset are in `zone`."""

    def fit(sample: Sequence[str]) -> Parse:
        if (filled := [cell for cell in sample if cell]) and all(map(_DAY_NUMBER.fullmatch, filled)):
            raise BadRecord(f"{filled[0]} may be a spreadsheet's day number or Unix seconds; write dates as 2024-01-31")
        dates = [found for cell in sample if (found := _NUMERIC_DATE.match(cell))]
        orders = {int(date["first"]) > 12 or date["mark"] == "." for date in dates if _order_shows(date)}
        day_first = orders.pop() if len(orders) == 1 else None
        one = partial(_time, zone, day_first, _format_of(next(filter(None, sample), ""), day_first))
        return ColumnParse(one, partial(_plain_times, zone))

    return CellKind(fit)


def _plain_times(zone: tzinfo, cells: list[str]) -> list[float]:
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


def _order_shows(date: re.Match[str]) -> bool:
    return max(int(date["first"]), int(date["second"])) > 12 or date["mark"] == "."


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
    if date and day_first is None and not _order_shows(date) and int(date["first"]) != int(date["second"]):
        raise BadRecord(f"{cell!r} may be day first or month first; write dates as 2024-01-31")
    try:
        time: datetime = parser.parse(
            cell[:80], default=_NOT_IN_ANY_DATE, dayfirst=bool(date and day_first), tzinfos=_offset
        )
    except (ValueError, ArithmeticError) as error:
        raise error if isinstance(error, BadRecord) else BadRecord(f"{cell[:80]!r} is not a time") from None
    if time.year == _NOT_IN_ANY_DATE.year:
        raise BadRecord(f"{cell[:80]!r} is not a whole date")
    return time


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise BadRecord(f"the time zone {name} has several meanings; write its offset, such as +01:00")
    return seconds


def lenient(kind: CellKind) -> CellKind:
    """For a column that is no reason to refuse a row: what cannot be read is None."""

    def fit(sample: Sequence[str]) -> Parse:
        try:
            return partial(_or_none, kind.fit(sample))
        except ValueError:
            return lambda _: None

    return CellKind(fit)


def _or_none(parse: Parse, cell: str) -> Any:
    try:
        return parse(cell)
    except ValueError:
        return None


ID = CellKind(_fit_ids)
NUMBER = CellKind(_fit_numbers)
TIME = times()
