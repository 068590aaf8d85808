"""How often each term came, by hash and under a cap.

Adding is exact. Only `pruned` and `scaled` lose anything, and callers do both at fixed record counts,
so that an aggregate never depends on where batches end.

>>> terms = TermCounts.empty().plus(np.array([7, 3, 7, 9], np.uint32)).plus(np.array([9, 9], np.uint32))
>>> terms.hashes.tolist(), terms.counts.tolist(), terms.pruned(2).hashes.tolist()
([3, 7, 9], [1.0, 2.0, 3.0], [7, 9])
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Counts = NDArray[np.float32]


class TermCounts(NamedTuple):
    hashes: Hashes  # rising
    counts: Counts

    @classmethod
    def empty(cls) -> "TermCounts":
        return cls.from_bytes(b"")

    @classmethod
    def from_bytes(cls, data: bytes) -> "TermCounts":
        hashes, counts = np.frombuffer(bytearray(data), np.uint32).reshape(2, -1)
        return cls(hashes, counts.view(np.float32))

    def to_bytes(self) -> bytes:
        return self.hashes.tobytes() + self.counts.tobytes()

    def plus(self, hashes: Hashes) -> "TermCounts":
        """With one more for each hash, in any order and with repeats."""
        return TermCounts(*merge(self.hashes, self.counts, np.sort(hashes)))

    def pruned(self, cap: int) -> "TermCounts":
        """The `cap` most frequent terms."""
        return TermCounts(*prune(self.hashes, self.counts, cap))

    def scaled(self, factor: float) -> "TermCounts":
        return TermCounts(self.hashes, self.counts * np.float32(factor))


@njit(cache=True, nogil=True)
def merge(hashes: Hashes, counts: Counts, more: Hashes) -> tuple[Hashes, Counts]:
    """Count sorted hashes in."""
    all_hashes, all_counts = np.empty(len(hashes) + len(more), np.uint32), np.empty(len(hashes) + len(more), np.float32)
    old = new = size = 0
    while old < len(hashes) or new < len(more):
        if new == len(more) or (old < len(hashes) and hashes[old] <= more[new]):
            term, count = hashes[old], np.float64(counts[old])
            old += 1
        else:
            term, count = more[new], np.float64(0)
        while new < len(more) and more[new] == term:
            new, count = new + 1, count + 1
        all_hashes[size], all_counts[size] = term, count
        size += 1
    return all_hashes[:size], all_counts[:size]


@njit(cache=True, nogil=True)
def prune(hashes: Hashes, counts: Counts, cap: int) -> tuple[Hashes, Counts]:
    """Keep the `cap` highest counts. Among equals the lowest hashes stay, so that those are a fair sample."""
    if len(hashes) <= cap:
        return hashes, counts
    least = _least_of_top(counts, cap)
    ties = cap - _above(counts, least)
    kept_hashes, kept_counts, size = np.empty(cap, np.uint32), np.empty(cap, np.float32), 0
    for i in range(len(hashes)):
        if counts[i] > least or (counts[i] == least and ties > 0):
            ties -= counts[i] == least
            kept_hashes[size], kept_counts[size] = hashes[i], counts[i]
            size += 1
    return kept_hashes, kept_counts


@njit(cache=True, nogil=True)
def _least_of_top(counts: Counts, cap: int) -> float:
    """The `cap`th highest count, found bit by bit: positive floats are ordered as their bits are."""
    bits = np.zeros(1, np.int32)
    for bit in range(30, -1, -1):
        bits[0] += (1 << bit) - 1
        bits[0] += 1 if _above(counts, bits.view(np.float32)[0]) >= cap else 1 - (1 << bit)
    return bits.view(np.float32)[0]  # type: ignore[no-any-return]


@njit(cache=True, nogil=True)
def _above(counts: Counts, limit: float) -> int:
    found = 0
    for i in range(len(counts)):
        found += counts[i] > limit
    return found
