"""Learning from a few labelled hosts: a lesson on top of a model, or a further class.

Both are a logistic regression that starts from given log odds and pays for every step away from them. A host
that is already judged rightly teaches next to nothing, and a host unlike all the labelled ones hardly moves.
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
from thresher.classifiers.hosts.features import LEAST_TERMS
from thresher.classifiers.hosts.folds import deal
from thresher.classifiers.hosts.landmarks import landmarks_in
from thresher.classifiers.hosts.lessons import with_lesson
from thresher.classifiers.hosts.linear import Head, Panel
from thresher.classifiers.hosts.linear_fitting import Design, fit_vocabulary, rarity_by_rank
from thresher.classifiers.hosts.model import HostModel
from thresher.classifiers.hosts.traits import with_classes
from thresher.classifiers.metrics import Estimate, auc, share
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES
from thresher.text.urls import domain_of

WORDS = ("spam", "normal")  # any other label names a further class
LEAST_OF_A_CLASS = 3

# The variances of the prior, in squared log odds: how far the words, and the features, may move a host.
_LESSON_WORDS, _LESSON_FEATURES, _CLASS_WORDS = 20.0, 3.0, 100.0
_ANCHORING = 0.5  # what the unlabelled hosts weigh together, beside labels that are all alike
_LANDMARK_ODDS, _LANDMARKS = 3.0, 0.3  # where they stand, and what they weigh together beside the labels
_CLASS_PRIOR = 0.1


class Result(NamedTuple):
    """How the labelled hosts were judged before and, each by a model that had not seen its domain, after."""

    name: str  # `spam`, or a further class
    truth: Flags
    before: Floats | None  # log odds
    after: Floats

    def figures(self) -> list[tuple[str, Estimate | None, Estimate]]:
        """Each measure that these labels allow, before and after."""
        before, after = self._measures(self.before) if self.before is not None else {}, self._measures(self.after)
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


class Teacher:
    """Labelled hosts, and perhaps unlabelled ones that show what else there is. Those without text are left out."""

    def __init__(self, aggregates: Mapping[str, bytes], labels: Mapping[str, str]) -> None:
        hosts = {name: HostAggregate.from_bytes(aggregates[name]) for name in sorted(aggregates)}
        hosts = {name: host for name, host in hosts.items() if host.length >= LEAST_TERMS}
        if hosts.keys().isdisjoint(labels):
            raise ThresherError("none of the labelled hosts has a page with text to learn from")
        self.hosts, self._aggregates = np.array(list(hosts)), [aggregates[name] for name in hosts]
        self.labels = np.array([labels.get(name, "") for name in hosts])
        self._domains = np.array(list(map(domain_of, hosts)))
        self._vocabulary = fit_vocabulary(list(hosts.values()), 1, own_words=True)
        self._views = list(map(self._vocabulary.view, hosts.values()))
        self._rarity = rarity_by_rank(self._vocabulary)

    def add_lesson(self, file: ModelFile, source: str, spam_prior: float) -> tuple[ModelFile, Result]:
        """The labels spam and normal, learnt on top of a model, in place of its earlier lesson from that source.

        The model's landmarks hold on to their scores, so that it forgets nothing. Labels of mostly one kind would
        drag every host their way, so then the unlabelled hosts hold on to theirs too.
        """
        model = HostModel(with_lesson(file, source, None))
        odds = np.array(model.log_ratios(self._aggregates)) + logit(spam_prior)
        spam, known = self.labels == "spam", np.isin(self.labels, WORDS)
        design = self._design(_LESSON_FEATURES / _LESSON_WORDS)
        marks, sides = landmarks_in(file.arrays)
        matrix = design.matrix([*self._views, *map(self._vocabulary.view, marks)])
        starts = np.append(odds, np.where(sides, _LANDMARK_ODDS, -_LANDMARK_ODDS))
        task = _Task(matrix, starts, spam, known, self._weights(known), _LESSON_WORDS)
        lesson = Panel(self._vocabulary, {source: design.head(["spam"], task.fit(known), 0)})
        return with_lesson(file, source, lesson), Result("spam", spam[known], odds[known], self._held_out(task))

    def add_classes(self, file: ModelFile) -> tuple[ModelFile, list[Result]]:
        """Every other label as a class of its own, against all the other hosts. A rare one weighs as much as they."""
        if not (names := sorted(set(self.labels.tolist()) - {*WORDS, ""})):
            return file, []
        design, known = self._design(0), self.labels != ""
        matrix, odds = design.matrix(self._views), np.full(len(known), logit(_CLASS_PRIOR))
        heads: dict[str, Head] = {}
        results = []
        for name in names:
            members = self._members(name)
            weights = self._weights(known)
            weights[members] *= max(1, weights[known & ~members].sum() / weights[members].sum())
            task = _Task(matrix, odds, members, known, weights, _CLASS_WORDS, least_anchoring=_ANCHORING)
            heads[name] = design.head([name], task.fit(known), odds[0])
            results.append(Result(name, members[known], None, self._held_out(task)))
        return with_classes(file, Panel(self._vocabulary, heads)), results

    def _members(self, name: str) -> Flags:
        members: Flags = self.labels == name
        if min(members.sum(), (~members).sum()) < LEAST_OF_A_CLASS:
            raise ThresherError(
                f"the class {name} needs {LEAST_OF_A_CLASS} hosts with text, and as many that are not of it; "
                f"there are {members.sum()} and {(~members).sum()}"
            )
        return members

    def _design(self, features: float) -> Design:
        return Design(self._rarity, 0, np.full(len(FEATURES), math.sqrt(features / len(FEATURES)), np.float32))

    def _weights(self, known: Flags) -> Floats:
        """A domain's hosts together weigh as the root of their number: one label may stand for thousands."""
        sizes = Counter(self._domains[known].tolist())
        return np.array([1 / math.sqrt(sizes[domain] or 1) for domain in self._domains.tolist()])

    def _held_out(self, task: "_Task") -> Floats:
        known, domains = task.known, self._domains[task.known]
        folds, odds = np.full(len(known), -1), task.odds[: len(known)].copy()
        folds[known] = deal(domains, domains, task.truth[known])
        for fold in np.unique(folds[known]):
            odds[folds == fold] += task.matrix[np.flatnonzero(folds == fold)] @ task.fit(known & (folds != fold))
        return odds[known]


