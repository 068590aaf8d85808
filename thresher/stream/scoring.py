"""What a model makes of a batch of snapshots: ratios, scores, labels and explanations."""

import math
from collections.abc import Sequence

import msgspec

from thresher.classifiers.model import Model, Thresholds
from thresher.records.verdicts import Explanation, Label, Section
from thresher.state.verdicts import OutsideEvidence


class Snapshot(msgspec.Struct, frozen=True, gc=False):
    """A key's aggregate at the moment when it is to be scored."""

    id: str
    evidence: int
    aggregate: bytes | None  # None if nothing has been counted
    sections: Sequence[Section] = ()  # of a host; the aggregate then leaves out those that are spam
    remarks: Sequence[str] = ()  # reasons that the processor knows and the model does not
    is_interim: bool = False  # the key will soon be closed, so this score is only for its history
    needs_verdict: bool = False  # if the key has none yet, even an early `unsure` is published


def weigh(
    thresholds: Thresholds, prior: float, ratio: float, outside: OutsideEvidence, evidence: int, *, final: bool
) -> tuple[float, Label]:
    """The score and the label. With outside evidence one post is enough for spam, whatever the model needs."""
    if not outside.weight:
        return thresholds.judge(ratio, prior, evidence, final=final)
    ratio = outside.weight + (0 if math.isnan(ratio) else ratio)
    if outside.least_ratio:
        ratio = max(ratio, outside.least_ratio)
    score, label = thresholds.judge(ratio, prior, evidence, final=final)
    return score, "spam" if thresholds.label(score, thresholds.least_evidence, final=final) == "spam" else label


def log_ratios(model: Model, snapshots: Sequence[Snapshot]) -> list[float]:
    """NaN where nothing has been counted."""
    ratios = iter(model.log_ratios([snapshot.aggregate for snapshot in snapshots if snapshot.aggregate]))
    return [next(ratios) if snapshot.aggregate else math.nan for snapshot in snapshots]


def has_too_little(model: Model, evidence: int, label: str | None) -> bool:
    return evidence < model.thresholds.least_evidence and label != "spam"


def explanations(model: Model, snapshots: Sequence[Snapshot], labels: Sequence[Label]) -> list[Explanation]:
    """Most keys of a live feed or a broad crawl have too little evidence for reasons, and are only described."""
    described: dict[int, bytes] = {}
    explained: dict[int, bytes] = {}
    for at, (snapshot, label) in enumerate(zip(snapshots, labels, strict=True)):
        if snapshot.aggregate:
            group = described if has_too_little(model, snapshot.evidence, label) else explained
            group[at] = snapshot.aggregate
    found = dict(zip(described, model.describe(list(described.values())), strict=True))
    found.update(zip(explained, model.explain(list(explained.values()), [labels[at] for at in explained]), strict=True))
    return [found.get(at) or Explanation([]) for at in range(len(snapshots))]
