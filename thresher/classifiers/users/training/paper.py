"""The methods that the SSDM paper compares. Each learns from the labels of some users and scores all, spam above 0."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import lsqr
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from thresher.classifiers.ssdm import SSDM
from thresher.classifiers.users.training.ensemble import Network
from thresher.state.arrays import Floats, Indices

Method = Callable[[Indices], Floats]

SWEEP = (0.001, 0.01, 0.1, 1.0, 10.0)
_TOLERANCE = 1e-4
_LEAST_SQUARES_STEPS = 300
_DIRECTIONS = 200
_FACTORS = 50


class Methods:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.has_graph = bool(network.graph.nnz)
        self._content = sparse.csr_array(network.terms, dtype=float)
        constant = np.ones((network.graph.shape[0], 1))  # so that having no edge can be evidence too
        self._links = sparse.csr_array(normalize(sparse.hstack([network.graph, network.graph.T, constant])))
        self._both = sparse.hstack([self._content, self._links], format="csr") if self.has_graph else self._content

    def compared(self) -> dict[str, Method]:
        """SSDM and its three baselines, all on content and network."""
        return {
            "least squares": self._least_squares,
            "elastic net": self._elastic_net(self._both),
            "factorisation": self._factorisation,
            "SSDM": self.ssdm(),
        }

    def alone(self) -> dict[str, Method]:
        sources = {"content": self._content} | ({"network": self._links} if self.has_graph else {})
        learners = {"SVM": self._svm, "elastic net": self._elastic_net}
        return {f"{name}, {source}": learn(X) for source, X in sources.items() for name, learn in learners.items()}

    def ssdm(self, **penalties: float) -> Method:
        model = SSDM(tol=_TOLERANCE, **penalties)  # type: ignore[arg-type]
        return lambda known: self._content @ self._network.weights(known, model)

    def _signs(self, known: Indices) -> Floats:
        return np.where(self._network.is_spam[known], 1.0, -1.0)

    def _least_squares(self, known: Indices) -> Floats:
        return np.asarray(self._both @ lsqr(self._both[known], self._signs(known), iter_lim=_LEAST_SQUARES_STEPS)[0])

    def _elastic_net(self, X: sparse.csr_array) -> Method:
        return lambda known: SSDM(tol=_TOLERANCE).fit(X[known], self._signs(known)).decision_function(X)

    def _svm(self, X: sparse.csr_array) -> Method:
        X = sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)  # as it needs
        return lambda known: LinearSVC(random_state=0).fit(X[known], self._signs(known)).decision_function(X)

    @cached_property
    def _subspace(self) -> tuple[Floats, Floats]:
        """The main directions of the content, and there the form XXᵀ − L, with L the undirected Laplacian."""
        basis, strengths, _ = randomized_svd(self._content, min(_DIRECTIONS, *self._content.shape), random_state=0)
        ties = laplacian(self._network.graph.maximum(self._network.graph.T))
        return basis, np.diag(strengths**2) - basis.T @ (ties @ basis)

    def _factorisation(self, known: Indices) -> Floats:
        """Least squares on the orthonormal factors U that minimise ‖X − UV‖² + ‖Y − UB‖² + tr(UᵀLU)."""
        basis, form = self._subspace
        signs = self._signs(known)
        labels = basis[known].T @ np.column_stack([signs > 0, signs < 0])
        factors = basis @ np.linalg.eigh(form + labels @ labels.T)[1][:, -min(_FACTORS, len(known) // 2) :]
        return np.asarray(factors @ np.linalg.lstsq(factors[known], signs)[0])
