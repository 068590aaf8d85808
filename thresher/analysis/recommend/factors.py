"""BRISMF: a rating is pᵤ·qᵢ + bᵤ + cᵢ, learnt by stochastic gradient descent on the squared error with L2.

The same descent learns influence, where the one user of an example gives way to several friends with weights.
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
NEGATIVES = 3  # items drawn at random for each one that was used
_FIRST_SPREAD = 0.05
_OUTLIER = 8  # standard deviations, beyond which a rating could make the descent diverge


class Examples(NamedTuple):
    """Example `n` says: the sum over `users[starts[n]:starts[n + 1]]` of weight × score for `items[n]` is a target."""

    starts: Ints
    users: Ints
    weights: Singles
    items: Ints
    targets: Singles

    @classmethod
    def plain(cls, users: Ints, items: Ints, targets: Floats) -> "Examples":
        count = len(users)
        return cls(np.arange(count + 1), users, np.ones(count, np.float32), items, targets.astype(np.float32))


class Factors:
    """A row for each user and item, its bias first. One last row of zeros serves for the unknown."""

    def __init__(self, shape: tuple[int, int], schedule: Schedule, users: Ints, items: Ints) -> None:
        self._schedule, random = schedule, np.random.default_rng(0)
        self.users, self.items = (np.zeros((count + 1, 1 + schedule.factors), np.float32) for count in shape)
        for rows, seen in ((self.users, np.unique(users)), (self.items, np.unique(items))):
            rows[seen, 1:] = _FIRST_SPREAD * random.standard_normal((len(seen), schedule.factors), np.float32)

    def learn(self, epochs: Iterable[Examples]) -> None:
        """Go through the examples of each epoch in the order given."""
        _, count, rate, decay, bias_decay = self._schedule
        for now, examples in zip(np.linspace(rate, rate / 10, count), epochs, strict=True):
            _descend(self.users, self.items, *examples, *np.array([now, decay, bias_decay], np.float32))

    def table(self, users: Ints) -> Floats:
        """For each user the score of every item, the unknown last."""
        p, q = self.users[users], self.items
        return np.asarray(p[:, 1:] @ q[:, 1:].T + p[:, :1] + q[:, 0], float)

    def pairs(self, users: Ints, items: Ints) -> Floats:
        p, q = self.users[users], self.items[items]
        return np.asarray(np.einsum("nf,nf->n", p[:, 1:], q[:, 1:]) + p[:, 0] + q[:, 0], float)


class Brismf:
    """Ratings are standardised first, so that one schedule suits stars and log counts alike."""

    def __init__(self, history: History) -> None:
        ratings = history.ratings
        self._mean, self._scale, self._range = ratings.mean(), ratings.std() or 1, (ratings.min(), ratings.max())
        self._factors = Factors(history.shape, RATINGS, history.users, history.items)
        mixed = history.only(np.random.default_rng(0).permutation(len(ratings)))
        standard = ((mixed.ratings - self._mean) / self._scale).clip(-_OUTLIER, _OUTLIER)
        self._factors.learn([Examples.plain(mixed.users, mixed.items, standard)] * RATINGS.epochs)

    def scores(self, users: Ints) -> Floats:
        """Unclipped, so that the best items keep their order."""
        return np.asarray(self._factors.table(users) * self._scale + self._mean)

    def predict(self, users: Ints, items: Ints) -> Floats:
        return self.shown(self._factors.pairs(users, items) * self._scale + self._mean)

    def shown(self, scores: Floats) -> Floats:
        return np.asarray(scores.clip(*self._range))


def factors_of_uses(history: History) -> Factors:
    """BRISMF without ratings: an item that was used is rated 1, and some others, drawn anew each epoch, 0."""
    random, (users, items) = np.random.default_rng(0), history.used.nonzero()
    factors = Factors(history.shape, USES, users, items)
    order = random.permutation(len(users))
    users, items = (np.repeat(column[order], 1 + NEGATIVES).astype(np.int32) for column in (users, items))
    targets = np.arange(len(users)) % (1 + NEGATIVES) == 0
    examples = Examples.plain(users, items, targets)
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
        q, error = item_rows[items[n]], targets[n]
        for at in range(starts[n], starts[n + 1]):
            p = user_rows[users[at]]
            score = p[0] + q[0]
            for f in range(1, len(q)):
                score += p[f] * q[f]
            error -= weights[at] * score
        for at in range(starts[n], starts[n + 1]):
            p, step = user_rows[users[at]], rate * weights[at]
            p[0] += step * (error - bias_decay * p[0])
            q[0] += step * (error - bias_decay * q[0])
            for f in range(1, len(q)):
                p[f], q[f] = p[f] + step * (error * q[f] - decay * p[f]), q[f] + step * (error * p[f] - decay * q[f])
