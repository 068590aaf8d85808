"""The current verdict of each host and user, and the evidence behind it."""

from collections.abc import Iterator
from contextlib import suppress

import apsw
import msgspec

from thresher.errors import BadRecord, ThresherError
from thresher.records.topics import EVIDENCE, VERDICTS
from thresher.records.verdicts import Evidence, Kind, Label, Verdict, key_of
from thresher.stream.log import Record
from thresher.stream.view import Projection, View, keyed_table, latest
from thresher.text.urls import host_named

decode_verdict = msgspec.json.Decoder(Verdict).decode

_SCHEMA = """
DROP TABLE IF EXISTS verdicts;
CREATE TABLE verdicts (
    kind TEXT, id TEXT, label TEXT, score REAL, stage TEXT, evidence INTEGER, handle TEXT COLLATE NOCASE, json BLOB,
    UNIQUE (kind, id)
);
CREATE INDEX verdicts_by_score ON verdicts (kind, label, score);
CREATE INDEX verdicts_by_handle ON verdicts (handle) WHERE handle IS NOT NULL;
"""


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    rows = []
    for key, value in latest(records).items():
        if value is None:
            db.execute("DELETE FROM verdicts WHERE kind = ? AND id = ?", key.decode().split(":", 1))
        else:
            v = decode_verdict(value)
            rows.append((v.kind, v.id, v.label, v.score, v.stage, v.evidence, v.handle, value))
    db.executemany("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


VERDICTS_TABLE = Projection("verdicts", VERDICTS, _SCHEMA, _apply)
EVIDENCE_TABLE = keyed_table("evidence", EVIDENCE)


def current(view: View, kind: Kind | None = None, label: Label | None = None, limit: int = -1) -> Iterator[Verdict]:
    """Hosts before users; within each spam, unsure and normal; within each the highest score first."""
    view.catch_up(VERDICTS_TABLE)
    query = "SELECT json FROM verdicts WHERE kind = ? AND label = ? ORDER BY score DESC LIMIT ?"
    for each_kind in [kind] if kind else ["host", "user"]:
        for each_label in [label] if label else ["spam", "unsure", "normal"]:
            for (value,) in view.db.execute(query, (each_kind, each_label, limit)):
                limit -= 1
                yield decode_verdict(value)


def counts(view: View) -> dict[Kind, dict[Label, int]]:
    view.catch_up(VERDICTS_TABLE)
    found: dict[Kind, dict[Label, int]] = {kind: {"spam": 0, "unsure": 0, "normal": 0} for kind in ("host", "user")}
    for kind, label, count in view.db.execute("SELECT kind, label, count(*) FROM verdicts GROUP BY kind, label"):
        found[kind][label] = count
    return found


def verdict_of(view: View, kind: Kind, id: str) -> Verdict | None:
    view.catch_up(VERDICTS_TABLE)
    value = view.db.execute("SELECT json FROM verdicts WHERE kind = ? AND id = ?", (kind, id)).get
    return decode_verdict(value) if value else None


def evidence_of(view: View, kind: Kind, id: str) -> Evidence | None:
    view.catch_up(EVIDENCE_TABLE)
    value = view.db.execute("SELECT value FROM evidence WHERE key = ?", (key_of(kind, id),)).get
    return msgspec.msgpack.decode(value, type=Evidence) if value else None


def find(view: View, name: str, kind: Kind | None = None) -> Verdict | None:
    """The verdict that a person means by an id, a URL or a handle."""
    view.catch_up(VERDICTS_TABLE)
    found: list[Verdict | None] = []
    if kind != "user" and not name.startswith("@"):
        with suppress(BadRecord):
            found.append(verdict_of(view, "host", host_named(name)))
    if kind != "host":
        by_handle = view.db.execute("SELECT json FROM verdicts WHERE handle = ?", (name.removeprefix("@"),))
        named = [decode_verdict(value) for (value,) in by_handle]
        found += [by_id] if (by_id := verdict_of(view, "user", name)) else named
    matches = [verdict for verdict in found if verdict]
    if len(matches) > 1:
        raise ThresherError(f"{name} could mean " + " or ".join(f"{v.kind}:{v.id}" for v in matches[:5]))
    return matches[0] if matches else None
