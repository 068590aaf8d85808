"""The log odds of a forest's vote."""

import numpy as np

from thresher.state.arrays import Floats

_SMOOTHING = 0.02


def log_odds(votes: Floats) -> Floats:
    """From the share of trees that vote spam. It is smoothed, to stay finite where they all agree.

    >>> log_odds(np.array([0, 0.5, 1])).round(2).tolist()
    [-3.93, 0.0, 3.93]
    """
    return np.log((votes + _SMOOTHING) / (1 + _SMOOTHING - votes))
