"""When each host's label changed. The log keeps only a host's last verdict, and `export --since` needs earlier ones."""

import apsw
import msgspec
from xxhash import xxh3_64_digest

from thresher.log import Record
from thresher.records.topics import VERDICTS
from thresher.records.verdicts import Label, Section, key_of
from thresher.view import Projection, View

_HOST_KEYS = key_of("host", "")
_SCHEMA = """
DROP TABLE IF EXISTS label_history;
CREATE TABLE label_history (host BLOB, time REAL, labels BLOB, PRIMARY KEY (host, time)) WITHOUT ROWID;
"""
_LATEST = "SELECT labels FROM label_history WHERE host = ? AND time <= ? ORDER BY time DESC LIMIT 1"


class PastLabels(msgspec.Struct, omit_defaults=True, gc=False):
    """The part of a verdict that says which of a host's pages are spam."""

    label: Label
    sections: list[Section] | None = None


_decode = msgspec.json.Decoder(PastLabels).decode


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    for record in records:
        if not (record.key and record.key.startswith(_HOST_KEYS)):
            continue
        host = xxh3_64_digest(record.key)
        if record.value is None:
            db.execute("DELETE FROM label_history WHERE host = ?", (host,))
            continue
        labels = msgspec.json.encode(_decode(record.value))
        if labels != db.execute(_LATEST, (host, record.time)).get:
            db.execute("REPLACE INTO label_history VALUES (?, ?, ?)", (host, record.time, labels))


LABEL_HISTORY_TABLE = Projection("label_history", VERDICTS, _SCHEMA, _apply)


def labels_at(view: View, host: str, time: float) -> PastLabels | None:
    """None if the host had no verdict then, or if that had left the log before this view was made."""
    view.catch_up(LABEL_HISTORY_TABLE)
    labels = view.db.execute(_LATEST, (xxh3_64_digest(key_of("host", host)), time)).get
    return _decode(labels) if labels else None
