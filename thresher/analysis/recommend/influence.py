"""Influence: a user takes up an item some delay after a friend last used it, and the sooner, the more it counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from thresher.analysis.recommend.factors import Examples, Factors, Schedule
from thresher.analysis.recommend.history import History
from thresher.state.arrays import Flags, Floats, Indices, Ints

LEARNT = Schedule(factors=16, epochs=10, rate=0.02, decay=0.1, bias_decay=0.3)
MOST_LOOKUPS = 4_000_000  # of an adoption and a friend; beyond it, adoptions are sampled
_NEGATIVES = 3
_FIRST_SWAY = 1 / (1 + _NEGATIVES)  # where every bᵥ starts, so that a friend counts until found not to


class Exposures(NamedTuple):
    """Each says that, of the moments asked about, one came `delay` after a friend's last use of its item."""

    moments: Ints  # rising
    friends: Ints
    delays: Floats


def exposures(history: History, friends: sparse.csr_array, users: Ints, items: Ints, times: Floats) -> Exposures:
    """For each moment (user, item, time), the friends who had used the item strictly before.

    Each use is one number, which sorts by its pair of user and item and then by its time. So one search finds the last.
    """
    pairs, pair_numbers = np.unique(history.pairs(history.users, history.items), return_inverse=True)
    clock, ticks = np.unique(history.times, return_inverse=True)
    uses = np.sort(pair_numbers * len(clock) + ticks)

    moments, others = friends[users].nonzero()
    wanted = history.pairs(others, items[moments])
    found = pairs.searchsorted(wanted)
    ever_used = pairs.take(found, mode="clip") == wanted
    moments, others, found = moments[ever_used], others[ever_used], found[ever_used]

    last = uses.searchsorted(found * len(clock) + clock.searchsorted(times[moments])) - 1
    last_pair, last_tick = np.divmod(uses[last], len(clock))
    earlier = (last >= 0) & (last_pair == found)
    return Exposures(moments[earlier], others[earlier], (times[moments] - clock[last_tick])[earlier])


def timed(history: History) -> History:
    return history.only(~np.isnan(history.times))


def some_adoptions(history: History, lookups: int = MOST_LOOKUPS) -> History:
    """The adoptions in random order, as many as can be looked up against all their users' friends."""
    firsts = history.firsts()
    return firsts.only(affordable(np.diff(history.friends.indptr)[firsts.users], lookups))


def affordable(costs: NDArray[Any], budget: int = MOST_LOOKUPS) -> Indices:
    """Places in `costs`, taken in a seeded random order until the budget is spent."""
    order = np.random.default_rng(0).permutation(len(costs))
    spent_before = costs[order].cumsum() - costs[order]
    return np.asarray(order[spent_before <= budget])


class Influence:
    """Scores at the latest time of a history, with Γ(delay) = 1 / (1 + delay / the median delay of influence)."""

    def __init__(self, history: History) -> None:
        self._history = history = timed(history)
        adoptions = some_adoptions(history, MOST_LOOKUPS // (1 + _NEGATIVES))
        seen = exposures(history, history.friends, adoptions.users, adoptions.items, adoptions.times)
        self._half = float(np.median(seen.delays)) if len(seen.delays) else np.ptp(history.times) or 1
        examples = self._examples(adoptions.only(np.unique(seen.moments)))
        factors = Factors(history.shape, LEARNT, examples.users, examples.items)
        factors.learn([examples] * LEARNT.epochs)

        (users, items), lasts = history.shape, history.firsts(last=True)
        freshness = self._gamma(history.times.max() - lasts.times)
        sway = (factors.pairs(lasts.users, lasts.items) + _FIRST_SWAY).clip(0)
        # The unknown item is a last, empty column, and the unknown user a last row without friends.
        cells, shape = (lasts.users, lasts.items), (users, items + 1)
        self._fresh = sparse.csr_array((freshness, cells), shape)
        self._swaying = sparse.csr_array((freshness * sway, cells), shape)
        self._friends = sparse.vstack([history.friends, sparse.csr_array((1, users))], format="csr")

    def scores(self, users: Ints) -> Floats:
        """Σ over friends of Γ."""
        return np.asarray((self._friends[users] @ self._fresh).toarray())

    def learnt_scores(self, users: Ints) -> Floats:
        """Σ over friends v of Γ·(pᵥ·qₐ + bᵥ + cₐ)."""
        return np.asarray((self._friends[users] @ self._swaying).toarray())

    def _gamma(self, delays: Floats) -> Floats:
        return 1 / (1 + delays / self._half)

    def _examples(self, influenced: History) -> Examples:
        """Each influenced adoption is a 1. Other items of the same friends at the same time, not taken up, are 0."""
        users, items, times, taken = _with_negatives(self._history, influenced)
        seen = exposures(self._history, self._history.friends, users, items, times)
        moments, starts = np.unique(seen.moments, return_index=True)
        weights = self._gamma(seen.delays)
        totals = np.bincount(seen.moments, weights)[moments]
        damped = np.maximum(totals, 1)  # many friends at once would make one step overshoot
        targets = (taken[moments] - _FIRST_SWAY * totals) / damped
        starts = np.append(starts, len(weights))
        weights = weights / np.repeat(damped, np.diff(starts))
        friends = seen.friends.astype(np.int32)
        return Examples(starts, friends, weights.astype(np.float32), items[moments], targets.astype(np.float32))


def _with_negatives(history: History, adoptions: History) -> tuple[Ints, Ints, Floats, Flags]:
    """The users, items and times of the adoptions and of a few friends' items beside each, and which were taken up."""
    random = np.random.default_rng(0)
    repeated = adoptions.only(np.repeat(np.arange(len(adoptions.users)), 1 + _NEGATIVES))
    users, taken = repeated.users, np.arange(len(repeated.users)) % (1 + _NEGATIVES) == 0
    friends_items = _one_of(history.used, _one_of(history.friends, users, random), random)
    items = np.where(taken, repeated.items, friends_items)
    ever_used = np.isin(history.pairs(users, items), history.pairs(*history.used.nonzero()))
    usable = taken | ((items >= 0) & ~ever_used)
    return users[usable], items[usable], repeated.times[usable], taken[usable]


def _one_of(table: sparse.csr_array, rows: Ints, random: np.random.Generator) -> Ints:
    """A column at random from each row, and -1 where it has none."""
    counts = np.diff(table.indptr)[rows]
    chosen = table.indices.take(table.indptr[rows] + (random.random(len(rows)) * counts).astype(int), mode="clip")
    return np.where(counts > 0, chosen, -1).astype(np.int32)
