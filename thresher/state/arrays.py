"""Type aliases for arrays, and helpers for sorting arrays into groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]
Numbers = NDArray[np.uint32]
Ints = NDArray[np.integer[Any]]  # of any width
Arrays = dict[str, NDArray[Any]]  # by name, as a model file holds them


def floats_of(values: Sequence[float | None]) -> Floats:
    """With NaN for None, which numpy is slow to convert one by one.

    >>> floats_of([2, None]).tolist(), floats_of([None]).tolist()
    ([2.0, nan], [nan])
    """
    if values and values[0] is None and values.count(None) == len(values):
        return np.full(len(values), np.nan)
    return np.fromiter(values, float, len(values))


def paired(high: NDArray[Any], low: NDArray[Any]) -> NDArray[np.uint64]:
    """Two 32-bit numbers as one, to sort or match by both."""
    pairs = np.empty((len(high), 2), "<u4")
    pairs[:, 0] = low
    pairs[:, 1] = high
    return pairs.view("<u8").ravel()


def halves(pairs: NDArray[np.uint64]) -> tuple[Numbers, Numbers]:
    """What `paired` was given."""
    both = pairs.view("<u4")
    return both[1::2], both[::2]


def among(hashes: NDArray[Any], wanted: NDArray[Any]) -> Flags:
    """`np.isin` for many hashes and a few that are wanted. A Bloom filter spares it from sorting them all.

    >>> among(np.array([7, 8, 7 + (1 << 16)]), np.array([7])).tolist()
    [True, False, False]
    """
    may_be_wanted = np.zeros(1 << 16, bool)
    may_be_wanted[wanted.astype(np.uint16)] = True
    found: Flags = may_be_wanted.take(hashes.astype(np.uint16))
    candidates = np.flatnonzero(found)
    if len(candidates):
        ordered = np.sort(wanted)
        places = ordered.searchsorted(hashes[candidates]) % len(ordered)
        found[candidates] = ordered[places] == hashes[candidates]
    return found


def changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a run of equal values starts.

    >>> changes(np.array([3, 3, 4])).tolist()
    [True, False, True]
    """
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
