"""What steering saves and costs on the recorded sites, by real crawls. Each fold's model has never seen it.

python -m benchmarks.crawl_steering [--models FOLDER] [--priors P ...]
"""

import argparse
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np

from benchmarks.common import THRESHER, TOOLS, report, run, scratch, serving
from benchmarks.host_model import WEB, fold_models, fold_of, site_labels, site_pages
from thresher.classifiers.metrics import Estimate, bootstrap
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.points import POINTS
from thresher.text.urls import host_of

Fetches = dict[str, dict[str, float]]  # by host, when each distinct page was first served


class Fold:
    def __init__(self, stack: ExitStack, number: int, model: Path) -> None:
        self._model = model
        self._log = stack.enter_context(scratch()) / "fetched.log"
        files = [WEB / "sites" / f"{host}.jsonl.xz" for host in site_labels().labels if fold_of(host) == number]
        self._env = stack.enter_context(serving(TOOLS / "replay_web.py", "sites", *files, "--log", self._log))

    def crawl(self, *options: object, prior: float = DEFAULT_SPAM_PRIOR) -> Fetches:
        seen = self._log.stat().st_size
        env = self._env | {"THRESHER_SPAM_PRIOR": str(prior)}
        with scratch() as data:
            run(*THRESHER, "model", "use", self._model, "--data", data, env=env)
            run(*THRESHER, "crawl", "http://hub.test/", "--max-pages", 0, *options, "--data", data, env=env)
        fetches: Fetches = defaultdict(dict)
        for line in self._log.read_bytes()[seen:].decode().splitlines():
            time, status, url = line.split(" ", 2)
            if status == "200" and (parts := urlsplit(url)).path not in ("/robots.txt", "/sitemap.xml"):
                fetches[parts.hostname].setdefault(unquote(parts.path), float(time))
        return fetches


def pages_fetched(folds: list[Fold], *options: object, prior: float = DEFAULT_SPAM_PRIOR) -> Counter[str]:
    crawls = (fold.crawl("--delay", 0, *options, prior=prior) for fold in folds)
    return Counter({host: len(pages) for crawl in crawls for host, pages in crawl.items()})


def share_of(label: str, part: Counter[str], whole: Counter[str]) -> Estimate:
    """Of the pages of all sites with a label. The interval draws each operator's sites together."""
    hosts = [host for host, given in site_labels().labels.items() if given == label]
    parts, wholes = (np.array([counts[host] for host in hosts]) for counts in (part, whole))
    groups = [site_labels().groups[host] for host in hosts]
    return bootstrap(lambda weights: weights @ parts / (weights @ wholes), len(hosts), groups)


def waits(fold: Fold, delay: float) -> list[float]:
    """From the page at a scoring point to its host's next: the verdict has reached the frontier in between."""
    times = [sorted(pages.values()) for pages in fold.crawl("--delay", delay, "--max-pages-per-host", 21).values()]
    return [own[point] - own[point - 1] for own in times for point in POINTS if point < len(own)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="keep the folds' models here")
    parser.add_argument("--priors", type=float, nargs="+", default=[0.01, 0.03, 0.1, 0.3, 0.5])
    options = parser.parse_args()
    with ExitStack() as stack:
        models = fold_models(options.models or stack.enter_context(scratch()))
        folds = [Fold(stack, number, model) for number, model in enumerate(models)]
        recorded = Counter(host_of(page.url) for page in site_pages())
        unsteered = pages_fetched(folds, "--no-steer")
        report(
            "--no-steer, share of the recorded pages reached",
            (unsteered & recorded).total() / recorded.total(),
            "target ≥ .95",
        )
        for prior in options.priors:
            steered = pages_fetched(folds, prior=prior)
            shipped = prior == DEFAULT_SPAM_PRIOR
            avoided = share_of("spam", unsteered - steered, unsteered)
            kept = share_of("normal", steered, unsteered)
            report(f"spam_prior {prior}: spam pages avoided", str(avoided), "target ≥ .70" * shipped)
            report(f"spam_prior {prior}: normal pages kept", str(kept), "target ≥ .98" * shipped)
        gaps = waits(folds[0], delay=0.25)
        report(f"page to frontier at {len(gaps)} scoring points, at most, median s", float(np.median(gaps)))
        report("  the longest, s", max(gaps), "target ≤ 1")


if __name__ == "__main__":
    main()
