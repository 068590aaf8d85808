"""The user model as it is served.

A file holds one scorer of spam: the default's `SpamScorer`, or the `UserEnsemble` that `train users` fits to files.
It may also hold an ensemble that tells automated accounts from people, a scorer of campaigns' texts, and a residual
model from manual labels.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from thresher.classifiers.files import ModelFile
from thresher.classifiers.model import Thresholds
from thresher.classifiers.users.campaign_texts import CampaignTextScorer
from thresher.classifiers.users.ensemble import UserEnsemble
from thresher.classifiers.users.features import EVIDENCE_COLUMN, NAMES, SAYS_BOT, behaviour
from thresher.classifiers.users.reasons import HARMLESS_ALONE, UserExplainer, add_profiles
from thresher.classifiers.users.residual import UserResidual
from thresher.classifiers.users.spam import SpamScorer
from thresher.classifiers.users.vocabulary import Pulls, ShownTerms
from thresher.errors import ThresherError
from thresher.records.public import Post
from thresher.records.verdicts import DECLARED_BOT, Explanation, Label
from thresher.state.arrays import Arrays, Flags, Singles
from thresher.state.users.aggregate import EMPTY, Joined, profile_of
from thresher.state.users.counting import add_posts

# The parts of a file:
SPAM = "spam"
AUTOMATION = "automation"
CAMPAIGN_TEXTS = "campaigns"
RESIDUAL = "residual"

_AT_ONCE = 512
_FEW_REPOSTS = 2
_SUREST_ESTIMATE = 0.999999  # of automation, so that rounding never gives DECLARED_BOT
_SAYS_BOT_COLUMN = NAMES.index(SAYS_BOT)
_REPOSTS_COLUMN = NAMES.index("reposts")

Scorer = SpamScorer | UserEnsemble | CampaignTextScorer


class OnePostThresholds(Thresholds):
    """One post can show that an account spams. It cannot show that an account never does."""

    def label(self, score: float, evidence: int, *, final: bool) -> Label:
        if not 0 < evidence < self.least_evidence:
            return Thresholds.label(self, score, evidence, final=final)
        return "spam" if score >= self.sure_spam or (final and score > 0.5) else "unsure"


def part_of(file: ModelFile, name: str) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of a part."""
    prefix = f"{name}."
    arrays = {key.removeprefix(prefix): array for key, array in file.arrays.items() if key.startswith(prefix)}
    return file.header[name], arrays


def with_part(file: ModelFile, name: str, header: dict[str, Any], arrays: Arrays) -> ModelFile:
    prefixed = {f"{name}.{key}": array for key, array in arrays.items()}
    return ModelFile(file.kind, file.header | {name: header}, file.arrays | prefixed)


def without_part(file: ModelFile, name: str) -> ModelFile:
    header = {key: value for key, value in file.header.items() if key != name}
    arrays = {key: array for key, array in file.arrays.items() if not key.startswith(f"{name}.")}
    return ModelFile(file.kind, header, arrays)


def with_default_automation(file: ModelFile) -> ModelFile:
    """Labels of spam teach nothing about automation, so a model that a user trains takes the default's."""
    return with_part(file, AUTOMATION, *part_of(ModelFile.named("default", "user"), AUTOMATION))


def aggregates_of(groups: Sequence[Sequence[str]]) -> list[bytes]:
    """For each group of texts, the aggregate of an account that posted just those."""
    posts = [Post(str(n), str(user), text) for user, texts in enumerate(groups) for n, text in enumerate(texts)]
    counted = add_posts(posts, lambda users: [None] * len(users)).aggregates if posts else {}
    return [counted.get(str(user), EMPTY) for user in range(len(groups))]


def _has_only_reposted(rows: Singles) -> Flags:
    """Once or twice, which says little: people pass on a scam that has fooled them, or a warning of it."""
    return np.asarray((rows[:, _REPOSTS_COLUMN] == 1) & (rows[:, EVIDENCE_COLUMN] <= _FEW_REPOSTS))


