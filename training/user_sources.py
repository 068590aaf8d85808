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
    account_column: str  # who wrote it, if the file says
    only: str  # `column=value`, if just those rows are wanted
    label_column: str
    label: str  # the values in that column that mean spam, between bars; without a column, `spam` or `normal`
    split: str  # `test` if the benchmark holds the whole set out
    labelled_by: str
    terms: str


class Message(NamedTuple):
    text: str
    is_spam: bool
    account: str = ""


def read_sources() -> list[Source]:
    with SOURCE_LIST.open(encoding="utf-8", newline="") as file:
        return [Source(**row) for row in csv.DictReader(file)]


def messages(source: Source) -> list[Message]:
    """One for each distinct text. The repository is cloned if need be."""
    commit = Commit(cloned(source.repository, CACHE / "clones", ORIGIN), source.commit)
    content = commit.read(source.path).decode("utf-8-sig", "ignore")
    if not content:
        raise FileNotFoundError(f"{source.repository} has no {source.path} at {source.commit}")
    return distinct_messages(source, content)


def distinct_messages(source: Source, content: str) -> list[Message]:
    mended = (each._replace(text=_mended(each.text)) for each in _rows(source, content) if each.text.strip())
    return list({message.text: message for message in mended}.values())


def _rows(source: Source, content: str) -> Iterator[Message]:
    """A row with too many cells is left out."""
    if not source.text_column:
        yield from (Message(line, source.label == "spam") for line in content.splitlines())
        return
    filter_column, _, wanted = source.only.partition("=")
    names = list(filter(None, (source.text_column, source.account_column, filter_column, source.label_column)))
    columns = [Column(name, blanks=True) for name in names]
    spam_values = source.label.split("|")
    for rows in TableReader(source.path, [content.encode()], columns).batches(on_bad=lambda *_: None):
        for _, cells in rows:
            row = dict(zip(names, cells, strict=True))
            if filter_column and row[filter_column] != wanted:
                continue
            is_spam = row[source.label_column] in spam_values if source.label_column else source.label == "spam"
            yield Message(row[source.text_column] or "", is_spam, row.get(source.account_column) or "")


def _mended(text: str) -> str:
    return _MASK.sub("0", _BROKEN_LINK.sub("https://link.example/", text)).strip()
