"""Stacking: the weights of the base estimators and the calibration, fitted to out-of-fold scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.hosts.estimators import ESTIMATORS
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.model import Stacker
from thresher.classifiers.hosts.training.dataset import LEAST_HOSTS, HostDataset
from thresher.classifiers.hosts.training.estimators import fit_estimators
from thresher.classifiers.hosts.training.folds import host_folds
from thresher.state.arrays import Floats

# The prior weight of each of ESTIMATORS.
_PRIOR_FOR_TEXT = (3.0, 2.5, 0.3, 0.0, 0.0)
_PRIOR_FOR_MARKUP = (3.0, 0.5, 0.05, 0.12, 2.5)
_PENALTY = 16.0  # for leaving the prior's proportions


def out_of_fold_scores(data: HostDataset, lexicon: Lexicon) -> Floats:
    """For each row, the scores of base estimators that were fitted without its fold."""
    folds = host_folds(data.hosts, data.operators, data.spam)
    scores = np.zeros((len(folds), len(ESTIMATORS)))
    for fold in np.unique(folds):
        held_out = folds == fold
        estimators = fit_estimators(data.only(~held_out), lexicon)
        scores[held_out] = [estimators.scores(row) for row in data.only(held_out).features]
    return scores


def fit_stackers(data: HostDataset, scores: Floats) -> list[Stacker]:
    """For hosts without markup, and for those with it. The first serves for both if too few have markup."""
    for_text = _fit_stacker(data, scores, _PRIOR_FOR_TEXT)
    has_markup = np.array([row.has_markup for row in data.features])
    spam = data.spam[has_markup & data.is_last]
    if min(spam.sum(), (~spam).sum()) < LEAST_HOSTS:
        return [for_text, for_text]
    return [for_text, _fit_stacker(data.only(has_markup), scores[has_markup], _PRIOR_FOR_MARKUP)]


def shifted(stacker: Stacker, shift: float) -> Stacker:
    """The log ratio rises by nothing at one page, and by `shift` at unlimited evidence."""
    old = stacker.calibration
    return Stacker(stacker.weights, old._replace(offset=old.offset + shift, thin_offset=old.thin_offset - shift))


def _fit_stacker(data: HostDataset, scores: Floats, prior: Sequence[float]) -> Stacker:
    """A logistic regression that is regularised towards the prior's proportions."""
    sample_weights = data.sample_weights()
    signs = np.where(data.spam, 1, -1)
    weighted_scores = scores * prior

    def loss(parameters: Floats) -> float:
        intercept = parameters[0]
        factors = parameters[1:]
        log_loss = sample_weights @ np.logaddexp(0, -signs * (weighted_scores @ factors + intercept))
        unevenness = factors.var() / (factors.mean() ** 2 + 1e-6)
        return float(log_loss + _PENALTY * unevenness)

    start = [0] + [0.5] * len(prior)
    bounds = [(None, None)] + [(0.01, 5)] * len(prior)
    _, *factors = minimize(loss, start, bounds=bounds).x
    weights = np.multiply(factors, prior)
    evidence = [row.evidence for row in data.features]
    return Stacker(weights.tolist(), Calibration.fit(scores @ weights, evidence, data.spam, sample_weights))
