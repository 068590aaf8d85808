"""The host model as it is served: from the bytes of an aggregate to a likelihood ratio and its reasons."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.experts import Experts
from thresher.classifiers.hosts.features import LEAST_TERMS, Reading, columns, read
from thresher.classifiers.hosts.lessons import Lessons, reasons_for
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.reasons import Explainer
from thresher.classifiers.hosts.traits import Traits
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.model import Thresholds
from thresher.errors import ThresherError
from thresher.records.verdicts import Explanation, Label
from thresher.state.hosts import HostAggregate

_REMEMBERED = 256  # a verdict is explained just after it is scored


class Blend(NamedTuple):
    """How the experts' opinions become a log likelihood ratio."""

    weights: list[float]
    calibration: Calibration

    def log_ratio(self, opinions: Sequence[float], evidence: float) -> float:
        score = sum(weight * opinion for weight, opinion in zip(self.weights, opinions, strict=True))
        return float(self.calibration.log_ratios(score, evidence))


class Assessment(NamedTuple):
    host: HostAggregate
    reading: Reading
    opinions: list[float]
    log_ratio: float
    shift: float  # how much of the ratio comes from lessons


class HostModel:
    def __init__(self, file: ModelFile) -> None:
        try:
            self.thresholds = Thresholds(*file.header["thresholds"])
            self.lexicon, self.translation = Lexicon.from_arrays(file.arrays), Translation.from_arrays(file.arrays)
            self._experts = Experts.from_arrays(file.arrays)
            self.traits, self._lessons = Traits(file.arrays), Lessons(file.arrays)
            self.blends = [Blend(weights, Calibration(*numbers)) for weights, numbers in file.header["blends"]]
            if file.header["features"] != list(map(str, columns(self.lexicon))):
                raise ValueError("it was trained on other features than this thresher computes; train it again")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ThresherError(f"this is not a usable host model: {cause}") from error
        self._explainer = Explainer(self._experts, self.lexicon)
        self._latest: dict[bytes, Assessment] = {}

    @classmethod
    def load(cls, name: str | Path = "default") -> "HostModel":
        """The model in a file, or the one in the package."""
        return cls(ModelFile.named(name, "host"))

    def assess(self, aggregate: bytes) -> Assessment:
        """All that the model makes of one host."""
        host = HostAggregate.from_bytes(aggregate)
        reading = read(host, self.lexicon, self.translation)
        opinions = self._experts.opinions(reading)
        shift = self._lessons.shift(host)
        ratio = self.blends[reading.has_markup].log_ratio(opinions, reading.evidence) + shift
        return Assessment(host, reading, opinions, ratio if host.length >= LEAST_TERMS else math.nan, shift)

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        ratios = []
        latest: dict[bytes, Assessment] = {}
        for aggregate in aggregates:
            assessment = self.assess(aggregate)
            ratios.append(assessment.log_ratio)
            if len(latest) < _REMEMBERED:
                latest[aggregate] = assessment
        self._latest = latest
        return ratios

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        assessments = (self._latest.get(aggregate) or self.assess(aggregate) for aggregate in aggregates)
        return [self._explanation(assessment, label) for assessment, label in zip(assessments, labels, strict=True)]

    def _explanation(self, assessment: Assessment, label: Label) -> Explanation:
        host, reading, _, ratio, shift = assessment
        if math.isnan(ratio):
            return Explanation(["its pages have almost no text to go on"], samples=host.samples)
        explanation = self._explainer.explain(host, reading, label, ratio)
        explanation.reasons = reasons_for(shift, label) + explanation.reasons
        explanation.traits = self.traits.of(host)
        return explanation
