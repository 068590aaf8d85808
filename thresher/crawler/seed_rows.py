"""The sites in rows that have no header, such as `https://a.test/,news`. A URL may have commas of its own."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

from thresher.crawler.seed_columns import cells_of, is_known_header, is_site
from thresher.files.reading import entry_of, read_lines
from thresher.text.text_links import PLAIN_ENDINGS
from thresher.text.urls import is_top_level_domain

_SEPARATORS = "\t,;|"  # a tab first, since no URL holds one
_SAMPLE_SIZE = 100
_RANK = re.compile(r"^\d+\.?[,;\s]\s*")
_COMMENT = re.compile(r'\s#[^"]*$')  # but not within a quoted cell
_SINKS = ("0.0.0.0", "127.0.0.1")
_BARE_NAME = re.compile(r"[\w.-]+\.(?P<ending>[a-zA-Z]+)")
_has_open_path = re.compile(r"(?:\w+://)?+[^/]+/.*[^/]").fullmatch
_is_word = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*").fullmatch


class SiteColumn(NamedTuple):
    separator: str
    place: int

    def site_in(self, line: str) -> str:
        """A row that has none is given whole, to be refused as a seed."""
        cells = cells_of(_COMMENT.sub("", line), self.separator)
        return (entry_of(cells[self.place]) if self.place < len(cells) else "") or entry_of(line)


def site_column(path: Path) -> SiteColumn | None:
    """Of a table with no header: its first rows are equally wide, and the very first has a site already."""
    entries = (_COMMENT.sub("", line) for _, line in read_lines(path) if entry_of(line))
    lines = list(itertools.islice(entries, 1))
    separators = [separator for line in lines for separator in _SEPARATORS if _is_row_with_site(line, separator)]
    if not separators:
        return None
    lines += itertools.islice(entries, _SAMPLE_SIZE - 1)
    is_named_as_table = ".csv" in map(str.lower, path.suffixes)
    for separator in separators:
        rows = [cells_of(line, separator) for line in lines]
        is_ragged = len(set(map(len, rows))) > 1
        is_line_of_sites = len(rows) == 1 and all(map(_is_surely_a_site, rows[0]))
        if is_ragged or is_line_of_sites:
            continue
        is_clear = any(map(_is_plainly_a_row, lines, rows))
        is_likely = all(_is_likely_a_row(cells, is_named_as_table) for cells in rows)
        place = _place_of_sites(rows)
        if (is_clear or is_likely) and is_site(rows[0][place]):
            return SiteColumn(separator, place)
    return None


def sites_in(line: str) -> list[str]:
    """Of a line of a list, which is split only where it cannot be one URL. A line of nothing but sites gives all."""
    text = _COMMENT.sub("", line).strip()
    for separator in filter(text.__contains__, _SEPARATORS):
        cells = list(filter(None, cells_of(text, separator)))
        if _is_plainly_a_row(text, cells):
            return cells if all(map(_is_surely_a_site, cells)) else [cells[_place_of_sites([cells])]]
    return [entry_of(line)]


def _is_row_with_site(line: str, separator: str) -> bool:
    cells = cells_of(line, separator)
    sites = list(filter(is_site, cells))
    return len(cells) > 1 and bool(sites) and not any(map(is_known_header, sites))


def _is_plainly_a_row(line: str, cells: list[str]) -> bool:
    """Within a URL a separator comes in the path or the query, or starts a parameter such as `;jsessionid=1`."""
    line = line.strip()
    if cells and _RANK.match(line):
        cells = cells[1:] if cells[0].isdigit() else [_RANK.sub("", cells[0]), *cells[1:]]
        line = _RANK.sub("", line)
    if len(cells) < 2 or not any(map(is_site, cells)):
        return False
    if not (is_site(line) and is_site(cells[0])):
        return True
    return not _has_open_path(cells[0]) and "?" not in cells[0] and "=" not in cells[1]


def _is_likely_a_row(cells: list[str], is_named_as_table: bool) -> bool:
    """It could be one URL too."""
    return "?" not in cells[0] and (is_named_as_table or all(map(_is_word, cells[1:]))) and not cells[1].startswith("_")


def _place_of_sites(rows: list[list[str]]) -> int:
    """The first column that is mostly sites, or else the one with the most."""
    columns = list(zip(*rows, strict=True))
    counts = [sum(map(_is_surely_a_site, column)) for column in columns]
    if not any(counts):
        counts = [sum(bool(is_site(cell)) for cell in column) for column in columns]
    enough = min(len(rows) / 2, max(counts))
    return next(place for place, count in enumerate(counts) if count >= enough)


def _is_surely_a_site(cell: str) -> bool:
    """Unlike a name such as `Node.js`, or the address that a hosts file puts before each name."""
    if not is_site(cell) or cell in _SINKS:
        return False
    name = _BARE_NAME.fullmatch(cell)
    return not name or name["ending"].lower() in PLAIN_ENDINGS or is_top_level_domain(name["ending"].lower())
