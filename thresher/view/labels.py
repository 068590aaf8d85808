"""The history of each target's manual labels. It knows a label at once, before any processor has read it."""

import re

from thresher.kinds import KINDS
from thresher.records.labels import GivenLabel, LabelChange, Target, decode_history
from thresher.records.topics import LABEL_HISTORY
from thresher.records.verdicts import Verdict
from thresher.text.urls import domain_of
from thresher.view import View, keyed_table
from thresher.view.campaigns import find_campaign
from thresher.view.domains import DOMAINS_TABLE, label_rule
from thresher.view.forgetting import is_being_forgotten
from thresher.view.verdicts import VERDICTS_TABLE, decode_verdict, verdict_of

LABELS_TABLE = keyed_table("labels", LABEL_HISTORY)
LABEL_TABLES = (LABELS_TABLE, VERDICTS_TABLE, DOMAINS_TABLE)  # all that a host's or a user's history is read from

_UNRECORDED = "unrecorded"  # the change id of a label that has no history
_MANUAL_REASON = re.compile(r"labelled (?:spam|normal) by a person(?:: (?P<note>.*))?", re.DOTALL)
_LABELLED_UNDER = """
SELECT json FROM verdicts INDEXED BY verdicts_labelled
WHERE kind = 'host' AND label = :label AND stage = 'manual' AND substr('.' || id, -length(:suffix)) = :suffix LIMIT 1
"""


def history_of(view: View, target: Target) -> list[LabelChange]:
    """The oldest change first."""
    view.catch_up(LABELS_TABLE)
    if value := view.db.execute("SELECT value FROM labels WHERE key = ?", (target.key,)).get:
        return decode_history(value)
    unrecorded = _unrecorded(view, target)
    return [unrecorded] if unrecorded else []


def label_in(history: list[LabelChange]) -> GivenLabel | None:
    """The label that a history ends on, unless it ends on none."""
    return history[-1].outcome if history and history[-1].label != "clear" else None


def covering(target: Target) -> list[Target]:
    """The targets whose labels bear on one, each outranking the next."""
    return [target, Target("domain", domain_of(target.id))] if target.scope == "host" else [target]


def labelled_sections(view: View, target: Target) -> list[Target]:
    """The sections of a host that have a history."""
    if target.scope != "host":
        return []
    view.catch_up(LABELS_TABLE)
    root = Target("section", f"{target.id}/").key
    rows = view.db.execute("SELECT key FROM labels WHERE key BETWEEN ? AND ?", (root, root + b"\xff"))
    return [Target("section", key.decode().partition(":")[2]) for (key,) in rows]


def label_in_force(view: View, target: Target) -> GivenLabel | None:
    """A target's own label, or else its domain's."""
    return next(filter(None, (label_in(history_of(view, each)) for each in covering(target))), None)


def note_behind(verdict: Verdict | None) -> str | None:
    """The note of the label that a verdict obeys, or None if it obeys none."""
    reason = _MANUAL_REASON.fullmatch(verdict.reasons[0]) if verdict and verdict.reasons else None
    return (reason["note"] or "") if reason else None


def _unrecorded(view: View, target: Target) -> LabelChange | None:
    """Release 0.1.0 kept no history, and a campaign may have its label from one that it absorbed."""
    if target.scope == "section":
        return None
    if target.scope == "domain":
        label = label_rule(view, target.id)
        return _without_author(label, _domain_note(view, target.id, label)) if label else None
    if target.scope == "campaign":
        campaign = find_campaign(view, target.id)
        return _without_author(campaign.label, "") if campaign and campaign.manual else None
    verdict = verdict_of(view, target.scope, target.id)
    note = note_behind(verdict)
    if not verdict or note is None or _is_from_domain(view, verdict, note):
        return None
    if is_being_forgotten(view, verdict.kind, verdict.id):
        return None
    return _without_author(verdict.label, note)


def _without_author(label: str, note: str) -> LabelChange:
    return LabelChange(_UNRECORDED, "spam" if label == "spam" else "normal", note, None, None)


def _domain_note(view: View, domain: str, label: str) -> str:
    """Without a history, only the verdicts of the domain's hosts still show it."""
    view.catch_up(VERDICTS_TABLE)
    value = view.db.execute(_LABELLED_UNDER, {"label": label, "suffix": f".{domain}"}).get
    return note_behind(decode_verdict(value) if value else None) or ""


def _is_from_domain(view: View, verdict: Verdict, note: str) -> bool:
    """Any label that the domain has had will do, since the verdict may be behind."""
    if not KINDS[verdict.kind].has_domain:
        return False
    changes = history_of(view, Target("domain", domain_of(verdict.id)))
    return any(each.label == verdict.label and (each.note == note or each.time is None) for each in changes)
