"""What another model would make of the verdicts, worked out from the log with nothing changed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from thresher.classifiers.model import Model
from thresher.operations.campaign_trial import changed_memberships
from thresher.operations.recount import Recount, recount
from thresher.operations.switching import Choice
from thresher.records.control import Policy
from thresher.records.verdicts import Kind, Label
from thresher.state.points import FINAL
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import keep_loaded, model_from, policies, prior_in_force
from thresher.stream.scoring import weigh
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE

_CURRENT = "SELECT label, score, stage = 'manual', evidence FROM verdicts WHERE kind = ? AND id = ?"


class Change(msgspec.Struct):
    kind: Kind
    id: str
    label: Label | None  # None if it has no verdict yet
    new_label: Label
    score: float | None
    new_score: float
    evidence: int
    reasons: list[str]  # for the new label


class Diff(NamedTuple):
    changes: list[Change]  # by new label, the furthest moved first
    compared: int  # verdicts
    unknown: int  # verdicts that rest on more than the log can rebuild

    def summary(self, kind: Kind) -> str:
        moves = Counter(f"{change.label or 'no verdict'} to {change.new_label}" for change in self.changes)
        said = ", ".join(f"{count:,} from {move}" for move, count in moves.most_common()) or "none"
        text = f"{kind.capitalize()} verdicts compared: {self.compared:,}. Changes: {said}."
        if self.unknown:
            gone = JUDGES[kind].topic.name
            text += f" Not compared, as some of their {gone} were lost from the log: {self.unknown:,}."
        return text


def diff(view: View, choice: Choice) -> Diff:
    """The labels that `use` would change. Those that a person gave stay, and are not counted."""
    view.catch_up(VERDICTS_TABLE)
    kind = choice.kind
    past = policies(view.log, kind)
    verdicts = view.db.execute("SELECT count(*) FROM verdicts WHERE kind = ? AND stage != 'manual'", (kind,)).get
    prior = prior_in_force(view.settings, past)
    if not past or (past[-1].model, past[-1].spam_prior) == (choice.id, prior):
        return Diff([], verdicts, 0)
    model = model_from(choice.data, choice.id)
    keep_loaded(choice.id, model)
    changes: list[Change] = []
    compared = 0
    for batch in _keys_under(view, kind, model, Policy(choice.id, prior)):
        open_to_change = list(_with_verdicts(view, kind, batch))
        compared += sum(label is not None for _, label, _ in open_to_change)
        changes += _changes(model, prior, kind, open_to_change)
    changes.sort(key=lambda change: (change.new_label, -_moved(change, prior), change.id))
    return Diff(changes, compared, max(verdicts - compared, 0))


def _keys_under(view: View, kind: Kind, model: Model, policy: Policy) -> Iterator[list[Recount]]:
    """Campaigns are judged by their accounts and weigh on them in turn, so those accounts come last."""
    members: list[Recount] = []
    for batch in recount(view.log, view.settings, kind, judged_by=(model, policy.spam_prior)):
        members += [key for key in batch if key.ties.membership]
        yield [key for key in batch if not key.ties.membership]
    if not members:
        return
    ratios = model.log_ratios([key.aggregate for key in members])
    scores = [key.ties.own_score(key.id, ratio) for key, ratio in zip(members, ratios, strict=True)]
    changed = changed_memberships(view.log, view.settings, policy, scores)
    for key in members:
        key.ties.membership = changed.get(key.id, key.ties.membership)
    yield members


def _moved(change: Change, prior: float) -> float:
    return abs(change.new_score - (prior if change.score is None else change.score))


_WithVerdict = tuple[Recount, Label | None, float | None]


def _with_verdicts(view: View, kind: Kind, batch: list[Recount]) -> Iterator[_WithVerdict]:
    """The keys that would be scored again and whose evidence is all there, each with its present label and score."""
    for key in batch:
        label, score, manual, evidence = view.db.execute(_CURRENT, (kind, key.id)).fetchone() or (None, None, False, 0)
        is_judged = label or key.state.is_scored or key.ties.evidence(key.evidence).weight > 0
        if is_judged and not manual and key.evidence >= evidence:
            yield key, label, score


def _changes(model: Model, prior: float, kind: Kind, keys: list[_WithVerdict]) -> Iterator[Change]:
    for (key, label, score), ratio in zip(keys, model.log_ratios([key.aggregate for key, *_ in keys]), strict=True):
        final = key.state.final or key.evidence >= FINAL
        outside = key.ties.evidence(key.evidence)
        new_score, new_label = weigh(model.thresholds, prior, ratio, outside, key.evidence, final=final)
        if new_label != (label or "unsure"):
            (why,) = model.explain([key.aggregate], [new_label])
            reasons = [*outside.reasons, *why.reasons]
            yield Change(kind, key.id, label, new_label, score, new_score, key.evidence, reasons)
