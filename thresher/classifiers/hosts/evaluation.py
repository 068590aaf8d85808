"""How well hosts are told apart: by feature set, by pages seen, and in a steered crawl. Every score is held out."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thresher.classifiers import plots
from thresher.classifiers.hosts.examples import Corpus, Example, latest_of
from thresher.classifiers.hosts.folds import deal
from thresher.classifiers.hosts.model import HostModel
from thresher.classifiers.hosts.steering import Course
from thresher.classifiers.hosts.tables import FeatureTable, held_out_scores
from thresher.classifiers.hosts.training import LEAST_HOSTS, check_labels, train
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.metrics import Estimate, auc, bootstrap, share
from thresher.classifiers.model import Thresholds, probability
from thresher.errors import ThresherError
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.points import FINAL, POINTS
from thresher.text.urls import domain_of

PAGES_SEEN = (1, *(point for point in POINTS if point <= FINAL))
FEATURE_SETS = {  # which experts each set listens to
    "BM25": (1, 0, 0, 0),
    "text content": (0, 1, 1, 0),
    "text content + markup": (0, 1, 1, 1),
    "BM25 + text content": (1, 1, 1, 0),
}
WHOLE = "all"
_EARLY = 10
_LEAST_TO_FOLD = 2 * LEAST_HOSTS - 1


class Figure(NamedTuple):
    measure: str
    features: str
    pages: int | None  # the most of a host's pages that were seen; None for all
    estimate: Estimate

    def row(self) -> dict[str, Any]:
        return {"measure": self.measure, "features": self.features, "pages": self.pages, **self.estimate.rounded()}


class Judged(NamedTuple):
    """What a model made of one host, page count by page count."""

    operator: str
    course: Course
    thresholds: Thresholds
    by_set: list[dict[str, float]]

    def score(self, pages: int | None = None, features: str = WHOLE) -> float:
        return self.by_set[self._step(pages)][features]

    def probability(self, pages: int | None = None) -> float:
        return self.course.scores[self._step(pages)]

    def _step(self, pages: int | None) -> int:
        return -1 if pages is None else max(sum(seen <= pages for seen in self.course.pages) - 1, 0)


def judge(model: HostModel, examples: Iterable[Example], prior: float = DEFAULT_SPAM_PRIOR) -> dict[str, Judged]:
    hosts: dict[str, Judged] = {}
    for example in (example for example in examples if not example.skipped):
        found = model.assess(example.aggregate)
        if example.host not in hosts:
            hosts[example.host] = Judged(example.operator, Course(example.is_spam, [], []), model.thresholds, [])
        host = hosts[example.host]
        host.course.pages.append(found.host.pages)
        host.course.scores.append(probability(found.log_ratio, prior))
        voices = np.multiply(found.opinions, model.blends[found.reading.has_markup].weights)
        by_set = {name: float(voices @ heard) for name, heard in FEATURE_SETS.items()}
        host.by_set.append(by_set | {WHOLE: 0.0 if math.isnan(found.log_ratio) else found.log_ratio})
    return hosts


def cross_validate(
    corpus: Corpus, given: Mapping[str, str], translation: Translation | None = None, prior: float = DEFAULT_SPAM_PRIOR
) -> dict[str, Judged]:
    """Judge each fold by a model trained, inner folds and all, on the others."""
    latest = latest_of(corpus.examples)
    names = [example.host for example in latest]
    folds = _folds(names, [e.operator for e in latest], np.array([e.is_spam for e in latest], bool), given)
    fold_of = dict(zip(names, folds, strict=True))
    judged: dict[str, Judged] = {}
    for fold in np.unique(folds):
        file = train([e for e in corpus.examples if fold_of[e.host] != fold], corpus.spellings, translation)
        judged |= judge(HostModel(file), (e for e in corpus.examples if fold_of[e.host] == fold), prior)
    return judged


def _folds(hosts: list[str], operators: list[str], spam: Flags, given: Mapping[str, str]) -> Indices:
    """The given folds, or else our own."""
    check_labels(spam, _LEAST_TO_FOLD)

    def leave_enough(folds: Indices) -> bool:
        return all((label & (folds != fold)).sum() >= LEAST_HOSTS for fold in set(folds) for label in (spam, ~spam))

    if not given:
        folds = deal(np.array(hosts), np.array(operators), spam)
        return folds if leave_enough(folds) else deal(np.array(hosts), np.array(hosts), spam)
    if without := [host for host in hosts if host not in given]:
        raise ThresherError(f"{without[0]} has no fold; give one for every host or for none")
    folds = np.unique([given[host] for host in hosts], return_inverse=True)[1].astype(np.int64)
    if not leave_enough(folds):
        raise ThresherError(
            f"each fold must leave at least {LEAST_HOSTS} spam and {LEAST_HOSTS} normal hosts to train on"
        )
    return folds


def figures(hosts: Sequence[Judged]) -> Iterator[Figure]:
    spam, groups = np.array([host.course.is_spam for host in hosts], bool), [host.operator for host in hosts]
    for name in (*FEATURE_SETS, WHOLE):
        for pages in (*PAGES_SEEN, None) if name == WHOLE else (_EARLY, FINAL):
            yield Figure("AUC", name, pages, auc(spam, [host.score(pages, name) for host in hosts], groups))
    for pages in (*PAGES_SEEN, None):
        yield Figure("accuracy", WHOLE, pages, share(spam == [host.probability(pages) > 0.5 for host in hosts]))
    called = np.array([host.probability() > 0.5 for host in hosts], bool)
    yield Figure("spam hosts found", WHOLE, None, share(called[spam]))
    yield Figure("normal hosts called spam", WHOLE, None, share(called[~spam]))
    yield from steering_figures(hosts)


def steering_figures(hosts: Sequence[Judged], thresholds: Thresholds | None = None) -> Iterator[Figure]:
    totals = np.array([host.course.pages[-1] for host in hosts])
    fetched = np.array([host.course.fetched(thresholds or host.thresholds) for host in hosts])
    spam, groups = np.array([host.course.is_spam for host in hosts], bool), np.array([host.operator for host in hosts])

    def page_share(part: Indices, rows: Flags) -> Estimate:
        return bootstrap(lambda drawn: drawn @ part[rows] / (drawn @ totals[rows]), rows.sum(), groups[rows])

    yield Figure("spam pages avoided", WHOLE, None, page_share(totals - fetched, spam))
    yield Figure("normal pages kept", WHOLE, None, page_share(fetched, ~spam))


class TableScores(NamedTuple):
    spam: Flags
    operators: list[str]
    by_set: dict[str, Floats]

    def figures(self) -> list[Figure]:
        return [Figure("AUC", name, None, auc(self.spam, s, self.operators)) for name, s in self.by_set.items()]


def score_table(
    table: FeatureTable,
    labels: Mapping[str, str],
    groups: Mapping[str, str],
    folds: Mapping[str, str],
    judged: Mapping[str, Judged],
) -> TableScores:
    """Each feature set of a table of labelled hosts, and the table with the model where it has judged their pages."""
    spam = np.array([labels[host] == "spam" for host in table.hosts], bool)
    operators = [groups.get(host) or domain_of(host) for host in table.hosts]
    dealt = _folds(table.hosts, operators, spam, folds)
    sets = table.feature_sets()
    scores = {f"table: {name}": held_out_scores(table.values[:, at], spam, dealt) for name, at in sets.items()}
    if judged:
        ratios = np.array([judged[host].score() if host in judged else 0.0 for host in table.hosts])
        scores[f"{WHOLE} + table"] = ratios + list(scores.values())[-1]
    return TableScores(spam, operators, scores)


def plot(path: Path, hosts: Sequence[Judged], table: TableScores | None, found: Sequence[Figure]) -> None:
    """ROC, calibration and accuracy against pages seen for a model, and ROC for a table."""
    spam = np.array([host.course.is_spam for host in hosts], bool)
    with plots.figure(path, 3 * bool(hosts) + bool(table)) as panels:
        if table:
            plots.draw_roc(panels[-1], table.spam, table.by_set)
        if not hosts:
            return
        if 0 < spam.mean() < 1:
            plots.draw_roc(panels[0], spam, {name: [h.score(None, name) for h in hosts] for name in hosts[0].by_set[0]})
            plots.draw_calibration(panels[1], spam, [probability(host.score(), spam.mean()) for host in hosts])
        for measure in ("AUC", "accuracy"):
            estimates = [f.estimate for f in found if (f.measure, f.features) == (measure, WHOLE) and f.pages]
            plots.draw_estimates(panels[2], PAGES_SEEN, estimates, measure)
        panels[2].set(title="By pages seen", xlabel="pages", xscale="log")
        panels[2].set_xticks(PAGES_SEEN, map(str, PAGES_SEEN))
