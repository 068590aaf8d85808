"""How far a term's authors in some posts exceed its authors in others: its baseline, or the posts that do not match.

An author counts once in each slot of time, however often it uses the term.
"""

from typing import Any, NamedTuple

import numpy as np

from thresher.analysis.trends.sample import PostSample
from thresher.state.arrays import Floats, Indices, Numbers, changes, halves, paired

MIN_EXPOSURE = 40  # with fewer posts than this, there is nothing to compare with
ASSUMED_SLOTS = 24  # a term is then taken to have been absent from this many windows
_MAX_POSTS_OF_AUTHOR = 8


def g_test(seen: Any, exposure: Any, before: Any, exposure_before: Any) -> Floats:
    """The G test that two counts have one rate, as standard deviations. It is negative for a fall.

    >>> g_test(np.array([5, 50, 500]), 1000, np.array([0, 240, 12000]), 24000).round(1).tolist()
    [5.7, 8.7, 0.0]
    """
    if np.all(exposure_before < MIN_EXPOSURE):
        before = 0 * before
        exposure_before = ASSUMED_SLOTS * exposure
    rate = (seen + before) / (exposure + exposure_before)
    g = _x_log_ratio(seen, rate * exposure) + _x_log_ratio(before, rate * exposure_before)
    scores: Floats = np.sign(seen - rate * exposure) * np.sqrt(2 * np.abs(g))
    return scores


def _x_log_ratio(x: Any, y: Any) -> Any:
    return x * np.log(np.maximum(x, 1e-9) / np.maximum(y, 1e-9))


def exposures(authors: Numbers, slots: Indices, count: int) -> Floats:
    """The number of posts in each slot, counting only a few of any one author."""
    pairs = np.sort(paired(slots, authors))
    starts = np.flatnonzero(changes(pairs))
    posts = np.diff(starts, append=len(pairs)).clip(max=_MAX_POSTS_OF_AUTHOR)
    slot_of_pair, _ = halves(pairs[starts])
    return np.bincount(slot_of_pair, posts, count).astype(float)


def exposure_of(sample: PostSample, chosen: Any) -> float:
    """The exposure of some rows in one slot, with an estimate of the posts that were thinned out."""
    authors = sample.authors[chosen]
    (held,) = exposures(authors, np.zeros(len(authors), int), 1)
    return float(held * sample.weights[chosen].mean())


class TermFrequencies(NamedTuple):
    terms: Numbers  # in ascending order
    authors: Indices  # of each term, summed over the slots
    exposure: float


def term_frequencies(sample: PostSample, rows: Indices, slots: Indices) -> TermFrequencies:
    terms, lengths = sample.terms_of(rows)
    authors = sample.authors[rows]
    author_slots = authors ^ slots.astype(np.uint32)
    pairs = paired(terms, np.repeat(author_slots, lengths))
    pairs.sort()
    sorted_terms, _ = halves(pairs)
    terms = sorted_terms[changes(pairs)]
    starts = np.flatnonzero(changes(terms))
    exposure = float(exposures(authors, slots, 1).sum())
    return TermFrequencies(terms[starts], np.diff(starts, append=len(terms)), exposure)


def overrepresented(
    target: TermFrequencies, reference: TermFrequencies, min_authors: float, limit: int
) -> tuple[Numbers, Floats]:
    """Up to `limit` terms that are commoner in `target` than in `reference`, best first, and their scores."""
    enough = target.authors >= min_authors
    terms = target.terms[enough]
    places = reference.terms.searchsorted(terms)
    is_in_reference = np.append(reference.terms, 0)[places] == terms
    before = np.append(reference.authors, 0)[places] * is_in_reference
    scores = g_test(target.authors[enough], target.exposure, before, reference.exposure)
    best = np.argsort(-scores, kind="stable")[:limit]
    best = best[scores[best] > 0]
    return terms[best], scores[best]