class _Task(NamedTuple):
    matrix: csr_array  # a row for each host, and then for each landmark
    odds: Floats  # of each row, to start from
    truth: Flags
    known: Flags  # which hosts have a label
    weights: Floats
    variance: float
    least_anchoring: float = 0

    def fit(self, taught: Flags) -> Floats:
        """The weights of the matrix's columns, from the labels of some rows and the odds of the unlabelled."""
        weights, targets, hosts = self.weights * taught, expit(self.odds), len(self.known)
        targets[:hosts][self.known] = self.truth[self.known]
        if (total := weights.sum()) and not self.known.all():
            lopsidedness = (2 * (weights @ self.truth) / total - 1) ** 2
            weights[~self.known] = max(_ANCHORING * lopsidedness, self.least_anchoring) * total / (~self.known).sum()
        landmarks = len(targets) - hosts
        weights = np.append(weights, np.full(landmarks, _LANDMARKS * total / max(landmarks, 1)))

        def loss(x: Floats) -> tuple[float, Floats]:
            odds = self.odds + self.matrix @ x
            value = weights @ (np.logaddexp(0, odds) - targets * odds) + x @ x / (2 * self.variance)
            return value, self.matrix.T @ (weights * (expit(odds) - targets)) + x / self.variance

        start = np.zeros(self.matrix.shape[1])
        solution: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxcor": 5}).x
        return solution
