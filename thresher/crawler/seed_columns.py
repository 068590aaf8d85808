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
_WORDS = ("website", "homepage", "domain", "web", "url", "site", "host", "link")  # within a name, the likeliest first
_SEPARATORS = ",\t;|"
_LINES_OF_A_TITLE = 5
_SAMPLE_SIZE = 100
_ENOUGH = 0.5  # of the distinct cells, without blanks and placeholders

_HOST = r"(?:[\w-]+\.)+[^\W\d][\w-]+\.?|(?:\d+\.){3}\d+|localhost|[a-z][\w-]*(?=:\d)"
is_site = re.compile(rf"https?://\S+|(?:{_HOST})(?:[:/]\S*)?", re.IGNORECASE).fullmatch
_is_url = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE).fullmatch
_is_placeholder = re.compile(r"\W*|#?n\W?a\W?|none|null|nan|no|no \w*site|tb[acd]|unknown", re.IGNORECASE).fullmatch
_names_other_links = re.compile(r"linkedin|facebook|twitter|instagram|youtube|logo|image|photo", re.IGNORECASE).search


def names_sites(cell: str) -> bool:
    """Whether a cell reads as the header of a column of sites.

    >>> names_sites("Website URL"), names_sites("my website.test"), names_sites("City")
    (True, False, False)
    """
    return "." not in cell and _rank(cell) is not None


def is_known_header(cell: str) -> bool:
    """Such as `url`, and also `site.url`, which could be a host's name."""
    return normalised(cell) in _KNOWN.names


def seed_column(path: Path) -> Column | None:
    """None if the file is no table of several columns with one of sites."""
    header = _header(path, [_KNOWN]) or _header(path, _first_cells(path))
    if not header:
        return None
    names = sorted(filter(normalised, header), key=_preference)
    shares: dict[str, float] = {}
    for name in names:
        shares[name] = _share_of_sites(name, _sample(path, name))
        if shares[name] >= _ENOUGH:
            break
    best = max(shares, key=shares.__getitem__)
    if shares[best]:
        return Column(best)
    return _KNOWN if any(normalised(name) in _KNOWN.names for name in names) else None


def _header(path: Path, columns: Sequence[Column]) -> list[str]:
    with suppress(NoSuchTable):
        header = TableReader(str(path), read_blocks(path), columns).header
        return header if len(header) > 1 else []
    return []


def _first_cells(path: Path) -> list[Column]:
    """Those of the widest of the first rows, unless it has a site or is the title of a plain list."""
    lines = [text for _, text in itertools.islice(read_list(path), _SAMPLE_SIZE)]
    rows = [(cells_of(line, separator), separator) for line in lines[:_LINES_OF_A_TITLE] for separator in _SEPARATORS]
    cells, separator = max(rows, key=lambda row: len(row[0]), default=([], ","))
    listed = sum(len(cells_of(line, separator)) != len(cells) for line in lines if is_site(line))
    is_title = listed >= _ENOUGH * (len(lines) - 1)
    if is_title or any(map(is_site, cells)):
        return []
    return [Column(cell) for cell in cells if normalised(cell)]


def cells_of(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return []


def _preference(name: str) -> tuple[bool, bool, int | None]:
    """Lower is better. Profiles and pictures come last."""
    rank = _rank(name)
    return bool(_names_other_links(name)), rank is None, rank


def _rank(name: str) -> int | None:
    """Lower for a name that more surely means sites. None if nothing in it does."""
    name = normalised(name)
    if name in _VAGUE_NAMES:
        return len(_KNOWN.names) + len(_WORDS)
    if name in _KNOWN.names:
        return _KNOWN.names.index(name)
    return next((len(_KNOWN.names) + at for at, word in enumerate(_WORDS) if word in name), None)


def _sample(path: Path, name: str) -> set[str]:
    """A column's first cells that say something, however far down they are."""
    table = TableReader(str(path), read_blocks(path), [Column(name, required=False)])
    rows = itertools.chain.from_iterable(table.batches(lambda *_: None))
    filled = (cell for _, (cell,) in rows if cell and not _is_placeholder(cell))
    return set(itertools.islice(filled, _SAMPLE_SIZE))


def _share_of_sites(name: str, cells: set[str]) -> float:
    """Under a name that says nothing, a word with a dot could be a file or a person, so it takes URLs."""
    fits = _is_url if _rank(name) is None else is_site
    return sum(bool(fits(cell)) for cell in cells) / max(len(cells), 1)
