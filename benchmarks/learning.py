"""What a few labels add to a model that has not seen such hosts: `python -m benchmarks.learning`.

Three models are each trained on a part of the recorded sites: the English ones, half the kinds of spam, and the other
half. The rest of the sites stand for a crawl. Half its operators may be labelled, and the other half is the test.
Then the default model itself meets a web that it knows nothing of: spam of 2005, and university pages of the 1990s.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from benchmarks.common import THRESHER, report, run, scratch
from benchmarks.host_data import WEB, first_pages, first_sites, labelled, modern_pages
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.features import LEAST_TERMS
from thresher.classifiers.hosts.residual import ResidualModels
from thresher.classifiers.hosts.training.examples import HostCorpus, HostExample, gather, latest_of
from thresher.classifiers.hosts.training.fine_tuning import FineTuner
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.hosts.traits import Traits
from thresher.classifiers.names import default_path
from thresher.operations.learning import UNLABELLED
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.hll import hash_of
from thresher.state.hosts import HostAggregate
from thresher.text.urls import domain_of, host_of
from training.host_data import pages_in

Trial = tuple[str, list[float]]  # how the labels were chosen, and MEASURES

SPLITS = 8
FEW = 10  # labels
EARLY = 10  # pages
MEASURES = ("AUC", "spam found", "false alarms", f"AUC at {EARLY}", "old mistakes", "modern")

SITES = first_sites()


@cache
def corpus() -> HostCorpus:
    return labelled(first_pages() + modern_pages())


def half(name: str) -> int:
    return hash_of(name) % 2


def side(host: str) -> int:
    """Spam goes by its kind, and the rest by operator. An operator's sites follow its first."""
    first = next(row for row in SITES.values() if row["group"] == SITES[host]["group"])
    return half(first["kind" if first["label"] == "spam" else "group"])


class Hosts(NamedTuple):
    """Some hosts, with a model's log odds."""

    examples: list[HostExample]
    aggregates: list[HostAggregate]
    odds: np.ndarray
    spam: np.ndarray

    @classmethod
    def of(cls, examples: list[HostExample], model: HostModel) -> "Hosts":
        ratios = np.nan_to_num(model.log_ratios([example.aggregate for example in examples]))
        aggregates = [HostAggregate.from_bytes(example.aggregate) for example in examples]
        return cls(examples, aggregates, ratios + logit(DEFAULT_SPAM_PRIOR), np.array([e.is_spam for e in examples]))

    def tuned(self, residuals: ResidualModels) -> np.ndarray:
        return self.odds + [residuals.shift(host) for host in self.aggregates]


def latest(among: Callable[[HostExample], bool], pages: float = np.inf) -> list[HostExample]:
    """Each host as it stood after so many pages."""
    chosen = (example for example in corpus().examples if among(example) and not example.skipped)
    return latest_of(example for example in chosen if HostAggregate.from_bytes(example.aggregate).pages <= pages)


