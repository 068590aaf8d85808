"""How things stand now: once, as a stream of events, and for Prometheus."""

import asyncio
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
from litestar import get
from litestar.params import HeaderParameter
from litestar.response import ServerSentEvent, ServerSentEventMessage
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from thresher.operations.status import Status, status
from thresher.view.verdicts import changed_since, last_change, newest
from thresher.web.data_files import DataAway
from thresher.web.metrics import exposition
from thresher.web.verdicts import NamedVerdict, named
from thresher.web.views import Injected, Limit, Views

_STATUS_SECONDS, _IDLE_SECONDS = 1, 0.2
_VERDICTS_AT_ONCE = 1000


class Served(msgspec.Struct):
    options: str  # that give a command the same data, quoted for a shell


@get("/api/data", summary="Which data is served")
async def get_data(views: Injected) -> Served:
    settings = views.settings
    kafka = ["--kafka", settings.kafka] if settings.kafka else []
    return Served(shlex.join(["--data", str(settings.data.absolute()), *kafka]))


@get("/api/status", summary="Lag, counts, the crawl's progress and disk use")
async def get_status(views: Injected) -> Status:
    return await views.ask(status)


@get("/api/recent", summary="The verdicts that changed last, the latest first")
async def get_recent(views: Injected, limit: Limit = 20) -> list[NamedVerdict]:
    return list(map(named, await views.ask(newest, limit)))


@get("/api/events", summary="Server-sent events: `verdict` at each change, and `status` once a second")
async def get_events(
    views: Injected,
    last_event_id: Annotated[
        int | None, HeaderParameter(name="Last-Event-ID", ge=0, description="Go on after this event; 0 gives all.")
    ] = None,
) -> ServerSentEvent:
    after, now = last_event_id, await views.ask(last_change)
    if after is None:
        after = now
    elif after > now:  # an id of another view file
        after = 0
    return ServerSentEvent(_events(views, after))


async def _events(views: Views, change: int) -> AsyncIterator[ServerSentEventMessage]:
    """Nothing is queued for a slow client: when it comes to a key, it gets the verdict that is current then."""
    due = 0.0
    log = views.log
    while not views.closing:
        changes = []
        with suppress(DataAway):
            if time.monotonic() >= due:
                due = time.monotonic() + _STATUS_SECONDS
                yield ServerSentEventMessage(msgspec.json.encode(await views.ask(status)), "status", change)
            changes = await views.ask(changed_since, change, _VERDICTS_AT_ONCE)
        if views.log is not log:  # the data has been replaced, and its changes are numbered anew
            log = views.log
            change = 0
            continue
        for change, verdict in changes:
            yield ServerSentEventMessage(msgspec.json.encode(verdict), "verdict", change)
        if not changes:
            await asyncio.sleep(_IDLE_SECONDS)


@get("/metrics", media_type=CONTENT_TYPE_PLAIN_0_0_4.removesuffix("; charset=utf-8"), summary="Metrics for Prometheus")
async def get_metrics(views: Injected) -> str:
    return exposition(await views.ask(status))


ROUTES = (get_data, get_status, get_recent, get_events, get_metrics)
