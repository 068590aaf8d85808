"""A user model from a corpus and labels.

The three base estimators are stacked and calibrated on scores from folds that keep similar accounts together.
Bots come in families, so random folds would find a twin of each in training, and the model would be overconfident.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import randomized_svd

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.folds import grouped_folds
from thresher.classifiers.forest import Forest
from thresher.classifiers.model import Thresholds
from thresher.classifiers.odds import log_odds
from thresher.classifiers.ssdm import SSDM
from thresher.classifiers.users import features
from thresher.classifiers.users.ensemble import EnsembleHeader
from thresher.classifiers.users.mahalanobis import Mahalanobis
from thresher.classifiers.users.training.corpus import UserCorpus
from thresher.classifiers.users.vocabulary import FEW_PLACES, UserVocabulary, Vectors, without_collisions
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Indices, Numbers, Singles
from thresher.state.points import FINAL
from thresher.state.users.aggregate import Joined, posts_in, term_keys

LEAST_LABELS = 5  # of each class
_MOST_TERMS = 30_000
_FOLDS = 4
_LEAST_CLUSTERED = 400
_TREES = 48
_ROWS_A_TREE = 20_000
_FLOOR = 0.003  # added before the logarithm: well under one post in a hundred
_FAMILIAR = 0.55  # of the share of common words that most users of training reach
_EVIDENCE_BINS = (5, 20)
_AT_ONCE = 2000


class Network(NamedTuple):
    """What SSDM is fitted on: a row for each labelled user, then for each other user who is in a follow."""

    vocabulary: UserVocabulary
    terms: sparse.csr_array
    graph: sparse.csr_array
    is_spam: Flags  # of the labelled users

    @classmethod
    def of(cls, corpus: UserCorpus, labels: Mapping[str, str]) -> "Network":
        linked = {id for follow in corpus.follows for id in (follow.user, follow.follows)}
        ids = [*labels, *(id for id in corpus.aggregates if id in linked and id not in labels)]
        aggregates = [corpus.aggregates[id] for id in ids]
        vocabulary = _vocabulary(aggregates, corpus.word_keys)
        is_spam = np.array([label == "spam" for label in labels.values()])
        return cls(vocabulary, TrainingRows.of(aggregates, vocabulary).terms, corpus.graph(ids), is_spam)

    def weights(self, known: Indices, model: SSDM) -> Floats:
        """Each term's pull towards spam, learnt from the labels of some users and the terms and edges of all."""
        labelled, labels = np.zeros((2, self.graph.shape[0]), bool)
        labelled[known] = True
        labels[known] = self.is_spam[known]
        normal, spam = model.fit(self.terms, labels, self.graph, labelled).coef_
        return spam - normal  # type: ignore[no-any-return]


class TrainingRows(NamedTuple):
    behaviour: Singles
    terms: sparse.csr_array
    evidence: Singles
    common_share: Singles

    @classmethod
    def of(cls, aggregates: Sequence[bytes], vocabulary: UserVocabulary) -> "TrainingRows":
        parts = []
        for first in range(0, len(aggregates), _AT_ONCE):
            batch = aggregates[first : first + _AT_ONCE]
            joined = Joined.of(batch)
            rows = features.behaviour(joined, batch)
            vectors = vocabulary.vectors(joined)
            terms = term_matrix(vocabulary, vectors)
            common_share = vectors.common / np.maximum(features.word_counts(rows), 1)
            parts.append((rows, terms, rows[:, features.EVIDENCE_COLUMN], common_share))
        behaviour, all_terms, evidence, shares = zip(*parts, strict=True)
        return cls(np.vstack(behaviour), sparse.vstack(all_terms), np.hstack(evidence), np.hstack(shares))


def train(
    corpus: UserCorpus,
    labels: Mapping[str, str],
    spam_means: str = "known spam",
    emphasis: Mapping[str, float] | None = None,
    *,
    log_scale: bool = False,
) -> ModelFile:
    """`spam_means` completes "behaves like … accounts" in the reasons. The same input gives the same model.

    `emphasis` makes some users weigh more than 1 in the trees and the stacking. `log_scale` grows the trees on the
    logarithms of the features, which suits new families of bots in long timelines, and does not suit short ones.
    """
    labels = corpus.usable(labels, LEAST_LABELS)
    network = Network.of(corpus, labels)
    views = [corpus.snapshots[id] + corpus.variants[id] for id in labels]
    owners = np.repeat(np.arange(len(views)), list(map(len, views)))
    rows = TrainingRows.of([view for own in views for view in own], network.vocabulary)
    is_spam = network.is_spam[owners]
    weights = np.array([(emphasis or {}).get(id, 1.0) for id in labels])[owners]
    scores = _out_of_fold_scores(network, rows, owners, weights, log_scale=log_scale)
    fullness = np.minimum(rows.evidence, FINAL) / FINAL  # final verdicts matter most
    stacking = (
        LogisticRegression(C=10, class_weight="balanced").fit(scores, is_spam, fullness * weights).coef_[0].clip(0)
    )
    calibration = Calibration.fit(scores @ stacking, rows.evidence, is_spam, 1 / np.bincount(owners)[owners])
    lasts = [corpus.aggregates[id] for id in labels]
    whole = TrainingRows.of(lasts, network.vocabulary)
    header = EnsembleHeader(
        features=list(features.NAMES),
        spam_means=spam_means,
        least_evidence=int(min(Thresholds().least_evidence, np.median(list(map(posts_in, lasts))))),
        reads_follows=bool(corpus.follows),
        stacking=tuple(stacking.tolist()),
        calibration=list(calibration),
        originals_calibration=_originals_calibration(scores @ stacking, rows, is_spam, owners),
        familiar=_FAMILIAR * float(np.percentile(whole.common_share, 15)),
    )
    arrays = {
        **_forest(rows.behaviour, is_spam, weights, log_scale=log_scale).to_arrays(),
        **Mahalanobis.fit(rows.behaviour, is_spam).to_arrays(),
        **network.vocabulary.to_arrays(),
        "weights": network.weights(np.arange(len(labels)), _ssdm()).astype(np.float32),
        "typical": np.ma.median(np.ma.masked_invalid(whole.behaviour[~network.is_spam]), axis=0).filled(np.nan),
    }
    return ModelFile("user", msgspec.to_builtins(header), arrays)


