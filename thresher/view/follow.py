"""Verdicts as they change."""

from collections.abc import Iterator
from contextlib import closing

import msgspec

from thresher.errors import ThresherError
from thresher.log import Log, Positions, Record, behind
from thresher.records.topics import VERDICTS
from thresher.records.verdicts import Kind, Label, Verdict
from thresher.view import View
from thresher.view.verdicts import LabelFilter, decode_verdict, groups


class Removal(msgspec.Struct):
    """A key is not in the list from now on. It may not have been before, either."""

    kind: str
    id: str
    removed: str  # "erased", or the label that it has now


def changes(view: View, kind: Kind | None, label: LabelFilter, *, removals: bool) -> Iterator[Verdict | Removal]:
    """Every change to a list of verdicts after this call, without end. List them next, and none is missed."""
    wanted = groups(kind, label)
    records = _records_from(view.log, view.log.ends(VERDICTS), needs_tombstones=removals)
    found = filter(None, (_change_in(record, wanted) for record in records))
    return (change for change in found if kind in (None, change.kind) and (removals or isinstance(change, Verdict)))


def _records_from(log: Log, positions: Positions, *, needs_tombstones: bool) -> Iterator[Record]:
    with closing(log.reader(VERDICTS, positions)) as reader:
        while True:
            batches = reader.poll(1)
            if batches and needs_tombstones and behind(positions, log.tombstone_horizon(VERDICTS)):
                raise ThresherError("a key was erased before this command had read of it; list the verdicts again")
            for batch in batches:
                positions = {**positions, batch.partition: batch.end}
                yield from batch.records


def _change_in(record: Record, wanted: list[tuple[Kind, Label]]) -> Verdict | Removal | None:
    if not record.value:
        kind, _, id = (record.key or b"").decode().partition(":")
        return Removal(kind, id, "erased")
    verdict = decode_verdict(record.value)
    if (verdict.kind, verdict.label) in wanted:
        return verdict
    return Removal(verdict.kind, verdict.id, verdict.label) if verdict.version > 1 else None
