"""Influence: a user takes up an item some delay after a friend last used it, and the sooner, the more it counts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from thresher.analysis.recommend.factors import Examples, Factors, Schedule
from thresher.analysis.recommend.history import History, Ints
from thresher.classifiers.pagerank import Floats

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
    """For each moment (user, item, time), the friends who had used the item strictly before."""
    pairs, pair_numbers = np.unique(history.pairs(history.users, history.items), return_inverse=True)
    clock, ticks = np.unique(history.times, return_inverse=True)
    uses = np.sort(pair_numbers * len(clock) + ticks)
    moments, others = friends[users].nonzero()
    wanted = history.pairs(others, items[moments])
    found = pairs.searchsorted(wanted)
    ever = pairs.take(found, mode="clip") == wanted
    moments, others, found = moments[ever], others[ever], found[ever]
    last = uses.searchsorted(found * len(clock) + clock.searchsorted(times[moments])) - 1
    earlier = (last >= 0) & (uses[last] // len(clock) == found)
    moments, others, last = moments[earlier], others[earlier], last[earlier]
    return Exposures(moments, others, times[moments] - clock[uses[last] % len(clock)])


def timed(history: History) -> History:
    return history.only(~np.isnan(history.times))


def some_adoptions(history: History, lookups: int = MOST_LOOKUPS) -> History:
    """The adoptions in random order, as many as can be looked up against all their users' friends."""
    firsts = history.firsts()
    order = np.random.default_rng(0).permutation(len(firsts.users))
    costs = np.diff(history.friends.indptr)[firsts.users[order]]
    return firsts.only(order[costs.cumsum() - costs <= lookups])


class Influence:
    """Scores at the latest time of a history, with Γ(delay) = 1 / (1 + delay / the median delay of influence)."""

    def __init__(self, history: History) -> None:
        self._history = history = timed(history)
        adoptions = some_adoptions(history, MOST_LOOKUPS // (1 + _NEGATIVES))
        seen = exposures(history, history.friends, adoptions.users, adoptions.items, adoptions.times)
        self._half = float(np.median(seen.delays)) if len(seen.delays) else np.ptp(history.times) or 1
        lasts = history.firsts(last=True)
        cells = self._gamma(history.times.max() - lasts.times), (lasts.users, lasts.items)
        self._fresh = sparse.csr_array(cells, (history.shape[0], history.shape[1] + 1))
        self._friends = sparse.vstack([history.friends, sparse.csr_array((1, history.shape[0]))], format="csr")
        examples = self._examples(adoptions.only(np.unique(seen.moments)))
        factors = Factors(history.shape, LEARNT, examples.users, examples.items)
        factors.learn([examples] * LEARNT.epochs)
        sway = factors.pairs(lasts.users, lasts.items) + _FIRST_SWAY
        self._swaying = sparse.csr_array((cells[0] * sway.clip(0), cells[1]), self._fresh.shape)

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
        history, random = self._history, np.random.default_rng(0)
        moment = influenced.only(np.repeat(np.arange(len(influenced.users)), 1 + _NEGATIVES))
        users, times = moment.users, moment.times
        taken = np.arange(len(users)) % (1 + _NEGATIVES) == 0
        items = np.where(taken, moment.items, _one_of(history.used, _one_of(history.friends, users, random), random))
        usable = taken | ((items >= 0) & ~np.isin(history.pairs(users, items), history.pairs(*history.used.nonzero())))
        seen = exposures(history, history.friends, users[usable], items[usable], times[usable])
        moments, starts = np.unique(seen.moments, return_index=True)
        weights = self._gamma(seen.delays)
        totals = np.bincount(seen.moments, weights)[moments]
        damped = np.maximum(totals, 1)  # many friends at once would make one step overshoot
        targets = (taken[usable][moments] - _FIRST_SWAY * totals) / damped
        starts = np.append(starts, len(weights))
        weights = weights / np.repeat(damped, np.diff(starts))
        return Examples(
            starts, seen.friends.astype(np.int32), weights.astype("f4"), items[usable][moments], targets.astype("f4")
        )


def _one_of(table: sparse.csr_array, rows: Ints, random: np.random.Generator) -> Ints:
    """A column at random from each row, and -1 where it has none."""
    counts = np.diff(table.indptr)[rows]
    chosen = table.indices.take(table.indptr[rows] + (random.random(len(rows)) * counts).astype(int), mode="clip")
    return np.where(counts > 0, chosen, -1).astype(np.int32)
