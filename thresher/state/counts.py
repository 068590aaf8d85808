"""Term frequencies by hash, with a cap on their number.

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
    hashes: Hashes  # sorted
    counts: Counts

    @classmethod
    def empty(cls) -> "TermCounts":
        return cls.from_bytes(b"")

    @classmethod
    def from_bytes(cls, data: bytes | bytearray) -> "TermCounts":
        """A bytearray is not copied."""
        buffer = data if isinstance(data, bytearray) else bytearray(data)
        hashes, counts = np.frombuffer(buffer, np.uint32).reshape(2, -1)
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
    """Add sorted hashes to the counts. It has no branches, which would be mispredicted half the time."""
    new_hashes = np.empty(len(more) + 1, np.int64)
    new_counts = np.zeros(len(more) + 1, np.float32)
    distinct = 0
    for i in range(len(more)):
        new_hashes[np.uint64(distinct)] = more[i]
        new_counts[np.uint64(distinct)] += 1
        distinct += i + 1 == len(more) or more[i] != more[i + 1]
    new_hashes[distinct] = 1 << 32  # a sentinel, which sorts after every hash
    all_hashes = np.empty(len(hashes) + distinct, np.uint32)
    all_counts = np.empty(len(hashes) + distinct, np.float32)
    old = new = size = np.uint64(0)  # an unsigned index needs no check of its sign
    while old < len(hashes):
        old_hash = np.int64(hashes[old])
        new_hash = new_hashes[new]
        takes_old = old_hash <= new_hash
        takes_new = new_hash <= old_hash
        all_hashes[size] = min(old_hash, new_hash)
        all_counts[size] = counts[old] * np.float32(takes_old) + new_counts[new] * np.float32(takes_new)
        old += np.uint64(takes_old)
        new += np.uint64(takes_new)
        size += np.uint64(1)
    for rest in range(np.int64(new), distinct):
        all_hashes[size] = new_hashes[rest]
        all_counts[size] = new_counts[rest]
        size += np.uint64(1)
    return all_hashes[:size], all_counts[:size]


@kernel
def places_in(vocabulary: Hashes, hashes: Hashes) -> NDArray[np.int64]:
    """Where each hash stands in a sorted vocabulary, or -1.

    The binary searches advance in a batch, so that none waits for memory.

    >>> places_in(np.array([3, 7, 9], np.uint32), np.array([9, 4, 3], np.uint32)).tolist()
    [2, -1, 0]
    """
    places = np.zeros(len(hashes), np.int64)
    span = len(vocabulary)
    while span > 1:
        half = span // 2
        for i in range(len(hashes)):
            places[i] += half * (vocabulary[np.uint64(places[i] + half)] <= hashes[i])
        span -= half
    for i in range(len(hashes)):
        places[i] = places[i] if span and vocabulary[np.uint64(places[i])] == hashes[i] else -1
    return places


@kernel
def look_up(vocabulary: Hashes, hashes: Hashes, counts: Counts) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Where counted terms stand in a sorted vocabulary, and their counts. Other terms are left out."""
    places = places_in(vocabulary, hashes)
    kept = np.empty(len(hashes))
    size = np.uint64(0)
    for i in range(len(hashes)):
        places[size] = places[i]
        kept[size] = counts[i]
        size += np.uint64(places[i] >= 0)
    return places[:size], kept[:size]


@kernel
def prune(hashes: Hashes, counts: Counts, cap: int) -> tuple[Hashes, Counts]:
    """Keep the `cap` highest counts. Among equals the lowest hashes stay, so that those are a fair sample."""
    if len(hashes) <= cap:
        return hashes, counts
    least = _least_of_top(counts, cap)
    ties = cap - _above(counts, least)
    kept_hashes = np.empty(cap, np.uint32)
    kept_counts = np.empty(cap, np.float32)
    size = 0
    for i in range(len(hashes)):
        if counts[i] > least or (counts[i] == least and ties > 0):
            ties -= counts[i] == least
            kept_hashes[size] = hashes[i]
            kept_counts[size] = counts[i]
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
