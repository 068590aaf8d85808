"""A user model from a corpus and labels.

The base estimators are stacked and calibrated on scores from folds that keep similar accounts together.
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
from thresher.classifiers.users.layers import Perceptron
from thresher.classifiers.users.mahalanobis import Mahalanobis
from thresher.classifiers.users.training.corpus import UserCorpus
from thresher.classifiers.users.training.perceptron import fit_perceptron
from thresher.classifiers.users.vocabulary import FEW_PLACES, UserVocabulary, Vectors, without_collisions
from thresher.errors import ThresherError
from thresher.state.arrays import Arrays, Flags, Floats, Indices, Numbers, Singles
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
_LONG_VIEW = 20  # posts
_NOISE = 0.8  # on the perceptron's inputs, in standard deviations
_PERCEPTRON_PENALTY = 1e-3


class Recipe(NamedTuple):
    """The options suit new families of bots in long timelines, and do not suit short ones or few labels."""

    log_scale: bool = False  # the trees are grown on the logarithms of the features
    form_keys: Collection[int] = ()  # fingerprints that count as terms, beside the words
    terms_by_view: bool = False  # SSDM learns from every long view of a user, and not from follows
    has_perceptron: bool = False


_PLAIN = Recipe()


class Network(NamedTuple):
    """What SSDM is fitted on: a row for each labelled user, then for each other user who is in a follow."""

    vocabulary: UserVocabulary
    terms: sparse.csr_array
    graph: sparse.csr_array
    is_spam: Flags  # of the labelled users

    @classmethod
    def of(cls, corpus: UserCorpus, labels: Mapping[str, str], form_keys: Collection[int] = ()) -> "Network":
        linked = {id for follow in corpus.follows for id in (follow.user, follow.follows)}
        ids = [*labels, *(id for id in corpus.aggregates if id in linked and id not in labels)]
        aggregates = [corpus.aggregates[id] for id in ids]
        vocabulary = _vocabulary(aggregates, corpus.word_keys, form_keys)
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
        return cls(np.vstack(behaviour), sparse.vstack(all_terms, "csr"), np.hstack(evidence), np.hstack(shares))


class UserEstimators(NamedTuple):
    forest: Forest
    distance: Mahalanobis
    term_weights: Floats
    perceptron: Perceptron | None

    def scores(self, rows: TrainingRows, chosen: Flags) -> Floats:
        """A column for each, in that order. Without a perceptron the last is 0."""
        standardised = self.distance.standardised(rows.behaviour[chosen])
        of_trees = log_odds(self.forest.predict(rows.behaviour[chosen]))
        of_distance = self.distance.of(standardised, rows.evidence[chosen])
        of_terms = (rows.terms @ self.term_weights)[chosen]
        of_perceptron = self.perceptron.of(standardised) if self.perceptron else np.zeros(len(of_trees))
        return np.column_stack([of_trees, of_distance, of_terms, of_perceptron])

    def to_arrays(self) -> Arrays:
        arrays = self.forest.to_arrays() | self.distance.to_arrays() | {"weights": self.term_weights.astype(np.float32)}
        return arrays | (self.perceptron.to_arrays() if self.perceptron else {})


def train(
    corpus: UserCorpus,
    labels: Mapping[str, str],
    spam_means: str = "known spam",
    emphasis: Mapping[str, float] | None = None,
    recipe: Recipe = _PLAIN,
) -> ModelFile:
    """`spam_means` completes "behaves like … accounts" in the reasons. The same input gives the same model.

    `emphasis` makes some users weigh more or less than 1 in the trees, the perceptron and the stacking.
    """
    labels = corpus.usable(labels, LEAST_LABELS)
    network = Network.of(corpus, labels, recipe.form_keys)
    views = [corpus.snapshots[id] + corpus.variants[id] for id in labels]
    owners = np.repeat(np.arange(len(views)), list(map(len, views)))
    rows = TrainingRows.of([view for own in views for view in own], network.vocabulary)
    is_spam = network.is_spam[owners]
    weights = np.array([(emphasis or {}).get(id, 1.0) for id in labels])[owners]
    scores = _out_of_fold_scores(network, rows, owners, weights, recipe)
    fullness = np.minimum(rows.evidence, FINAL) / FINAL  # final verdicts matter most
    stacking = (
        LogisticRegression(C=10, class_weight="balanced").fit(scores, is_spam, fullness * weights).coef_[0].clip(0)
    )
    calibration = Calibration.fit(scores @ stacking, rows.evidence, is_spam, 1 / np.bincount(owners)[owners])
    lasts = [corpus.aggregates[id] for id in labels]
    whole = TrainingRows.of(lasts, network.vocabulary)
    of_trees, of_distance, of_terms, of_perceptron = stacking.tolist()
    header = EnsembleHeader(
        features=list(features.NAMES),
        spam_means=spam_means,
        least_evidence=int(min(Thresholds().least_evidence, np.median(list(map(posts_in, lasts))))),
        reads_follows=bool(corpus.follows),
        stacking=(of_trees, of_distance, of_terms),
        perceptron_weight=of_perceptron,
        calibration=list(calibration),
        originals_calibration=_originals_calibration(scores @ stacking, rows, is_spam, owners),
        familiar=_FAMILIAR * float(np.percentile(whole.common_share, 15)),
    )
    arrays = {
        **_fit(network, rows, owners, weights, recipe, np.ones(len(labels), bool)).to_arrays(),
        **network.vocabulary.to_arrays(),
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


def _vocabulary(aggregates: Sequence[bytes], word_keys: Collection[int], form_keys: Collection[int]) -> UserVocabulary:
    """The terms that several users have. A word is common if one user in fifty has it."""
    keys, users = shared_terms(aggregates, {*word_keys, *form_keys}, int(np.clip(len(aggregates) // 1000, 2, 8)))
    if not len(keys):
        raise ThresherError("no two of the labelled users have a word in common, so there is nothing to learn from")
    kept = without_collisions(keys, FEW_PLACES)[:_MOST_TERMS]
    idf = 1 + np.log(len(aggregates) / users[kept])
    is_word = np.isin(keys[kept], list(word_keys))
    return UserVocabulary(keys[kept], idf, is_word & (users[kept] >= max(5, len(aggregates) / 50)))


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


def _fit(
    network: Network, rows: TrainingRows, owners: Indices, weights: Floats, recipe: Recipe, known: Flags
) -> UserEstimators:
    """On the rows of the users who are `known`."""
    chosen = known[owners]
    behaviour = rows.behaviour[chosen]
    is_spam = network.is_spam[owners]
    forest = _forest(behaviour, is_spam[chosen], weights[chosen], log_scale=recipe.log_scale)
    distance = Mahalanobis.fit(behaviour, is_spam[chosen])
    if recipe.terms_by_view:
        is_long = chosen & (rows.evidence >= _LONG_VIEW)
        normal, spam = _ssdm().fit(rows.terms[is_long], is_spam[is_long]).coef_
        term_weights = spam - normal
    else:
        term_weights = network.weights(np.flatnonzero(known), _ssdm())
    perceptron = None
    if recipe.has_perceptron:
        perceptron = _perceptron(distance.standardised(behaviour), is_spam[chosen], weights[chosen])
    return UserEstimators(forest, distance, term_weights, perceptron)


def _perceptron(inputs: Singles, is_spam: Flags, weights: Floats) -> Perceptron:
    """Heavy noise makes it weigh many habits a little, where a tree would pick the few that mark a known family."""
    noise = np.full(inputs.shape[1], _NOISE)
    penalties = np.full(inputs.shape[1], _PERCEPTRON_PENALTY)
    balanced = weights * compute_sample_weight("balanced", is_spam)
    offsets = np.zeros(len(inputs))
    return fit_perceptron(inputs, offsets, is_spam.astype(float), balanced, noise=noise, penalties=penalties)


def _out_of_fold_scores(
    network: Network, rows: TrainingRows, owners: Indices, weights: Floats, recipe: Recipe
) -> Floats:
    """For each row, the scores of base estimators that never saw its family."""
    families = _families(network.terms[: len(network.is_spam)], network.is_spam)
    folds = grouped_folds(families, network.is_spam, _FOLDS)
    scores = np.empty((len(owners), len(UserEstimators._fields)))
    for fold in np.unique(folds):
        held = folds[owners] == fold
        scores[held] = _fit(network, rows, owners, weights, recipe, folds != fold).scores(rows, held)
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
