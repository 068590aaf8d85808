"""Aggregates counted again from the log, for a process that may not touch a worker's files."""

import itertools
import math
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

from thresher.classifiers.model import Thresholds
from thresher.log import Log, read_span
from thresher.records.control import Policy
from thresher.records.verdicts import Explanation, Kind, Label
from thresher.settings import DEFAULT_SPAM_PRIOR, Settings
from thresher.state.store import Store
from thresher.state.verdicts import VerdictState
from thresher.stream.jobs import JUDGES
from thresher.stream.judge import AGGREGATE, Judge
from thresher.stream.runtime.runner import Context

_KEYS_AT_ONCE = 256


class Recount(NamedTuple):
    id: str
    evidence: int
    aggregate: bytes
    standing: VerdictState  # good for `final`, and for whether the key has been scored; its scores mean nothing


class _NoModel:
    """Stands in for the models that were in force, since scoring is no part of counting."""

    thresholds = Thresholds()

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        return [math.nan] * len(aggregates)

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        return [Explanation([]) for _ in aggregates]


def recount(log: Log, settings: Settings, kind: Kind, hosts: Collection[str] | None = None) -> Iterator[list[Recount]]:
    """Lots of keys as the processor would hold them, had it seen only what is still in the log.

    The processor itself counts, in a store of its own, so memory stays within the settings. `hosts` picks pages.
    """
    job, settings = JUDGES[kind], msgspec.structs.replace(settings, trends=False)
    keys = None if hosts is None else {None, *(host.encode() for host in hosts)}  # control records have no key
    for partition, end in log.ends(job.topic).items():
        with tempfile.TemporaryDirectory(prefix="thresher-") as folder, closing(Store(Path(folder))) as store:
            judge = cast(Judge, job.processor(Context(store, partition, log, settings)))
            judge.in_force = lambda: (Policy("", DEFAULT_SPAM_PRIOR), _NoModel())  # type: ignore[method-assign]
            for batch in read_span(log, job.topic, ends={partition: end}):
                judge.process([record for record in batch.records if keys is None or record.key in keys], 0)
                _stay_within(store, settings)
            ids = (key.removeprefix(AGGREGATE).decode() for key in store.keys(AGGREGATE))
            while lot := list(itertools.islice(ids, _KEYS_AT_ONCE)):
                yield [Recount(id, count, data, judge.standing(id)) for id, count, data in judge.snapshots(lot) if data]
                _stay_within(store, settings)


def _stay_within(store: Store, settings: Settings) -> None:
    if store.held > settings.memory_mb << 20:
        store.checkpoint(0)
        store.evict()
