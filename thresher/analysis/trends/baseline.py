"""The baseline: the span of time that a window is compared with."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Numbers
from thresher.text.durations import DAY

_MIN_SLOTS, _MAX_SLOTS = 24, 96  # of one span
_MOST_SPANS = 4


class BaselineSlots(NamedTuple):
    """Spans of time before a window, in slots as long as the window. Slot 0 is the window itself."""

    end: int
    window: int
    span_ends: tuple[int, ...]  # the latest first; no post lies between two spans

    @property
    def slots(self) -> int:
        return self._span_slots * len(self.span_ends)

    @property
    def _span_slots(self) -> int:
        return min(max(DAY // self.window, _MIN_SLOTS), _MAX_SLOTS)

    @property
    def first(self) -> int:
        return max(self.span_ends[-1] - self._span_slots * self.window + 1, 0)

    @property
    def last(self) -> int:
        return self.end - self.window

    def slots_of(self, times: Numbers) -> NDArray[Any]:
        """The slot of each time from `first` to `end`."""
        ages = self.end - times
        for later, earlier in itertools.pairwise(self.span_ends):
            pause = later - self._span_slots * self.window - earlier
            ages[times <= earlier] -= pause
        return (ages // self.window).view(np.int32)


def sample_with_baseline(snapshot: TrendSnapshot, end: int, window: int) -> tuple[PostSample, BaselineSlots]:
    """The posts of a window and its baseline. One with fewer posts than the window reaches back over any pause."""
    baseline = BaselineSlots(end, window, (end - window,))
    while True:
        sample = PostSample(snapshot, baseline.first, end)
        is_earlier = sample.times <= baseline.last
        is_thin = sample.weights[is_earlier].sum() < sample.weights[~is_earlier].sum()
        has_older_posts = snapshot.span and snapshot.span.first < baseline.first
        if not (is_thin and has_older_posts) or len(baseline.span_ends) == _MOST_SPANS:
            return sample, baseline
        baseline = baseline._replace(span_ends=(*baseline.span_ends, snapshot.last_time(baseline.first - 1)))
