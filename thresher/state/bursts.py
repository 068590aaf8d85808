"""Which posts to hold on to when their hour is thinned: those in which a term was bursting.

A uniform sample of an old hour would lose its smaller trends. So each post gets a boost, once, before it is first
thinned, and its chance to stay is that many times its bucket's. Estimates divide by that chance, so they stay unbiased.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.state.buckets import HOUR
from thresher.state.rows import AUTHOR, BOOST, TIME, Indices, Numbers, Rows, changes, halves, paired

_BURSTS_AN_HOUR, _MOST_BOOST = 20, 256
_WORTH = 1.5  # of an hour's bursts together, in all its new posts
_LEAST_AUTHORS, _LEAST_SCORE = 4, 3.5
_MOST_SLOTS = 1 << 19


def boosts(posts: Rows) -> Numbers:
    """The boost of each post. Only those that have none yet get one: the best bursts of an hour share alike."""
    hours, order = (np.ascontiguousarray(half) for half in halves(np.sort(_by_hour(posts))))
    starts = np.append(np.flatnonzero(changes(hours)), len(hours))
    is_new = posts.columns[BOOST] == 0
    table = np.zeros((min(1 << len(posts.values).bit_length(), _MOST_SLOTS), 4), np.uint16)
    scores, leads = _bursts(table, starts, order, is_new, posts.columns[AUTHOR], posts.bounds, posts.values)
    result: Numbers = np.maximum(posts.columns[BOOST], 1)
    bursting = scores[order] > 0
    for hour in np.flatnonzero(np.add.reduceat(bursting, starts[:-1])):
        rows = order[starts[hour] : starts[hour + 1]]
        mine = rows[scores[rows] > 0]
        result[mine] = _shared(scores[mine], leads[mine], _WORTH * np.count_nonzero(is_new[rows]))
    return result


def _by_hour(posts: Rows) -> NDArray[np.uint64]:
    return paired(posts.columns[TIME] // HOUR, np.arange(len(posts.columns[TIME])))


def _shared(scores: NDArray[np.float32], leads: Numbers, worth: float) -> Indices:
    _, firsts, burst_of, sizes = np.unique(leads, return_index=True, return_inverse=True, return_counts=True)
    best = np.argsort(-scores[firsts], kind="stable")[:_BURSTS_AN_HOUR]
    of_burst = np.ones(len(sizes), np.int64)
    of_burst[best] = (worth / len(best) / sizes[best]).clip(1, _MOST_BOOST)
    return of_burst[burst_of]


@njit(cache=True, nogil=True)
def _bursts(
    table: NDArray[np.uint16],
    starts: Indices,
    order: Numbers,
    is_new: NDArray[np.bool_],
    authors: Numbers,
    bounds: Numbers,
    terms: Numbers,
) -> tuple[NDArray[np.float32], Numbers]:
    """For each new post, the term that stands the furthest above all earlier hours, and how far.

    A slot of the table holds a term's count before its last hour, its count in it, that hour, and its last author.
    """
    scores, leads, mask = np.zeros(len(order), np.float32), np.zeros(len(order), np.uint32), len(table) - 1
    for hour in range(len(starts) - 1):
        rows = order[starts[hour] : starts[hour + 1]]
        for row in rows:
            for item in range(bounds[row], bounds[row + 1]):
                slot, author = terms[item] & mask, authors[row] & 0xFFFF
                is_first, is_other = table[slot, 2] != hour & 0xFFFF, table[slot, 3] != author
                table[slot, 0] = min(table[slot, 0] + is_first * table[slot, 1], 0xFFFF)
                table[slot, 1] = min((not is_first) * table[slot, 1] + is_other, 0xFFFF)
                table[slot, 2], table[slot, 3] = hour, author
        share = len(rows) / max(starts[hour], 1)
        for row in rows:
            for item in range(bounds[row], bounds[row + is_new[row]]):
                term = terms[item]
                seen, expected = table[term & mask, 1], (table[term & mask, 0] + 0.5) * share
                if (seen >= _LEAST_AUTHORS) & (seen >= 2 * expected) and hour and table[term & mask, 0] < 0xFFFF:
                    score = (seen - expected) / np.sqrt(expected * (1 + share) + 0.5)
                    if score > max(scores[row], _LEAST_SCORE):
                        scores[row], leads[row] = score, term
    return scores, leads
