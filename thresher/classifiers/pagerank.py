"""PageRank: for hosts, for trust and distrust, for stories, and as SSDM's stationary distribution.

A graph is a square sparse array whose entry (u, v) is the weight of the edge from u to v.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from thresher.state.arrays import Floats

DAMPING = 0.85
TOLERANCE = 1e-10


def adjacency(sources: ArrayLike, targets: ArrayLike, nodes: int) -> sparse.csr_array:
    """The graph of some edges between numbered nodes, each of weight 1 however often it is given."""
    ends = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    graph = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(nodes, nodes))
    return sparse.csr_array((np.ones(graph.nnz), graph.indices, graph.indptr), shape=graph.shape)


def shares(graph: Any) -> Floats:
    """One over the weight that leaves each node, and 0 where none does."""
    leaving = graph @ np.ones(graph.shape[1])
    return np.asarray(1 / np.where(leaving > 0, leaving, np.inf))


def pagerank(graph: Any, teleport: ArrayLike | None = None, damping: float = DAMPING) -> Floats:
    """Where a walker spends its time, if it follows an edge with probability `damping` and otherwise jumps.

    It jumps, from a dead end too, to a node drawn by the weights `teleport`, by default any. The result sums to 1,
    or is all zeros if the weights are. Another step would move it by less than TOLERANCE in all.

    >>> chain = adjacency([0, 1], [1, 2], 3)
    >>> pagerank(chain).round(3).tolist(), pagerank(chain, teleport=[0, 1, 0]).round(3).tolist()
    ([0.184, 0.341, 0.474], [0.0, 0.541, 0.459])
    """
    jump = np.ones(graph.shape[0]) if teleport is None else np.array(teleport, float)
    if not jump.any():
        return jump
    jump /= jump.sum()
    passed = damping * shares(graph)
    inward = graph.T
    rank = jump
    while True:
        following: Floats = inward @ (rank * passed)
        following += (1 - following.sum()) * jump
        if not np.abs(following - rank).sum() >= TOLERANCE:
            return following
        rank = following
