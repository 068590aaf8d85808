"""Label files: a table with the columns id and label."""

import unicodedata
from collections.abc import Callable, Collection

from thresher.errors import BadRecord
from thresher.files.reading import FilePath, name_of
from thresher.files.tables import Column
from thresher.ingest.keyed_tables import read_keyed
from thresher.records.verdicts import Kind

_SPELLINGS = {"spammer": "spam", "ham": "normal", "nonspam": "normal", "notspam": "normal", "legitimate": "normal"}


def read_labels(
    path: FilePath, kind: Kind | None, allowed: Collection[str] | None = ("spam", "normal")
) -> dict[str, str]:
    """Each id's label, in lower case. With `allowed=None` any label will do.

    Raises BadRecord, with the line, for a bad row and for an id that is given two labels.
    """
    labels: dict[str, str] = {}
    words = (*(allowed or ()), *_SPELLINGS)
    column = Column("label", _label_parser(allowed), ("class", "verdict"), words=words)
    for line, (id, label) in read_keyed(path, kind, [column], headerless=allowed is not None):
        if labels.setdefault(id, label) != label:
            raise BadRecord(f"{name_of(path)}:{line}: {id} is labelled {label} here, and {labels[id]} above")
    return labels


def _label_parser(allowed: Collection[str] | None) -> Callable[[str], str]:
    def parse(cell: str) -> str:
        label = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")
        label = _SPELLINGS.get(label.replace("-", "").replace("_", "").replace(" ", ""), label)
        if allowed is not None and label not in allowed:
            raise BadRecord(f"{cell[:80]!r} is not one of {', '.join(allowed)}")
        return label

    return parse
