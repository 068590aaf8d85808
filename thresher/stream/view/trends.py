"""Each partition's trend state, and the hashes of the authors who are judged spam at present."""

import apsw
import msgspec
from xxhash import xxh32_intdigest

from thresher.records.topics import TRENDS, VERDICTS
from thresher.stream.log import Record
from thresher.stream.view import Projection, keyed_table, latest

_SPAMMERS = """
DROP TABLE IF EXISTS spammers;
CREATE TABLE spammers (kind TEXT, hash INTEGER, id BLOB, PRIMARY KEY (kind, hash, id)) WITHOUT ROWID;
"""


class _Labelled(msgspec.Struct, gc=False):
    label: str


_decode = msgspec.json.Decoder(_Labelled).decode


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    spam: list[tuple[str, int, bytes]] = []
    others: list[tuple[str, int, bytes]] = []
    for key, value in latest(records).items():
        kind, _, id = key.partition(b":")
        (spam if value and _decode(value).label == "spam" else others).append((kind.decode(), xxh32_intdigest(id), id))
    db.executemany("INSERT OR IGNORE INTO spammers VALUES (?, ?, ?)", spam)
    db.executemany("DELETE FROM spammers WHERE kind = ? AND hash = ? AND id = ?", others)


TRENDS_TABLE = keyed_table("trends", TRENDS)
SPAMMERS_TABLE = Projection("spammers", VERDICTS, _SPAMMERS, _apply)
