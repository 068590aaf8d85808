"""Settings for a process that is all ours. A library call never makes them in its caller's."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SINGLE_THREADED = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # idle BLAS threads spin
_MALLOC_OPTIONS = {-1: 24 << 20, -3: 8 << 20, -8: 1}  # glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX
_UNUSED = ("scipy.linalg.cython_blas", "cffi", "yaml")


def tune_process() -> None:
    """Before numpy is loaded. Memory that a page or a batch frees is kept for the next, in whichever thread."""
    os.environ.update(_SINGLE_THREADED | os.environ)
    if platform.libc_ver()[0] == "glibc":
        for option in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(*option)


@contextmanager
def loading_numba() -> Iterator[None]:
    """Around its first use. It would load libraries that no kernel of ours uses, all of scipy.linalg among them."""
    tune_process()
    gc.set_threshold(100_000)
    hidden = dict.fromkeys(name for name in _UNUSED if name not in sys.modules)
    sys.modules.update(hidden)  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
