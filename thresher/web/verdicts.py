"""Verdicts: list them, explain one, take the review queue, set a label."""

from typing import Annotated

import msgspec
from litestar import get, post
from litestar.exceptions import NotFoundException
from litestar.params import FromQuery, QueryParameter

from thresher.operations import labels
from thresher.operations.explain import explain_verdict
from thresher.records.verdicts import Kind, Label, Stage, Verdict
from thresher.view import View
from thresher.view.review import review_queue
from thresher.view.search import Listing, search
from thresher.view.verdicts import verdict_of
from thresher.web.views import Injected, Limit


class Step(msgspec.Struct):
    evidence: int
    score: float
    stage: Stage
    label: Label | None  # None where the step gave no new verdict


class Explained(Verdict, kw_only=True):
    """What `thresher explain --json` prints, and the labels of those neighbours that have a verdict."""

    terms: dict[str, float]
    features: dict[str, float]
    samples: list[str]
    history: list[Step]
    link_scores: dict[str, float]
    linked_from: list[str]
    links_to: list[str]
    neighbour_labels: dict[str, Label]


class LabelRequest(msgspec.Struct, forbid_unknown_fields=True):
    id: Annotated[str, msgspec.Meta(max_length=2048, description="An id, a URL or a handle.")]
    label: labels.LabelOrClear
    kind: Kind | None = None
    domain: Annotated[bool, msgspec.Meta(description="Label every host of its registered domain.")] = False
    note: str = ""


class Labelled(msgspec.Struct):
    kind: Kind
    id: str
    verdict: Verdict | None  # as it stands now; on Kafka a processor may have yet to apply the label


@get("/api/verdicts", summary="Current verdicts: hosts before users; spam, unsure, normal; the highest score first")
async def get_verdicts(
    views: Injected,
    q: Annotated[str, QueryParameter(max_length=2048, description="Part of an id or a handle, or a URL.")] = "",
    kind: FromQuery[Kind | None] = None,
    label: Annotated[list[Label] | None, QueryParameter(description="May be repeated.")] = None,
    stage: FromQuery[Stage | None] = None,
    after: Annotated[str | None, QueryParameter(description="The `next` of the page before.")] = None,
    limit: Limit = 100,
) -> Listing:
    return await views.ask(search, q, kind=kind, label=label, stage=stage, after=after, limit=limit)


@get(
    "/api/explain", summary="A verdict with its terms, features, samples, history and links", raises=[NotFoundException]
)
async def get_explanation(
    views: Injected,
    id: Annotated[str, QueryParameter(max_length=2048, description="An id, a URL or a handle.")],
    kind: FromQuery[Kind | None] = None,
) -> Explained:
    return await views.ask(_explain, id, kind)


def _explain(view: View, name: str, kind: Kind | None) -> Explained:
    found = explain_verdict(view, name, kind)
    near = (verdict_of(view, "host", host) for host in {*found.linked_from, *found.links_to})
    return msgspec.convert(found.flat() | {"neighbour_labels": {v.id: v.label for v in near if v}}, Explained)


@get("/api/review", summary="The unlabelled verdicts whose label would teach most")
async def get_review(views: Injected, kind: FromQuery[Kind | None] = None, limit: Limit = 20) -> list[Verdict]:
    return await views.ask(review_queue, kind, limit)


@post("/api/labels", status_code=200, summary="Overrule the model, or withdraw a label. A running crawl obeys at once")
async def post_label(views: Injected, data: LabelRequest) -> Labelled:
    return await views.tell(_label, data)


def _label(view: View, request: LabelRequest) -> Labelled:
    who = labels.identify(view, request.id, request.kind)
    labels.label(view, [(who, request.label)], note=request.note, domain=request.domain)
    return Labelled(who.kind, who.id, verdict_of(view, who.kind, who.id))


ROUTES = (get_verdicts, get_explanation, get_review, post_label)
