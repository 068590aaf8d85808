"""The baseline: the span of time that a window is compared with."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Numbers
from thresher.text.durations import DAY

_MIN_SLOTS, _MAX_SLOTS = 24, 96


class BaselineSlots(NamedTuple):
    """The slots before a window, each as long as the window. Slot 0 is the window itself."""

    end: int
    window: int
    gap: int = 0  # seconds without data that are skipped between the window and its baseline

    @property
    def slots(self) -> int:
        return min(max(DAY // self.window, _MIN_SLOTS), _MAX_SLOTS)

    @property
    def first(self) -> int:
        return max(self.end - (self.slots + 1) * self.window - self.gap + 1, 0)

    @property
    def last(self) -> int:
        return self.end - self.window - self.gap

    def slots_of(self, times: Numbers) -> NDArray[Any]:
        """The slot of each time from `first` to `end`."""
        ages = self.end - times
        if self.gap:
            ages[ages >= self.window] -= self.gap
        return (ages // self.window).view(np.int32)


def sample_with_baseline(snapshot: TrendSnapshot, end: int, window: int) -> tuple[PostSample, BaselineSlots]:
    """The posts of a window and its baseline. After a long pause, the baseline is what came before the pause."""
    start = end - window
    baseline = BaselineSlots(end, window)
    sample = PostSample(snapshot, baseline.first, end)
    has_older_posts = snapshot.span and snapshot.span.first < baseline.first
    if has_older_posts and not (sample.inside & (sample.times <= start)).any():
        baseline = BaselineSlots(end, window, gap=start - snapshot.last_time(start))
        sample = PostSample(snapshot, baseline.first, end)
    return sample, baseline
