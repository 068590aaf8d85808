"""The dense arithmetic of the user model. A row's result does not depend on the other rows, to the last bit."""

from typing import NamedTuple

import numpy as np

from thresher.state.arrays import Arrays, Singles
from thresher.system.kernels import kernel

PREFIX = "network_"  # of a network's arrays in a model file

_REACH = np.float32(4)  # in standard deviations: no one feature can make a user more unusual than this


class Perceptron(NamedTuple):
    """One hidden layer of rectified units, and one output."""

    weights: Singles  # a row for each input, a column for each hidden unit
    biases: Singles
    outputs: Singles
    offset: Singles

    def to_arrays(self) -> Arrays:
        return {PREFIX + name: array for name, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, inputs: int) -> "Perceptron":
        """Checks the shapes, since the kernel does not."""
        units = arrays[PREFIX + "biases"].size
        shapes: list[tuple[int, ...]] = [(inputs, units), (units,), (units,), (1,)]
        named = zip(cls._fields, shapes, strict=True)
        return cls(*(arrays[PREFIX + name].reshape(shape).astype(np.float32) for name, shape in named))

    def of(self, inputs: Singles) -> Singles:
        hidden = np.maximum(product(inputs, self.weights) + self.biases, 0)
        scores: Singles = (hidden * self.outputs).sum(axis=1) + self.offset
        return scores

    def slopes(self, inputs: Singles) -> Singles:
        """Of the output, along each input."""
        is_active = product(inputs, self.weights) + self.biases > 0
        return product(is_active * self.outputs, np.ascontiguousarray(self.weights.T))


@kernel
def standardised(inputs: Singles, centre: Singles, scale: Singles) -> Singles:
    """What is missing counts as usual."""
    rows = np.empty(inputs.shape, np.float32)
    for row in range(len(rows)):
        for i in range(len(centre)):
            value = (inputs[row, i] - centre[i]) * scale[i]
            rows[row, i] = 0 if np.isnan(value) else max(-_REACH, min(value, _REACH))
    return rows


@kernel
def product(rows: Singles, matrix: Singles) -> Singles:
    """`rows @ matrix`. The last bits of a product by BLAS would depend on how many rows there are."""
    products = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for row in range(len(rows)):
        sums = products[row]
        for i in range(len(matrix)):
            value = rows[row, i]
            if value == 0:  # as a missing feature or an idle unit is
                continue
            for j in range(len(sums)):
                sums[j] += value * matrix[i, j]
    return products
