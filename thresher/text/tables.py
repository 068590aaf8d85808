"""The one reader of tables: CSV or TSV, compressed or not, as people and spreadsheets save them.

The header is the first row that names the columns asked for. Finding it settles the separator too, and passes over
any title above it.
"""

import contextlib
import csv
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from thresher.errors import BadRecord, ThresherError
from thresher.text.cells import Kind, Parse
from thresher.text.files import NOT_UTF8, FilePath, name_of, read_blocks
from thresher.text.rows import SEPARATORS, Line, Rows, decoded_lines, split_rows

logger = logging.getLogger(__name__)

HEADER_WITHIN = 50  # lines
_LOT = 512  # rows that are converted together, a column at a time
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)

Row = tuple[int, tuple[Any, ...]]  # its line, and a value for each column asked for
OnBad = Callable[[int, str, str], None]  # is given the line, the cause and the row's text


class Column(NamedTuple):
    """Names match in any letter case, and with or without spaces, dots, hyphens and underscores."""

    name: str
    parse: Parse | Kind = str  # raises ValueError with the cause; see `thresher.text.cells`
    aliases: tuple[str, ...] = ()  # other names; the earliest that the table has is taken
    required: bool = True  # if not, a missing column or an empty cell gives None
    blanks: bool = False  # an empty cell gives None, though the column is required

    @property
    def names(self) -> tuple[str, ...]:
        """In order of preference. Its own comes first, unless the aliases give it a place."""
        return self.aliases if self.name in self.aliases else (self.name, *self.aliases)


def read_table(
    path: FilePath, columns: Sequence[Column], *, headerless: bool = False, on_bad: OnBad | None = None
) -> Iterator[Row]:
    """Each row's line and values. Empty rows are left out.

    A bad row raises BadRecord with its place and cause, or goes to `on_bad`. With `headerless`, a table that starts
    with plain data is taken to hold the columns in the order given.
    """
    return itertools.chain.from_iterable(Table(name_of(path), read_blocks(path), columns, headerless).lots(on_bad))


def read_header(path: FilePath, columns: Sequence[Column]) -> list[str]:
    """The names of all the columns of the table that has these."""
    return [name for name in Table(name_of(path), read_blocks(path), columns).header if name]


class NoSuchTable(ThresherError):
    """No row names the columns that are needed."""


class Table:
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
        self._name, self._columns = name, columns
        lots, head = decoded_lines(blocks), []
        layout = None
        for lot in lots:
            head += lot
            layout = _given_header(head, columns, header) if header else _find_header(head, columns)
            if layout or len(head) >= HEADER_WITHIN:
                break
        layout = layout or (headerless and _find_data(head, columns)) or self._refuse(head)
        self._separator, skipped, self.header, self.places = layout
        self._rows = split_rows(itertools.chain([head[skipped:]], lots), self._separator, skipped + 1)

    def _refuse(self, head: list[Line]) -> "_Layout":
        if not "".join(head).strip():
            raise NoSuchTable(f"{self._name} is empty")
        if head[0].startswith(("PK\x03\x04", "\udcd0\udccf")):
            raise NoSuchTable(f"{self._name} is a workbook or a zip archive; save it as CSV, or unpack it")
        candidates = [(cells, _places(cells, self._columns)) for _, _, cells in _first_rows(head)]
        cells, places = max(candidates, key=lambda found: (len(found[1]) - found[1].count(None), len(found[0])))
        missing = [
            column.name for column, at in zip(self._columns, places, strict=True) if column.required and at is None
        ]
        found = ", ".join(cells)[:200].encode(errors="replace").decode()
        raise NoSuchTable(
            f"{self._name}: no header names the column {' or '.join(missing)}; the nearest row has: {found}"
        )

    def lots(self, on_bad: OnBad | None = None) -> Iterator[list[Row]]:
        """The rows, a list for each block as it arrives."""
        parsers: list[Parse] = []
        for rows in self._rows:
            parsers = parsers or self._fit(rows.cells)
            lot: list[Row] = []
            for at in range(0, len(rows.lines), _LOT):
                some = Rows(rows.lines[at : at + _LOT], rows.cells[at : at + _LOT], [])
                try:
                    lot += zip(some.lines, self._convert(some.cells, parsers), strict=True)
                except ValueError:
                    lot += self._one_by_one(some, parsers, on_bad or self._fail)
            for fault in rows.faults:
                (on_bad or self._fail)(*fault)
            yield lot

    def _fit(self, rows: list[list[str]]) -> list[Parse]:
        parsers = []
        for column, at in zip(self._columns, self.places, strict=True) if rows else ():
            if not isinstance(parse := column.parse, Kind):
                parsers.append(parse)
                continue
            try:
                parsers.append(parse.fit([] if at is None else [row[at].strip() for row in rows if at < len(row)]))
            except ValueError as error:
                raise BadRecord(f"{self._name}: column {column.name}: {error}") from None
        return parsers

    def _convert(self, rows: list[list[str]], parsers: list[Parse]) -> Iterator[tuple[Any, ...]]:
        if set(map(len, rows)) != {len(self.header)}:
            raise BadRecord(f"it has {len(rows[0])} cells where the header has {len(self.header)}; is a quote missing?")
        if self.header in rows:
            raise BadRecord("the header is there again")
        values: list[list[Any]] = []
        for column, at, parse in zip(self._columns, self.places, parsers, strict=True):
            try:
                values.append([None] * len(rows) if at is None else _values(map(itemgetter(at), rows), column, parse))
            except ValueError as error:
                cause = NOT_UTF8 if isinstance(error, UnicodeError) else error
                raise BadRecord(f"column {column.name}: {cause}") from None
        return zip(*values, strict=True)

    def _one_by_one(self, rows: Rows, parsers: list[Parse], on_bad: OnBad) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in zip(rows.lines, rows.cells, strict=True):
            text = "".join(cells).strip()
            if not text or text.startswith("```") or [cell.strip() for cell in cells] == self.header:
                continue
            row = cells if "".join(cells[width:]).strip() else (cells + [""] * width)[:width]
            try:
                yield line, next(self._convert([row], parsers))
            except ValueError as error:
                if _TOTAL.fullmatch(cells[0].strip()):
                    logger.warning("%s:%d: left out a row of totals", self._name, line)
                elif not text.startswith("#"):
                    on_bad(line, str(error), self._separator.join(cells))

    def _fail(self, line: int, cause: str, text: str) -> None:
        raise BadRecord(f"{self._name}:{line}: {cause}")


