"""Noticing that the data directory has been replaced under a running server."""

import os
import time
from contextlib import suppress
from pathlib import Path

from thresher.errors import ThresherError

_QUIET_SECONDS = 0.5
_PATIENT_SECONDS = 2


class DataAway(ThresherError):
    """The data has been removed, or is still being copied in."""


class OpenFiles:
    """The databases that the server holds open. An open file keeps its inode, so a new one cannot pass for it."""

    def __init__(self, log_file: Path, view_file: Path) -> None:
        self._log_file = log_file
        self._inodes = {path: _inode(path) for path in (log_file, view_file)}

    def are_in_place(self) -> bool:
        return all(_inode(path) == inode for path, inode in self._inodes.items())

    def wait_for_new_ones(self) -> None:
        """Raises DataAway if they do not come soon.

        Opening too early would do harm: a new directory would catch the `mv` that was to replace it, and SQLite
        would write to a file that is half copied, or make new ones in a directory that is half removed.
        """
        data = self._log_file.parent
        noticed = time.time()
        deadline = time.monotonic() + _PATIENT_SECONDS
        while self._log_file.exists() or not self._inodes[self._log_file]:
            if abs(time.time() - max(noticed, _last_change(data))) >= _QUIET_SECONDS:
                return
            if time.monotonic() > deadline:
                raise DataAway(f"The data in {data} is being replaced.")
            time.sleep(_QUIET_SECONDS / 5)
        raise DataAway(f"The data in {data} has been removed.")


def _inode(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        found = path.stat()
        return found.st_dev, found.st_ino
    return None


def _last_change(data: Path) -> float:
    """Of the files that a copy writes and a running crawl or ingest seldom does."""
    times = [0.0]
    for folder, _, names in os.walk(data):
        for path in (Path(folder, name) for name in names):
            if path.parent.name != "locks" and not path.name.endswith(("-wal", "-shm")):
                with suppress(FileNotFoundError):
                    times.append(path.stat().st_ctime)
    return max(times)
