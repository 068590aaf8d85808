"""How well each page matches a query, and how much it changed between two dates."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from thresher.analysis.stories.snapshots import Version
from thresher.classifiers.bm25 import BM25
from thresher.classifiers.pagerank import adjacency
from thresher.errors import BadCall
from thresher.state.arrays import Floats
from thresher.state.counts import Hashes, TermCounts
from thresher.system.arguments import checked
from thresher.text.terms import tokenise

MEASURES = ("words", "in_links", "out_links", "turnover")
_TOKENISED_AT_ONCE = 256


class Comparison(NamedTuple):
    """Every page of either date. Links to pages of neither are left out."""

    pages: list[str]
    titles: dict[str, str]
    before: sparse.csr_array
    after: sparse.csr_array
    relevance: Floats  # BM25, at the date when the page matched better
    changes: Floats  # a column for each of `MEASURES`


class _SnapshotSummary(NamedTuple):
    """What is kept of a snapshot, by the numbers of pages: never its text."""

    words: dict[int, int]
    matches: dict[int, TermCounts]
    links: dict[int, list[int]]


@checked
def compare(query: str, before: Iterable[Version], after: Iterable[Version]) -> Comparison:
    """A change in a count x is |Δ ln(1 + x)|. Turnover is the share of a page's links, in or out, that came or went."""
    query_terms = np.unique(tokenise([query.replace("_", " ")]).hashes)
    if not len(query_terms):
        raise BadCall(f"the query {query!r} has no word in it")
    number: dict[str, int] = {}
    titles: dict[str, str] = {}
    then = _read(before, query_terms, number, titles)
    now = _read(after, query_terms, number, titles)
    names = list(number)
    old = _graph(then, len(names))
    new = _graph(now, len(names))
    turnover = _degrees(abs(new - old)) / np.maximum(_degrees(new.maximum(old)), 1)
    changes = np.column_stack([np.abs(_log_counts(now, new) - _log_counts(then, old)), turnover])
    relevance = np.maximum(_relevance(then, query_terms, len(names)), _relevance(now, query_terms, len(names)))
    kept = np.array(sorted(then.words.keys() | now.words), int)
    pages = [names[at] for at in kept]
    return Comparison(pages, titles, old[kept][:, kept], new[kept][:, kept], relevance[kept], changes[kept])


def _read(
    versions: Iterable[Version], query_terms: Hashes, number: dict[str, int], titles: dict[str, str]
) -> _SnapshotSummary:
    summary = _SnapshotSummary({}, {}, {})
    versions = iter(versions)
    while batch := list(itertools.islice(versions, _TOKENISED_AT_ONCE)):
        terms = tokenise([version.text for version in batch])
        found = np.isin(terms.hashes, query_terms)
        for version, (start, end) in zip(batch, itertools.pairwise(terms.bounds.tolist()), strict=True):
            at = number.setdefault(version.page, len(number))
            titles[version.page] = version.title
            summary.words[at] = end - start
            links = (link for link in version.links if link != version.page)
            summary.links[at] = [number.setdefault(link, len(number)) for link in links]
            if found[start:end].any():
                hashes, counts = np.unique(terms.hashes[start:end][found[start:end]], return_counts=True)
                summary.matches[at] = TermCounts(hashes, counts.astype(np.float32))
    return summary


def _graph(summary: _SnapshotSummary, nodes: int) -> sparse.csr_array:
    sources = np.repeat(list(summary.links), np.fromiter(map(len, summary.links.values()), int))
    targets = np.fromiter(itertools.chain.from_iterable(summary.links.values()), np.int32)
    return adjacency(sources, targets, nodes)


def _log_counts(summary: _SnapshotSummary, graph: sparse.csr_array) -> Floats:
    """Of each page's words, in-links and out-links."""
    return np.log1p(np.column_stack([_dense(summary.words, graph.shape[0]), graph.sum(axis=0), graph.sum(axis=1)]))


def _degrees(graph: sparse.csr_array) -> Floats:
    return np.asarray(graph.sum(axis=0) + graph.sum(axis=1))


def _dense(values: dict[int, int] | dict[int, float], nodes: int) -> Floats:
    dense = np.zeros(nodes)
    dense[list(values)] = list(values.values())
    return dense


def _relevance(summary: _SnapshotSummary, query_terms: Hashes, nodes: int) -> Floats:
    """The idf is kept above zero, since in a crawl of one topic most pages hold the query's words."""
    if not summary.matches:
        return np.zeros(nodes)
    df = np.sum([np.isin(query_terms, match.hashes) for match in summary.matches.values()], axis=0)
    idf = np.log1p((len(summary.words) - df + 0.5) / (df + 0.5))
    bm25 = BM25(query_terms, idf, sum(summary.words.values()) / len(summary.words))
    scores = {}
    for at, match in summary.matches.items():
        _, weights = bm25.weigh(match, summary.words[at], unit=False)
        scores[at] = weights.sum()
    return _dense(scores, nodes)
