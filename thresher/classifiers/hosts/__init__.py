"""The host model. Scoring needs only numpy and numba; the `training` package brings in scikit-learn."""

from thresher.classifiers.hosts.model import HostModel

__all__ = ["HostModel"]
