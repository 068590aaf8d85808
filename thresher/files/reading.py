"""Text files as people keep them: compressed, zipped or plain, in UTF-8 or UTF-16, with any line ends."""

import codecs
import itertools
import json
from collections.abc import Iterable, Iterator

from thresher.errors import ThresherError
from thresher.files.chunks import CHUNK_BYTES as CHUNK_BYTES
from thresher.files.chunks import CutShort as CutShort
from thresher.files.chunks import FilePath as FilePath
from thresher.files.chunks import is_pipe as is_pipe
from thresher.files.chunks import name_of as name_of
from thresher.files.chunks import read_chunks as read_chunks
from thresher.files.containers import read_only_file
from thresher.files.signatures import foreign_kind

MAX_LINE_BYTES = 32 << 20
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Text without a byte-order mark. UTF-16, as Excel and PowerShell write it, becomes UTF-8."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    encoding = json.detect_encoding(first)
    whole = itertools.chain([first.removeprefix(codecs.BOM_UTF8)], chunks)
    return whole if encoding.startswith("utf-8") else map(str.encode, codecs.iterdecode(whole, encoding, "replace"))


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    r"""The same text in blocks of whole lines, each line ending in `\n`.

    A line over MAX_LINE_BYTES loses most of what lies beyond that, and stays over it for its reader to refuse.

    >>> list(whole_lines([b"a\r\nb", b"c\r", b"\nd"]))
    [b'a\n', b'bc\n', b'd\n']
    """
    unfinished: list[bytes | memoryview] = []
    size = 0
    after_return = False
    for chunk in filter(None, chunks):
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([*unfinished, memoryview(chunk)[:end]])
            unfinished = []
            size = 0
        if size <= MAX_LINE_BYTES:
            unfinished.append(chunk[end:])
            size += len(chunk) - end
    if size:
        yield b"".join([*unfinished, b"\n"])


def with_last_line(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Keeps a small file in one block though its last line has no end, since a table is judged by its first."""
    first = next(chunks, b"")
    try:
        if first and not first.endswith((b"\n", b"\r")):
            first += next(filter(None, chunks), b"\n")
    except CutShort:
        yield first
        raise
    yield first
    yield from chunks


def read_blocks(path: FilePath) -> Iterator[bytes]:
    """A text file in blocks of whole lines of UTF-8. It may be the one file of a zip or tar archive."""
    return whole_lines(with_last_line(as_utf8(read_only_file(path))))


def read_list(path: FilePath) -> Iterator[tuple[str, str]]:
    """The place (`file:line`) and text of each entry of a list, such as seeds or trusted hosts.

    An entry is a line without its padding, its quotes and the empty cells that a spreadsheet adds. Blank lines
    and comments, which start with `#` at the start of a line or after a space, are left out.
    """
    return ((place, entry) for place, line in read_lines(path) if (entry := entry_of(line)))


def read_lines(path: FilePath) -> Iterator[tuple[str, str]]:
    """The place and text of each line of a list, as it stands."""
    name = name_of(path)
    lines = (line for block in read_blocks(path) for line in block.splitlines())
    start = b""
    for number, line in enumerate(lines, 1):
        start = start or line
        try:
            text = line.decode()
        except UnicodeDecodeError:
            kind = foreign_kind(start)
            raise ThresherError(f"{name} is {kind}" if kind else f"{name}:{number}: {NOT_UTF8}") from None
        yield f"{name}:{number}", text


def entry_of(line: str) -> str:
    """Empty for a blank line or a comment."""
    text = line.replace("\t", " ").strip()
    entry = text.partition(" #")[0].rstrip(",; ").strip('"“”\ufeff\u200b ')
    return "" if entry.startswith(("#", "```")) else entry
