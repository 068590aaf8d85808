"""The posts that are held of a span of time, each weighted by the number of posts that it stands for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.records.trends import EVERYONE, Bucket
from thresher.state.arrays import Flags, Floats, Indices, Numbers, changes, halves, paired
from thresher.trending.buckets import limits_at
from thresher.trending.rows import AUTHOR, BOOST, ID, TIME, RaggedRows, with_only_terms


class Estimates(NamedTuple):
    """For each group of posts. An error is two standard errors, and 0 where nothing has been thinned out."""

    counts: Floats
    count_errors: Floats
    authors: Floats
    author_errors: Floats


class _Inclusion(NamedTuple):
    """How each row of a segment came to be in the sample."""

    partitions: NDArray[np.uint16]
    is_uniform: Flags  # it would be there without a boost
    weights: Floats  # the inverse of its inclusion probability


class PostSample:
    """A post is known by its row. Rows of weight 0 are no part of the sample, and were only cheaper to keep."""

    def __init__(self, snapshot: TrendSnapshot, first: int, last: int) -> None:
        empty = RaggedRows.empty("posts")
        self._segments = [empty]
        inclusions = [_inclusion(empty, [], 0)]
        for partition, segment in snapshot.listed("posts", first, last):
            rows = _trimmed(snapshot.rows(partition, segment), first, last)
            self._segments.append(rows)
            inclusions.append(_inclusion(rows, snapshot.manifests[partition].buckets, partition))
        self._starts = np.cumsum([0, *(rows.row_count for rows in self._segments)])
        self.authors = self.column(AUTHOR)
        self.times = self.column(TIME)
        self.ids = self.column(ID)
        self.partitions = np.concatenate([each.partitions for each in inclusions])
        self.is_uniform = np.concatenate([each.is_uniform for each in inclusions])
        self.inside: Flags = (self.times >= first) & (self.times <= last)
        self.weights: Floats = np.concatenate([each.weights for each in inclusions])
        self.weights *= self.inside
        spam_rows, _ = snapshot.spammers.within(self.authors)
        self.is_spam = np.zeros(len(self.authors), bool)
        self.is_spam[spam_rows] = True

    def column(self, column: int) -> Numbers:
        return np.concatenate([rows.columns[column] for rows in self._segments])

    def counted(self, *, include_spam: bool) -> Flags:
        return self.weights > 0 if include_spam else (self.weights > 0) & ~self.is_spam

    def terms_of(self, rows: Indices) -> tuple[Numbers, Indices]:
        """The terms of some rows, which are given in ascending order, and how many each row has."""
        rows_by_segment = np.split(rows, rows.searchsorted(self._starts[1:]))
        taken = [RaggedRows.empty("posts")]
        for segment, start, own_rows in zip(self._segments, self._starts, rows_by_segment, strict=False):
            if len(own_rows):
                taken.append(segment.take(own_rows - start))
        posts = with_only_terms(RaggedRows.concatenate(taken))
        return posts.values, np.diff(posts.bounds).astype(np.int64)

    def holding(self, terms: Numbers) -> tuple[Indices, Indices]:
        """Each row that holds one of the terms, and which term that is."""
        wanted = Lookup(terms)
        rows, which = [], []
        for segment, start in zip(self._segments, self._starts, strict=False):
            places, found = wanted.within(segment.values)
            rows.append(segment.bounds.searchsorted(places.astype(np.uint32), "right") + (start - 1))
            which.append(found)
        return np.concatenate(rows), np.concatenate(which)

    def subsample(self, rows: Indices, size: int) -> Indices:
        """About `size` of the rows, if there are more: all those of the authors with the smallest hashes."""
        if len(rows) <= size:
            return rows
        authors = self.authors[rows]
        limit = np.partition(authors, size)[size]
        return rows[np.flatnonzero(authors <= limit)]

    def distinct_authors(self, rows: Indices, groups: Indices, count: int) -> Indices:
        """How many each numbered group of rows has, with no estimate of those that were thinned out."""
        pairs = np.sort(paired(groups, self.authors[rows]))
        group_of_pair, _ = halves(pairs[changes(pairs)])
        return np.bincount(group_of_pair, minlength=count)

    def estimate(self, rows: Indices, groups: Indices, count: int, weights: Floats | None = None) -> Estimates:
        """Horvitz-Thompson estimates for rows in numbered groups. `weights` replace the rows' own in counts.

        An author's inclusion probability is that of its least thinned post, and its posts are sampled together.
        """
        pairs = paired(groups, self.authors[rows])
        order = pairs.argsort()
        starts = np.flatnonzero(changes(pairs[order]))
        group_of_pair, _ = halves(pairs[order[starts]])
        post_weights = self.weights[rows[order]]
        author_weights = np.minimum.reduceat(post_weights, starts)
        deviations = np.add.reduceat(np.sqrt(post_weights * (post_weights - 1)), starts)
        return Estimates(
            counts=np.bincount(groups, self.weights[rows] if weights is None else weights, count).astype(float),
            count_errors=2 * np.sqrt(np.bincount(group_of_pair, deviations**2, count)),
            authors=np.bincount(group_of_pair, author_weights, count).astype(float),
            author_errors=2 * np.sqrt(np.bincount(group_of_pair, author_weights * (author_weights - 1), count)),
        )


def _trimmed(rows: RaggedRows, first: int, last: int) -> RaggedRows:
    """A segment, cut down to a span of time if that leaves little of it."""
    times = rows.columns[TIME]
    inside = (times >= first) & (times <= last)
    return rows if 3 * np.count_nonzero(inside) > len(inside) else rows.take(np.flatnonzero(inside))


def _inclusion(rows: RaggedRows, buckets: list[Bucket], partition: int) -> _Inclusion:
    authors = rows.columns[AUTHOR]
    limits = limits_at(buckets, rows.columns[TIME])
    boosted_limits = limits * np.maximum(rows.columns[BOOST], 1)
    return _Inclusion(
        partitions=np.full(len(authors), partition, np.uint16),
        is_uniform=authors < limits,
        weights=(authors < boosted_limits) * np.maximum(EVERYONE / boosted_limits, 1),
    )
