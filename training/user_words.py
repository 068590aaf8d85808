"""The first stage of the spam scorer: logistic regression on terms and links, trained with dropout.

A term's weight is the sum of its own, that of its sense vector, and those of the common words nearest to it. Dropout
makes each telling word of a post carry weight, where a few would do to fit the training sets, and so the model holds
better on spam that is worded otherwise. It is not sampled: the loss is its expectation under a Gaussian approximation
(fast dropout, Wang and Manning 2013).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from thresher.state.arrays import Floats, Singles

DROPOUT = 0.6
TERM_PENALTY = 0.2
SENSE_PENALTY = 0.08
NEIGHBOUR_PENALTY = 0.05

_NOISE = DROPOUT / (1 - DROPOUT) * np.pi / 8  # with the probit approximation's constant
_CURVATURE = 0.1  # a typical p·(1 − p)
_OPTIONS = {"maxiter": 50, "maxcor": 5, "ftol": 1e-6}


class Meanings(NamedTuple):
    """A row for each term."""

    vectors: Singles
    neighbours: sparse.csr_array

    def of(self, terms: np.ndarray) -> "Meanings":
        return Meanings(self.vectors[terms], self.neighbours[terms])

    def weights(self, of_senses: Floats, of_neighbours: Floats) -> Floats:
        return self.vectors @ of_senses.astype(np.float32) + self.neighbours @ of_neighbours


def fit_words(
    terms: sparse.csr_array,
    meanings: Meanings,
    others: Floats,
    other_penalties: list[float],
    targets: Floats,
    weights: Floats,
) -> tuple[Floats, Floats]:
    """The weights of the terms, and those of the other columns, which are never dropped."""
    used = np.flatnonzero(np.bincount(terms.indices))
    counts = terms[:, used]
    squares = counts.power(2)
    own = meanings.of(used)
    sizes = [len(used), own.vectors.shape[1], own.neighbours.shape[1]]
    cuts = np.cumsum(sizes)
    penalties = np.append(np.repeat([TERM_PENALTY, SENSE_PENALTY, NEIGHBOUR_PENALTY], sizes), other_penalties)
    # Each coefficient is scaled by its curvature, so that rare and common terms converge together.
    spread = squares.T @ weights
    spreads = spread, weights @ (counts @ own.vectors) ** 2, own.neighbours.power(2).T @ spread, weights @ others**2
    scales = 1 / np.sqrt(_CURVATURE * np.concatenate(spreads) + penalties)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        coefficients = scaled * scales
        of_terms, of_senses, of_neighbours, of_others = np.split(coefficients, cuts)
        total = (of_terms + own.weights(of_senses, of_neighbours)).astype(np.float32)
        means = counts @ total + others @ of_others
        widths = np.sqrt(1 + _NOISE * (squares @ total**2))
        softplus = np.logaddexp(0, means / widths)
        chances = expit(means / widths)
        value = weights @ (widths * softplus - targets * means) + penalties @ coefficients**2 / 2

        by_mean = (weights * (chances - targets)).astype(np.float32)
        by_width = (weights * (softplus - chances * means / widths) * _NOISE / widths).astype(np.float32)
        by_term = counts.T @ by_mean + total * (squares.T @ by_width)
        gradient = np.concatenate([by_term, own.vectors.T @ by_term, own.neighbours.T @ by_term, others.T @ by_mean])
        return value, (gradient + penalties * coefficients) * scales

    fitted = minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B", options=_OPTIONS)
    of_terms, of_senses, of_neighbours, of_others = np.split(fitted.x * scales, cuts)
    total = meanings.weights(of_senses, of_neighbours)
    total[used] += of_terms
    return total, of_others
