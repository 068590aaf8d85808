"""Settings for a process that is all ours. A library call never makes them in its caller's."""

import atexit
import ctypes
import gc
import os
import platform
from functools import cache

_SINGLE_THREADED = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # idle BLAS threads spin
_MALLOC_OPTIONS = {-1: 24 << 20, -3: 8 << 20, -8: 1}  # glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX
_YOUNG_OBJECTS = 20_000  # between collections. At Python's 700, collecting takes much of the time of the imports.


def tune_process() -> None:
    """Before numpy is loaded. Memory that a page or a batch frees is kept for the next, in whichever thread."""
    os.environ.update(_SINGLE_THREADED | os.environ)
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or Python would search all of numba for cycles on its way out, for 0.1 s
    if glibc := _glibc():
        for option in _MALLOC_OPTIONS.items():
            glibc.mallopt(*option)


def release_free_memory() -> None:
    """After much has been freed. Python keeps its small objects apart, and could not use that room for them."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune_for_crawling() -> None:
    """Once Scrapy is loaded, so that the collector does not go through all of it again and again."""
    gc.freeze()


def tune_for_processing() -> None:
    """A processor makes many small objects and next to no cycles."""
    tune_process()
    gc.set_threshold(100_000)
