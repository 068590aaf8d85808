"""The method `blend`: linear stacking of popularity, factors, influence and learnt influence.

The weights are those that best predict the latest adoptions from the earlier ones.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thresher.analysis.recommend.factors import Factors, factors_of_uses
from thresher.analysis.recommend.history import History
from thresher.analysis.recommend.influence import Influence
from thresher.state.arrays import Flags, Floats, Ints

Scorer = Callable[[Ints], Floats]  # for each user, the score of every item, and last of an unknown one

HELD_OUT = 0.15
_TUNED_CELLS = 10_000_000  # of users by items
_CANDIDATES = 200  # about how many items are sampled for each user
_MIN_HELD_OUT = 50
_DEFAULT_WEIGHTS = {"popular": 0.5, "recent": 0.5, "factors": 1.0, "influence": 1.0, "learnt": 0.0}


class BaseRecommenders:
    """The recommenders that need no ratings. Each is trained when it is first asked."""

    def __init__(self, history: History) -> None:
        self._history = history

    @cached_property
    def _factors(self) -> Factors:
        return factors_of_uses(self._history)

    @cached_property
    def _influence(self) -> Influence:
        return Influence(self._history)

    @cached_property
    def _popularity(self) -> Floats:
        return np.append(self._history.used.sum(axis=0), 0)

    @cached_property
    def _recent(self) -> Floats:
        """Popularity in which a use fades as others follow it, whatever the unit of time."""
        lasts = self._history.firsts(last=True)
        times = np.nan_to_num(lasts.times, nan=-np.inf)
        later_share = 1 - np.sort(lasts.times).searchsorted(times, "right") / len(times)
        return np.bincount(lasts.items, np.exp(-later_share / HELD_OUT), lasts.shape[1] + 1).astype(float)

    def scorers(self) -> dict[str, Scorer]:
        """Those that the history allows, by name."""
        scorers: dict[str, Scorer] = {
            "popular": lambda users: np.tile(self._popularity, (len(users), 1)),
            "recent": lambda users: np.tile(self._recent, (len(users), 1)),
            "factors": lambda users: self._factors.table(users),
        }
        if self._history.social:
            scorers["influence"] = lambda users: self._influence.scores(users)
            scorers["learnt"] = lambda users: self._influence.learnt_scores(users)
        return scorers

    def features(self, users: Ints) -> Iterator[Floats]:
        """The scores to stack. All but the factors are like counts, so their logarithm is taken."""
        for name, scorer in self.scorers().items():
            yield scorer(users) if name == "factors" else np.log1p(scorer(users))


class StackedRecommender:
    def __init__(self, history: History) -> None:
        self.base = BaseRecommenders(history)
        self.weights = {name: _DEFAULT_WEIGHTS[name] for name in self.base.scorers()}
        earlier, later = _split(history)
        if len(later.users) >= _MIN_HELD_OUT and earlier.social == history.social:
            fitted = _fit(earlier, later, np.array(list(self.weights.values())))
            self.weights = dict(zip(self.weights, fitted.tolist(), strict=True))

    def scores(self, users: Ints) -> Floats:
        terms = zip(self.weights.values(), self.base.features(users), strict=True)
        return np.asarray(sum(weight * feature for weight, feature in terms))


def _split(history: History) -> tuple[History, History]:
    """The events before a late time, and the adoptions from then on of items known by then."""
    firsts = history.firsts()
    known = firsts.times[~np.isnan(firsts.times)]
    cut = np.quantile(known, 1 - HELD_OUT, method="lower") if len(known) else np.inf
    earlier = history.only(~(history.times >= cut))
    return earlier, firsts.only((firsts.times >= cut) & np.isin(firsts.items, earlier.items))


class _Candidates(NamedTuple):
    """For some users, the items that they went on to adopt, and a sample of those that they might have."""

    users: Ints
    rows: Ints  # for each candidate, its place in `users`
    items: Ints
    adopted: Flags
    sample_weights: Floats  # how many items each stands for


def _candidates(earlier: History, later: History) -> _Candidates:
    random = np.random.default_rng(0)
    users = random.permutation(np.unique(later.users))[: _TUNED_CELLS // earlier.shape[1] + 1]
    adoptions = later.used[users].tocoo()
    popularity = earlier.used.sum(axis=0)
    chance = np.minimum(popularity / popularity.sum() * _CANDIDATES, 1)
    sampled = (random.random(adoptions.shape) < chance) & ~earlier.used[users].astype(bool).toarray()
    sampled[adoptions.coords] = False
    rows, items = np.hstack([adoptions.coords, sampled.nonzero()])
    adopted = np.arange(len(rows)) < adoptions.nnz
    return _Candidates(users, rows, items, adopted, np.where(adopted, 1, 1 / chance[items]))


def _fit(earlier: History, later: History, start: Floats) -> Floats:
    """Non-negative weights that maximise the softmax likelihood of each user's later adoptions."""
    from scipy.optimize import minimize

    users, rows, items, adopted, sample_weights = _candidates(earlier, later)
    features = np.column_stack([feature[rows, items] for feature in BaseRecommenders(earlier).features(users)])
    share = adopted / np.bincount(rows, adopted)[rows]  # of its user's adoptions

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        odds = sample_weights * np.exp(scores - scores.max()) + 1e-300
        totals = np.bincount(rows, odds)
        penalty = ((weights - start) ** 2).sum()
        value = (np.log(totals) + scores.max()).sum() - share @ scores + penalty
        gradient = (odds / totals[rows] - share) @ features + 2 * (weights - start)
        return value, gradient

    return np.asarray(minimize(loss, start, jac=True, bounds=[(0, None)] * len(start)).x)
