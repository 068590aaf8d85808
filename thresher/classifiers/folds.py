"""Stratified, grouped folds for cross-validation."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from thresher.state.arrays import Flags, Indices
from thresher.state.hll import hash_of

FOLDS = 5


def grouped_folds(groups: ArrayLike, is_spam: Flags, count: int = FOLDS) -> Indices:
    """A fold for each row. The rows of a group stay together, and each label is spread evenly.

    The largest groups go first, each to the fold that has least of its labels. Nothing is random.

    >>> grouped_folds(list("xxyzzw"), np.array([1, 1, 1, 0, 0, 0], bool)).tolist()
    [0, 0, 1, 0, 0, 1]
    """
    names = np.asarray(groups, str)
    spam = Counter(names[is_spam].tolist())
    normal = Counter(names[~is_spam].tolist())
    sizes = spam + normal
    label_counts = np.zeros((count, 2))
    fold_of = {}
    for group in sorted(sizes, key=lambda name: (-sizes[name], hash_of(name), name)):
        labels = (spam[group], normal[group])
        fold = int((label_counts @ labels).argmin())
        fold_of[group] = fold
        label_counts[fold] += labels
    return np.array([fold_of[group] for group in names.tolist()], np.int64)
