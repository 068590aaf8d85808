"""Files that belong together: those of a zip or tar archive, and those of one folder on disk."""

import io
import itertools
import posixpath
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from thresher.errors import ThresherError
from thresher.files.chunks import CutShort, FilePath, is_pipe, name_of, read_chunks, unpacked_chunks
from thresher.files.tar import ENDS_EARLY, MemberIndex, list_tar

_ZIP = b"PK\x03\x04"
_TAR_MARK_AT = 257
_ENCRYPTED = 1  # among a zip member's flags
_WORKBOOK = re.compile(r"xl/workbook\.(xml|bin)|content\.xml|word/document\.xml")
_HIDDEN = re.compile(r"(^|/)(\.(?!\./)|__MACOSX/)")


class Folder(NamedTuple):
    """The files beside one that is being read. By default there are none."""

    names: Callable[[], Collection[str]] = tuple
    chunks: Callable[[str], Iterator[bytes]] = lambda _: iter(())


def folder_of(path: FilePath) -> Folder:
    parent = Path(path).parent

    def names() -> list[str]:
        return [] if is_pipe(path) else sorted(file.name for file in parent.iterdir() if file.is_file())

    return Folder(names, lambda name: read_chunks(parent / name))


def is_container(start: bytes) -> bool:
    return start.startswith(_ZIP) or start.startswith((b"ustar\0", b"ustar  \0"), _TAR_MARK_AT)


class Container:
    """An archive's members, by their paths in it. Nothing is ever written to those paths.

    `damage` is for the reader to raise, once it has read the members that came before it.
    """

    def __init__(self, name: str, index: MemberIndex, damage: CutShort | None = None) -> None:
        self.name = name
        self.damage = damage or (CutShort(name, index.damage, "the archive") if index.damage else None)
        self._cut = index.cut and posixpath.normpath(index.cut)
        self._members = {posixpath.normpath(path): opener for path, opener in index.members.items()}
        self.paths = list(self._members)

    def visible_paths(self) -> list[str]:
        """Without the hidden files that systems add. A workbook is a zip file too, and is refused."""
        if any(map(_WORKBOOK.fullmatch, self.paths)):
            raise ThresherError(f"{self.name} is a workbook or a document; save it as CSV")
        return [path for path in self.paths if not _HIDDEN.search(path)]

    def chunks(self, path: str) -> Iterator[bytes]:
        """A member's bytes, unpacked if it is itself compressed."""
        name = f"{self.name}/{path}"
        try:
            with self._members[path]() or io.BytesIO() as file:
                yield from unpacked_chunks(name, file.read)
        except ThresherError:
            raise
        except Exception as error:  # each method of compression has its own
            raise CutShort(name, error) from error
        if path == self._cut:
            raise CutShort(name, ENDS_EARLY, "the file")

    def folder_of(self, path: str) -> Folder:
        parent = posixpath.dirname(path)
        names = [posixpath.basename(each) for each in self.paths if posixpath.dirname(each) == parent]
        return Folder(lambda: names, lambda name: self.chunks(posixpath.join(parent, name)))


@contextmanager
def open_container(name: str, chunks: Iterable[bytes], path: FilePath | None) -> Iterator[Container]:
    """One that is no plain zip file at `path` is copied to a temporary file, since members are read out of order."""
    with ExitStack() as stack:
        file: IO[bytes]
        damage = None
        if path and _is_plain_zip(path):
            file = stack.enter_context(Path(path).open("rb"))
        else:
            file = stack.enter_context(tempfile.TemporaryFile())
            try:
                file.writelines(chunks)
            except CutShort as error:
                damage = error
        file.seek(0)
        try:
            index = _list_zip(name, file) if file.read(len(_ZIP)) == _ZIP else list_tar(file)
        except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError, ValueError) as error:
            raise ThresherError(f"{name}: the archive is cut short or damaged ({error})") from None
        yield Container(name, index, damage)


def read_only_file(path: FilePath) -> Iterator[bytes]:
    """A file's bytes; if it is an archive, those of its only file. One of several files is refused."""
    chunks = read_chunks(path)
    first = next(chunks, b"")
    chunks = itertools.chain([first], chunks)
    if not is_container(first):
        yield from chunks
        return
    with open_container(name_of(path), chunks, path) as container:
        paths = container.visible_paths()
        if len(paths) != 1:
            raise ThresherError(
                f"{container.name} is an archive of {len(paths):,} files; unpack it, and give one of them"
            )
        yield from container.chunks(paths[0])
        if container.damage:
            raise container.damage


def _is_plain_zip(path: FilePath) -> bool:
    if str(path) == "-" or is_pipe(path):
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_ZIP)) == _ZIP


def _list_zip(name: str, file: IO[bytes]) -> MemberIndex:
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise ThresherError(f"{name} is locked with a password; unpack it first")
    return MemberIndex({member.filename: partial(archive.open, member) for member in members})
