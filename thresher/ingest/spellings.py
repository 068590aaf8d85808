"""In a table whose users are handles, `Ann`, `@ann` and `ａｎｎ` are one account."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import apsw

from thresher.text.handles import folded

_IN_MEMORY = 100_000


class Spellings:
    """An account's id is the spelling that was met first, so files that agree on one keep it, labels included.

    `stored` gives the ids of the users who are known by a handle already.
    """

    def __init__(self, stored: Callable[[], Iterable[str]] = tuple) -> None:
        self._stored = stored
        self.id_of = lru_cache(_IN_MEMORY)(self._first_spelling)

    @cached_property
    def _db(self) -> apsw.Connection:
        db = apsw.Connection("")  # a nameless file, gone with the process
        db.execute("BEGIN; CREATE TABLE ids (folded TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID")
        db.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", ((folded(id), id) for id in self._stored()))
        return db

    def _first_spelling(self, handle: str) -> str:
        query = "INSERT INTO ids VALUES (?, ?) ON CONFLICT DO UPDATE SET id = id RETURNING id"
        return str(self._db.execute(query, (folded(handle), handle)).get)
