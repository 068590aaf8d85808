"""Dealing hosts into folds."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Flags, Indices
from thresher.state.hll import hash_of

FOLDS = 5


def deal(hosts: NDArray[np.str_], operators: NDArray[np.str_], spam: Flags) -> Indices:
    """A fold for each row. An operator's hosts stay together, and each label is spread evenly.

    Where a label has too few operators to be on both sides of a split, hosts stand in for them.

    >>> names = np.array(list("abcdef"))
    >>> deal(names, np.array(list("xxyzzw")), np.array([1, 1, 1, 0, 0, 0], bool)).tolist()
    [0, 0, 1, 0, 0, 1]
    """
    folds = _deal(operators, spam)
    return folds if min(len(set(folds[spam])), len(set(folds[~spam]))) > 1 else _deal(hosts, spam)


def _deal(groups: NDArray[np.str_], spam: Flags) -> Indices:
    """The largest groups go first, each to the fold that has least of its labels."""
    spams, normals = Counter(groups[spam].tolist()), Counter(groups[~spam].tolist())
    held, chosen = np.zeros((FOLDS, 2)), {}
    for group in sorted(spams | normals, key=lambda g: (-spams[g] - normals[g], hash_of(g), g)):
        chosen[group] = fold = int((held @ (spams[group], normals[group])).argmin())
        held[fold] += (spams[group], normals[group])
    return np.array([chosen[group] for group in groups.tolist()], np.int64)
