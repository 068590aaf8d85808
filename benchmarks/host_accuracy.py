"""How well the default host model's recipe does on hosts that it never saw: `python -m benchmarks.host_accuracy`."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from benchmarks.common import report, rows, scratch
from benchmarks.host_model import (
    WEB,
    corpus,
    fold_models,
    fold_of,
    labelled,
    modern_pages,
    pages_in,
    site_pages,
    site_rows,
)
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.training.evaluation import FEATURE_SETS, HostScores, judge, steering_figures
from thresher.classifiers.hosts.training.examples import HostExample, gather
from thresher.classifiers.metrics import auc, share
from thresher.classifiers.model import Thresholds
from thresher.records.pages import ParsedPage
from thresher.text.urls import host_of

SITES = site_rows()


def out_of_fold(models: list[HostModel], examples: list[HostExample]) -> dict[str, HostScores]:
    parts = (judge(model, (e for e in examples if fold_of(e.host) == fold)) for fold, model in enumerate(models))
    return {host: judged for part in parts for host, judged in part.items()}


def area(hosts: list[HostScores], pages: int | None, features: str = "all") -> str:
    spam = [host.history.is_spam for host in hosts]
    groups = [host.operator for host in hosts]
    return str(auc(spam, [host.score(pages, features) for host in hosts], groups))


def called_spam(hosts: Iterable[HostScores]) -> str:
    return str(share([host.probability() > 0.5 for host in hosts]))


def headline(name: str, judged: dict[str, HostScores], *, targets: bool) -> None:
    sites, modern = ([j for host, j in judged.items() if (host in SITES) == is_site] for is_site in (True, False))
    spam, normal = ([site for site in sites if site.history.is_spam == is_spam] for is_spam in (True, False))
    commercial = [judged[host] for host, row in SITES.items() if row["kind"] == "commercial"]
    larger = [host for host in modern if host.history.pages[-1] >= 3]
    avoided, kept = steering_figures(sites)
    for measure, value, target in (
        ("AUC at 100 pages", area(sites, 100), "≥ .97"),
        ("AUC at 10 pages", area(sites, 10), "≥ .95"),
        ("AUC at 1 page", area(sites, 1), ""),
        ("spam sites over 0.5", called_spam(spam), ""),
        ("normal sites over 0.5", called_spam(normal), ""),
        (f"{len(commercial)} commercial sites over 0.5", called_spam(commercial), ""),
        ("AUC of spam against commercial sites", area(spam + commercial, 100), ""),
        ("modern-pages hosts over 0.5", called_spam(modern), "≤ .02"),
        (f"the {len(larger)} of them with 3 pages or more", called_spam(larger), ""),
        ("AUC of spam sites' first pages against them", area(spam + modern, 1), "≥ .90"),
        ("spam pages avoided", str(avoided.estimate), "≥ .70"),
        ("normal pages kept", str(kept.estimate), "≥ .98"),
    ):
        report(f"{name}: {measure}", value, target if targets else "")


def details(sites: list[HostScores]) -> None:
    for name in FEATURE_SETS:
        for pages in (10, 100):
            report(f"{name}: AUC at {pages} pages", area(sites, pages, name))
    for sure in (0.5, 0.6, 0.7, 0.8, 0.9, 0.99):
        for figure in steering_figures(sites, Thresholds(sure_spam=sure)):
            report(f"parking at a score of {sure}: {figure.measure}", str(figure.estimate))


def other_eras() -> None:
    """The shipped model on sets that had no part in its training or its design."""
    hosts = []
    for name, label in (("webb-spam", "spam"), ("webkb", "normal")):
        pages = pages_in([WEB / f"{name}.jsonl.xz"])
        judged = judge(HostModel.load(), gather(pages, {host_of(page.url): label for page in pages}).examples).values()
        report(f"{name}: hosts over 0.5", called_spam(judged))
        hosts += judged
    report("webb-spam against webkb: AUC at 1 page", area(hosts, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder that keeps the folds' models between runs")
    with scratch() as folder:
        models = [HostModel.load(path) for path in fold_models(parser.parse_args().models or folder)]
    judged = out_of_fold(models, corpus().examples)
    headline("HTML", judged, targets=True)
    plain = [ParsedPage(page.url, page.text) for page in site_pages() + modern_pages()]
    headline("text alone", out_of_fold(models, labelled(plain).examples), targets=False)
    flat = [
        replace(page, url=f"http://{host_of(page.url)}/?page={n}")
        for n, page in enumerate(site_pages() + modern_pages())
    ]
    headline("flat URLs", out_of_fold(models, labelled(flat).examples), targets=False)
    details([judged[host] for host in SITES])
    other_eras()
    for row in rows("evaluate", "hosts", WEB / "uk2007-features.csv.xz"):
        target = "≥ .85" if row["features"].endswith("link + content") else ""
        report(f"uk2007, {row['features']}: AUC", "{value:.3f} ({low:.3f} to {high:.3f})".format(**row), target)


if __name__ == "__main__":
    main()
