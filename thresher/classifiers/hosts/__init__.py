"""The host model. Serving it needs numpy and numba alone; `training` and `evaluation` bring in scikit-learn."""

from thresher.classifiers.hosts.model import HostModel

__all__ = ["HostModel"]
