"""SSDM (Hu, Tang, Zhang and Liu, 2013): an elastic net on users' terms, smoothed over their follow graph."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from thresher.classifiers.pagerank import pagerank, shares
from thresher.state.arrays import Flags, Floats


class SSDM(ClassifierMixin, BaseEstimator):
    """Minimises ½‖M(XW − Y)‖² + l1·‖W‖₁ + (l2/2)·‖W‖² + (smoothing/2)·tr(WᵀXᵀLXW).

    X is users × terms, Y holds one-hot labels, M keeps the labelled users and L is the directed Laplacian of the
    follow graph. The class that sorts last is spam, as "spam", 1 and True do. Fitting stops once the objective is
    known to lie within `tol` of its optimum, relative. The graph shapes W, and is not needed to predict.

    >>> X = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> follows = [[0, 0, 0], [0, 0, 0], [0, 1, 0]]  # the third user, who has no label, follows the second
    >>> model = SSDM(l1=0.01).fit(X, ["normal", "spam", "normal"], graph=follows, labelled=[True, True, False])
    >>> model.predict(X).tolist()
    ['normal', 'spam', 'spam']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{name: [Interval(Real, 0, None, closed="left")] for name in ("l1", "l2", "smoothing", "tol")},
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self, l1: float = 0.1, l2: float = 0.1, smoothing: float = 1.0, tol: float = 1e-6, max_iter: int = 5000
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.smoothing = smoothing
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: ArrayLike, graph: Any = None, labelled: ArrayLike | None = None) -> "SSDM":
        """`graph[u, v]` says that u follows v. Where `labelled` is False, `y` is never looked at."""
        self._validate_params()
        X, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        known = np.ones(len(labels), bool) if labelled is None else np.asarray(labelled, bool)
        check_classification_targets(labels[known])
        self.classes_ = np.unique(labels[known])
        if len(self.classes_) < 2:
            raise ValueError("SSDM needs labelled users of two classes, and got one class or none")
        targets = (labels[:, None] == self.classes_) & known[:, None]
        coupling = sparse.diags_array(known.astype(float), format="csr")
        if graph is not None and self.smoothing:
            kept = without_faked_edges(graph, targets[:, -1], targets[:, :-1].any(axis=1))
            coupling = coupling + self.smoothing * laplacian(kept)
        weights = self._minimise(sparse.csr_array(X), targets.astype(float), coupling)
        self.coef_ = weights.T
        return self

    def _minimise(self, X: sparse.csr_array, targets: Floats, coupling: sparse.csr_array) -> Floats:
        """The smooth part is ½·tr(WᵀHW) − tr(WᵀB) + a constant. H is only ever applied, never formed."""

        def hessian(weights: Floats) -> Floats:
            return X.T @ (coupling @ (X @ weights)) + self.l2 * weights  # type: ignore[no-any-return]

        def is_optimal(weights: Floats, gradient: Floats) -> bool:
            """The least subgradient bounds the distance to the optimum, because the objective is l2-strongly convex."""
            penalty = self.l1 * np.abs(weights).sum()
            self.objective_ = float((np.vdot(weights, gradient - linear_term) + targets.sum()) / 2 + penalty)
            least = np.where(weights == 0, _soft_threshold(gradient, self.l1), gradient + self.l1 * np.sign(weights))
            return bool(np.vdot(least, least) / (2 * (self.l2 or 1e-4)) <= self.tol * max(self.objective_, 1e-3))

        linear_term = X.T @ targets
        scales = X.power(2).T @ coupling.diagonal() + (self.l2 or 1e-12)
        weights, self.n_iter_ = _fista(hessian, linear_term, scales[:, None], self.l1, is_optimal, self.max_iter)
        if self.n_iter_ == self.max_iter:
            warnings.warn("SSDM stopped at max_iter, short of its tolerance", ConvergenceWarning, stacklevel=3)
        return weights

    def decision_function(self, X: Any) -> Floats:
        """With two classes, how far the score of spam lies above the other's. With more, the score of each."""
        check_is_fitted(self)
        scores: Floats = validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_.T
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def without_faked_edges(graph: Any, spam: Flags, normal: Flags) -> sparse.csr_array:
    """The graph without edges from known spammers to known normal users, which a spammer can make at will."""
    edges = sparse.coo_array(graph, dtype=float)
    if edges.shape != (len(spam), len(spam)):
        raise ValueError(f"the graph must have a row and a column for each of the {len(spam)} users: {edges.shape}")
    if not (np.isfinite(edges.data) & (edges.data >= 0)).all():
        raise ValueError("the weights of the graph's edges must be finite and not negative")
    kept = ~(spam[edges.row] & normal[edges.col])
    return sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), shape=edges.shape)


def flows(graph: sparse.csr_array) -> sparse.csr_array:
    """n·π(u)·P(u, v): how strongly each edge ties the scores of its two users."""
    return sparse.diags_array(graph.shape[0] * pagerank(graph) * shares(graph)) @ graph


def laplacian(graph: sparse.csr_array) -> sparse.csr_array:
    """L, such that yᵀLy = ½·Σ flow(u, v)·(y[u] − y[v])². It has no negative eigenvalue."""
    directed = flows(graph)
    ties = (directed + directed.T) / 2
    return sparse.csr_array(sparse.diags_array(ties.sum(axis=1)) - ties)


def _soft_threshold(values: Floats, by: Floats | float) -> Floats:
    return values - np.minimum(np.maximum(values, -by), by)


def _fista(
    hessian: Callable[[Floats], Floats],
    linear_term: Floats,
    scales: Floats,
    l1: float,
    is_optimal: Callable[[Floats, Floats], bool],
    most_steps: int,
) -> tuple[Floats, int]:
    """Accelerated proximal gradient with backtracking, restarts, and a step for each term by its scale.

    The gradient is linear, so that at the extrapolated point is extrapolated too: a step costs one product.
    """
    weights = point = np.zeros_like(linear_term)
    gradient = point_gradient = -linear_term
    momentum = curvature = 1.0
    for steps in range(1, most_steps + 1):
        while True:
            new = _soft_threshold(point - point_gradient / (curvature * scales), l1 / (curvature * scales))
            new_gradient = hessian(new) - linear_term
            move = new - point
            bend = np.vdot(move, new_gradient - point_gradient)
            length = np.vdot(move, scales * move)
            if bend <= curvature * length or length < 1e-24:
                break
            curvature = max(1.2 * curvature, float(bend / length))
        if is_optimal(new, new_gradient):
            return new, steps
        if np.vdot(scales * move, new - weights) < 0:  # the momentum leads uphill
            momentum = 1.0
        former = momentum
        momentum = (1 + math.sqrt(1 + 4 * momentum * momentum)) / 2
        extrapolation = (former - 1) / momentum
        point = new + extrapolation * (new - weights)
        point_gradient = new_gradient + extrapolation * (new_gradient - gradient)
        weights = new
        gradient = new_gradient
    return weights, most_steps
