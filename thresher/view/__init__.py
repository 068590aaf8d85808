"""The view: one SQLite file that answers every query. Any process may catch it up from the log, or delete it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import apsw

from thresher.log import Batch, Log, Positions, Record, behind, open_log, read_span
from thresher.records.topics import Topic
from thresher.settings import Settings
from thresher.system.progress import ProgressLog
from thresher.system.sqlite import connect, transaction

# Each transaction rewrites most pages of an index, so they are few and large.
_RECORDS_AT_ONCE = 20_000
_BATCHES_AT_ONCE = 2
_BUILT_AT = " built at"  # after a projection's name, among the positions: the topic's ends when it was started


class Projection(NamedTuple):
    """Tables that follow a topic. A change of `schema` rebuilds them, so it starts by dropping them."""

    name: str
    topic: Topic
    schema: str
    apply: Callable[[apsw.Connection, list[Record]], None]


class View:
    def __init__(self, log: Log, settings: Settings) -> None:
        self.log = log
        self.settings = settings
        self._held_still: tuple[Projection, ...] = ()
        self.db = connect(view_path(log, settings))
        self.db.pragma("cache_size", -32 << 10)
        self.db.pragma("temp_store", "MEMORY")  # or each trigger writes its journal to a file
        self.db.execute("""
            CREATE TABLE IF NOT EXISTS projections (name TEXT PRIMARY KEY, schema TEXT);
            CREATE TABLE IF NOT EXISTS positions (name TEXT, part INTEGER, position INTEGER, PRIMARY KEY (name, part));
        """)

    def catch_up(self, *projections: Projection) -> None:
        """Take in all that the log holds now. Each record is applied once, however many processes are at it."""
        progress = ProgressLog()
        for projection in projections:
            while projection not in self._held_still and not self._try_catching_up(projection, progress):
                pass

    def _try_catching_up(self, projection: Projection, progress: ProgressLog) -> bool:
        """False if another process has started the projection again meanwhile."""
        ends = self.log.ends(projection.topic)
        if not self._is_built(projection) or self._has_missed_tombstones(projection, ends):
            with transaction(self.db):
                if not self._is_built(projection) or self._has_missed_tombstones(projection, ends):
                    self._build(projection, ends)
        starts = self._positions(projection.name)
        batches = read_span(self.log, projection.topic, starts, ends, _RECORDS_AT_ONCE)
        while some := list(itertools.islice(batches, _BATCHES_AT_ONCE)):
            with transaction(self.db):
                if not self._take_in(projection, some):
                    return False
            done = behind(starts, self._positions(projection.name))
            progress.share(f"Indexing {projection.name}", done, behind(starts, ends))
        return True

    @contextmanager
    def caught_up(self, *projections: Projection) -> Iterator[None]:
        """Catch up once for a run of look-ups, each of which would otherwise ask the log for news."""
        self.catch_up(*projections)
        before = self._held_still
        self._held_still += projections
        try:
            yield
        finally:
            self._held_still = before

    def built(self, projections: Iterable[Projection]) -> list[Projection]:
        """Those that some query has needed."""
        return list(filter(self._is_built, projections))

    def _take_in(self, projection: Projection, batches: list[Batch]) -> bool:
        """Another process may have got further meanwhile, or have started again."""
        reached = self._positions(projection.name)
        records = []
        for batch in batches:
            at = reached.get(batch.partition, 0)
            if batch.start > at:
                return False
            records += [record for record in batch.records if record.offset >= at]
            reached[batch.partition] = max(at, batch.end)
        projection.apply(self.db, records)
        self._keep_positions(projection.name, reached)
        return True

    def _is_built(self, projection: Projection) -> bool:
        query = "SELECT 1 FROM projections WHERE name = ? AND schema = ?"
        return bool(self.db.execute(query, (projection.name, projection.schema)).get)

    def _has_missed_tombstones(self, projection: Projection, ends: Positions) -> bool:
        """One that was gone before the projection was built took its key's records with it, and is not missed."""
        reached = self._positions(projection.name)
        if not behind(reached, ends):
            return False
        built = self._positions(projection.name + _BUILT_AT)
        safe = {partition: max(reached.get(partition, 0), built.get(partition, 0)) for partition in ends}
        return behind(safe, self.log.tombstone_horizon(projection.topic)) > 0

    def _build(self, projection: Projection, ends: Positions) -> None:
        self.db.execute(projection.schema)
        self.db.execute("DELETE FROM positions WHERE name = ?", (projection.name,))
        self.db.execute("REPLACE INTO projections VALUES (?, ?)", (projection.name, projection.schema))
        self._keep_positions(projection.name + _BUILT_AT, ends)

    def _positions(self, name: str) -> dict[int, int]:
        return dict(self.db.execute("SELECT part, position FROM positions WHERE name = ?", (name,)))

    def _keep_positions(self, name: str, positions: Positions) -> None:
        self.db.executemany("REPLACE INTO positions VALUES (?, ?, ?)", [(name, *row) for row in positions.items()])

    def close(self) -> None:
        self.db.close()


def view_path(log: Log, settings: Settings) -> Path:
    return settings.data / f"view-{log.identity}.db"


@contextmanager
def open_view(settings: Settings, *, create: bool = False) -> Iterator[View]:
    """The view of data that exists or, with `create`, may yet come. Each query catches up the tables that it reads."""
    with open_log(settings, create=create) as log, closing(View(log, settings)) as view:
        if log.is_shared:  # a query of the embedded log need not import every table
            from thresher.view.tables import refresh_if_stale

            refresh_if_stale(view)
        yield view


def latest(records: list[Record]) -> dict[bytes, bytes | None]:
    """The last value of each key."""
    return {record.key or b"": record.value for record in records}


def keyed_table(name: str, topic: Topic) -> Projection:
    """A table `name (key, value)` that holds a compacted topic as it is."""

    def apply(db: apsw.Connection, records: list[Record]) -> None:
        rows = latest(records).items()
        db.executemany(f"REPLACE INTO {name} VALUES (?, ?)", [row for row in rows if row[1] is not None])
        db.executemany(f"DELETE FROM {name} WHERE key = ?", [(key,) for key, value in rows if value is None])

    schema = f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} (key BLOB PRIMARY KEY, value BLOB)"
    return Projection(name, topic, schema, apply)
