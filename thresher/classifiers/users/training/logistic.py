"""Penalised logistic regression with an offset and soft targets, which scikit-learn's does not take."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from thresher.state.arrays import Floats

_STEPS = 80
_CURVATURE = 0.1  # a typical p·(1 − p)


def fit_logistic(
    blocks: list[tuple[Any, float]],
    targets: Floats,
    weights: Floats,
    offsets: Floats | float = 0,
    *,
    positive: bool = False,
) -> list[Floats]:
    """The coefficients of each block of columns. A block is a sparse or dense matrix, and its L2 penalty."""
    matrices = [matrix for matrix, _ in blocks]
    sizes = [matrix.shape[1] for matrix in matrices]
    cuts = np.cumsum(sizes)[:-1]
    penalties = np.repeat([penalty for _, penalty in blocks], sizes)
    squares = [matrix.power(2) if sparse.issparse(matrix) else matrix**2 for matrix in matrices]
    # Each column is scaled by its curvature, so that rare and common terms converge together.
    scales = 1 / np.sqrt(_CURVATURE * np.concatenate([square.T @ weights for square in squares]) + penalties)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        coefficients = scaled * scales
        parts = zip(matrices, np.split(coefficients, cuts), strict=True)
        scores = offsets + sum(matrix @ part.astype(matrix.dtype) for matrix, part in parts) + np.zeros(len(targets))
        errors = weights * (expit(scores) - targets)
        gradient = np.concatenate([matrix.T @ errors.astype(matrix.dtype) for matrix in matrices])
        value = weights @ (np.logaddexp(0, scores) - targets * scores) + penalties @ coefficients**2 / 2
        return value, (gradient + penalties * coefficients) * scales

    bounds = [(0, None)] * len(scales) if positive else None
    options = {"maxiter": _STEPS, "maxcor": 5, "ftol": 1e-6}
    fitted = minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.split(fitted.x * scales, cuts)
