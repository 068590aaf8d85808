"""The four classifiers whose opinions the host model blends. Each scores a host above zero for spam."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.features import Reading, standard_scores
from thresher.classifiers.odds import log_odds
from thresher.state.arrays import Arrays, Floats, Singles

EXPERTS = ("terms", "kernel", "text trees", "markup trees")


class Scaler(NamedTuple):
    centres: Singles
    spreads: Singles

    def apply(self, rows: Singles) -> Singles:
        return standard_scores(rows, self.centres, self.spreads)


class Kernel(NamedTuple):
    """An SVM with a Gaussian kernel, over the first columns of a row."""

    support: Singles
    weights: Singles  # with the intercept last
    gamma: float

    def score(self, row: Singles) -> float:
        gaps = self.support - row[: self.support.shape[1]]
        nearness = np.exp(-self.gamma * np.einsum("ij,ij->i", gaps, gaps))
        return float((nearness * self.weights[:-1]).sum() + self.weights[-1])


class Experts(NamedTuple):
    bm25: BM25
    term_weights: Singles  # of a linear SVM, with its intercept last
    scaler: Scaler
    leanings: Singles  # the mean standard score of each feature among spam hosts
    kernel: Kernel  # over the features that need no markup, as are the text trees
    text_trees: Forest
    markup_trees: Forest  # over all the features

    def opinions(self, host: Reading) -> list[float]:
        """One for each of EXPERTS. Nothing here goes through BLAS, whose sums depend on its threads."""
        return [
            float(self.term_pulls(host)[1].sum() + self.term_weights[-1]),
            self.kernel.score(self.scaler.apply(host.row)),
            float(log_odds(self.text_trees.predict(host.row))[0]),
            float(log_odds(self.markup_trees.predict(host.row))[0]) if host.has_markup else 0.0,
        ]

    def term_pulls(self, host: Reading) -> tuple[NDArray[np.uint32], Floats]:
        """The senses that the linear SVM knows of those that the host has, and what each adds to its score."""
        columns, weights = self.bm25.weigh(host.meaning.senses, host.length)
        return self.bm25.hashes[columns], weights * self.term_weights[columns]

    def to_arrays(self) -> Arrays:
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
    def from_arrays(cls, arrays: Arrays) -> "Experts":
        return cls(
            BM25.from_arrays(arrays),
            arrays["term_weights"],
            Scaler(*arrays["scaler"]),
            arrays["leanings"],
            Kernel(arrays["support"].astype(np.float32), arrays["support_weights"], float(arrays["gamma"])),
            Forest.from_arrays(arrays, "text_"),
            Forest.from_arrays(arrays, "markup_"),
        )
