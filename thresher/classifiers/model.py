"""What the stream asks of a model, and how a score becomes a label."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from thresher.records.verdicts import Explanation, Label

_FIRST_LOOK_ODDS = 2


class Thresholds(NamedTuple):
    """How much a model must have seen, and how sure it must be, to say spam or normal."""

    least_evidence: int = 3
    sure_spam: float = 0.9  # the scores that allow an early verdict
    sure_normal: float = 0.02

    @property
    def plain_spam(self) -> float:
        """The score that allows a verdict at a host's first look. It has twice the odds of `sure_spam`."""
        return with_odds_times(_FIRST_LOOK_ODDS, self.sure_spam)

    def label(self, score: float, evidence: int, *, final: bool) -> Label:
        if evidence < self.least_evidence:
            return "unsure"
        if final:
            return "spam" if score > 0.5 else "normal"
        if score >= self.sure_spam:
            return "spam"
        return "normal" if score <= self.sure_normal else "unsure"

    def judge(self, log_ratio: float, spam_prior: float, evidence: int, *, final: bool) -> tuple[float, Label]:
        """The score and the label. With no ratio there is nothing to go on, however many records were counted."""
        score = probability(log_ratio, spam_prior)
        return score, self.label(score, 0 if math.isnan(log_ratio) else evidence, final=final)


class Model(Protocol):
    """A host model or a user model. An aggregate is the bytes that a processor stores for one key.

    Each result depends on its own aggregate alone, to the last bit, whatever else is in the call.
    """

    @property
    def thresholds(self) -> Thresholds: ...

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        """The calibrated log likelihood ratio of spam to normal. NaN where there is nothing to go on."""

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        """The evidence for each label. It is called only for verdicts that are published."""

    def describe(self, aggregates: Sequence[bytes]) -> list[Explanation]:
        """Samples and traits, with no reasons or terms. It is all that a key with too little evidence needs."""


def probability(log_ratio: float, spam_prior: float) -> float:
    """The score of a verdict: Bayes' rule. With nothing to go on, it is the prior.

    >>> probability(math.log(9), 0.1)
    0.5
    """
    log_odds = math.log(spam_prior / (1 - spam_prior)) + (0 if math.isnan(log_ratio) else log_ratio)
    return round((1 + math.tanh(log_odds / 2)) / 2, 6)


def with_odds_times(factor: float, score: float) -> float:
    """The score whose odds are so many times those of another.

    >>> with_odds_times(2, 0.6)
    0.75
    """
    return round(factor * score / (factor * score + 1 - score), 6)
