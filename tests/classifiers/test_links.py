import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from thresher.classifiers.links import link_scores, registers_for
from thresher.classifiers.pagerank import adjacency, pagerank
from thresher.records.links import NEUTRAL, STORED

edge_lists = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=40)


def scores_of(edges, nodes, trusted=(), blocked=()):
    seeds = (np.isin(np.arange(nodes), given) for given in (trusted, blocked))
    table = link_scores(adjacency(*np.transpose(edges), nodes), [f"h{n}.example" for n in range(nodes)], *seeds)
    return dict(zip(STORED, table.T, strict=True))


def steps_of(dense):
    leaving = dense.sum(axis=1, keepdims=True)
    return dense / np.where(leaving > 0, leaving, 1)


@given(edge_lists, st.lists(st.integers(0, 3), min_size=12, max_size=12).filter(any))
def test_pagerank_solves_its_equation_on_weighted_graphs_with_dead_ends(edges, teleport):
    weighted = sparse.csr_array((np.arange(1.0, len(edges) + 1), np.transpose(edges)), shape=(12, 12))
    exact = np.linalg.solve(np.eye(12) - 0.85 * steps_of(weighted.toarray()).T, teleport)
    assert pagerank(weighted, teleport) == pytest.approx(exact / exact.sum(), abs=1e-8)


def test_an_edge_given_twice_counts_once():
    assert adjacency([0, 0, 1], [1, 1, 0], 2).toarray().tolist() == [[0, 1], [1, 0]]


@given(edge_lists)
def test_truncated_pagerank_is_the_damped_sum_over_longer_paths(edges):
    scores, steps = scores_of(edges, 12), steps_of(adjacency(*np.transpose(edges), 12).toarray())
    arriving = np.array([np.ones(12) @ np.linalg.matrix_power(steps, length) for length in range(150)])
    scale = 12 / (0.85 ** np.arange(150) @ arriving).sum()
    for cut in range(1, 5):
        expected = scale * 0.85 ** np.arange(149 - cut) @ arriving[cut + 1 :]
        assert scores[f"truncated_{cut}"] == pytest.approx(expected, abs=1e-5)


def test_a_farm_next_door_gives_pagerank_and_no_truncated_pagerank():
    scores = scores_of([(farm, 0) for farm in range(1, 50)], 50)
    assert scores["pagerank"][0] > 20
    assert scores["truncated_1"][0] == 0


def test_supporters_are_within_the_error_of_the_sketch():
    edges = np.random.default_rng(0).integers(0, 1500, (5000, 2))
    edges = edges[edges[:, 0] != edges[:, 1]]
    scores, far = scores_of(edges, 1500), shortest_path(adjacency(*edges.T, 1500), unweighted=True)
    assert scores["in_degree"].tolist() == (far == 1).sum(axis=0).tolist()
    for distance in (2, 3, 4):
        exact = (far <= distance).sum(axis=0) - 1
        error = (scores[f"supporters_{distance}"] - exact) / np.maximum(exact, 1)
        assert np.sqrt(np.mean(error**2)) < 1.04 / registers_for(1500) ** 0.5


def test_trust_flows_along_links_and_distrust_against_them():
    scores = scores_of([(0, 1), (1, 0), (1, 2), (3, 4), (4, 5), (6, 7)], 8, trusted=[0], blocked=[4])
    assert np.flatnonzero(scores["trustrank"]).tolist() == [0, 1, 2]
    assert np.flatnonzero(scores["distrust"]).tolist() == [3, 4]
    assert np.flatnonzero(scores["taint"]).tolist() == [4, 5]
    assert scores["reciprocity"][:3].tolist() == [1, 0.5, 0]
    assert scores["promise"][2] > scores["promise"][7] >= NEUTRAL > scores["promise"][5] > scores["promise"][4]
