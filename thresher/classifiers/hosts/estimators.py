"""The four base estimators that the host model stacks. Each scores a host above zero for spam."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.features import HostFeatures, standard_scores
from thresher.classifiers.odds import log_odds
from thresher.state.arrays import Arrays, Floats, Singles

ESTIMATORS = ("terms", "kernel", "text trees", "markup trees")


class HostScaler(NamedTuple):
    centres: Singles
    spreads: Singles

    def apply(self, rows: Singles) -> Singles:
        return standard_scores(rows, self.centres, self.spreads)


class KernelSVM(NamedTuple):
    """An SVM with a Gaussian kernel, over the first columns of a row."""

    support: Singles
    weights: Singles  # with the intercept last
    gamma: float

    def score(self, row: Singles) -> float:
        differences = self.support - row[: self.support.shape[1]]
        similarity = np.exp(-self.gamma * np.einsum("ij,ij->i", differences, differences))
        return float((similarity * self.weights[:-1]).sum() + self.weights[-1])


class BaseEstimators(NamedTuple):
    bm25: BM25
    term_weights: Singles  # of a linear SVM, with its intercept last
    scaler: HostScaler
    spam_means: Singles  # the mean standard score of each feature among spam hosts
    kernel: KernelSVM  # over the features that need no markup, as are the text trees
    text_trees: Forest
    markup_trees: Forest  # over all the features

    def scores(self, host: HostFeatures) -> list[float]:
        """One for each of ESTIMATORS. Nothing here goes through BLAS, whose sums depend on its threads."""
        _, contributions = self.term_contributions(host)
        return [
            self.term_score(contributions),
            self.kernel.score(self.scaler.apply(host.row)),
            float(log_odds(self.text_trees.predict(host.row))[0]),
            float(log_odds(self.markup_trees.predict(host.row))[0]) if host.has_markup else 0.0,
        ]

    def term_score(self, contributions: Floats) -> float:
        """The score of the linear SVM."""
        intercept = self.term_weights[-1]
        return float(contributions.sum() + intercept)

    def term_contributions(self, host: HostFeatures) -> tuple[NDArray[np.uint32], Floats]:
        """The host's senses that the linear SVM knows, and what each adds to its score."""
        columns, weights = self.bm25.weigh(host.text.senses, host.length)
        return self.bm25.hashes[columns], weights * self.term_weights[columns]

    def to_arrays(self) -> Arrays:
        return {
            **self.bm25.to_arrays(),
            "term_weights": self.term_weights,
            "scaler": np.array(self.scaler),
            "leanings": self.spam_means,
            "support": self.kernel.support.astype(np.float16),
            "support_weights": self.kernel.weights,
            "gamma": np.array(self.kernel.gamma),
            **self.text_trees.to_arrays("text_"),
            **self.markup_trees.to_arrays("markup_"),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "BaseEstimators":
        return cls(
            BM25.from_arrays(arrays),
            arrays["term_weights"],
            HostScaler(*arrays["scaler"]),
            arrays["leanings"],
            KernelSVM(arrays["support"].astype(np.float32), arrays["support_weights"], float(arrays["gamma"])),
            Forest.from_arrays(arrays, "text_"),
            Forest.from_arrays(arrays, "markup_"),
        )
