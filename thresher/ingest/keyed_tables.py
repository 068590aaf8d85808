"""Tables with a row for each host or user, such as label files. Several of their columns may look like the id."""

import itertools
import logging
from collections.abc import Iterator, Sequence

from thresher.errors import BadRecord
from thresher.files.cells import ID
from thresher.files.headers import all_places, normalised
from thresher.files.reading import FilePath, name_of, read_blocks
from thresher.files.tables import Column, Row, TableReader
from thresher.kinds import KINDS
from thresher.records.campaigns import PREFIX
from thresher.records.verdicts import Kind

logger = logging.getLogger(__name__)

_NAMES: dict[Kind, tuple[str, ...]] = {
    "host": ("host", "hostname", "url", "domain", "domain name", "site"),
    "user": ("user_id", "author_id", "user", "account", "account address"),
}
_KIND_OF_WORD = {normalised(name) + plural: kind for kind in _NAMES for name in _NAMES[kind] for plural in ("", "s")}
_PREFIXES = (*(f"{kind}:" for kind in KINDS), PREFIX)
_KIND = Column("kind", lambda cell: _KIND_OF_WORD.get(normalised(cell)), required=False)


def id_column(kind: Kind | None) -> Column:
    return Column("id", ID, _NAMES[kind] if kind else _NAMES["host"] + _NAMES["user"])


def read_keyed(
    path: FilePath, kind: Kind | None, columns: Sequence[Column], *, headerless: bool = False
) -> Iterator[Row]:
    """Each row's line, and its id followed by the columns asked for. A host may be given as a URL.

    With a `kind`, rows that a column `kind` gives to the other one are left out. With none, an id comes as `kind:id`
    where that column says which, or a header such as `user_id`.
    """
    name = name_of(path)
    table = TableReader(name, read_blocks(path), [id_column(kind), *columns, _KIND], headerless)
    id_at = _id_by_name(table, kind) if any(table.header) else _id_by_place(table)
    table.places[0] = id_at
    if kind is None:
        _refuse_two_kinds(name, table, id_at)
    is_of_users = id_at in _places_of(table, "user")
    others = 0
    for line, (id, *values, own_kind) in itertools.chain.from_iterable(table.batches()):
        if kind is None:
            yield line, (_with_prefix(id, own_kind, is_of_users=is_of_users), *values)
        elif own_kind in (None, kind):
            yield line, (_id_of(kind, id, f"{name}:{line}"), *values)
        else:
            others += 1
    if others:
        logger.warning("%s: left out the rows that are not of %ss: %d.", name, kind, others)


def _id_by_name(table: TableReader, kind: Kind | None) -> int:
    """A column `id` gives way to one with a more telling name, if it holds only a database's or a table's numbers."""
    first, *others = all_places(table.header, id_column(kind))
    cells = table.sample(first)
    if not others or normalised(table.header[first]) != "id":
        return first
    other = others[0]
    if other in _places_of(table, "host"):
        gives_way = "".join(cells).isdecimal() and set(others).isdisjoint(_places_of(table, "user"))
    else:
        gives_way = normalised(table.header[other]).endswith("id")
    return other if gives_way or _are_row_numbers(cells) else first


def _id_by_place(table: TableReader) -> int:
    """With no header it is the first column, unless that numbers the rows and another stands before the label."""
    first, second, *_ = table.places
    if (first, second) == (0, 2) and _are_row_numbers(table.sample(0)):
        table.places[-1] = None  # the column that was taken for the kind
        return 1
    return first or 0


def _are_row_numbers(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return any(filled == list(map(str, range(start, start + len(filled)))) for start in (0, 1))


def _refuse_two_kinds(name: str, table: TableReader, id_at: int) -> None:
    """A URL may be that of a user's post, and a user may be the one who labelled a host."""
    hosts = _places_of(table, "host")
    users = _places_of(table, "user")
    if hosts and users and id_at in hosts + users:
        found = f"{table.header[hosts[0]]} and {table.header[users[0]]}"
        raise BadRecord(f"{name}: with the columns {found}, its rows may be hosts or users; say which with --kind")


def _places_of(table: TableReader, kind: Kind) -> list[int]:
    return all_places(table.header, Column(kind, aliases=_NAMES[kind]))


def _with_prefix(id: str, own_kind: Kind | None, *, is_of_users: bool) -> str:
    if own_kind:
        return f"{own_kind}:{id}"
    return f"user:{id}" if is_of_users and not id.lower().startswith(_PREFIXES) else id


def _id_of(kind: Kind, cell: str, place: str) -> str:
    try:
        return KINDS[kind].id_named(cell) if KINDS[kind].has_domain else cell
    except BadRecord as error:
        raise BadRecord(f"{place}: column id: {error}") from None
