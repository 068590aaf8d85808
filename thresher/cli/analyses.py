"""Running an analysis without the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_gc() -> Iterator[None]:
    """An analysis makes millions of small objects and few cycles. Looking for cycles would be 40% of its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
