"""What another model would make of the verdicts, worked out from the log with nothing changed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from thresher.classifiers.model import Model
from thresher.operations.recount import Recount, recount
from thresher.operations.switching import Choice
from thresher.records.verdicts import Kind, Label
from thresher.state.points import FINAL
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import model_from, policies, prior_in_force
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
    """The labels that `use` would change. Those that a person gave stay, and are not counted.

    Campaigns are taken to weigh on their accounts as they do now.
    """
    view.catch_up(VERDICTS_TABLE)
    kind = choice.kind
    past = policies(view.log, kind)
    verdicts = view.db.execute("SELECT count(*) FROM verdicts WHERE kind = ? AND stage != 'manual'", (kind,)).get
    prior = prior_in_force(view.settings, past)
    if not past or (past[-1].model, past[-1].spam_prior) == (choice.id, prior):
        return Diff([], verdicts, 0)
    model = model_from(choice.data, choice.id)
    changes: list[Change] = []
    compared = 0
    for batch in recount(view.log, view.settings, kind, judged_by=(model, prior)):
        open_to_change = list(_with_verdicts(view, kind, batch))
        compared += sum(label is not None for _, label, _ in open_to_change)
        changes += _changes(model, prior, kind, open_to_change)
    changes.sort(key=lambda change: (change.new_label, -_moved(change, prior), change.id))
    return Diff(changes, compared, max(verdicts - compared, 0))


def _moved(change: Change, prior: float) -> float:
    return abs(change.new_score - (prior if change.score is None else change.score))


_WithVerdict = tuple[Recount, Label | None, float | None]


def _with_verdicts(view: View, kind: Kind, batch: list[Recount]) -> Iterator[_WithVerdict]:
    """The keys that would be scored again and whose evidence is all there, each with its present label and score."""
    for key in batch:
        label, score, manual, evidence = view.db.execute(_CURRENT, (kind, key.id)).fetchone() or (None, None, False, 0)
        if (label or key.state.is_scored) and not manual and key.evidence >= evidence:
            yield key, label, score


def _changes(model: Model, prior: float, kind: Kind, keys: list[_WithVerdict]) -> Iterator[Change]:
    for (key, label, score), ratio in zip(keys, model.log_ratios([key.aggregate for key, *_ in keys]), strict=True):
        final = key.state.final or key.evidence >= FINAL
        new_score, new_label = weigh(model.thresholds, prior, ratio, key.outside, key.evidence, final=final)
        if new_label != (label or "unsure"):
            (why,) = model.explain([key.aggregate], [new_label])
            yield Change(kind, key.id, label, new_label, score, new_score, key.evidence, why.reasons)
