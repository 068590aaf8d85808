import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.ssdm import by_elastic_net
from thresher.classifiers.pagerank import pagerank
from thresher.classifiers.ssdm import SSDM, laplacian


@parametrize_with_checks([SSDM()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.fixture
def planted():
    """Weak terms, and a graph whose edges stay within a class."""
    random, is_spam = np.random.default_rng(0), np.arange(300) % 2 == 1
    chances = np.where(is_spam[:, None] == (np.arange(200) % 2 == 1), 0.045, 0.02)
    graph = (random.random((300, 300)) < 0.04) & (is_spam[:, None] == is_spam)
    return sparse.csr_array((random.random((300, 200)) < chances) / 2), is_spam, graph


@pytest.mark.parametrize("penalties", [{}, {"l1": 1, "smoothing": 0.1}, {"l1": 0.01, "l2": 0.01, "smoothing": 10}])
def test_it_reaches_the_optimum_of_the_equivalent_elastic_net(planted, penalties):
    model = SSDM(**penalties).fit(*planted)
    assert model.objective_ == pytest.approx(by_elastic_net(model, *planted, 1e-12)[0], rel=1e-6)


def test_the_laplacian_weighs_each_edge_by_the_walk_along_it():
    random = np.random.default_rng(0)
    graph, y = (random.random((12, 12)) < 0.15) * 1.0, random.normal(size=12)
    ranks, found = pagerank(sparse.csr_array(graph)), laplacian(sparse.csr_array(graph)).toarray()
    edges = zip(*graph.nonzero(), strict=True)
    assert y @ found @ y == pytest.approx(6 * sum(ranks[u] / graph[u].sum() * (y[u] - y[v]) ** 2 for u, v in edges))
    assert np.linalg.eigvalsh(found).min() > -1e-12


def test_the_graph_helps_where_labels_are_few(planted):
    (X, is_spam, graph), known = planted, np.arange(300) < 40
    alone, joined = (SSDM(l1=0.01).fit(X, is_spam, edges, known).score(X[40:], is_spam[40:]) for edges in (None, graph))
    assert joined > alone + 0.05


def test_spammers_gain_nothing_by_following_normal_users(planted):
    X, is_spam, graph = planted
    honest, faked, lured = graph, graph | np.outer(is_spam, ~is_spam), graph | np.outer(~is_spam, is_spam)
    honest, faked, lured = (SSDM().fit(X, is_spam, edges).coef_ for edges in (honest, faked, lured))
    assert np.array_equal(honest, faked)
    assert not np.allclose(honest, lured)


def test_the_labels_of_unlabelled_users_are_never_used(planted):
    (X, is_spam, graph), known = planted, np.arange(300) < 100
    graph = graph | np.eye(300, k=1, dtype=bool)
    true, flipped = (SSDM().fit(X, labels, graph, known).coef_ for labels in (is_spam, is_spam ^ ~known))
    assert np.array_equal(true, flipped)


def test_a_graph_of_other_users_is_refused(planted):
    X, is_spam, graph = planted
    with pytest.raises(ValueError, match="each of the 100 users"):
        SSDM().fit(X[:100], is_spam[:100], graph)
