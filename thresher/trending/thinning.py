"""Making room: buckets merge as they age, and each keeps the sample of authors that fits its share.

The posts that go are first counted into their bucket's count-min sketch.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Flags, Indices, Numbers, changes, halves, paired
from thresher.system.kernels import kernel
from thresher.trending import countmin
from thresher.trending.buckets import allocate, bottom_limits, bucket_edges, edges_before
from thresher.trending.bursts import boosts, sorted_by_hour
from thresher.trending.rows import AUTHOR, BOOST, ID, TERM, TIME, RaggedRows
from thresher.trending.segments import SegmentStore

SEGMENT_BYTES = 512 << 10  # half of what a Kafka broker takes by default

_SAMPLE, _SPELLINGS, _SKETCHES = 0.45, 0.05, 0.1  # the shares of the budget that are left filled
_count_min: Any = njit(countmin.add)


def thin(segments: SegmentStore, buckets: list[Bucket], clock: int, budget: int) -> list[Bucket]:
    """Bring a segments well under its budget, and give the buckets as they are then."""
    posts, examples = sorted_by_hour(RaggedRows.concatenate(segments.take("posts"))), segments.take("examples")
    posts.columns[BOOST] = boosts(posts)
    columns, count = np.hstack([posts.columns, *(rows.columns for rows in examples)]), len(posts.columns[AUTHOR])
    _share_boosts(columns[:, :count], columns[:, count:])

    edges = bucket_edges(clock, buckets)
    ranks, places = columns[AUTHOR] // columns[BOOST], edges_before(edges, columns[TIME]) - 1
    sizes = np.hstack([rows.sizes() for rows in (posts, *examples)])
    limits = _limits(edges, buckets, places, ranks, sizes, count, budget * _SAMPLE)
    stays = ranks < limits[places]

    dropped = _Dropped(edges, limits, budget * _SKETCHES)
    dropped.take_over(segments, buckets)
    dropped.count(posts, places, np.flatnonzero(~stays[:count]))
    segments.add("posts", _sifted(posts.split(SEGMENT_BYTES // 2), stays))
    segments.add("examples", _sifted(examples, stays[count:]))
    spellings, held = RaggedRows.concatenate(segments.take("spellings")), map(segments.rows, segments.listed("posts"))
    segments.add("spellings", _commonest(spellings, held, budget * _SPELLINGS).split(SEGMENT_BYTES))
    return dropped.shelve(segments)


def _limits(
    edges: Indices, buckets: list[Bucket], places: Indices, ranks: Numbers, sizes: Indices, posts: int, room: float
) -> Indices:
    """The limit of each new bucket, which is no higher than that of any former bucket within it.

    The rows are so many `posts` and then the examples. `places` are their buckets, and a row stays if it ranks under
    its bucket's limit.
    """
    former, volumes = np.full(len(edges), EVERYONE), np.bincount(places[:posts], minlength=len(edges))
    for bucket in buckets:
        place = bisect(edges, bucket.first) - 1
        former[place] = min(former[place], bucket.limit)
        volumes[place] += bucket.dropped
    sizes = sizes * (ranks < former[places])
    shares = allocate(np.bincount(places, sizes, len(edges)), volumes, room)
    return bottom_limits(places, ranks, sizes, shares).clip(max=former)


def _share_boosts(posts: Numbers, examples: Numbers) -> None:
    """Write each post's boost into the columns of its example. A clash of hashes costs an example at worst."""
    table, boosted = np.ones(1 << 20, np.uint16), posts[:, posts[BOOST] > 1]
    table[(boosted[AUTHOR] ^ boosted[ID]) >> 12] = boosted[BOOST]
    examples[BOOST] = table[(examples[AUTHOR] ^ examples[ID]) >> 12]


