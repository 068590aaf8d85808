"""Making room: buckets merge as they age, and each keeps the sample of authors that fits its share.

The posts that go are first counted into their bucket's count-min sketch.
"""

from bisect import bisect
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.records.trends import EVERYONE, Bucket
from thresher.state import countmin
from thresher.state.buckets import allot, bottom_limits, edges_before, ladder
from thresher.state.bursts import boosts
from thresher.state.rows import AUTHOR, BOOST, ID, TERM, TIME, Indices, Numbers, Rows, changes, halves, paired
from thresher.stream.trends.shelf import Shelf

PIECE_BYTES = 512 << 10  # half of what a Kafka broker takes by default

_SAMPLE, _SPELLINGS, _SKETCHES = 0.45, 0.05, 0.1  # the shares of the budget that are left filled
_count_min: Any = njit(countmin.add)


def thin(shelf: Shelf, buckets: list[Bucket], clock: int, budget: int) -> list[Bucket]:
    """Bring a shelf well under its budget, and give the buckets as they are then."""
    posts, examples = shelf.take("posts"), shelf.take("examples")
    posts.columns[BOOST] = boosts(posts)
    edges = ladder(clock, buckets)
    ranks = np.hstack([posts.columns[AUTHOR], examples.columns[AUTHOR]]) // _boosts_of(posts, examples)
    places = edges_before(edges, np.hstack([posts.columns[TIME], examples.columns[TIME]])) - 1
    count = len(posts.columns[AUTHOR])
    former, volumes = np.full(len(edges), EVERYONE), np.bincount(places[:count], minlength=len(edges))
    for bucket in buckets:
        place = bisect(edges, bucket.first) - 1
        former[place], volumes[place] = min(former[place], bucket.limit), volumes[place] + bucket.dropped
    sizes = np.hstack([posts.sizes(), examples.sizes()]) * (ranks < former[places])
    shares = allot(np.bincount(places, sizes, len(edges)), volumes, budget * _SAMPLE)
    limits = bottom_limits(places, ranks, sizes, shares).clip(max=former)
    stays, example_stays = np.split(ranks < limits[places], [count])

    dropped = _Dropped(edges, limits, budget * _SKETCHES)
    dropped.take_over(shelf, buckets)
    dropped.count(posts, places, np.flatnonzero(~stays))
    posts = posts.where(stays)
    shelf.add("posts", posts.cut(PIECE_BYTES))
    shelf.add("examples", examples.where(example_stays).cut(PIECE_BYTES))
    shelf.add("spellings", _commonest(shelf.take("spellings"), posts, budget * _SPELLINGS).cut(PIECE_BYTES))
    return dropped.shelve(shelf)


def _boosts_of(posts: Rows, examples: Rows) -> Numbers:
    """Of the posts and then of the examples, which share their posts'. A clash costs an example at worst."""
    table = np.ones(1 << 22, np.uint16)
    boosted = np.flatnonzero(posts.columns[BOOST] > 1)
    table[(posts.columns[AUTHOR, boosted] ^ posts.columns[ID, boosted]) >> 10] = posts.columns[BOOST, boosted]
    return np.hstack([posts.columns[BOOST], table[(examples.columns[AUTHOR] ^ examples.columns[ID]) >> 10]])


class _Dropped:
    """What is known of the posts that each bucket has let go: their span of time and their count-min."""

    def __init__(self, edges: Indices, limits: Indices, room: float) -> None:
        self._edges, self._limits, self._thinned = edges, limits, np.flatnonzero(limits < EVERYONE)
        self._sketch_of = (limits < EVERYONE).cumsum() - 1
        width = 1 << int(np.clip(np.log2(room / 8 / max(len(self._thinned), 32)), 4, 15))
        self._sketches = np.zeros((len(self._thinned), *countmin.empty(width).shape), np.uint32)
        self._firsts, self._lasts = np.full(len(edges), EVERYONE), np.full(len(edges), -1)
        self._counts = np.zeros(len(edges), int)

    def take_over(self, shelf: Shelf, buckets: list[Bucket]) -> None:
        for bucket in buckets:
            place, sketch = bisect(self._edges, bucket.first) - 1, countmin.from_bytes(shelf.get(bucket.name) or b"")
            if (width := sketch.shape[1]) < self._sketches.shape[2]:
                self._sketches = np.stack([countmin.narrowed(each, width) for each in self._sketches])
            self._sketches[self._sketch_of[place]] += countmin.narrowed(sketch, self._sketches.shape[2])
            self._firsts[place] = min(self._firsts[place], bucket.first)
            self._lasts[place] = max(self._lasts[place], bucket.last)
            self._counts[place] += bucket.dropped
            shelf.put(bucket.name, None)

    def count(self, posts: Rows, places: Indices, going: Indices) -> None:
        going = going[places[going].astype(np.uint8).argsort(kind="stable")]  # one sketch at a time stays in the cache
        times = posts.columns[TIME, going].astype(np.int64)
        np.minimum.at(self._firsts, places[going], times)
        np.maximum.at(self._lasts, places[going], times)
        self._counts += np.bincount(places[going], minlength=len(self._counts))
        _count_rows(self._sketches, self._sketch_of[places[going]], posts.bounds, posts.values, going)

    def shelve(self, shelf: Shelf) -> list[Bucket]:
        buckets = []
        for place, sketch in zip(self._thinned, self._sketches, strict=True):
            if self._counts[place]:
                fields = (self._firsts, self._lasts, self._limits, self._counts)
                buckets.append(Bucket(*(int(field[place]) for field in fields)))
                shelf.put(buckets[-1].name, sketch.tobytes())
        return buckets


def _commonest(spellings: Rows, posts: Rows, room: float) -> Rows:
    """The last spelling of each of the terms that are commonest in some posts, as many as fit."""
    terms = spellings.columns[TERM]
    in_order, rows = halves(np.sort(paired(terms, np.arange(len(terms))))[::-1].copy())
    rows = rows[changes(in_order)]
    uses = np.zeros(1 << int(np.clip(np.log2(room) + 1, 10, 22)), np.uint8)
    _count_uses(uses, posts.values)
    rows = rows[np.argsort(~uses[terms[rows] % len(uses)], kind="stable")]
    rows = rows[(spellings.sizes()[rows].cumsum() <= room) & (uses[terms[rows] % len(uses)] > 1)]
    return spellings.where(np.bincount(rows, minlength=len(terms)) > 0)


@njit(cache=True, nogil=True)
def _count_rows(sketches: Numbers, sketch_of: Indices, bounds: Numbers, terms: Numbers, chosen: Indices) -> None:
    for at, row in enumerate(chosen):
        _count_min(sketches[sketch_of[at]], terms[bounds[row] : bounds[row + 1]])


@njit(cache=True, nogil=True)
def _count_uses(uses: NDArray[np.uint8], terms: Numbers) -> None:
    for term in terms:
        slot = term & (len(uses) - 1)
        uses[slot] += uses[slot] < 255
