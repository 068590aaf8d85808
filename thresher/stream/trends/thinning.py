"""Making room: buckets merge as they age, and each keeps the sample of authors that fits its share.

The posts that go are first counted into their bucket's count-min sketch.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.records.trends import EVERYONE, Bucket, Table
from thresher.state import countmin
from thresher.state.buckets import allot, bottom_limits, edges_before, ladder, limits_at
from thresher.state.rows import AUTHOR, TERM, TIME, Indices, Numbers, Rows, changes, halves, paired, stacked
from thresher.stream.trends.shelf import Shelf

PIECE_BYTES = 512 << 10  # half of what a Kafka broker takes by default

_SAMPLE, _SPELLINGS, _SKETCHES = 1 / 2, 1 / 16, 1 / 10  # the shares of the budget that are left filled
_count_min: Any = njit(countmin.add)


def thin(shelf: Shelf, buckets: list[Bucket], clock: int, budget: int) -> list[Bucket]:
    """Bring a shelf well under its budget, and give the buckets as they are then."""
    edges = ladder(clock, buckets)
    limits = _limits(shelf, buckets, edges, budget * _SAMPLE)
    dropped = _Dropped(edges, limits, budget * _SKETCHES)
    for bucket in buckets:
        dropped.take_over(bucket, countmin.from_bytes(shelf.get(bucket.name) or b""))
        shelf.put(bucket.name, None)
    _sift(shelf, "posts", dropped.sift)
    buckets = []
    for bucket, sketch in dropped.buckets():
        buckets.append(bucket)
        shelf.put(bucket.name, sketch.tobytes())
    _sift(shelf, "examples", lambda rows: rows.columns[AUTHOR] < limits_at(buckets, rows.columns[TIME]))
    _prune_spellings(shelf, budget * _SPELLINGS)
    return buckets


def _limits(shelf: Shelf, buckets: list[Bucket], edges: Indices, room: float) -> Indices:
    """The new limit of the bucket that starts at each edge."""
    parts = [shelf.rows(piece) for piece in shelf.pieces("posts", "examples")]
    authors, times = (stacked(rows.columns[column] for rows in parts) for column in (AUTHOR, TIME))
    places, former = edges_before(edges, times) - 1, np.full(len(edges), EVERYONE)
    for bucket in buckets:
        place = bisect(edges, bucket.first) - 1
        former[place] = min(former[place], bucket.limit)
    sizes = np.concatenate([rows.sizes() for rows in parts]) * (authors < former[places])
    shares = allot(np.bincount(places, sizes, len(edges)), room)
    return bottom_limits(places, authors, sizes, shares).clip(max=former)


class _Dropped:
    """What is known of the posts that are above their bucket's limit: their span of time and their count-min."""

    def __init__(self, edges: Indices, limits: Indices, room: float) -> None:
        self._edges, self._limits, self._thinned = edges, limits, np.flatnonzero(limits < EVERYONE)
        self._sketch_of = (limits < EVERYONE).cumsum() - 1
        width = 1 << int(np.clip(np.log2(room / 8 / max(len(self._thinned), 32)), 4, 15))
        self._sketches = np.zeros((len(self._thinned), *countmin.empty(width).shape), np.uint32)
        self._firsts, self._lasts = np.full(len(edges), EVERYONE), np.full(len(edges), -1)

    def take_over(self, bucket: Bucket, sketch: Numbers) -> None:
        place, width = bisect(self._edges, bucket.first) - 1, min(sketch.shape[1], self._sketches.shape[2])
        self._sketches = np.stack([countmin.narrowed(each, width) for each in self._sketches])
        self._sketches[self._sketch_of[place]] += countmin.narrowed(sketch, width)
        self._firsts[place] = min(self._firsts[place], bucket.first)
        self._lasts[place] = max(self._lasts[place], bucket.last)

    def sift(self, posts: Rows) -> NDArray[np.bool_]:
        """Which posts stay. The others are counted."""
        times = posts.columns[TIME].astype(np.int64)
        places = edges_before(self._edges, times) - 1
        stays: NDArray[np.bool_] = posts.columns[AUTHOR] < self._limits[places]
        going = np.flatnonzero(~stays)
        np.minimum.at(self._firsts, places[going], times[going])
        np.maximum.at(self._lasts, places[going], times[going])
        _count_rows(self._sketches, self._sketch_of[places], posts.bounds, posts.values, going)
        return stays

    def buckets(self) -> Iterator[tuple[Bucket, Numbers]]:
        for place, sketch in zip(self._thinned, self._sketches, strict=True):
            if self._lasts[place] >= 0:
                yield Bucket(int(self._firsts[place]), int(self._lasts[place]), int(self._limits[place])), sketch


