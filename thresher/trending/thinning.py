"""Thinning: buckets merge as they age, and each keeps the sample of authors that fits its share of the budget.

The posts that are dropped are first counted into their bucket's count-min sketch.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Flags, Indices, Numbers, changes, halves, paired
from thresher.system.kernels import kernel
from thresher.trending import countmin
from thresher.trending.buckets import allocate, bottom_limits, bucket_edges, edges_before
from thresher.trending.bursts import boosts, sorted_by_hour
from thresher.trending.rows import AUTHOR, BOOST, ID, TERM, TIME, RaggedRows, post_keys
from thresher.trending.segments import SEGMENT_BYTES, SegmentStore, packed
from thresher.trending.term_uses import count_uses

# The shares of the budget that thinning leaves filled, at most.
_SAMPLE_SHARE = 0.45
_SPELLINGS_SHARE = 0.15
_SKETCHES_SHARE = 0.1

_TIME_RESOLUTION = 300  # seconds. Every bucket edge is a multiple of it.
_BOOST_TABLE_BITS = 20
_count_min: Any = njit(countmin.add)


class _ThinnedRows(NamedTuple):
    """All posts, and after them all examples. A row stays if its rank is under its bucket's limit."""

    buckets: Indices
    ranks: Numbers
    sizes: Indices
    post_count: int


