"""The review queue, shared out so that two moderators are not shown the same item."""

import time
from typing import Annotated

import msgspec
from litestar import get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromQuery, QueryParameter

from thresher.records.verdicts import Kind
from thresher.view.review import review_queue
from thresher.web.verdicts import NamedVerdict, named
from thresher.web.views import Injected, Limit

_CLAIM_SECONDS = 90  # a page renews its claim, though a browser lets a hidden one do so only once a minute
_MOST_REVIEWERS = 200


class Claim(msgspec.Struct, forbid_unknown_fields=True):
    reviewer: Annotated[str, msgspec.Meta(max_length=64, description="Any id that is yours alone.")]
    kind: Kind
    id: Annotated[str, msgspec.Meta(max_length=2048)]


class Claims:
    """What each reviewer has on screen. It only orders the queue, so a restart may as well forget it."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Claim, float]] = {}  # by reviewer, the oldest first

    def add(self, claim: Claim) -> None:
        self._latest.pop(claim.reviewer, None)
        self._latest[claim.reviewer] = (claim, time.monotonic() + _CLAIM_SECONDS)
        if len(self._latest) > _MOST_REVIEWERS:
            del self._latest[next(iter(self._latest))]

    def of_others(self, reviewer: str) -> set[tuple[Kind, str]]:
        current = (claim for claim, until in self._latest.values() if until > time.monotonic())
        return {(claim.kind, claim.id) for claim in current if claim.reviewer != reviewer}


def routes() -> tuple[HTTPRouteHandler, ...]:
    claims = Claims()

    @get("/api/review", summary="The unlabelled verdicts whose label would teach most")
    async def get_review(
        views: Injected,
        kind: FromQuery[Kind | None] = None,
        limit: Limit = 20,
        reviewer: Annotated[str, QueryParameter(description="Put last what other reviewers have claimed.")] = "",
    ) -> list[NamedVerdict]:
        taken = claims.of_others(reviewer) if reviewer else set()
        queue = await views.ask(review_queue, kind, limit + len(taken))
        queue.sort(key=lambda verdict: (verdict.kind, verdict.id) in taken)
        return list(map(named, queue[:limit]))

    @post("/api/review", status_code=200, summary="Claim the item that you are looking at, for 90 seconds")
    async def claim_review(data: Claim) -> Claim:
        claims.add(data)
        return data

    return get_review, claim_review
