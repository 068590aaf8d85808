"""One way to ask any of the recommenders, by the names of users and items."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from thresher.analysis.recommend.blend import Blend, Parts, Scorer
from thresher.analysis.recommend.factors import Brismf
from thresher.analysis.recommend.history import UNKNOWN, History, numbers
from thresher.errors import BadCall, ThresherError

Method = Literal["ratings", "blend", "popular", "recent", "factors", "influence", "learnt"]

_CELLS_AT_ONCE = 1 << 20  # of users by items


class Scored(NamedTuple):
    user: str
    item: str
    score: float


class Recommender:
    """Trains at once. By default it predicts ratings if the history has them, and is the blend if not."""

    def __init__(self, history: History, method: Method | None = None) -> None:
        if not len(history.users):
            raise ThresherError("no user has rated or used an item, so there is nothing to learn from")
        self.history, self.method = history, method or ("ratings" if history.rated else "blend")
        self.ratings: Brismf | None = None
        self._scores: Scorer
        if self.method == "ratings":
            if not history.rated:
                raise BadCall("the method ratings needs the column rating")
            self.ratings = Brismf(history)
            self._scores = self.ratings.scores
        elif self.method == "blend":
            self._scores = Blend(history).scores
        elif scorer := Parts(history).scorers().get(self.method):
            self._scores = scorer
        else:
            raise BadCall(f"the method {method} needs friends and the column time")

    def top(self, users: Sequence[str], count: int = 10) -> Iterator[Scored]:
        """For each user the best items that are new to them, best first."""
        items, step = list(self.history.item_names), self._step()
        for first in range(0, len(users), step):
            names = users[first : first + step]
            rows = numbers(self.history.user_names, names)
            scores = self._scores(rows)[:, :UNKNOWN]
            at, used = self.history.used[rows].nonzero()
            scores[at[rows[at] != UNKNOWN], used[rows[at] != UNKNOWN]] = -np.inf
            for name, row in zip(names, scores, strict=True):
                best = np.argpartition(-row, min(count, len(row)) - 1)[:count]
                best = best[row[best] > -np.inf]
                best = best[np.lexsort((best, -row[best]))]
                shown = self.ratings.shown(row[best]) if self.ratings else row[best]
                yield from (Scored(name, items[n], s) for n, s in zip(best.tolist(), shown.tolist(), strict=True))

    def predict(self, pairs: Sequence[tuple[str, str]]) -> list[Scored]:
        """A score for each user and item, in the order given."""
        users = numbers(self.history.user_names, [user for user, _ in pairs])
        items = numbers(self.history.item_names, [item for _, item in pairs])
        if self.ratings:
            scores = self.ratings.predict(users, items)
        else:
            distinct, rows = np.unique(users, return_inverse=True)
            scores, order, step = np.empty(len(pairs)), np.argsort(rows), self._step()
            firsts = range(0, len(distinct), step)
            for first, lot in zip(firsts, np.split(order, rows[order].searchsorted(firsts))[1:], strict=True):
                scores[lot] = self._scores(distinct[first : first + step])[rows[lot] - first, items[lot]]
        return [Scored(*pair, score) for pair, score in zip(pairs, scores.tolist(), strict=True)]

    def _step(self) -> int:
        return _CELLS_AT_ONCE // self.history.shape[1] + 1
