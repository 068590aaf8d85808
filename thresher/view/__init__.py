"""The view: one SQLite file that answers every query. Any process may catch it up from the log, or delete it."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import apsw

from thresher.log import Batch, Log, Record, open_log, read_span
from thresher.records.topics import Topic
from thresher.settings import Settings
from thresher.system.sqlite import connect, transaction

_RECORDS_AT_ONCE, _BATCHES_AT_ONCE = 20_000, 4  # each transaction rewrites most pages of an index, so few are large


class Projection(NamedTuple):
    """Tables that follow a topic. A change of `schema` rebuilds them, so it starts by dropping them."""

    name: str
    topic: Topic
    schema: str
    apply: Callable[[apsw.Connection, list[Record]], None]


class View:
    def __init__(self, log: Log, settings: Settings) -> None:
        self.log, self.settings = log, settings
        self._held_still: tuple[Projection, ...] = ()
        self.db = connect(settings.data / f"view-{log.identity}.db")
        self.db.pragma("cache_size", -32 << 10)
        self.db.pragma("temp_store", "MEMORY")  # or each trigger writes its journal to a file
        self.db.execute("""
            CREATE TABLE IF NOT EXISTS projections (name TEXT PRIMARY KEY, schema TEXT);
            CREATE TABLE IF NOT EXISTS positions (name TEXT, part INTEGER, position INTEGER, PRIMARY KEY (name, part));
        """)

    def catch_up(self, *projections: Projection) -> None:
        """Take in all that the log holds now. Each record is applied once, however many processes are at it."""
        for projection in projections:
            if projection in self._held_still:
                continue
            self._build(projection)
            batches = read_span(self.log, projection.topic, self._positions(projection), limit=_RECORDS_AT_ONCE)
            while lot := list(itertools.islice(batches, _BATCHES_AT_ONCE)):
                with transaction(self.db):
                    self._take_in(projection, lot)

    @contextmanager
    def caught_up(self, *projections: Projection) -> Iterator[None]:
        """Catch up once for a run of look-ups, each of which would otherwise ask the log for news."""
        self.catch_up(*projections)
        before, self._held_still = self._held_still, self._held_still + projections
        try:
            yield
        finally:
            self._held_still = before

    def _take_in(self, projection: Projection, batches: list[Batch]) -> None:
        """Another process may have got further meanwhile."""
        reached = self._positions(projection)
        fresh = [batch for batch in batches if batch.end > reached.get(batch.partition, 0)]
        records = [r for batch in fresh for r in batch.records if r.offset >= reached.get(batch.partition, 0)]
        projection.apply(self.db, records)
        ends = [(projection.name, batch.partition, batch.end) for batch in fresh]
        self.db.executemany("REPLACE INTO positions VALUES (?, ?, ?)", ends)

    def _build(self, projection: Projection) -> None:
        def is_built() -> bool:
            return bool(self.db.execute("SELECT 1 FROM projections WHERE name = ? AND schema = ?", row).get)

        row = (projection.name, projection.schema)
        if not is_built():
            with transaction(self.db):
                if not is_built():
                    self.db.execute(projection.schema)
                    self.db.execute("DELETE FROM positions WHERE name = ?", (projection.name,))
                    self.db.execute("REPLACE INTO projections VALUES (?, ?)", row)

    def _positions(self, projection: Projection) -> dict[int, int]:
        return dict(self.db.execute("SELECT part, position FROM positions WHERE name = ?", (projection.name,)))

    def close(self) -> None:
        self.db.close()


@contextmanager
def open_view(settings: Settings, *, create: bool = False) -> Iterator[View]:
    """The view of data that exists or, with `create`, may yet come. Each query catches up the tables that it reads."""
    with open_log(settings, create=create) as log, closing(View(log, settings)) as view:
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
