"""Fine-tuning a user model on manual labels: a residual model on terms, fitted to what the model gets wrong."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logit

from thresher.classifiers.files import ModelFile
from thresher.classifiers.folds import grouped_folds
from thresher.classifiers.hosts.training.fine_tuning import TuningResult
from thresher.classifiers.users.model import RESIDUAL, UserModel, with_part, without_part
from thresher.classifiers.users.training.ensemble import term_matrix
from thresher.classifiers.users.training.logistic import fit_logistic
from thresher.classifiers.users.vocabulary import UserVocabulary, without_collisions
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats
from thresher.state.users.aggregate import Joined, term_keys

_PENALTY = 0.03
_REHEARSAL_WEIGHT = 0.2  # of an unlabelled account, against 1 for a label
_ALIKE = 0.4  # the cosine from which an unlabelled account may well deserve its neighbour's label


def fine_tune(
    file: ModelFile, aggregates: Mapping[str, bytes], labels: Mapping[str, str], spam_prior: float
) -> tuple[ModelFile, TuningResult]:
    """The model with a residual in place of its earlier one, and how it does on labels that are held out.

    Accounts without a label are the rehearsal set: they are held at their scores, so that labels of one kind do not
    move everybody.
    """
    file = without_part(file, RESIDUAL)
    model = UserModel(file)
    ratios = dict(zip(aggregates, model.log_ratios(list(aggregates.values())), strict=True))
    ids = sorted(id for id, ratio in ratios.items() if not np.isnan(ratio))
    is_labelled = np.array([id in labels for id in ids], bool)
    if not is_labelled.any():
        raise ThresherError("none of the labelled users has a post with text in this data")
    is_spam = np.array([labels.get(id) == "spam" for id in ids])
    odds = np.array([ratios[id] for id in ids]) + logit(spam_prior)

    vocabulary = _widened(model.vocabulary, [aggregates[id] for id in ids if id in labels])
    vectors = term_matrix(vocabulary, vocabulary.vectors(Joined.of([aggregates[id] for id in ids])))
    used = np.unique(vectors[is_labelled].indices)
    terms = vectors[:, used]
    targets = np.where(is_labelled, is_spam, expit(odds))
    cosines = terms @ terms[is_labelled].T
    rehearsed = ~is_labelled & (cosines.max(axis=1).toarray().ravel() < _ALIKE)

    def fit(known: Flags) -> Floats:
        return fit_logistic([(terms, _PENALTY)], targets, known + _REHEARSAL_WEIGHT * rehearsed, odds)[0]

    folds = np.full(len(ids), -1)
    folds[is_labelled] = grouped_folds(np.array(ids)[is_labelled], is_spam[is_labelled])
    held_out = odds.copy()
    for fold in np.unique(folds[is_labelled]):
        held_out[folds == fold] += (terms @ fit(is_labelled & (folds != fold)))[folds == fold]

    weights = np.zeros(len(vocabulary.keys), np.float32)
    weights[used] = fit(is_labelled)
    result = TuningResult("spam", is_spam[is_labelled], odds[is_labelled], held_out[is_labelled])
    return with_part(file, RESIDUAL, {}, vocabulary.to_arrays() | {"weights": weights}), result


def _widened(vocabulary: UserVocabulary, labelled: Sequence[bytes]) -> UserVocabulary:
    """With the further terms that labelled accounts share, such as a wave's link or a new word. They count as rare."""
    keys, users = np.unique(np.concatenate(list(map(term_keys, labelled))), return_counts=True)
    new = np.setdiff1d(keys[users > 1], vocabulary.keys)
    all_keys = np.concatenate([vocabulary.keys, new])
    idf = np.concatenate([vocabulary.idf, np.full(len(new), vocabulary.idf.max())])
    kept = without_collisions(all_keys)
    return UserVocabulary(all_keys[kept], idf[kept])
