"""Lines into rows of cells. A stray quote costs its own line, and not the lines that it would swallow."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_ROW_LINES = 200

Line = str  # with its line end


class SplitRows(NamedTuple):
    lines: list[int]  # where each row starts
    cells: list[list[str]]
    faults: list[tuple[int, str, str]]  # the line, cause and text of what could not be split


def decoded_lines(blocks: Iterable[bytes]) -> Iterator[list[Line]]:
    """Bytes that are not UTF-8 stay as surrogates, so that they spoil only their own cell."""
    return (io.StringIO(block.decode(errors="surrogateescape"), newline="\n").readlines() for block in blocks)


def split_rows(batches: Iterable[list[Line]], separator: str, first_line: int) -> Iterator[SplitRows]:
    r"""The rows of each batch of lines. A row that is open at the end of a batch goes with the next.

    >>> [rows.cells for rows in split_rows([['a,b\n', '"c\n'], ['d",e\n']], ",", 1)]
    [[['a', 'b']], [['c\nd', 'e']]]
    """
    rest: list[Line] = []
    for batch in batches:
        lines = rest + batch
        rows, used = _split(lines, separator, first_line, last=False)
        rest = lines[used:]
        first_line += used
        yield rows
    if rest:
        rows, _ = _split(rest, separator, first_line, last=True)
        yield rows


def _split(lines: list[Line], separator: str, first_line: int, *, last: bool) -> tuple[SplitRows, int]:
    """The rows, and how many of the lines they took."""
    starts: list[int] = []
    found: list[list[str]] = []
    rows = SplitRows(starts, found, [])
    at = 0
    while at < len(lines):
        start = at
        window = lines[at : at + MAX_ROW_LINES]
        reader = csv.reader(window, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if separator == "\t" and start + reader.line_num > at + 1:
                    _refuse_whole_rows(lines[at : start + reader.line_num], len(cells))
                starts.append(first_line + at)
                found.append(cells)
                at = start + reader.line_num
        except csv.Error as error:
            if at > start:
                continue  # try that row again, with all the lines that it may have
            if reader.line_num == len(window) < MAX_ROW_LINES and "end of data" in str(error) and not last:
                break
            is_too_long = "limit" in str(error)
            if separator == "\t" and not is_too_long:  # many TSV files use no quoting
                starts.append(first_line + at)
                found.append(lines[at].split("\t"))
            else:
                cause = f"a cell is too long ({error})" if is_too_long else "a quote is misplaced or not closed"
                rows.faults.append((first_line + at, cause, lines[at]))
            at += 1
    return rows, at


def _refuse_whole_rows(lines: list[Line], width: int) -> None:
    """Text seldom has several tabs on every line. If each has as many as a row, they are rows with stray quotes."""
    if width > 2 and all(line.count("\t") == width - 1 for line in lines):
        raise csv.Error("stray quotes")