def halves(examples: list[HostExample], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The hosts that may be labelled, in a random order, and the test."""
    random = np.random.default_rng(seed)
    operators = np.array([example.operator for example in examples])
    tested = np.isin(operators, random.permutation(np.unique(operators))[::2])
    return random.permutation(np.flatnonzero(~tested)), np.flatnonzero(tested)


def choices(crawl: Hosts, shuffled: np.ndarray) -> dict[str, np.ndarray]:
    """`review` offers the hosts nearest to even odds first."""
    reviewed = shuffled[np.abs(expit(crawl.odds[shuffled]) - 0.5).argsort()]
    return {
        "no labels": shuffled[:0],
        f"{FEW} at random": shuffled[:FEW],
        f"{FEW} in review's order": reviewed[:FEW],
        f"{FEW} of spam alone": reviewed[crawl.spam[reviewed]][:FEW],
        f"{FEW} of normal alone": reviewed[~crawl.spam[reviewed]][:FEW],
        "the whole half": shuffled,
    }


def on_sites(is_known: Callable[[str], bool]) -> Iterator[Trial]:
    def is_trained_on(example: HostExample) -> bool:
        return is_known(example.host) if example.host in SITES else bool(half(example.operator))

    def is_crawled(example: HostExample) -> bool:
        return example.host in SITES and not is_trained_on(example)

    old = latest(lambda e: e.host in SITES and is_trained_on(e))
    modern = latest(lambda e: e.host not in SITES and not is_trained_on(e))
    file = train(list(filter(is_trained_on, corpus().examples)))
    return trials(file, latest(is_crawled), latest(is_crawled, EARLY), old, modern)


def on_the_old_web() -> Iterator[Trial]:
    """Each page stands for a host, and its real domain for its operator. The default has seen all the rest."""
    crawl = []
    for name, step, label in (("webb-spam", 2, "spam"), ("webkb", 20, "normal")):
        for page in pages_in([WEB / f"{name}.jsonl.xz"])[::step]:
            host = host_of(page.url)
            examples = gather([page], {host: label}, {host: domain_of(host)}).examples
            crawl += [example._replace(host=f"h{len(crawl)}.test") for example in examples]
    crawl = [example for example in crawl if HostAggregate.from_bytes(example.aggregate).length >= LEAST_TERMS]
    old = latest(lambda e: e.host in SITES)
    modern = latest(lambda e: e.host not in SITES)[::2]
    return trials(ModelFile.load(default_path("host")), crawl, crawl, old, modern)


def trials(file: ModelFile, *sets: list[HostExample]) -> Iterator[Trial]:
    model = HostModel(file)
    crawl, early, old, modern = (Hosts.of(examples, model) for examples in sets)
    for seed in range(SPLITS):
        shuffled, test = halves(crawl.examples, seed)
        sample = np.random.default_rng(seed).permutation(len(crawl.examples))[:UNLABELLED]
        for name, chosen in choices(crawl, shuffled).items():
            labels = {crawl.examples[row].host: "spam" if crawl.spam[row] else "normal" for row in chosen}
            aggregates = {crawl.examples[row].host: crawl.examples[row].aggregate for row in (*chosen, *sample)}
            tuned = FineTuner(aggregates, labels).add_residual(file, "crawl", DEFAULT_SPAM_PRIOR)[0] if labels else file
            residuals = ResidualModels(tuned.arrays)
            odds = crawl.tuned(residuals)[test]
            spam = crawl.spam[test]
            found = [roc_auc_score(spam, odds), np.mean(odds[spam] > 0), np.mean(odds[~spam] > 0)]
            kept = [np.mean((hosts.tuned(residuals) > 0) != hosts.spam) for hosts in (old, modern)]
            yield name, [*found, roc_auc_score(spam, early.tuned(residuals)[test]), *kept]


def show(title: str, *runs: Iterator[Trial]) -> None:
    results = defaultdict(list)
    for name, figures in itertools.chain(*runs):
        results[name].append(figures)
    print(f"{title:<24}" + "".join(f"{name:>14}" for name in MEASURES))
    for name, rows in results.items():
        print(f"{name:<24}" + "".join(f"{value:>14.3f}" for value in np.mean(rows, 0)))
    for name in (f"{FEW} at random", f"{FEW} in review's order"):
        gains = (np.array(results[name]) - results["no labels"]) @ [0, 1, -1, 0, 0, 0]
        counts = f"{np.sum(gains > 0)}, {np.sum(gains == 0)}, {np.sum(gains < 0)}"
        report(f"{name}: splits better, the same, worse", counts, "by spam found less false alarms")


def measure_class(kind: str) -> None:
    """A kind of site as a further class, from half the operators."""
    sites = latest(lambda e: e.host in SITES)
    modern = latest(lambda e: e.host not in SITES)[::4]
    hosts = [HostAggregate.from_bytes(example.aggregate) for example in sites + modern]
    members = np.array([SITES[example.host]["kind"] == kind for example in sites])
    rows = []
    for seed in range(SPLITS):
        labelled, test = halves(sites, seed)
        labels = {sites[row].host: kind if members[row] else "normal" for row in labelled}
        tuner = FineTuner({sites[row].host: sites[row].aggregate for row in labelled}, labels)
        traits = Traits(tuner.add_classes(ModelFile("host", {}, {}))[0].arrays)
        scores = np.array([traits.of(host)["classes"][kind] for host in hosts])
        truth = members[test]
        tested = scores[test]
        calls = [np.mean(part > 0.5) for part in (tested[truth], tested[~truth], scores[len(sites) :])]
        rows.append([roc_auc_score(truth, tested), *calls])
    shown = " ".join(f"{value:.3f}" for value in np.mean(rows, 0))
    report(f"class {kind} ({members.sum()} sites): AUC, found, false alarms, modern", shown)


def measure_commands() -> None:
    """CPU seconds, start-up included, on a data directory of all the recorded sites, every third one labelled."""
    with scratch() as folder:
        labels = folder / "labels.csv"
        model = folder / "model.npz"
        data = ("--data", folder / "data")
        labels.write_text("id,label\n" + "".join(f"{host},{SITES[host]['label']}\n" for host in list(SITES)[::3]))
        report("ingest, CPU s", run(*THRESHER, "ingest", *sorted((WEB / "sites").glob("*.xz")), *data).cpu)
        run(*THRESHER, "label", "--file", labels, *data)
        for command in (("train", "hosts", "--out"), ("model", "diff"), ("model", "use")):
            report(f"{' '.join(command[:2])}, CPU s", run(*THRESHER, *command, model, *data).cpu)


if __name__ == "__main__":
    show("sites", *map(on_sites, (lambda host: SITES[host]["lang"] == "en", side, lambda host: not side(host))))
    show("the old web", on_the_old_web())
    measure_class("casino")
    measure_class("personal")
    measure_commands()