def _originals_calibration(scores: Floats, rows: TrainingRows, is_spam: Flags, owners: Indices) -> list[float] | None:
    """Among the rows without reposts and replies, with the classes made equal at each amount of evidence."""
    kept = features.only_originals(rows.behaviour)
    users = min(len(np.unique(owners[kept & members])) for members in (is_spam, ~is_spam))
    if users < LEAST_LABELS:
        return None
    cells = 2 * np.digitize(rows.evidence[kept], _EVIDENCE_BINS) + is_spam[kept]
    weights = 1 / np.bincount(cells)[cells]
    return list(Calibration.fit(scores[kept], rows.evidence[kept], is_spam[kept], 2 * users * weights / weights.sum()))


def shared_terms(aggregates: Sequence[bytes], word_keys: Collection[int], least: int) -> tuple[Numbers, Indices]:
    """The keys of the words that at least so many users have, the commonest first, and how many have each."""
    keys, users = np.unique(np.concatenate(list(map(term_keys, aggregates))), return_counts=True)
    (fitting,) = np.nonzero(np.isin(keys, np.fromiter(word_keys, np.uint32)) & (users >= least))
    ranked = fitting[np.argsort(-users[fitting], kind="stable")]
    return keys[ranked], users[ranked]


def term_matrix(vocabulary: UserVocabulary, vectors: Vectors) -> sparse.csr_array:
    entries = vectors.values, vectors.terms.astype(np.int32), vectors.bounds.astype(np.int32)
    return sparse.csr_array(entries, shape=(len(vectors.common), len(vocabulary.keys)), copy=True)


def _vocabulary(aggregates: Sequence[bytes], word_keys: Collection[int]) -> UserVocabulary:
    """The terms that several users have. A term is common if one user in fifty has it."""
    keys, users = shared_terms(aggregates, word_keys, int(np.clip(len(aggregates) // 1000, 2, 8)))
    if not len(keys):
        raise ThresherError("no two of the labelled users have a word in common, so there is nothing to learn from")
    kept = without_collisions(keys, FEW_PLACES)[:_MOST_TERMS]
    idf = 1 + np.log(len(aggregates) / users[kept])
    return UserVocabulary(keys[kept], idf, users[kept] >= max(5, len(aggregates) / 50))


def _ssdm() -> SSDM:
    return SSDM(l1=0.05, l2=1, smoothing=1, tol=1e-4)


def _forest(behaviour: Singles, is_spam: Flags, weights: Floats, *, log_scale: bool) -> Forest:
    """Extra trees cut a feature's range anywhere with equal chance, and so seldom part "never" from "now and then".

    On the logarithms they do. The thresholds are then taken back to the features' own scale.
    """
    ensemble = ExtraTreesClassifier(_TREES, min_samples_leaf=2, max_features=0.15, random_state=0)
    ensemble.set_params(bootstrap=True, max_samples=min(len(is_spam), _ROWS_A_TREE))
    balanced = weights * compute_sample_weight("balanced", is_spam)
    if not log_scale:
        return Forest.of(ensemble.fit(behaviour, is_spam, balanced))
    forest = Forest.of(ensemble.fit(np.log(behaviour + _FLOOR), is_spam, balanced))
    return forest._replace(thresholds=np.exp(forest.thresholds) - np.float32(_FLOOR))


def _out_of_fold_scores(
    network: Network, rows: TrainingRows, owners: Indices, weights: Floats, *, log_scale: bool
) -> Floats:
    """For each row, the scores of the trees, the distance and the terms, from models that never saw its family."""
    families = _families(network.terms[: len(network.is_spam)], network.is_spam)
    folds = grouped_folds(families, network.is_spam, _FOLDS)
    scores = np.empty((len(owners), 3))
    for fold in np.unique(folds):
        held = folds[owners] == fold
        known_rows = rows.behaviour[~held]
        is_spam = network.is_spam[owners][~held]
        forest = _forest(known_rows, is_spam, weights[~held], log_scale=log_scale)
        of_trees = log_odds(forest.predict(rows.behaviour[held]))
        of_distance = Mahalanobis.fit(known_rows, is_spam).of(rows.behaviour[held], rows.evidence[held])
        of_terms = rows.terms @ network.weights(np.flatnonzero(folds != fold), _ssdm())
        scores[held] = np.column_stack([of_trees, of_distance, of_terms[held]])
    return scores


def _families(terms: sparse.csr_array, is_spam: Flags) -> Indices:
    """Clusters of users by their words. With few users, or half a class in one cluster, each user stands alone."""
    if len(is_spam) >= _LEAST_CLUSTERED:
        left, strengths, _ = randomized_svd(terms, min(60, *terms.shape), n_iter=2, random_state=0)
        clusters = MiniBatchKMeans(int(np.sqrt(2 * len(is_spam))), n_init=1, random_state=0)
        found: Indices = clusters.fit_predict(normalize(left * strengths))
        if all(np.bincount(found[members]).max() < members.sum() / 2 for members in (is_spam, ~is_spam)):
            return found
    return np.arange(len(is_spam))
