"""SSDM against scikit-learn's elastic net on the equivalent problem, and what the follow graph adds.

python -m benchmarks.ssdm
"""

import json
import sys
import time

import numpy as np
from scipy import sparse
from sklearn.linear_model import ElasticNet
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from benchmarks.common import DATA, report, run
from thresher.classifiers.pagerank import adjacency
from thresher.classifiers.ssdm import SSDM, flows, without_faked_edges
from thresher.classifiers.users.training.corpus import count
from thresher.classifiers.users.training.ensemble import LEAST_LABELS, Network
from thresher.classifiers.users.training.evaluation import splits
from thresher.classifiers.users.training.paper import Methods
from thresher.ingest.files import read_records
from thresher.ingest.labels import read_labels

USERS = 100_000
EDGES = 1_000_000
TERMS = 20_000
TERMS_A_USER = 40


def by_elastic_net(model: SSDM, X, is_spam, graph, tol: float) -> tuple[float, float]:
    """The objective that scikit-learn reaches on X with a row more for each edge, and the CPU seconds of its fit."""
    edges = flows(without_faked_edges(graph, is_spam, ~is_spam)).tocoo()
    gaps = sparse.diags_array(np.sqrt(model.smoothing * edges.data / 2)) @ (X[edges.row] - X[edges.col])
    rows = sparse.vstack([X, gaps], format="csc")
    rows.indices = rows.indices.astype(np.int32)
    rows.indptr = rows.indptr.astype(np.int32)
    targets = np.vstack([np.column_stack([~is_spam, is_spam]), np.zeros((edges.nnz, 2))])
    penalty = model.l1 + model.l2
    start = time.process_time()
    net = ElasticNet(
        penalty / rows.shape[0], l1_ratio=model.l1 / penalty, fit_intercept=False, tol=tol, max_iter=50_000
    )
    W = net.fit(rows, targets).coef_.T
    seconds = time.process_time() - start
    return ((rows @ W - targets) ** 2).sum() / 2 + model.l1 * abs(W).sum() + model.l2 * (W**2).sum() / 2, seconds


def on_cresci() -> None:
    folder = DATA / "posts" / "cresci15"
    labels = read_labels(folder / "labels.csv", "user")
    corpus = count(read_records([folder / "posts.jsonl.xz", folder / "follows.jsonl.xz"]), labels)
    labels = corpus.usable(labels, LEAST_LABELS)
    network = Network.of(corpus, labels)
    X = network.terms.astype(float)
    is_spam = network.is_spam
    model = SSDM().fit(X, is_spam, network.graph)
    optimum, _ = by_elastic_net(model, X, is_spam, network.graph, 1e-10)
    report("cresci15: distance from the optimum, relative", abs(model.objective_ / optimum - 1), "≤ 1e-6")
    methods = Methods(network)
    folds = splits(labels, {})
    scores = {}
    for smoothing in (0, 0.1, 1):
        called = [methods.ssdm(smoothing=smoothing)(known)[tested] > 0 for known, tested in folds]
        scores[smoothing] = f1_score(np.concatenate([is_spam[tested] for _, tested in folds]), np.concatenate(called))
        report(f"cresci15: F1 over five folds, smoothing {smoothing}", scores[smoothing])
    report("cresci15: F1 that the graph adds at the default smoothing", scores[1] - scores[0], "≥ .02")


def generated():
    """Terms and followers by Zipf's law. Spammers favour other terms, and most edges stay within a class."""
    random = np.random.default_rng(0)
    is_spam = np.arange(USERS) % 2 == 1
    owners = np.repeat(np.arange(USERS), TERMS_A_USER)
    terms = (TERMS ** random.random(len(owners))).astype(int)
    terms = np.where(is_spam[owners] & (random.random(len(owners)) < 0.1), terms * 7 % TERMS, terms)
    sources = random.integers(USERS, size=EDGES)
    targets = (USERS * random.random(EDGES) ** 2).astype(int)
    targets = np.where(random.random(EDGES) < 0.8, targets // 2 * 2 + sources % 2, targets)
    X = normalize(sparse.csr_array((np.ones(len(owners)), (owners, terms)), shape=(USERS, TERMS)).log1p())
    return sparse.csr_array(X), is_spam, adjacency(sources, targets, USERS)


def solve(solver: str) -> tuple[float, float]:
    problem = generated()
    if solver == "scikit-learn":
        return by_elastic_net(SSDM(), *problem, 1e-4)
    start = time.process_time()
    return SSDM().fit(*problem).objective_, time.process_time() - start


def at_scale() -> None:
    costs = [run(sys.executable, "-m", "benchmarks.ssdm", solver) for solver in ("SSDM", "scikit-learn")]
    (objective, seconds), (their_objective, their_seconds) = (json.loads(cost.stdout) for cost in costs)
    name = f"{USERS:,} users, {EDGES:,} edges"
    report(f"{name}: objective over scikit-learn's, less 1", objective / their_objective - 1, "≤ 1e-6")
    report(f"{name}: CPU seconds, SSDM and scikit-learn", f"{seconds:.1f}, {their_seconds:.1f}")
    report(f"{name}: times as fast", their_seconds / seconds, "≥ 2")
    report(f"{name}: peak MB, SSDM and scikit-learn", f"{costs[0].peak_mb:,.0f}, {costs[1].peak_mb:,.0f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(solve(sys.argv[1])))
    else:
        on_cresci()
        at_scale()
