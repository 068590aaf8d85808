"""Each partition's trend state, and the hashes of the authors who are judged spam or automated, or nearly so."""

import apsw
import msgspec
from xxhash import xxh32_intdigest

from thresher.log import Record
from thresher.records.topics import TRENDS, VERDICTS
from thresher.records.verdicts import DECLARED_BOT
from thresher.view import Projection, keyed_table, latest

DOUBTFUL = 0.1  # a score above this, on a verdict of normal, is rare among people and common among missed spammers
AUTOMATED = 0.9  # from this on, trends leave an account out as they do a spammer
MAYBE_AUTOMATED = 0.5
_LEAST_POSTS = 3  # from fewer, an estimate of automation is too rough

_SPAMMERS = """
-- Rules 2. Raise the number when the rules below change, so that stored tables are rebuilt.
DROP TABLE IF EXISTS spammers;
CREATE TABLE spammers (kind TEXT, hash INTEGER, id BLOB, is_spam INTEGER, PRIMARY KEY (kind, hash, id)) WITHOUT ROWID;
"""


def is_bot(stage: str, evidence: int, automated: float | None, least: float = AUTOMATED) -> bool:
    """Whether trends leave out an account with such a verdict as automated. A manual label puts it back."""
    if automated is None or stage == "manual":
        return False
    return automated == DECLARED_BOT or (automated >= least and evidence >= _LEAST_POSTS)


class _LabelAndScore(msgspec.Struct, gc=False):
    label: str
    score: float
    stage: str = ""
    evidence: int = 0
    automated: float = 0

    def is_automated(self, least: float) -> bool:
        return is_bot(self.stage, self.evidence, self.automated, least)

    @property
    def is_left_out(self) -> bool:
        return self.label == "spam" or self.is_automated(AUTOMATED)

    @property
    def is_doubtful(self) -> bool:
        return self.label == "normal" and (self.score > DOUBTFUL or self.is_automated(MAYBE_AUTOMATED))


_decode = msgspec.json.Decoder(_LabelAndScore).decode


def _apply(db: apsw.Connection, records: list[Record]) -> None:
    listed = []
    others = []
    for key, value in latest(records).items():
        kind, _, id = key.partition(b":")
        row = (kind.decode(), xxh32_intdigest(id), id)
        verdict = _decode(value) if value else None
        if verdict and (verdict.is_left_out or verdict.is_doubtful):
            listed.append((*row, verdict.is_left_out))
        else:
            others.append(row)
    db.executemany("REPLACE INTO spammers VALUES (?, ?, ?, ?)", listed)
    db.executemany("DELETE FROM spammers WHERE kind = ? AND hash = ? AND id = ?", others)


TRENDS_TABLE = keyed_table("trends", TRENDS)
SPAMMERS_TABLE = Projection("spammers", VERDICTS, _SPAMMERS, _apply)
