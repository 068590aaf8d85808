"""A key's verdict state: its last verdict, its history, and the rule for when a scoring is a new verdict."""

import msgspec

from thresher.records.control import ManualLabel, Policy
from thresher.records.verdicts import Scoring

VERDICT_STATE = b"s:"  # in the store, before an id
_HISTORY = 16


class VerdictState(msgspec.Struct, array_like=True):
    version: int = 0
    final: bool = False  # the key was closed, or has reached the final scoring point
    manual: ManualLabel | None = None  # on this very key, and not on its domain
    published: Scoring | None = None
    basis: str = ""  # the model, and the prior or the manual label's note, at the last scoring
    history: list[Scoring] = []

    @property
    def is_scored(self) -> bool:
        return bool(self.basis or self.history)

    def revise(self, scoring: Scoring, manual: ManualLabel | None, policy: Policy) -> bool:
        """Take in a new scoring, and say whether it is a new verdict. If so it is the last of `history`."""
        if manual and manual.label != "clear":
            scoring = Scoring(scoring.evidence, float(manual.label == "spam"), "manual", manual.label)
        former_basis = self.basis
        self.rebase(manual, policy)
        if self._is_news(scoring, is_rebased=self.basis != former_basis):
            self.version += 1
            self.published = scoring
            self.remember([*self.history, scoring])
            return True
        if scoring.stage == "early":
            self.note(scoring.evidence, scoring.score)
        return False

    def rebase(self, manual: ManualLabel | None, policy: Policy) -> None:
        self.basis = f"{policy.model} {manual.note if manual else policy.spam_prior}"

    def note(self, evidence: int, score: float) -> None:
        """Keep an early scoring that gave no verdict."""
        self.remember([*self.history, Scoring(evidence, score, "early", None)])

    def remember(self, history: list[Scoring]) -> None:
        self.history = history[-_HISTORY:]

    def _is_news(self, new: Scoring, *, is_rebased: bool) -> bool:
        old = self.published
        if old is None:
            return new.stage != "early" or new.label != "unsure"
        if is_rebased or new.stage != "early":
            return is_rebased or new != old
        if new.label == "unsure":  # a verdict is withdrawn only once the score has crossed to the other side
            return old.label == ("normal" if new.score > 0.5 else "spam")
        return new.label != old.label


decode_verdict_state = msgspec.msgpack.Decoder(VerdictState).decode
