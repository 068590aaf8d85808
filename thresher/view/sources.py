"""The `bookmarks` topic: what ingest needs to go on where it stopped, written in one transaction with the records."""

import os

import apsw
import msgspec
import xxhash

from thresher.log import Record, read_span
from thresher.records.topics import BOOKMARKS, Message
from thresher.records.verdicts import Kind
from thresher.view import Projection, View

CURSOR, RECEIPT, FORGOTTEN = b"c", b"r", b"f"  # the first byte of a key


class SourceRecord(msgspec.Struct, array_like=True):
    """The view holds the head. The body, which may be large, stays in the log."""

    head: bytes
    body: bytes = b""

    def message(self, key: bytes) -> Message:
        return Message(BOOKMARKS, msgspec.msgpack.encode(self), key)


def forgotten_key(kind: Kind, id: str) -> bytes:
    return FORGOTTEN + xxhash.xxh3_64_digest(f"{kind}:{id}".encode())


def forgotten_message(kind: Kind, id: str) -> Message:
    """Written when a key is forgotten, so that its records count as new if they are ingested again."""
    return SourceRecord(os.urandom(8)).message(forgotten_key(kind, id))


def heads(view: View, sort: bytes, most: int = -1) -> dict[bytes, bytes]:
    """The heads of the latest bookmarks of one sort, by key, the oldest first."""
    view.catch_up(_TABLE)
    query = "SELECT key, head FROM bookmarks WHERE substr(key, 1, 1) = ? ORDER BY offset DESC LIMIT ?"
    return dict(reversed(dict[bytes, bytes](view.db.execute(query, (sort, most))).items()))


def body(view: View, key: bytes) -> bytes:
    query = "SELECT offset FROM bookmarks WHERE key = ?"
    if view.db.execute(query, (key,)).get is None:
        view.catch_up(_TABLE)
    offset = view.db.execute(query, (key,)).get or 0
    batches = read_span(view.log, BOOKMARKS, {0: offset}, {0: offset + 1}, limit=1)
    return b"".join(_decode(r.value).body for batch in batches for r in batch.records if r.key == key and r.value)


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    rows = [(record.offset, record.key, _decode(record.value).head) for record in records if record.value]
    db.executemany("REPLACE INTO bookmarks VALUES (?, ?, ?)", rows)


_decode = msgspec.msgpack.Decoder(SourceRecord).decode
_SCHEMA = (
    "DROP TABLE IF EXISTS bookmarks; CREATE TABLE bookmarks (offset INTEGER PRIMARY KEY, key BLOB UNIQUE, head BLOB)"
)
_TABLE = Projection("bookmarks", BOOKMARKS, _SCHEMA, _apply)
