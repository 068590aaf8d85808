"""The host graph, each host's link scores, and the user's lists that seed them."""

from typing import Literal

import apsw
import msgspec

from thresher.log import Record
from thresher.records.links import LIST_KEY, ListName, decode_shard, shard_key, shard_of
from thresher.records.topics import EDGES, LINKS
from thresher.view import Projection, View, keyed_table, latest

# Edges are indexed within their era, a stretch of the topic. One index over all would be written at random places,
# which slows to a crawl once it has outgrown the cache.
_ERA_RECORDS = 1 << 17
_SCHEMA = """
DROP TABLE IF EXISTS nodes;
DROP TABLE IF EXISTS eras;
DROP TABLE IF EXISTS edges;
CREATE TABLE nodes (id INTEGER PRIMARY KEY, host TEXT UNIQUE);
CREATE TABLE eras (era INTEGER PRIMARY KEY);
CREATE TABLE edges (era INTEGER, source INTEGER, target INTEGER, PRIMARY KEY (era, source, target)) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (era, target);
"""
_ID = "(SELECT id FROM nodes WHERE host = ?)"
_EDGES = "edges WHERE era IN eras"
_NEIGHBOURS = {
    "in": f"SELECT host FROM nodes WHERE id IN (SELECT DISTINCT source FROM {_EDGES} AND target = {_ID} LIMIT ?)",
    "out": f"SELECT host FROM nodes WHERE id IN (SELECT DISTINCT target FROM {_EDGES} AND source = {_ID} LIMIT ?)",
}
_DROP_IF_LONE = f"""
DELETE FROM nodes WHERE host = ?
AND NOT EXISTS (SELECT 1 FROM {_EDGES} AND source = id) AND NOT EXISTS (SELECT 1 FROM {_EDGES} AND target = id)
"""


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    """The key of an edge names both its ends. Without a value, it takes the edge away."""
    edges = latest(records).items()
    if added := [host for key, value in edges if value is not None for host in key.decode().split(" ")]:
        era, ids = records[0].offset // _ERA_RECORDS, map(_numbered(db, added).__getitem__, added)
        db.execute("INSERT OR IGNORE INTO eras VALUES (?)", (era,))
        db.executemany(f"INSERT OR IGNORE INTO edges VALUES ({era}, ?, ?)", sorted(zip(ids, ids, strict=True)))
    removed = [key.decode().split(" ") for key, value in edges if value is None]
    db.executemany(f"DELETE FROM {_EDGES} AND source = {_ID} AND target = {_ID}", removed)
    db.executemany(_DROP_IF_LONE, {(host,) for edge in removed for host in edge})


def _numbered(db: apsw.Connection, hosts: list[str]) -> dict[str, int]:
    names = sorted(set(hosts))
    query = "SELECT nodes.id FROM json_each(?) LEFT JOIN nodes ON host = value ORDER BY key"
    known = db.execute(query, (msgspec.json.encode(names).decode(),)).fetchall()
    add = "INSERT INTO nodes (host) VALUES (?) RETURNING id"
    return {name: int(id or db.execute(add, (name,)).get) for name, (id,) in zip(names, known, strict=True)}


EDGES_TABLE = Projection("edges", EDGES, _SCHEMA, _apply)
LINKS_TABLE = keyed_table("links", LINKS)


def scores_of(view: View, host: str) -> dict[str, float] | None:
    """A host's link scores as last published, if the graph job has met it."""
    view.catch_up(LINKS_TABLE)
    value = view.db.execute("SELECT value FROM links WHERE key = ?", (shard_key(shard_of(host)),)).get
    return decode_shard(value).scores(host) if value else None


def neighbours(view: View, host: str, direction: Literal["in", "out"], limit: int = 20) -> list[str]:
    """Some of the hosts that link to a host, or that it links to."""
    view.catch_up(EDGES_TABLE)
    return [name for (name,) in view.db.execute(_NEIGHBOURS[direction], (host, limit))]


def links_under(view: View, prefix: bytes) -> dict[bytes, bytes]:
    """The records of `links` whose keys start alike."""
    view.catch_up(LINKS_TABLE)
    return dict(view.db.execute("SELECT key, value FROM links WHERE key BETWEEN ? AND ?", (prefix, prefix + b"\xff")))


def list_key(name: ListName) -> bytes:
    return LIST_KEY + name.encode()


def listed(view: View, name: ListName) -> set[str]:
    """The entries of the user's trusted or blocked list."""
    return {entry for piece in links_under(view, list_key(name)).values() for entry in msgspec.msgpack.decode(piece)}