class _Layout(NamedTuple):
    separator: str
    skipped: int  # lines before the first row of data
    header: list[str]
    places: list[int | None]


def _values(column_cells: Iterable[str], column: Column, parse: Parse) -> list[Any]:
    cells = list(map(str.strip, column_cells))
    "".join(cells).encode()  # raises for bytes that were not UTF-8
    if all(cells):
        return cells if parse is str else list(map(parse, cells))
    if column.required and not column.blanks:
        raise BadRecord("the cell is empty")
    return [parse(cell) if cell else None for cell in cells]


def _plain(name: str) -> str:
    return re.sub(r"[\s_#.\ufeff-]", "", name).casefold()


def _places(cells: Sequence[str], columns: Sequence[Column]) -> list[int | None]:
    known = {_plain(cell): at for at, cell in reversed(list(enumerate(cells)))}
    return [next((known[n] for n in map(_plain, c.names) if n in known), None) for c in columns]


def _first_rows(head: list[Line]) -> Iterator[tuple[int, str, list[str]]]:
    for at, line in enumerate(head[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            with contextlib.suppress(csv.Error):
                cells = next(csv.reader([line[: 1 << 20]], delimiter=separator, skipinitialspace=True))
                if separator != " " or not re.search("[,;\t|]", line):
                    yield at, separator, [cell.strip() for cell in cells]


def _find_header(head: list[Line], columns: Sequence[Column]) -> _Layout | None:
    for at, separator, cells in _first_rows(head):
        places = _places(cells, columns)
        needed = [place for place, column in zip(places, columns, strict=True) if column.required]
        if None not in needed and places.count(None) < len(places) and not (separator == " " and _is_prose(head, at)):
            return _Layout(separator, at + 1, cells, places)
    return None


def _given_header(head: list[Line], columns: Sequence[Column], header: Sequence[str]) -> _Layout | None:
    for at, separator, cells in _first_rows(head):
        if len(cells) >= len(header):
            return _Layout(separator, at, [*header, *[""] * (len(cells) - len(header))], _places(header, columns))
    return None


def _is_prose(head: list[Line], at: int) -> bool:
    """Whether a line that names the columns between spaces is a title or a comment, and no header."""
    return head[at].startswith("#") or any(len(line.split()) != len(head[at].split()) for line in head[at : at + 2])


def _find_data(head: list[Line], columns: Sequence[Column]) -> _Layout | None:
    """A first row is taken for data only if a cell is a number or has a dot, as no column's name is or has."""
    needed = sum(column.required for column in columns)
    first = next((at for at, line in enumerate(head) if line.strip() and not line.startswith(("#", "%"))), None)
    for at, separator, cells in _first_rows(head):
        if at == first and len(cells) >= needed and any(cell.isdigit() or "." in cell for cell in cells):
            return _Layout(
                separator, at, [""] * len(cells), [i if i < len(cells) else None for i in range(len(columns))]
            )
    return None
