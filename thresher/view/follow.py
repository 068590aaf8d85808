"""Verdicts as they change."""

from collections.abc import Iterator
from contextlib import closing

from thresher.records.topics import VERDICTS
from thresher.records.verdicts import Kind, Verdict
from thresher.view import View
from thresher.view.verdicts import LabelFilter, decode_verdict, groups


def changes(view: View, kind: Kind | None = None, label: LabelFilter = None) -> Iterator[Verdict]:
    """Every verdict published after this call, without end. List the current ones next, and none is missed."""
    positions, wanted = view.log.ends(VERDICTS), groups(kind, label)

    def follow() -> Iterator[Verdict]:
        with closing(view.log.reader(VERDICTS, positions)) as reader:
            while True:
                values = (record.value for batch in reader.poll(1) for record in batch.records if record.value)
                for verdict in map(decode_verdict, values):
                    if (verdict.kind, verdict.label) in wanted:
                        yield verdict

    return follow()
