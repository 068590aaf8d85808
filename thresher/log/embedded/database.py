"""`log.db`: the tables of the embedded log, and appending to and reading from them."""

import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from weakref import WeakSet

import apsw

from thresher.errors import ThresherError
from thresher.log import BATCH_BYTES, Batch, Record
from thresher.log.embedded.segments import unpack, unpacked_size
from thresher.records.topics import Topic
from thresher.system.sqlite import connect, transaction

END = ""  # the name under which the end of a topic stands among the positions of groups

# Each script brings the file from one format to the next.
_MIGRATIONS = (
    """
    CREATE TABLE segments (topic TEXT, end INTEGER, time REAL, records BLOB, UNIQUE (topic, end));
    CREATE TABLE positions (name TEXT, topic TEXT, position INTEGER, PRIMARY KEY (name, topic)) WITHOUT ROWID;
    CREATE TABLE identity (id TEXT);
    """,
    # From format 2 on, old records are gone and the changelogs stand in for them, which format 1 would not notice.
    """
    CREATE TABLE subjects (topic TEXT, end INTEGER, hashes BLOB, UNIQUE (topic, end));
    DELETE FROM positions WHERE name IN ('compaction', 'deletions', 'sweep');
    """,
)
FORMAT = len(_MIGRATIONS)


class LogDatabase:
    """Each thread has a connection of its own, which closes when the thread ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: WeakSet[apsw.Connection] = WeakSet()

    @property
    def db(self) -> apsw.Connection:
        if not hasattr(self._local, "db"):
            self._local.db = connect(self.path, durable=True)
            self._connections.add(self._local.db)
        connection: apsw.Connection = self._local.db
        return connection

    @property
    def format(self) -> int:
        """0 for a new file."""
        found = int(self.db.pragma("user_version"))
        if found > FORMAT:
            raise ThresherError(f"{self.path} has log format {found}; this thresher reads up to {FORMAT}")
        return found

    def migrate(self) -> None:
        with transaction(self.db):
            for script in _MIGRATIONS[self.format :]:
                self.db.execute(script)
            self.db.pragma("user_version", FORMAT)
            if not self.identity():
                self.db.execute("INSERT INTO identity VALUES (?)", (uuid.uuid4().hex[:12],))

    def identity(self) -> str:
        return str(self.db.execute("SELECT id FROM identity").get or "")

    def position(self, name: str, topic: Topic) -> int:
        query = "SELECT position FROM positions WHERE name = ? AND topic = ?"
        return self.db.execute(query, (name, topic.name)).get or 0

    def appended(self) -> int:
        """How many records all topics have had."""
        return int(self.db.execute("SELECT total(position) FROM positions WHERE name = ?", (END,)).get)

    def move(self, name: str, topic: Topic, position: int) -> None:
        self.db.execute("REPLACE INTO positions VALUES (?, ?, ?)", (name, topic.name, position))

    def append(self, segments: Iterable[tuple[Topic, int, bytes]]) -> None:
        """Within a transaction. Each segment is its topic, its number of records and their packed form."""
        for topic, count, packed in segments:
            end = self.position(END, topic) + count
            self.db.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", (topic.name, end, time.time(), packed))
            self.move(END, topic, end)

    def read(self, topic: Topic, start: int, limit: int) -> Batch:
        records: list[Record] = []
        size = 0
        end = self.position(END, topic)
        query = "SELECT end, time, records FROM segments WHERE topic = ? AND end > ? ORDER BY end"
        with closing(self.db.execute(query, (topic.name, start))) as segments:
            for segment_end, written, packed in segments:
                records += [record for record in unpack(packed, segment_end, written) if record.offset >= start]
                size += unpacked_size(packed)
                end = max(end, segment_end)
                if records and (len(records) >= limit or size >= BATCH_BYTES):
                    del records[limit:]
                    return Batch(0, start, records[-1].offset + 1, records)
        return Batch(0, start, end, records)

    def end_at(self, topic: Topic, when: float, start: int = 0) -> int:
        """Where the topic ended at a past time, if that is after `start`."""
        query = "SELECT end, time FROM segments WHERE topic = ? AND end > ? ORDER BY end"
        with closing(self.db.execute(query, (topic.name, start))) as segments:
            for end, written in segments:
                if written > when:
                    break
                start = end
        return start

    def size(self, topic: Topic, start: int, end: int) -> int:
        """About how many bytes the records from `start` up to `end` take on the disk."""
        query = "SELECT total(length(records)) FROM segments WHERE topic = ? AND end > ? AND end <= ?"
        return int(self.db.execute(query, (topic.name, start, end)).get)

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()
