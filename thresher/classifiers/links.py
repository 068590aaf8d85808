"""Link-based scores of each host. Ranks are scaled so that the average host has 1."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.classifiers.pagerank import pagerank, shares
from thresher.records.links import STORED
from thresher.state import hll
from thresher.state.arrays import Flags, Floats, Indices, Singles
from thresher.system.kernels import kernel

DISTANCE = 4
_ESTIMATE_BATCH = 256
_SKETCH_BYTES = 1 << 24

Registers = NDArray[np.uint8]


def link_scores(graph: Any, hosts: Sequence[str], trusted: Flags, blocked: Flags) -> Singles:
    """A row of the `STORED` scores for each host of an `adjacency` graph, given the seeds of trust and distrust."""
    inward = graph.T.tocsr()
    inward.data = graph.data  # all ones, and the largest array by far
    table = np.empty((len(hosts), len(STORED)), "<f4")
    column = dict(zip(STORED, table.T, strict=True))

    column["pagerank"][:] = rank = pagerank(inward.T) * len(hosts)
    for steps, rest in enumerate(truncated(inward.T, rank), 1):
        column[f"truncated_{steps}"][:] = rest
    column["trustrank"][:] = pagerank(inward.T, trusted) * len(hosts)
    column["taint"][:] = pagerank(inward.T, blocked) * len(hosts)
    column["distrust"][:] = pagerank(graph.T, blocked) * len(hosts)

    column["in_degree"][:] = np.diff(inward.indptr)
    column["out_degree"][:] = np.diff(graph.indptr)
    column["reciprocity"][:] = np.diff(graph.multiply(inward).indptr) / np.maximum(column["out_degree"], 1)
    for distance, count in enumerate(supporters(inward, hosts), 2):
        column[f"supporters_{distance}"][:] = count

    column["promise"][:] = np.select([trusted, blocked], [1, 0], _promise(column))
    return table


def truncated(graph: Any, rank: Floats) -> Iterator[Floats]:
    """PageRank in which paths of up to 1, 2, 3 and 4 links give nothing, so that a nearby link farm is no help.

    PageRank sums dᵗ·Pᵗ over all lengths t. Starting the damping after T links instead is PageRank · Pᵀ⁺¹.
    """
    passed = shares(graph)
    rank = graph.T @ (rank * passed)
    for _ in range(DISTANCE):
        rank = graph.T @ (rank * passed)
        yield rank


def registers_for(hosts: int) -> int:
    """A small graph can afford larger sketches. The standard error goes from 1.6% for 4,096 to 6.5% for 256.

    >>> registers_for(4000), registers_for(10_000), registers_for(1_000_000)
    (4096, 1024, 256)
    """
    return min(max(_SKETCH_BYTES >> hosts.bit_length(), 256), 4096)


def supporters(inward: Any, hosts: Sequence[str]) -> Iterator[Floats]:
    """About how many other hosts reach each host within 2, 3 and 4 links. Row h of `inward` holds who links to h."""
    digests = np.fromiter(map(hll.hash_of, hosts), np.int64, len(hosts))
    sketches = _sketches_of(digests, registers_for(len(hosts)))
    spare = np.empty_like(sketches)
    count = np.diff(inward.indptr).astype(float)
    growing = _further(inward, count > 0)
    for distance in range(1, DISTANCE + 1):
        _merge_inward(inward.indptr, inward.indices, sketches, spare)
        sketches, spare = spare, sketches
        if distance > 1:
            count = count.copy()
            rows = np.flatnonzero(growing)
            for batch in np.split(rows, range(_ESTIMATE_BATCH, len(rows), _ESTIMATE_BATCH)):
                count[batch] = np.maximum(count[batch], np.round(hll.estimate(sketches[batch]) - 1))
            yield count
            growing = _further(inward, growing)


def _further(inward: Any, reached: Flags) -> Flags:
    """From the ends of all paths of some length, the ends of those that are one link longer."""
    return np.asarray(inward @ reached > 0)


def _promise(column: dict[str, Singles]) -> Singles:
    """The share of the evidence that is good. Only nearness to known spam takes a host under one half."""
    good = 1 + np.log1p((column["pagerank"] + column["truncated_2"]) / 2) + np.log1p(column["trustrank"])
    bad = 1 + np.log1p(column["distrust"]) + np.log1p(column["taint"])
    return np.asarray(good / (good + bad))


_add = njit(hll.add)


@kernel
def _sketches_of(digests: Indices, registers: int) -> Registers:
    sketches = np.zeros((len(digests), registers), np.uint8)
    for host in range(len(digests)):
        _add(sketches[host], digests[host])
    return sketches


@kernel
def _merge_inward(starts: NDArray[np.int32], sources: NDArray[np.int32], sketches: Registers, out: Registers) -> None:
    for host in range(len(sketches)):
        merged = out[host]
        for i in range(len(merged)):
            merged[i] = sketches[host, i]
        for edge in range(starts[host], starts[host + 1]):
            other = sketches[sources[edge]]
            for i in range(len(merged)):
                merged[i] = max(merged[i], other[i])
