"""Stories on two snapshots of Wikipedia: agreement with peers, links within the top 15, time, and planted stories."""

import time

import igraph
import numpy as np

from benchmarks.common import DATA, THRESHER, report, run
from thresher.analysis.stories.change import compare
from thresher.analysis.stories.rank import DAMPING, authorities, story, subgraph, weighted_links, weighted_pagerank
from thresher.analysis.stories.snapshots import Version, read_snapshot

BEFORE, AFTER, TEXT = (DATA / f"networks/wikipedia/{n}.tsv.xz" for n in ("links-2007", "links-2008", "categories"))
QUERIES = ("hurricane", "jazz music", "war", "planet", "dinosaurs", "football", "chemistry", "china", "film", "birds")
MIXES = {"relevance only": 0, "the mix": 0.5, "change only": 1}
RANKINGS = ("pagerank", "hits")


def agreement(comparisons):
    worst = np.zeros(2)
    for comparison in comparisons:
        _, graph, weights = subgraph(comparison, 0.5)
        peer = igraph.Graph.Weighted_Adjacency(weighted_links(graph, weights).toarray())
        ranks = peer.personalized_pagerank(damping=DAMPING, reset=weights, weights="weight")
        hubs = np.vstack([graph.toarray(), weights * np.sqrt(graph.nnz) / np.linalg.norm(weights)])
        dense = np.abs(np.linalg.eigh(hubs.T @ hubs)[1][:, -1])
        gaps = weighted_pagerank(graph, weights) - ranks, authorities(graph, weights) - dense / dense.sum()
        worst = np.maximum(worst, np.abs(gaps).sum(axis=1))
    report("PageRank: largest summed difference from igraph", worst[0])
    report("HITS: largest summed difference from a dense eigenvector", worst[1])


def plant(before, after, random):
    """Add a topic of 60 old pages and an event of 15, of which 6 name the topic. The rest of the change is real."""
    known = [version.page for version in after if version.links]
    old, event = [f"old{n}" for n in range(60)], [f"event{n}" for n in range(15)]

    def some(pages, count):
        return list(random.choice(pages, count, replace=False))

    first, second = [], []
    for page in old + event:
        named = page in old + event[:6]
        text = "zzyzx " * named * random.integers(1, 4) + "filler " * random.integers(5, 15)
        links = some(known, 12) + some(old, 4 if named else 0)
        first.append(Version(page, text, links))
        if page in event:
            text, links = text + "filler " * random.integers(10), links + some(event, 4) + some(known, 2)
        second.append(Version(page, text, links + some(known, random.integers(5))))
    return compare("zzyzx", before + first, after + second), set(event)


def ndcg(pages, relevant):
    gains = 1 / np.log2(np.arange(15) + 2)
    return sum(gain for gain, each in zip(gains, pages, strict=False) if each.page in relevant) / gains.sum()


def main():
    before, after = read_snapshot(BEFORE, TEXT), read_snapshot(AFTER, TEXT)
    comparisons = []
    seconds = []
    for query in ("first", *QUERIES):
        start = time.process_time()
        comparisons.append(compare(query, before, after))
        story(comparisons[-1])
        seconds.append(time.process_time() - start)
    agreement(comparisons[1:])
    planted = [plant(before, after, np.random.default_rng(seed)) for seed in range(100, 110)]
    for ranking in RANKINGS:
        for name, mix in MIXES.items():
            links = [sum(len(p.links) for p in story(each, mix=mix, ranking=ranking)) for each in comparisons[1:]]
            gains = [ndcg(story(each, mix=mix, ranking=ranking), event) for each, event in planted]
            report(f"{ranking}, {name}: links within the top 15", np.mean(links))
            report("  NDCG@15 on planted stories", np.mean(gains))
    report("the slowest query, from snapshots in memory: CPU s", max(seconds[1:]), "< 1")
    command = (*THRESHER, "stories", QUERIES[0], "--before", BEFORE, "--after", AFTER, "--text", TEXT)
    report("the whole command, with start-up and reading: CPU s", min(run(*command).cpu for _ in range(3)))


if __name__ == "__main__":
    main()
