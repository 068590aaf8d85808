"""The rows of a table as posts, follows, deletions or pages."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from typing import Any

from thresher.errors import BadRecord
from thresher.files.headers import normalised
from thresher.files.tables import TableReader
from thresher.ingest.formats import NotPublic
from thresher.ingest.formats.table_shapes import NO_ORIGINAL, Columns, own_id_place, recognise, table_shapes
from thresher.ingest.spellings import Spellings
from thresher.records.public import MAX_NOTE_LENGTH, MAX_POST_LENGTH, Post
from thresher.records.reports import Reject
from thresher.stream.router import Routable

_HANDLE_COLUMN = re.compile(r"(?:screenname|username|handle|acct)$")
_PLAIN_FIELDS = 8  # the first of a post's columns, which go into the record as they are


class TableFile:
    """Raises NoSuchTable if its header is not one that we know."""

    def __init__(self, name: str, blocks: Iterable[bytes], zone: tzinfo, given: Columns, spellings: Spellings) -> None:
        blocks = iter(blocks)
        given = given or {}
        first = next(blocks, b"")
        kind, shape = recognise(name, first, zone, given)
        header = () if isinstance(given, Mapping) else given
        self._name = name
        self._kind = kind
        self._fields = [column.name for column in table_shapes(zone)[kind].columns]
        self._make = shape.make
        self._table = TableReader(name, itertools.chain([first], blocks), shape.columns, header=header)
        if kind == "posts" and "id" not in given:
            self._table.places[0] = own_id_place(self._table)
        self._has_plain_posts = kind == "posts" and set(self._table.places[_PLAIN_FIELDS:]) == {None}
        self.private = 0  # how many posts were left out
        self._spellings = spellings
        self._user_columns = {
            number: self._table.header[at]
            for number, (field, at) in enumerate(zip(self._fields, self._table.places, strict=True))
            if field in ("user", "follows") and at is not None
        }

    @property
    def description(self) -> str:
        """How the table is read."""
        found = zip(self._fields, self._table.places, strict=True)
        names = ", ".join(f"{field}={self._table.name_at(at)}" for field, at in found if at is not None)
        return f"a table of {self._kind} ({names})"

    def batches(self) -> Iterator[list[Routable]]:
        rejects: list[Routable] = []

        def set_aside(line: int, cause: str, text: str) -> None:
            rejects.append(Reject(f"{self._name}:{line}", cause, text.encode(errors="surrogateescape")))

        rows = 0
        for parts in self._table.parts(set_aside):
            records: list[Routable] = []
            for lines, columns in parts:
                self._unify_handles(columns)
                if self._has_plain_posts and _are_whole_posts(columns):
                    records += map(Post, *columns[:_PLAIN_FIELDS])
                else:
                    for number, (line, *values) in enumerate(zip(lines, *columns, strict=True), rows):
                        try:
                            records.append(self._make(number, *values))
                        except NotPublic:
                            self.private += 1
                        except BadRecord as error:
                            set_aside(line, str(error), repr(tuple(values)))
                rows += len(lines)
            yield records + rejects
            rejects.clear()

    def _unify_handles(self, columns: list[list[Any]]) -> None:
        """A user is a handle if the column's name says so, or an `@` before it. Any other id is left exact."""
        for number, name in self._user_columns.items():
            users = columns[number]
            if _HANDLE_COLUMN.search(normalised(name)):
                columns[number] = list(map(self._spellings.id_of, users))
            elif "@" in "".join(users):
                columns[number] = [self._spellings.id_of(user) if user[0] == "@" else user for user in users]


def _are_whole_posts(columns: list[list[Any]]) -> bool:
    """Whether `_post` would change and refuse nothing. The table has already checked ids and times."""
    ids, _users, texts, _times, sources, handles, urls, originals = columns[:_PLAIN_FIELDS]
    notes = filter(None, itertools.chain(*filter(any, (sources, handles, urls))))
    fit = all(ids) and all(texts) and max(map(len, texts)) <= MAX_POST_LENGTH
    return fit and NO_ORIGINAL.isdisjoint(originals) and max(map(len, notes), default=0) <= MAX_NOTE_LENGTH
