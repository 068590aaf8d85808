"""The frontier's SQLite file: rows of URLs, hosts and domains. It is an index built from the log.

A file of another format is emptied and built again. What the log does not hold is kept through that: see `_empty`.
"""

import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

import apsw
import msgspec
from filelock import FileLock

from thresher.crawler.fetching.statuses import REDIRECT_STATUSES
from thresher.crawler.frontier.priority import Domain, Host
from thresher.errors import ThresherError
from thresher.log import Log
from thresher.records.urls import Copy
from thresher.settings import Settings
from thresher.stream.urls import host_digest
from thresher.system.sqlite import connect

FORMAT = 3  # Raise it when the meaning of a value changes. A change of the schema is noticed without it.

# A rebuild cannot get these from the log, so it keeps them by name. Rename one if its meaning changes.
_KEPT_TABLES = ("robots", "tdmrep", "samples", "runs", "blank_runs")
_KEPT_HOST_COLUMNS = ("due", "failures", "opened", "stale_run", "promise", "closed")

logger = logging.getLogger(__name__)


class State(IntEnum):
    QUEUED = 0
    SKIPPED = 1  # by robots.txt, a trap rule or this run's limits; looked at again when those change
    PARKED = 2  # in a spam section; looked at again when its host's verdict changes
    THINNED = 3  # among blank pages; looked at again when a real one turns up there
    DONE = 4
    FAILED = 5  # given up, until it is seeded again or revisited


class Stage(IntEnum):
    SITEMAP_AGAIN = 0  # sitemaps and feeds, which say what else to revisit
    NEWS = 1  # pages that are known to have changed, and those that a revisit found
    PAGE_AGAIN = 2
    NEW_PAGE = 3
    NEW_SITEMAP = 4  # so it is read when a host's links run out
    VARIANT = 5  # of a page, by its query; they may be endless, so the URLs of sitemaps come first


QUEUE_ORDER = "tries, streak, stage, turn, depth"
_QUEUE_HEAD = f"host = ? AND state = {State.QUEUED} ORDER BY {QUEUE_ORDER} LIMIT 1"
_IS_REVISIT = f"state = {State.QUEUED} AND copy IS NOT NULL AND NOT sitemap"

_pack_copy = msgspec.msgpack.Encoder().encode
_unpack_copy = msgspec.msgpack.Decoder(Copy).decode


class Entry(msgspec.Struct):
    """A URL. The fields are the columns of its table."""

    id: int
    host: str
    url: str
    depth: int = 0
    streak: int = 0  # stale pages in a row that led here
    hops: int = 0  # redirects, or sitemap indexes, that led here
    sitemap: bool = False  # or a feed
    bare: bool = False  # it is one guess at the URL of a bare name

    state: int = State.QUEUED
    tries: int = 0
    stage: int = Stage.NEW_PAGE
    turn: int = 0  # among its host's folders; in a revisit, among the pages that change more often

    visit: int = 0
    status: int = 0  # of its last response
    set_cookie: bool = False  # that was a redirect which set a cookie
    fetched: float | None = None  # None if a revisit is not to repeat it
    copy: bytes | None = None  # a packed `Copy`, if it ever gave a page or a sitemap
    pace: int = 0  # as in its copy

    lastmod: float = 0  # these three are its `Listing`
    changed: float = 0
    listed_in: int = 0

    @property
    def has_redirected(self) -> bool:
        return self.status in REDIRECT_STATUSES

    @property
    def waits_as_variant(self) -> bool:
        return self.state == State.QUEUED and self.stage == Stage.VARIANT

    def last_copy(self) -> Copy | None:
        return _unpack_copy(self.copy) if self.copy else None

    def keep(self, copy: Copy) -> None:
        self.copy = _pack_copy(copy)
        self.pace = copy.pace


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
        key_type = "INTEGER" if key == "id" else "TEXT"
        layout = "" if key == "id" else "WITHOUT ROWID"
        columns = f"{key} {key_type} PRIMARY KEY, {', '.join(others)}"
        self.schema = f"CREATE TABLE IF NOT EXISTS {name} ({columns}) {layout};"

    def get(self, key: str | int) -> Row | None:
        found = self._db.execute(self._get, (key,)).get
        return self._row(*found) if found else None

    def put(self, row: Row) -> None:
        self._db.execute(self._put, msgspec.structs.astuple(row))

    def where(self, clause: str, *values: str | float) -> list[Row]:
        return list(self.each(clause, *values))

    def each(self, clause: str, *values: str | float) -> Iterator[Row]:
        """For a caller that changes no table meanwhile."""
        return itertools.starmap(self._row, self._db.execute(self._select + clause, values))


