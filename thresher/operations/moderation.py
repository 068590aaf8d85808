"""One moderator's orders on one target: label it, undo that, and see how its labels stand."""

import msgspec

from thresher.errors import BadCall
from thresher.operations import labels
from thresher.operations.explain import NoVerdict
from thresher.operations.label_history import BY_THIS_USER, LabelOrder
from thresher.records.campaigns import PREFIX
from thresher.records.labels import GivenLabel, LabelChange, LabelOrClear, Scope, Target
from thresher.records.verdicts import Kind
from thresher.stream.jobs import JUDGES
from thresher.stream.runtime.worker import settle
from thresher.view import View
from thresher.view.campaigns import campaign_named, find_campaign
from thresher.view.forgetting import is_being_forgotten
from thresher.view.labels import (
    LABEL_TABLES,
    covering,
    history_of,
    label_in,
    label_in_force,
    labelled_sections,
    note_behind,
)
from thresher.view.verdicts import verdict_of

_KIND_OF: dict[Scope, Kind] = {"host": "host", "domain": "host", "section": "host", "user": "user", "campaign": "user"}


class TargetLabels(msgspec.Struct):
    scope: Scope
    id: str
    label: GivenLabel | None
    history: list[LabelChange]  # the oldest first


class LabelState(msgspec.Struct):
    targets: list[TargetLabels]  # the one that was asked about, and then a host's domain; the first label holds
    sections: list[TargetLabels]  # those of a host that have a history
    pending: bool  # the verdict does not obey that label yet


def target_named(
    view: View, name: str, kind: Kind | None = None, *, domain: bool = False, section: bool = False
) -> Target:
    """What a person means by an id, a URL, a handle, `kind:id` or `campaign:ID`.

    With `section`, a URL may mean a section, and not its whole host.
    """
    if kind is None and name.strip().lower().startswith(PREFIX):
        if domain:
            raise BadCall(f"{name} is a campaign, and only a host has a domain")
        return Target("campaign", campaign_named(view, name).id)
    subject = (labels.identify_to_label if section else labels.identify)(view, name, kind)
    return labels.target_of(subject, domain=domain)


def set_label(
    view: View, target: Target, label: LabelOrClear, note: str | None = None, order: LabelOrder = BY_THIS_USER
) -> LabelChange:
    """Give the change as the history has it. An order that has been carried out already is not repeated."""
    kind = _KIND_OF[target.scope]
    if order.needs_verdict:
        _require_verdict(view, target)
    if _change_with(history_of(view, target), order.change):
        settle(view.log, view.settings, JUDGES[kind])  # the first attempt may have been cut short
    elif target.scope == "campaign":
        labels.label_campaign(view, target.id, label, note=note, order=order)
    else:
        host, slash, path = target.id.partition("/")
        is_section = target.scope == "section"
        subject = labels.Subject(kind, host, section=slash + path) if is_section else labels.Subject(kind, target.id)
        labels.label(view, [(subject, label)], note=note, domain=target.scope == "domain", order=order)
    history = history_of(view, target)
    return _change_with(history, order.change) or history[-1]


def _require_verdict(view: View, target: Target) -> None:
    """A label makes a verdict, and so would bring back a host or user that has been erased."""
    if target.scope in ("domain", "campaign"):
        return
    id = target.id.partition("/")[0] if target.scope == "section" else target.id
    kind = _KIND_OF[target.scope]
    if is_being_forgotten(view, kind, id) or not verdict_of(view, kind, id):
        raise NoVerdict(f"{id} has no verdict; it may have been forgotten, or have expired")


def undo(view: View, target: Target, change: str = "", order: LabelOrder = BY_THIS_USER) -> LabelChange | None:
    """Bring back what a change replaced; by default the change that holds. None if there is no such change.

    Raises LabelConflict if another has replaced it since.
    """
    history = history_of(view, target)
    holding = history[-1].outcome if history else None
    undone = _change_with(history, change or (holding.change if holding else ""))
    if not undone:
        return None
    former = undone.replaced
    label = former.label if former else "clear"
    return set_label(view, target, label, former.note if former else "", order._replace(undoes=undone))


def _change_with(history: list[LabelChange], change: str) -> LabelChange | None:
    return next((each for each in history if each.change == change), None)


def label_state(view: View, target: Target) -> LabelState:
    with view.caught_up(*LABEL_TABLES):
        targets = [_labels_of(view, each) for each in covering(target)]
        sections = [_labels_of(view, each) for each in labelled_sections(view, target)]
        is_pending = any(each.history for each in targets) and not _is_obeyed(view, target)
        return LabelState(targets, sections, is_pending)


def _labels_of(view: View, target: Target) -> TargetLabels:
    history = history_of(view, target)
    return TargetLabels(target.scope, target.id, label_in(history), history)


def _is_obeyed(view: View, target: Target) -> bool:
    given = label_in_force(view, target)
    obeyed: str | None
    if target.scope == "domain" or target.scope == "section":
        return True
    if target.scope == "campaign":
        campaign = find_campaign(view, target.id)
        obeyed = campaign.label if campaign and campaign.manual else None
    elif verdict := verdict_of(view, target.scope, target.id):
        obeyed = verdict.label if note_behind(verdict) is not None else None
    else:
        return label_in(history_of(view, target)) is None  # its own label makes a verdict, but its domain's does not
    return obeyed == (given.label if given else None)
