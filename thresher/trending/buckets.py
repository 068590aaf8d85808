"""Buckets of event time, which widen with age, and the bottom-k sample of authors that each one keeps.

A bucket that outgrows its share of the room keeps the posts of the authors with the smallest hashes, as many as fit.
An author below the limit is held whole, so any count over the sample, divided by limit / 2³², is unbiased.
A post with a boost (see `bursts`) has that many times the limit.
Limits only fall, and samples merge by taking the lower one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Floats, Indices, Numbers, changes, halves, paired
from thresher.text.durations import HOUR

_OF_EACH_WIDTH = 4
_CELLS = 1024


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
    shift = ((int(times.max()) - first) // _CELLS).bit_length()
    counts = edges.searchsorted(first + (np.arange(_CELLS + 1) << shift), "right")
    found: Indices = np.where(counts[:-1] == counts[1:], counts[:-1], -1).take((times - first) >> shift)
    near = np.flatnonzero(found < 0)
    found[near] = edges.searchsorted(times[near], "right")
    return found


def ladder(clock: int, buckets: Sequence[Bucket]) -> Indices:
    """The times at which buckets start: hours near the clock, then twice as wide after each few, in both directions.

    An edge stays where it is as the clock moves, or goes. None falls within a bucket that is already there.

    >>> edges = ladder(1000 * HOUR, []) // HOUR
    >>> edges[(edges > 970) & (edges <= 1000)].tolist()
    [976, 984, 988, 992, 994, 996, 997, 998, 999, 1000]
    """
    widths = HOUR << np.arange(21)[:, None]
    steps = np.arange(-_OF_EACH_WIDTH, 2)
    edges = np.unique(np.clip((clock // widths + steps) * widths, 0, EVERYONE - 1))
    for bucket in buckets:
        edges = edges[(edges <= bucket.first) | (edges > bucket.last)]
    return edges


def allot(sizes: NDArray[Any], volumes: NDArray[Any], room: float) -> Floats:
    """Share out room among buckets, given oldest first, that hold `sizes` and have had `volumes` of posts.

    Half is claimed by the two newest, a fifth by the others as 1 / n for the nth newest, and the rest by volume.
    What one bucket leaves unused goes to the others.

    >>> allot(np.array([500, 500, 10, 10]), np.array([900, 80, 10, 10]), 120).round().tolist()
    [72.0, 28.0, 10.0, 10.0]
    """
    ranks = np.maximum((sizes[::-1] > sizes.sum() / 1000).cumsum()[::-1], 1)  # a few stray times make no newest bucket
    recent = np.where(ranks > 2, 1 / ranks, 0) * (sizes > 0)
    claims = 0.25 * (ranks <= 2) + 0.2 * recent / (recent.sum() or 1) + 0.3 * (volumes + 1) / (volumes + 1).sum()
    shares = np.zeros(len(sizes))
    waiting = np.argsort(sizes / claims, kind="stable")
    for turn, bucket in enumerate(waiting):
        shares[bucket] = min(sizes[bucket], room * claims[bucket] / claims[waiting[turn:]].sum())
        room -= shares[bucket]
    return shares


def bottom_limits(places: Indices, authors: Numbers, sizes: Indices, shares: Floats) -> Indices:
    """For each bucket, the highest limit under which its rows fit its share. `places` are the rows' buckets.

    >>> bottom_limits(np.zeros(3, int), np.array([30, 10, 20]) << 20, np.array([5, 5, 5]), np.array([11.0])) >> 20
    array([30])
    """
    keys = paired(places << 24 | authors >> 8, sizes)  # 8 bits of bucket, 24 of author; one sort orders the sizes too
    keys.sort()
    heads, sizes_in_order = halves(keys)
    buckets, totals = heads >> 24, sizes_in_order.cumsum(dtype=np.int64)
    limits = np.full(len(shares), EVERYONE)
    for start in np.flatnonzero(changes(buckets)):
        bucket = buckets[start]
        over = totals.searchsorted(totals[start] - sizes_in_order[start] + int(shares[bucket]), "right")
        if over < len(keys) and buckets[over] == bucket:
            limits[bucket] = max(int(heads[over] & 0xFFFFFF) << 8, 1)
    return limits
