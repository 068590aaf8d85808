"""A processor's aggregates, rebuilt from the log for a process that may not touch a worker's files."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple, cast

import msgspec

from thresher.classifiers.model import Model
from thresher.log import Log, read_span
from thresher.records.verdicts import Kind, Section
from thresher.settings import Settings
from thresher.state.store import Store
from thresher.state.verdicts import VerdictState
from thresher.stream.campaigns.ties import Ties, UserTies
from thresher.stream.jobs import JUDGES
from thresher.stream.judge import AGGREGATE, Judge
from thresher.stream.runtime.changelog import Changelog
from thresher.stream.runtime.processor import Context, Job
from thresher.stream.runtime.worker import recover
from thresher.stream.scoring import Snapshot
from thresher.system.progress import ProgressLog
from thresher.system.scratch import scratch_folder
from thresher.text.plurals import counted

_KEYS_AT_ONCE = 256


class JudgedBy(NamedTuple):
    model: Model
    prior: float
    published: Mapping[str, Sequence[Section]] = {}  # by host. They bear on the next sections, and a replay has none
    is_labelled: bool = False  # as if each key had a person's label, so that only labelled sections are apart


class Recount(NamedTuple):
    id: str
    evidence: int
    aggregate: bytes
    judged: Snapshot  # what its label would rest on, and its sections
    state: VerdictState  # good for `final`, and for `is_scored`; its verdict and history may be out of date
    ties: UserTies  # empty for a host


def recount(
    log: Log,
    settings: Settings,
    kind: Kind,
    ids: Collection[str] | None = None,
    judged_by: JudgedBy | None = None,
) -> Iterator[list[Recount]]:
    """Batches of keys, or of those in `ids`: the last checkpoint in the log, and the records since.

    The processor itself counts, in a store of its own, so memory stays within the settings.
    """
    job = JUDGES[kind]
    recover(log, settings, job)
    settings = msgspec.structs.replace(settings, trends=False)
    progress = ProgressLog()
    keys = 0
    for partition in range(log.partitions(job.topic)):
        with restored(log, settings, job, partition) as context:
            store = context.store
            judge = cast(Judge, job.processor(context))
            for _ in itertools.chain(judge.migrate(), _replay(judge, ids, progress)):
                stay_within(store, settings)
            for batch in _keys(judge, ids, judged_by):
                yield batch
                keys += len(batch)
                progress.tell(f"Gone through {counted(keys, kind)}")
                stay_within(store, settings)


@contextmanager
def restored(log: Log, settings: Settings, job: Job, partition: int) -> Iterator[Context]:
    """For a processor of our own, at the last checkpoint that the log holds."""
    with scratch_folder(settings.data) as folder, closing(Store(folder / "state")) as store:
        Changelog(log, settings, job.topic, partition).restore(store)
        yield Context(store, partition, log, settings)


def _replay(judge: Judge, ids: Collection[str] | None, progress: ProgressLog) -> Iterator[None]:
    """A page is keyed by its host, and so can be passed over unread."""
    store, partition, log, _ = judge.context
    keys = None if ids is None else {None, *(id.encode() for id in ids)}
    start = store.offset
    end = log.ends(judge.topic)[partition]
    for batch in read_span(log, judge.topic, {partition: start}, {partition: end}):
        progress.share(f"Counting the {judge.topic.name} of partition {partition}", batch.end - start, end - start)
        judge.replay([record for record in batch.records if keys is None or record.key in keys], with_history=False)
        yield


def _keys(judge: Judge, wanted: Collection[str] | None, judged_by: JudgedBy | None) -> Iterator[list[Recount]]:
    ids: Iterable[str] = (key.removeprefix(AGGREGATE).decode() for key in judge.store.keys(AGGREGATE))
    if wanted is not None:
        ids = (id for id in ids if id in wanted)
    ties = Ties(judge.store)
    while batch := list(itertools.islice(ids, _KEYS_AT_ONCE)):
        tied = ties.of(batch)
        yield [_recounted(judge, each, judged_by, tied.get(each.id)) for each in judge.snapshots(batch)]


def _recounted(judge: Judge, whole: Snapshot, judged_by: JudgedBy | None, ties: UserTies | None) -> Recount:
    assert whole.aggregate
    judged = whole
    if judged_by:
        model, prior, published, is_labelled = judged_by
        former = msgspec.structs.replace(whole, sections=published.get(whole.id, ()))
        judged = judge.snapshot_under(former, model, prior, is_labelled=is_labelled)
    return Recount(whole.id, whole.evidence, whole.aggregate, judged, judge.verdict_state(whole.id), ties or UserTies())


def stay_within(store: Store, settings: Settings) -> None:
    if store.held > settings.memory_mb << 20:
        store.checkpoint(store.offset)
        store.evict()
