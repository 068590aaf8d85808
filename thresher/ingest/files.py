"""Files into records. A file's first bytes tell its format; its name tells nothing."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from thresher.errors import ThresherError
from thresher.files.containers import Container, Folder, folder_of, is_container, open_container
from thresher.files.reading import CutShort, FilePath, as_utf8, name_of, read_chunks, whole_lines, with_last_line
from thresher.files.signatures import foreign_kind
from thresher.files.tables import NoSuchTable
from thresher.ingest.formats.collection import start_of_items
from thresher.ingest.formats.json import COMMENTS, JsonFile
from thresher.ingest.formats.table import TableFile
from thresher.ingest.formats.table_shapes import Columns
from thresher.ingest.members import wanted_members
from thresher.ingest.spellings import Spellings
from thresher.records.reports import Reject
from thresher.stream.router import Routable
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.ingest.formats.warc_opt_outs import ArchivedOptOuts

logger = logging.getLogger(__name__)

_REJECTS_SHOWN = 5
_ARCHIVE = re.compile(rb"\s*(window\.YTD\.|Grailbird\.)")
_ARCHIVED_POSTS = re.compile(rb"\s*(window\.YTD\.(tweets?|community_tweet)\.|Grailbird\.)")
_ARRAY = re.compile(rb"\[\s*([{\[\]]|$)")
_HEAD_BYTES = 64 << 10


class WebArchives:
    """What the WARC files of one run share. A site's robots.txt may lie in another file than its pages."""

    @cached_property
    def opt_outs(self) -> "ArchivedOptOuts":
        from thresher.ingest.formats.warc_opt_outs import ArchivedOptOuts  # slow to load, and posts need none

        return ArchivedOptOuts()


class ReadOptions(NamedTuple):
    """What a user may say about files whose content leaves something open."""

    format: str | None = None  # thresher, x, bluesky, mastodon, csv or warc
    columns: Columns = ()
    zone: tzinfo = UTC  # of times that name no offset
    archives: WebArchives | None = None  # without it, each file stands alone


def read_records(paths: Iterable[FilePath], options: ReadOptions | None = None) -> Iterator[Routable]:
    """The pages, posts, follows and deletions in files of any known format, and a Reject for each bad record.

    Raises ThresherError for a file that is in no known format.
    """
    spellings = Spellings()
    sources = (Source(path, options or ReadOptions(), spellings) for path in paths)
    return itertools.chain.from_iterable(batch for source in sources for batch in source.batches())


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
    """One file. The files of one run share their `spellings`."""

    def __init__(self, path: FilePath, options: ReadOptions, spellings: Spellings | None = None) -> None:
        self.name = name_of(path)
        self._path = path
        self._options = options
        self._spellings = spellings or Spellings()
        self._archives = options.archives or WebArchives()
        self.description = "empty"  # of its format, as far as it has been read

    def batches(self) -> Iterator[list[Routable]]:
        """Its records, about a megabyte of the file at a time; from a pipe, as they arrive."""
        return filter(None, _up_to_damage(self.read(read_chunks(self._path), self._path)))

    def read(self, chunks: Iterable[bytes], path: FilePath | None = None) -> Iterator[list[Routable]]:
        """The same from its bytes, which may be those of a file at `path`."""
        chunks = iter(chunks)
        first = next(chunks, b"")
        chunks = itertools.chain([first], chunks)
        if is_container(first):
            with open_container(self.name, chunks, path) as container:
                yield from self._read_members(container)
        else:
            yield from self._read_file(self.name, chunks, folder_of(path) if path else Folder())

    def _read_members(self, container: Container) -> Iterator[list[Routable]]:
        """A member that is in no known format is passed over, unless all are."""
        paths = wanted_members(container)
        refusals = []
        for path in paths:
            batches = self._read_file(f"{self.name}/{path}", container.chunks(path), container.folder_of(path))
            try:
                yield from _up_to_damage(batches)
            except NoSuchTable as error:
                refusals.append(str(error))
        if len(refusals) == len(paths) and not container.damage:
            raise ThresherError(refusals[0] if refusals else f"{self.name} holds no file of posts or pages")
        for refusal in refusals[:_REJECTS_SHOWN]:
            logger.warning("Passed over: %s", refusal)
        if len(refusals) > _REJECTS_SHOWN:
            logger.warning("%s: passed over %s in all.", self.name, counted(len(refusals), "file"))
        self.description = f"an archive with {self.description}"
        if container.damage:
            raise container.damage

    def _read_file(self, name: str, chunks: Iterator[bytes], folder: Folder) -> Iterator[list[Routable]]:
        head, chunks = _peek(as_utf8(chunks))
        format, columns, zone, _ = self._options
        if not head.strip():
            return
        if kind := not format and foreign_kind(head):
            raise NoSuchTable(f"{name} is {kind}")
        if _ARCHIVE.match(head) and not _ARCHIVED_POSTS.match(head):
            self.description = "a part of an archive of X that holds no public posts"
            logger.warning("%s is %s.", name, self.description)
        elif format == "warc" or (not format and head.lstrip().startswith(b"WARC/")):
            from thresher.ingest.formats.warc import read_warc

            self.description = "a web archive"
            yield from read_warc(name, chunks, self._archives.opt_outs)
        elif format == "csv" or not (format or _is_json(head)):
            table = TableFile(name, whole_lines(with_last_line(chunks)), zone, columns, self._spellings)
            for batch in table.batches():
                self.description = table.description
                yield batch
            _tell_of_private(name, table.private)
        else:
            items_at = start_of_items(head)
            format = "x archive" if _ARCHIVE.match(head) else "mastodon outbox" if items_at else format
            file = JsonFile(name, zone, format, folder, head)
            for batch in _json_batches(file, head, chunks, items_at):
                self.description = f"JSON ({', '.join(sorted(file.formats)) or 'of no known format'})"
                yield batch
            _tell_of_private(name, file.private)


def _json_batches(
    file: JsonFile, head: bytes, chunks: Iterator[bytes], items_at: int | None
) -> Iterator[list[Routable]]:
    """An outbox is one object, often too large to hold, so it is read from its first activity on."""
    if items_at:
        first = next(chunks)
        start = first.index(head) + items_at
        line_ends = b"\n" * first.count(b"\n", 0, start)
        return file.read_document(itertools.chain([line_ends + first[start:]], chunks))
    return file.read_document(chunks) if _is_document(head) else file.read_lines(chunks)


def _up_to_damage(batches: Iterator[list[Routable]]) -> Iterator[list[Routable]]:
    try:
        yield from batches
    except CutShort as error:
        yield [Reject(error.place, error.cause)]


def _tell_of_private(name: str, count: int) -> None:
    if count:
        logger.warning("%s: left out %s.", name, counted(count, "direct or followers-only post"))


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
