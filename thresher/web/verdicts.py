"""Verdicts: list them, and explain one."""

from typing import Annotated

import msgspec
from litestar import get
from litestar.exceptions import NotFoundException
from litestar.params import FromQuery, QueryParameter

from thresher.kinds import KINDS
from thresher.operations.explain import explain_verdict
from thresher.records.verdicts import Kind, Label, Stage, Verdict
from thresher.view import View
from thresher.view.links import neighbours
from thresher.view.search import search, unicode_name
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of
from thresher.web.views import Injected, Limit, Name


class NamedVerdict(Verdict, kw_only=True):
    name: str | None = None  # of a host whose id is Punycode, in its own script


class VerdictPage(msgspec.Struct):
    verdicts: list[NamedVerdict]
    next: str | None  # pass it as `after` for the next page


class Step(msgspec.Struct):
    evidence: int
    score: float
    stage: Stage
    label: Label | None  # None where the step gave no new verdict


class Explained(NamedVerdict, kw_only=True):
    """What `thresher explain --json` prints, and the labels of those neighbours that have a verdict."""

    terms: dict[str, float]
    features: dict[str, float]
    samples: list[str]
    history: list[Step]
    link_scores: dict[str, float]
    linked_from: list[str]
    links_to: list[str]
    neighbour_labels: dict[str, Label]
    neighbour_names: dict[str, str] = msgspec.field(default_factory=dict)  # of those whose id is Punycode


def named(verdict: Verdict) -> NamedVerdict:
    name = unicode_name(verdict.id) if KINDS[verdict.kind].has_domain else None
    return NamedVerdict(*msgspec.structs.astuple(verdict), name=name)


@get("/api/verdicts", summary="Current verdicts: hosts before users; spam, unsure, normal; the highest score first")
async def get_verdicts(
    views: Injected,
    q: Annotated[str, QueryParameter(max_length=2048, description="Part of an id or a handle, or a URL.")] = "",
    kind: FromQuery[Kind | None] = None,
    label: Annotated[list[Label] | None, QueryParameter(description="May be repeated.")] = None,
    stage: FromQuery[Stage | None] = None,
    after: Annotated[str | None, QueryParameter(description="The `next` of the page before.")] = None,
    limit: Limit = 100,
) -> VerdictPage:
    page = await views.ask(search, q, kind=kind, label=label, stage=stage, after=after, limit=limit)
    return VerdictPage(list(map(named, page.verdicts)), page.next)


@get(
    "/api/explain", summary="A verdict with its terms, features, samples, history and links", raises=[NotFoundException]
)
async def get_explanation(
    views: Injected,
    id: Name,
    kind: FromQuery[Kind | None] = None,
    neighbours: Annotated[
        int | None, QueryParameter(ge=1, le=1000, description="On each side; 20 unless given.")
    ] = None,
) -> Explained:
    return await views.ask(_explain, id, kind, neighbours)


def _explain(view: View, name: str, kind: Kind | None, most_neighbours: int | None) -> Explained:
    found = explain_verdict(view, name, kind)
    if most_neighbours and KINDS[found.verdict.kind].has_domain:
        found.linked_from = neighbours(view, found.verdict.id, "in", most_neighbours)
        found.links_to = neighbours(view, found.verdict.id, "out", most_neighbours)
    near = {*found.linked_from, *found.links_to}
    with view.caught_up(VERDICTS_TABLE):
        labels = {host: verdict.label for host in near if (verdict := verdict_of(view, "host", host))}
    names = {host: unicode for host in near if (unicode := unicode_name(host))}
    more = {"name": named(found.verdict).name, "neighbour_labels": labels, "neighbour_names": names}
    return msgspec.convert(found.flat() | more, Explained)


ROUTES = (get_verdicts, get_explanation)
