"""The floor of free disk: at it, whoever wants to write pauses and says so."""

import errno
import logging
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

import apsw

from thresher.settings import Settings

T = TypeVar("T")
logger = logging.getLogger(__name__)


def has_room(settings: Settings) -> bool:
    return shutil.disk_usage(settings.data).free >= settings.min_free_mb << 20


def with_room(settings: Settings, write: Callable[[], T]) -> T:
    """Run an all-or-nothing write once there is room, and again if the disk fills under it."""
    said = False
    while True:
        try:
            if has_room(settings):
                return write()
        except (apsw.FullError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENOSPC:
                raise
        if not said:
            logger.warning("Paused until %s has %d MB free (min_free_mb).", settings.data, settings.min_free_mb)
            said = True
        time.sleep(0.5)
