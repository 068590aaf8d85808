"""Files as people keep them: compressed or not, with any line ends, on disk or on standard input (`-`)."""

import codecs
import itertools
import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from thresher.errors import ThresherError
from thresher.files.compression import DamagedStream, unpacked

CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 32 << 20
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"

FilePath = str | Path


class CutShort(ThresherError):
    """A compressed file or an archive is truncated or damaged. All that came before the damage has been given."""

    def __init__(self, path: FilePath, cause: object, what: str = "the compressed data") -> None:
        self.place = name_of(path)
        self.cause = f"{what} is cut short or damaged ({cause})"
        super().__init__(f"{self.place}: {self.cause}")


def _is_standard_input(path: FilePath) -> bool:
    return str(path) == "-"


def name_of(path: FilePath) -> str:
    """A file as messages name it."""
    return "standard input" if _is_standard_input(path) else str(path)


def is_pipe(path: FilePath) -> bool:
    """Whether its bytes may be slow to come."""
    found = os.fstat(sys.stdin.fileno()) if _is_standard_input(path) else Path(path).stat()
    return not stat.S_ISREG(found.st_mode)


def _opened(path: FilePath) -> BinaryIO:
    """With no buffer, so that a read from a pipe gives what has come."""
    return open(sys.stdin.fileno(), "rb", 0, closefd=False) if _is_standard_input(path) else Path(path).open("rb", 0)


def read_chunks(path: FilePath) -> Iterator[bytes]:
    """A file's bytes; a pipe's as they arrive. Gzip, bzip2, xz and zstd are known by their content, and unpacked."""
    with _opened(path) as file:
        yield from unpacked_chunks(path, file.read, 1 if is_pipe(path) else CHUNK_BYTES)


def unpacked_chunks(path: FilePath, read: Callable[[int], bytes], enough: int = CHUNK_BYTES) -> Iterator[bytes]:
    """The same for a file that is open. Each chunk but the last has at least `enough` bytes."""
    parts = []
    size = 0
    try:
        for part in unpacked(read, CHUNK_BYTES):
            parts.append(part)
            size += len(part)
            if size >= enough:
                yield b"".join(parts)
                parts = []
                size = 0
    except DamagedStream as error:
        yield b"".join(parts)
        raise CutShort(path, error) from error
    yield b"".join(parts)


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
    """A text file in blocks of whole lines of UTF-8."""
    return whole_lines(with_last_line(as_utf8(read_chunks(path))))


def read_list(path: FilePath) -> Iterator[tuple[str, str]]:
    """The place (`file:line`) and text of each entry of a list, such as seeds or trusted hosts.

    An entry is a line without its padding, its quotes and the empty cells that a spreadsheet adds. Blank lines
    and comments, which start with `#` at the start of a line or after a space, are left out.
    """
    name = name_of(path)
    lines = (line for block in read_blocks(path) for line in block.splitlines())
    for number, line in enumerate(lines, 1):
        try:
            text = line.decode().replace("\t", " ").strip()
        except UnicodeDecodeError:
            raise ThresherError(f"{name}:{number}: {NOT_UTF8}") from None
        entry = text.partition(" #")[0].rstrip(",; ").strip('"“”\ufeff\u200b ')
        if entry and not entry.startswith(("#", "```")):
            yield f"{name}:{number}", entry
