"""Whose pages are wanted: by the verdicts and the blocks as they are now, or as they were."""

from collections.abc import Collection
from functools import lru_cache, partial

from thresher.log import read_all
from thresher.operations.export.records import Cause
from thresher.records.links import rule_key
from thresher.records.sections import label_for
from thresher.records.topics import DOMAINS
from thresher.records.verdicts import Label
from thresher.text.urls import host_of, names_over
from thresher.view import View
from thresher.view.domains import blocked
from thresher.view.label_history import PastLabels, labels_at
from thresher.view.verdicts import verdict_of

_BLOCK_KEYS = rule_key("", block=True)
_REMEMBERED_HOSTS = 1 << 14
_NO_VERDICT = PastLabels("unsure")


class HostFilter:
    def __init__(self, view: View, labels: Collection[Label], time: float | None = None) -> None:
        self._view = view
        self._labels = labels
        self._time = time
        self._blocks = blocked(view) if time is None else _blocked_at(view, time)
        self.verdict_of = lru_cache(_REMEMBERED_HOSTS)(partial(verdict_of, view, "host"))
        self._labels_of = lru_cache(_REMEMBERED_HOSTS)(self._read_labels)

    def cause_for(self, url: str) -> Cause | None:
        host = host_of(url)
        if not self._blocks.isdisjoint(names_over(host)):
            return Cause.BLOCKED
        found = self._labels_of(host)
        if found.label is None:
            return None
        label = label_for(url, found.label, found.sections)
        if label in self._labels:
            return None
        return Cause.SPAM if label == "spam" else Cause.OTHER_LABEL

    def is_in_doubt(self, host: str) -> bool:
        """Whether its labels of that time are lost. Its pages are then wanted, though they may not have been."""
        return self._labels_of(host).label is None

    def _read_labels(self, host: str) -> PastLabels:
        """A host with no verdict counts as unsure."""
        if self._time is not None:
            return labels_at(self._view, host, self._time) or _NO_VERDICT
        verdict = self.verdict_of(host)
        return PastLabels(verdict.label, verdict.sections) if verdict else _NO_VERDICT


def _blocked_at(view: View, time: float) -> set[str]:
    """Where a name's earlier records have been compacted away, it was the opposite of what it next became."""
    was_blocked: dict[str, bool] = {}
    for record in read_all(view.log, DOMAINS):
        if record.key and record.key.startswith(_BLOCK_KEYS):
            name = record.key.removeprefix(_BLOCK_KEYS).decode()
            if record.time < time:
                was_blocked[name] = record.value is not None
            else:
                was_blocked.setdefault(name, record.value is None)
    return {name for name, blocks in was_blocked.items() if blocks}
