"""The data's own clock: its latest credible time. One absurd time, or one author with a wrong clock, cannot move it.

A time is credible when the two before it are about as near as times usually are there. The clock is a function of
the times that are held, so it needs no state of its own and does not depend on their order.

>>> times, authors = np.array([100, 160, 220, 280, 2_000_000_000]), np.arange(5)
>>> span(stamps(times, authors))
(100, 280)
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Indices, changes, halves, paired
from thresher.text.durations import HOUR

Stamps = NDArray[np.uint64]

_COMPANY, _LOOK_BACK, _BOUNDARY_STAMPS = 2, 20, 32
_ALWAYS_NEAR = 300  # seconds


def stamps(times: NDArray[Any], sources: NDArray[Any]) -> Stamps:
    """Times in order, each above a hash of whose clock gave it."""
    return np.sort(paired(times, sources))


def span(ordered: Stamps) -> tuple[int, int]:
    """The earliest and the latest credible time, of at least one."""
    heard, first, last = _ends(ordered)
    return int(heard[first] >> 32), int(heard[last] >> 32)


def boundary_stamps(ordered: Stamps) -> list[int]:
    """The few stamps that decide the span. Those of all partitions together give the span of the whole."""
    if not len(ordered):
        return []
    heard, first, last = _ends(ordered)
    early, late = heard[max(first - _COMPANY, 0) :][:_BOUNDARY_STAMPS], heard[: last + 1 + _COMPANY][-_BOUNDARY_STAMPS:]
    return [int(stamp) for stamp in np.union1d(early, late)]


def _ends(ordered: Stamps) -> tuple[Stamps, int, int]:
    """The stamps that count, and where the two ends lie among them. Of a run from one source only the last counts."""
    heard = ordered[changes(halves(ordered)[1][::-1])[::-1]]
    heard = heard if len(heard) > _COMPANY else ordered
    times = halves(heard)[0].astype(np.int64)
    gaps = np.diff(times, append=times[-1]) if len(times) == 1 else np.diff(times)
    gap = int(np.quantile(gaps[:: len(gaps) // 4096 + 1], 0.5, method="lower"))
    last = _last_credible(times, gap)
    return heard, min(len(times) - 1 - _last_credible(-times[::-1], gap), last), last


def _last_credible(times: Indices, gap: int) -> int:
    for stop in range(len(times), 0, -4096):
        rows = np.arange(max(stop - 4096, 0), stop)
        before, long_before = (times[np.maximum(rows - back, 0)] for back in (_COMPANY, _COMPANY + _LOOK_BACK))
        near = np.clip(before - long_before, max(_ALWAYS_NEAR, 8 * gap), max(HOUR, 500 * gap))
        if len(credible := rows[times[rows] - before <= near]):
            return int(credible[-1])
    return 0
