"""Labelled messages from files in public repositories, as `user_sources.csv` lists them."""

import csv
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thresher.files.tables import Column, TableReader
from training.host_packing import ORIGIN, Commit, cloned

SOURCE_LIST = Path(__file__).with_name("user_sources.csv")
CACHE = Path(tempfile.gettempdir()) / "thresher-training"

_BROKEN_LINK = re.compile(r"\bhttps? // ?|\bhttp\b(?!:)")  # some sets drop a link's colon, or all but its scheme
_MASK = re.compile(r"\b[X-]*XX[X-]*\b")  # in place of a number


class Source(NamedTuple):
    set: str
    repository: str
    commit: str
    path: str
    text_column: str  # if empty, each line of the file is a message
    label_column: str
    label: str  # the values in that column that mean spam, between bars; without a column, `spam` or `normal`
    split: str  # `test` if the benchmark holds the whole set out
    labelled_by: str
    terms: str


def read_sources() -> list[Source]:
    with SOURCE_LIST.open(encoding="utf-8", newline="") as file:
        return [Source(**row) for row in csv.DictReader(file)]


def messages(source: Source) -> dict[str, bool]:
    """Each distinct text, and whether it is spam. The repository is cloned if need be."""
    commit = Commit(cloned(source.repository, CACHE / "clones", ORIGIN), source.commit)
    content = commit.read(source.path).decode("utf-8-sig", "ignore")
    if not content:
        raise FileNotFoundError(f"{source.repository} has no {source.path} at {source.commit}")
    return {_mended(text): is_spam for text, is_spam in _rows(source, content) if text.strip()}


def _rows(source: Source, content: str) -> Iterator[tuple[str, bool]]:
    """A row with too many cells is left out."""
    if not source.text_column:
        yield from ((line, source.label == "spam") for line in content.splitlines())
        return
    columns = [Column(name, blanks=True) for name in (source.text_column, source.label_column) if name]
    spam_values = source.label.split("|")
    for rows in TableReader(source.path, [content.encode()], columns).batches(on_bad=lambda *_: None):
        for _, (text, *label) in rows:
            yield text or "", label[0] in spam_values if label else source.label == "spam"


def _mended(text: str) -> str:
    return _MASK.sub("0", _BROKEN_LINK.sub("https://link.example/", text)).strip()
