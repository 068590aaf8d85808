"""What steering saves and costs on the recorded sites, by real crawls. Each fold's model has never seen it.

python -m benchmarks.crawl_steering [--models FOLDER | --test-model FILE | --check] [--sets NAME ...] [--priors P ...]
"""

import argparse
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np

from benchmarks.common import THRESHER, TOOLS, report, run, scratch, serving
from benchmarks.host_data import SITES, fold_models, folds, site_file
from thresher.classifiers.metrics import Estimate, bootstrap
from thresher.classifiers.names import default_path
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.points import POINTS

LINKED_SETS = ("sites", "hard-sites", "more-sites")  # the others hold articles that no link joins

Fetches = dict[str, dict[str, float]]  # by host, when each distinct page was first served


class Fold:
    def __init__(self, stack: ExitStack, hosts: list[str], model: Path) -> None:
        self._model = model
        self._log = stack.enter_context(scratch()) / "fetched.log"
        files = filter(None, map(site_file, hosts))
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


def training_folds(stack: ExitStack, models: list[Path], sets: list[str]) -> list[Fold]:
    hosts = [host for host, site in SITES.items() if site.set in sets and host in folds()]
    return [Fold(stack, [host for host in hosts if folds()[host] == n], model) for n, model in enumerate(models)]


def pages_fetched(parts: list[Fold], *options: object, prior: float = DEFAULT_SPAM_PRIOR) -> Counter[str]:
    crawls = (fold.crawl("--delay", 0, *options, prior=prior) for fold in parts)
    return Counter({host: len(pages) for crawl in crawls for host, pages in crawl.items()})


def share_of(label: str, part: Counter[str], whole: Counter[str]) -> Estimate:
    """Of the pages of all sites with a label. The interval draws each operator's sites together."""
    hosts = [host for host in whole if host in SITES and SITES[host].label == label]
    parts, wholes = (np.array([counts[host] for host in hosts]) for counts in (part, whole))
    groups = [SITES[host].operator for host in hosts]
    return bootstrap(lambda weights: weights @ parts / (weights @ wholes), len(hosts), groups)


def waits(fold: Fold, delay: float) -> list[float]:
    """From the page at a scoring point to its host's next: the verdict has reached the frontier in between."""
    times = [sorted(pages.values()) for pages in fold.crawl("--delay", delay, "--max-pages-per-host", 21).values()]
    return [own[point] - own[point - 1] for own in times for point in POINTS if point < len(own)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="keep the folds' models here")
    parser.add_argument("--sets", nargs="+", choices=LINKED_SETS, default=["sites", "hard-sites"])
    parser.add_argument("--priors", type=float, nargs="+", default=[0.01, 0.03, 0.1, 0.3, 0.5])
    parser.add_argument("--test-model", type=Path, help="crawl the test split with this model instead")
    parser.add_argument("--check", action="store_true", help="crawl the check split with the shipped model instead")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.test_model or options.check:
            split = "check" if options.check else "test"
            hosts = [host for host, site in SITES.items() if site.split == split]
            parts = [Fold(stack, hosts, options.test_model or default_path("host"))]
        else:
            models = fold_models(options.models or stack.enter_context(scratch()))
            parts = training_folds(stack, models, options.sets)
        unsteered = pages_fetched(parts, "--no-steer")
        report("--no-steer, pages reached", unsteered.total())
        for prior in options.priors:
            steered = pages_fetched(parts, prior=prior)
            shipped = prior == DEFAULT_SPAM_PRIOR
            avoided = share_of("spam", unsteered - steered, unsteered)
            kept = share_of("normal", steered, unsteered)
            report(f"spam_prior {prior}: spam pages avoided", str(avoided), "target ≥ .78" * shipped)
            report(f"spam_prior {prior}: normal pages kept", str(kept), "target ≥ .985" * shipped)
        gaps = waits(parts[0], delay=0.25)
        report(f"page to frontier at {len(gaps)} scoring points, at most, median s", float(np.median(gaps)))
        report("  the longest, s", max(gaps), "target ≤ 1")


if __name__ == "__main__":
    main()
