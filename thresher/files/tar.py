"""The members of a tar file, up to any cut or damage. `tarfile` takes a bad header for the end, and says nothing."""

import io
import tarfile
from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple

ENDS_EARLY = "it ends too early"
_READ_BYTES = 1 << 20

Opener = Callable[[], IO[bytes] | None]


class MemberIndex(NamedTuple):
    """An archive's members, by their paths."""

    members: dict[str, Opener]
    damage: str | None = None  # why there may have been more
    cut: str | None = None  # the member of which only the start is there


def list_tar(file: IO[bytes]) -> MemberIndex:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    archive = tarfile.TarFile(fileobj=file)
    members: dict[str, Opener] = {}
    try:
        for member in filter(tarfile.TarInfo.isfile, archive):
            members[member.name] = partial(archive.extractfile, member)
            if member.offset_data + member.size > size and not member.issparse():
                member.size = size - member.offset_data
                return MemberIndex(members, ENDS_EARLY, member.name)
    except tarfile.TarError as error:
        return MemberIndex(members, str(error))
    return MemberIndex(members, _damage_after(file, archive.offset, size))


def _damage_after(file: IO[bytes], end: int, size: int) -> str | None:
    """A whole tar file has blocks of zeros after its last member, and nothing else."""
    if size - end < tarfile.BLOCKSIZE:
        return ENDS_EARLY
    file.seek(end)
    if any(chunk.strip(b"\0") for chunk in iter(partial(file.read, _READ_BYTES), b"")):
        return f"what follows byte {end:,} is not read"
    return None
