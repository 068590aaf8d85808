"""Fitting the four experts to weighted readings."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC, LinearSVC

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.blurring import blurred
from thresher.classifiers.hosts.experts import Experts, Kernel, Scaler
from thresher.classifiers.hosts.features import Reading, columns, plain_width
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Singles

_SENSES, _LINEAR_C = 20_000, 1.0
_KERNEL_C, _KERNEL_WIDTH, _MOST_KERNEL_ROWS = 8.0, 0.3, 4_000
_TREES, _MOST_LEAVES = 100, 1_000


def fit_experts(readings: Sequence[Reading], spam: Flags, weights: Floats, whole: Flags, lexicon: Lexicon) -> Experts:
    """`whole` marks each host's last reading."""
    rows = blurred(np.array([reading.row for reading in readings]), columns(lexicon), weights, whole)
    scaler, width = _fit_scaler(rows, weights), plain_width(lexicon)
    scores = scaler.apply(rows)
    return Experts(
        *_fit_terms(readings, spam, weights, whole),
        scaler,
        np.average(scores[spam], 0, weights[spam]).astype(np.float32),
        _fit_kernel(scores[:, :width], spam, weights),
        _fit_trees(rows[:, :width], spam, weights),
        _fit_trees(rows, spam, weights),
    )


def fit_bm25(hosts: Sequence[Reading]) -> BM25:
    senses, lengths = [host.meaning.senses for host in hosts], [host.length for host in hosts]
    bm25 = BM25.fit(senses, lengths, size=_SENSES, least_documents=3 if len(hosts) > 30 else 1, flat=True)
    if not len(bm25.hashes):
        raise ThresherError("the labelled hosts have no words in common to learn from")
    return bm25


def _fit_terms(readings: Sequence[Reading], spam: Flags, weights: Floats, whole: Flags) -> tuple[BM25, Singles]:
    bm25 = fit_bm25([reading for reading, last in zip(readings, whole, strict=True) if last])
    matrix = bm25.matrix([reading.meaning.senses for reading in readings], [reading.length for reading in readings])
    svm = LinearSVC(C=_LINEAR_C, random_state=0).fit(matrix, spam, weights)
    return bm25, np.append(svm.coef_[0], svm.intercept_).astype(np.float32)


def _fit_scaler(rows: Singles, weights: Floats) -> Scaler:
    known: Any = np.ma.masked_invalid(rows)
    with warnings.catch_warnings(action="ignore"):  # a feature that no host has
        centres: Any = np.ma.average(known, 0, weights)
        spreads = np.ma.sqrt(np.ma.average((known - centres) ** 2, 0, weights))
    return Scaler(centres.filled(0).astype(np.float32), (spreads.filled(1) + 1e-4).astype(np.float32))


def _fit_kernel(rows: Singles, spam: Flags, weights: Floats) -> Kernel:
    """The cost grows as the square of the rows, so a large set is sampled, each class to half the limit."""
    random, chosen, weights = np.random.default_rng(0), [], weights.copy()
    for members in (np.flatnonzero(spam), np.flatnonzero(~spam)):
        sample = random.permutation(members)[: _MOST_KERNEL_ROWS // 2]
        chosen += sample.tolist()
        weights[sample] *= weights[members].sum() / weights[sample].sum()
    gamma = _KERNEL_WIDTH / rows.shape[1]
    svm = SVC(C=_KERNEL_C, gamma=gamma).fit(rows[chosen], spam[chosen], weights[chosen])
    support = svm.support_vectors_.astype(np.float16).astype(np.float32)  # as a model file keeps them
    return Kernel(support, np.append(svm.dual_coef_, svm.intercept_).astype(np.float32), gamma)


def _fit_trees(rows: Singles, spam: Flags, weights: Floats) -> Forest:
    leaf = max(2, len(rows) // _MOST_LEAVES)
    trees = ExtraTreesClassifier(_TREES, min_samples_leaf=leaf, max_features=0.3, random_state=0)
    return Forest.of(trees.fit(rows, spam, weights))
