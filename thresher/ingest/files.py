"""Files into records. A file's first bytes tell its format; its name tells nothing."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple

from thresher.files.reading import CutShort, FilePath, as_utf8, name_of, read_chunks, whole_lines, with_last_line
from thresher.ingest.formats.json import COMMENTS, JsonFile
from thresher.ingest.formats.table import Columns, TableFile
from thresher.records.reports import Reject
from thresher.stream.router import Routable

logger = logging.getLogger(__name__)

_REJECTS_SHOWN = 5
_ARCHIVE = re.compile(rb"\s*(window\.YTD\.|Grailbird\.)")
_ARRAY = re.compile(rb"\[\s*([{\[\]]|$)")
_HEAD_BYTES = 64 << 10


class ReadOptions(NamedTuple):
    """What a user may say about files whose content leaves something open."""

    format: str | None = None  # thresher, x, bluesky, mastodon, csv or warc
    columns: Columns = ()
    zone: tzinfo = UTC  # of times that name no offset


def read_records(paths: Iterable[FilePath], options: ReadOptions | None = None) -> Iterator[Routable]:
    """The pages, posts, follows and deletions in files of any known format, and a Reject for each bad record.

    Raises ThresherError for a file that is in no known format.
    """
    return itertools.chain.from_iterable(
        batch for path in paths for batch in Source(path, options or ReadOptions()).batches()
    )


def read_good_records(paths: Iterable[FilePath]) -> Iterator[Routable]:
    """The same without the bad records, for work that has nowhere to set them aside. Warnings tell of them."""
    bad = 0
    for record in read_records(paths):
        if not isinstance(record, Reject):
            yield record
            continue
        bad += 1
        if bad <= _REJECTS_SHOWN:
            logger.warning("%s: %s", record.place, record.cause)
    if bad:
        logger.warning("Bad records left out: %d.", bad)


class Source:
    """One file."""

    def __init__(self, path: FilePath, options: ReadOptions) -> None:
        self.name = name_of(path)
        self._path = path
        self._options = options
        self.description = "empty"  # of its format, as far as it has been read

    def batches(self) -> Iterator[list[Routable]]:
        """Its records, about a megabyte of the file at a time; from a pipe, as they arrive."""
        try:
            yield from filter(None, self.read(read_chunks(self._path)))
        except CutShort as error:
            yield [Reject(self.name, error.cause)]

    def read(self, chunks: Iterable[bytes]) -> Iterator[list[Routable]]:
        head, chunks = _peek(as_utf8(chunks))
        format, columns, zone = self._options
        if not head.strip():
            return
        if format == "warc" or (not format and head.lstrip().startswith(b"WARC/")):
            from thresher.ingest.formats.warc import read_warc

            self.description = "a web archive"
            yield from read_warc(self.name, chunks)
        elif format == "csv" or not (format or _is_json(head)):
            table = TableFile(self.name, whole_lines(with_last_line(chunks)), zone, columns)
            self.description = table.description
            yield from table.batches()
        else:
            file = JsonFile(self.name, zone, format, Path(self._path) if _ARCHIVE.match(head) else None)
            for batch in file.read_document(chunks) if _is_document(head) else file.read_lines(chunks):
                self.description = f"JSON ({', '.join(sorted(file.formats)) or 'of no known format'})"
                yield batch


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The start of the text, with at least one whole line if that is short, and then all of it."""
    first = b""
    for chunk in chunks:
        first = (first + chunk) if len(first) < _HEAD_BYTES else chunk
        if first.strip() and (len(first) >= _HEAD_BYTES or b"\n" in first.lstrip()):
            break
    return first.lstrip()[:_HEAD_BYTES], itertools.chain([first], chunks)


def _first_lines(head: bytes) -> list[bytes]:
    return [line.rstrip() for line in head.splitlines()[:20] if line.strip() and not line.startswith(COMMENTS)] or [b""]


def _is_json(head: bytes) -> bool:
    """JSON Lines may start in the middle of a line, where a larger file was split."""
    lines = _first_lines(head)
    mostly = 2 * sum(line.startswith(b'{"') for line in lines) >= len(lines)
    return mostly or lines[0].lstrip().startswith(b"{") or _is_document(head)


def _is_document(head: bytes) -> bool:
    """Whether JSON is an array, a script, or objects that take several lines each."""
    first, *rest = _first_lines(head)
    is_open = first.startswith(b"{") and not first.endswith((b"}", b"},"))
    line_follows = not rest or (rest[0].startswith(b"{") and not rest[0].endswith(b"},"))
    indented = first == b"{" or (is_open and not line_follows)
    return bool(indented or _ARRAY.match(first) or _ARCHIVE.match(head))
