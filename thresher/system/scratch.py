"""Folders for a command's working copy of the data. They lie in the data directory, so that erasure reaches them."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

_SCRATCH = "state/scratch"  # other names in the data directory may be the user's


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """An empty one, which is removed after the block."""
    remove_abandoned(data)
    for number in itertools.count():
        folder = data / _SCRATCH / str(number)
        try:
            held = _lock_of(data, folder).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            shutil.rmtree(folder, ignore_errors=True)  # its last user may have been killed a moment ago
            folder.mkdir(parents=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
        return


def remove_abandoned(data: Path) -> None:
    """Those of commands that were killed."""
    for folder in data.glob(f"{_SCRATCH}/*"):
        with suppress(Timeout), _lock_of(data, folder).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)


def _lock_of(data: Path, folder: Path) -> BaseFileLock:
    return FileLock(data / "locks" / f"scratch-{folder.name}.lock")
