"""The host model: BM25 and a linear SVM."""

from collections.abc import Sequence

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.model import Thresholds
from thresher.records.verdicts import Explanation, Label
from thresher.state.hosts import HostAggregate


class HostModel:
    def __init__(self, file: ModelFile) -> None:
        self.thresholds = Thresholds()
        self._bm25, self._weights = BM25.from_arrays(file.arrays), file.arrays["weights"]
        self._calibration = Calibration(*file.header["calibration"])

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        return [self._log_ratio(HostAggregate.from_bytes(aggregate)) for aggregate in aggregates]

    def _log_ratio(self, host: HostAggregate) -> float:
        columns, weights = self._bm25.weigh(host.terms, host.length)
        return float(self._calibration.log_ratios((self._weights[columns] * weights).sum(), host.pages))

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        return [
            Explanation([f"its words are like those of {label} hosts"], samples=HostAggregate.from_bytes(a).samples)
            for a, label in zip(aggregates, labels, strict=True)
        ]
