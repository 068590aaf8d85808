"""From a comparison to a story: seed with the best matches, spread along what changed, and rank that subgraph."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from thresher.analysis.stories.change import MEASURES, Comparison
from thresher.classifiers.pagerank import TOLERANCE, pagerank, shares
from thresher.errors import BadCall
from thresher.state.arrays import Floats, Indices
from thresher.system.arguments import checked

SEEDS = 100
SUBGRAPH = 1000
DAMPING = 0.5  # short walks stay on the story
_HOPS = 2
_MAX_ITERATIONS = 1000

Ranking = Literal["pagerank", "hits"]


class StoryPage(NamedTuple):
    page: str
    title: str
    score: float
    relevance: float
    change: float  # the sum of `changes`
    changes: dict[str, float]
    links: dict[str, str]  # to the story's other pages: each "added", "removed" or "kept"


class Subgraph(NamedTuple):
    nodes: Indices
    graph: sparse.csr_array  # the links of both dates
    weights: Floats  # what the ranking is personalised on; they sum to 1


@checked
def story(comparison: Comparison, *, mix: float = 0.5, ranking: Ranking = "pagerank", top: int = 15) -> list[StoryPage]:
    """The top pages, best first. A `mix` of 0 goes by relevance alone, and 1 by change alone."""
    if not 0 <= mix <= 1:
        raise BadCall(f"mix must lie between 0 and 1, not {mix}")
    if top < 1:
        raise BadCall(f"top must be at least 1, not {top}")
    if not comparison.relevance.any():
        return []
    nodes, graph, weights = subgraph(comparison, mix)
    scores = (weighted_pagerank if ranking == "pagerank" else authorities)(graph, weights)
    best = _highest(scores, top)
    shown = nodes[best]
    return [
        StoryPage(
            page=comparison.pages[at],
            title=comparison.titles[comparison.pages[at]],
            score=float(score),
            relevance=float(comparison.relevance[at]),
            change=float(comparison.changes[at].sum()),
            changes=dict(zip(MEASURES, comparison.changes[at].tolist(), strict=True)),
            links=links,
        )
        for at, score, links in zip(shown, scores[best], _links_among(comparison, shown), strict=True)
    ]


def _links_among(comparison: Comparison, shown: Indices) -> Iterator[dict[str, str]]:
    statuses = {1: "removed", 2: "added", 3: "kept"}
    table = (comparison.before + 2 * comparison.after)[shown][:, shown].tolil()
    for targets, codes in zip(table.rows, table.data, strict=True):
        yield {comparison.pages[shown[target]]: statuses[code] for target, code in zip(targets, codes, strict=True)}


def subgraph(comparison: Comparison, mix: float) -> Subgraph:
    """The seeds, and the changed pages that a short walk from them reaches most. A changed link counts double.

    A page's change counts by its nearness to the seeds, so that what is in flux for other reasons stays out.
    """
    relevance = comparison.relevance
    seeds = _highest(relevance, SEEDS)
    change = comparison.changes.sum(axis=1)
    links = comparison.before.maximum(comparison.after)
    paths = links + abs(comparison.after - comparison.before)
    paths += paths.T
    nearness = np.zeros(len(change))
    walk = np.zeros(len(change))
    walk[seeds] = relevance[seeds]
    for _ in range(_HOPS + 1):
        nearness += walk
        walk = paths @ (walk * shares(paths))
    near_change = change * nearness / (paths.sum(axis=1) + 1)  # per link, or the hubs would be near to everything
    others = near_change.copy()
    others[seeds] = 0
    nodes = np.concatenate([seeds, _highest(others, SUBGRAPH - len(seeds))])
    weights = (1 - mix) * _normalised(relevance[nodes]) + mix * _normalised(near_change[nodes])
    return Subgraph(nodes, links[nodes][:, nodes], _normalised(weights if weights.any() else relevance[nodes]))


def weighted_links(graph: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    """Each link weighs what its target does. Otherwise a walk drains into the same few hubs, whatever the query."""
    return sparse.csr_array(graph * weights)


def weighted_pagerank(graph: sparse.csr_array, weights: Floats) -> Floats:
    """Personalised PageRank, in which the weights bias the choice of links as well as the jumps."""
    return pagerank(weighted_links(graph, weights), weights, DAMPING)


def authorities(graph: sparse.csr_array, weights: Floats) -> Floats:
    """HITS, with one more hub that links to each node by its weight. It counts as much as all other links together.

    >>> authorities(sparse.csr_array([[0.0, 1, 1], [0, 0, 0], [0, 0, 0]]), np.array([0, 1.0, 0])).round(3).tolist()
    [0.0, 0.707, 0.293]
    """
    supersource = weights * np.sqrt(max(graph.nnz, 1) / (weights @ weights))
    hubs = sparse.vstack([graph, sparse.csr_array(supersource[None])], format="csr")
    scores = weights
    for _ in range(_MAX_ITERATIONS):
        previous = scores
        scores = _normalised(hubs.T @ (hubs @ scores))
        if np.abs(scores - previous).sum() < TOLERANCE:
            break
    return scores


def _highest(values: Floats, count: int) -> Indices:
    order = np.argsort(-values, kind="stable")[:count]
    return order[values[order] > 0]


def _normalised(values: Floats) -> Floats:
    return values / (values.sum() or 1)