def thin(segments: SegmentStore, buckets: list[Bucket], now: int, budget: int, expired_before: float) -> list[Bucket]:
    """Bring the segments well under the budget, and return the new buckets."""
    posts = sorted_by_hour(RaggedRows.concatenate(segments.take("posts")))
    posts.columns[BOOST] = boosts(posts)
    examples = segments.take("examples")
    edges = bucket_edges(now, buckets)
    rows = _thinned_rows(posts, examples, edges)
    limits = _limits(edges, buckets, rows, budget * _SAMPLE_SHARE)
    posts_kept, examples_kept = np.split(rows.ranks < limits[rows.buckets], [rows.post_count])

    dropped = _DroppedPosts(edges, limits, budget * _SKETCHES_SHARE)
    dropped.merge(segments, buckets)
    dropped.count(posts, rows.buckets, np.flatnonzero(~posts_kept))
    segments.add("posts", packed(_filtered(posts.split(SEGMENT_BYTES // 2), posts_kept)))
    segments.add("examples", packed(_filtered(examples, examples_kept)))
    _thin_spellings(segments, budget * _SPELLINGS_SHARE, expired_before)
    return dropped.store(segments)


def rounded_bucket(first: int, last: int, limit: int, dropped: int, segments: SegmentStore) -> Bucket:
    """A bucket with a new name. Its ends are rounded outwards, since a post that set one may be deleted later."""
    first -= first % _TIME_RESOLUTION
    last += _TIME_RESOLUTION - 1 - last % _TIME_RESOLUTION
    return Bucket(first, min(last, EVERYONE - 1), limit, dropped, segments.next_number())


def _thinned_rows(posts: RaggedRows, examples: list[RaggedRows], edges: Indices) -> _ThinnedRows:
    example_columns = np.hstack([part.columns for part in examples])
    authors = np.hstack([posts.columns[AUTHOR], example_columns[AUTHOR]])
    times = np.hstack([posts.columns[TIME], example_columns[TIME]])
    row_boosts = np.hstack([posts.columns[BOOST], _example_boosts(posts.columns, example_columns)])
    return _ThinnedRows(
        buckets=edges_before(edges, times) - 1,
        ranks=authors // row_boosts,
        sizes=np.hstack([part.sizes() for part in (posts, *examples)]),
        post_count=posts.row_count,
    )


def _example_boosts(posts: Numbers, examples: Numbers) -> Numbers:
    """The boost of each example's post. A hash collision keeps or loses an example, at worst."""

    def slots(columns: Numbers) -> Numbers:
        return np.asarray(post_keys(columns[AUTHOR], columns[ID]) >> (32 - _BOOST_TABLE_BITS))

    boosted = posts[:, posts[BOOST] > 1]
    table = np.ones(1 << _BOOST_TABLE_BITS, np.uint16)
    table[slots(boosted)] = boosted[BOOST]
    return table[slots(examples)].astype(np.uint32)


def _limits(edges: Indices, buckets: list[Bucket], rows: _ThinnedRows, space: float) -> Indices:
    """The limit of each new bucket, which is no higher than that of any former bucket within it."""
    former_limits = np.full(len(edges), EVERYONE)
    volumes = np.bincount(rows.buckets[: rows.post_count], minlength=len(edges))
    for bucket in buckets:
        place = bisect(edges, bucket.first) - 1
        former_limits[place] = min(former_limits[place], bucket.limit)
        volumes[place] += bucket.dropped
    sizes = rows.sizes * (rows.ranks < former_limits[rows.buckets])
    shares = allocate(np.bincount(rows.buckets, sizes, len(edges)), volumes, space)
    return bottom_limits(rows.buckets, rows.ranks, sizes, shares).clip(max=former_limits)


def _filtered(parts: Iterable[RaggedRows], keep: Flags) -> Iterator[RaggedRows]:
    """Filter a table a part at a time, so that each passes through the CPU's cache only once."""
    for part in parts:
        yield part.filter(keep[: part.row_count])
        keep = keep[part.row_count :]


def _thin_spellings(segments: SegmentStore, space: float, expired_before: float) -> None:
    """Keep the last spelling of each term that a post still holds. If not all fit, the rarest and oldest go."""
    spellings = RaggedRows.concatenate(segments.take("spellings"))
    descending = np.sort(paired(spellings.columns[TERM], np.arange(spellings.row_count)))[::-1].copy()
    terms, rows = halves(descending)
    rows = np.sort(rows[changes(terms)])[::-1]  # the last row of each term, newest first
    posts = map(segments.rows, segments.listed("posts"))
    uses = count_uses(spellings.columns[TERM, rows], posts, expired_before)
    rows = rows[uses > 0]
    rarity = ~uses[uses > 0].clip(max=0xFF).astype(np.uint8)
    rows = rows[np.argsort(rarity, kind="stable")]
    keep = np.zeros(spellings.row_count, bool)
    keep[rows] = spellings.sizes()[rows].cumsum() <= space
    segments.add("spellings", spellings.filter(keep).split(SEGMENT_BYTES))


class _DroppedPosts:
    """What is known of the posts that each bucket has dropped: their number, span of time and count-min sketch."""

    def __init__(self, edges: Indices, limits: Indices, space: float) -> None:
        self._edges = edges
        self._limits = limits
        self._thinned = np.flatnonzero(limits < EVERYONE)
        self._sketch_of_bucket = (limits < EVERYONE).cumsum() - 1
        sketch_bytes = space / max(len(self._thinned), 32)
        width = 1 << int(np.clip(np.log2(sketch_bytes / countmin.empty(1).nbytes), 4, 15))
        self._sketches = np.zeros((len(self._thinned), *countmin.empty(width).shape), np.uint32)
        self._firsts = np.full(len(edges), EVERYONE)
        self._lasts = np.full(len(edges), -1)
        self._counts = np.zeros(len(edges), int)

    def merge(self, segments: SegmentStore, former: list[Bucket]) -> None:
        """Take in the former buckets, and remove their sketches from the store."""
        for bucket in former:
            place = bisect(self._edges, bucket.first) - 1
            sketch = countmin.from_bytes(segments.get(bucket.name) or b"")
            width = min(sketch.shape[-1], self._sketches.shape[-1])
            if width < self._sketches.shape[-1]:
                self._sketches = np.stack([countmin.narrowed(each, width) for each in self._sketches])
            self._sketches[self._sketch_of_bucket[place]] += countmin.narrowed(sketch, width)
            self._firsts[place] = min(self._firsts[place], bucket.first)
            self._lasts[place] = max(self._lasts[place], bucket.last)
            self._counts[place] += bucket.dropped
            segments.put(bucket.name, None)

    def count(self, posts: RaggedRows, bucket_of_row: Indices, rows: Indices) -> None:
        places = bucket_of_row[rows]
        times = posts.columns[TIME, rows].astype(np.int64)
        np.minimum.at(self._firsts, places, times)
        np.maximum.at(self._lasts, places, times)
        self._counts += np.bincount(places, minlength=len(self._counts))
        _count_rows(self._sketches, self._sketch_of_bucket[places], posts.bounds, posts.values, rows)

    def store(self, segments: SegmentStore) -> list[Bucket]:
        buckets = []
        for place, sketch in zip(self._thinned, self._sketches, strict=True):
            if self._counts[place]:
                bucket = rounded_bucket(
                    first=int(self._firsts[place]),
                    last=int(self._lasts[place]),
                    limit=int(self._limits[place]),
                    dropped=int(self._counts[place]),
                    segments=segments,
                )
                segments.put(bucket.name, sketch.tobytes())
                buckets.append(bucket)
        return buckets


@kernel
def _count_rows(sketches: Numbers, sketch_of: Indices, bounds: Numbers, terms: Numbers, rows: Indices) -> None:
    for at, row in enumerate(rows):
        _count_min(sketches[sketch_of[at]], terms[bounds[row] : bounds[row + 1]])
