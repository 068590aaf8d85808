"""The current verdict of each host and user, and the evidence behind it."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import apsw
import msgspec

from thresher.errors import BadRecord, ThresherError
from thresher.kinds import KINDS
from thresher.log import Record
from thresher.records.topics import EVIDENCE, VERDICTS
from thresher.records.verdicts import Evidence, Kind, Label, Verdict, key_of
from thresher.system.sqlite import insert_rows
from thresher.view import Projection, View, keyed_table, latest

LABELS: tuple[Label, ...] = ("spam", "unsure", "normal")
LabelFilter = Label | Collection[Label] | None  # one label, several, or any

decode_verdict = msgspec.json.Decoder(Verdict).decode

_HAS_SECTIONS = """kind = 'host' AND instr(json, CAST('"sections":[' AS BLOB))"""
_ADDRESS = "ltrim(id, '@') COLLATE NOCASE"  # of the ids for which _IS_ADDRESS holds
_IS_ADDRESS = "id GLOB '?*@*'"

# Listing, search and review read `verdicts_by_score` alone, which is twenty times as fast as visiting the rows.
_SCHEMA = f"""
DROP TABLE IF EXISTS verdicts;
DROP TABLE IF EXISTS verdict_counts;
CREATE TABLE verdicts (
    kind TEXT, id TEXT, label TEXT, score REAL, stage TEXT, evidence INTEGER, handle TEXT COLLATE NOCASE, json BLOB,
    change INTEGER PRIMARY KEY AUTOINCREMENT, UNIQUE (kind, id)
);
CREATE INDEX verdicts_by_score ON verdicts (kind, label, score, id, handle, stage, evidence);
CREATE INDEX verdicts_labelled ON verdicts (kind, label, score, id) WHERE stage = 'manual';
CREATE INDEX verdicts_by_handle ON verdicts (handle) WHERE handle IS NOT NULL;
CREATE INDEX verdicts_by_address ON verdicts ({_ADDRESS}) WHERE {_IS_ADDRESS};
CREATE INDEX verdicts_with_sections ON verdicts (id) WHERE {_HAS_SECTIONS};
CREATE TABLE verdict_counts (kind TEXT, label TEXT, count INTEGER, PRIMARY KEY (kind, label)) WITHOUT ROWID;
CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    INSERT INTO verdict_counts VALUES (new.kind, new.label, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER verdict_removed AFTER DELETE ON verdicts BEGIN
    UPDATE verdict_counts SET count = count - 1 WHERE kind = old.kind AND label = old.label;
END;
"""


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    db.pragma("recursive_triggers", True)  # or the row that REPLACE removes would still be counted
    rows = []
    for key, value in latest(records).items():
        if value is None:
            db.execute("DELETE FROM verdicts WHERE kind = ? AND id = ?", key.decode().split(":", 1))
        else:
            v = decode_verdict(value)
            rows.append((v.kind, v.id, v.label, v.score, v.stage, v.evidence, v.handle, value, None))
    insert_rows(db, "REPLACE INTO verdicts", rows)


VERDICTS_TABLE = Projection("verdicts", VERDICTS, _SCHEMA, _apply)
EVIDENCE_TABLE = keyed_table("evidence", EVIDENCE)


def current(view: View, kind: Kind | None = None, label: LabelFilter = None, limit: int = -1) -> Iterator[Verdict]:
    """Hosts before users; within each spam, unsure and normal; within each the highest score first."""
    view.catch_up(VERDICTS_TABLE)
    query = "SELECT json FROM verdicts WHERE kind = ? AND label = ? ORDER BY score DESC, id DESC LIMIT ?"
    for group in groups(kind, label):
        for (value,) in view.db.execute(query, (*group, limit)):
            limit -= 1
            yield decode_verdict(value)


def with_sections(view: View) -> Iterator[Verdict]:
    """The hosts that have any, by name."""
    view.catch_up(VERDICTS_TABLE)
    query = f"SELECT json FROM verdicts INDEXED BY verdicts_with_sections WHERE {_HAS_SECTIONS} ORDER BY id"
    return (decode_verdict(value) for (value,) in view.db.execute(query))


def labels_in(label: LabelFilter) -> list[Label]:
    """Empty if any will do."""
    if label is None:
        return []
    return [label] if isinstance(label, str) else list(label)


def groups(kind: Kind | None, label: LabelFilter) -> list[tuple[Kind, Label]]:
    """The runs of the index that a filter leaves, in the order in which verdicts are listed."""
    wanted = labels_in(label) or LABELS
    return [(each_kind, each) for each_kind in ([kind] if kind else KINDS) for each in LABELS if each in wanted]


def newest(view: View, limit: int) -> list[Verdict]:
    """Those that changed last, the latest first."""
    view.catch_up(VERDICTS_TABLE)
    rows = view.db.execute("SELECT json FROM verdicts ORDER BY change DESC LIMIT ?", (limit,))
    return [decode_verdict(value) for (value,) in rows]


def last_change(view: View) -> int:
    """Changes are numbered in the order in which this view took them in."""
    view.catch_up(VERDICTS_TABLE)
    return view.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'verdicts'").get or 0


def changed_since(view: View, change: int, limit: int) -> list[tuple[int, Verdict]]:
    """The current verdicts that are newer than a change, the oldest first, each with its number."""
    view.catch_up(VERDICTS_TABLE)
    query = "SELECT change, json FROM verdicts WHERE change > ? ORDER BY change LIMIT ?"
    return [(number, decode_verdict(value)) for number, value in view.db.execute(query, (change, limit))]


def counts(view: View) -> dict[Kind, dict[Label, int]]:
    view.catch_up(VERDICTS_TABLE)
    found: dict[Kind, dict[Label, int]] = {kind: dict.fromkeys(LABELS, 0) for kind in KINDS}
    for kind, label, count in view.db.execute("SELECT kind, label, count FROM verdict_counts"):
        found[kind][label] = count
    return found


def verdict_of(view: View, kind: Kind, id: str) -> Verdict | None:
    view.catch_up(VERDICTS_TABLE)
    return _stored(view, kind, id)


def _stored(view: View, kind: Kind, id: str) -> Verdict | None:
    value = view.db.execute("SELECT json FROM verdicts WHERE kind = ? AND id = ?", (kind, id)).get
    return decode_verdict(value) if value else None


def evidence_of(view: View, kind: Kind, id: str) -> Evidence | None:
    view.catch_up(EVIDENCE_TABLE)
    value = view.db.execute("SELECT value FROM evidence WHERE key = ?", (key_of(kind, id),)).get
    return msgspec.msgpack.decode(value, type=Evidence) if value else None


def find(view: View, name: str, kind: Kind | None = None) -> Verdict | None:
    """The verdict that a person means by an id, a URL or a handle."""
    view.catch_up(VERDICTS_TABLE)
    matches = [verdict for each in ([kind] if kind else KINDS) for verdict in _named(view, each, name)]
    if len(matches) > 1:
        raise ThresherError(f"{name} could mean " + " or ".join(f"{v.kind}:{v.id}" for v in matches[:5]))
    return matches[0] if matches else None


def _named(view: View, kind: Kind, name: str) -> list[Verdict]:
    """An id outranks a handle. An id such as `ann@social.example` is found in any letter case, and behind an `@`."""
    rules = KINDS[kind]
    with suppress(BadRecord):
        if verdict := _stored(view, kind, rules.id_named(name)):
            return [verdict]
    if not rules.has_handle:
        return []
    bare = (name.removeprefix("@"),)
    by_address = view.db.execute(f"SELECT json FROM verdicts WHERE {_IS_ADDRESS} AND {_ADDRESS} = ?", bare)
    rows = list(by_address) or view.db.execute("SELECT json FROM verdicts WHERE handle = ?", bare)
    return [decode_verdict(value) for (value,) in rows]
