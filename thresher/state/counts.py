"""Term frequencies by hash, with a cap on their number.

Adding is exact. Only `pruned` and `scaled` lose anything, and callers do both at fixed record counts,
so that an aggregate never depends on where batches end.

>>> terms = TermCounts.empty().plus(np.array([7, 3, 7, 9], np.uint32)).plus(np.array([9, 9], np.uint32))
>>> terms.hashes.tolist(), terms.counts.tolist(), terms.pruned(2).hashes.tolist()
([3, 7, 9], [1.0, 2.0, 3.0], [7, 9])
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Floats, Indices, halves, paired
from thresher.system.kernels import inlined, kernel

Hashes = NDArray[np.uint32]
Counts = NDArray[np.float32]

_ONE = np.uint64(1)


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

    @classmethod
    def sum_of(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        hashes = np.concatenate([part.hashes for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        pairs = paired(hashes, counts.view(np.uint32))
        pairs.sort()
        hashes, count_bits = halves(pairs)
        return cls(*_sum_runs(hashes, count_bits.view(np.float32)))

    def pruned(self, cap: int) -> "TermCounts":
        """The `cap` most frequent terms. Among equals the lowest hashes stay, which are a fair sample."""
        if len(self.hashes) <= cap:
            return self
        least = np.sort(self.counts)[-cap]
        return TermCounts(*_most_frequent(*self, least, cap))

    def likeness(self, other: "TermCounts") -> float:
        """The Bhattacharyya coefficient: 1 for the same shares of the same terms, and 0 with no term in common."""
        places, counts = look_up(other.hashes, *self)
        shared = np.sqrt(counts * other.counts[places]).sum()
        return float(shared / np.sqrt(self.counts.sum() * other.counts.sum())) if shared else 0.0

    def scaled(self, factor: float) -> "TermCounts":
        return TermCounts(self.hashes, self.counts * np.float32(factor))


@kernel
def merge(hashes: Hashes, counts: Counts, more: Hashes) -> tuple[Hashes, Counts]:
    """Add sorted hashes, which may repeat, to the counts."""
    all_hashes = np.empty(len(hashes) + len(more), np.uint32)
    all_counts = np.empty(len(hashes) + len(more), np.float32)
    old = size = np.uint64(0)  # an unsigned index needs no check of its sign
    for term in more:
        while old < len(hashes) and hashes[old] <= term:
            all_hashes[size] = hashes[old]
            all_counts[size] = counts[old]
            old += _ONE
            size += _ONE
        if not size or all_hashes[size - _ONE] != term:
            all_hashes[size] = term
            all_counts[size] = 0
            size += _ONE
        all_counts[size - _ONE] += 1
    for rest in range(old, np.uint64(len(hashes))):
        all_hashes[size] = hashes[rest]
        all_counts[size] = counts[rest]
        size += _ONE
    return all_hashes[:size], all_counts[:size]


@kernel
def _sum_runs(hashes: Hashes, counts: Counts) -> tuple[Hashes, Counts]:
    """Each of some sorted hashes once, with the total of its counts."""
    distinct = np.empty(len(hashes), np.uint32)
    totals = np.zeros(len(hashes), np.float32)
    size = np.uint64(0)
    for i in range(len(hashes)):
        size += np.uint64(i == 0 or hashes[i] != hashes[i - 1])
        distinct[size - _ONE] = hashes[i]
        totals[size - _ONE] += counts[i]
    return distinct[:size], totals[:size]


@kernel
def _most_frequent(hashes: Hashes, counts: Counts, least: float, cap: int) -> tuple[Hashes, Counts]:
    """Those counted more than `least`, and up to `cap` the first of those counted just so often."""
    ties = cap
    for count in counts:
        ties -= count > least
    kept_hashes = np.empty(cap + 1, np.uint32)
    kept_counts = np.empty(cap + 1, np.float32)
    size = np.uint64(0)
    for i, count in enumerate(counts):
        kept_hashes[size] = hashes[i]
        kept_counts[size] = count
        ties -= count == least
        size += np.uint64((count > least) | ((count == least) & (ties >= 0)))
    return kept_hashes[:size], kept_counts[:size]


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
def totals_by(keys: NDArray[np.integer], counts: Floats, limit: int) -> tuple[Indices, Floats]:
    """The distinct keys, which must be under `limit`, in order, and the total of each one's counts.

    Nothing is sorted: a key's place is the number of lower keys in a bitmap of them all.

    >>> [array.tolist() for array in totals_by(np.array([70, 3, 70]), np.array([1.0, 2.0, 4.0]), 100)]
    [[3, 70], [2.0, 5.0]]
    """
    bitmap = np.zeros(limit // 64 + 1, np.int64)
    for key in keys:
        bitmap[key >> 6] |= 1 << (key & 63)
    keys_before = np.empty(len(bitmap), np.int64)
    size = 0
    for block in range(len(bitmap)):
        keys_before[block] = size
        size += _bits_in(bitmap[block])
    distinct = np.empty(size, np.int64)
    totals = np.zeros(size)
    for i, key in enumerate(keys):
        lower_bits = bitmap[key >> 6] & ~(-1 << (key & 63))
        place = keys_before[key >> 6] + _bits_in(lower_bits)
        distinct[place] = key
        totals[place] += counts[i]
    return distinct, totals


@inlined
def _bits_in(block: int) -> int:
    """The compiler makes one instruction of this loop."""
    bits = np.uint64(block)
    count = 0
    while bits:
        bits &= bits - _ONE
        count += 1
    return count
