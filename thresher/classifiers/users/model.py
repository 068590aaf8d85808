"""The user model as it is served: trees and oddness on behaviour, and SSDM on terms, calibrated by the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.forest import Forest
from thresher.classifiers.model import Thresholds
from thresher.classifiers.users import features
from thresher.classifiers.users.oddness import Oddness
from thresher.classifiers.users.reasons import Explainer, add_profile
from thresher.classifiers.users.vocabulary import Vectors, Vocabulary
from thresher.errors import ThresherError
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Floats, Singles
from thresher.state.users.aggregate import Joined, posts_in, profile_of

_AT_ONCE = 512
_EXPLAINING_TREES = 12  # enough to tell which features weigh most
_DOUBT = 1.0  # taken from a log ratio that points to spam, where the language is strange
_EVIDENCE, _WORDS = map(features.NAMES.index, (features.EVIDENCE, "words a post"))


class Header(msgspec.Struct):
    features: list[str]
    spam_means: str  # what the labels stood for, as reasons say it
    least_evidence: int
    reads_follows: bool
    blend: tuple[float, float, float]  # the weights of the trees, of oddness and of the terms
    calibration: list[float]
    familiar: float  # a user with a lower share of common words may write in a language that training did not see


class Reading(NamedTuple):
    """What a model sees of some users."""

    behaviour: Singles
    vectors: Vectors

    @classmethod
    def of(cls, aggregates: Sequence[bytes], vocabulary: Vocabulary, *, follows: bool) -> "Reading":
        joined = Joined.of(aggregates)
        return cls(features.behaviour(joined, aggregates if follows else None), vocabulary.vectors(joined))

    @property
    def evidence(self) -> Singles:
        return self.behaviour[:, _EVIDENCE]

    @property
    def words(self) -> Singles:
        return np.nan_to_num(self.behaviour[:, _WORDS]) * self.evidence


class UserModel:
    def __init__(self, file: ModelFile) -> None:
        if file.kind != "user":
            raise ThresherError(f"this is a model of {file.kind}s, not of users")
        try:
            self.header = msgspec.convert(file.header, Header)
            self._forest, self._vocabulary = Forest.from_arrays(file.arrays), Vocabulary.from_arrays(file.arrays)
            self._oddness = Oddness.from_arrays(file.arrays)
            self._weights = file.arrays["weights"].reshape(len(self._vocabulary.keys))
            typical = file.arrays["typical"].reshape(len(self.header.features))
        except (KeyError, ValueError) as error:
            raise ThresherError(f"this is not a whole user model: {error}") from error
        if tuple(self.header.features) != features.NAMES:
            raise ThresherError("the user model was trained on other features than this thresher has: train it again")
        self.thresholds = Thresholds(self.header.least_evidence)
        self._some_trees = self._forest._replace(roots=self._forest.roots[:_EXPLAINING_TREES])
        self._explainer = Explainer(self.header.spam_means, typical, self._vocabulary.spellings, self._weights)

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        ratios: list[float] = []
        for first in range(0, len(aggregates), _AT_ONCE):
            ratios += self._log_ratios(self._read(aggregates[first : first + _AT_ONCE])).tolist()
        return ratios

    def _read(self, aggregates: Sequence[bytes]) -> Reading:
        return Reading.of(aggregates, self._vocabulary, follows=self.header.reads_follows)

    def _log_ratios(self, reading: Reading) -> Floats:
        """What is odd, and what words mean, is known only for the languages of training."""
        (trees, odd, text), strangeness = self.header.blend, self._strangeness(reading)
        learnt = odd * self._oddness.of(reading.behaviour) + text * reading.vectors.dot(self._weights)
        score = trees * log_odds(self._forest.predict(reading.behaviour)) + (1 - strangeness) * learnt
        ratios = Calibration(*self.header.calibration).log_ratios(score, reading.evidence)
        ratios -= ratios.clip(0, _DOUBT * strangeness)
        return np.where(reading.evidence > 0, ratios, np.nan)

    def _strangeness(self, reading: Reading) -> Floats:
        """From 0, for words like those of training, to 1 for another language."""
        expected = self.header.familiar * reading.words
        return np.asarray(3 - 3 * (reading.vectors.common + 1) / (expected + 1), float).clip(0, 1)

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        """Users with too few posts for a label, as most on a live feed are, get their profile and no analysis."""
        explanations = [Explanation([]) for _ in aggregates]
        judged = [at for at, blob in enumerate(aggregates) if posts_in(blob) >= self.header.least_evidence]
        for first in range(0, len(judged), _AT_ONCE):
            lot = judged[first : first + _AT_ONCE]
            reading = self._read([aggregates[at] for at in lot])
            pulls, strange = self._some_trees.contributions(reading.behaviour), self._strangeness(reading) > 0.5
            found = self._explainer.explain([labels[at] for at in lot], *reading, pulls, strange)
            for at, explanation in zip(lot, found, strict=True):
                explanations[at] = explanation
        for explanation, aggregate in zip(explanations, aggregates, strict=True):
            add_profile(explanation, profile_of(aggregate))
        return explanations


def log_odds(votes: Floats) -> Floats:
    """Of the trees' vote, kept finite where they all agree."""
    return np.log((votes + 0.02) / (1.02 - votes))
