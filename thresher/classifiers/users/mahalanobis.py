"""How far a user's behaviour lies from that of normal accounts, in any direction.

People are much alike and each family of bots is unusual in its own way, so this finds kinds that training never saw.
"""

from typing import NamedTuple

import numpy as np

from thresher.classifiers.users.features import EVIDENCE_COLUMN
from thresher.classifiers.users.layers import product, standardised
from thresher.state.arrays import Arrays, Flags, Floats, Singles

_FLOOR = np.float32(0.03)  # added before the logarithm
_SHRINKAGE = 0.2
_SETTLED = 20  # posts
_LEAST_SPREAD = 1e-3
_PREFIX = "odd_"  # of its arrays in a model file


class Mahalanobis(NamedTuple):
    """The log of the squared Mahalanobis distance over log features, less what is usual for so many posts."""

    centre: Singles
    scale: Singles
    whitening: Singles
    usual: Singles  # a and b in a + b / √posts

    @classmethod
    def fit(cls, behaviour: Singles, is_spam: Flags) -> "Mahalanobis":
        posts = behaviour[:, EVIDENCE_COLUMN]
        normal = ~is_spam
        settled = normal & (posts >= min(_SETTLED, float(np.median(posts[normal]))))
        logs = np.ma.masked_invalid(np.log(behaviour + _FLOOR))
        centre = logs[settled].mean(axis=0).filled(0)
        spread = logs.std(axis=0).filled(0)
        scale = np.where(spread > _LEAST_SPREAD, 1 / np.maximum(spread, _LEAST_SPREAD), 0)
        scale[EVIDENCE_COLUMN] = 0
        identity = np.eye(len(scale), dtype=np.float32)
        distance = cls(centre.astype(np.float32), scale.astype(np.float32), identity, np.zeros(2, np.float32))

        rows = distance.standardised(behaviour[settled]).astype(float)
        covariance = rows.T @ rows / len(rows) + _SHRINKAGE * identity
        whitening = np.linalg.cholesky(np.linalg.inv(covariance))
        distance = distance._replace(whitening=whitening.astype(np.float32))

        distances = distance.of(distance.standardised(behaviour[normal]), posts[normal])
        usual = np.linalg.lstsq(_basis(posts[normal]), distances)[0]
        return distance._replace(usual=usual.astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {_PREFIX + name: array for name, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "Mahalanobis":
        shapes = {"centre": features, "scale": features, "whitening": (features, features), "usual": 2}
        return cls(**{name: arrays[_PREFIX + name].reshape(shape) for name, shape in shapes.items()})

    def of(self, rows: Singles, posts: Singles) -> Floats:
        """Of rows that `standardised` gave."""
        squares = np.square(product(rows, self.whitening)).sum(axis=1)
        usual: Floats = (_basis(posts) * self.usual).sum(axis=1)
        return np.asarray(np.log1p(squares) - usual)

    def standardised(self, behaviour: Singles) -> Singles:
        return standardised(np.log(behaviour + _FLOOR), self.centre, self.scale)


def _basis(posts: Singles) -> Floats:
    return np.column_stack([np.ones(len(posts)), 1 / np.sqrt(np.maximum(posts, 1))])
