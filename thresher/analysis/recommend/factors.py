"""BRISMF: a rating is pᵤ·qᵢ + bᵤ + cᵢ, learnt by stochastic gradient descent on the squared error with L2.

The same descent learns influence, where an example has several weighted friends in place of one user.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from thresher.analysis.recommend.history import History
from thresher.state.arrays import Floats, Ints, Singles
from thresher.system.kernels import kernel


class Schedule(NamedTuple):
    factors: int
    epochs: int
    rate: float  # at first; it falls in a straight line to a tenth
    decay: float  # the L2 weight of factors
    bias_decay: float


RATINGS = Schedule(factors=32, epochs=35, rate=0.015, decay=0.07, bias_decay=0.02)
USES = Schedule(factors=32, epochs=30, rate=0.05, decay=0.01, bias_decay=0.02)
_BIAS = 0  # the column of a row of factors that holds its bias
NEGATIVES = 3  # items drawn at random for each one that was used
_INITIAL_DEVIATION = 0.05
_OUTLIER = 8  # standard deviations, beyond which a rating could make the descent diverge


class TrainingSet(NamedTuple):
    """Example `n` says: the sum over `users[starts[n]:starts[n + 1]]` of weight × score for `items[n]` is a target."""

    starts: Ints
    users: Ints
    weights: Singles
    items: Ints
    targets: Singles

    @classmethod
    def plain(cls, users: Ints, items: Ints, targets: Floats) -> "TrainingSet":
        count = len(users)
        return cls(np.arange(count + 1), users, np.ones(count, np.float32), items, targets.astype(np.float32))


class Factors:
    """A row for each user and item, its bias first. One last row of zeros serves for the unknown."""

    def __init__(self, shape: tuple[int, int], schedule: Schedule, users: Ints, items: Ints) -> None:
        self._schedule = schedule
        random = np.random.default_rng(0)
        self.users, self.items = (np.zeros((count + 1, 1 + schedule.factors), np.float32) for count in shape)
        for rows, seen in ((self.users, np.unique(users)), (self.items, np.unique(items))):
            rows[seen, 1:] = _INITIAL_DEVIATION * random.standard_normal((len(seen), schedule.factors), np.float32)

    def learn(self, epochs: Iterable[TrainingSet]) -> None:
        """Go through the examples of each epoch in the order given."""
        _, count, rate, decay, bias_decay = self._schedule
        for epoch_rate, examples in zip(np.linspace(rate, rate / 10, count), epochs, strict=True):
            hyperparameters = np.array([epoch_rate, decay, bias_decay], np.float32)
            _descend(self.users, self.items, *examples, *hyperparameters)

    def table(self, users: Ints) -> Floats:
        """For each user the score of every item, the unknown last."""
        p, q = self.users[users], self.items
        return np.asarray(p[:, 1:] @ q[:, 1:].T + p[:, [_BIAS]] + q[:, _BIAS], float)

    def pairs(self, users: Ints, items: Ints) -> Floats:
        p, q = self.users[users], self.items[items]
        return np.asarray(np.einsum("nf,nf->n", p[:, 1:], q[:, 1:]) + p[:, _BIAS] + q[:, _BIAS], float)


class Brismf:
    """Ratings are standardised first, so that one schedule suits stars and log counts alike."""

    def __init__(self, history: History) -> None:
        ratings = history.ratings
        self._mean = ratings.mean()
        self._scale = ratings.std() or 1
        self._range = (ratings.min(), ratings.max())
        self._factors = Factors(history.shape, RATINGS, history.users, history.items)
        shuffled = history.only(np.random.default_rng(0).permutation(len(ratings)))
        standard = ((shuffled.ratings - self._mean) / self._scale).clip(-_OUTLIER, _OUTLIER)
        self._factors.learn([TrainingSet.plain(shuffled.users, shuffled.items, standard)] * RATINGS.epochs)

    def scores(self, users: Ints) -> Floats:
        """Unclipped, so that the best items keep their order."""
        return np.asarray(self._factors.table(users) * self._scale + self._mean)

    def predict(self, users: Ints, items: Ints) -> Floats:
        return self.clipped(self._factors.pairs(users, items) * self._scale + self._mean)

    def clipped(self, scores: Floats) -> Floats:
        return np.asarray(scores.clip(*self._range))


def factors_of_uses(history: History) -> Factors:
    """BRISMF without ratings: an item that was used is rated 1, and some others, drawn anew each epoch, 0."""
    random = np.random.default_rng(0)
    users, items = history.used.nonzero()
    factors = Factors(history.shape, USES, users, items)
    order = random.permutation(len(users))
    users, items = (np.repeat(column[order], 1 + NEGATIVES).astype(np.int32) for column in (users, items))
    targets = np.arange(len(users)) % (1 + NEGATIVES) == 0
    examples = TrainingSet.plain(users, items, targets)
    draws = (random.integers(history.shape[1], size=len(items), dtype=np.int32) for _ in range(USES.epochs))
    factors.learn(examples._replace(items=np.where(targets, items, drawn)) for drawn in draws)
    return factors


@kernel(fastmath=True)
def _descend(
    user_rows: Singles,
    item_rows: Singles,
    starts: Ints,
    users: Ints,
    weights: Singles,
    items: Ints,
    targets: Singles,
    rate: np.float32,
    decay: np.float32,
    bias_decay: np.float32,
) -> None:
    for n in range(len(items)):
        q = item_rows[items[n]]
        error = targets[n]
        for at in range(starts[n], starts[n + 1]):
            p = user_rows[users[at]]
            score = p[_BIAS] + q[_BIAS]
            for f in range(1, len(q)):
                score += p[f] * q[f]
            error -= weights[at] * score
        for at in range(starts[n], starts[n + 1]):
            p = user_rows[users[at]]
            step = rate * weights[at]
            p[_BIAS] += step * (error - bias_decay * p[_BIAS])
            q[_BIAS] += step * (error - bias_decay * q[_BIAS])
            for f in range(1, len(q)):
                old_p, old_q = p[f], q[f]
                p[f] = old_p + step * (error * old_q - decay * old_p)
                q[f] = old_q + step * (error * old_p - decay * old_q)
