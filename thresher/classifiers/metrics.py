"""Measures of a classifier, each with a 95% interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thresher.state.arrays import Floats

_Z = 1.959964
_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "n/a" if math.isnan(self.value) else f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"

    def rounded(self) -> dict[str, float | None]:
        """For a table or for JSON, where what is unknown is None."""
        return {name: None if math.isnan(number) else round(number, 4) for name, number in self._asdict().items()}


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def auc(is_spam: ArrayLike, scores: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """The chance that a spam key outscores a normal one; ties count half.

    >>> auc([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9]).value
    0.875
    """
    spam = np.asarray(is_spam, bool)
    _, ranks = np.unique(np.asarray(scores, float), return_inverse=True)

    def area(weights: Floats) -> float:
        spams = np.bincount(ranks, weights * spam)
        normals = np.bincount(ranks, weights * ~spam)
        pairs = spams.sum() * normals.sum()
        return float(spams @ (normals.cumsum() - normals / 2) / pairs) if pairs else math.nan

    return bootstrap(area, len(spam), groups)


def bootstrap(measure: Callable[[Floats], float], size: int, groups: ArrayLike | None = None) -> Estimate:
    """A measure of `size` rows, given how often each is drawn. Rows of one group are drawn together. Seeded."""
    if not size or math.isnan(value := measure(np.ones(size))):
        return UNKNOWN
    members = np.arange(size) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    count = members.max() + 1
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    low, high = np.nanpercentile([measure(draw[members].astype(float)) for draw in draws], [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def share(hits: ArrayLike) -> Estimate:
    """The share that is true, with Wilson's interval: an accuracy, a recall or a rate of false alarms.

    >>> print(share([False] * 50))
    0.000 (0.000 to 0.071)
    """
    found = np.asarray(hits, bool)
    if not (n := len(found)):
        return UNKNOWN
    p = float(found.mean())
    k = _Z * _Z / n
    centre = (p + k / 2) / (1 + k)
    margin = math.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
    return Estimate(p, max(0.0, centre - margin), min(1.0, centre + margin))


def f1(is_spam: ArrayLike, called_spam: ArrayLike) -> Estimate:
    """The harmonic mean of precision and recall.

    >>> f1([1, 1, 0, 0], [1, 0, 1, 0]).value
    0.5
    """
    spam = np.asarray(is_spam, bool)
    called = np.asarray(called_spam, bool)

    def measure(weights: Floats) -> float:
        both = weights @ spam + weights @ called
        return float(2 * (weights @ (spam & called)) / both) if both else math.nan

    return bootstrap(measure, len(spam))
