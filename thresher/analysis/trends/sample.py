"""The posts that are held of a span of time, each with the number of posts that it stands for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Flags, Floats, Indices, Numbers, changes, halves, paired
from thresher.trending.buckets import limits_at
from thresher.trending.rows import AUTHOR, BOOST, ID, TIME, Rows


class Estimates(NamedTuple):
    """For each group of posts. An error is two standard errors, and 0 where nothing has been thinned out."""

    counts: Floats
    count_errors: Floats
    authors: Floats
    author_errors: Floats


class Sample:
    """A post is known by its row. Rows of weight 0 are no part of the sample, and were only cheaper to keep."""

    def __init__(self, held: TrendSnapshot, first: int, last: int) -> None:
        self._pieces = [Rows.empty("posts")]
        described = [_described(self._pieces[0], [], 0)]
        for partition, piece in held.pieces("posts", first, last):
            self._pieces.append(rows := _mostly_within(held.rows(partition, piece), first, last))
            described.append(_described(rows, held.manifests[partition].buckets, partition))
        self._starts = np.cumsum([0, *(len(rows.columns[AUTHOR]) for rows in self._pieces)])
        fields = map(np.concatenate, zip(*described, strict=True))
        self.authors, self.times, self.ids, self.partitions, self.is_plain, weights = fields
        self.inside: Flags = (self.times >= first) & (self.times <= last)
        self.weights: Floats = np.multiply(weights, self.inside, out=weights)
        self.is_spam = np.zeros(len(self.authors), bool)
        self.is_spam[Lookup(held.spammers()).within(self.authors)[0]] = True

    def counted(self, *, include_spam: bool) -> Flags:
        return self.weights > 0 if include_spam else (self.weights > 0) & ~self.is_spam

    def terms_of(self, rows: Indices) -> tuple[Numbers, Indices]:
        """The terms of some rows, which are given in order, and how many each row has."""
        lots = np.split(rows, rows.searchsorted(self._starts[1:]))
        taken = [Rows.empty("posts")]
        for piece, start, lot in zip(self._pieces, self._starts, lots, strict=False):
            if len(lot):
                taken.append(piece.take(lot - start))
        lengths = np.concatenate([np.diff(each.bounds) for each in taken], dtype=np.int64)
        return np.concatenate([each.values for each in taken]), lengths

    def holding(self, terms: Numbers) -> tuple[Indices, Indices]:
        """Each row that holds one of the terms, and which term that is."""
        wanted, rows, which = Lookup(terms), [], []
        for piece, start in zip(self._pieces, self._starts, strict=False):
            places, found = wanted.within(piece.values)
            rows.append(piece.bounds.searchsorted(places.astype(np.uint32), "right") + (start - 1))
            which.append(found)
        return np.concatenate(rows), np.concatenate(which)

    def some_of(self, rows: Indices, most: int) -> Indices:
        """About `most` of the rows, if there are more: all those of the authors with the smallest hashes."""
        if len(rows) <= most:
            return rows
        authors = self.authors[rows]
        return rows[np.flatnonzero(authors <= np.partition(authors, most)[most])]

    def distinct_authors(self, rows: Indices, groups: Indices, count: int) -> Indices:
        """How many each numbered group of rows has, with no estimate of those that were thinned out."""
        voices = np.sort(paired(groups, self.authors[rows]))
        group_of_each, _ = halves(voices[changes(voices)])
        return np.bincount(group_of_each, minlength=count)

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
    inside = (rows.columns[TIME] >= first) & (rows.columns[TIME] <= last)
    return rows if 3 * np.count_nonzero(inside) > len(inside) else rows.take(np.flatnonzero(inside))


def _described(rows: Rows, buckets: list[Bucket], partition: int) -> tuple[NDArray[Any], ...]:
    """Of each row: its author, time, id and partition, whether it needs no boost, and its weight."""
    authors, limits = rows.columns[AUTHOR], limits_at(buckets, rows.columns[TIME])
    own = limits * np.maximum(rows.columns[BOOST], 1)
    weights = (authors < own) * np.maximum(EVERYONE / own, 1)
    partitions = np.full(len(authors), partition, np.uint16)
    return authors, rows.columns[TIME], rows.columns[ID], partitions, authors < limits, weights
