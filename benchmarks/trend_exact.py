"""Exact counting, to hold the trends against: every term of every post, with no sample and no shortlist."""

from collections.abc import Sequence

import numpy as np

from benchmarks.trend_data import batches
from thresher.analysis.trends.baseline import sample_with_baseline
from thresher.analysis.trends.detection import find_rising
from thresher.analysis.trends.snapshot import open_snapshot
from thresher.analysis.trends.thresholds import WindowCounts, score_terms
from thresher.records.public import Post
from thresher.text.durations import DAY, HOUR
from thresher.text.terms import tokenise
from thresher.trending.extraction import TermBatch
from thresher.view import View

SLOTS = 25


class Exact:
    """The distinct terms of each post, with its author and time."""

    def __init__(self, posts: Sequence[Post]) -> None:
        terms, lengths = [], []
        for batch in batches(posts):
            columns = np.zeros((5, len(batch)), np.uint32)
            rows = TermBatch.of(
                columns, tokenise([post.text for post in batch]), np.arange(len(batch)), np.ones(len(batch), bool)
            ).posts
            terms.append(rows.values)
            lengths.append(np.diff(rows.bounds))
        self.terms = np.concatenate(terms)
        self.post_of = np.repeat(np.arange(len(posts)), np.concatenate(lengths))
        self.authors = np.unique([post.user for post in posts], return_inverse=True)[1]
        self.times = np.array([int(post.time or 0) for post in posts])

    def distinct_authors(self, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The terms of slot 0, and the distinct authors of each in each slot. `slots` has an entry for each post."""
        slot = slots[self.post_of]
        wanted, uses = np.unique(self.terms[slot == 0], return_counts=True)
        wanted = wanted[uses >= 5]  # neither formula lists a term with fewer
        mine = np.flatnonzero((slot >= 0) & (slot < count))
        mine = mine[wanted[wanted.searchsorted(self.terms[mine]) % len(wanted)] == self.terms[mine]]
        cells = wanted.searchsorted(self.terms[mine]) * count + slot[mine]
        pairs = np.sort(cells << 32 | self.authors[self.post_of[mine]])
        cells = pairs[np.diff(pairs, prepend=-1) > 0] >> 32
        return wanted, np.bincount(cells, minlength=len(wanted) * count).reshape(-1, count)

    def scores(self, at: int) -> dict[int, float]:
        """Our own score, of each term that clears the primary threshold."""
        slots = (at - self.times) // HOUR
        terms, authors = self.distinct_authors(slots, SLOTS)
        exposures = np.array(
            [np.bincount(self.authors[slots == slot]).clip(max=8).sum() for slot in range(SLOTS)], float
        )
        scores, is_primary, _ = score_terms(WindowCounts(authors[:, 0], exposures[0], authors[:, 1:], exposures[1:]))
        return dict(zip(terms[is_primary].tolist(), scores[is_primary].tolist(), strict=True))

    def mastodon(self, at: int) -> list[int]:
        """By (observed - expected)² / expected, for today's accounts against yesterday's, from five accounts up."""
        terms, authors = self.distinct_authors(np.where(self.times <= at, at // DAY - self.times // DAY, -1), 2)
        observed, expected = authors[:, 0], np.maximum(authors[:, 1], 1)
        scores = np.where((observed >= 5) & (observed >= expected), (observed - expected) ** 2 / expected, 0)
        return terms[np.argsort(-scores)[: np.count_nonzero(scores >= 1)]].tolist()


def agreement(view: View, scores: dict[int, float], at: int, top: int = 20) -> tuple[int, int]:
    """How many of our top terms, before they are grouped, are in the exact top, and how many that holds. Ties count."""
    best = sorted(scores.values(), reverse=True)[:top]
    with open_snapshot(view, "user") as snapshot:
        sample, baseline = sample_with_baseline(snapshot, at, HOUR)
        found, _ = find_rising(snapshot, sample, sample.counted(include_spam=True), baseline)
    ours = found.terms[
        np.argsort(-found.scores * found.is_primary)[: min(len(best), np.count_nonzero(found.is_primary))]
    ]
    return sum(scores.get(term, 0) >= best[-1] - 1e-9 for term in ours.tolist()), len(best)
