"""What a table's cells hold: ids, numbers and times, as spreadsheets write them.

One cell is often ambiguous (1,234 or 01/02/2024) where its column is not, so a `CellKind` sees a column's first cells
before it reads any.
"""

import logging
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from thresher.errors import BadRecord
from thresher.files.dates import plain_times, time_parser
from thresher.records.fields import MAX_ID_LENGTH, are_plain, exact_id

logger = logging.getLogger(__name__)

Parse = Callable[[str], Any]

SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
NULLS = frozenset(["NA", "N/A", "NULL", "null", "NaN", "nan", "None", "<NA>", r"\N"])  # of R, databases and pandas
_SPREADSHEET_DIGITS = 15
_DIGITS_AS_TEXT = re.compile(r"""(?:'|=")(?P<digits>\d+)"?""")  # so that a spreadsheet does not round them
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_POINTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d. \xa0\u202f']*,\d+([eE][-+]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


class CellKind(NamedTuple):
    """Gives a column's parser, from its first cells. Either may raise ValueError with the cause."""

    fit: Callable[[Sequence[str]], Parse]
    is_time: bool = False  # its date and its time of day may be two columns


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
    if cell.startswith(("{'", '{"')):
        raise BadRecord(f"{cell[:80]} is a whole object, and no id; give the id a column of its own")
    kept_as_text = _DIGITS_AS_TEXT.fullmatch(cell)
    return exact_id(kept_as_text["digits"] if kept_as_text else cell)


def _plain_ids(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    if any(mark in joined for mark in "#'={") or not are_plain([joined]) or max(map(len, cells)) > MAX_ID_LENGTH:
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
        return ColumnParse(time_parser(sample, zone), partial(plain_times, zone))

    return CellKind(fit, is_time=True)


def lenient(kind: CellKind, name: str) -> CellKind:
    """For a column that is no reason to refuse a row: what cannot be read is None, and the first such is told of."""

    def fit(sample: Sequence[str]) -> Parse:
        try:
            return _OrNone(kind.fit(sample), name)
        except ValueError as error:
            logger.warning("Column %s is left out: %s", name, error)
            return lambda _: None

    return CellKind(fit)


@dataclass
class _OrNone:
    parse: Parse
    name: str
    has_warned: bool = False

    def __call__(self, cell: str) -> Any:
        try:
            return self.parse(cell)
        except ValueError as error:
            is_flag = cell.lower() in ("true", "false")  # X's `following` says whether the collector follows the user
            if not (self.has_warned or is_flag):
                logger.warning("Column %s: %s. Such cells are taken as unknown.", self.name, error)
                self.has_warned = True
            return None


ID = CellKind(_fit_ids)
NUMBER = CellKind(_fit_numbers)
TIME = times()
