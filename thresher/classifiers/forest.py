"""Decision trees as plain arrays: trained by scikit-learn, stored without pickle and served without it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thresher.errors import ThresherError
from thresher.state.arrays import Arrays, Flags, Floats, Singles
from thresher.system.kernels import kernel

_BATCH = 512  # walks that advance together


class Forest(NamedTuple):
    """The nodes of all the trees, each tree depth first, so that a node's left child is the next node."""

    roots: NDArray[np.int32]
    features: NDArray[np.int16]  # -1 at a leaf
    thresholds: Singles  # a value up to this goes left
    missing_left: Flags  # where NaN goes
    rights: NDArray[np.int32]  # how far on the right child lies
    values: Singles

    @classmethod
    def of(cls, ensemble: Any) -> "Forest":
        """From fitted extra trees or a random forest, without `max_leaf_nodes`: a regressor, or one of two classes."""
        trees = [estimator.tree_ for estimator in ensemble.estimators_]
        exact = np.concatenate([tree.threshold for tree in trees])
        rounded = exact.astype(np.float32)
        return cls(
            np.cumsum([0] + [tree.node_count for tree in trees[:-1]], dtype=np.int32),
            np.concatenate([tree.feature.clip(-1) for tree in trees]).astype(np.int16),
            np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            np.concatenate([tree.missing_go_to_left for tree in trees]).astype(np.bool_),
            np.concatenate([(t.children_right - np.arange(t.node_count)).clip(0) for t in trees]).astype(np.int32),
            np.concatenate([tree.value[:, 0, -1] for tree in trees]).astype(np.float32),
        )

    def to_arrays(self, prefix: str = "forest_") -> Arrays:
        return {prefix + name: array for name, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "forest_") -> "Forest":
        """Checks that every walk ends inside the arrays, since the kernel does not."""
        forest = cls(*(arrays[prefix + name] for name in cls._fields))
        size = len(forest.features)
        splits = np.flatnonzero(forest.features >= 0)
        if not (
            len(forest.roots)
            and all(array.shape == (size,) for array in forest[1:])
            and ((forest.roots >= 0) & (forest.roots < size)).all()
            and ((forest.rights[splits] > 0) & (splits + forest.rights[splits] < size)).all()
        ):
            raise ThresherError("the model's trees are damaged")
        return forest

    def predict(self, rows: ArrayLike) -> Floats:
        """The mean of the trees for each row: of a classifier, the probability of its second class."""
        predictions, _ = self._walk(rows, explain=False)
        return predictions

    def contributions(self, rows: ArrayLike) -> Floats:
        """How far each feature moved each row's prediction from the mean of the training data."""
        _, contributions = self._walk(rows, explain=True)
        return contributions

    def _walk(self, rows: ArrayLike, *, explain: bool) -> tuple[Floats, Floats]:
        table = np.array(rows, np.float32, order="C", ndmin=2)
        if table.size and table.shape[1] <= self.features.max():
            raise ThresherError("the model's trees ask for features that this thresher does not have")
        sums = np.zeros(len(table) if table.size else 0)
        contributions = np.zeros(table.shape if explain else (0, 0))
        _walk(*self, table, sums, contributions)
        return sums / len(self.roots), contributions / len(self.roots)


@kernel
def _walk(
    roots: NDArray[np.int32],
    features: NDArray[np.int16],
    thresholds: Singles,
    missing_left: Flags,
    rights: NDArray[np.int32],
    values: Singles,
    rows: Singles,
    sums: Floats,
    contributions: Floats,
) -> None:
    """Walks a batch of (row, tree) pairs a level at a time, so that no step branches or waits for the last.

    Many rows go through one tree together, which stays in the cache; a few go through many trees.
    """
    nodes = np.empty(_BATCH, np.uint32)  # where each walk is
    row_of = np.empty(_BATCH, np.uint32)
    walking = np.empty(_BATCH, np.uint32)  # the walks that have not reached a leaf
    for first in range(0, len(sums), _BATCH):
        size = min(_BATCH, len(sums) - first)
        for tree in range(0, len(roots), _BATCH // size):
            walks = count = 0
            for root in roots[tree : tree + _BATCH // size]:
                for row in range(first, first + size):
                    nodes[walks] = root
                    row_of[walks] = row
                    walking[count] = walks
                    walks += 1
                    count += features[root] >= 0
            while count:
                former = count
                count = 0
                for at in range(former):
                    walk = walking[np.uint32(at)]
                    node = nodes[walk]
                    feature = np.uint16(features[node])
                    value = rows[row_of[walk], feature]
                    left = (value <= thresholds[node]) | ((value != value) & missing_left[node])
                    child = np.uint32(node + 1 + ((rights[node] - 1) & (left - 1)))  # the mask is 0 to go left
                    if len(contributions):
                        contributions[row_of[walk], feature] += values[child] - values[node]
                    nodes[walk] = child
                    walking[np.uint32(count)] = walk
                    count += features[child] >= 0
            for walk in range(walks):
                sums[row_of[walk]] += values[nodes[walk]]
