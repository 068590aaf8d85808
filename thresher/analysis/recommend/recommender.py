"""One way to ask any of the recommenders, by the names of users and items."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from thresher.analysis.recommend.factors import Brismf
from thresher.analysis.recommend.history import UNKNOWN, History, numbers
from thresher.analysis.recommend.stacking import BaseRecommenders, Scorer, StackedRecommender
from thresher.errors import BadCall, ThresherError
from thresher.state.arrays import Floats, Indices, Ints
from thresher.system.arguments import checked

Method = Literal["ratings", "blend", "popular", "recent", "factors", "influence", "learnt"]

_CELLS_AT_ONCE = 1 << 20  # of users by items


class Scored(NamedTuple):
    user: str
    item: str
    score: float


class Recommender:
    """Trains at once. By default it predicts ratings if the history has them, and is the blend if not."""

    @checked
    def __init__(self, history: History, method: Method | None = None) -> None:
        if not len(history.users):
            raise ThresherError("no user has rated or used an item, so there is nothing to learn from")
        self.history = history
        self.method = method or ("ratings" if history.rated else "blend")
        self.ratings: Brismf | None = None
        self._scores: Scorer
        if self.method == "ratings":
            if not history.rated:
                raise BadCall("the method ratings needs the column rating")
            self.ratings = Brismf(history)
            self._scores = self.ratings.scores
        elif self.method == "blend":
            self._scores = StackedRecommender(history).scores
        elif scorer := BaseRecommenders(history).scorers().get(self.method):
            self._scores = scorer
        else:
            raise BadCall(f"the method {method} needs friends and the column time")

    @checked
    def top(self, users: Sequence[str], count: int = 10) -> Iterator[Scored]:
        """For each user the best items that are new to them, best first."""
        items = list(self.history.item_names)
        step = self._users_at_once()
        for first in range(0, len(users), step):
            names = users[first : first + step]
            rows = numbers(self.history.user_names, names)
            scores = self._scores(rows)[:, :-1]  # the last column is the unknown item
            at, used = self.history.used[rows].nonzero()
            is_known = rows[at] != UNKNOWN
            scores[at[is_known], used[is_known]] = -np.inf
            for name, row in zip(names, scores, strict=True):
                best = _best(row, count)
                shown = self.ratings.clipped(row[best]) if self.ratings else row[best]
                for item, score in zip(best.tolist(), shown.tolist(), strict=True):
                    yield Scored(name, items[item], score)

    @checked
    def predict(self, pairs: Collection[tuple[str, str]]) -> list[Scored]:
        """A score for each user and item, in the order given."""
        users = numbers(self.history.user_names, [user for user, _ in pairs])
        items = numbers(self.history.item_names, [item for _, item in pairs])
        scores = self.ratings.predict(users, items) if self.ratings else self._look_up(users, items)
        return [Scored(*pair, score) for pair, score in zip(pairs, scores.tolist(), strict=True)]

    def _look_up(self, users: Ints, items: Ints) -> Floats:
        """A scorer gives all of a user's items, so the pairs are taken in batches that have few users."""
        distinct, rows = np.unique(users, return_inverse=True)
        scores = np.empty(len(users))
        order = np.argsort(rows)
        step = self._users_at_once()
        firsts = range(0, len(distinct), step)
        batches = np.split(order, rows[order].searchsorted(firsts))[1:]
        for first, batch in zip(firsts, batches, strict=True):
            table = self._scores(distinct[first : first + step])
            scores[batch] = table[rows[batch] - first, items[batch]]
        return scores

    def _users_at_once(self) -> int:
        return _CELLS_AT_ONCE // self.history.shape[1] + 1


def _best(scores: Floats, count: int) -> Indices:
    """The places of the highest finite scores, best first."""
    best = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    best = best[scores[best] > -np.inf]
    return best[np.lexsort((best, -scores[best]))]
