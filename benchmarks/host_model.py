"""Rebuild the default host model from the research data: `python -m benchmarks.host_model`.

`fold_models` gives other benchmarks one model for each fold, trained without that fold.
"""

import csv
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from benchmarks.common import DATA
from thresher.classifiers.files import ModelFile
from thresher.classifiers.folds import FOLDS
from thresher.classifiers.hosts.training.examples import HostCorpus, HostExample, gather
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.names import default_path
from thresher.ingest.files import read_records
from thresher.ingest.labelled_hosts import HostLabels
from thresher.records.pages import ParsedPage
from thresher.state.hll import hash_of
from thresher.text.urls import domain_of, host_of

WEB = DATA / "web"
LABELS = WEB / "sites" / "labels.csv"


def pages_in(paths: Iterable[Path]) -> list[ParsedPage]:
    return [record for record in read_records(paths) if isinstance(record, ParsedPage)]


@cache
def site_labels() -> HostLabels:
    return HostLabels.read(LABELS)


@cache
def site_rows() -> dict[str, dict[str, str]]:
    """All that the labels say of each recorded site."""
    return {row["id"]: row for row in csv.DictReader(LABELS.read_text().splitlines())}


@cache
def site_pages() -> list[ParsedPage]:
    return pages_in(sorted((WEB / "sites").glob("*.jsonl.xz")))


@cache
def modern_pages() -> list[ParsedPage]:
    return pages_in([WEB / "modern-pages.jsonl.xz"])


def labelled(pages: list[ParsedPage]) -> HostCorpus:
    """The recorded sites have their labels. Any other host is taken as normal."""
    labels = {host_of(page.url): "normal" for page in pages} | site_labels().labels
    return gather(pages, labels, site_labels().groups)


@cache
def corpus() -> HostCorpus:
    return labelled(site_pages() + modern_pages())


def fold_of(host: str) -> int:
    """A recorded site's given fold. Other hosts go by their domain."""
    return int(site_labels().folds.get(host, hash_of(domain_of(host)) % FOLDS))


def without_fold(fold: int) -> Iterator[HostExample]:
    return (example for example in corpus().examples if fold_of(example.host) != fold)


def fold_models(folder: Path) -> list[Path]:
    """The file of each fold's model, by fold. They are trained again only when the default model has changed."""
    folder.mkdir(parents=True, exist_ok=True)
    recipe = hashlib.sha256(ModelFile.load(default_path("host")).arrays["support_weights"].tobytes()).hexdigest()[:8]
    paths = [folder / f"hosts-{recipe}-without-{fold}.npz" for fold in range(FOLDS)]
    for fold, path in enumerate(paths):
        if not path.exists():
            print(f"Training without fold {fold}", file=sys.stderr)
            train(list(without_fold(fold)), corpus().spellings).save(path)
    return paths


if __name__ == "__main__":
    train(*corpus()).save(default_path("host"))
