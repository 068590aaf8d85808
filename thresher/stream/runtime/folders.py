"""The folders in which a worker keeps its stores. Each is locked while it is in use."""

import itertools
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from thresher.log import TOMBSTONE_SECONDS
from thresher.state.store import Store


class StoreFolders:
    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._locks: dict[Path, BaseFileLock] = {}

    def claim(self, name: str) -> Path:
        """A frozen worker that shares our data directory may still hold the usual folder."""
        paths = (self._parent / (name + "+" * others) for others in itertools.count())
        return next(filter(self._lock, paths))

    def release(self, path: Path) -> None:
        self._locks.pop(path).release()

    def remove_unused(self) -> None:
        """A store whose partition has moved to another machine would keep what has been erased since."""
        before = time.time() - TOMBSTONE_SECONDS
        for path in self._parent.glob("*/"):
            with suppress(FileNotFoundError):
                if path not in self._locks and path.stat().st_mtime < before and self._lock(path):
                    Store.destroy(path)
                    self.release(path)

    def _lock(self, path: Path) -> bool:
        lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        with suppress(TimeoutError):
            lock.acquire(blocking=False)
            self._locks[path] = lock
        return lock.is_locked
