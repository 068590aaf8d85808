"""Trends as charts."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from thresher.classifiers.plots import figure
from thresher.errors import ThresherError
from thresher.records.trends import ITEMS, LEFT_OUT, Rising, Timeline, Trend
from thresher.text.durations import format_duration

_MAX_BARS = 20
_MAX_LABEL_LENGTH = 28


def draw(path: Path, answers: list[Rising | Timeline], *, include_spam: bool) -> None:
    """Chart the first of the answers that has something to show."""
    for answer in answers:
        if isinstance(answer, Rising) and answer.trends:
            return _draw_rising(path, answer)
        if isinstance(answer, Timeline) and any(point.count or point.spam for point in answer.points):
            return _draw_timeline(path, answer, include_spam=include_spam)
    raise ThresherError(f"there is nothing to plot, so {path} was not written")


def _draw_timeline(path: Path, answer: Timeline, *, include_spam: bool) -> None:
    """The matches over time, with their error and their spam, beside the related terms."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    edges = [datetime.fromisoformat(point.time) for point in answer.points]
    edges.append(edges[-1] + timedelta(seconds=answer.step))
    clean = [max(point.count - include_spam * point.spam, 0) for point in answer.points]
    left_out = LEFT_OUT[answer.kind]
    with figure(path, 2) as (curve, bars):
        curve.figure.set_figwidth(12)
        curve.get_gridspec().set_width_ratios([5, 2])
        curve.stairs(clean, edges, fill=True, label=f"not {left_out}")
        if any(point.spam for point in answer.points):
            tops = [count + point.spam for count, point in zip(clean, answer.points, strict=True)]
            label = left_out if include_spam else f"{left_out}, left out"
            curve.stairs(tops, edges, baseline=clean, fill=True, color="C3", alpha=0.45, label=label)
        if any(point.error for point in answer.points):
            lows = [max(point.count - point.error, 0) for point in answer.points]
            highs = [point.count + point.error for point in answer.points]
            curve.stairs(highs, edges, baseline=lows, fill=True, color="k", alpha=0.15, label="two standard errors")
        locator = AutoDateLocator()
        curve.xaxis.set_major_locator(locator)
        curve.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        title = answer.total.term[:80] if answer.total else ""
        curve.set(title=title, xlabel="UTC", ylabel=f"{ITEMS[answer.kind]} in {format_duration(answer.step)}")
        _draw_terms(bars, answer.related, "Goes with")


def _draw_rising(path: Path, answer: Rising) -> None:
    with figure(path) as (bars,):
        bars.figure.set_figwidth(7)
        _draw_terms(bars, answer.trends, f"Rising at {answer.end}")


def _draw_terms(panel: Any, trends: list[Trend], title: str) -> None:
    trends = trends[:_MAX_BARS][::-1]
    errors = [trend.authors_error for trend in trends]
    panel.barh(range(len(trends)), [trend.authors for trend in trends], xerr=errors if any(errors) else None)
    panel.set_yticks(range(len(trends)), [trend.term[:_MAX_LABEL_LENGTH] for trend in trends])
    panel.set(title=title, xlabel="authors")
    panel.grid(False, axis="y")
    panel.set_axisbelow(True)
