"""Trends: what is rising, and a query's timeline."""

import re
from typing import Annotated

from litestar import get
from litestar.params import FromQuery, QueryParameter

from thresher.analysis.trends import rising, timeline
from thresher.analysis.trends.checks import MOST_STEPS, MOST_TOP
from thresher.records.trends import Rising, Timeline
from thresher.records.verdicts import Kind
from thresher.text.durations import parse_duration
from thresher.text.times import parse_time
from thresher.web.views import Injected

Time = Annotated[str | None, QueryParameter(description="ISO 8601, or Unix seconds.")]
Source = Annotated[Kind | None, QueryParameter(description="user for posts, host for pages. By default posts, if any.")]
Top = Annotated[int, QueryParameter(ge=1, le=MOST_TOP)]

_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)")  # in a URL, the + of an offset reads as a space


@get("/api/trends", summary="What is rising, by default at the data's latest time")
async def get_trends(
    views: Injected,
    kind: Source = None,
    at: Time = None,
    window: Annotated[str, QueryParameter(description="Such as 90m, 6h or 7d.")] = "1h",
    top: Top = 10,
    include_spam: FromQuery[bool] = False,
) -> Rising:
    end = seconds_in(at, last=True)
    span = parse_duration(window)
    return await views.ask(rising, kind=kind, at=end, window=span, top=top, include_spam=include_spam)


@get("/api/timeline", summary="A query's volume over time, and the terms that go with it")
async def get_timeline(
    views: Injected,
    q: Annotated[str, QueryParameter(max_length=2048, description="Terms, with AND and OR.")],
    kind: Source = None,
    start: Time = None,
    end: Time = None,
    steps: Annotated[int, QueryParameter(ge=2, le=MOST_STEPS)] = 60,
    top: Top = 10,
    include_spam: FromQuery[bool] = False,
) -> Timeline:
    first, last = seconds_in(start), seconds_in(end, last=True)
    return await views.ask(
        timeline, q, kind=kind, start=first, end=last, steps=steps, top=top, include_spam=include_spam
    )


def seconds_in(time: str | None, *, last: bool = False) -> float | None:
    return parse_time(_LOST_PLUS.sub(r"\1+", time), end_of_day=last) if time else None


ROUTES = (get_trends, get_timeline)
