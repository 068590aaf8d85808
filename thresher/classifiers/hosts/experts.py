"""The four classifiers whose opinions the host model blends. Each scores a host above zero for spam."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.features import Reading

Floats = NDArray[np.float32]
EXPERTS = ("terms", "kernel", "text trees", "markup trees")
_REACH = 3  # in deviations: no one feature may carry a host further from the rest


class Scaler(NamedTuple):
    centres: Floats
    spreads: Floats

    def apply(self, rows: Floats) -> Floats:
        """Standard scores. A missing value stands at the centre."""
        scores: Floats = ((rows - self.centres) / self.spreads).clip(-_REACH, _REACH)
        scores[np.isnan(scores)] = 0
        return scores


class Kernel(NamedTuple):
    """An SVM with a Gaussian kernel, over the first columns of a row."""

    support: Floats
    weights: Floats  # with the intercept last
    gamma: float

    def score(self, row: Floats) -> float:
        gaps = self.support - row[: self.support.shape[1]]
        nearness = np.exp(-self.gamma * np.einsum("ij,ij->i", gaps, gaps))
        return float((nearness * self.weights[:-1]).sum() + self.weights[-1])


class Experts(NamedTuple):
    bm25: BM25
    term_weights: Floats  # of a linear SVM, with its intercept last
    scaler: Scaler
    leanings: Floats  # the mean standard score of each feature among spam hosts
    kernel: Kernel  # over the features that need no markup, as are the text trees
    text_trees: Forest
    markup_trees: Forest  # over all the features

    def opinions(self, host: Reading) -> list[float]:
        """One for each of EXPERTS. Nothing here goes through BLAS, whose sums depend on its threads."""
        return [
            float(self.term_pulls(host)[1].sum() + self.term_weights[-1]),
            self.kernel.score(self.scaler.apply(host.row)),
            _log_odds(self.text_trees.predict(host.row)[0]),
            _log_odds(self.markup_trees.predict(host.row)[0]) if host.has_markup else 0.0,
        ]

    def term_pulls(self, host: Reading) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
        """The senses that the linear SVM knows of those that the host has, and what each adds to its score."""
        columns, weights = self.bm25.weigh(host.meaning.senses, host.length)
        return self.bm25.hashes[columns], weights * self.term_weights[columns]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            **self.bm25.to_arrays(),
            "term_weights": self.term_weights,
            "scaler": np.array(self.scaler),
            "leanings": self.leanings,
            "support": self.kernel.support.astype(np.float16),
            "support_weights": self.kernel.weights,
            "gamma": np.array(self.kernel.gamma),
            **self.text_trees.to_arrays("text_"),
            **self.markup_trees.to_arrays("markup_"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Experts":
        linear = (BM25.from_arrays(arrays), arrays["term_weights"])
        kernel = Kernel(arrays["support"].astype(np.float32), arrays["support_weights"], float(arrays["gamma"]))
        trees = (Forest.from_arrays(arrays, "text_"), Forest.from_arrays(arrays, "markup_"))
        return cls(*linear, Scaler(*arrays["scaler"]), arrays["leanings"], kernel, *trees)


def _log_odds(share: float) -> float:
    return math.log((share + 0.02) / (1.02 - share))
