"""The data's own clock. "Now" is the latest post time that several authors agree on.

A time is credible if the two before it are about as near as times usually are there, and it is not in the future.
After a pause, "now" moves on only once a quorum of authors has posted, so a few wrong clocks cannot move it.
All this is a function of the times that are held, so it needs no state and does not depend on their order.

>>> times = np.array([*range(100, 130), 90_000, 90_001, 90_002, 2_000_000_000])
>>> extent(stamps(times, np.arange(len(times))), wall_time=1e9)
TimeExtent(first=100, now=129, last=90002)
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Indices, Numbers, changes, halves, paired
from thresher.text.durations import DAY, HOUR

Stamps = NDArray[np.uint64]

_QUORUM = 12  # authors
_QUORUM_STAMPS = 256  # the quorum is looked for among this many of the latest stamps
_EARLY_STAMPS = 32
_NEIGHBOURS = 2  # how many earlier times must be near a credible one
_LOOK_BACK = 20  # how many times before those say what is near
_MAX_SKEW = 300  # seconds by which good clocks may differ
_MIN_PAUSE = 900  # seconds
_PAUSE_GAPS = 20  # a pause is also longer than this many median gaps
_CHUNK = 4096


class TimeExtent(NamedTuple):
    first: int  # the earliest credible time
    now: int
    last: int  # the latest credible time, even if too few authors agree on it


class _CredibleStamps(NamedTuple):
    stamps: Stamps  # of a run from one source, only the last is here
    first: int  # the place of the earliest credible one
    last: int
    median_gap: int


def stamps(times: NDArray[Any], sources: NDArray[Any]) -> Stamps:
    """Times in order, each paired with a hash of whose clock gave it."""
    return np.sort(paired(times, sources))


def extent(ordered: Stamps, wall_time: float) -> TimeExtent:
    """Of at least one stamp."""
    credible = _credible(ordered, wall_time)
    times, sources = halves(credible.stamps[: credible.last + 1])
    now = max(_last_with_quorum(times.astype(np.int64), sources, credible.median_gap), credible.first)
    return TimeExtent(int(times[credible.first]), int(times[now]), int(times[credible.last]))


def now_without_wall_clock(ordered: Stamps) -> int:
    """For stored state, which must not depend on when it is computed. The future starts a day after 99% of posts."""
    times, _ = halves(ordered)
    return extent(ordered, int(times[len(times) * 99 // 100]) + DAY).now


def boundary_stamps(ordered: Stamps, wall_time: float) -> list[int]:
    """The few stamps that decide the extent. Those of all partitions together give the extent of the whole."""
    if not len(ordered):
        return []
    credible = _credible(ordered, wall_time)
    early = credible.stamps[max(credible.first - _NEIGHBOURS, 0) :][:_EARLY_STAMPS]
    late = credible.stamps[max(credible.last + 1 - _QUORUM_STAMPS, 0) : credible.last + 1 + _NEIGHBOURS]
    return [int(stamp) for stamp in np.union1d(early, late)]


def _credible(ordered: Stamps, wall_time: float) -> _CredibleStamps:
    times, sources = halves(ordered)
    future = np.count_nonzero(times > wall_time + _MAX_SKEW)
    if 3 * future < len(ordered):  # if more are in the future, it is this machine's clock that is wrong
        ordered = ordered[: len(ordered) - future]
    ends_run = changes(sources[: len(ordered)][::-1])[::-1]
    if np.count_nonzero(ends_run) > _NEIGHBOURS:
        ordered = ordered[ends_run]
    seconds = (ordered >> 32).astype(np.int64)
    gaps = np.diff(seconds) if len(seconds) > 1 else np.zeros(1)
    median_gap = int(np.quantile(gaps[:: len(gaps) // _CHUNK + 1], 0.5, method="lower"))
    last = _last_credible(seconds, median_gap)
    first = len(seconds) - 1 - _last_credible(-seconds[::-1], median_gap)
    return _CredibleStamps(ordered, min(first, last), last, median_gap)


def _last_credible(times: Indices, median_gap: int) -> int:
    for stop in range(len(times), 0, -_CHUNK):
        rows = np.arange(max(stop - _CHUNK, 0), stop)
        before = times[np.maximum(rows - _NEIGHBOURS, 0)]
        long_before = times[np.maximum(rows - _NEIGHBOURS - _LOOK_BACK, 0)]
        near = np.clip(before - long_before, max(_MAX_SKEW, 8 * median_gap), max(HOUR, 500 * median_gap))
        credible = rows[times[rows] - before <= near]
        if len(credible):
            return int(credible[-1])
    return 0


def _last_with_quorum(times: Indices, sources: Numbers, median_gap: int) -> int:
    """The place of the last time, or of the last before a pause that has a quorum before it and none after."""
    start = max(len(times) - _QUORUM_STAMPS, 0)
    is_pause = np.diff(times[start:]) > max(_MIN_PAUSE, _PAUSE_GAPS * median_gap)
    for resumed in (start + 1 + np.flatnonzero(is_pause)).tolist():
        if len(np.unique(sources[resumed:])) < _QUORUM <= len(np.unique(sources[start:resumed])):
            return _last_credible(times[:resumed], median_gap)
    return len(times) - 1
