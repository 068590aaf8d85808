"""Fine-tuning on a few labelled hosts: a residual model on top of a host model, or a further class.

Both are an L2-regularised logistic regression with given log odds as its offset. So a host that is
already judged rightly changes little, and a host unlike all the labelled ones hardly moves.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logit

from thresher.classifiers.files import ModelFile
from thresher.classifiers.folds import grouped_folds
from thresher.classifiers.hosts.features import LEAST_TERMS
from thresher.classifiers.hosts.linear import LinearHead, MultiHead
from thresher.classifiers.hosts.model import HostModel
from thresher.classifiers.hosts.residual import with_residual
from thresher.classifiers.hosts.training.linear import Design, fit_vocabulary, idf_by_rank
from thresher.classifiers.hosts.training.rehearsal import rehearsal_set_in
from thresher.classifiers.hosts.traits import with_classes
from thresher.classifiers.metrics import Estimate, auc, share
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES
from thresher.text.urls import domain_of

SPAM_OR_NORMAL = ("spam", "normal")  # any other label names a further class
LEAST_OF_A_CLASS = 3

# The variances of the prior, in squared log odds: how far the words, and the features, may move a host.
_RESIDUAL_WORD_VARIANCE = 20.0
_RESIDUAL_FEATURE_VARIANCE = 3.0
_CLASS_WORD_VARIANCE = 100.0

# What these rows weigh together, relative to the labelled ones.
_UNLABELLED_WEIGHT = 0.5  # at most, which is when the labels are all alike
_REHEARSAL_WEIGHT = 0.3

_REHEARSAL_ODDS = 3.0  # the log odds at which the rehearsal set is held
_CLASS_PRIOR = 0.1


class TuningResult(NamedTuple):
    """How the labelled hosts were judged before and, each by a model that had not seen its domain, after."""

    name: str  # `spam`, or a further class
    truth: Flags
    before: Floats | None  # log odds
    after: Floats

    def figures(self) -> list[tuple[str, Estimate | None, Estimate]]:
        """Each measure that these labels allow, before and after."""
        before = {} if self.before is None else self._measures(self.before)
        after = self._measures(self.after)
        return [(name, before.get(name), value) for name, value in after.items() if not math.isnan(value.value)]

    @property
    def is_worse(self) -> bool:
        return self.before is not None and bool(self._mistakes(self.after) > self._mistakes(self.before))

    def _mistakes(self, odds: Floats) -> int:
        return int(((odds > 0) != self.truth).sum())

    def _measures(self, odds: Floats) -> dict[str, Estimate]:
        return {
            f"{self.name}: AUC": auc(self.truth, odds),
            f"{self.name}: found": share(odds[self.truth] > 0),
            f"{self.name}: false alarms": share(odds[~self.truth] > 0),
        }


class FineTuner:
    """Labelled hosts, and perhaps unlabelled ones that show what else there is. Those without text are left out."""

    def __init__(self, aggregates: Mapping[str, bytes], labels: Mapping[str, str]) -> None:
        hosts = {name: HostAggregate.from_bytes(aggregates[name]) for name in sorted(aggregates)}
        hosts = {name: host for name, host in hosts.items() if host.length >= LEAST_TERMS}
        if hosts.keys().isdisjoint(labels):
            raise ThresherError("none of the labelled hosts has a page with text to learn from")
        self.hosts = np.array(list(hosts))
        self._aggregates = [aggregates[name] for name in hosts]
        self.labels = np.array([labels.get(name, "") for name in hosts])
        self._domains = np.array(list(map(domain_of, hosts)))
        self._vocabulary = fit_vocabulary(list(hosts.values()), 1, own_words=True)
        self._inputs = list(map(self._vocabulary.transform, hosts.values()))
        self._idf = idf_by_rank(self._vocabulary)

    def add_residual(self, file: ModelFile, source: str, spam_prior: float) -> tuple[ModelFile, TuningResult]:
        """Learn the labels spam and normal, in place of the model's earlier residual from that source.

        The rehearsal set is held at its scores, so that the model does not forget. Labels of mostly
        one kind would move every host their way, so then the unlabelled hosts are held at theirs too.
        """
        model = HostModel(with_residual(file, source, None))
        odds = np.array(model.log_ratios(self._aggregates)) + logit(spam_prior)
        spam = self.labels == "spam"
        known = np.isin(self.labels, SPAM_OR_NORMAL)
        design = self._design(_RESIDUAL_FEATURE_VARIANCE / _RESIDUAL_WORD_VARIANCE)
        centroids, centroid_is_spam = rehearsal_set_in(file.arrays)
        matrix = design.matrix([*self._inputs, *map(self._vocabulary.transform, centroids)])
        offsets = np.append(odds, np.where(centroid_is_spam, _REHEARSAL_ODDS, -_REHEARSAL_ODDS))
        regression = _OffsetRegression(matrix, offsets, spam, known, self._weights(known), _RESIDUAL_WORD_VARIANCE)
        residual = MultiHead(self._vocabulary, {source: design.head(["spam"], regression.fit(known), 0)})
        result = TuningResult("spam", spam[known], odds[known], self._held_out(regression))
        return with_residual(file, source, residual), result

    def add_classes(self, file: ModelFile) -> tuple[ModelFile, list[TuningResult]]:
        """Learn each other label as a class, one against the rest. A rare class is weighted up to match them."""
        if not (names := sorted(set(self.labels.tolist()) - {*SPAM_OR_NORMAL, ""})):
            return file, []
        design = self._design(0)
        known = self.labels != ""
        matrix = design.matrix(self._inputs)
        intercept = logit(_CLASS_PRIOR)
        odds = np.full(len(known), intercept)
        heads: dict[str, LinearHead] = {}
        results = []
        for name in names:
            members = self._members(name)
            weights = self._weights(known)
            weights[members] *= max(1, weights[known & ~members].sum() / weights[members].sum())
            regression = _OffsetRegression(
                matrix, odds, members, known, weights, _CLASS_WORD_VARIANCE, _UNLABELLED_WEIGHT
            )
            heads[name] = design.head([name], regression.fit(known), intercept)
            results.append(TuningResult(name, members[known], None, self._held_out(regression)))
        return with_classes(file, MultiHead(self._vocabulary, heads)), results

    def _members(self, name: str) -> Flags:
        members: Flags = self.labels == name
        if min(members.sum(), (~members).sum()) < LEAST_OF_A_CLASS:
            raise ThresherError(
                f"the class {name} needs {LEAST_OF_A_CLASS} hosts with text, and as many that are not of it; "
                f"there are {members.sum()} and {(~members).sum()}"
            )
        return members

    def _design(self, feature_variance: float) -> Design:
        """The variance is that of all the features together, relative to the words'."""
        scale = math.sqrt(feature_variance / len(FEATURES))
        return Design(self._idf, titles=0, features=np.full(len(FEATURES), scale, np.float32))

    def _weights(self, known: Flags) -> Floats:
        """A domain's hosts together weigh as the square root of their number: one label may stand for thousands."""
        sizes = Counter(self._domains[known].tolist())
        return np.array([1 / math.sqrt(sizes[domain] or 1) for domain in self._domains.tolist()])

    def _held_out(self, regression: "_OffsetRegression") -> Floats:
        """The log odds of each labelled host, from a fit that did not see its domain."""
        known = regression.known
        domains = self._domains[known]
        odds = regression.offsets[: len(known)].copy()
        folds = np.full(len(known), -1)
        folds[known] = grouped_folds(domains, regression.truth[known])
        for fold in np.unique(folds[known]):
            rows = np.flatnonzero(folds == fold)
            odds[rows] += regression.matrix[rows] @ regression.fit(known & (folds != fold))
        return odds[known]


