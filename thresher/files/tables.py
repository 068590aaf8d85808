"""The one reader of tables: CSV or TSV, compressed or not, as people and spreadsheets save them."""

import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from thresher.errors import BadRecord, ThresherError
from thresher.files.cells import NULLS, NUMBER, CellKind, Parse, parse_all, with_neighbours
from thresher.files.clocks import DateAndClock, are_offsets, find_date_and_clock
from thresher.files.headers import HEADER_WITHIN, all_places, find_header, given_header, no_header, why_not
from thresher.files.headers import Column as Column
from thresher.files.reading import NOT_UTF8, FilePath, name_of, read_blocks
from thresher.files.rows import SplitRows, decoded_lines, split_rows
from thresher.records.reports import EMPTY_CELL

logger = logging.getLogger(__name__)

_BATCH_ROWS = 512  # rows that are converted together, a column at a time
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_ZONE = Column("timezone", aliases=("tz", "utc_offset"))
_SUM = re.compile(r"[-+\d.,\s]*")

Row = tuple[int, tuple[Any, ...]]  # its line, and a value for each column asked for
OnBad = Callable[[int, str, str], None]  # is given the line, the cause and the row's text


class Part(NamedTuple):
    """Some rows: their lines, and the values of each column asked for."""

    lines: list[int]
    columns: list[list[Any]]


def read_table(
    path: FilePath, columns: Sequence[Column], *, headerless: bool = False, on_bad: OnBad | None = None
) -> Iterator[Row]:
    """Each row's line and values. Empty rows are left out.

    A bad row raises BadRecord with its place and cause, or goes to `on_bad`. With `headerless`, a table that starts
    with plain data is taken to hold the columns in the order given.
    """
    return itertools.chain.from_iterable(
        TableReader(name_of(path), read_blocks(path), columns, headerless).batches(on_bad)
    )


def read_header(path: FilePath, columns: Sequence[Column]) -> list[str]:
    """The names of all the columns of the table that has these."""
    return [name for name in TableReader(name_of(path), read_blocks(path), columns).header if name]


class NoSuchTable(ThresherError):
    """No row names the columns that are needed."""


