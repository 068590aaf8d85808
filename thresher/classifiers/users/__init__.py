"""The user model. Serving it needs only numpy and numba; `training` and `evaluation` bring in scikit-learn."""

from thresher.classifiers.users.model import UserModel

__all__ = ["UserModel"]
