"""How well the default host model's recipe does on hosts that it never saw: `python -m benchmarks.host_accuracy`.

With --test-model, the sites of the test split are judged by a model from `python -m training.hosts --without-test`.
With --check, those of the check split are judged by the shipped model.
Otherwise each fold of the training split is judged by a model trained on the other folds.
"""

import argparse
import random
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from benchmarks.common import report, rows, scratch
from benchmarks.host_data import SITES, WEB, fold_models, folds, labelled, modern_pages, site_pages
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.sections import SectionFinder
from thresher.classifiers.hosts.training.evaluation import HostScores, judge, steering_figures
from thresher.classifiers.metrics import auc, share
from thresher.classifiers.model import probability
from thresher.records.pages import ParsedPage
from thresher.records.verdicts import Section
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.folders import MemoryStorage
from thresher.state.host_pages import HostPages
from thresher.text.urls import host_of, origin_of

ModelOf = Callable[[str], HostModel]  # one that has not seen the host

RESEARCH_SETS = ("sites", "hard-sites", "daniel", "dragnet")
PLANTED_PAGES = 10
PLANTED_IN = "/resources/"


def area(hosts: list[HostScores], pages: int | None, features: str = "all") -> str:
    spam = [host.history.is_spam for host in hosts]
    groups = [host.operator for host in hosts]
    return str(auc(spam, [host.score(pages, features) for host in hosts], groups))


def called_spam(hosts: Iterable[HostScores]) -> str:
    return str(share([host.probability() > 0.5 for host in hosts]))


def scored(pages: list[ParsedPage], model_of: ModelOf) -> dict[str, HostScores]:
    examples = defaultdict(list)
    for example in labelled(pages).examples:
        examples[example.host].append(example)
    return {host: judge(model_of(host), own)[host] for host, own in examples.items()}


def headline(name: str, judged: dict[str, HostScores]) -> None:
    groups = defaultdict(list)
    for host, scores in judged.items():
        name_of_set = SITES[host].set if host in SITES else "modern-pages"
        groups["research" if name_of_set in RESEARCH_SETS else name_of_set].append(scores)
    if modern := groups.pop("modern-pages", None):
        report(f"{name}, modern-pages: hosts over 0.5", called_spam(modern), "≤ .01")
    for group, sites in groups.items():
        avoided, kept = steering_figures(sites)
        for measure, value, target in (
            ("AUC at 100 pages", area(sites, 100), "≥ .985"),
            ("AUC at 10 pages", area(sites, 10), "≥ .98"),
            ("spam sites over 0.5", called_spam(site for site in sites if site.history.is_spam), "≥ .88"),
            ("normal sites over 0.5", called_spam(site for site in sites if not site.history.is_spam), "≤ .025"),
            ("spam pages avoided", str(avoided.estimate), "≥ .78"),
            ("normal pages kept", str(kept.estimate), "≥ .985"),
        ):
            report(f"{name}, {group}: {measure}", value, target)


def divided(model: HostModel, pages: Iterable[ParsedPage]) -> tuple[bool, list[Section]]:
    """Whether the final verdict is spam, and its sections."""
    host = HostPages.open(MemoryStorage(), "")
    for page in pages:
        host.add(page)
    sections, rest, _ = SectionFinder(model, DEFAULT_SPAM_PRIOR, host).divide({}, final=True)
    return bool(rest and probability(model.log_ratios([rest])[0], DEFAULT_SPAM_PRIOR) > 0.5), sections


def sections(pages: list[ParsedPage], model_of: ModelOf) -> None:
    """The sites as they are, and each honest one with ten pages of a spam site in a folder."""
    sites = defaultdict(list)
    for page in pages:
        sites[host_of(page.url)].append(page)
    verdicts = {host: divided(model_of(host), own) for host, own in sites.items()}
    honest = [host for host in sites if SITES[host].label == "normal"]
    spam = [host for host in sites if SITES[host].label == "spam"]
    report("with sections: spam sites called spam", str(share([verdicts[host][0] for host in spam])))
    report("with sections: honest sites called spam", str(share([verdicts[host][0] for host in honest])))
    has_spam = [any(section.label == "spam" for section in verdicts[host][1]) for host in honest]
    report("honest sites with a spam section", str(share(has_spam)))

    chance = random.Random(0)
    found = []
    lost = []
    for host in (host for host in honest if not verdicts[host][0]):
        sources = [each for each in spam if model_of(each) is model_of(host) and len(sites[each]) > PLANTED_PAGES]
        source = chance.choice(sources)
        mixed = list(sites[host])
        for number, page in enumerate(chance.sample(sites[source], PLANTED_PAGES)):
            links = [link.replace(source, host) for link in page.links]
            planted = replace(page, url=f"https://{host}{PLANTED_IN}{number}.html", links=links)
            mixed.insert(chance.randint(1, len(mixed)), planted)
        is_spam, parts = divided(model_of(host), mixed)
        found.append(any((part.path, part.label) == (PLANTED_IN, "spam") for part in parts))
        lost.append(is_spam)
    report(f"planted folders found, of {len(found)}", str(share(found)), "≥ .8")
    report("sites lost to a planted folder", sum(lost), "0")


def with_flat_urls(page: ParsedPage) -> ParsedPage:
    home = f"{origin_of(page.url)}/"

    def flat(url: str) -> str:
        return f"{home}?p={zlib.crc32(url.encode()) % 10**6}" if url.startswith(home) else url

    return replace(page, url=flat(page.url), links=list(map(flat, page.links)))


def measure(sites: list[ParsedPage], others: list[ParsedPage], model_of: ModelOf) -> None:
    pages = sites + others
    headline("HTML", scored(pages, model_of))
    headline("text alone", scored([ParsedPage(page.url, page.text) for page in pages], model_of))
    headline("flat URLs", scored(list(map(with_flat_urls, pages)), model_of))
    sections(sites, model_of)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder that keeps the folds' models between runs")
    parser.add_argument("--test-model", type=Path, help="measure this model on the test split")
    parser.add_argument("--check", action="store_true", help="measure the shipped model on the check split")
    options = parser.parse_args()
    if options.test_model or options.check:
        model = HostModel.load(options.test_model or "default")
        measure(site_pages("check" if options.check else "test"), [], lambda _: model)
        return
    with scratch() as folder:
        models = [HostModel.load(path) for path in fold_models(options.models or folder)]
    modern = [page for page in modern_pages() if host_of(page.url) in folds()]  # the others have no content
    measure(site_pages(), modern, lambda host: models[folds()[host]])
    for row in rows("evaluate", "hosts", WEB / "uk2007-features.csv.xz"):
        target = "≥ .85" if row["features"].endswith("link + content") else ""
        report(f"uk2007, {row['features']}: AUC", "{value:.3f} ({low:.3f} to {high:.3f})".format(**row), target)


if __name__ == "__main__":
    main()
