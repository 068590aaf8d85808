"""The past that a window is held against."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.sample import Sample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Numbers
from thresher.text.durations import DAY

_FEWEST_SLOTS, _MOST_SLOTS = 24, 96


class Past(NamedTuple):
    """The slots before a window, each as long as it. Slot 0 is the window itself."""

    end: int
    window: int
    gap: int = 0  # seconds without data that are skipped between the window and its past

    @property
    def slots(self) -> int:
        return min(max(DAY // self.window, _FEWEST_SLOTS), _MOST_SLOTS)

    @property
    def first(self) -> int:
        return max(self.end - (self.slots + 1) * self.window - self.gap + 1, 0)

    @property
    def last(self) -> int:
        return self.end - self.window - self.gap

    @property
    def day_before(self) -> int:
        """The slot at the same time of the day before, or 0."""
        return DAY // self.window if DAY % self.window == 0 and self.window < DAY and not self.gap else 0

    def slots_of(self, times: Numbers) -> NDArray[Any]:
        """Of times from `first` to `end`."""
        ages = self.end - times
        if self.gap:
            ages[ages >= self.window] -= self.gap
        return (ages // self.window).view(np.int32)


def with_past(held: TrendSnapshot, end: int, window: int) -> tuple[Sample, Past]:
    """The posts of a window and of its past. After a long pause, as between two crawls, that is what came before it."""
    past, start = Past(end, window), end - window
    sample = Sample(held, past.first, end)
    if held.span and held.span[0] < past.first and not (sample.inside & (sample.times <= start)).any():
        past = Past(end, window, start - held.last_time(start))
        sample = Sample(held, past.first, end)
    return sample, past
