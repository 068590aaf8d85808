"""How far a user's behaviour lies from that of normal accounts, in any direction.

People are much alike and each family of bots is odd in its own way, so this finds kinds that training never saw.
"""

from typing import NamedTuple

import numpy as np

from thresher.classifiers.users.features import EVIDENCE, NAMES
from thresher.state.arrays import Arrays, Flags, Floats, Singles
from thresher.system.kernels import kernel

_EVIDENCE = NAMES.index(EVIDENCE)
_FLOOR = np.float32(0.03)  # added before the logarithm
_REACH = 4  # in standard deviations: no one feature can make a user odder than this
_SHRINKAGE = 0.2
_SETTLED = 20  # posts


class Oddness(NamedTuple):
    """The log of the squared Mahalanobis distance over log features, less what is usual for so many posts."""

    centre: Singles
    scale: Singles
    whitening: Singles
    usual: Singles  # a and b in a + b / √posts

    @classmethod
    def fit(cls, behaviour: Singles, is_spam: Flags) -> "Oddness":
        logs, normal, posts = np.ma.masked_invalid(np.log(behaviour + _FLOOR)), ~is_spam, behaviour[:, _EVIDENCE]
        settled = normal & (posts >= min(_SETTLED, float(np.median(posts[normal]))))
        centre, spread = logs[settled].mean(axis=0).filled(0), logs.std(axis=0).filled(0)
        scale = np.where((spread > 1e-3) & (np.arange(len(NAMES)) != _EVIDENCE), 1 / np.maximum(spread, 1e-3), 0)
        unit = np.eye(len(NAMES), dtype=np.float32)
        odd = cls(centre.astype(np.float32), scale.astype(np.float32), unit, np.zeros(2, np.float32))
        rows = odd._standardised(behaviour[settled]).astype(float)
        whitening = np.linalg.cholesky(np.linalg.inv(rows.T @ rows / len(rows) + _SHRINKAGE * unit))
        odd = odd._replace(whitening=whitening.astype(np.float32))
        usual = np.linalg.lstsq(_thinness(behaviour[normal]), odd.of(behaviour[normal]))[0]
        return odd._replace(usual=usual.astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {f"odd_{name}": array for name, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Oddness":
        shapes = (len(NAMES),), (len(NAMES),), (len(NAMES), len(NAMES)), (2,)
        return cls(*(arrays[f"odd_{name}"].reshape(shape) for name, shape in zip(cls._fields, shapes, strict=True)))

    def of(self, behaviour: Singles) -> Floats:
        squares = _squared_lengths(self._standardised(behaviour), self.whitening)
        return np.log1p(squares) - (_thinness(behaviour) * self.usual).sum(axis=1)  # type: ignore[no-any-return]

    def _standardised(self, behaviour: Singles) -> Singles:
        """What is missing counts as usual."""
        rows = ((np.log(behaviour + _FLOOR) - self.centre) * self.scale).clip(-_REACH, _REACH)
        return np.where(np.isnan(rows), np.float32(0), rows)


def _thinness(behaviour: Singles) -> Floats:
    return np.column_stack([np.ones(len(behaviour)), 1 / np.sqrt(np.maximum(behaviour[:, _EVIDENCE], 1))])


@kernel
def _squared_lengths(rows: Singles, matrix: Singles) -> Floats:
    """Of `rows @ matrix`. The last bits of a product by BLAS would depend on how many rows there are."""
    squares, product = np.zeros(len(rows)), np.empty(matrix.shape[1], np.float32)
    for row in range(len(rows)):
        product[:] = 0
        for i in range(len(matrix)):
            value = rows[row, i]
            for j in range(len(product)):
                product[j] += value * matrix[i, j]
        for value in product:
            squares[row] += value * value
    return squares