def _sifted(parts: Iterable[RaggedRows], stays: Flags) -> Iterator[RaggedRows]:
    """The rows that stay, in full segments. Taken a part at a time, they pass through the cache only once."""
    batch: list[RaggedRows] = []
    for part in parts:
        mine, stays = np.split(stays, [len(part.columns[AUTHOR])])
        part = part.filter(mine)
        if batch and sum(rows.size for rows in batch) + part.size > SEGMENT_BYTES:
            yield RaggedRows.concatenate(batch)
            batch = []
        batch.append(part)
    if batch:
        yield RaggedRows.concatenate(batch)


class _Dropped:
    """What is known of the posts that each bucket has let go: their span of time and their count-min."""

    def __init__(self, edges: Indices, limits: Indices, room: float) -> None:
        self._edges, self._limits, self._thinned = edges, limits, np.flatnonzero(limits < EVERYONE)
        self._sketch_of = (limits < EVERYONE).cumsum() - 1
        width = 1 << int(np.clip(np.log2(room / 8 / max(len(self._thinned), 32)), 4, 15))
        self._sketches = np.zeros((len(self._thinned), *countmin.empty(width).shape), np.uint32)
        self._firsts, self._lasts = np.full(len(edges), EVERYONE), np.full(len(edges), -1)
        self._counts = np.zeros(len(edges), int)

    def take_over(self, segments: SegmentStore, buckets: list[Bucket]) -> None:
        for bucket in buckets:
            place, sketch = bisect(self._edges, bucket.first) - 1, countmin.from_bytes(segments.get(bucket.name) or b"")
            if (width := sketch.shape[1]) < self._sketches.shape[2]:
                self._sketches = np.stack([countmin.narrowed(each, width) for each in self._sketches])
            self._sketches[self._sketch_of[place]] += countmin.narrowed(sketch, self._sketches.shape[2])
            self._firsts[place] = min(self._firsts[place], bucket.first)
            self._lasts[place] = max(self._lasts[place], bucket.last)
            self._counts[place] += bucket.dropped
            segments.put(bucket.name, None)

    def count(self, posts: RaggedRows, places: Indices, going: Indices) -> None:
        times = posts.columns[TIME, going].astype(np.int64)
        np.minimum.at(self._firsts, places[going], times)
        np.maximum.at(self._lasts, places[going], times)
        self._counts += np.bincount(places[going], minlength=len(self._counts))
        _count_rows(self._sketches, self._sketch_of[places[going]], posts.bounds, posts.values, going)

    def shelve(self, segments: SegmentStore) -> list[Bucket]:
        buckets = []
        for place, sketch in zip(self._thinned, self._sketches, strict=True):
            if self._counts[place]:
                fields = (self._firsts, self._lasts, self._limits, self._counts)
                buckets.append(Bucket(*(int(field[place]) for field in fields)))
                segments.put(buckets[-1].name, sketch.tobytes())
        return buckets


def _commonest(spellings: RaggedRows, posts: Iterable[RaggedRows], room: float) -> RaggedRows:
    """The last spelling of each of the terms that are commonest in some posts, as many as fit."""
    terms = spellings.columns[TERM]
    in_order, rows = halves(np.sort(paired(terms, np.arange(len(terms))))[::-1].copy())
    rows = rows[changes(in_order)]
    uses = np.zeros(1 << int(np.clip(np.log2(room) + 1, 10, 22)), np.uint8)
    for part in posts:
        _count_uses(uses, part.values)
    rows = rows[np.argsort(~uses[terms[rows] % len(uses)], kind="stable")]
    rows = rows[(spellings.sizes()[rows].cumsum() <= room) & (uses[terms[rows] % len(uses)] > 1)]
    return spellings.filter(np.bincount(rows, minlength=len(terms)) > 0)


@kernel
def _count_rows(sketches: Numbers, sketch_of: Indices, bounds: Numbers, terms: Numbers, chosen: Indices) -> None:
    for at, row in enumerate(chosen):
        _count_min(sketches[sketch_of[at]], terms[bounds[row] : bounds[row + 1]])


@kernel
def _count_uses(uses: NDArray[np.uint8], terms: Numbers) -> None:
    for term in terms:
        slot = term & (len(uses) - 1)
        uses[slot] += uses[slot] < 255
