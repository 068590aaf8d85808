"""How well hosts are told apart: by feature set, by pages seen, and in a steered crawl. Every score is held out."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thresher.classifiers import plots
from thresher.classifiers.hosts.model import HostModel
from thresher.classifiers.hosts.training.dataset import LEAST_HOSTS, check_labels
from thresher.classifiers.hosts.training.examples import HostCorpus, HostExample, latest_of
from thresher.classifiers.hosts.training.folds import host_folds
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.hosts.training.tables import FeatureTable, held_out_scores
from thresher.classifiers.hosts.training.thresholds import ScoreHistory
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.metrics import Estimate, auc, bootstrap, share
from thresher.classifiers.model import Thresholds, probability
from thresher.errors import ThresherError
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.points import FINAL, POINTS
from thresher.text.urls import domain_of

logger = logging.getLogger(__name__)

PAGES_SEEN = (1, *(point for point in POINTS if point <= FINAL))
FEATURE_SETS = {  # which of the base estimators each set uses
    "BM25": (1, 0, 0, 0, 0),
    "text content": (0, 1, 1, 0, 0),
    "text content + markup": (0, 1, 1, 1, 1),
    "BM25 + text content": (1, 1, 1, 0, 0),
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


class HostScores(NamedTuple):
    """A model's scores for one host, at each count of pages."""

    operator: str
    history: ScoreHistory
    thresholds: Thresholds
    by_set: list[dict[str, float]]

    def score(self, pages: int | None = None, features: str = WHOLE) -> float:
        return self.by_set[self._step(pages)][features]

    def probability(self, pages: int | None = None) -> float:
        return self.history.scores[self._step(pages)]

    def _step(self, pages: int | None) -> int:
        return -1 if pages is None else max(sum(seen <= pages for seen in self.history.pages) - 1, 0)


def judge(
    model: HostModel, examples: Iterable[HostExample], prior: float = DEFAULT_SPAM_PRIOR
) -> dict[str, HostScores]:
    hosts: dict[str, HostScores] = {}
    for example in examples:
        if example.skipped:
            continue
        assessment = model.assess(example.aggregate)
        if example.host not in hosts:
            history = ScoreHistory(example.is_spam, [], [])
            hosts[example.host] = HostScores(example.operator, history, model.thresholds, [])
        host = hosts[example.host]
        host.history.pages.append(assessment.host.pages)
        host.history.scores.append(probability(assessment.log_ratio, prior))
        weighted = np.multiply(assessment.base_scores, model.stackers[assessment.features.has_markup].weights)
        by_set = {name: float(weighted @ used) for name, used in FEATURE_SETS.items()}
        host.by_set.append(by_set | {WHOLE: 0.0 if math.isnan(assessment.log_ratio) else assessment.log_ratio})
    return hosts


def cross_validate(
    corpus: HostCorpus,
    given: Mapping[str, str],
    translation: Translation | None = None,
    prior: float = DEFAULT_SPAM_PRIOR,
) -> dict[str, HostScores]:
    """Judge each fold by a model trained, inner folds and all, on the others."""
    latest = latest_of(corpus.examples)
    names = [example.host for example in latest]
    operators = [example.operator for example in latest]
    spam = np.array([example.is_spam for example in latest], bool)
    folds = _folds(names, operators, spam, given)
    fold_of = dict(zip(names, folds, strict=True))
    judged: dict[str, HostScores] = {}
    for fold in np.unique(folds):
        training = [example for example in corpus.examples if fold_of[example.host] != fold]
        held_out = [example for example in corpus.examples if fold_of[example.host] == fold]
        model = HostModel(train(training, corpus.spellings, translation))
        judged |= judge(model, held_out, prior)
    return judged


