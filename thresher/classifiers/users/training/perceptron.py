"""Fitting a `Perceptron`: Adam on the logistic loss, with noise on the inputs."""

import numpy as np
from scipy.special import expit

from thresher.classifiers.users.layers import Perceptron
from thresher.state.arrays import Floats, Singles

_UNITS = 32
_OUTPUT_PENALTY = 1e-3
_STEPS = 3000
_BATCH = 1024
_FIRST_RATE = 0.01
_MOMENTUM = 0.9
_SQUARES_MOMENTUM = 0.99


def fit_perceptron(
    inputs: Singles, offsets: Floats, targets: Floats, weights: Floats, *, noise: Floats, penalties: Floats
) -> Perceptron:
    """It learns what the log ratios in `offsets` leave unexplained. The same input gives the same perceptron.

    `noise` and `penalties` have a value for each input. Rows are drawn by their weights. The rate falls evenly to 0.
    """
    chance = np.random.default_rng(0)
    width = inputs.shape[1]
    hidden = chance.normal(0, 0.5 / np.sqrt(width), (width, _UNITS))
    biases = np.zeros(_UNITS)
    outputs = chance.normal(0, 0.05, _UNITS)
    offset = np.zeros(1)
    parameters = [hidden, biases, outputs, offset]
    means = list(map(np.zeros_like, parameters))
    squares = list(map(np.zeros_like, parameters))
    batches = chance.choice(len(inputs), (_STEPS, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches):
        rows = inputs[batch] + chance.standard_normal((_BATCH, width)) * noise
        activations = np.maximum(rows @ hidden + biases, 0)
        errors = (expit(offsets[batch] + activations @ outputs + offset) - targets[batch]) / _BATCH
        by_unit = np.outer(errors, outputs) * (activations > 0)
        gradients = (
            rows.T @ by_unit + penalties[:, None] * hidden,
            by_unit.sum(axis=0),
            activations.T @ errors + _OUTPUT_PENALTY * outputs,
            errors.sum(),
        )
        rate = _FIRST_RATE * (1 - step / _STEPS) * np.sqrt(1 - _SQUARES_MOMENTUM ** (step + 1))
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SQUARES_MOMENTUM) * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
    return Perceptron(*(parameter.astype(np.float32) for parameter in parameters))