class TableReader:
    """A table in blocks of whole lines. `places` says where each column asked for is in `header`, if it is there.

    `header` names the columns of a table that has no header of its own.
    """

    def __init__(
        self,
        name: str,
        blocks: Iterable[bytes],
        columns: Sequence[Column],
        headerless: bool = False,
        header: Sequence[str] = (),
    ) -> None:
        self._name = name
        self._columns = columns
        self._pairs: dict[int, DateAndClock] = {}  # by the place of the column that each stands in for
        batches = decoded_lines(blocks)
        head = []
        layout = None
        for batch in batches:
            head += batch
            layout = given_header(head, columns, header) if header else find_header(head, columns)
            if layout or len(head) >= HEADER_WITHIN:
                break
        if not layout and headerless:
            layout = no_header(head, columns)
        if not layout:
            raise NoSuchTable(name + why_not(head, columns))
        self._separator, skipped, self.header, self.places = layout
        lines = itertools.chain([head[skipped:]], batches)
        self._rows: Iterator[SplitRows] = split_rows(lines, self._separator, skipped + 1)

    def sample(self, place: int) -> list[str]:
        """The first cells of a column. Until rows are read, `places` may be changed on the strength of them."""
        first = list(itertools.islice(self._rows, 1))
        self._rows = itertools.chain(first, self._rows)
        return [cell for rows in first for cell in _sample(rows.cells[:_BATCH_ROWS], place)]

    def name_at(self, place: int) -> str:
        """The name of a column that is read. Once rows have been read, it may be that of two, as `date+time`."""
        places = self._pairs[place].places if place in self._pairs else [place]
        return "+".join(self.header[at] for at in places)

    def batches(self, on_bad: OnBad | None = None) -> Iterator[list[Row]]:
        """The rows, a list for each block as it arrives."""
        for parts in self.parts(on_bad):
            yield [row for part in parts for row in zip(part.lines, zip(*part.columns, strict=True), strict=True)]

    def parts(self, on_bad: OnBad | None = None) -> Iterator[list[Part]]:
        """The same by column, which is faster for a reader that can take them so."""
        on_bad = on_bad or self._fail
        parsers: list[Parse] = []
        for rows in self._rows:
            parsers = parsers or self._fit(rows.cells)
            parts: list[Part] = []
            for at in range(0, len(rows.lines), _BATCH_ROWS):
                batch = SplitRows(rows.lines[at : at + _BATCH_ROWS], rows.cells[at : at + _BATCH_ROWS], [])
                parts += self._convert_batch(batch, parsers) or self._convert_each(batch, parsers, on_bad)
            for fault in rows.faults:
                on_bad(*fault)
            yield parts

    def _fit(self, rows: list[list[str]]) -> list[Parse]:
        parsers = []
        for column, at in zip(self._columns, self.places, strict=True) if rows else ():
            if not isinstance(parse := column.parse, CellKind):
                parsers.append(parse)
                continue
            sample = [] if at is None else _sample(rows, at)
            if parse.is_time and at is not None and (pair := self._find_pair(column, rows)):
                self._pairs[at] = pair
                sample = pair.sample(rows)
            if column.nulls:
                sample = [cell for cell in sample if cell not in NULLS]
            if parse is NUMBER and self._separator != ",":
                sample = with_neighbours(sample, rows)
            try:
                parsers.append(parse.fit(sample))
            except ValueError as error:
                raise BadRecord(f"{self._name}: column {column.name}: {error}") from None
        return parsers

    def _find_pair(self, column: Column, rows: list[list[str]]) -> DateAndClock | None:
        places = all_places(self.header, column)
        if len(places) < 2:
            return None
        zones = all_places(self.header, _ZONE)
        samples = {at: _sample(rows[:_BATCH_ROWS], at) for at in places + zones}
        pair = find_date_and_clock({at: samples[at] for at in places})
        offsets = next((at for at in zones if are_offsets(samples[at])), None)
        return pair and pair._replace(offset=offsets)

    def _convert(self, cells: list[tuple[str, ...]], parsers: list[Parse]) -> list[list[Any]]:
        """From all the table's columns, the values of those that were asked for."""
        if len(cells) != len(self.header):
            raise BadRecord(f"it has {len(cells)} cells where the header has {len(self.header)}; is a quote missing?")
        joined = {at: pair.joined(cells) for at, pair in self._pairs.items()}
        values: list[list[Any]] = []
        for column, at, parse in zip(self._columns, self.places, parsers, strict=True):
            try:
                values.append(
                    [None] * len(cells[0]) if at is None else _values(joined.get(at, cells[at]), column, parse)
                )
            except ValueError as error:
                cause = NOT_UTF8 if isinstance(error, UnicodeError) else error
                raise BadRecord(f"column {column.name}: {cause}") from None
        return values

    def _convert_batch(self, rows: SplitRows, parsers: list[Parse]) -> list[Part] | None:
        """None unless all the rows are plain, good data."""
        with suppress(ValueError):
            cells = list(zip(*rows.cells, strict=True))
            firsts = "\n".join(cells[0] if cells else ()).lower()
            if self.header not in rows.cells and not ("total" in firsts and any(map(_is_total, rows.cells))):
                return [Part(rows.lines, self._convert(cells, parsers))]
        return None

    def _convert_each(self, rows: SplitRows, parsers: list[Parse], on_bad: OnBad) -> Iterator[Part]:
        width = len(self.header)
        for line, cells in zip(rows.lines, rows.cells, strict=True):
            text = "".join(cells).strip()
            if not text or text.startswith("```") or [cell.strip() for cell in cells] == self.header:
                continue
            row = cells if "".join(cells[width:]).strip() else (cells + [""] * width)[:width]
            if _is_total(cells):
                logger.warning("%s:%d: left out a row of totals", self._name, line)
                continue
            try:
                yield Part([line], self._convert([(cell,) for cell in row], parsers))
            except ValueError as error:
                if not (text.startswith("# ") or (text.startswith("#") and len(cells) == 1)):  # a comment
                    on_bad(line, str(error), self._separator.join(cells))

    def _fail(self, line: int, cause: str, text: str) -> None:
        raise BadRecord(f"{self._name}:{line}: {cause}")


def _sample(rows: list[list[str]], at: int) -> list[str]:
    return [row[at].strip() for row in rows if at < len(row)]


def _values(column_cells: Iterable[str], column: Column, parse: Parse) -> list[Any]:
    cells = list(map(str.strip, column_cells))
    "".join(itertools.filterfalse(str.isascii, cells)).encode()  # raises for bytes that were not UTF-8
    if column.nulls and not NULLS.isdisjoint(cells):
        cells = ["" if cell in NULLS else cell for cell in cells]
    if all(cells):
        return parse_all(parse, cells)
    if column.required and not column.blanks:
        raise BadRecord(EMPTY_CELL)
    values = iter(parse_all(parse, filled) if (filled := list(filter(None, cells))) else ())
    return [next(values) if cell else None for cell in cells]


def _is_total(cells: list[str]) -> bool:
    """A word such as `Total`, and then only sums. In lower case it is more likely an id, unless a cell is empty."""
    first, *rest = (cell.strip() for cell in cells or [""])
    return bool(_TOTAL.fullmatch(first) and (not first.islower() or "" in rest) and all(map(_SUM.fullmatch, rest)))