def _folds(hosts: list[str], operators: list[str], spam: Flags, given: Mapping[str, str]) -> Indices:
    """The given folds, or else our own."""
    check_labels(spam, _LEAST_TO_FOLD)

    def leave_enough(folds: Indices) -> bool:
        return all((label & (folds != fold)).sum() >= LEAST_HOSTS for fold in set(folds) for label in (spam, ~spam))

    if not given:
        folds = host_folds(np.array(hosts), np.array(operators), spam)
        if not leave_enough(folds):
            folds = host_folds(np.array(hosts), np.array(hosts), spam)
        if len(set(zip(operators, folds, strict=True))) > len(set(operators)):
            logger.warning("There are too few groups to keep each in one fold, so the figures flatter the model.")
        return folds
    if without := [host for host in hosts if host not in given]:
        raise ThresherError(f"{without[0]} has no fold; give one for every host or for none")
    folds = np.unique([given[host] for host in hosts], return_inverse=True)[1].astype(np.int64)
    if not leave_enough(folds):
        raise ThresherError(
            f"each fold must leave at least {LEAST_HOSTS} spam and {LEAST_HOSTS} normal hosts to train on"
        )
    return folds


def figures(hosts: Sequence[HostScores]) -> Iterator[Figure]:
    spam = np.array([host.history.is_spam for host in hosts], bool)
    groups = [host.operator for host in hosts]
    for name in (*FEATURE_SETS, WHOLE):
        for pages in (*PAGES_SEEN, None) if name == WHOLE else (_EARLY, FINAL):
            yield Figure("AUC", name, pages, auc(spam, [host.score(pages, name) for host in hosts], groups))
    for pages in (*PAGES_SEEN, None):
        yield Figure("accuracy", WHOLE, pages, share(spam == [host.probability(pages) > 0.5 for host in hosts]))
    called = np.array([host.probability() > 0.5 for host in hosts], bool)
    yield Figure("spam hosts found", WHOLE, None, share(called[spam]))
    yield Figure("normal hosts called spam", WHOLE, None, share(called[~spam]))
    yield from steering_figures(hosts)


def steering_figures(hosts: Sequence[HostScores], thresholds: Thresholds | None = None) -> Iterator[Figure]:
    totals = np.array([host.history.pages[-1] for host in hosts])
    fetched = np.array([host.history.fetched(thresholds or host.thresholds) for host in hosts])
    spam = np.array([host.history.is_spam for host in hosts], bool)
    groups = np.array([host.operator for host in hosts])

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
    judged: Mapping[str, HostScores],
) -> TableScores:
    """Each feature set of a table of labelled hosts, and the table with the model where it has judged their pages."""
    spam = np.array([labels[host] == "spam" for host in table.hosts], bool)
    operators = [groups.get(host) or domain_of(host) for host in table.hosts]
    fold_of = _folds(table.hosts, operators, spam, folds)
    sets = table.feature_sets()
    scores = {f"table: {name}": held_out_scores(table.values[:, at], spam, fold_of) for name, at in sets.items()}
    if judged:
        ratios = np.array([judged[host].score() if host in judged else 0.0 for host in table.hosts])
        scores[f"{WHOLE} + table"] = ratios + list(scores.values())[-1]
    return TableScores(spam, operators, scores)


def plot(path: Path, hosts: Sequence[HostScores], table: TableScores | None, measured: Sequence[Figure]) -> None:
    """ROC, calibration and accuracy against pages seen for a model, and ROC for a table."""
    spam = np.array([host.history.is_spam for host in hosts], bool)
    with plots.figure(path, 3 * bool(hosts) + bool(table)) as panels:
        if table:
            plots.draw_roc(panels[-1], table.spam, table.by_set)
        if not hosts:
            return
        roc_panel, calibration_panel, pages_panel, *_ = panels
        if 0 < spam.mean() < 1:
            by_set = {name: [host.score(None, name) for host in hosts] for name in (*FEATURE_SETS, WHOLE)}
            plots.draw_roc(roc_panel, spam, by_set)
            plots.draw_calibration(calibration_panel, spam, [probability(host.score(), spam.mean()) for host in hosts])
        for measure in ("AUC", "accuracy"):
            estimates = [f.estimate for f in measured if (f.measure, f.features) == (measure, WHOLE) and f.pages]
            plots.draw_estimates(pages_panel, PAGES_SEEN, estimates, measure)
        pages_panel.set(title="By pages seen", xlabel="pages", xscale="log")
        pages_panel.set_xticks(PAGES_SEEN, map(str, PAGES_SEEN))
