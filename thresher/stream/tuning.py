"""Settings for a process that is all ours. A library call never makes them in its caller's."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SINGLE_THREADED = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # idle BLAS threads spin
_MALLOC_OPTIONS = {-1: 48 << 20, -3: 16 << 20}  # glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD
_BLAS = "scipy.linalg.cython_blas"


def tune_process() -> None:
    """Before numpy is loaded. Memory that one page or batch frees is kept for the next, which spares page faults."""
    os.environ.update(_SINGLE_THREADED | os.environ)
    if platform.libc_ver()[0] == "glibc":
        for option in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(*option)


@contextmanager
def loading_numba() -> Iterator[None]:
    """Around its first use. It would load all of scipy.linalg to look for BLAS, which no kernel of ours uses."""
    tune_process()
    gc.set_threshold(100_000)
    if hidden := _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[_BLAS]
