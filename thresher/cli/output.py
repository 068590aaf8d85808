"""Tables and JSON Lines on standard output. Crawled and posted text stays text: it cannot steer a terminal."""

import re
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import msgspec

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = bytes(range(0x7F))
_RAW_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def printable(text: str) -> str:
    r"""One line with no control characters.

    >>> printable("red\x1b[31m\nalert")
    'red [31m alert'
    """
    return _CONTROLS.sub(" ", text)


def tell(*sentences: str) -> None:
    """A remark for the person, on standard error, unless every sentence is empty."""
    if remark := " ".join(filter(None, sentences)):
        print(printable(remark), file=sys.stderr)


def print_json(rows: Iterable[Any], file: BinaryIO | None = None) -> None:
    """One line for each struct, mapping or piece of ready JSON (`msgspec.Raw`)."""
    file, encode = file or sys.stdout.buffer, msgspec.json.Encoder().encode
    for row in rows:
        line = encode(row)
        if _RAW_IN_JSON.search(line.translate(None, _PLAIN)):
            line = _RAW_IN_JSON.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), line)
        file.write(line + b"\n")
    file.flush()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, right: Container[str] = ()) -> None:
    """Aligned columns; numbers, and the columns named, to the `right`. On a terminal, lines are cut to its width."""
    from rich.cells import cell_len, set_cell_size

    rows = list(rows)
    numeric = [name in right or any(isinstance(row[i], int | float) for row in rows) for i, name in enumerate(columns)]
    cells = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    room = _terminal_width()
    for row in cells:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        parts = [gap + text if pad else text + gap for text, gap, pad in zip(row, gaps, numeric, strict=True)]
        line = "  ".join(parts).rstrip()
        print(set_cell_size(line, room - 1) + "…" if room and cell_len(line) > room else line)


def print_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], *, as_json: bool) -> None:
    """Whole rows as JSON Lines, or some of their columns as a table."""
    if as_json:
        print_json(rows)
    else:
        print_table(columns, ([row.get(column) for column in columns] for row in rows))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))


def _terminal_width() -> int | None:
    import shutil

    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None