_SCHEMA = f"""
CREATE INDEX IF NOT EXISTS queues ON urls (host, {QUEUE_ORDER}) WHERE state = {State.QUEUED};
CREATE INDEX IF NOT EXISTS skipped ON urls (host) WHERE state = {State.SKIPPED};
CREATE INDEX IF NOT EXISTS parked ON urls (host) WHERE state = {State.PARKED};
CREATE INDEX IF NOT EXISTS thinned ON urls (host) WHERE state = {State.THINNED};
CREATE INDEX IF NOT EXISTS copies ON urls (host) WHERE copy IS NOT NULL;
CREATE INDEX IF NOT EXISTS revisits ON urls (host, tries) WHERE {_IS_REVISIT};
CREATE INDEX IF NOT EXISTS listed ON urls (listed_in) WHERE listed_in > 0;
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
CREATE TABLE IF NOT EXISTS tdmrep (origin TEXT PRIMARY KEY, body, due, failures, moved_to) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS samples (host TEXT PRIMARY KEY, samples BLOB);
CREATE TABLE IF NOT EXISTS runs (host TEXT, shape TEXT, run, PRIMARY KEY (host, shape)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS blank_runs (host TEXT, prefix TEXT, run, PRIMARY KEY (host, prefix)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS last_run (name TEXT PRIMARY KEY, value);
"""


