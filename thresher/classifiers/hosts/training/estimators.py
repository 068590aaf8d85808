"""Fitting the four base estimators."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC, LinearSVC

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.estimators import BaseEstimators, HostScaler, KernelSVM
from thresher.classifiers.hosts.features import all_columns, text_columns
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.training.augmentation import augmented
from thresher.classifiers.hosts.training.dataset import HostDataset
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Singles

_SENSES = 20_000
_LINEAR_C = 1.0
_KERNEL_C = 8.0
_KERNEL_WIDTH = 0.3
_MOST_KERNEL_ROWS = 4_000
_TREES = 100
_MOST_LEAVES = 1_000


def fit_estimators(data: HostDataset, lexicon: Lexicon) -> BaseEstimators:
    spam = data.spam
    weights = data.sample_weights()
    rows = np.array([features.row for features in data.features])
    rows = augmented(rows, all_columns(lexicon), weights, data.is_last)
    text_width = len(text_columns(lexicon))
    bm25 = fit_bm25(data)
    scaler = _fit_scaler(rows, weights)
    scaled = scaler.apply(rows)
    return BaseEstimators(
        bm25=bm25,
        term_weights=_fit_terms(bm25, data, weights),
        scaler=scaler,
        spam_means=np.average(scaled[spam], 0, weights[spam]).astype(np.float32),
        kernel=_fit_kernel(scaled[:, :text_width], spam, weights),
        text_trees=_fit_trees(rows[:, :text_width], spam, weights),
        markup_trees=_fit_trees(rows, spam, weights),
    )


def fit_bm25(data: HostDataset) -> BM25:
    """Each host's last snapshot is a document."""
    hosts = data.only(data.is_last).features
    senses = [host.text.senses for host in hosts]
    lengths = [host.length for host in hosts]
    bm25 = BM25.fit(senses, lengths, size=_SENSES, least_documents=3 if len(hosts) > 30 else 1, flat=True)
    if not len(bm25.hashes):
        raise ThresherError("the labelled hosts have no words in common to learn from")
    return bm25


def _fit_terms(bm25: BM25, data: HostDataset, weights: Floats) -> Singles:
    senses = [row.text.senses for row in data.features]
    lengths = [row.length for row in data.features]
    svm = LinearSVC(C=_LINEAR_C, random_state=0).fit(bm25.matrix(senses, lengths), data.spam, weights)
    return np.append(svm.coef_[0], svm.intercept_).astype(np.float32)


def _fit_scaler(rows: Singles, weights: Floats) -> HostScaler:
    known: Any = np.ma.masked_invalid(rows)
    with warnings.catch_warnings(action="ignore"):  # a feature that no host has
        centres: Any = np.ma.average(known, 0, weights)
        spreads = np.ma.sqrt(np.ma.average((known - centres) ** 2, 0, weights))
    return HostScaler(centres.filled(0).astype(np.float32), (spreads.filled(1) + 1e-4).astype(np.float32))


def _fit_kernel(rows: Singles, spam: Flags, weights: Floats) -> KernelSVM:
    """The cost grows as the square of the rows, so a large set is sampled, each class to half the limit."""
    random = np.random.default_rng(0)
    weights = weights.copy()
    chosen = []
    for members in (np.flatnonzero(spam), np.flatnonzero(~spam)):
        sample = random.permutation(members)[: _MOST_KERNEL_ROWS // 2]
        chosen += sample.tolist()
        weights[sample] *= weights[members].sum() / weights[sample].sum()
    gamma = _KERNEL_WIDTH / rows.shape[1]
    svm = SVC(C=_KERNEL_C, gamma=gamma).fit(rows[chosen], spam[chosen], weights[chosen])
    support = svm.support_vectors_.astype(np.float16).astype(np.float32)  # as a model file keeps them
    return KernelSVM(support, np.append(svm.dual_coef_, svm.intercept_).astype(np.float32), gamma)


def _fit_trees(rows: Singles, spam: Flags, weights: Floats) -> Forest:
    leaf = max(2, len(rows) // _MOST_LEAVES)
    trees = ExtraTreesClassifier(_TREES, min_samples_leaf=leaf, max_features=0.3, random_state=0)
    return Forest.of(trees.fit(rows, spam, weights))
