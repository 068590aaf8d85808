"""A timeline that is framed for a chart: around its matches, and by the hour where it can be."""

from functools import partial

from thresher.analysis.trends.timelines import timeline
from thresher.records.trends import Timeline
from thresher.records.verdicts import Kind
from thresher.text.durations import DAY, HOUR
from thresher.text.times import parse_time
from thresher.view import View

_STEPS = 120
_FINDING_STEPS = 500
_LONGEST_BY_THE_HOUR = 31 * DAY


def framed_timeline(
    view: View, query: str, *, kind: Kind | None, start: float | None, end: float | None, top: int, include_spam: bool
) -> Timeline:
    """An end that is not given lies at the first or the last match, and not at the end of the data."""
    draw = partial(timeline, view, query, kind=kind, include_spam=include_spam)
    found = draw(start=start, end=end, steps=_FINDING_STEPS, top=1)
    if not (span := _span_of_matches(found)):
        return found
    if found.step > DAY:  # years of data leave the matches too coarsely placed
        span = _span_of_matches(draw(start=span[0], end=span[1], steps=_FINDING_STEPS, top=1)) or span
    first = span[0] if start is None else start
    last = span[1] if end is None else end
    length = last - first
    hours = int(length // HOUR) + 2 if length <= _LONGEST_BY_THE_HOUR else 0
    framed = draw(start=first, end=last, steps=max(_STEPS, hours), top=top)
    framed.note = found.note  # only that says what an open end left out
    return framed


def _span_of_matches(found: Timeline) -> tuple[float, float] | None:
    """With a step to spare on each side, where the range has one."""
    matched = [parse_time(point.time) for point in found.points if point.count or point.spam]
    if not (matched and found.start and found.end):
        return None
    first = max(matched[0] - found.step, parse_time(found.start))
    return first, min(matched[-1] + 2 * found.step - 1, parse_time(found.end))
