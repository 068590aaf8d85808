"""Each partition's trend state, and the hashes of the authors who are judged spam at present, or nearly so."""

import apsw
import msgspec
from xxhash import xxh32_intdigest

from thresher.log import Record
from thresher.records.topics import TRENDS, VERDICTS
from thresher.view import Projection, keyed_table, latest

DOUBTFUL = 0.1  # a score above this, on a verdict of normal, is rare among people and common among missed bots

_SPAMMERS = """
DROP TABLE IF EXISTS spammers;
CREATE TABLE spammers (kind TEXT, hash INTEGER, id BLOB, is_spam INTEGER, PRIMARY KEY (kind, hash, id)) WITHOUT ROWID;
"""


class _LabelAndScore(msgspec.Struct, gc=False):
    label: str
    score: float


_decode = msgspec.json.Decoder(_LabelAndScore).decode


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    listed = []
    others = []
    for key, value in latest(records).items():
        kind, _, id = key.partition(b":")
        row = (kind.decode(), xxh32_intdigest(id), id)
        verdict = _decode(value) if value else None
        if verdict and (verdict.label == "spam" or (verdict.label == "normal" and verdict.score > DOUBTFUL)):
            listed.append((*row, verdict.label == "spam"))
        else:
            others.append(row)
    db.executemany("REPLACE INTO spammers VALUES (?, ?, ?, ?)", listed)
    db.executemany("DELETE FROM spammers WHERE kind = ? AND hash = ? AND id = ?", others)


TRENDS_TABLE = keyed_table("trends", TRENDS)
SPAMMERS_TABLE = Projection("spammers", VERDICTS, _SPAMMERS, _apply)
