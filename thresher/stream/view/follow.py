"""Verdicts as they change."""

from collections.abc import Iterator
from contextlib import closing

from thresher.records.topics import VERDICTS
from thresher.records.verdicts import Kind, Label, Verdict
from thresher.stream.view import View
from thresher.stream.view.verdicts import decode_verdict


def changes(view: View, kind: Kind | None = None, label: Label | None = None) -> Iterator[Verdict]:
    """Every verdict published after this call, without end. List the current ones next, and none is missed."""
    positions = view.log.ends(VERDICTS)

    def follow() -> Iterator[Verdict]:
        with closing(view.log.reader(VERDICTS, positions)) as reader:
            while True:
                values = (record.value for batch in reader.poll(1) for record in batch.records if record.value)
                for verdict in map(decode_verdict, values):
                    if kind in (None, verdict.kind) and label in (None, verdict.label):
                        yield verdict

    return follow()
