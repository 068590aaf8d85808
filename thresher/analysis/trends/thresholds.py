"""Whether a term is rising, given its authors in a window and in each slot of the baseline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.scores import g_test
from thresher.state.arrays import Flags, Floats

_CHANCE_DISPERSION = 1.5
_MAX_DISPERSION = 4


class RisingThreshold(NamedTuple):
    authors: int
    ratio: float  # to the authors that were expected
    score: float


PRIMARY = RisingThreshold(authors=5, ratio=2, score=4.25)  # for a term to be listed by itself
SECONDARY = RisingThreshold(authors=3, ratio=1.5, score=2)  # for one that shares its posts with such a term


class WindowCounts(NamedTuple):
    """The counts of several terms. An exposure is the number of posts that a count is out of."""

    seen: NDArray[Any]  # authors in the window; several rows of them are scored separately
    exposure: Any  # of the window: one for all terms, or one for each
    baseline: NDArray[Any]  # authors, with a column for each slot
    baseline_exposures: Floats  # of each slot
    upper_bounds: Any = 0  # where the baseline was thinned: at most this many of its posts held the term
    bound_exposure: float = 0  # the number of posts that `upper_bounds` is out of


def score_terms(counts: WindowCounts) -> tuple[Floats, Flags, Floats]:
    """Each term's score, whether it meets the primary threshold, and its expected authors as a share of those seen.

    The score is a G test against the term's mean rate, lowered where that rate is overdispersed. It is 0 under both
    thresholds. Where the baseline was thinned, it is the best estimate, and the thresholds apply to a lower bound.
    """
    seen, exposure, baseline, exposures, upper_bounds, bound_exposure = counts
    rate = baseline.sum(axis=1) / exposures.sum()
    scores = lower_bounds = g_test(seen, exposure, baseline.sum(axis=1), exposures.sum())
    if bound_exposure > exposures.sum():  # a thin sample cannot show that a term was rare, but count-min can
        likely = np.minimum(upper_bounds, (rate + 0.5 / exposures.sum()) * bound_exposure)
        highest = np.maximum(upper_bounds, rate * bound_exposure)
        lower_bounds = np.maximum(lower_bounds, g_test(seen, exposure, highest, bound_exposure))
        scores = np.maximum(lower_bounds, g_test(seen, exposure, likely, bound_exposure))
    recent = len(exposures) // 4  # the latest slots may hold the start of this very rise
    overdispersion = _overdispersion(baseline[:, recent:], exposures[recent:])

    def meets(threshold: RisingThreshold) -> Any:
        enough = (seen >= threshold.authors) & (seen >= threshold.ratio * rate * exposure)
        return enough & (lower_bounds >= threshold.score * overdispersion)

    expected_share = rate * exposure / np.maximum(seen, 1e-9)
    return scores / overdispersion * meets(SECONDARY), meets(PRIMARY), expected_share


def _overdispersion(authors: NDArray[Any], exposures: Floats) -> Floats:
    """By what factor each term's standard deviation over some slots exceeds that of chance, within bounds."""
    totals = authors.sum(axis=1)
    means = np.outer(totals, exposures / max(exposures.sum(), 1))
    squared_errors = ((authors - means) ** 2).sum(axis=1)
    dispersion = squared_errors / np.maximum(totals, 1) / _CHANCE_DISPERSION
    factors: Floats = np.sqrt(dispersion.clip(1, _MAX_DISPERSION))
    return factors
