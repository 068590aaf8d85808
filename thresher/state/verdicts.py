"""A key's verdict state: its last verdict, its history, and the rule for when a scoring is a new verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from thresher.records.control import ManualLabel, Policy
from thresher.records.verdicts import Scoring, Section
from thresher.state.points import FINAL

VERDICT_STATE = b"s:"  # in the store, before an id
_HISTORY = 16
_OUTSIDE = "\0"  # in a basis, before the outside evidence


class OutsideEvidence(NamedTuple):
    """What other keys say of a key: for a user, its campaigns and the hosts that it links to."""

    weight: float = 0  # added to the model's log ratio
    reasons: tuple[str, ...] = ()
    campaigns: tuple[str, ...] = ()
    least_ratio: float = 0  # that the two come to together; 0 for no such bound

    def summary(self, evidence: int) -> str:
        """It arrives in no fixed order. So that the last verdict is the same in any, every scoring with it is news.

        >>> OutsideEvidence(4, ("why",)).summary(2).removeprefix(_OUTSIDE)
        "(2, 4, ('why',), ())"
        """
        if not any(self):
            return ""
        summary = _OUTSIDE + str((evidence, self.weight, self.reasons, self.campaigns))  # as stored states have it
        return f"{summary} {self.least_ratio}" if self.least_ratio else summary


class VerdictState(msgspec.Struct, array_like=True, gc=False):
    version: int = 0
    final: bool = False  # the key was closed, or has reached the final scoring point
    manual: ManualLabel | None = None  # on this very key, and not on its domain
    published: Scoring | None = None
    basis: str = ""  # at the last scoring: the model, the prior or the manual label's note, and any outside evidence
    history: list[Scoring] = []
    sections: list[Section] = []  # of the published verdict
    section_labels: dict[str, ManualLabel] = {}  # by path
    is_redacted: bool = False  # the published verdict was given again without the words that it quoted

    @property
    def may_quote_posts(self) -> bool:
        """Of a user's published verdict."""
        published = self.published
        return bool(published and published.label == "spam" and published.stage != "manual" and not self.is_redacted)

    @property
    def is_scored(self) -> bool:
        return bool(self.basis or self.history)

    @property
    def had_outside_evidence(self) -> bool:
        return _OUTSIDE in self.basis

    def set_stage(self, evidence: int, final: bool | None) -> None:
        """With None it stays as it is, until the evidence makes it final."""
        self.final = evidence >= FINAL or (self.final if final is None else final)

    def revise(
        self,
        scoring: Scoring,
        manual: ManualLabel | None,
        policy: Policy,
        outside: str = "",
        sections: Sequence[Section] = (),
        *,
        needs_verdict: bool = False,
    ) -> bool:
        """Take in a new scoring, and say whether it is a new verdict. If so it is the last of `history`."""
        if manual and manual.label != "clear":
            if scoring.evidence != (self.history[-1].evidence if self.history else 0):
                self.note(scoring.evidence, scoring.score)  # the model's own score, which the label hides
            scoring = Scoring(scoring.evidence, float(manual.label == "spam"), "manual", manual.label)
        former_basis = self.basis
        self.rebase(manual, policy, outside)
        is_owed = needs_verdict and self.published is None
        is_news = self._is_news(scoring, is_rebased=self.basis != former_basis)
        if is_news or is_owed or self.has_other_sections(sections):
            self.version += 1
            self.published = scoring
            self.is_redacted = False
            self.sections = list(sections)
            self.remember([*self.history, scoring])
            return True
        if scoring.stage == "early":
            self.note(scoring.evidence, scoring.score)
        return False

    def has_other_sections(self, sections: Sequence[Section]) -> bool:
        """A section's score and evidence alone are no news."""
        return list(map(_gist, sections)) != list(map(_gist, self.sections))

    def rebase(self, manual: ManualLabel | None, policy: Policy, outside: str = "") -> None:
        self.basis = f"{policy.model} {manual.note if manual else policy.spam_prior}{outside}"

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


def _gist(section: Section) -> tuple[str, str, bool]:
    return section.path, section.label, section.is_manual


decode_verdict_state = msgspec.msgpack.Decoder(VerdictState).decode


def verdict_state_in(stored: bytes | None) -> VerdictState:
    return decode_verdict_state(stored) if stored else VerdictState()
