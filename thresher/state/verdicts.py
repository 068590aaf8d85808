"""Where a host or user stands: its last verdict, its history, and the rule for when there is news."""

import msgspec

from thresher.records.control import ManualLabel, Policy
from thresher.records.verdicts import Scoring

_HISTORY = 16


class VerdictState(msgspec.Struct, array_like=True):
    version: int = 0
    final: bool = False  # the key was closed, or has reached the final scoring point
    word: ManualLabel | None = None  # a person's label on this very key
    published: Scoring | None = None
    basis: str = ""  # the model, and the prior or the person's note, that the published verdict rests on
    history: list[Scoring] = []

    def revise(self, scoring: Scoring, word: ManualLabel | None, policy: Policy) -> bool:
        """Take in a new scoring, and say whether it is a new verdict. If so it is the last of `history`."""
        basis = f"{policy.model} {policy.spam_prior}"
        if word and word.label != "clear":
            scoring = Scoring(scoring.evidence, float(word.label == "spam"), "manual", word.label)
            basis = f"{policy.model} {word.note}"
        if is_news := self._is_news(scoring, basis):
            self.version, self.published, self.basis = self.version + 1, scoring, basis
        elif scoring.stage == "early":
            scoring.label = None
        else:
            return False
        self.history = [*self.history[1 - _HISTORY :], scoring]
        return is_news

    def _is_news(self, new: Scoring, basis: str) -> bool:
        old = self.published
        if old is None:
            return new.stage != "early" or new.label != "unsure"
        if basis != self.basis or new.stage != "early":
            return new != old or basis != self.basis
        if new.label == "unsure":  # a verdict is withdrawn only once the score has crossed to the other side
            return old.label == ("normal" if new.score > 0.5 else "spam")
        return new.label != old.label
