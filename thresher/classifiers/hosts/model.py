"""Scoring a host: from the bytes of an aggregate to a likelihood ratio and its reasons."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.estimators import ESTIMATORS, BaseEstimators
from thresher.classifiers.hosts.features import LEAST_TERMS, HostColumn, HostFeatures, HostVectoriser
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.reasons import HostExplainer
from thresher.classifiers.hosts.residual import ResidualModels, reasons_for
from thresher.classifiers.hosts.traits import Traits
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.model import Thresholds
from thresher.errors import ThresherError
from thresher.records.verdicts import Explanation, Label
from thresher.state.hosts import HostAggregate

_CACHED_ASSESSMENTS = 64  # a verdict is explained just after it is scored


class Stacker(NamedTuple):
    """Stacking: a weighted sum of the base estimators' scores, calibrated to a log likelihood ratio."""

    weights: list[float]
    calibration: Calibration

    @classmethod
    def stored_as(cls, weights: list[float], calibration: list[float]) -> "Stacker":
        """An estimator that an older model lacks has no weight."""
        return cls(weights + [0.0] * (len(ESTIMATORS) - len(weights)), Calibration(*calibration))

    def log_ratio(self, scores: Sequence[float], evidence: float) -> float:
        total = sum(weight * score for weight, score in zip(self.weights, scores, strict=True))
        return float(self.calibration.log_ratios(total, evidence))


class Assessment(NamedTuple):
    """All that a model computes of one host."""

    host: HostAggregate
    features: HostFeatures
    base_scores: list[float]
    log_ratio: float
    shift: float  # how much of the ratio comes from residual models


class HostModel:
    def __init__(self, file: ModelFile) -> None:
        try:
            self.thresholds = Thresholds(*file.header["thresholds"])
            self.lexicon = Lexicon.from_arrays(file.arrays)
            self.traits = Traits(file.arrays)
            # The first is for hosts without markup, and the second for those with it.
            self.stackers = [Stacker.stored_as(*blend) for blend in file.header["blends"]]
            self._estimators = BaseEstimators.from_arrays(file.arrays)
            self._residuals = ResidualModels(file.arrays)
            translation = Translation.from_arrays(file.arrays)
            columns = [HostColumn.parse(name) for name in file.header["features"]]
            if len(columns) != len(self._estimators.scaler.centres):
                raise ValueError("its list of features is damaged")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ThresherError(f"this is not a usable host model: {cause}") from error
        self._vectoriser = HostVectoriser(self.lexicon, translation, columns)
        self._explainer = HostExplainer(
            self._estimators, self.lexicon, columns, translates=bool(len(translation.sources))
        )
        self._assessed = lru_cache(_CACHED_ASSESSMENTS)(self.assess)

    @classmethod
    def load(cls, name: str | Path = "default") -> "HostModel":
        """The model in a file, or the one in the package."""
        return cls(ModelFile.named(name, "host"))

    def assess(self, aggregate: bytes) -> Assessment:
        host = HostAggregate.from_bytes(aggregate)
        features = self._vectoriser.transform(host)
        scores = self._estimators.scores(features)
        shift = self._residuals.shift(host)
        ratio = self.stackers[features.has_markup].log_ratio(scores, features.evidence) + shift
        if host.length < LEAST_TERMS:
            ratio = math.nan
        return Assessment(host, features, scores, ratio, shift)

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        return [self._assessed(aggregate).log_ratio for aggregate in aggregates]

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        assessments = map(self._assessed, aggregates)
        return [self._explanation(assessment, label) for assessment, label in zip(assessments, labels, strict=True)]

    def describe(self, aggregates: Sequence[bytes]) -> list[Explanation]:
        return [self._description(self._assessed(aggregate)) for aggregate in aggregates]

    def _description(self, assessment: Assessment) -> Explanation:
        host = assessment.host
        if math.isnan(assessment.log_ratio):
            return Explanation([], samples=host.samples)
        return Explanation([], {}, self._explainer.typical_page(host), host.samples, self.traits.of(host))

    def _explanation(self, assessment: Assessment, label: Label) -> Explanation:
        host = assessment.host
        if math.isnan(assessment.log_ratio):
            return Explanation(["its pages have almost no text to go on"], samples=host.samples)
        explanation = self._explainer.explain(host, assessment.features, label, assessment.log_ratio)
        explanation.reasons = reasons_for(assessment.shift, label) + explanation.reasons
        explanation.traits = self.traits.of(host)
        return explanation
