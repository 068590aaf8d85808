"""A file that is written whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import BinaryIO

from thresher.errors import ThresherError

_OPENERS = {".gz": "isal.igzip:open", ".bz2": "bz2:open", ".xz": "lzma:open", ".zst": "thresher.files.zstd:zstd.open"}


@contextmanager
def whole_file(path: Path, *, compress: bool = True) -> Iterator[BinaryIO]:
    """Write beside the file, and put the result in its place at the end. It is compressed as its name says, or not."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise ThresherError(f"{path} cannot be written: there is no folder {path.parent}")
    opener = _OPENERS.get(path.suffix.lower()) if compress else None
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        partial = Path(folder, path.name)  # gzip keeps this name, and archivers unpack to it
        with resolve_name(opener or "io:open")(partial, "wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
