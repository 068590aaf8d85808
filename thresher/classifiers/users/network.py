"""A network with one hidden layer, which shifts the score of a timeline by its habits, its timing and its text scores.

What a habit means depends on the rest: a link in every post is usual for a feed of headlines, and not for chatter.
"""

from typing import NamedTuple

import numpy as np

from thresher.state.arrays import Arrays, Floats, Singles
from thresher.system.kernels import kernel

TEXT_SCORES = 3  # the last inputs
_REACH = 4  # in standard deviations: no one feature can make a user more unusual than this
_PREFIX = "network_"  # of its arrays in a model file


class TimelineNetwork(NamedTuple):
    """Its inputs are standardised, and a missing one stands at the centre."""

    centre: Singles
    scale: Singles
    weights: Singles  # a row for each input, a column for each hidden unit
    biases: Singles
    outputs: Singles
    offset: Singles
    limit: Singles  # of a shift, either way

    def to_arrays(self) -> Arrays:
        return {_PREFIX + name: array for name, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "TimelineNetwork":
        """Checks the shapes, since the kernel does not."""
        inputs = features + TEXT_SCORES
        units = arrays[_PREFIX + "biases"].size
        shapes: list[tuple[int, ...]] = [(inputs,), (inputs,), (inputs, units), (units,), (units,), (1,), (1,)]
        named = zip(cls._fields, shapes, strict=True)
        return cls(*(arrays[_PREFIX + name].reshape(shape).astype(np.float32) for name, shape in named))

    def shifts(self, features: Singles, text_scores: Floats) -> Singles:
        """What it adds to each user's log ratio."""
        inputs = standardised(network_inputs(features, text_scores), self.centre, self.scale)
        hidden = np.maximum(_product(inputs, self.weights) + self.biases, 0)
        shifts: Singles = (hidden * self.outputs).sum(axis=1) + self.offset
        return shifts.clip(-self.limit, self.limit)

    def pulls(self, features: Singles, text_scores: Floats, typical: Singles) -> Singles:
        """About how far each feature shifts each user from a typical one with the same text scores.

        It is the feature's distance from the typical value, times the slope halfway between the two users.
        """
        inputs = standardised(network_inputs(features, text_scores), self.centre, self.scale)
        typicals = np.broadcast_to(typical, features.shape)
        distances = inputs - standardised(network_inputs(typicals, text_scores), self.centre, self.scale)
        is_active = _product(inputs - distances / 2, self.weights) + self.biases > 0
        slopes = _product(is_active * self.outputs, np.ascontiguousarray(self.weights.T))
        return np.where(np.isnan(features), np.float32(0), (slopes * distances)[:, :-TEXT_SCORES])


def network_inputs(features: Singles, text_scores: Floats) -> Singles:
    """The root draws in the long tails of counts."""
    return np.concatenate([np.sqrt(features), text_scores], axis=1, dtype=np.float32)


def standardised(inputs: Singles, centre: Singles, scale: Singles) -> Singles:
    """What is missing counts as usual."""
    rows = ((inputs - centre) * scale).clip(-_REACH, _REACH)
    return np.where(np.isnan(rows), np.float32(0), rows)


@kernel
def _product(rows: Singles, matrix: Singles) -> Singles:
    """`rows @ matrix`. The last bits of a product by BLAS would depend on how many rows there are."""
    products = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for row in range(len(rows)):
        for i in range(len(matrix)):
            value = rows[row, i]
            for j in range(matrix.shape[1]):
                products[row, j] += value * matrix[i, j]
    return products
