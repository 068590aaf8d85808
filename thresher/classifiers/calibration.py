"""From a classifier's raw score to a log likelihood ratio, given how much evidence the score rests on.

ratio = (a + b·t)·score + c + d·t, where t = 1/√evidence. It is a logistic regression in which both classes weigh
the same, so the share of spam in the training data leaves no trace, and the user's prior can be put in its place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thresher.state.arrays import Floats


class Calibration(NamedTuple):
    """Store it as `list(calibration)`, and load it as `Calibration(*numbers)`."""

    slope: float = 1.0
    thin_slope: float = 0.0
    offset: float = 0.0
    thin_offset: float = 0.0

    @classmethod
    def fit(
        cls, scores: ArrayLike, evidence: ArrayLike, is_spam: ArrayLike, weights: ArrayLike | None = None
    ) -> "Calibration":
        """From held-out scores. `weights` should sum to about the number of independent keys.

        Labels are smoothed a little, so that a few well-separated keys do not give certainty, and a higher
        score never gives a lower ratio.
        """
        from scipy.optimize import minimize
        from scipy.special import expit

        spam = np.asarray(is_spam, bool)
        weight = np.ones(len(spam)) if weights is None else np.asarray(weights, float)
        spam_weight = weight[spam].sum()
        normal_weight = weight[~spam].sum()
        class_weight = min(spam_weight, normal_weight)
        weight = weight * class_weight / np.where(spam, spam_weight, normal_weight)
        smoothing = 1 / (class_weight + 1) ** 2
        target = np.where(spam, 1 - smoothing, smoothing)

        score = np.asarray(scores, float)
        scale = score.std() or 1.0
        thin = _thinness(evidence)
        # The parameters are a slope and an offset at unlimited evidence, and the same at one record.
        columns = np.column_stack([score / scale * (1 - thin), score / scale * thin, 1 - thin, thin])
        contrasts = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])  # the differences between the two are penalised

        def loss(x: Floats) -> tuple[float, Floats]:
            ratio = columns @ x
            differences = contrasts @ x
            value = weight @ (np.logaddexp(0, ratio) - target * ratio) + differences @ differences / 8
            gradient = columns.T @ (weight * (expit(ratio) - target)) + contrasts.T @ differences / 4
            return value, gradient

        bounds = [(0, None), (0, None), (None, None), (None, None)]
        fitted = minimize(loss, [1, 1, 0, 0], jac=True, bounds=bounds).x
        full_slope, one_slope, full_offset, one_offset = fitted.tolist()
        return cls(
            slope=float(full_slope / scale),
            thin_slope=float((one_slope - full_slope) / scale),
            offset=full_offset,
            thin_offset=one_offset - full_offset,
        )

    def log_ratios(self, scores: ArrayLike, evidence: ArrayLike) -> Floats:
        """
        >>> Calibration(4, -2, 0, 0).log_ratios([1, 1], [1, 100]).tolist()
        [2.0, 3.8]
        """
        thin = _thinness(evidence)
        slope = self.slope + self.thin_slope * thin
        offset = self.offset + self.thin_offset * thin
        ratios: Floats = slope * np.asarray(scores, float) + offset
        return ratios


def _thinness(evidence: ArrayLike) -> Floats:
    thinness: Floats = 1 / np.sqrt(np.maximum(np.asarray(evidence, float), 1))
    return thinness
