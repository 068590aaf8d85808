"""Verdicts written straight to a log, for tests of what reads them."""

import msgspec

from thresher.records.topics import EVIDENCE, VERDICTS, Message
from thresher.records.verdicts import SCHEMA, Evidence, Explanation, Scoring, Verdict, key_of


def verdict(id, label="normal", score=None, *, kind="host", stage="final", evidence=10, reasons=("a reason",), **more):
    score = {"spam": 0.9, "unsure": 0.3, "normal": 0.05}[label] if score is None else score
    time = "2026-01-02T03:04:05Z"
    return Verdict(SCHEMA, kind, id, label, score, stage, evidence, list(reasons), "a-model", 1, time, **more)


def publish(log, *verdicts, **explanation):
    """Each verdict with its evidence. `explanation` holds further fields of that."""
    messages = []
    for v in verdicts:
        evidence = Evidence(Explanation(v.reasons, **explanation), [Scoring(v.evidence, v.score, v.stage, v.label)])
        messages.append(Message(VERDICTS, msgspec.json.encode(v), key_of(v.kind, v.id)))
        messages.append(Message(EVIDENCE, msgspec.msgpack.encode(evidence), key_of(v.kind, v.id)))
    log.write(messages)


def withdraw(log, id, kind="host"):
    log.write([Message(VERDICTS, None, key_of(kind, id))])


def ids(verdicts):
    return [v["id"] if isinstance(v, dict) else v.id for v in verdicts]
