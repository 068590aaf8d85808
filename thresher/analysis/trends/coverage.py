"""The span of time that the data covers: the default range of a query.

The clock's extent is made for "now", and ends where posts become sparse. This carries it on over sparse posts, and
leaves out only those with stray times.
"""

import time
from typing import NamedTuple

import numpy as np

from thresher.state.arrays import Indices, Numbers
from thresher.text.durations import DAY
from thresher.trending.clock import TimeExtent

_QUORUM = 12  # authors
_LONGEST_GAP = 7 * DAY  # within a run of posts
_NEAR = 0.1  # of the length of the range


class Coverage(NamedTuple):
    first: int
    last: int
    strays_before: int  # how many posts lie outside it
    strays_after: int


def coverage_of(extent: TimeExtent, times: Indices, authors: Numbers) -> Coverage:
    """`times` are in ascending order, and include all that lie outside the extent."""
    length = extent.last - extent.first
    earlier = np.flatnonzero(times < extent.first)[::-1]
    later = np.flatnonzero((times > extent.last) & (times <= time.time()))
    first = extent.first - _reach(extent.first - times[earlier], authors[earlier], length)
    last = extent.last + _reach(times[later] - extent.last, authors[later], length)
    return Coverage(first, last, int(np.sum(times < first)), int(np.sum(times > last)))


def _reach(distances: Indices, authors: Numbers, length: int) -> int:
    """How far the data goes on beyond one end: to the last run that has a quorum, and then while posts are near."""
    reach = 0
    run_starts = 1 + np.flatnonzero(np.diff(distances) > _LONGEST_GAP)
    for run, its_authors in zip(np.split(distances, run_starts), np.split(authors, run_starts), strict=True):
        if len(np.unique(its_authors)) >= _QUORUM:
            reach = int(run[-1])
    near = _NEAR * (length + reach)
    for distance in distances[distances > reach].tolist():
        if distance - reach > near:
            break
        reach = distance
    return reach
