"""Folds of hosts."""

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.folds import grouped_folds
from thresher.state.arrays import Flags, Indices


def host_folds(hosts: NDArray[np.str_], operators: NDArray[np.str_], spam: Flags) -> Indices:
    """A fold for each row, grouped by operator, or by host if a label's operators would all fall in one fold."""
    folds = grouped_folds(operators, spam)
    if len(set(folds[spam])) > 1 and len(set(folds[~spam])) > 1:
        return folds
    return grouped_folds(hosts, spam)
