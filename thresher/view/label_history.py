"""When each host's label changed. The log keeps only a host's last verdict, and `export --since` needs earlier ones.

A row is a run of verdicts with the same labels. A view that was made late, or was long out of use, has missed those
that were compacted meanwhile. The gap in their versions shows that, and gets a row with no labels.
"""

import math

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
CREATE TABLE label_history (
    host BLOB, time REAL, labels BLOB, last_version INTEGER, last_time REAL, PRIMARY KEY (host, time)
) WITHOUT ROWID;
"""
_RUN_AT = """
SELECT time, labels, last_version, last_time FROM label_history WHERE host = ? AND time <= ? ORDER BY time DESC LIMIT 1
"""
_NO_RUN = (0.0, None, 0, 0.0)


class PastLabels(msgspec.Struct, omit_defaults=True, gc=False):
    """The part of a verdict that says which of a host's pages are spam. `label` is None if that is no longer known."""

    label: Label | None
    sections: list[Section] | None = None


class _Verdict(PastLabels, kw_only=True):
    version: int


_decode_verdict = msgspec.json.Decoder(_Verdict).decode
_decode_labels = msgspec.json.Decoder(PastLabels).decode


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    for record in records:
        if not (record.key and record.key.startswith(_HOST_KEYS)):
            continue
        host = xxh3_64_digest(record.key)
        if record.value is None:
            db.execute("DELETE FROM label_history WHERE host = ?", (host,))
        else:
            _add(db, host, _decode_verdict(record.value), record.time)


def _add(db: apsw.Connection, host: bytes, verdict: _Verdict, time: float) -> None:
    start, last_labels, last_version, last_time = db.execute(_RUN_AT, (host, math.inf)).get or _NO_RUN
    if verdict.version > last_version + 1 and time > last_time:
        last_labels = None
        db.execute("REPLACE INTO label_history (host, time) VALUES (?, ?)", (host, math.nextafter(last_time, math.inf)))
    time = max(time, last_time)  # the clocks of two workers may differ
    labels = msgspec.json.encode(PastLabels(verdict.label, verdict.sections))
    row = (host, start if labels == last_labels else time, labels, verdict.version, time)
    db.execute("REPLACE INTO label_history VALUES (?, ?, ?, ?, ?)", row)


LABEL_HISTORY_TABLE = Projection("label_history", VERDICTS, _SCHEMA, _apply)


def labels_at(view: View, host: str, time: float) -> PastLabels | None:
    """None if the host had no verdict then."""
    view.catch_up(LABEL_HISTORY_TABLE)
    if not (run := view.db.execute(_RUN_AT, (xxh3_64_digest(key_of("host", host)), time)).get):
        return None
    _, labels, _, _ = run
    return _decode_labels(labels) if labels else PastLabels(None)
