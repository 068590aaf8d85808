"""The files that host models are trained and evaluated on: pages, labels, and tables of ready-made features."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thresher.classifiers.hosts.examples import Corpus, gather
from thresher.classifiers.hosts.tables import FeatureTable
from thresher.errors import BadRecord, ThresherError
from thresher.ingest.files import read_good_records
from thresher.ingest.labels import id_column, read_labels
from thresher.records.pages import ParsedPage
from thresher.text.cells import NUMBER
from thresher.text.tables import Column, NoSuchTable, read_header, read_table

logger = logging.getLogger(__name__)

_NOT_FEATURES = frozenset(("label", "class", "verdict", "fold", "group", "split", "note"))


class HostLabels(NamedTuple):
    labels: dict[str, str]
    groups: dict[str, str]  # hosts of one operator
    folds: dict[str, str]

    @classmethod
    def read(cls, path: Path, allowed: Sequence[str] = ("spam", "normal")) -> "HostLabels":
        """The columns id and label, and group and fold where the table has them."""
        labels = read_labels(path, "host", allowed)
        columns = [id_column("host"), Column("group", required=False), Column("fold", required=False)]
        try:
            rows = [row for _, row in read_table(path, columns)]
        except NoSuchTable:  # labels with no header
            rows = []
        return cls(labels, {id: group for id, group, _ in rows if group}, {id: fold for id, _, fold in rows if fold})


def is_table(path: Path) -> bool:
    """Whether a file is a table of features: one that is named as CSV or TSV, and holds no pages."""
    if {".csv", ".tsv"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:]):
        return False
    try:
        read_header(path, [Column("url"), Column("text", aliases=("html",))])
    except NoSuchTable:
        return True
    return False


def read_corpus(paths: Sequence[Path], labels: HostLabels) -> Corpus:
    pages = (record for record in read_good_records(paths) if isinstance(record, ParsedPage))
    corpus = gather(pages, labels.labels, labels.groups)
    if not corpus.examples:
        raise ThresherError("none of the labelled hosts has a page in these files; a label's id is a host or a URL")
    if missing := sorted(labels.labels.keys() - {example.host for example in corpus.examples}):
        logger.warning("Labelled hosts with no page in these files: %d, such as %s.", len(missing), missing[0])
    return corpus


def read_feature_table(path: Path, labels: Mapping[str, str]) -> FeatureTable:
    """The rows of the labelled hosts. Every column but the id, label, fold, group, split and note is a number."""
    ids = id_column("host")
    others = _NOT_FEATURES | {ids.name, *ids.aliases}
    names = [name for name in read_header(path, [ids]) if name.lower() not in others]
    if not names:
        raise ThresherError(f"{path} has no column of features")
    rows: dict[str, list[float | None]] = {}
    for line, (host, *values) in read_table(path, [ids, *(Column(name, NUMBER, required=False) for name in names)]):
        if host in labels and rows.setdefault(host, values) != values:
            raise BadRecord(f"{path}:{line}: {host} has another row above")
    return FeatureTable(list(rows), names, np.array(list(rows.values()), float).reshape(len(rows), len(names)))
