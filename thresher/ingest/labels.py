"""Label files: a table with the columns id and label."""

import itertools
import unicodedata
from collections.abc import Callable, Collection

from thresher.errors import BadRecord
from thresher.files.cells import ID
from thresher.files.headers import all_places
from thresher.files.reading import FilePath, name_of, read_blocks
from thresher.files.tables import Column, TableReader
from thresher.kinds import KINDS
from thresher.records.campaigns import PREFIX
from thresher.records.verdicts import Kind

_USER_NAMES = ("user", "user_id", "author_id", "account", "account address")
_ID_NAMES = {"host": ("host", "hostname", "url", "domain", "site"), "user": _USER_NAMES}
_PREFIXES = (*(f"{kind}:" for kind in KINDS), PREFIX)
_SPELLINGS = {"spammer": "spam", "ham": "normal", "nonspam": "normal", "notspam": "normal", "legitimate": "normal"}


def id_column(kind: Kind | None) -> Column:
    """The column of ids. A host may be given as a URL. With no kind, ids are left as they are written."""
    aliases = _ID_NAMES[kind] if kind else _ID_NAMES["host"] + _ID_NAMES["user"]
    if kind and KINDS[kind].has_domain:
        return Column("id", KINDS[kind].id_named, aliases)
    return Column("id", ID, aliases)


def read_labels(
    path: FilePath, kind: Kind | None, allowed: Collection[str] | None = ("spam", "normal")
) -> dict[str, str]:
    """Each id's label, in lower case. With `allowed=None` any label will do.

    With no `kind`, a row that has `host` or `user` in a column `kind` gives its id as `kind:id`. So does
    every row under a header such as `user_id`.
    Raises BadRecord, with the line, for a bad row and for an id that is given two labels.
    """
    labels: dict[str, str] = {}
    words = (*(allowed or ()), *_SPELLINGS)
    columns = [id_column(kind), Column("label", _label_parser(allowed), ("class", "verdict"), words=words)]
    if kind is None:
        columns.append(Column("kind", str.lower, required=False))
    table = TableReader(name_of(path), read_blocks(path), columns, headerless=allowed is not None)
    is_of_users = kind is None and _is_headed_by_user(table)
    for line, (id, label, *own_kind) in itertools.chain.from_iterable(table.batches()):
        if own_kind and own_kind[0] in KINDS:
            id = f"{own_kind[0]}:{id}"
        elif is_of_users and not id.lower().startswith(_PREFIXES):
            id = f"user:{id}"
        if labels.setdefault(id, label) != label:
            raise BadRecord(f"{name_of(path)}:{line}: {id} is labelled {label} here, and {labels[id]} above")
    return labels


def _is_headed_by_user(table: TableReader) -> bool:
    id_at, *_ = table.places
    return id_at in all_places(table.header, Column("user", aliases=_USER_NAMES))


def _label_parser(allowed: Collection[str] | None) -> Callable[[str], str]:
    def parse(cell: str) -> str:
        label = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")
        label = _SPELLINGS.get(label.replace("-", "").replace("_", "").replace(" ", ""), label)
        if allowed is not None and label not in allowed:
            raise BadRecord(f"{cell[:80]!r} is not one of {', '.join(allowed)}")
        return label

    return parse
