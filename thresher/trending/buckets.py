"""Buckets of event time, which widen with age, and the bottom-k sample of authors that each one keeps.

A bucket that outgrows its share of the budget keeps the posts of the authors with the smallest hashes.
All posts of an author below the limit are kept, so a count over the sample, divided by limit / 2³², is unbiased.
For a post with a boost (see `bursts`), the limit is multiplied by the boost.
Limits only fall, and two samples merge by taking the lower limit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Floats, Indices, Numbers, changes, halves, paired
from thresher.text.durations import HOUR

_BUCKETS_OF_EACH_WIDTH = 4
_WIDTHS = HOUR << np.arange(21)
_CELLS = 1024
_NEWEST_SHARE = 0.25  # of the space, for each of the two newest buckets
_RECENCY_SHARE = 0.2
_VOLUME_SHARE = 0.3


def limits_at(buckets: Sequence[Bucket], times: NDArray[Any]) -> Indices:
    """The limit on author hashes that holds at each time."""
    edges = np.array([edge for bucket in buckets for edge in (bucket.first, bucket.last + 1)], np.int64)
    limits = np.full(len(edges) + 1, EVERYONE)
    limits[1::2] = [bucket.limit for bucket in buckets]
    return limits[edges_before(edges, times)]


def edges_before(edges: Indices, times: NDArray[Any]) -> Indices:
    """How many edges lie at or before each time. Few times are near an edge, so a table answers for most.

    >>> edges_before(np.array([10, 20]), np.array([9, 10, 25])).tolist()
    [0, 1, 2]
    """
    if len(times) <= _CELLS or not len(edges):
        return edges.searchsorted(times, "right")
    first = int(times.min())
    cell_bits = ((int(times.max()) - first) // _CELLS).bit_length()
    cell_starts = first + (np.arange(_CELLS + 1) << cell_bits)
    counts = edges.searchsorted(cell_starts, "right")
    count_of_cell = np.where(counts[:-1] == counts[1:], counts[:-1], -1)  # -1 if the cell has an edge in it
    found: Indices = count_of_cell.take((times - first) >> cell_bits)
    near_edge = np.flatnonzero(found < 0)
    found[near_edge] = edges.searchsorted(times[near_edge], "right")
    return found


def bucket_edges(now: int, buckets: Sequence[Bucket]) -> Indices:
    """The times at which buckets start: hours near `now`, doubling in width in both directions.

    As `now` moves, an edge may be dropped but never shifts. No edge splits an existing bucket.

    >>> edges = bucket_edges(1000 * HOUR, []) // HOUR
    >>> edges[(edges > 970) & (edges <= 1000)].tolist()
    [976, 984, 988, 992, 994, 996, 997, 998, 999, 1000]
    """
    widths = _WIDTHS[:, None]
    steps = np.arange(-_BUCKETS_OF_EACH_WIDTH, 2)
    edges = np.unique(np.clip((now // widths + steps) * widths, 0, EVERYONE - 1))
    for bucket in buckets:
        edges = edges[(edges <= bucket.first) | (edges > bucket.last)]
    return edges


def allocate(sizes: NDArray[Any], volumes: NDArray[Any], space: float) -> Floats:
    """Divide space among buckets, given oldest first, that hold `sizes` bytes and have had `volumes` posts.

    Half is claimed by the two newest, a fifth by the others as 1 / n for the nth newest, and the rest by volume.
    What one bucket leaves unused goes to the others.

    >>> allocate(np.array([500, 500, 10, 10]), np.array([900, 80, 10, 10]), 120).round().tolist()
    [72.0, 28.0, 10.0, 10.0]
    """
    is_substantial = sizes > sizes.sum() / 1000  # a few stray times do not make a newest bucket
    ranks = np.maximum(is_substantial[::-1].cumsum()[::-1], 1)
    recency = np.where(ranks > 2, 1 / ranks, 0) * (sizes > 0)
    claims = (
        _NEWEST_SHARE * (ranks <= 2)
        + _RECENCY_SHARE * recency / (recency.sum() or 1)
        + _VOLUME_SHARE * (volumes + 1) / (volumes + 1).sum()
    )
    shares = np.zeros(len(sizes))
    order = np.argsort(sizes / claims, kind="stable")
    for turn, bucket in enumerate(order):
        fair_share = space * claims[bucket] / claims[order[turn:]].sum()
        shares[bucket] = min(sizes[bucket], fair_share)
        space -= shares[bucket]
    return shares


def bottom_limits(places: Indices, authors: Numbers, sizes: Indices, shares: Floats) -> Indices:
    """For each bucket, the highest limit under which its rows fit its share. `places` are the rows' buckets.

    >>> bottom_limits(np.zeros(3, int), np.array([30, 10, 20]) << 20, np.array([5, 5, 5]), np.array([11.0])) >> 20
    array([30])
    """
    # One sort orders the rows by bucket (8 bits) and author (24 bits), and carries their sizes along.
    packed = paired(places << 24 | authors >> 8, sizes)
    packed.sort()
    keys, sorted_sizes = halves(packed)
    buckets = keys >> 24
    totals = sorted_sizes.cumsum(dtype=np.int64)
    limits = np.full(len(shares), EVERYONE)
    for start in np.flatnonzero(changes(buckets)):
        bucket = buckets[start]
        size_before = totals[start] - sorted_sizes[start]
        first_excess = totals.searchsorted(size_before + int(shares[bucket]), "right")
        if first_excess < len(keys) and buckets[first_excess] == bucket:
            author = int(keys[first_excess] & 0xFFFFFF) << 8
            limits[bucket] = max(author, 1)
    return limits