class UserModel:
    def __init__(self, file: ModelFile) -> None:
        if file.kind != "user":
            raise ThresherError(f"this is a model of {file.kind}s, not of users")
        self._scorer: SpamScorer | UserEnsemble
        self.thresholds: Thresholds
        try:
            if SPAM in file.header:
                self._scorer = SpamScorer(*part_of(file, SPAM))
                self.thresholds = OnePostThresholds(sure_spam=0.7, sure_normal=0.05)
            else:
                self._scorer = UserEnsemble(file.header, file.arrays)
                self.thresholds = Thresholds(self._scorer.header.least_evidence)
            self._automation = None
            if AUTOMATION in file.header:
                self._automation = UserEnsemble(*part_of(file, AUTOMATION), rough_below=Thresholds().least_evidence)
            self._campaign_scorer: Scorer = self._scorer
            if CAMPAIGN_TEXTS in file.header and isinstance(self._scorer, SpamScorer):
                self._campaign_scorer = CampaignTextScorer(*part_of(file, CAMPAIGN_TEXTS), self._scorer)
            self._residual = UserResidual(part_of(file, RESIDUAL)[1]) if RESIDUAL in file.header else None
        except (KeyError, ValueError) as error:
            raise ThresherError(f"this is not a whole user model: {error}") from error
        self.vocabulary = self._scorer.vocabulary
        self._explainer = UserExplainer(self._scorer.spam_means, self._scorer.typical)

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        return self._log_ratios(aggregates, self._scorer)

    def campaign_log_ratios(self, texts: Sequence[str]) -> list[float]:
        """Of texts that many accounts post alike. NaN for one that is empty."""
        return self._log_ratios(aggregates_of([[text] for text in texts]), self._campaign_scorer)

    def _log_ratios(self, aggregates: Sequence[bytes], scorer: Scorer) -> list[float]:
        ratios: list[float] = []
        for _, joined, rows in self._read(aggregates):
            found = scorer.log_ratios(joined, rows)
            if self._residual:
                found += self._residual.shifts(joined)
            if scorer is self._scorer:
                found = np.where(_has_only_reposted(rows), np.minimum(found, 0), found)
            ratios += found.tolist()
        return ratios

    def text_log_ratios(self, groups: Sequence[Sequence[str]]) -> list[float]:
        """Score each group of texts as one account's posts, by what they say alone. NaN for a group with no text."""
        return self.log_ratios(aggregates_of(groups))

    def automated(self, aggregates: Sequence[bytes]) -> list[float] | None:
        """The probability, at even odds, that a program runs each account. None if the model cannot tell."""
        if not self._automation:
            return None
        return [each for _, joined, rows in self._read(aggregates) for each in self._automated(joined, rows)]

    def _automated(self, joined: Joined, rows: Singles) -> list[float]:
        if not self._automation:
            return []
        ratios = np.nan_to_num(self._automation.log_ratios(joined, rows))
        probabilities = ((1 + np.tanh(ratios / 2)) / 2).round(6).clip(max=_SUREST_ESTIMATE)
        found: list[float] = np.where(rows[:, _SAYS_BOT_COLUMN] == 1, DECLARED_BOT, probabilities).tolist()
        return found

    def describe(self, aggregates: Sequence[bytes]) -> list[Explanation]:
        explanations = [Explanation([]) for _ in aggregates]
        for batch, joined, rows in self._read(aggregates):
            add_profiles(explanations[batch], list(map(profile_of, aggregates[batch])), self._automated(joined, rows))
        return explanations

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        explanations: list[Explanation] = []
        for batch, joined, rows in self._read(aggregates):
            profiles = list(map(profile_of, aggregates[batch]))
            explanations += self._explainer.explain(labels[batch], profiles, rows, partial(self._pulls, joined, rows))
            add_profiles(explanations[batch], profiles, self._automated(joined, rows))
        spammers = [at for at, label in enumerate(labels) if label == "spam"]
        for at, ratio in zip(spammers, self.log_ratios([aggregates[at] for at in spammers]), strict=True):
            if ratio < 0:  # a campaign or a link has decided
                explanations[at].reasons = [HARMLESS_ALONE]
        return explanations

    def _pulls(self, joined: Joined, rows: Singles, shown: ShownTerms) -> Pulls:
        pulls = self._scorer.pulls(joined, rows, shown)
        if not self._residual:
            return pulls
        return Pulls(pulls.features, pulls.terms + self._residual.term_pulls(joined, shown))

    def _read(self, aggregates: Sequence[bytes]) -> Iterator[tuple[slice, Joined, Singles]]:
        """A batch at a time: its place, its aggregates end to end, and a row of features for each."""
        for first in range(0, len(aggregates), _AT_ONCE):
            batch = slice(first, first + _AT_ONCE)
            joined = Joined.of(aggregates[batch])
            yield batch, joined, behaviour(joined, aggregates[batch] if self._scorer.reads_follows else None)
