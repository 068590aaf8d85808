"""Is there influence in this history at all? Two comparisons with chance, and their picture."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thresher.analysis.recommend.history import History
from thresher.analysis.recommend.influence import exposures, sample_adoptions, sample_within_budget, timed
from thresher.classifiers.pagerank import adjacency
from thresher.classifiers.plots import figure, logarithmic
from thresher.state.arrays import Floats
from thresher.text.durations import UNITS

_REDRAWS = 20


class InfluenceCurves(NamedTuple):
    """The share of adoptions that came within each delay of a friend's last use, or of a stranger's."""

    delays: Floats
    friends: Floats
    strangers: Floats


class Densification(NamedTuple):
    """The mean number of ties among the users of an item, for items of about each number of users."""

    users: Floats
    observed: Floats
    random: Floats  # among as many users taken at random
    earliest: Floats  # if each user brought one tie, to the friend who had the item first


def influence_curves(history: History) -> InfluenceCurves:
    history = timed(history)
    adoptions = sample_adoptions(history)
    soonest = []
    for ties in (history.friends, _strangers(history.friends)):
        seen = exposures(history, ties, adoptions.users, adoptions.items, adoptions.times)
        _, starts = np.unique(seen.moments, return_index=True)
        soonest.append(np.sort(np.minimum.reduceat(seen.delays, starts)))
    both = np.concatenate(soonest)
    delays = np.geomspace(both.min(), np.quantile(both, 0.99), 60) if len(both) else both
    friends, strangers = (each.searchsorted(delays, "right") / len(adoptions.users) for each in soonest)
    return InfluenceCurves(delays, friends, strangers)


def _strangers(friends: sparse.csr_array) -> sparse.csr_array:
    """A control graph: for each user as many non-friends, drawn by degree so that they are about as active."""
    if not friends.nnz:
        return friends
    random = np.random.default_rng(0)
    users, others = friends.nonzero()
    drawn = others.copy()
    for _ in range(_REDRAWS):
        wrong = (friends[users, drawn] > 0) | (users == drawn)
        drawn[wrong] = random.choice(others, wrong.sum())
    right = (friends[users, drawn] == 0) & (users != drawn)
    return adjacency(users[right], drawn[right], friends.shape[0])


def densification(history: History) -> Densification:
    firsts = history.firsts()
    ties = history.friends.maximum(history.friends.T)
    lookups = np.bincount(firsts.items, np.diff(ties.indptr)[firsts.users], history.shape[1])
    firsts = firsts.only(np.isin(firsts.items, sample_within_budget(lookups)))
    time_ranks = np.argsort(np.argsort(firsts.times, kind="stable"))  # so that no two adoptions are simultaneous
    turns = replace(firsts, times=time_ranks.astype(float))
    seen = exposures(turns, ties, turns.users, turns.items, turns.times)  # each tie once, from its later end

    users = np.bincount(turns.items, minlength=history.shape[1])
    observed = np.bincount(turns.items[seen.moments], minlength=len(users))
    earliest = np.bincount(turns.items[np.unique(seen.moments)], minlength=len(users))
    active = np.unique(history.users)
    possible_ties = max(len(active) * (len(active) - 1), 1)
    random = users * (users - 1) / 2 * ties[active][:, active].nnz / possible_ties

    shared = users > 1
    _, bins = np.unique(np.log2(users[shared]).round(), return_inverse=True)
    means = (np.bincount(bins, values[shared]) / np.bincount(bins) for values in (users, observed, random, earliest))
    return Densification(*means)


def plot_report(path: Path, history: History) -> None:
    """Influence and densification. Without friends there is neither, so it shows how the items' use is spread."""
    panels = [_draw_densification if history.friends.nnz else _draw_popularity]
    if history.social:
        panels.insert(0, _draw_influence)
    with figure(path, len(panels)) as axes:
        for draw, panel in zip(panels, axes, strict=True):
            draw(panel, history)


def _draw_influence(panel: Any, history: History) -> None:
    delays, friends, strangers = influence_curves(history)
    unit = next((name for name in ("days", "hours", "minutes") if delays.max(initial=0) > 5 * UNITS[name]), "seconds")
    panel.plot(delays / UNITS[unit], 100 * friends, label="by a friend")
    panel.plot(delays / UNITS[unit], 100 * strangers, "--", label="by as many strangers")
    panel.set(title="Influence", xlabel=f"{unit} at most since the item's last use", ylabel="% of adoptions", ylim=0)
    if len(delays):
        logarithmic(panel, "x")


def _draw_densification(panel: Any, history: History) -> None:
    users, observed, random, earliest = densification(history)
    lines = [(observed, "o-", "observed"), (random, "--", "random sets"), (earliest, ":", "earliest-adoption model")]
    for ties, style, label in lines[: 3 if history.social else 2]:
        panel.plot(users[ties > 0], ties[ties > 0], style, label=label)
    panel.set(title="Densification", xlabel="users of an item", ylabel="ties among them")
    if random.any():
        logarithmic(panel)


def _draw_popularity(panel: Any, history: History) -> None:
    users = np.sort(history.used.sum(axis=0))[::-1]
    panel.plot(np.arange(len(users)) + 1, users)
    panel.set(title="Popularity (influence needs friends)", xlabel="item, by rank", ylabel="users")
    logarithmic(panel)
