"""What another model would make of the verdicts, worked out from the log with nothing changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from thresher.classifiers.model import Model
from thresher.operations.campaign_trial import changed_memberships
from thresher.operations.recount import JudgedBy, Recount, recount
from thresher.operations.switching import Choice
from thresher.records.control import Policy
from thresher.records.sections import reason_on, section_of
from thresher.records.verdicts import Kind, Label, Section, Verdict
from thresher.state.points import FINAL
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import keep_loaded, model_from, policies, prior_in_force
from thresher.stream.scoring import Snapshot, explanations, log_ratios, weigh
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE, decode_verdict, with_sections

_CURRENT = "SELECT json FROM verdicts WHERE kind = ? AND id = ?"
_NOT_APART = "it is no longer judged apart from its host"


class Change(msgspec.Struct):
    kind: Kind
    id: str  # of a section, its host and its path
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
        compared += sum(verdict is not None for _, verdict in open_to_change)
        changes += _changes(model, prior, kind, open_to_change)
    changes.sort(key=lambda change: (change.new_label, -_moved(change, prior), change.id))
    return Diff(changes, compared, max(verdicts - compared, 0))


def _keys_under(view: View, kind: Kind, model: Model, policy: Policy) -> Iterator[list[Recount]]:
    """Campaigns are judged by their accounts and weigh on them in turn, so those accounts come last."""
    members: list[Recount] = []
    sections = {verdict.id: verdict.sections or () for verdict in with_sections(view) if verdict.kind == kind}
    for batch in recount(view.log, view.settings, kind, judged_by=JudgedBy(model, policy.spam_prior, sections)):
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


_WithVerdict = tuple[Recount, Verdict | None]


def _with_verdicts(view: View, kind: Kind, batch: list[Recount]) -> Iterator[_WithVerdict]:
    """The keys that would be scored again and whose evidence is all there, each with its present verdict."""
    for key in batch:
        stored = view.db.execute(_CURRENT, (kind, key.id)).get
        if not stored:
            if key.state.is_scored or key.ties.evidence(key.evidence).weight > 0:
                yield key, None
        elif (verdict := decode_verdict(stored)).stage != "manual" and key.evidence >= verdict.evidence:
            yield key, verdict


def _changes(model: Model, prior: float, kind: Kind, keys: list[_WithVerdict]) -> Iterator[Change]:
    for (key, verdict), ratio in zip(keys, log_ratios(model, [key.judged for key, _ in keys]), strict=True):
        final = key.state.final or key.evidence >= FINAL
        outside = key.ties.evidence(key.evidence)
        new_score, new_label = weigh(model.thresholds, prior, ratio, outside, key.evidence, final=final)
        label, score = (verdict.label, verdict.score) if verdict else (None, None)
        change = Change(kind, key.id, label, new_label, score, new_score, key.evidence, [])
        if new_label != (label or "unsure"):
            (why,) = explanations(model, [key.judged], [new_label])
            yield replace(change, reasons=[*outside.reasons, *why.reasons, *key.judged.remarks])
        yield from _section_changes(change, (verdict and verdict.sections) or [], key.judged)


def _section_changes(of_host: Change, former: Sequence[Section], judged: Snapshot) -> Iterator[Change]:
    """A folder that is no section has the label and the score of what holds it."""
    for path, section in {each.path: each for each in (*former, *judged.sections)}.items():
        url = f"https://{of_host.id}{path}"
        change = replace(of_host, id=of_host.id + path, evidence=section.evidence)
        if old := section_of(url, former):
            change = replace(change, label=old.label, score=old.score)
        if new := section_of(url, judged.sections):
            change = replace(change, new_label=new.label, new_score=new.score)
        if change.new_label != (change.label or "unsure"):
            reasons = [remark for remark in judged.remarks if remark.startswith(reason_on(section))]
            yield replace(change, reasons=reasons if section in judged.sections else [_NOT_APART])
