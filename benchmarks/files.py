"""Plain readers and writers, for the benchmarks that prepare their own input."""

import csv
import json
import lzma
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """Of a file packed with xz."""
    with lzma.open(path) as lines:
        yield from map(json.loads, lines)


def write_csv(path: Path, header: str, rows: Iterable[Sequence[Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path
