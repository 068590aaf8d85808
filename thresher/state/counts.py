"""How often each term came, by hash and under a cap.

Adding is exact. Only `pruned` and `scaled` lose anything, and callers do both at fixed record counts,
so that an aggregate never depends on where batches end.

>>> terms = TermCounts.empty().plus(np.array([7, 3, 7, 9], np.uint32)).plus(np.array([9, 9], np.uint32))
>>> terms.hashes.tolist(), terms.counts.tolist(), terms.pruned(2).hashes.tolist()
([3, 7, 9], [1.0, 2.0, 3.0], [7, 9])
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel

Hashes = NDArray[np.uint32]
Counts = NDArray[np.float32]


class TermCounts(NamedTuple):
    hashes: Hashes  # rising
    counts: Counts

    @classmethod
    def empty(cls) -> "TermCounts":
        return cls.from_bytes(b"")

    @classmethod
    def from_bytes(cls, data: bytes | bytearray) -> "TermCounts":
        """A bytearray is not copied."""
        hashes, counts = np.frombuffer(data if isinstance(data, bytearray) else bytearray(data), np.uint32).reshape(
            2, -1
        )
        return cls(hashes, counts.view(np.float32))

    def to_bytes(self) -> bytes:
        return b"".join((self.hashes.data, self.counts.data))

    def plus(self, hashes: Hashes) -> "TermCounts":
        """With one more for each hash, in any order and with repeats."""
        return TermCounts(*merge(self.hashes, self.counts, np.sort(hashes)))

    def pruned(self, cap: int) -> "TermCounts":
        """The `cap` most frequent terms."""
        return TermCounts(*prune(self.hashes, self.counts, cap))

    def scaled(self, factor: float) -> "TermCounts":
        return TermCounts(self.hashes, self.counts * np.float32(factor))


@kernel
def merge(hashes: Hashes, counts: Counts, more: Hashes) -> tuple[Hashes, Counts]:
    """Count sorted hashes in. Each step goes by arithmetic: a branch would be wrongly predicted half the time."""
    distinct, times, kinds = np.empty(len(more) + 1, np.int64), np.zeros(len(more) + 1, np.float32), 0
    for i in range(len(more)):
        distinct[np.uint64(kinds)] = more[i]
        times[np.uint64(kinds)] += 1
        kinds += i + 1 == len(more) or more[i] != more[i + 1]
    distinct[kinds] = 1 << 32  # after every hash
    all_hashes, all_counts = np.empty(len(hashes) + kinds, np.uint32), np.empty(len(hashes) + kinds, np.float32)
    old = new = size = np.uint64(0)  # an unsigned index needs no check of its sign
    while old < len(hashes):
        held, given = np.int64(hashes[old]), distinct[new]
        all_hashes[size] = min(held, given)
        all_counts[size] = counts[old] * np.float32(held <= given) + times[new] * np.float32(given <= held)
        old, new, size = old + np.uint64(held <= given), new + np.uint64(given <= held), size + np.uint64(1)
    for rest in range(np.int64(new), kinds):
        all_hashes[size], all_counts[size] = distinct[rest], times[rest]
        size += np.uint64(1)
    return all_hashes[:size], all_counts[:size]


@kernel
def places_in(rising: Hashes, hashes: Hashes) -> NDArray[np.int64]:
    """Where each hash stands among rising ones, or -1. The binary searches go abreast, so that none waits for memory.

    >>> places_in(np.array([3, 7, 9], np.uint32), np.array([9, 4, 3], np.uint32)).tolist()
    [2, -1, 0]
    """
    places, span = np.zeros(len(hashes), np.int64), len(rising)
    while span > 1:
        half = span // 2
        for i in range(len(hashes)):
            places[i] += half * (rising[np.uint64(places[i] + half)] <= hashes[i])
        span -= half
    for i in range(len(hashes)):
        places[i] = places[i] if span and rising[np.uint64(places[i])] == hashes[i] else -1
    return places


@kernel
def look_up(vocabulary: Hashes, hashes: Hashes, counts: Counts) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Where counted terms stand in a rising vocabulary, and their counts. Other terms are left out."""
    places, kept, size = places_in(vocabulary, hashes), np.empty(len(hashes)), np.uint64(0)
    for i in range(len(hashes)):
        places[size], kept[size] = places[i], counts[i]
        size += np.uint64(places[i] >= 0)
    return places[:size], kept[:size]


@kernel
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


@kernel
def _least_of_top(counts: Counts, cap: int) -> float:
    """The `cap`th highest count, found bit by bit: positive floats are ordered as their bits are."""
    bits = np.zeros(1, np.int32)
    for bit in range(30, -1, -1):
        bits[0] += (1 << bit) - 1
        bits[0] += 1 if _above(counts, bits.view(np.float32)[0]) >= cap else 1 - (1 << bit)
    return bits.view(np.float32)[0]  # type: ignore[no-any-return]


@kernel
def _above(counts: Counts, limit: float) -> int:
    found = 0
    for i in range(len(counts)):
        found += counts[i] > limit
    return found
