"""The base estimators that the host model stacks. Each scores a host above zero for spam."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import BM25, unit_length
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.features import HostFeatures, standard_scores
from thresher.classifiers.odds import log_odds
from thresher.state.arrays import Arrays, Floats, Singles
from thresher.state.counts import TermCounts, look_up
from thresher.system.kernels import kernel

ESTIMATORS = ("terms", "text kernel", "text trees", "markup trees", "markup kernel")
_TITLES_BESIDE_TEXT = 0.4
STEPS = 20  # in a standard deviation, once it is quantised


class HostScaler(NamedTuple):
    centres: Singles
    spreads: Singles

    def apply(self, rows: Singles) -> Singles:
        return standard_scores(rows, self.centres, self.spreads)


class KernelSVM(NamedTuple):
    """An SVM with a Gaussian kernel, over the first columns of a row."""

    support: NDArray[Any]  # as `quantised` gives them; release 0.1.0 stored standard scores
    weights: Singles  # with the intercept last
    gamma: float

    def score(self, standard_row: Singles) -> float:
        if self.support.dtype == np.int8:
            distances = _squared_distances(self.support, quantised(standard_row))
        else:
            distances = np.square(self.support - standard_row[: self.support.shape[1]]).sum(axis=1)
        similarity = np.exp(np.float32(-self.gamma) * distances)
        return float((similarity * self.weights[:-1]).sum() + self.weights[-1])

    def to_arrays(self, prefix: str = "") -> Arrays:
        return {
            f"{prefix}support": self.support,
            f"{prefix}support_weights": self.weights,
            f"{prefix}gamma": np.array(self.gamma),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "") -> "KernelSVM":
        support = arrays[f"{prefix}support"]
        weights = arrays[f"{prefix}support_weights"]
        if support.ndim != 2 or support.shape[1] > arrays["scaler"].shape[1] or len(weights) != len(support) + 1:
            raise ValueError("its support vectors are damaged")
        support = np.ascontiguousarray(support, np.int8 if support.dtype == np.int8 else np.float32)
        return cls(support, weights, float(arrays[f"{prefix}gamma"]))


def weigh_titles(bm25: BM25, titles: TermCounts) -> tuple[NDArray[np.intp], Floats]:
    """The columns of the senses in a host's titles, and their weights beside a text of unit length."""
    columns, counts = look_up(bm25.hashes, *titles)
    return columns, _TITLES_BESIDE_TEXT * unit_length(counts / (counts + 1))


def quantised(standard_rows: Singles) -> NDArray[np.int8]:
    """In one byte each, the support vectors stay in the processor's cache."""
    rounded: NDArray[np.int8] = np.rint(standard_rows * STEPS).astype(np.int8)
    return rounded


@kernel
def _squared_distances(support: NDArray[np.int8], row: NDArray[np.int8]) -> Singles:
    """The casts keep numba from widening to 64 bits, which would make this several times as slow."""
    distances = np.empty(len(support), np.float32)
    for vector in range(len(support)):
        total = np.int32(0)
        for column in range(support.shape[1]):
            difference = np.int16(support[vector, column] - row[column])
            total = np.int32(total + np.int32(difference * difference))
        distances[vector] = total
    return distances


class BaseEstimators(NamedTuple):
    bm25: BM25
    term_weights: Singles  # of a linear SVM, with its intercept last
    title_weights: Singles  # of the same SVM, over the same senses in titles
    scaler: HostScaler
    spam_means: Singles  # the mean standard score of each feature among spam hosts
    text_kernel: KernelSVM  # over the features that need no markup, as are the text trees
    text_trees: Forest
    markup_trees: Forest  # over all the features
    markup_kernel: KernelSVM | None  # likewise; the models of release 0.1.0 have none

    def scores(self, host: HostFeatures) -> list[float]:
        """One for each of ESTIMATORS. Nothing here goes through BLAS, whose sums depend on its threads."""
        _, contributions = self.term_contributions(host)
        standard_row = self.scaler.apply(host.row)
        return [
            self.term_score(host, contributions),
            self.text_kernel.score(standard_row),
            float(log_odds(self.text_trees.predict(host.row))[0]),
            float(log_odds(self.markup_trees.predict(host.row))[0]) if host.has_markup else 0.0,
            self.markup_kernel.score(standard_row) if host.has_markup and self.markup_kernel else 0.0,
        ]

    def term_score(self, host: HostFeatures, contributions: Floats) -> float:
        """The score of the linear SVM."""
        intercept = self.term_weights[-1]
        columns, values = weigh_titles(self.bm25, host.titles)
        return float(contributions.sum() + (values * self.title_weights[columns]).sum() + intercept)

    def term_contributions(self, host: HostFeatures) -> tuple[NDArray[np.uint32], Floats]:
        """The host's senses that the linear SVM knows, and what each adds to its score."""
        columns, weights = self.bm25.weigh(host.text.senses, host.length)
        return self.bm25.hashes[columns], weights * self.term_weights[columns]

    def to_arrays(self) -> Arrays:
        return {
            **self.bm25.to_arrays(),
            "term_weights": self.term_weights,
            "title_weights": self.title_weights,
            "scaler": np.array(self.scaler),
            "leanings": self.spam_means,
            **self.text_kernel.to_arrays(),
            **(self.markup_kernel.to_arrays("markup_") if self.markup_kernel else {}),
            **self.text_trees.to_arrays("text_"),
            **self.markup_trees.to_arrays("markup_"),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "BaseEstimators":
        return cls(
            BM25.from_arrays(arrays),
            arrays["term_weights"],
            arrays.get("title_weights", np.zeros_like(arrays["term_weights"])),
            HostScaler(*arrays["scaler"]),
            arrays["leanings"],
            KernelSVM.from_arrays(arrays),
            Forest.from_arrays(arrays, "text_"),
            Forest.from_arrays(arrays, "markup_"),
            KernelSVM.from_arrays(arrays, "markup_") if "markup_support" in arrays else None,
        )
