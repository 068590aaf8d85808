"""The user model. Serving it needs only numpy and numba; `training` brings in scikit-learn."""

from thresher.classifiers.users.model import UserModel

__all__ = ["UserModel"]
