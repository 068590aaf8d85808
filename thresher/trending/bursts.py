"""Oversampling of bursts: a post in which a term was bursting is more likely to survive thinning.

A uniform sample of an old hour would lose its smaller trends. So each post gets a boost before it is first thinned,
which multiplies its inclusion probability. Estimates divide by that probability, so they stay unbiased.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Flags, Indices, Numbers, Singles, changes, halves, paired
from thresher.system.kernels import kernel
from thresher.text.durations import HOUR
from thresher.trending.rows import AUTHOR, BOOST, TIME, RaggedRows, bounds_of

_BURSTS_AN_HOUR = 20
_MAX_BOOST = 256
_BOOST_PER_POST = 1.5  # an hour's bursts share this much boost for each new post of the hour
_MIN_AUTHORS = 4
_MIN_SCORE = 3.5
_MAX_SLOTS = 1 << 17  # so that the table stays in the CPU's cache

# A slot of the table: a term's count before its last hour, its count in that hour, the hour, and its last author.
_EARLIER, _CURRENT, _LAST_HOUR, _LAST_AUTHOR = range(4)
_UINT16_MAX = 0xFFFF


def sorted_by_hour(posts: RaggedRows) -> RaggedRows:
    """A stable sort: within an hour, posts keep their order."""
    hours = posts.columns[TIME] // HOUR
    if (hours[1:] >= hours[:-1]).all():
        return posts
    _, rows = halves(np.sort(paired(hours, np.arange(len(hours)))))
    order = rows.astype(np.int64)
    bounds = bounds_of(np.diff(posts.bounds)[order])
    values = _gather(posts.values, posts.bounds[order], bounds)
    return RaggedRows(posts.columns.take(order, axis=1), bounds, values)


def boosts(posts: RaggedRows) -> Numbers:
    """The boost of each post. The posts are sorted by hour, and one that has a boost keeps it."""
    hour_bounds = np.flatnonzero(np.append(changes(posts.columns[TIME] // HOUR), True))
    is_new = posts.columns[BOOST] == 0
    slots = min(1 << len(posts.values).bit_length(), _MAX_SLOTS)
    table = np.zeros((slots, 4), np.uint16)
    scores, terms = _find_bursts(table, hour_bounds, is_new, posts.columns[AUTHOR], posts.bounds, posts.values)
    result = posts.columns[BOOST].clip(min=1)
    for hour in np.flatnonzero(np.maximum.reduceat(scores, hour_bounds[:-1])):
        start, stop = hour_bounds[hour : hour + 2]
        bursting = start + np.flatnonzero(scores[start:stop])
        total = _BOOST_PER_POST * np.count_nonzero(is_new[start:stop])
        result[bursting] = _divide_boost(scores[bursting], terms[bursting], total)
    return np.asarray(result)


def _divide_boost(scores: Singles, terms: Numbers, total: float) -> Indices:
    """Give the hour's best bursts equal parts of `total`, and divide each part among the burst's posts."""
    _, firsts, burst_of_post, sizes = np.unique(terms, return_index=True, return_inverse=True, return_counts=True)
    best = np.argsort(-scores[firsts], kind="stable")[:_BURSTS_AN_HOUR]
    boost_of_burst = np.ones(len(sizes), np.int64)
    boost_of_burst[best] = (total / len(best) / sizes[best]).clip(1, _MAX_BOOST)
    return boost_of_burst[burst_of_post]


@kernel
def _find_bursts(
    table: NDArray[np.uint16],
    hour_bounds: Indices,
    is_new: Flags,
    authors: Numbers,
    bounds: Numbers,
    terms: Numbers,
) -> tuple[Singles, Numbers]:
    """For each new post, the z-score of its term that is furthest above all earlier hours, and that term."""
    scores = np.zeros(len(authors), np.float32)
    best_terms = np.zeros(len(authors), np.uint32)
    mask = len(table) - 1
    for hour in range(len(hour_bounds) - 1):
        start, stop = hour_bounds[hour], hour_bounds[hour + 1]
        for row in range(start, stop):
            author = authors[row] & _UINT16_MAX
            for item in range(bounds[row], bounds[row + 1]):
                slot = terms[item] & mask
                is_new_hour = table[slot, _LAST_HOUR] != hour & _UINT16_MAX
                is_new_author = table[slot, _LAST_AUTHOR] != author
                current = table[slot, _CURRENT]
                table[slot, _EARLIER] = min(table[slot, _EARLIER] + is_new_hour * current, _UINT16_MAX)
                table[slot, _CURRENT] = min((not is_new_hour) * current + is_new_author, _UINT16_MAX)
                table[slot, _LAST_HOUR] = hour
                table[slot, _LAST_AUTHOR] = author
        share = (stop - start) / max(start, 1)  # this hour's posts over all earlier ones
        for row in range(start, stop):
            for item in range(bounds[row], bounds[row + is_new[row]]):  # empty unless the post is new
                term = terms[item]
                seen = table[term & mask, _CURRENT]
                earlier = table[term & mask, _EARLIER]
                expected = (earlier + 0.5) * share
                if (seen >= _MIN_AUTHORS) & (seen >= 2 * expected) and hour and earlier < _UINT16_MAX:
                    score = (seen - expected) / np.sqrt(expected * (1 + share) + 0.5)
                    if score > max(scores[row], _MIN_SCORE):
                        scores[row] = score
                        best_terms[row] = term
    return scores, best_terms


@kernel
def _gather(values: Numbers, starts: Numbers, bounds: Numbers) -> Numbers:
    """Copy the values that begin at each of `starts` to their row's place within `bounds`."""
    result = np.empty_like(values)
    for row in range(len(starts)):
        for at in range(np.int64(bounds[row + 1]) - bounds[row]):
            result[bounds[row] + at] = values[starts[row] + at]
    return result
