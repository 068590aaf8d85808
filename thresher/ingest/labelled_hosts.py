"""The files that host models are trained and evaluated on: pages, labels, and tables of ready-made features."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thresher.classifiers.hosts.training.examples import HostCorpus, gather
from thresher.classifiers.hosts.training.tables import FeatureTable
from thresher.errors import BadRecord, ThresherError
from thresher.files.cells import NUMBER, CellKind, Parse
from thresher.files.tables import Column, NoSuchTable, read_header
from thresher.ingest.files import read_good_records
from thresher.ingest.keyed_tables import id_column, read_keyed
from thresher.ingest.labels import read_labels
from thresher.records.pages import ParsedPage

logger = logging.getLogger(__name__)

_NOT_FEATURES = frozenset(("label", "class", "verdict", "fold", "group", "split", "note", "kind"))
_ROW_NUMBERS = re.compile(r"unnamed: \d+|index|level_\d|row(_?(id|number))?|\.\.\.\d+")  # as pandas and R name them
_MISSING = frozenset(("na", "n/a", "#n/a", "nan", "null", "none"))  # as R, Excel, pandas and SQL write it


class HostLabels(NamedTuple):
    labels: dict[str, str]
    groups: dict[str, str]  # hosts of one operator
    folds: dict[str, str]

    @classmethod
    def read(cls, path: Path, allowed: Sequence[str] = ("spam", "normal")) -> "HostLabels":
        """The columns id and label, and group and fold where the table has them."""
        labels = read_labels(path, "host", allowed)
        columns = [Column(name, required=False, nulls=True) for name in ("group", "fold")]
        try:
            rows = [row for _, row in read_keyed(path, "host", columns)]
        except NoSuchTable:  # labels with no header
            rows = []
        groups = {host: group for host, group, _ in rows if group}
        folds = {host: fold for host, _, fold in rows if fold}
        return cls(labels, groups, folds)

    def refuse_split_groups(self) -> None:
        """A model that has learnt one host of an operator knows the others, and so would be flattered."""
        fold_of: dict[str, str] = {}
        for host, fold in self.folds.items():
            if host in self.groups and (first := fold_of.setdefault(self.groups[host], fold)) != fold:
                raise BadRecord(f"the group {self.groups[host]} lies in the folds {first} and {fold}; give it one")


def is_table(path: Path) -> bool:
    """Whether a file is a table of features: one that is named as CSV or TSV, and holds no pages."""
    if {".csv", ".tsv"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:]):
        return False
    try:
        read_header(path, [Column("url"), Column("text", aliases=("html",))])
    except NoSuchTable:
        return True
    return False


def read_corpus(paths: Sequence[Path], labels: HostLabels) -> HostCorpus:
    pages = (record for record in read_good_records(paths) if isinstance(record, ParsedPage))
    corpus = gather(pages, labels.labels, labels.groups)
    if not corpus.examples:
        raise ThresherError("none of the labelled hosts has a page in these files; a label's id is a host or a URL")
    if missing := sorted(labels.labels.keys() - {example.host for example in corpus.examples}):
        logger.warning("Labelled hosts with no page in these files: %d, such as %s.", len(missing), missing[0])
    return corpus


def read_feature_table(path: Path, labels: Mapping[str, str]) -> FeatureTable:
    """The rows of the labelled hosts. Every column of numbers is a feature, except `fold`, `label` and the like."""
    ids = id_column("host")
    others = _NOT_FEATURES | {ids.name, *ids.aliases}
    names = [name for name in read_header(path, [ids]) if name.lower() not in others]
    names = [name for name in names if not _ROW_NUMBERS.fullmatch(name.lower())]
    rows: dict[str, list[float | None]] = {}
    features = [Column(name, CellKind(_fit_feature), required=False) for name in names]
    for line, (host, *values) in read_keyed(path, "host", features):
        if host in labels and rows.setdefault(host, values) != values:
            raise BadRecord(f"{path}:{line}: {host} has another row above")
    table = np.array(list(rows.values()), float).reshape(len(rows), len(names))
    filled = ~np.isnan(table).all(axis=0) | (not rows)
    if not filled.any():
        raise ThresherError(f"{path} has no column of features")
    if not filled.all():
        logger.warning("%s: left out, as they hold no number: %s.", path, ", ".join(compress(names, ~filled)))
    return FeatureTable(list(rows), list(compress(names, filled)), table[:, filled])


def _fit_feature(sample: Sequence[str]) -> Parse:
    """Numbers, some of them missing. A column of remarks, in which no cell starts as a number does, is all missing."""
    cells = [cell for cell in sample if cell and cell.lower() not in _MISSING]
    if cells and not any(cell.lstrip("+-−.,")[:1].isdigit() for cell in cells):
        return lambda cell: None
    number = NUMBER.fit(cells)
    return lambda cell: None if cell.lower() in _MISSING else number(cell)
