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


class _Date(NamedTuple):
    """What is kept of a snapshot, by the numbers of pages: never its text."""

    words: dict[int, int]
    matches: dict[int, TermCounts]
    links: dict[int, list[int]]


def compare(query: str, before: Iterable[Version], after: Iterable[Version]) -> Comparison:
    """A change in a count x is |Δ ln(1 + x)|. Turnover is the share of a page's links, in or out, that came or went."""
    asked = np.unique(tokenise([query.replace("_", " ")]).hashes)
    if not len(asked):
        raise BadCall(f"the query {query!r} has no word in it")
    number: dict[str, int] = {}
    titles: dict[str, str] = {}
    then, now = _read(before, asked, number, titles), _read(after, asked, number, titles)
    names = list(number)
    old, new = _graph(then, len(names)), _graph(now, len(names))
    turnover = _degrees(abs(new - old)) / np.maximum(_degrees(new.maximum(old)), 1)
    changes = np.column_stack([np.abs(_log_counts(now, new) - _log_counts(then, old)), turnover])
    relevance = np.maximum(_relevance(then, asked, len(names)), _relevance(now, asked, len(names)))
    kept = np.array(sorted(then.words.keys() | now.words), int)
    pages = [names[at] for at in kept]
    return Comparison(pages, titles, old[kept][:, kept], new[kept][:, kept], relevance[kept], changes[kept])


def _read(versions: Iterable[Version], asked: Hashes, number: dict[str, int], titles: dict[str, str]) -> _Date:
    date, versions = _Date({}, {}, {}), iter(versions)
    while lot := list(itertools.islice(versions, _TOKENISED_AT_ONCE)):
        terms = tokenise([version.text for version in lot])
        found = np.isin(terms.hashes, asked)
        for version, (start, end) in zip(lot, itertools.pairwise(terms.bounds.tolist()), strict=True):
            at = number.setdefault(version.page, len(number))
            titles[version.page], date.words[at] = version.title, end - start
            date.links[at] = [number.setdefault(link, len(number)) for link in version.links if link != version.page]
            if found[start:end].any():
                hashes, counts = np.unique(terms.hashes[start:end][found[start:end]], return_counts=True)
                date.matches[at] = TermCounts(hashes, counts.astype(np.float32))
    return date


def _graph(date: _Date, nodes: int) -> sparse.csr_array:
    sources = np.repeat(list(date.links), np.fromiter(map(len, date.links.values()), int))
    return adjacency(sources, np.fromiter(itertools.chain.from_iterable(date.links.values()), np.int32), nodes)


def _log_counts(date: _Date, graph: sparse.csr_array) -> Floats:
    """Of each page's words, in-links and out-links."""
    return np.log1p(np.column_stack([_dense(date.words, graph.shape[0]), graph.sum(axis=0), graph.sum(axis=1)]))


def _degrees(graph: sparse.csr_array) -> Floats:
    return np.asarray(graph.sum(axis=0) + graph.sum(axis=1))


def _dense(values: dict[int, int] | dict[int, float], nodes: int) -> Floats:
    dense = np.zeros(nodes)
    dense[list(values)] = list(values.values())
    return dense


def _relevance(date: _Date, asked: Hashes, nodes: int) -> Floats:
    """The idf is kept above zero, since in a crawl of one topic most pages hold the query's words."""
    if not date.matches:
        return np.zeros(nodes)
    df = np.sum([np.isin(asked, match.hashes) for match in date.matches.values()], axis=0)
    idf = np.log1p((len(date.words) - df + 0.5) / (df + 0.5))
    bm25 = BM25(asked, idf, sum(date.words.values()) / len(date.words))
    scores = {at: bm25.weigh(match, date.words[at], unit=False)[1].sum() for at, match in date.matches.items()}
    return _dense(scores, nodes)
