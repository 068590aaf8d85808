"""Who has been seen and not yet closed. Whoever publishes keeps this, since processors may not read a clock."""

import time
from collections.abc import Iterator, Sequence

import apsw

from thresher.records.pages import ParsedPage
from thresher.records.posts import Edit
from thresher.records.public import Follow, Post
from thresher.records.verdicts import Kind
from thresher.system.sqlite import insert_rows, transaction
from thresher.text.urls import host_of

IN_MEMORY = 200_000  # ids
_AT_ONCE = 2000
_SCHEMA = "CREATE TABLE seen (kind TEXT, id TEXT, time REAL, PRIMARY KEY (kind, id)) WITHOUT ROWID"
_SPAN = "FROM seen WHERE kind = ? AND time < ? AND id > ?"

Keys = dict[Kind, set[str]]


def keys_in(records: Sequence[object]) -> Keys:
    """The hosts and users that some records are about, if there are any of the kind."""
    types = set(map(type, records))
    keys: Keys = {"host": set(), "user": set()}
    if Post in types or Edit in types:
        keys["user"] = {record.user for record in records if isinstance(record, Post)}
    if Follow in types:
        keys["user"].update(id for record in records if type(record) is Follow for id in (record.user, record.follows))
    if ParsedPage in types:
        keys["host"] = {host_of(record.url) for record in records if type(record) is ParsedPage}
    return {kind: ids for kind, ids in keys.items() if ids}


class LastSeen:
    """When each key was last seen, in bounded memory.

    >>> last_seen = LastSeen()
    >>> last_seen.see({"user": {"bo", "al"}}, now=10)
    >>> last_seen.see({"user": {"bo"}}, now=70)
    >>> list(last_seen.take(before=60)), list(last_seen.take())
    ([('user', ['al'])], [('user', ['bo'])])
    """

    def __init__(self) -> None:
        self._db = apsw.Connection("")  # a nameless file, gone with the process
        self._db.pragma("cache_size", -8 << 10)
        self._db.execute(_SCHEMA)
        self._recent: dict[Kind, dict[str, float]] = {"host": {}, "user": {}}
        self._swept = -float("inf")

    def see(self, keys: Keys, now: float | None = None) -> None:
        for kind, ids in keys.items():
            self._recent[kind].update(dict.fromkeys(ids, time.time() if now is None else now))
        if sum(map(len, self._recent.values())) > IN_MEMORY:
            self.save()

    def drop(self, kind: Kind, ids: Sequence[str]) -> None:
        """These are forgotten, and closing them would bring their ids back."""
        for id in ids:
            self._recent[kind].pop(id, None)
        self._db.executemany("DELETE FROM seen WHERE kind = ? AND id = ?", [(kind, id) for id in ids])

    def save(self) -> None:
        with transaction(self._db):
            for kind, times in self._recent.items():
                insert_rows(self._db, "REPLACE INTO seen", [(kind, id, times[id]) for id in sorted(times)])
                times.clear()

    def __len__(self) -> int:
        self.save()
        count: int = self._db.execute("SELECT count(*) FROM seen").get
        return count

    def idle(self, seconds: float) -> Iterator[tuple[Kind, list[str]]]:
        """Take those not seen for so long; with 0, no one. It is cheap to call often."""
        if seconds and time.monotonic() - self._swept > seconds / 10:
            self._swept = time.monotonic()
            yield from self.take(time.time() - seconds)

    def take(self, before: float = float("inf")) -> Iterator[tuple[Kind, list[str]]]:
        """Batches of ids last seen before a time, in order. A batch is dropped only when the next is asked for."""
        self.save()
        for kind in self._recent:
            last = ""
            while ids := self._next(kind, before, last):
                yield kind, ids
                self._db.execute(f"DELETE {_SPAN} AND id <= ?", (kind, before, last, ids[-1]))
                last = ids[-1]

    def _next(self, kind: Kind, before: float, after: str) -> list[str]:
        rows = self._db.execute(f"SELECT id {_SPAN} ORDER BY id LIMIT {_AT_ONCE}", (kind, before, after))
        return [str(id) for (id,) in rows]

    def close(self) -> None:
        self._db.close()