class _OffsetRegression(NamedTuple):
    matrix: csr_array  # a row for each host, and then for each centroid of the rehearsal set
    offsets: Floats  # the log odds that each row starts from
    truth: Flags
    known: Flags  # which hosts have a label
    weights: Floats
    variance: float
    least_unlabelled_weight: float = 0

    def fit(self, training: Flags) -> Floats:
        """The coefficients, from the labels of the training hosts. A row with no label aims at its offset."""
        targets = expit(self.offsets)
        targets[np.flatnonzero(self.known)] = self.truth[self.known]
        weights = self._row_weights(training)

        def loss(x: Floats) -> tuple[float, Floats]:
            odds = self.offsets + self.matrix @ x
            value = weights @ (np.logaddexp(0, odds) - targets * odds) + x @ x / (2 * self.variance)
            gradient = self.matrix.T @ (weights * (expit(odds) - targets)) + x / self.variance
            return value, gradient

        start = np.zeros(self.matrix.shape[1])
        options = {"ftol": 1e-5, "maxcor": 5}
        solution: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        return solution

    def _row_weights(self, training: Flags) -> Floats:
        weights = self.weights * training
        total = weights.sum()
        unlabelled = ~self.known
        if total and unlabelled.any():
            imbalance = (2 * (weights @ self.truth) / total - 1) ** 2
            relative = max(_UNLABELLED_WEIGHT * imbalance, self.least_unlabelled_weight)
            weights[unlabelled] = relative * total / unlabelled.sum()
        centroids = len(self.offsets) - len(self.known)
        return np.append(weights, np.full(centroids, _REHEARSAL_WEIGHT * total / max(centroids, 1)))
