"""Manual labels: set one, undo one, and see who gave which."""

from typing import Annotated, Literal

import msgspec
from litestar import get, post
from litestar.params import FromQuery

from thresher.errors import BadCall
from thresher.operations.label_history import LabelOrder
from thresher.operations.moderation import LabelState, label_state, set_label, target_named, undo
from thresher.records.labels import LabelChange, Scope, Target
from thresher.records.verdicts import Kind, Verdict
from thresher.view import View
from thresher.view.verdicts import verdict_of
from thresher.web.views import Injected, Name

ChangeId = Annotated[str, msgspec.Meta(max_length=64)]


class LabelFields(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What every call that sets a label takes."""

    note: Annotated[str | None, msgspec.Meta(description="Without one, a label that stays keeps its note.")] = None
    by: Annotated[str, msgspec.Meta(max_length=100, description="Who gives it.")] = ""
    change: Annotated[ChangeId, msgspec.Meta(description="An id of your choice, so that it can be sent again.")] = ""
    seen: Annotated[
        list[ChangeId] | None, msgspec.Meta(description="Refuse with 409 to overrule any change but these.")
    ] = None

    def order(self) -> LabelOrder:
        return LabelOrder(self.by.strip() or "the API", self.change, self.seen)


class LabelRequest(LabelFields):
    id: Annotated[str, msgspec.Meta(max_length=2048, description="An id, a URL, a handle or campaign:ID.")]
    label: Literal["spam", "normal", "clear", "undo"]
    kind: Kind | None = None
    domain: Annotated[bool, msgspec.Meta(description="Label every host of its registered domain.")] = False
    section: Annotated[str, msgspec.Meta(max_length=2048, description="Label only this path, such as /blog/.")] = ""
    undoes: Annotated[ChangeId, msgspec.Meta(description="The change to undo; by default the one that holds.")] = ""
    needs_verdict: Annotated[bool, msgspec.Meta(description="Refuse with 404 a host or user that has none.")] = False


class Labelled(msgspec.Struct):
    kind: Scope
    id: str
    verdict: Verdict | None  # as it stands now; on Kafka a processor may have yet to apply the label
    change: LabelChange | None  # None if there was nothing to undo


@get("/api/labels", summary="The labels that bear on a host, a user or a campaign, each with its history")
async def get_labels(views: Injected, id: Name, kind: FromQuery[Kind | None] = None) -> LabelState:
    return await views.ask(lambda view: label_state(view, target_named(view, id, kind)))


@post("/api/labels", status_code=200, summary="Overrule the model, or withdraw a label. A running crawl obeys at once")
async def post_label(views: Injected, data: LabelRequest) -> Labelled:
    return await views.tell(_label, data)


def _label(view: View, request: LabelRequest) -> Labelled:
    named = target_named(view, request.id, request.kind)
    target = _target(view, named, request)
    order = request.order()._replace(needs_verdict=request.needs_verdict)
    if request.label == "undo":
        change = undo(view, target, request.undoes, order)
    elif request.undoes:
        raise BadCall("`undoes` goes with the label `undo`")
    else:
        change = set_label(view, target, request.label, request.note, order)
    verdict = verdict_of(view, named.scope, named.id) if named.scope in ("host", "user") else None
    return Labelled(named.scope, named.id, verdict, change)


def _target(view: View, named: Target, request: LabelRequest) -> Target:
    if not request.section:
        return target_named(view, request.id, request.kind, domain=request.domain, section=not request.domain)
    if named.scope == "host" and request.section.startswith("/") and not request.domain:
        target = target_named(view, named.id + request.section, "host", section=True)
        if target.scope == "section":
            return target
    raise BadCall("`section` is a host's folder with a slash at each end, such as /blog/, and goes without `domain`")


ROUTES = (get_labels, post_label)
