"""Which posts to hold on to when their hour is thinned: those in which a term was bursting.

A uniform sample of an old hour would lose its smaller trends. So each post gets a boost, once, before it is first
thinned, and its chance to stay is that many times its bucket's. Estimates divide by that chance, so they stay unbiased.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Flags, Indices, Numbers, Singles, changes, halves, paired
from thresher.system.kernels import kernel
from thresher.text.durations import HOUR
from thresher.trending.rows import AUTHOR, BOOST, TIME, Rows

_BURSTS_AN_HOUR, _MOST_BOOST = 20, 256
_WORTH = 1.5  # of an hour's bursts together, in all its new posts
_LEAST_AUTHORS, _LEAST_SCORE = 4, 3.5
_MOST_SLOTS = 1 << 17  # a table that stays in the cache


def by_hour(posts: Rows) -> Rows:
    """In the order of their hours, and within each as they came."""
    hours = posts.columns[TIME] // HOUR
    if (hours[1:] >= hours[:-1]).all():
        return posts
    order = halves(np.sort(paired(hours, np.arange(len(hours)))))[1].astype(np.int64)
    bounds = np.cumulative_sum(np.diff(posts.bounds)[order], dtype=np.uint32, include_initial=True)
    return Rows(posts.columns.take(order, axis=1), bounds, _gathered(posts.values, posts.bounds[order], bounds))


def boosts(posts: Rows) -> Numbers:
    """The boost of each post, given by hour. Only those that have none get one: an hour's best bursts share alike."""
    starts = np.flatnonzero(np.append(changes(posts.columns[TIME] // HOUR), True))
    is_new, result = posts.columns[BOOST] == 0, posts.columns[BOOST].clip(min=1)
    table = np.zeros((min(1 << len(posts.values).bit_length(), _MOST_SLOTS), 4), np.uint16)
    scores, leads = _bursts(table, starts, is_new, posts.columns[AUTHOR], posts.bounds, posts.values)
    for hour in np.flatnonzero(np.maximum.reduceat(scores, starts[:-1])):
        first, stop = starts[hour : hour + 2]
        rows = first + np.flatnonzero(scores[first:stop])
        result[rows] = _shared(scores[rows], leads[rows], _WORTH * np.count_nonzero(is_new[first:stop]))
    return np.asarray(result)


def _shared(scores: Singles, leads: Numbers, worth: float) -> Indices:
    _, firsts, burst_of, sizes = np.unique(leads, return_index=True, return_inverse=True, return_counts=True)
    best = np.argsort(-scores[firsts], kind="stable")[:_BURSTS_AN_HOUR]
    of_burst = np.ones(len(sizes), np.int64)
    of_burst[best] = (worth / len(best) / sizes[best]).clip(1, _MOST_BOOST)
    return of_burst[burst_of]


@kernel
def _bursts(
    table: NDArray[np.uint16],
    starts: Indices,
    is_new: Flags,
    authors: Numbers,
    bounds: Numbers,
    terms: Numbers,
) -> tuple[Singles, Numbers]:
    """For each new post, the term that stands the furthest above all earlier hours, and how far.

    A slot of the table holds a term's count before its last hour, its count in it, that hour, and its last author.
    """
    scores, leads, mask = np.zeros(len(authors), np.float32), np.zeros(len(authors), np.uint32), len(table) - 1
    for hour in range(len(starts) - 1):
        first, stop = starts[hour], starts[hour + 1]
        for row in range(first, stop):
            for item in range(bounds[row], bounds[row + 1]):
                slot, author = terms[item] & mask, authors[row] & 0xFFFF
                is_first, is_other = table[slot, 2] != hour & 0xFFFF, table[slot, 3] != author
                table[slot, 0] = min(table[slot, 0] + is_first * table[slot, 1], 0xFFFF)
                table[slot, 1] = min((not is_first) * table[slot, 1] + is_other, 0xFFFF)
                table[slot, 2], table[slot, 3] = hour, author
        share = (stop - first) / max(first, 1)
        for row in range(first, stop):
            for item in range(bounds[row], bounds[row + is_new[row]]):
                term = terms[item]
                seen, expected = table[term & mask, 1], (table[term & mask, 0] + 0.5) * share
                if (seen >= _LEAST_AUTHORS) & (seen >= 2 * expected) and hour and table[term & mask, 0] < 0xFFFF:
                    score = (seen - expected) / np.sqrt(expected * (1 + share) + 0.5)
                    if score > max(scores[row], _LEAST_SCORE):
                        scores[row], leads[row] = score, term
    return scores, leads


@kernel
def _gathered(values: Numbers, starts: Numbers, bounds: Numbers) -> Numbers:
    """The runs of values that begin at `starts`, laid out within `bounds`."""
    result = np.empty_like(values)
    for row in range(len(starts)):
        for at in range(np.int64(bounds[row + 1]) - bounds[row]):
            result[bounds[row] + at] = values[starts[row] + at]
    return result
