"""Influence: a user takes up an item some delay after a friend last used it, and the sooner, the more it counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from thresher.analysis.recommend.factors import Factors, Schedule, TrainingSet
from thresher.analysis.recommend.history import History
from thresher.state.arrays import Flags, Floats, Indices, Ints

LEARNT = Schedule(factors=16, epochs=10, rate=0.02, decay=0.1, bias_decay=0.3)
MAX_LOOKUPS = 4_000_000  # of an adoption and a friend; beyond it, adoptions are sampled
_NEGATIVES = 3
_INITIAL_STRENGTH = 1 / (1 + _NEGATIVES)  # where every bᵥ starts, so that a friend counts until found not to


class Exposures(NamedTuple):
    """Parallel arrays: at a moment that was asked about, a friend had last used its item `delay` earlier."""

    moments: Ints  # ascending
    friends: Ints
    delays: Floats


def exposures(history: History, friends: sparse.csr_array, users: Ints, items: Ints, times: Floats) -> Exposures:
    """For each moment (user, item, time), the friends who had used the item strictly before.

    Each use is packed into one number that sorts by user and item, then by time. One search finds the last use.
    """
    pairs, pair_numbers = np.unique(history.pairs(history.users, history.items), return_inverse=True)
    distinct_times, time_ranks = np.unique(history.times, return_inverse=True)
    uses = np.sort(pair_numbers * len(distinct_times) + time_ranks)

    moments, others = friends[users].nonzero()
    wanted = history.pairs(others, items[moments])
    found = pairs.searchsorted(wanted)
    ever_used = pairs.take(found, mode="clip") == wanted
    moments, others, found = moments[ever_used], others[ever_used], found[ever_used]

    last = uses.searchsorted(found * len(distinct_times) + distinct_times.searchsorted(times[moments])) - 1
    last_pair, last_rank = np.divmod(uses[last], len(distinct_times))
    earlier = (last >= 0) & (last_pair == found)
    return Exposures(moments[earlier], others[earlier], (times[moments] - distinct_times[last_rank])[earlier])


def timed(history: History) -> History:
    return history.only(~np.isnan(history.times))


def sample_adoptions(history: History, lookups: int = MAX_LOOKUPS) -> History:
    """The adoptions in random order, as many as can be looked up against all their users' friends."""
    firsts = history.firsts()
    return firsts.only(sample_within_budget(np.diff(history.friends.indptr)[firsts.users], lookups))


def sample_within_budget(costs: NDArray[Any], budget: int = MAX_LOOKUPS) -> Indices:
    """Places in `costs`, taken in a seeded random order until the budget is spent."""
    order = np.random.default_rng(0).permutation(len(costs))
    spent_before = costs[order].cumsum() - costs[order]
    return np.asarray(order[spent_before <= budget])


class Influence:
    """Scores at the latest time of a history, with Γ(delay) = 1 / (1 + delay / the median delay of influence)."""

    def __init__(self, history: History) -> None:
        self._history = history = timed(history)
        adoptions = sample_adoptions(history, MAX_LOOKUPS // (1 + _NEGATIVES))
        seen = exposures(history, history.friends, adoptions.users, adoptions.items, adoptions.times)
        self._median_delay = float(np.median(seen.delays)) if len(seen.delays) else np.ptp(history.times) or 1
        examples = self._examples(adoptions.only(np.unique(seen.moments)))
        factors = Factors(history.shape, LEARNT, examples.users, examples.items)
        factors.learn([examples] * LEARNT.epochs)

        users, items = history.shape
        lasts = history.firsts(last=True)
        freshness = self._gamma(history.times.max() - lasts.times)
        strength = (factors.pairs(lasts.users, lasts.items) + _INITIAL_STRENGTH).clip(0)
        # The unknown item is a last, empty column, and the unknown user a last row without friends.
        cells = (lasts.users, lasts.items)
        shape = (users, items + 1)
        self._fresh = sparse.csr_array((freshness, cells), shape)
        self._learnt = sparse.csr_array((freshness * strength, cells), shape)
        self._friends = sparse.vstack([history.friends, sparse.csr_array((1, users))], format="csr")

    def scores(self, users: Ints) -> Floats:
        """Σ over friends of Γ."""
        return np.asarray((self._friends[users] @ self._fresh).toarray())

    def learnt_scores(self, users: Ints) -> Floats:
        """Σ over friends v of Γ·(pᵥ·qₐ + bᵥ + cₐ)."""
        return np.asarray((self._friends[users] @ self._learnt).toarray())

    def _gamma(self, delays: Floats) -> Floats:
        return 1 / (1 + delays / self._median_delay)

    def _examples(self, influenced: History) -> TrainingSet:
        """Each influenced adoption is a 1. Other items of the same friends at the same time, not taken up, are 0."""
        users, items, times, taken = _with_negatives(self._history, influenced)
        seen = exposures(self._history, self._history.friends, users, items, times)
        moments, starts = np.unique(seen.moments, return_index=True)
        weights = self._gamma(seen.delays)
        totals = np.bincount(seen.moments, weights)[moments]
        damped = np.maximum(totals, 1)  # many friends at once would make one step overshoot
        targets = (taken[moments] - _INITIAL_STRENGTH * totals) / damped
        starts = np.append(starts, len(weights))
        weights = weights / np.repeat(damped, np.diff(starts))
        friends = seen.friends.astype(np.int32)
        return TrainingSet(starts, friends, weights.astype(np.float32), items[moments], targets.astype(np.float32))


def _with_negatives(history: History, adoptions: History) -> tuple[Ints, Ints, Floats, Flags]:
    """The users, items and times of the adoptions and of a few friends' items beside each, and which were taken up."""
    random = np.random.default_rng(0)
    repeated = adoptions.only(np.repeat(np.arange(len(adoptions.users)), 1 + _NEGATIVES))
    users = repeated.users
    taken = np.arange(len(repeated.users)) % (1 + _NEGATIVES) == 0
    friends_items = _one_of(history.used, _one_of(history.friends, users, random), random)
    items = np.where(taken, repeated.items, friends_items)
    ever_used = np.isin(history.pairs(users, items), history.pairs(*history.used.nonzero()))
    usable = taken | ((items >= 0) & ~ever_used)
    return users[usable], items[usable], repeated.times[usable], taken[usable]


def _one_of(table: sparse.csr_array, rows: Ints, random: np.random.Generator) -> Ints:
    """A column at random from each row, and -1 where it has none."""
    counts = np.diff(table.indptr)[rows]
    offsets = (random.random(len(rows)) * counts).astype(int)
    chosen = table.indices.take(table.indptr[rows] + offsets, mode="clip")
    return np.where(counts > 0, chosen, -1).astype(np.int32)