class Tables:
    """All changes join one open transaction, which `commit` ends. What a crash loses is read from the log again."""

    def __init__(self, path: Path) -> None:
        self.db = connect(path)
        self.db.pragma("cache_size", -64 << 10)
        self.urls = StructTable(self.db, "urls", Entry)
        self.hosts = StructTable(self.db, "hosts", Host)
        self.domains = StructTable(self.db, "domains", Domain)
        self.db.create_scalar_function("host_digest", host_digest, 1, deterministic=True)  # type: ignore[arg-type]
        self.db.execute("BEGIN")
        if self._create(self.urls.schema + self.hosts.schema + self.domains.schema + _SCHEMA):
            logger.info("%s has another format, and is being rebuilt from the log.", path)
            self.remember("alive", time.time())  # the last run may have fetched a moment ago

    def _create(self, schema: str) -> bool:
        """Create what is missing. Returns whether a file of another format had to be emptied first."""
        with closing(apsw.Connection(":memory:")) as blank:
            blank.execute(schema)
            wanted = _definitions(blank)
        found = _definitions(self.db)
        changed = {name for name in wanted if wanted[name] != found.get(name)}
        is_outdated = bool(found) and (bool(changed) or self.db.pragma("user_version") != FORMAT)
        if is_outdated:
            self._empty(keep=set(_KEPT_TABLES) - changed)
        self.db.execute(f"{schema} PRAGMA user_version = {FORMAT};")
        return is_outdated

    def _empty(self, keep: set[str]) -> None:
        """Drop the other tables. The kept columns of `hosts` wait in `kept_hosts`, for `take_kept_hosts`."""
        if columns := [name for name in self._columns_of("hosts") if name in ("name", *_KEPT_HOST_COLUMNS)]:
            self.db.execute(f"CREATE TABLE IF NOT EXISTS kept_hosts AS SELECT {', '.join(columns)} FROM hosts")
        for (name,) in self.rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"):
            if name not in (*keep, "kept_hosts"):
                self.db.execute(f'DROP TABLE "{name}"')

    def take_kept_hosts(self) -> Iterator[dict[str, Any]]:
        """After a change of format: each host's name, and those of its fields that the log does not hold."""
        columns = self._columns_of("kept_hosts")
        if "name" in columns:
            for row in self.db.execute("SELECT * FROM kept_hosts"):
                yield dict(zip(columns, row, strict=True))
        self.db.execute("DROP TABLE IF EXISTS kept_hosts")

    def _columns_of(self, table: str) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)]

    def rows(self, query: str, *values: str | float) -> list[Any]:
        """All the rows at once, so that the caller may change the tables as it goes through them."""
        return self.db.execute(query, values).fetchall()

    def queue_head(self, host: str) -> Entry:
        """Of a host that has URLs queued."""
        return self.urls.where(_QUEUE_HEAD, host)[0]

    def next_revisit(self, host: str) -> Entry | None:
        """A queued URL that has given a page before."""
        return next(iter(self.urls.where(f"host = ? AND {_IS_REVISIT} ORDER BY tries LIMIT 1", host)), None)

    def recall(self, name: str) -> Any:
        """What this run or an earlier one stored with `remember`."""
        return self.db.execute("SELECT value FROM last_run WHERE name = ?", (name,)).get

    def remember(self, name: str, value: str | float) -> None:
        self.db.execute("REPLACE INTO last_run VALUES (?, ?)", (name, value))

    def host_with(self, digest: int) -> str | None:
        """The name that a `Forgotten` record stands for."""
        name: str | None = self.db.execute("SELECT name FROM hosts WHERE host_digest(name) = ?", (digest,)).get
        return name

    def has_urls(self, host: Host) -> bool:
        return bool(host.queued or host.fetches or host.parked) or bool(
            self.urls.where(f"host = ? AND state = {State.SKIPPED} LIMIT 1", host.name)
        )

    def erase_urls(self, host: str) -> None:
        """Drop a host's URLs, and all that was learnt from them."""
        for table in ("urls", "samples", "runs", "blank_runs"):
            self.db.execute(f"DELETE FROM {table} WHERE host = ?", (host,))
        on_any_port = "substr(origin, instr(origin, '//') + 2, length(?1) + 1) IN (?1, ?1 || ':')"
        for table in ("robots", "tdmrep"):
            self.db.execute(f"DELETE FROM {table} WHERE {on_any_port}", (host,))

    def erase_url(self, entry: Entry) -> None:
        """Drop one URL, and its host's runs of stale and blank pages, which may name its path."""
        self.db.execute("DELETE FROM urls WHERE id = ?", (entry.id,))
        for table in ("runs", "blank_runs"):
            self.db.execute(f"DELETE FROM {table} WHERE host = ?", (entry.host,))

    def erase_rules(self, origin: str) -> None:
        for table in ("robots", "tdmrep"):
            self.db.execute(f"DELETE FROM {table} WHERE origin = ?", (origin,))

    def erase_host(self, name: str) -> None:
        """Drop the row of a host that has no URLs, and its name from the rows of others."""
        self.db.execute("DELETE FROM referrals WHERE host = ?1 OR referrer = ?1", (name,))
        self.db.execute("UPDATE hosts SET moved_to = '', trouble = '' WHERE moved_to = ?", (name,))
        if self._columns_of("kept_hosts"):
            self.db.execute("DELETE FROM kept_hosts WHERE name = ?", (name,))
        if not (host := self.hosts.get(name)):
            return
        self.db.execute("DELETE FROM hosts WHERE name = ?", (name,))
        domain = self.domains.get(host.domain)
        if domain and self.hosts.where("domain = ? LIMIT 1", host.domain):
            domain.remove(host)
            self.domains.put(domain)
        else:
            self.db.execute("DELETE FROM domains WHERE name = ?", (host.domain,))
            self.db.execute("DELETE FROM linking WHERE domain = ?1 OR other = ?1", (host.domain,))

    def commit(self) -> None:
        self.db.execute("COMMIT; BEGIN")

    def close(self) -> None:
        self.db.close()


def _definitions(db: apsw.Connection) -> dict[str, str]:
    """The SQL that made each table and index."""
    return dict(db.execute("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL"))


@contextmanager
def open_tables(settings: Settings, log: Log) -> Iterator[Tables]:
    """The first frontier file that no running crawler holds. Only a shared log can have several crawlers."""
    for number in itertools.count() if log.is_shared else [0]:
        with _if_free(settings.data / f"frontier-{log.identity}-{number}.db") as tables:
            if tables:
                yield tables
                return
    raise ThresherError(f"another crawl is running in {settings.data}; stop it, or name another directory with --data")


def erase_from_frontiers(settings: Settings, host: str) -> None:
    """Erase a forgotten host from the frontiers that are not in use. A running crawler reads of it in the log."""
    for tables in idle_frontiers(settings):
        tables.erase_urls(host)
        tables.erase_host(host)
        tables.commit()


def idle_frontiers(settings: Settings) -> Iterator[Tables]:
    for path in settings.data.glob("frontier-*.db"):
        with _if_free(path) as tables:
            if tables:
                yield tables


@contextmanager
def _if_free(path: Path) -> Iterator[Tables | None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.parent / "locks" / path.stem, timeout=0))
        except TimeoutError:
            yield None
        else:
            yield stack.enter_context(closing(Tables(path)))
