"""The final size of a cascade, with an interval, from its first minutes.

What is learnt is growth: the log of the final size over the size so far. Extra trees and a ridge regression are
averaged, and the interval comes from the errors that they make on held-out cascades.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thresher.analysis.cascades.features import TargetEncoder, describe
from thresher.analysis.cascades.trees import Cascade
from thresher.state.arrays import Floats
from thresher.system.arguments import checked

logger = logging.getLogger(__name__)

COVERAGE = 0.8
SETTLED_MINUTES = 24 * 60
MIN_TRAINING_CASCADES = 30
MAX_TRAINING_CASCADES = 20_000
_FOLDS = 5
_HALVINGS = 6


class Forecast(NamedTuple):
    cascade: str
    size: int  # the final size to expect, the first post included
    low: int
    high: int | None  # None when there was too little to learn from
    observed: int  # the size that the forecast rests on
    so_far: int
    depth: int


class GrowthModel:
    """A model of what follows the first `observe` minutes. With few cascades to learn from, it is their median."""

    def __init__(self, finished: Sequence[Cascade], observe: float) -> None:
        self._observe = observe
        self._model = None
        finished = finished[:: math.ceil(len(finished) / MAX_TRAINING_CASCADES) or 1]
        starts = [cascade.until(observe) for cascade in finished]
        sizes = np.log([cascade.size for cascade in finished])
        growth = sizes - np.log([start.size for start in starts])
        self._median = float(np.median(growth)) if growth.any() else 0.0
        self._errors = growth - self._median if growth.any() else np.zeros(0)
        if len(self._errors) >= MIN_TRAINING_CASCADES:
            features = np.array([describe(start, observe) for start in starts])
            residuals = growth - _ridge().fit(features, growth).predict(features)
            self._encoder = TargetEncoder(finished, np.column_stack([residuals, growth, sizes]))
            self._model = _GrowthEnsemble(np.hstack([features, self._encoder.of(starts, leave_one_out=True)]), growth)
            self._errors = self._model.errors

    def sizes(self, cascades: Sequence[Cascade]) -> Floats:
        """For each cascade its expected final size, and the two ends of the interval."""
        starts = [cascade.until(self._observe) for cascade in cascades]
        growth = np.full(len(starts), self._median)
        spread = np.ones(len(starts))
        if self._model:
            features = [describe(start, self._observe) for start in starts]
            growth, spread = self._model.predict(np.hstack([features, self._encoder.of(starts)]))
        growths = growth[:, None] + spread[:, None] * [0, *self._error_bounds()]
        return np.asarray(np.exp(growths.clip(0)) * [[start.size] for start in starts])

    def _error_bounds(self) -> tuple[float, float]:
        """The errors at the ranks that conformal prediction takes. With too few errors there are no bounds."""
        tail = int((len(self._errors) + 1) * (1 - COVERAGE) / 2 + 1e-9)
        if not tail:
            return -math.inf, math.inf
        errors = np.sort(self._errors)
        return min(errors[tail - 1], 0), max(errors[-tail], 0)


class _GrowthEnsemble:
    """`errors` are those made on held-out cascades, each as a multiple of the error to expect."""

    def __init__(self, features: Floats, growth: Floats) -> None:
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.model_selection import KFold, cross_val_predict

        self._range = growth.min(), growth.max()
        self._ridge = _ridge().fit(features, growth)
        self._trees = ExtraTreesRegressor(
            100, min_samples_leaf=2, max_features=0.5, bootstrap=True, oob_score=True, random_state=0
        ).fit(features, growth)
        left_out = cross_val_predict(_ridge(), features, growth, cv=KFold(_FOLDS, shuffle=True, random_state=0))
        predicted = self._average(self._trees.oob_prediction_, left_out)
        absolute_errors = np.abs(growth - predicted)
        self._error_line = np.polyfit(predicted, absolute_errors, 1)
        self._min_error = absolute_errors.mean() / 4 + 1e-9
        self.errors = (growth - predicted) / self._spread(predicted)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        predicted = self._average(self._trees.predict(features), self._ridge.predict(features))
        return predicted, self._spread(predicted)

    def _average(self, by_trees: Floats, by_ridge: Floats) -> Floats:
        return np.asarray((2 * by_trees + by_ridge.clip(*self._range)) / 3)

    def _spread(self, predicted: Floats) -> Floats:
        """The error to expect: the more growth is still to come, the less sure it is."""
        return np.asarray(np.maximum(np.polyval(self._error_line, predicted), self._min_error))


def _ridge() -> Any:
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 3, 9)))


@checked
def forecast(cascades: Sequence[Cascade], observe: float, train: Sequence[Cascade] | None = None) -> list[Forecast]:
    """Predict each cascade from its first `observe` minutes alone.

    Without `train`, the finished ones among `cascades` are learnt from, and none is predicted by a model that saw it.
    One younger than `observe` is predicted from the longest half, quarter… of that time which it has lived through.
    """
    finished = [at for at, cascade in enumerate(cascades) if cascade.age >= max(SETTLED_MINUTES, 2 * observe)]
    fold_of = {at: number % _FOLDS for number, at in enumerate(finished)} if train is None else {}
    groups: dict[tuple[int | None, float], list[int]] = defaultdict(list)
    for at, cascade in enumerate(cascades):
        groups[fold_of.get(at), _window(cascade, observe)].append(at)
    forecasts: dict[int, Forecast] = {}
    for (fold, window), members in groups.items():
        other_folds = [cascades[at] for at in fold_of if fold_of[at] != fold]
        model = GrowthModel(other_folds if train is None else train, window)
        for at, sizes in zip(members, model.sizes([cascades[at] for at in members]), strict=True):
            forecasts[at] = _forecast(cascades[at], window, sizes)
    if any(each.high is None for each in forecasts.values()):
        logger.warning("Too few finished cascades grew after the time observed to learn from: give more with --train.")
    return [forecasts[at] for at in range(len(cascades))]


def _window(cascade: Cascade, observe: float) -> float:
    windows = [observe / 2.0**halvings for halvings in range(_HALVINGS + 1)]
    return next((window for window in windows if window <= cascade.age), windows[-1])


def _forecast(cascade: Cascade, window: float, sizes: Floats) -> Forecast:
    least = cascade.size if cascade.age < SETTLED_MINUTES else 1
    size, low, high = sizes.clip(least).tolist()
    return Forecast(
        cascade.id,
        round(size),
        round(low),
        None if math.isinf(high) else round(high),
        observed=cascade.until(window).size,
        so_far=cascade.size,
        depth=cascade.depth(),
    )