def _sift(shelf: Shelf, table: Table, stays: Callable[[Rows], NDArray[np.bool_]]) -> None:
    """Rewrite a table piece by piece, so that there are never two copies of it."""

    def remains() -> Iterator[Rows]:
        for piece in shelf.pieces(table):
            rows = shelf.rows(piece)
            shelf.remove(piece.name)
            yield kept(rows, stays(rows))

    shelf.add(table, _repacked(remains()))


def _repacked(parts: Iterable[Rows]) -> Iterator[Rows]:
    """Small parts joined. None of the parts is much over PIECE_BYTES, so none of the results is."""
    lot: list[Rows] = []
    for part in parts:
        if lot and sum(rows.size for rows in lot) + part.size > PIECE_BYTES:
            yield Rows.joined(lot)
            lot = []
        lot.append(part)
    if lot:
        yield Rows.joined(lot)


def _prune_spellings(shelf: Shelf, room: float) -> None:
    """Keep the last spelling of the terms that are commonest in the sample, as many as fit."""
    pieces = shelf.pieces("spellings")
    spellings = Rows.joined([Rows.empty("spellings"), *map(shelf.rows, pieces)])
    terms = spellings.columns[TERM]
    in_order, rows = halves(np.sort(paired(terms, np.arange(len(terms))))[::-1].copy())
    rows = rows[changes(in_order)]
    uses = np.zeros(1 << int(np.clip(np.log2(room), 10, 22)), np.uint8)
    for piece in shelf.pieces("posts"):
        _count_uses(uses, shelf.rows(piece).values)
    rows = rows[np.argsort(~uses[terms[rows] % len(uses)], kind="stable")]
    rows = rows[(spellings.sizes()[rows].cumsum() <= room) & (uses[terms[rows] % len(uses)] > 1)]
    for piece in pieces:
        shelf.remove(piece.name)
    shelf.add("spellings", kept(spellings, np.bincount(rows, minlength=len(terms)) > 0).cut(PIECE_BYTES))


def kept(rows: Rows, stays: NDArray[np.bool_]) -> Rows:
    if stays.all():
        return rows
    bounds, values = (np.frombuffer(array.data.toreadonly(), array.dtype) for array in rows[1:])  # compiled once
    chosen = np.flatnonzero(stays)
    return Rows(rows.columns.take(chosen, axis=1), *_take(bounds, values, chosen))


@njit(cache=True, nogil=True)
def _take(bounds: Numbers, values: NDArray[Any], chosen: Indices) -> tuple[Numbers, NDArray[Any]]:
    new_bounds = np.zeros(len(chosen) + 1, np.uint32)
    for i, row in enumerate(chosen):
        new_bounds[i + 1] = new_bounds[i] + bounds[row + 1] - bounds[row]
    new_values = np.empty(new_bounds[-1], values.dtype)
    for i, row in enumerate(chosen):
        source, target = values[bounds[row] : bounds[row + 1]], new_values[new_bounds[i] :]
        for at in range(len(source)):
            target[at] = source[at]
    return new_bounds, new_values


@njit(cache=True, nogil=True)
def _count_rows(sketches: Numbers, sketch_of: Indices, bounds: Numbers, terms: Numbers, chosen: Indices) -> None:
    for row in chosen:
        _count_min(sketches[sketch_of[row]], terms[bounds[row] : bounds[row + 1]])


@njit(cache=True, nogil=True)
def _count_uses(uses: NDArray[np.uint8], terms: Numbers) -> None:
    for term in terms:
        slot = term & (len(uses) - 1)
        uses[slot] += uses[slot] < 255
