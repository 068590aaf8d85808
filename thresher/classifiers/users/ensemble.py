"""Base estimators, stacked and calibrated: extra trees and a Mahalanobis distance on behaviour, and SSDM on terms.

The default's estimator of automation also has a perceptron on behaviour.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.forest import Forest
from thresher.classifiers.odds import log_odds
from thresher.classifiers.users.features import EVIDENCE_COLUMN, NAMES, only_originals, word_counts
from thresher.classifiers.users.layers import Perceptron
from thresher.classifiers.users.mahalanobis import Mahalanobis
from thresher.classifiers.users.vocabulary import Pulls, ShownTerms, UserVocabulary, Vectors
from thresher.state.arrays import Arrays, Floats, Singles
from thresher.state.layout import places_by_name, take_columns
from thresher.state.users.aggregate import Joined

_SOME_TREES = 12  # enough for a rough score, and to tell which features weigh most
_DOUBT = 1.0  # taken from a log ratio that points to spam, where the language is foreign to the model


class EnsembleHeader(msgspec.Struct):
    """Model files hold it by these field names."""

    features: list[str]
    spam_means: str  # what the labels stood for, as reasons say it
    least_evidence: int
    reads_follows: bool
    # The weights of the trees, of the distance and of the terms.
    stacking: tuple[float, float, float] = msgspec.field(name="blend")
    calibration: list[float]
    familiar: float  # a user with a lower share of common words may write in a language that training did not see
    # For users who show no repost or reply. It is fitted among those alone, so the absence itself is no evidence.
    originals_calibration: list[float] | None = None
    perceptron_weight: float = 0.0  # in the stacking; 0 where there is none


class UserEnsemble:
    """It is given rows of `features.NAMES`, and takes the columns that it was trained on by name."""

    def __init__(self, header: Mapping[str, Any], arrays: Arrays, rough_below: int = 0) -> None:
        """Users with fewer posts than `rough_below` are scored by a few of the trees, for speed."""
        self._rough_below = rough_below
        self.header = msgspec.convert(header, EnsembleHeader)
        self.spam_means = self.header.spam_means
        self.reads_follows = self.header.reads_follows
        trained_on = self.header.features
        self._places = places_by_name(NAMES, trained_on)
        self._places_back = places_by_name(trained_on, NAMES)
        self._forest = Forest.from_arrays(arrays)
        self._some_trees = self._forest._replace(roots=self._forest.roots[:_SOME_TREES])
        self._distance = Mahalanobis.from_arrays(arrays, len(trained_on))
        self._perceptron = Perceptron.from_arrays(arrays, len(trained_on)) if self.header.perceptron_weight else None
        self.vocabulary = UserVocabulary.from_arrays(arrays)
        self._weights = arrays["weights"].reshape(len(self.vocabulary.keys))
        self.typical = take_columns(arrays["typical"].reshape(len(trained_on)), self._places_back)

    def log_ratios(self, joined: Joined, behaviour: Singles) -> Floats:
        """What is unusual, and what words mean, is known only for the languages of training."""
        rows = take_columns(behaviour, self._places)
        evidence = behaviour[:, EVIDENCE_COLUMN]
        vectors = self.vocabulary.vectors(joined)
        foreignness = self._foreignness(behaviour, vectors)
        of_trees, of_distance, of_terms = self.header.stacking
        votes = log_odds(self._votes(rows, evidence))
        standardised = self._distance.standardised(rows)
        by_language = of_distance * self._distance.of(standardised, evidence) + of_terms * vectors.dot(self._weights)
        if self._perceptron:  # in a foreign language the trees stand in for it
            of_trees += self.header.perceptron_weight
            by_language += self.header.perceptron_weight * (self._perceptron.of(standardised) - votes)
        scores = of_trees * votes + (1 - foreignness) * by_language
        ratios = Calibration(*self.header.calibration).log_ratios(scores, evidence)
        if self.header.originals_calibration:
            among_originals = Calibration(*self.header.originals_calibration).log_ratios(scores, evidence)
            ratios = np.where(only_originals(behaviour), among_originals, ratios)
        ratios -= ratios.clip(0, _DOUBT * foreignness)
        return np.where(evidence > 0, ratios, np.nan)

    def _votes(self, rows: Singles, evidence: Singles) -> Floats:
        is_thin = evidence < self._rough_below
        votes = np.empty(len(rows))
        votes[is_thin] = self._some_trees.predict(rows[is_thin])
        votes[~is_thin] = self._forest.predict(rows[~is_thin])
        return votes

    def _foreignness(self, behaviour: Singles, vectors: Vectors) -> Floats:
        """From 0, for words like those of training, to 1 for another language."""
        expected = self.header.familiar * word_counts(behaviour)
        return np.asarray(3 - 3 * (vectors.common + 1) / (expected + 1), float).clip(0, 1)

    def pulls(self, joined: Joined, behaviour: Singles, shown: ShownTerms) -> Pulls:
        moves = self._some_trees.contributions(take_columns(behaviour, self._places))
        terms, values = self.vocabulary.entries(self.vocabulary.vectors(joined), shown)
        return Pulls(take_columns(moves, self._places_back, missing=0), values * self._weights[terms])
