"""Fitting the base estimators."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from thresher.classifiers.bm25 import BM25, stacked
from thresher.classifiers.forest import Forest
from thresher.classifiers.hosts.estimators import STEPS, BaseEstimators, HostScaler, KernelSVM, quantised, weigh_titles
from thresher.classifiers.hosts.features import HostColumn, all_columns, text_columns
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.training.augmentation import augmented
from thresher.classifiers.hosts.training.dataset import HostDataset
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Singles
from thresher.state.counts import TermCounts

_SENSES = 20_000
_REFERENCE_LENGTH = 200.0
_LEAST_SHARE = 1 / 5000
_SMOOTHING_HOSTS = 2
_LEAST_CONTRAST = 0.3
_LINEAR_C = 8.0
_KERNEL_C = 8.0
_KERNEL_WIDTH = 0.7
_MOST_KERNEL_ROWS = 6_000
_TREES = 50
_MOST_LEAVES = 1_000


def fit_estimators(data: HostDataset, lexicon: Lexicon) -> BaseEstimators:
    spam = data.spam
    weights = data.sample_weights()
    rows = np.array([features.row for features in data.features])
    columns = all_columns(lexicon)
    rows = augmented(rows, columns, weights, data.is_last)
    is_untitled = np.isnan(rows[:, columns.index(HostColumn("mean", "title_words"))])
    text_width = len(text_columns(lexicon))
    bm25 = _with_contrast(fit_bm25(data), data, weights)
    term_weights, title_weights = _fit_terms(bm25, data, weights, is_untitled)
    scaler = _fit_scaler(rows, weights)
    scaled = scaler.apply(rows)
    return BaseEstimators(
        bm25=bm25,
        term_weights=term_weights,
        title_weights=title_weights,
        scaler=scaler,
        spam_means=np.average(scaled[spam], 0, weights[spam]).astype(np.float32),
        text_kernel=_fit_kernel(scaled[:, :text_width], spam, weights),
        text_trees=_fit_trees(rows[:, :text_width], spam, weights),
        markup_trees=_fit_trees(rows, spam, weights),
        markup_kernel=_fit_kernel(scaled, spam, weights),
    )


def fit_bm25(data: HostDataset) -> BM25:
    """Each host's last snapshot is a document.

    Lengths are measured against a short text, and not against the mean host. A term then saturates at about
    one in 400 of a host's words, so its weight tells its share of the text, however many pages were counted.
    The rarest terms are left out, since only a host of many pages has any.
    """
    hosts = data.only(data.is_last).features
    senses = [host.text.senses for host in hosts]
    lengths = [host.length for host in hosts]
    bm25 = BM25.fit(senses, lengths, size=_SENSES, least_documents=3 if len(hosts) > 30 else 1, flat=True)
    if not len(bm25.hashes):
        raise ThresherError("the labelled hosts have no words in common to learn from")
    return bm25._replace(mean_length=_REFERENCE_LENGTH, least_share=_LEAST_SHARE)


def _with_contrast(bm25: BM25, data: HostDataset, weights: Floats) -> BM25:
    """In place of its idf, a sense weighs by how unevenly the two labels use it, as in NBSVM."""
    used = _text_matrix(bm25, data).sign().T
    in_spam = used @ (weights * data.spam) + _SMOOTHING_HOSTS
    in_normal = used @ (weights * ~data.spam) + _SMOOTHING_HOSTS
    contrast = np.abs(np.log(in_spam / in_spam.sum()) - np.log(in_normal / in_normal.sum()))
    return bm25._replace(idf=(np.sqrt(contrast) + _LEAST_CONTRAST).astype(np.float32))


def _text_matrix(bm25: BM25, data: HostDataset) -> csr_array:
    return bm25.matrix([row.text.senses for row in data.features], [row.length for row in data.features])


def _fit_terms(bm25: BM25, data: HostDataset, weights: Floats, is_untitled: Flags) -> tuple[Singles, Singles]:
    """The weights of the senses in the text, with the intercept last, and in the titles."""
    shown = [
        TermCounts.empty() if hidden else row.titles for row, hidden in zip(data.features, is_untitled, strict=True)
    ]
    titles = stacked((weigh_titles(bm25, senses) for senses in shown), len(bm25.hashes))
    matrix = hstack([_text_matrix(bm25, data), titles], format="csr")
    svm = LinearSVC(C=_LINEAR_C, random_state=0).fit(matrix, data.spam, weights)
    in_text, in_titles = np.split(svm.coef_[0].astype(np.float32), 2)
    return np.append(in_text, svm.intercept_).astype(np.float32), in_titles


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
    gamma = _KERNEL_WIDTH / rows.shape[1] / STEPS**2
    vectors = quantised(rows[chosen])
    similarities = rbf_kernel(vectors.astype(np.float32), gamma=gamma)  # sums of small integers, and so exact
    svm = SVC(C=_KERNEL_C, kernel="precomputed").fit(similarities, spam[chosen], weights[chosen])
    return KernelSVM(vectors[svm.support_], np.append(svm.dual_coef_, svm.intercept_).astype(np.float32), gamma)


def _fit_trees(rows: Singles, spam: Flags, weights: Floats) -> Forest:
    leaf = max(2, len(rows) // _MOST_LEAVES)
    trees = ExtraTreesClassifier(_TREES, min_samples_leaf=leaf, max_features=0.3, random_state=0)
    return Forest.of(trees.fit(rows, spam, weights))
