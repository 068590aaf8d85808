"""Finding a table's header: the first row that names the columns asked for.

Finding it settles the separator too, and passes over any title above it.
"""

import contextlib
import csv
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from thresher.files.cells import SPREADSHEET_ERROR, CellKind, Parse
from thresher.files.rows import Line
from thresher.files.signatures import foreign_kind

HEADER_WITHIN = 50  # lines
_SEPARATORS = ",\t;| "
_MAX_HEADER_LENGTH = 1 << 20
_NO_NAME = re.compile(r"\.|^(\d+|[\da-fA-F-]{8,}|did:.+)$")  # a dot, a number, a hash or a DID
_PREAMBLE = re.compile(rf"(?!{SPREADSHEET_ERROR.pattern})[#%]|```|sep=")


class Column(NamedTuple):
    """Names match in any letter case, and with or without spaces, dots, hyphens and underscores."""

    name: str
    parse: Parse | CellKind = str  # raises ValueError with the cause; see `thresher.files.cells`
    aliases: tuple[str, ...] = ()  # other names; the earliest that the table has is taken
    required: bool = True  # if not, a missing column or an empty cell gives None
    blanks: bool = False  # an empty cell gives None, though the column is required
    words: Collection[str] = ()  # all that it may hold, if those are few
    nulls: bool = False  # a word such as NULL stands for an empty cell

    @property
    def names(self) -> tuple[str, ...]:
        """In order of preference. Its own comes first, unless the aliases give it a place."""
        return self.aliases if self.name in self.aliases else (self.name, *self.aliases)


class TableLayout(NamedTuple):
    separator: str
    skipped: int  # lines before the first row of data
    header: list[str]
    places: list[int | None]  # of each column asked for, if it is there


def find_header(head: list[Line], columns: Sequence[Column]) -> TableLayout | None:
    for at, separator, cells in _first_rows(head):
        places = _places(cells, columns)
        needed = [place for place, column in zip(places, columns, strict=True) if column.required]
        names_columns = None not in needed and places.count(None) < len(places)
        if names_columns and not (separator == " " and _is_prose(head, at)):
            return TableLayout(separator, at + 1, cells, places)
    return None


def given_header(head: list[Line], columns: Sequence[Column], header: Sequence[str]) -> TableLayout | None:
    for at, separator, cells in _first_rows(head):
        if len(cells) >= len(header):
            return TableLayout(separator, at, [*header, *[""] * (len(cells) - len(header))], _places(header, columns))
    return None


def no_header(head: list[Line], columns: Sequence[Column]) -> TableLayout | None:
    """A first row is taken for data only if it could hardly be a header. Its cells are the columns in order."""
    needed = sum(column.required for column in columns)
    first = next((at for at, line in enumerate(head) if line.strip() and not _PREAMBLE.match(line)), None)
    for at, separator, cells in _first_rows(head):
        if at == first and len(cells) >= needed:
            known = _known_by_words(cells, columns)
            if known or any(map(_NO_NAME.search, cells)):
                free = (place for place in range(len(cells)) if place not in known.values())
                places = [known[c.name] if c.name in known else next(free, None) for c in columns]
                if not _names_a_column(cells, columns, places):
                    return TableLayout(separator, at, [""] * len(cells), places)
    return None


def _names_a_column(cells: list[str], columns: Sequence[Column], places: list[int | None]) -> bool:
    needed = [(column, at) for column, at in zip(columns, places, strict=True) if column.required and at is not None]
    return any(at in all_places(cells, column) for column, at in needed)


def _known_by_words(cells: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """The place of each column that has one of its own words in a row; the usual place, if it has several."""
    known = {}
    for usual, column in enumerate(columns):
        if places := [at for at, cell in enumerate(cells) if normalised(cell) in column.words]:
            known[column.name] = usual if usual in places else places[0]
    return known


def why_not(head: list[Line], columns: Sequence[Column]) -> str:
    """Why no header was found, to follow the file's name."""
    if not "".join(head).strip():
        return " is empty"
    if kind := foreign_kind("".join(head[:2]).encode(errors="surrogateescape")):
        return f" is {kind}"
    if "\0" in "".join(head)[:4096]:
        return " is not text, nor in any compression that thresher knows"

    def missing(cells: list[str]) -> list[str]:
        return [c.name for c, at in zip(columns, _places(cells, columns), strict=True) if c.required and at is None]

    rows = [cells for _, separator, cells in _first_rows(head) if separator != " "]
    nearest = min(rows, key=lambda cells: (len(missing(cells)), -len(cells)), default=[])
    names = " or ".join(missing(nearest)) or "that is needed"
    found = ", ".join(nearest)[:200].encode(errors="replace").decode()
    return f": no header names the column {names}; the nearest row has: {found}"


def normalised(name: str) -> str:
    return re.sub(r"[\s_#.\ufeff-]", "", name).casefold()


def all_places(header: Sequence[str], column: Column) -> list[int]:
    """The place of each of a column's names that the header has, in order of preference."""
    places = _places(header, [Column(name) for name in column.names])
    return list(dict.fromkeys(at for at in places if at is not None))


def _places(cells: Sequence[str], columns: Sequence[Column]) -> list[int | None]:
    known = {normalised(cell): at for at, cell in reversed(list(enumerate(cells)))}
    return [next((known[n] for n in map(normalised, c.names) if n in known), None) for c in columns]


def _first_rows(head: list[Line]) -> Iterator[tuple[int, str, list[str]]]:
    for at, line in enumerate(head[:HEADER_WITHIN]):
        for separator in _SEPARATORS:
            with contextlib.suppress(csv.Error):
                cells = next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=separator, skipinitialspace=True))
                if separator != " " or not re.search("[,;\t|]", line):
                    yield at, separator, [cell.strip() for cell in cells]


def _is_prose(head: list[Line], at: int) -> bool:
    """Whether a line that names the columns between spaces is a title or a comment, and no header."""
    return head[at].startswith("#") or any(len(line.split()) != len(head[at].split()) for line in head[at : at + 2])
