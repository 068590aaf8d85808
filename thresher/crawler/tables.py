"""The frontier's file: rows of URLs, hosts and domains. It is an index of the log, and can be deleted."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

import apsw
import msgspec
from filelock import FileLock
from xxhash import xxh3_64_intdigest

from thresher.crawler.priority import Domain, Host
from thresher.errors import ThresherError
from thresher.settings import Settings
from thresher.state.sqlite import connect

FORMAT = 1


class State(IntEnum):
    QUEUED = 0
    SKIPPED = 1  # by robots.txt, a trap rule or this run's limits; looked at again when the limits change
    DONE = 2


class Entry(msgspec.Struct):
    """A URL. A host's queue is in the order of `tries`, `streak`, `sitemap` and `depth`."""

    id: int
    host: str
    url: str
    depth: int = 0
    streak: int = 0
    hops: int = 0
    sitemap: bool = False
    tries: int = 0
    visit: int = 0
    state: int = State.QUEUED
    fetched: float | None = None  # when it last gave a page or a sitemap


def id_of(url: str) -> int:
    return xxh3_64_intdigest(url.encode()) >> 1


Row = TypeVar("Row", Entry, Host, Domain)


class Table(Generic[Row]):
    """Structs as rows, keyed by their first field."""

    def __init__(self, db: apsw.Connection, name: str, row: type[Row]) -> None:
        key, *others = row.__struct_fields__
        self._db: apsw.Connection = db
        self._row: type[Row] = row
        self._select: str = f"SELECT * FROM {name} WHERE "
        self._get: str = f"{self._select}{key} = ?"
        self._put = f"REPLACE INTO {name} VALUES ({', '.join('?' * (1 + len(others)))})"
        key_type, layout = ("INTEGER", "") if key == "id" else ("TEXT", "WITHOUT ROWID")
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} ({key} {key_type} PRIMARY KEY, {', '.join(others)}) {layout}")

    def get(self, key: str | int) -> Row | None:
        found = self._db.execute(self._get, (key,)).get
        return self._row(*found) if found else None

    def put(self, row: Row) -> None:
        self._db.execute(self._put, msgspec.structs.astuple(row))

    def where(self, clause: str, *values: str | float) -> list[Row]:
        return [self._row(*found) for found in self._db.execute(self._select + clause, values)]


_SCHEMA = f"""
CREATE INDEX IF NOT EXISTS queues ON urls (host, tries, streak, sitemap, depth) WHERE state = {State.QUEUED};
CREATE INDEX IF NOT EXISTS hosts_of_domain ON hosts (domain);
CREATE INDEX IF NOT EXISTS hosts_ready ON hosts (domain, admitted, tier, ready) WHERE ready IS NOT NULL;
CREATE INDEX IF NOT EXISTS hosts_waiting ON hosts (waiting) WHERE waiting > 0;
CREATE INDEX IF NOT EXISTS hosts_closing ON hosts (part) WHERE closing;
CREATE INDEX IF NOT EXISTS domains_ready ON domains (tier, ready) WHERE active AND tier IS NOT NULL;
CREATE TABLE IF NOT EXISTS referrals (host TEXT, referrer TEXT, PRIMARY KEY (host, referrer)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS referrals_by_referrer ON referrals (referrer);
CREATE TABLE IF NOT EXISTS linking (domain TEXT, other TEXT, PRIMARY KEY (domain, other)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rules (key BLOB PRIMARY KEY, name TEXT, rule TEXT);
CREATE TABLE IF NOT EXISTS positions (topic TEXT, part INTEGER, position INTEGER, PRIMARY KEY (topic, part));
CREATE TABLE IF NOT EXISTS limits (settings TEXT);
PRAGMA user_version = {FORMAT};
"""


class Tables:
    """All changes join one open transaction, which `commit` ends. What a crash loses is read from the log again."""

    def __init__(self, path: Path) -> None:
        self.db = connect(path)
        if (found := self.db.pragma("user_version")) not in (0, FORMAT):
            raise ThresherError(f"{path} has frontier format {found}; this thresher reads {FORMAT}")
        self.db.pragma("cache_size", -64 << 10)
        self.db.execute("BEGIN")
        self.urls = Table(self.db, "urls", Entry)
        self.hosts = Table(self.db, "hosts", Host)
        self.domains = Table(self.db, "domains", Domain)
        self.db.execute(_SCHEMA)

    def positions(self) -> dict[str, dict[int, int]]:
        """How far each topic has been taken in."""
        found: dict[str, dict[int, int]] = {}
        for topic, part, position in self.db.execute("SELECT * FROM positions"):
            found.setdefault(topic, {})[part] = position
        return found

    def rows(self, query: str, *values: str | float) -> list[Any]:
        """All the rows at once, so that the caller may change the tables as it goes through them."""
        return self.db.execute(query, values).fetchall()

    def commit(self) -> None:
        self.db.execute("COMMIT; BEGIN")

    def close(self) -> None:
        self.db.close()


@contextmanager
def open_tables(settings: Settings, identity: str) -> Iterator[Tables]:
    """The first frontier that no running crawler holds. The embedded log has room for one."""
    for number in itertools.count() if settings.kafka else [0]:
        lock = FileLock(settings.data / "locks" / f"frontier-{identity}-{number}")
        try:
            lock.acquire(timeout=0)
        except TimeoutError:
            continue
        try:
            with closing(Tables(settings.data / f"frontier-{identity}-{number}.db")) as tables:
                yield tables
        finally:
            lock.release()
        return
    raise ThresherError(f"another crawl is running in {settings.data}; stop it, or name another directory with --data")
