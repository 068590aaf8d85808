"""Notices that `log.db` has been put back from a backup, so that nothing made from its later records is used again.

A view, a store or a frontier cannot tell by itself: once new records have come, it is no longer ahead of the log.
"""

import logging
import shutil
from contextlib import suppress

from thresher.log.embedded.database import LogDatabase
from thresher.system.sqlite import transaction

logger = logging.getLogger(__name__)

_MARK_BYTES = 8


class HighWaterMark:
    """How many records the log has been given, in a file beside it. It may lag, and never leads."""

    def __init__(self, file: LogDatabase, identity: str) -> None:
        self._file = file
        self._identity = identity
        self._folder = file.path.parent
        self._path = self._folder / "locks" / f"{identity}.mark"

    def update(self) -> None:
        """After a commit. The file is written over in place, since truncating it would make the disk wait."""
        with suppress(OSError):
            self._path.touch()
            with self._path.open("r+b") as mark:
                mark.write(self._file.appended().to_bytes(_MARK_BYTES))

    def discard_copies_if_ahead(self) -> None:
        if self._is_ahead():
            with transaction(self._file.db):  # another process may be at it
                if self._is_ahead():
                    self._discard_copies()

    def _is_ahead(self) -> bool:
        with suppress(OSError):
            return int.from_bytes(self._path.read_bytes()) > self._file.appended()
        return False

    def _discard_copies(self) -> None:
        """All that is made from a log is named after it."""
        logger.warning("%s is older than the files beside it. They are rebuilt from it.", self._file.path)
        shutil.rmtree(self._folder / "state" / self._identity, ignore_errors=True)
        for path in self._folder.glob(f"*-{self._identity}*"):
            path.unlink()
        self._path.unlink()
