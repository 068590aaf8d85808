"""The frontier's file: rows of URLs, hosts and domains. It is an index of the log, and can be deleted."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

import apsw
import msgspec
from filelock import FileLock
from xxhash import xxh3_64_intdigest

from thresher.crawler.frontier.priority import Domain, Host
from thresher.errors import ThresherError
from thresher.settings import Settings
from thresher.system.sqlite import connect

FORMAT = 1


class State(IntEnum):
    QUEUED = 0
    SKIPPED = 1  # by robots.txt, a trap rule or this run's limits; looked at again when those change
    DONE = 2
    FAILED = 3  # given up, until it is seeded again or revisited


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
    fetched: float | None = None  # when it last gave a page or a sitemap, or failed


def id_of(url: str) -> int:
    return xxh3_64_intdigest(url.encode()) >> 1


Row = TypeVar("Row", Entry, Host, Domain)


class StructTable(Generic[Row]):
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
CREATE INDEX IF NOT EXISTS skipped ON urls (host) WHERE state = {State.SKIPPED};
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
CREATE TABLE IF NOT EXISTS robots (origin TEXT PRIMARY KEY, text, time, moved_to, hops);
CREATE TABLE IF NOT EXISTS samples (host TEXT PRIMARY KEY, samples BLOB);
CREATE TABLE IF NOT EXISTS runs (host TEXT, shape TEXT, run, PRIMARY KEY (host, shape)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS last_run (name TEXT PRIMARY KEY, value);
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
        self.urls = StructTable(self.db, "urls", Entry)
        self.hosts = StructTable(self.db, "hosts", Host)
        self.domains = StructTable(self.db, "domains", Domain)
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

    def recall(self, name: str) -> Any:
        """What the last run noted under a name."""
        return self.db.execute("SELECT value FROM last_run WHERE name = ?", (name,)).get

    def note(self, name: str, value: str | float) -> None:
        self.db.execute("REPLACE INTO last_run VALUES (?, ?)", (name, value))

    def erase(self, host: str) -> None:
        """Drop a host's URLs, and all that was learnt from them."""
        for rows in ("urls WHERE host", "samples WHERE host", "runs WHERE host", "referrals WHERE referrer"):
            self.db.execute(f"DELETE FROM {rows} = ?", (host,))
        self.db.execute("DELETE FROM robots WHERE origin GLOB '*//' || ?1 OR origin GLOB '*//' || ?1 || ':*'", (host,))
        self.db.execute("UPDATE hosts SET trouble = '' WHERE name = ?", (host,))

    def commit(self) -> None:
        self.db.execute("COMMIT; BEGIN")

    def close(self) -> None:
        self.db.close()


@contextmanager
def open_tables(settings: Settings, identity: str) -> Iterator[Tables]:
    """The first frontier that no running crawler holds. The embedded log has room for one."""
    for number in itertools.count() if settings.kafka else [0]:
        with _if_free(settings.data / f"frontier-{identity}-{number}.db") as tables:
            if tables:
                yield tables
                return
    raise ThresherError(f"another crawl is running in {settings.data}; stop it, or name another directory with --data")


def erase_from_frontiers(settings: Settings, host: str) -> None:
    """Wipe a forgotten host from the frontiers that lie idle. A running crawler hears of it from the log."""
    for path in settings.data.glob("frontier-*.db"):
        with _if_free(path) as tables:
            if tables:
                tables.erase(host)
                tables.commit()


@contextmanager
def _if_free(path: Path) -> Iterator[Tables | None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.parent / "locks" / path.stem, timeout=0))
        except TimeoutError:
            yield None
        else:
            yield stack.enter_context(closing(Tables(path)))
