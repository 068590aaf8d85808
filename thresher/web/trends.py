"""Trends: what is rising, and a query's timeline."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated

from litestar import get
from litestar.params import FromQuery, QueryParameter

from thresher.analysis.trends import end_of_data, latest, rising, timeline
from thresher.analysis.trends.checks import MOST_STEPS, MOST_TOP, checked_window
from thresher.analysis.trends.framing import framed_timeline
from thresher.errors import BadCall
from thresher.records.trends import Rising, Timeline
from thresher.records.verdicts import Kind
from thresher.text.durations import HOUR, parse_duration
from thresher.text.times import parse_time
from thresher.view import View
from thresher.web.views import Injected, Views

Time = Annotated[str | None, QueryParameter(description="ISO 8601, or Unix seconds.")]
Source = Annotated[Kind | None, QueryParameter(description="user for posts, host for pages. By default posts, if any.")]
Window = Annotated[str | None, QueryParameter(description="Such as 90m, 6h or 7d.")]
Top = Annotated[int, QueryParameter(ge=1, le=MOST_TOP)]

_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)")  # in a URL, the + of an offset reads as a space


@get("/api/trends", summary="What is rising in a window, or since `start`; by default in the data's latest hour")
async def get_trends(
    views: Injected,
    kind: Source = None,
    at: Time = None,
    window: Window = None,
    start: Time = None,
    top: Top = 10,
    include_spam: FromQuery[bool] = False,
) -> Rising:
    first = _start(start, window)
    last = seconds_in(at, last=True)
    span = parse_duration(window) if window else HOUR
    if first is not None and (end := await _end(views, kind, last, latest)):
        if first > end:
            raise BadCall("the range of time ends before it starts")
        span = end - first + 1
    return await views.ask(rising, kind=kind, at=last, window=span, top=top, include_spam=include_spam)


@get("/api/timeline", summary="A query's volume over time, and the terms that go with it")
async def get_timeline(
    views: Injected,
    q: Annotated[str, QueryParameter(max_length=2048, description="Terms, with AND and OR.")],
    kind: Source = None,
    start: Time = None,
    end: Time = None,
    window: Window = None,
    steps: Annotated[int, QueryParameter(ge=2, le=MOST_STEPS)] = 60,
    fit: Annotated[bool, QueryParameter(description="Fit the steps, and an open end, to the matches.")] = False,
    top: Top = 10,
    include_spam: FromQuery[bool] = False,
) -> Timeline:
    first = _start(start, window)
    last = seconds_in(end, last=True)
    if window and (until := await _end(views, kind, last, end_of_data)):
        first = max(until - checked_window(parse_duration(window)) + 1, 0)
    draw = framed_timeline if fit else partial(timeline, steps=steps)
    return await views.ask(draw, q, kind=kind, start=first, end=last, top=top, include_spam=include_spam)


def _start(start: str | None, window: str | None) -> float | None:
    if start and window:
        raise BadCall("give start or window, not both")
    return seconds_in(start)


async def _end(
    views: Views, kind: Kind | None, given: float | None, default: Callable[[View, Kind | None], int | None]
) -> float | None:
    return await views.ask(default, kind) if given is None else given


def seconds_in(time: str | None, *, last: bool = False) -> float | None:
    return parse_time(_LOST_PLUS.sub(r"\1+", time), end_of_day=last) if time else None


ROUTES = (get_trends, get_timeline)
