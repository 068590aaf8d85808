"""The research data as the host benchmarks take it, and a model for each fold that was trained without that fold."""

import csv
import hashlib
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import DATA
from thresher.classifiers.folds import FOLDS
from thresher.classifiers.hosts.training.examples import HostCorpus, HostExample, latest_of
from thresher.classifiers.hosts.training.folds import host_folds
from thresher.classifiers.names import default_path
from thresher.records.pages import ParsedPage
from training.host_data import corpus_of, pages_in, read_sites
from training.hosts import train_default

WEB = DATA / "web"
# The folder in which `python -m training.host_data SPLIT --clones` has packed the sites that the research data lacks.
PACKED = (WEB / "sites", WEB / "hard-sites", Path(os.environ.get("PACKED_SITES", WEB / "more-sites")))
SITES = {site.id: site for site in read_sites()}


def site_file(host: str) -> Path | None:
    return next((file for folder in PACKED if (file := folder / f"{host}.jsonl.xz").exists()), None)


@cache
def site_pages(split: str = "train") -> list[ParsedPage]:
    return pages_in(filter(None, (site_file(site.id) for site in SITES.values() if site.split == split)))


@cache
def first_sites() -> dict[str, dict[str, str]]:
    """The rows of the set `sites` alone, with its own folds."""
    return {row["id"]: row for row in csv.DictReader((WEB / "sites" / "labels.csv").read_text().splitlines())}


@cache
def first_pages() -> list[ParsedPage]:
    return pages_in(filter(None, map(site_file, first_sites())))


@cache
def modern_pages() -> list[ParsedPage]:
    return pages_in([WEB / "modern-pages.jsonl.xz"])


def labelled(pages: list[ParsedPage]) -> HostCorpus:
    return corpus_of(pages, list(SITES.values()))


@cache
def corpus() -> HostCorpus:
    return labelled(site_pages() + modern_pages())


@cache
def folds() -> dict[str, int]:
    """Of each host of the training split. An operator's sites share one."""
    latest = latest_of(corpus().examples)
    hosts = [example.host for example in latest]
    operators = np.array([example.operator for example in latest])
    spam = np.array([example.is_spam for example in latest])
    return dict(zip(hosts, host_folds(np.array(hosts), operators, spam).tolist(), strict=True))


def without_fold(fold: int) -> Iterator[HostExample]:
    return (example for example in corpus().examples if folds()[example.host] != fold)


def fold_models(folder: Path) -> list[Path]:
    """The file of each fold's model, by fold. They are trained again only when the default model has changed."""
    folder.mkdir(parents=True, exist_ok=True)
    recipe = hashlib.sha256(default_path("host").read_bytes()).hexdigest()[:8]
    paths = [folder / f"hosts-{recipe}-without-{fold}.npz" for fold in range(FOLDS)]
    for fold, path in enumerate(paths):
        if not path.exists():
            print(f"Training without fold {fold}", file=sys.stderr)
            train_default(HostCorpus(list(without_fold(fold)), corpus().spellings)).save(path)
    return paths
