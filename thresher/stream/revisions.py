"""A scoring that is a new verdict, and how its reasons are put together."""

from functools import lru_cache

import msgspec

from thresher.classifiers.model import Model
from thresher.kinds import KINDS
from thresher.records.control import ManualLabel
from thresher.records.verdicts import REDACTED, TELLING_WORDS, Explanation, Kind, Label, Scoring
from thresher.state.verdicts import OutsideEvidence, VerdictState
from thresher.stream.scoring import Snapshot, has_too_little
from thresher.text.plurals import counted


class Revision(msgspec.Struct, gc=False):
    snapshot: Snapshot
    state: VerdictState  # as this scoring left it
    manual: ManualLabel | None
    outside: OutsideEvidence

    @property
    def scoring(self) -> Scoring:
        assert self.state.published
        return self.state.published


def reasons_for(revision: Revision, label: Label, explanation: Explanation, model: Model, kind: Kind) -> list[str]:
    """The model's, unless a person or a lack of evidence decides; and those that only the processor knows."""
    evidence = revision.scoring.evidence
    reasons = explanation.reasons
    if revision.manual:
        reasons = [revision.manual.reason]
    elif has_too_little(model, evidence, label):
        reasons = [_too_little(kind, evidence, model.thresholds.least_evidence)]
    if revision.state.is_redacted:
        reasons = [*(reason for reason in reasons if not reason.startswith(TELLING_WORDS)), REDACTED]
    if (outside := revision.outside.reasons) and not revision.manual:
        reasons = [*outside, *reasons] if label == "spam" else [*reasons, *outside]
    if remarks := revision.snapshot.remarks:
        reasons = [*remarks, *reasons] if label == "unsure" else [*reasons, *remarks]
    return reasons


@lru_cache
def _too_little(kind: Kind, evidence: int, needed: int) -> str:
    return f"too little to go on: {counted(evidence, KINDS[kind].unit)}, where {needed} are needed"
