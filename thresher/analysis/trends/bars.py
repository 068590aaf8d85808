"""Whether a term is rising, given its authors in a window and in each slot of the past."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.scores import surprise
from thresher.state.arrays import Flags, Floats

_CHANCE_DISPERSION, _MOST_DISPERSION = 1.5, 4


class Bar(NamedTuple):
    authors: int
    ratio: float  # to the authors that were expected
    score: float


ALONE = Bar(authors=5, ratio=2, score=4.25)  # what a term must clear to be rising
IN_COMPANY = Bar(authors=3, ratio=1.5, score=2)  # or this, if it shares its posts with one that has


class Counts(NamedTuple):
    """Of several terms. An exposure is how much was said where a count was made."""

    seen: NDArray[Any]  # authors in the window; several rows of them are judged apart
    exposure: Any  # one for all, or one for each
    before: NDArray[Any]  # authors, with a column for each slot of the past
    heard: Floats  # the exposure of each slot
    ceilings: Any = 0  # where the past was thinned: at most this many of its posts held the term,
    ceiling_exposure: float = 0  # out of this many


def judged(counts: Counts, day_before: int = 0) -> tuple[Floats, Flags, Floats]:
    """Each term's score (0 under both bars), whether it clears the higher bar, and its authors' expected share.

    The score is the surprise over the term's mean rate, less where that rate has been unsteady. A term that was half
    as common in the slot `day_before` is a habit of the time of day. Where the past was thinned, the score is the best
    estimate, and the bars have to be cleared by what is sure.
    """
    seen, exposure, before, heard, ceilings, ceiling_exposure = counts
    rate = before.sum(axis=1) / heard.sum()
    sure = scores = surprise(seen, exposure, before.sum(axis=1), heard.sum())
    if ceiling_exposure > heard.sum():  # a thin sample cannot show that a term was rare, but count-min can
        likely = np.minimum(ceilings, (rate + 0.5 / heard.sum()) * ceiling_exposure)
        most = np.maximum(ceilings, rate * ceiling_exposure)
        sure = np.maximum(sure, surprise(seen, exposure, most, ceiling_exposure))
        scores = np.maximum(sure, surprise(seen, exposure, likely, ceiling_exposure))
    settled = len(heard) // 4  # the latest slots may hold the start of this very rise
    unsteadiness = _unsteadiness(before[:, settled:], heard[settled:])
    alone, in_company = (
        (seen >= bar.authors) & (seen >= bar.ratio * rate * exposure) & (sure >= bar.score * unsteadiness)
        for bar in (ALONE, IN_COMPANY)
    )
    if 0 < day_before <= len(heard):
        then = before[:, day_before - 1]
        alone &= (then < ALONE.authors) | (seen * heard[day_before - 1] >= ALONE.ratio * then * exposure)
    return scores / unsteadiness * in_company, alone, rate * exposure / np.maximum(seen, 1e-9)


def _unsteadiness(authors: NDArray[Any], said: Floats) -> Floats:
    """By what factor each term's standard deviation over some slots exceeds that of chance, within bounds."""
    totals = authors.sum(axis=1)
    means = np.outer(totals, said / max(said.sum(), 1))
    dispersion = ((authors - means) ** 2).sum(axis=1) / np.maximum(totals, 1) / _CHANCE_DISPERSION
    factors: Floats = np.sqrt(dispersion.clip(1, _MOST_DISPERSION))
    return factors
