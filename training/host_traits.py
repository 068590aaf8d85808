"""Genre, topic and quality: measure them on held-out data or, with --write, train them into the package.

python -m training.host_traits [--write]
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.svm import LinearSVC

from benchmarks.common import report
from benchmarks.files import read_json_lines
from benchmarks.host_data import WEB, first_sites
from thresher.classifiers.files import ModelFile
from thresher.classifiers.folds import FOLDS
from thresher.classifiers.hosts.linear import LinearHead, LinearInput, MultiHead, SenseVocabulary
from thresher.classifiers.hosts.training.linear import Design, fit_vocabulary
from thresher.classifiers.hosts.traits import GENRE, QUALITY, SHIPPED, TOPIC, Traits, with_traits
from thresher.classifiers.metrics import auc, share
from thresher.classifiers.names import default_path
from thresher.records.pages import ParsedPage
from thresher.state.hosts import HostAggregate
from thresher.text.page import parse_html
from thresher.text.terms import tokenise
from thresher.text.urls import domain_of, host_of

TOPIC_NAMES = {  # the rest keep their own, in lower case
    "Business/Corporate": "business",
    "Computers and Technology": "technology",
    "E-Commerce": "shopping",
    "Forums": "social",  # there are only 16, and `forum` is a genre
    "Health and Fitness": "health",
    "Law and Government": "government",
    "Social Networking and Messaging": "social",
    "Streaming Services": "streaming",
}
STYLE = ("word_length", "numbers", "capitals", "sentences", "commas", "questions", "variety", "repeated_phrases")
LEAST_HOSTS = 3
SITE_PAGES = 20
SHUFFLES = (0, 2, 4)


class Sample(NamedTuple):
    """Columns of the same length."""

    hosts: np.ndarray  # of HostAggregate, and then of LinearInput
    labels: np.ndarray
    groups: np.ndarray  # each stays in one fold

    @classmethod
    def of(cls, rows: Iterable[tuple[Iterable[ParsedPage], Any, Any]]) -> "Sample":
        hosts, labels, groups = zip(*((aggregate(pages), label, group) for pages, label, group in rows), strict=True)
        return cls(np.fromiter(hosts, object), np.array(labels), np.array(groups))

    def seen(self, vocabulary: SenseVocabulary) -> "Sample":
        return self._replace(hosts=np.fromiter(map(vocabulary.transform, self.hosts), object))

    def only(self, rows: np.ndarray) -> "Sample":
        return Sample(*(column[rows] for column in self))


def aggregate(pages: Iterable[ParsedPage]) -> HostAggregate:
    host = HostAggregate()
    for page in pages:
        host.add(page, tokenise([page.title, page.text]))
    return host


def load() -> dict[str, Sample]:
    def parsed(row: dict[str, Any]) -> ParsedPage:
        return parse_html(row["url"], row["html"])

    def plain(row: dict[str, Any]) -> list[ParsedPage]:
        return [ParsedPage("http://text.test/", row["text"])]

    def domain(row: dict[str, Any]) -> str:
        return domain_of(host_of(row["url"]))

    def topic(row: dict[str, Any]) -> str:
        return TOPIC_NAMES.get(row["topic"], row["topic"].lower())

    def opening(host: str) -> Iterator[ParsedPage]:
        return map(parsed, itertools.islice(read_json_lines(WEB / "sites" / f"{host}.jsonl.xz"), SITE_PAGES))

    modern, topics, excerpts = (
        read_json_lines(WEB / f"{name}.jsonl.xz") for name in ("modern-pages", "topics", "hplt-quality")
    )
    sites = first_sites().values()
    return {
        "modern": Sample.of(([parsed(row)], row["genre"], domain(row)) for row in modern),
        "topics": Sample.of((plain(row), topic(row), domain(row)) for row in topics),
        "hplt": Sample.of((plain(row), not int(row["unnatural"]), row["lang"]) for row in excerpts),
        "sites": Sample.of((opening(row["id"]), row["label"] == "normal", int(row["fold"])) for row in sites),
    }


def fit_choice(design: Design, sample: Sample) -> LinearHead:
    svm = LinearSVC(class_weight="balanced", random_state=0).fit(design.matrix(sample.hosts), sample.labels)
    return design.head(svm.classes_, svm.coef_, svm.intercept_)


def fit_genre(vocabulary: SenseVocabulary, pages: Sample) -> LinearHead:
    return fit_choice(Design.of(vocabulary, pages.hosts, least_hosts=LEAST_HOSTS, titles=0.3, features=0.06), pages)


def fit_topic(vocabulary: SenseVocabulary, sites: Sample) -> LinearHead:
    return fit_choice(Design.of(vocabulary, sites.hosts, least_hosts=LEAST_HOSTS, idf_power=1), sites)


def fit_quality(vocabulary: SenseVocabulary, excerpts: Sample, sites: Sample, modern: Sample) -> LinearHead:
    """Good and bad excerpts weigh the same within each language, so that a language is no sign of either.

    The excerpts have no menus. Whole pages join them, or every page with a menu would read as a list of words.
    """
    weights = np.ones(len(excerpts.labels))
    usual = np.mean(~excerpts.labels)
    for language in np.unique(excerpts.groups):
        among = excerpts.groups == language
        bad = (np.sum(among & ~excerpts.labels) + 10 * usual) / (among.sum() + 10)
        weights[among & excerpts.labels] = bad / (1 - bad)
    views = np.concatenate([excerpts.hosts, sites.hosts, modern.hosts])
    good = np.concatenate([excerpts.labels, sites.labels, np.ones(len(modern.hosts), bool)])
    weights = np.concatenate([weights, np.where(sites.labels, 1, 2), np.full(len(modern.hosts), 0.06)])
    design = Design.of(vocabulary, views, least_hosts=LEAST_HOSTS, features=0.2, among=STYLE)
    learner = LogisticRegression(C=3, solver="liblinear").fit(design.matrix(views), good, weights)
    return design.head([QUALITY], learner.coef_, learner.intercept_)


def fit_traits(vocabulary: SenseVocabulary, data: dict[str, Sample]) -> MultiHead:
    quality = fit_quality(vocabulary, data["hplt"], data["sites"], data["modern"])
    genre = fit_genre(vocabulary, data["modern"])
    topic = fit_topic(vocabulary, data["topics"])
    return MultiHead(vocabulary, {GENRE: genre, TOPIC: topic, QUALITY: quality})


def scores(head: LinearHead, views: Iterable[LinearInput]) -> np.ndarray:
    return np.array([head.scores(view) for view in views])


def measure_choice(name: str, sample: Sample, fit: Callable[[Sample], LinearHead], target: str = "") -> None:
    chosen = np.zeros((len(SHUFFLES), len(sample.labels)), sample.labels.dtype)
    for row, seed in enumerate(SHUFFLES):
        for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(*sample):
            head = fit(sample.only(train))
            chosen[row, test] = head.names[scores(head, sample.hosts[test]).argmax(1)]
    right = chosen == sample.labels
    report(f"{name}: accuracy, folds by domain, mean of {len(SHUFFLES)} shuffles", right.mean(), target)
    report("  each shuffle", " ".join(f"{accuracy:.3f}" for accuracy in right.mean(1)))
    report("  the first, with its interval", str(share(right[0])))
    report("  macro F1", np.mean([f1_score(sample.labels, row, average="macro") for row in chosen]))
    report("  always the commonest name", max(Counter(sample.labels).values()) / len(sample.labels))


def measure_quality(vocabulary: SenseVocabulary, excerpts: Sample, sites: Sample, modern: Sample) -> None:
    site_folds = np.unique(sites.groups, return_inverse=True)[1]
    page_folds = np.unique(modern.groups, return_inverse=True)[1] % FOLDS
    splits = {
        "languages left out": GroupKFold(FOLDS).split(*excerpts),
        "random folds": StratifiedKFold(FOLDS, shuffle=True, random_state=2).split(excerpts.hosts, excerpts.labels),
    }
    of_excerpts, of_sites, of_pages = (np.zeros(len(sample.labels)) for sample in (excerpts, sites, modern))
    for name, split in splits.items():
        for fold, (train, test) in enumerate(split):
            rest = sites.only(site_folds != fold), modern.only(page_folds != fold)
            head = fit_quality(vocabulary, excerpts.only(train), *rest)
            of_excerpts[test] = scores(head, excerpts.hosts[test])[:, 0]
            of_sites[site_folds == fold] = scores(head, sites.hosts[site_folds == fold])[:, 0]
            of_pages[page_folds == fold] = scores(head, modern.hosts[page_folds == fold])[:, 0]
        report(f"quality: AUC on hplt, {name}", str(auc(excerpts.labels, of_excerpts)))
    report("  over 0.5: normal sites, out of fold", np.mean(of_sites[sites.labels] > 0))
    report("  over 0.5: spam sites", np.mean(of_sites[~sites.labels] > 0))
    report("  over 0.5: modern pages", np.mean(of_pages > 0))


def measure_cost(multi_head: MultiHead, hosts: Iterable[HostAggregate]) -> None:
    data = with_traits(ModelFile("host", {}, {}), [multi_head]).to_bytes()
    start = time.process_time()
    traits = Traits(ModelFile.from_bytes(data, "traits").arrays)
    loaded = time.process_time()
    verdicts = len(list(map(traits.of, hosts)))
    report(f"CPU ms for a host of {SITE_PAGES} pages", (time.process_time() - loaded) * 1000 / verdicts, "well under 1")
    report("CPU ms to load", (loaded - start) * 1000)
    report("MB in the model file", len(data) / 1e6)


def main() -> None:
    raw = load()
    vocabulary = fit_vocabulary([host for sample in raw.values() for host in sample.hosts], 5, own_words=False)
    data = {name: sample.seen(vocabulary) for name, sample in raw.items()}
    multi_head = fit_traits(vocabulary, data)
    if "--write" in sys.argv:
        with_traits(ModelFile("host", {}, {}), [multi_head]).save(SHIPPED)
        with_traits(ModelFile.load(default_path("host")), [multi_head]).save(default_path("host"))
        return
    measure_choice("genre on modern-pages", data["modern"], lambda part: fit_genre(vocabulary, part), ">= 0.85")
    measure_choice("topic on topics", data["topics"], lambda part: fit_topic(vocabulary, part))
    measure_quality(vocabulary, data["hplt"], data["sites"], data["modern"])
    measure_cost(multi_head, raw["sites"].hosts)


if __name__ == "__main__":
    main()
