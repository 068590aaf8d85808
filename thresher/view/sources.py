"""What ingest needs to go on where it stopped: each feed's source offset, and the fingerprints of files' records.

They are written in one transaction with the records that they stand for.
"""

import os
from typing import NamedTuple

import apsw
import msgspec
import xxhash

from thresher.log import Record, read_span
from thresher.records.topics import SOURCES, Message
from thresher.records.verdicts import Kind
from thresher.view import Projection, View

# The first byte of a key says what it holds.
CURSOR = b"c"
FINGERPRINTS = b"b"
FIRST_FINGERPRINTS = b"r"  # as release 0.1.0 wrote them
FORGOTTEN = b"f"
MIGRATED = b"m"


class SourceRecord(msgspec.Struct, array_like=True):
    """The view holds the head. The body, which may be large, stays in the log."""

    head: bytes
    body: bytes = b""

    def message(self, key: bytes) -> Message:
        return Message(SOURCES, msgspec.msgpack.encode(self), key)


class SourceHead(NamedTuple):
    head: bytes
    time: float


def forgotten_key(kind: Kind, id: str) -> bytes:
    return FORGOTTEN + xxhash.xxh3_64_digest(f"{kind}:{id}".encode())


def forgotten_message(kind: Kind, id: str) -> Message:
    """Written when a key is forgotten, so that its records count as new if they are ingested again."""
    return SourceRecord(os.urandom(8)).message(forgotten_key(kind, id))


def was_forgotten(view: View, kind: Kind, id: str) -> bool:
    view.catch_up(_TABLE)
    return bool(view.db.execute("SELECT 1 FROM bookmarks WHERE key = ?", (forgotten_key(kind, id),)).get)


def heads(view: View, prefix: bytes, most: int = -1) -> dict[bytes, SourceHead]:
    """Of the latest records whose keys start alike, by key, the oldest first."""
    view.catch_up(_TABLE)
    query = "SELECT key, head, time FROM bookmarks WHERE substr(key, 1, 1) = ? ORDER BY offset DESC LIMIT ?"
    rows = view.db.execute(query, (prefix, most)).fetchall()
    return {key: SourceHead(head, time) for key, head, time in reversed(rows)}


def cursor_of(view: View, key: bytes) -> str | None:
    found = heads(view, CURSOR).get(key)
    return found.head.decode() if found else None


def body(view: View, key: bytes) -> bytes:
    query = "SELECT offset FROM bookmarks WHERE key = ?"
    if view.db.execute(query, (key,)).get is None:
        view.catch_up(_TABLE)
    offset = view.db.execute(query, (key,)).get or 0
    batches = read_span(view.log, SOURCES, {0: offset}, {0: offset + 1}, limit=1)
    return b"".join(_decode(r.value).body for batch in batches for r in batch.records if r.key == key and r.value)


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    rows = [(record.offset, record.key, _decode(record.value).head, record.time) for record in records if record.value]
    db.executemany("REPLACE INTO bookmarks VALUES (?, ?, ?, ?)", rows)


_decode = msgspec.msgpack.Decoder(SourceRecord).decode
_SCHEMA = """
DROP TABLE IF EXISTS bookmarks;
CREATE TABLE bookmarks (offset INTEGER PRIMARY KEY, key BLOB UNIQUE, head BLOB, time REAL);
"""
_TABLE = Projection("bookmarks", SOURCES, _SCHEMA, _apply)
