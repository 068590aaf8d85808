"""A file's bytes: compressed or not, on disk or on standard input (`-`)."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from thresher.errors import ThresherError
from thresher.files.compression import DamagedStream, unpacked

CHUNK_BYTES = 1 << 20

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
