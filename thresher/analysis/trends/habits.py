"""Seasonality: a term that comes at this time every day or every week is a habit, and not news."""

import numpy as np

from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.scores import exposure_of
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.analysis.trends.thresholds import PRIMARY, SECONDARY
from thresher.state.arrays import Flags, Floats, Numbers
from thresher.text.durations import DAY, HOUR

_WEEK = 7 * DAY
_WEEKS = 3
_MIN_WEEKS = 2  # one burst a week ago may be chance
_CLOCK_CHANGES = (0, -HOUR, HOUR)


def is_habit(
    snapshot: TrendSnapshot, terms: Numbers, rates: Floats, end: int, window: int, *, include_spam: bool
) -> Flags:
    """Whether each term was half as common in this window yesterday, or in two of the last three weeks.

    `rates` are the terms' authors per post in the window up to `end`. The earlier windows may be an hour off, as they
    are when the clocks change.
    """

    def was_common(lag: int) -> Flags:
        common = np.zeros(len(terms), bool)
        ends = [end - lag + change for change in _CLOCK_CHANGES if lag - change >= window]
        if not ends:
            return common
        sample = PostSample(snapshot, min(ends) - window + 1, max(ends))
        counted = sample.counted(include_spam=include_spam)
        rows, which = sample.holding(terms)
        for then in ends:
            in_window = counted & (sample.times > then - window) & (sample.times <= then)
            if (inside := in_window[rows]).any():
                held = sample.distinct_authors(rows[inside], which[inside], len(terms))
                authors = sample.estimate(rows[inside], which[inside], len(terms)).authors
                is_enough = (held >= SECONDARY.authors) & (authors >= PRIMARY.authors)
                common |= is_enough & (rates < PRIMARY.ratio * authors / exposure_of(sample, in_window))
        return common

    weeks = np.sum([was_common(week * _WEEK) for week in range(1, _WEEKS + 1)], axis=0)
    return np.asarray(was_common(DAY) | (weeks >= _MIN_WEEKS))
