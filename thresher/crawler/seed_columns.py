"""Which column of a table holds the sites. Its header suggests one, and its cells have to bear that out."""

import csv
import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from thresher.files.headers import normalised
from thresher.files.reading import read_blocks, read_list
from thresher.files.tables import Column, NoSuchTable, TableReader

_NAMES = "url seed origin website site domain host hostname rootdomain domainname siteurl link address name".split()
_KNOWN = Column("url", aliases=(*_NAMES, *(f"{name}s" for name in _NAMES)))
_VAGUE_NAMES = ("address", "name", "names")
_WORDS = ("website", "homepage", "domain", "url", "site", "web", "host", "link")  # within a name, the likeliest first
_SEPARATORS = ",\t;|"
_LINES_OF_A_TITLE = 5
_SAMPLE_ROWS = 100
_ENOUGH = 0.5  # of the cells that are not empty

_HOST = r"(?:[\w-]+\.)+[^\W\d][\w-]+\.?|(?:\d+\.){3}\d+|localhost"
_is_site = re.compile(rf"https?://\S+|(?:{_HOST})(?:[:/]\S*)?", re.IGNORECASE).fullmatch
_is_url = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE).fullmatch


def names_sites(cell: str) -> bool:
    """Whether a cell reads as the header of a column of sites.

    >>> names_sites("Website URL"), names_sites("my website.test"), names_sites("City")
    (True, False, False)
    """
    return "." not in cell and _rank(cell) is not None


def seed_column(path: Path) -> Column | None:
    """None if the file is no table of several columns with one of sites."""
    header = _header(path, [_KNOWN]) or _header(path, _first_cells(path))
    if not header:
        return None
    names = sorted(filter(normalised, header), key=lambda name: (_rank(name) is None, _rank(name)))
    table = TableReader(str(path), read_blocks(path), [Column(name, required=False) for name in names])
    rows = list(itertools.islice(itertools.chain.from_iterable(table.batches(lambda *_: None)), _SAMPLE_ROWS))
    shares = {name: _share_of_sites(name, [cells[at] for _, cells in rows]) for at, name in enumerate(names)}
    best = max(names, key=lambda name: min(shares[name], _ENOUGH))  # the first of those that have enough
    if shares[best]:
        return Column(best)
    return _KNOWN if any(normalised(name) in _KNOWN.names for name in names) else None


def _header(path: Path, columns: Sequence[Column]) -> list[str]:
    with suppress(NoSuchTable):
        header = TableReader(str(path), read_blocks(path), columns).header
        return header if len(header) > 1 else []
    return []


def _first_cells(path: Path) -> list[Column]:
    """Those of the widest of the first rows, unless it has a site and so is no header."""
    lines = [text for _, text in itertools.islice(read_list(path), _LINES_OF_A_TITLE)]
    rows = (_cells(line, separator) for line in lines for separator in _SEPARATORS)
    cells = max(rows, key=len, default=[])
    return [] if any(map(_is_site, cells)) else [Column(cell) for cell in cells if normalised(cell)]


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return []


def _rank(name: str) -> int | None:
    """Lower for a name that more surely means sites. None if nothing in it does."""
    name = normalised(name)
    if name in _VAGUE_NAMES:
        return len(_KNOWN.names) + len(_WORDS)
    if name in _KNOWN.names:
        return _KNOWN.names.index(name)
    return next((len(_KNOWN.names) + at for at, word in enumerate(_WORDS) if word in name), None)


def _share_of_sites(name: str, cells: list[str | None]) -> float:
    """Under a name that says nothing, a word with a dot could be a file or a person, so it takes URLs."""
    is_site = _is_url if _rank(name) is None else _is_site
    filled = list(filter(None, cells))
    return sum(bool(is_site(cell)) for cell in filled) / max(len(filled), 1)
