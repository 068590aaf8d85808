"""How far a term's authors in some posts stand above its authors in others: its past, or the posts that do not match.

Both are counted as voices. A voice is one author in one slot of time, however often it speaks.
"""

from typing import Any, NamedTuple

import numpy as np

from thresher.analysis.trends.sample import Sample
from thresher.state.arrays import Floats, Indices, Numbers, changes, halves, paired

LEAST_EXPOSURE = 40  # under this, the other posts tell nothing
ASSUMED_SLOTS = 24  # and the term is taken to have been absent from this many times as much
_LOUDEST = 8


def surprise(seen: Any, exposure: Any, before: Any, exposure_before: Any) -> Floats:
    """The G test that two counts have one rate, as standard deviations. It is negative for a fall.

    >>> surprise(np.array([5, 50, 500]), 1000, np.array([0, 240, 12000]), 24000).round(1).tolist()
    [5.7, 8.7, 0.0]
    """
    if np.all(exposure_before < LEAST_EXPOSURE):
        before, exposure_before = 0 * before, ASSUMED_SLOTS * exposure
    rate = (seen + before) / (exposure + exposure_before)
    g = _x_log_ratio(seen, rate * exposure) + _x_log_ratio(before, rate * exposure_before)
    scores: Floats = np.sign(seen - rate * exposure) * np.sqrt(2 * np.abs(g))
    return scores


def _x_log_ratio(x: Any, y: Any) -> Any:
    return x * np.log(np.maximum(x, 1e-9) / np.maximum(y, 1e-9))


def exposures(authors: Numbers, slots: Indices, count: int) -> Floats:
    """How much was said in each slot: its posts, but no more than a few of any one author."""
    voices = np.sort(paired(slots, authors))
    starts = np.flatnonzero(changes(voices))
    posts = np.diff(starts, append=len(voices)).clip(max=_LOUDEST)
    return np.bincount(halves(voices[starts])[0], posts, count).astype(float)


class Tally(NamedTuple):
    """What was said in some posts."""

    terms: Numbers  # rising
    voices: Indices  # of each term
    exposure: float


def tally(sample: Sample, rows: Indices, slots: Indices) -> Tally:
    terms, lengths = sample.terms_of(rows)
    authors = sample.authors[rows]
    pairs = paired(terms, np.repeat(authors ^ slots.astype(np.uint32), lengths))
    pairs.sort()
    terms = halves(pairs)[0][changes(pairs)]
    starts = np.flatnonzero(changes(terms))
    return Tally(terms[starts], np.diff(starts, append=len(terms)), float(exposures(authors, slots, 1).sum()))


def standing_out(here: Tally, there: Tally, least: float, most: int) -> tuple[Numbers, Floats]:
    """The terms of `here` that stand out the most, best first, and their scores. Each has `least` voices or more."""
    enough = here.voices >= least
    terms, voices = here.terms[enough], here.voices[enough]
    places = there.terms.searchsorted(terms)
    before = np.append(there.voices, 0)[places] * (np.append(there.terms, 0)[places] == terms)
    scores = surprise(voices, here.exposure, before, there.exposure)
    best = np.argsort(-scores, kind="stable")[:most]
    best = best[scores[best] > 0]
    return terms[best], scores[best]
