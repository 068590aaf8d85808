"""The posts that are held of a span of time, each with the number of posts that it stands for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.holdings import Holdings
from thresher.analysis.trends.lookup import Lookup
from thresher.records.trends import EVERYONE
from thresher.state.buckets import limits_at
from thresher.state.rows import AUTHOR, TIME, Indices, Numbers, Rows, changes, halves, paired

Floats = NDArray[np.float64]
Marks = NDArray[np.bool_]


class Estimates(NamedTuple):
    """For each group of posts. An error is two standard errors, and 0 where nothing has been thinned out."""

    counts: Floats
    count_errors: Floats
    authors: Floats
    author_errors: Floats


class Sample:
    """A post is known by its row. Rows of weight 0 are no part of the sample, and were only cheaper to keep."""

    def __init__(self, held: Holdings, first: int, last: int) -> None:
        pieces = held.pieces("posts", first, last)
        terms = np.empty(sum(piece.size for _, piece in pieces) // 4, np.uint32)
        columns, bounds, owners, used = [Rows.empty("posts").columns], [np.zeros(1, np.int64)], [], 0
        for partition, piece in pieces:
            rows = _mostly_within(held.rows(partition, piece), first, last)
            if used + len(rows.values) <= len(terms):  # an open piece may have grown since its manifest
                terms[used : used + len(rows.values)] = rows.values
                columns.append(rows.columns.copy())
                bounds.append(rows.bounds[1:] + np.int64(used))
                owners.append(np.full(len(bounds[-1]), partition, np.int32))
                used += len(rows.values)
        self._terms, self._bounds = terms[:used], np.concatenate(bounds)
        self.authors, self.times, self.ids = np.hstack(columns)
        self.partitions = np.concatenate([np.empty(0, np.int32), *owners])
        self.inside = (self.times >= first) & (self.times <= last)
        self.weights = self._weights(held)
        self.is_spam = np.zeros(len(self.authors), bool)
        self.is_spam[Lookup(held.spammers()).within(self.authors)[0]] = True

    def _weights(self, held: Holdings) -> Floats:
        weights: Floats = self.inside.astype(float)
        starts = np.flatnonzero(changes(self.partitions)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(weights)], strict=False):
            if buckets := held.manifests[int(self.partitions[start])].buckets:
                limits = limits_at(buckets, self.times[start:stop])
                weights[start:stop] *= (self.authors[start:stop] < limits) * EVERYONE / limits
        return weights

    def counted(self, *, include_spam: bool) -> Marks:
        return self.weights > 0 if include_spam else (self.weights > 0) & ~self.is_spam

    def terms_of(self, rows: Indices) -> tuple[Numbers, Indices]:
        """The terms of some rows, one row after another, and how many each row has."""
        return _gathered(self._terms, self._bounds, rows)

    def holding(self, terms: Numbers) -> tuple[Indices, Indices]:
        """Each row that holds one of the terms, and which term that is."""
        places, which = Lookup(terms).within(self._terms)
        return self._bounds.searchsorted(places, "right") - 1, which

    def some_of(self, rows: Indices, most: int) -> Indices:
        """About `most` of the rows, if there are more: all those of the authors with the smallest hashes."""
        if len(rows) <= most:
            return rows
        authors = self.authors[rows]
        return rows[np.flatnonzero(authors <= np.partition(authors, most)[most])]

    def estimate(self, rows: Indices, groups: Indices, count: int, weights: Floats | None = None) -> Estimates:
        """Horvitz and Thompson's estimates for rows in numbered groups. `weights` replace the rows' own in counts.

        An author is in the sample with the chance of its least thinned post, and its posts come and go together.
        """
        keys = paired(groups, self.authors[rows])
        order = keys.argsort()
        starts, own = np.flatnonzero(changes(keys[order])), self.weights[rows[order]]
        group = halves(keys[order[starts]])[0]
        least, spread = np.minimum.reduceat(own, starts), np.add.reduceat(np.sqrt(own * (own - 1)), starts)
        return Estimates(
            np.bincount(groups, self.weights[rows] if weights is None else weights, count).astype(float),
            2 * np.sqrt(np.bincount(group, spread**2, count)),
            np.bincount(group, least, count).astype(float),
            2 * np.sqrt(np.bincount(group, least * (least - 1), count)),
        )


def _mostly_within(rows: Rows, first: int, last: int) -> Rows:
    """A piece, cut down to a span of time if that leaves little of it."""
    chosen = np.flatnonzero((rows.columns[TIME] >= first) & (rows.columns[TIME] <= last))
    if 3 * len(chosen) > len(rows.columns[AUTHOR]):
        return rows
    terms, lengths = _gathered(rows.values, rows.bounds.astype(np.int64), chosen)
    return Rows(rows.columns[:, chosen], np.cumulative_sum(lengths, dtype=np.uint32, include_initial=True), terms)


def _gathered(values: Numbers, bounds: Indices, rows: Indices) -> tuple[Numbers, Indices]:
    starts = bounds[rows]
    lengths = bounds[rows + 1] - starts
    places = np.repeat((starts - lengths.cumsum() + lengths).astype(np.int32), lengths)
    places += np.arange(len(places), dtype=np.int32)
    return values.take(places, mode="wrap"), lengths
