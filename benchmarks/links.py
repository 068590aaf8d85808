"""Link scores: agreement with igraph and exact counts on Wikipedia, then a generated graph of a million hosts.

python -m benchmarks.links [agreement] [pagerank] [command] [crawl]
"""

import sys
import time
from pathlib import Path

import igraph
import msgspec
import numpy as np

from benchmarks.common import DATA, THRESHER, report, run, scratch, serving
from thresher.classifiers.links import link_scores, registers_for, supporters
from thresher.classifiers.pagerank import adjacency, pagerank
from thresher.files.tables import Column, read_table
from thresher.log import open_log
from thresher.records.links import STORED, Edge
from thresher.records.topics import EDGES, Message
from thresher.settings import Settings

HOSTS = 1_000_000
LINKS = 20_000_000


def peer_of(graph):
    return igraph.Graph(n=graph.shape[0], edges=np.column_stack(graph.nonzero()), directed=True)


def agreement():
    number = {}
    rows = read_table(DATA / "networks/wikipedia/links-2007.tsv.xz", [Column("source"), Column("target")])
    ends = [[number.setdefault(name, len(number)) for name in edge] for _, edge in rows]
    n = len(number)
    graph = adjacency(*np.transpose(ends), len(number))
    trusted = np.arange(n) % 50 == 0
    blocked = np.arange(n) % 50 == 1
    ours = dict(zip(STORED, link_scores(graph, list(number), trusted, blocked).T, strict=True))
    peer = peer_of(graph)
    expected = {
        "pagerank": peer.pagerank(),
        "trustrank": peer.personalized_pagerank(reset=trusted * 1.0),
        "distrust": peer_of(graph.T).personalized_pagerank(reset=blocked * 1.0),
    }
    for name, ranks in expected.items():
        report(f"{name}: summed difference from igraph", np.abs(ours[name] / n - ranks).sum(), "32-bit rounding")
    report("degrees that differ", int((ours["in_degree"] != peer.indegree()).sum()), "0")
    report("  and outward", int((ours["out_degree"] != peer.outdegree()).sum()), "0")
    # Nearly all pages have the same far supporters, so one set of names is one draw of the error, not thousands.
    draws = [list(supporters(graph.T.tocsr(), [name + "'" * draw for name in number])) for draw in range(30)]
    for distance, counts in enumerate(np.swapaxes(draws, 0, 1), 2):
        exact = np.array(peer.neighborhood_size(order=distance, mode="in", mindist=1))
        squares = (counts[:, exact > 0] / exact[exact > 0] - 1) ** 2
        stated = f"standard error {1.04 / registers_for(n) ** 0.5:.3f}"
        report(f"supporters within {distance}: RMS relative error, 30 renamings", np.sqrt(squares.mean()), stated)
        report("  under the pages' own names", np.sqrt(squares[0].mean()))


def generated(local, random):
    """Heavy tails at both ends. A share `local` of links stay in a community, which makes PageRank slow to settle."""
    draws = int(LINKS * 1.3)
    sources = (HOSTS * random.random(draws) ** 1.5).astype(np.int32)
    near = sources // 1000 * 1000 + (1000 * random.random(draws) ** 1.5).astype(np.int32)
    targets = np.where(random.random(draws) < local, near, (HOSTS * random.random(draws) ** 3).astype(np.int32))
    sources, targets = adjacency(sources, targets, HOSTS).nonzero()
    kept = random.permutation(np.flatnonzero(sources != targets))[:LINKS]
    shuffled = random.permutation(HOSTS)
    return adjacency(shuffled[sources[kept]], shuffled[targets[kept]], HOSTS)


def against_igraph():
    for local in (0, 0.9):
        graph = generated(local, np.random.default_rng(0))
        peer = peer_of(graph)
        pagerank(adjacency([0], [1], 2))
        start = time.process_time()
        ours = pagerank(graph)
        middle = time.process_time()
        theirs = peer.pagerank()
        seconds = middle - start, time.process_time() - middle
        report(f"{graph.nnz:,} edges, {local:.0%} local: CPU s, ours and igraph's", "{:.2f}, {:.2f}".format(*seconds))
        report("  times as fast", seconds[1] / seconds[0], ">= 1")
        report("  summed difference", np.abs(ours - theirs).sum())


def fill(data):
    graph = generated(0.9, np.random.default_rng(0))
    names = [f"www.host-{n}.example" for n in range(HOSTS)]
    with open_log(Settings(data=Path(data))) as log:
        for first in range(0, HOSTS, 5000):
            sources, targets = graph[first : first + 5000].nonzero()
            edges = [Edge(names[first + s], names[t]) for s, t in zip(sources.tolist(), targets.tolist(), strict=True)]
            log.write([Message(EDGES, msgspec.msgpack.encode(edge), edge.key) for edge in edges])


def command():
    with scratch() as folder:
        run(sys.executable, "-c", f"from benchmarks.links import fill; fill({str(folder)!r})")
        for name, first in (("trusted", 0), ("blocked", 1)):
            (folder / name).write_text("".join(f"host-{n}.example\n" for n in range(first, HOSTS, 1000)))
        lists = ("--trusted", folder / "trusted", "--blocked", folder / "blocked")
        for title in ("first, taking every edge into the view", "again"):
            cost = run(*THRESHER, "links", *lists, "--data", folder)
            report(f"`thresher links`, {title}: CPU s", cost.cpu)
            report("  peak MB", cost.peak_mb, "< 2,000")


def crawl():
    """A generated web of 1,500 linked hosts, crawled without the graph job and with it."""
    seconds = {"0": [], "60": []}
    with serving("-m", "benchmarks.crawl_scale", "serve", 1500) as env:
        for period in [*seconds] * 2:
            with scratch() as data:
                options = ("--delay", 0, "--max-pages", 15_000, "--no-steer", "--data", data)
                cost = run(
                    *THRESHER, "crawl", "http://site0.test/", *options, env=env | {"THRESHER_GRAPH_SECONDS": period}
                )
                seconds[period].append(cost.cpu)
    report(
        "a crawl of 15,000 pages, without and with the job: CPU s", "{:.1f}, {:.1f}".format(*map(min, seconds.values()))
    )


if __name__ == "__main__":
    parts = {"agreement": agreement, "pagerank": against_igraph, "command": command, "crawl": crawl}
    for part in sys.argv[1:] or parts:
        parts[part]()
