"""From aggregates to verdicts: what the host processor and the user processor share."""

import itertools
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from thresher.classifiers.model import Model, probability
from thresher.errors import ThresherError
from thresher.kinds import KINDS
from thresher.log import Record
from thresher.records.control import Close, Forget, ManualLabel, Policy, Rescore, SectionLabels, Withdraw
from thresher.records.labels import Target
from thresher.records.public import iso_time
from thresher.records.reports import Counters, Reject
from thresher.records.topics import EVIDENCE, LABEL_HISTORY, TRENDS, VERDICTS, Message
from thresher.records.verdicts import SCHEMA, Evidence, Explanation, Kind, Scoring, Verdict, key_of
from thresher.state.erasures import subject_of
from thresher.state.layout import AggregateFormat
from thresher.state.migrations import convert_aggregates, names_its_layout
from thresher.state.verdicts import VERDICT_STATE, OutsideEvidence, VerdictState, verdict_state_in
from thresher.stream.policy import PartitionPolicy
from thresher.stream.recovery import VerdictRecovery
from thresher.stream.revisions import Revision, reasons_for
from thresher.stream.runtime.processor import Context, Processor
from thresher.stream.scoring import Snapshot, explanations, log_ratios, weigh
from thresher.trending.counter import TrendCounter

AGGREGATE = b"a:"  # in the store, before an id
_LABELLED = b"labelled:"  # before an id that has a history of labels
_COUNTS = b"tally"
_RESCORED_AT_ONCE = 5000
_JUDGED_AT_ONCE = 1000

_pack = msgspec.msgpack.Encoder().encode
_to_json = msgspec.json.Encoder().encode


class Judge(Processor):
    """A processor that gives verdicts. A subclass counts the data; this class obeys the control records."""

    kind: ClassVar[Kind]
    aggregate_format: ClassVar[AggregateFormat]
    data_types: ClassVar[tuple[type, ...]]  # of the records that `count` takes; `obey` takes the rest
    decoder: ClassVar[msgspec.msgpack.Decoder[Any]]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        store, partition, log, settings = context
        self.topic = KINDS[self.kind].topic
        self.policy = PartitionPolicy(store, log, settings, self.kind)
        self.trends = TrendCounter(store, settings, self.kind, partition, log.partitions(TRENDS))
        self.counts = Counter[str](msgspec.msgpack.decode(store.get(_COUNTS) or _pack({})))
        self.outputs: list[Message] = []
        self.now = 0.0
        self.offset = 0  # of the control record that is being obeyed
        self.end = 0  # of the batch
        self.is_replaying = False
        self._replays_history = True
        self._recovery = VerdictRecovery(context, self.kind)

    @abstractmethod
    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        """Add data records to the aggregates. Give a snapshot, in order, wherever a key reaches a scoring point."""

    @abstractmethod
    def evidence_in(self, aggregate: bytes) -> int:
        """How many pages or posts an aggregate has counted."""

    @abstractmethod
    def migrate_first_format(self) -> Iterator[None]:
        """Note what release 0.1.0 left to be erased, or kept no note of."""

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        self.outputs = []
        self.now = now
        self.end = records[-1].offset + 1 if records else 0
        for run_type, run in itertools.groupby(self._decoded(records), lambda pair: self._run_type(pair[1])):
            if run_type is None:
                self.judge(self.count(record for _, record in run), final=False)
            else:
                self.obey_run(dict(run))
        self.end_batch()
        counters = Counters(f"{self.kind}s", str(self.context.partition), now, dict(self.counts))
        return [*self.outputs, counters.message()]

    def end_batch(self) -> None:
        """Do what has been put off until all the records of the batch are in."""

    def _run_type(self, record: object) -> type | None:
        return None if isinstance(record, self.data_types) else type(record)

    def _decoded(self, records: Sequence[Record]) -> Iterator[tuple[int, Any]]:
        for record in records:
            try:
                yield record.offset, self.decoder.decode(record.value or b"")
            except (msgspec.MsgspecError, UnicodeError) as error:
                place = f"{self.topic.name}[{self.context.partition}]@{record.offset}"
                cause = f"not written by thresher; other producers write to the inbox ({error})"
                self.outputs.append(Reject(place, cause, record.value or b"", self.now).message())

    def obey_run(self, records: Mapping[int, Any]) -> None:
        """Control records of one type, by offset. Those that name many keys are taken together."""
        match next(iter(records.values())):
            case ManualLabel():
                self._take_labels(records.values())
            case Close():
                self.close_keys([id for close in records.values() for id in close.ids])
            case _:
                for offset, record in records.items():
                    self.offset = offset
                    self.obey(record)

    def close_keys(self, ids: Sequence[str]) -> None:
        self.judge_keys(ids, final=True)

    def obey(self, record: object) -> None:
        match record:
            case Policy():
                if self.policy.replace(record):
                    self._rescore("")
            case Rescore(after):
                self._rescore(after)
            case Withdraw(id):
                state = self.verdict_state(id)
                self._obey_forget(record, erases_history=not (state.manual or state.section_labels))
                self._take_labels([state.manual] if state.manual else [])
                if state.section_labels:
                    self.obey(SectionLabels(id, list(state.section_labels.values())))
            case Forget(_, at_once):
                self._obey_forget(record, erases_history=not at_once)

    def _obey_forget(self, order: Forget, *, erases_history: bool) -> None:
        """The history of labels is written by whoever gives them, and so may be of a label that comes after this."""
        if not erases_history:
            self.drop_label_marks([order.id])
        self.counts["forgotten"] += 1
        self.forget([order.id])
        self.erasures.request(urgent=order.at_once)

    def _take_labels(self, labels: Iterable[ManualLabel]) -> None:
        """Keys are judged together for as long as no label can bear on one that is waiting."""
        waiting: dict[str, None] = {}
        for label in labels:
            if label.domain or label.id in waiting:
                self.judge_keys(list(waiting), final=None)
                waiting.clear()
            waiting |= dict.fromkeys(self.label(label))
        self.judge_keys(list(waiting), final=None)

    def label(self, label: ManualLabel) -> list[str]:
        """Keep a manual label, and give the keys that it bears on."""
        state = self.verdict_state(label.id)
        state.manual = None if label.label == "clear" else label
        self._keep_state(label.id, state)
        self.store.put(_LABELLED + label.id.encode(), b"")
        return [label.id]

    def manual_label(self, id: str, state: VerdictState) -> ManualLabel | None:
        """The label that outranks the model for a key, if any does."""
        return state.manual

    def outside_evidence(self, snapshots: Sequence[Snapshot]) -> list[OutsideEvidence]:
        """What other keys say of each."""
        return [OutsideEvidence()] * len(snapshots)

    def note_ratios(self, snapshots: Sequence[Snapshot], ratios: Sequence[float]) -> None:
        """Hear what the model alone makes of each. It is not called in a replay."""

    def forget(self, ids: Sequence[str]) -> None:
        self.trends.forget(ids)
        self.erasures.add(map(subject_of, ids), before=self.offset)
        for id in ids:
            for prefix in (AGGREGATE, VERDICT_STATE):
                self.store.put(prefix + id.encode(), None)
            self.outputs += [Message(topic, None, key_of(self.kind, id)) for topic in (VERDICTS, EVIDENCE)]
        self.outputs += [Message(LABEL_HISTORY, None, target.key) for target in self.drop_label_marks(ids)]

    def drop_label_marks(self, ids: Sequence[str]) -> list[Target]:
        """Give those of these keys, or of their parts, that were marked as having a history of labels."""
        marks = self.store.get_many([_LABELLED + id.encode() for id in ids], keep=False)
        labelled = [id for id, mark in zip(ids, marks, strict=True) if mark is not None]
        for id in labelled:
            self.store.put(_LABELLED + id.encode(), None)
        return [Target(self.kind, id) for id in labelled]

    def _rescore(self, after: str) -> None:
        """Take one batch, and ask for the next through the topic, so that no batch grows with the number of keys."""
        keys = itertools.islice(self.store.keys(VERDICT_STATE, VERDICT_STATE + after.encode()), _RESCORED_AT_ONCE)
        ids = [key.removeprefix(VERDICT_STATE).decode() for key in keys]
        self.judge_keys(ids, final=None)
        if len(ids) == _RESCORED_AT_ONCE:
            self.outputs.append(self.to_self(Rescore(ids[-1])))

    def to_self(self, record: msgspec.Struct) -> Message:
        return Message(self.topic, _pack(record), route=self.context.partition)

    def verdict_state(self, id: str) -> VerdictState:
        return verdict_state_in(self.store.get(VERDICT_STATE + id.encode()))

    def verdict_states(self, ids: Sequence[str]) -> dict[str, VerdictState]:
        """In one trip to the disk."""
        stored = self.store.get_many([VERDICT_STATE + id.encode() for id in ids], keep=False)
        return dict(zip(ids, map(verdict_state_in, stored), strict=True))

    def _keep_state(self, id: str, state: VerdictState) -> None:
        self.store.put(VERDICT_STATE + id.encode(), _pack(state))

    def snapshots(self, ids: Sequence[str]) -> list[Snapshot]:
        """One batch can name 50,000 keys, so their aggregates are not kept in memory."""
        stored = self.store.get_many([AGGREGATE + id.encode() for id in ids], keep=False)
        return [Snapshot(id, self.evidence_in(data) if data else 0, data) for id, data in zip(ids, stored, strict=True)]

    def snapshot_under(self, snapshot: Snapshot, model: Model, prior: float, *, is_labelled: bool) -> Snapshot:
        """A key as another model would see it, which may judge other parts apart than the snapshot's sections."""
        return snapshot

    def judge_keys(self, ids: Sequence[str], *, final: bool | None) -> None:
        """As they stand now, and in batches, since a domain may have any number of hosts."""
        for at in range(0, len(ids), _JUDGED_AT_ONCE):
            self.judge(self.snapshots(ids[at : at + _JUDGED_AT_ONCE]), final=final)

    def judge(self, snapshots: list[Snapshot], *, final: bool | None) -> None:
        """Score the snapshots in one call and publish what is news. With `final=None` each key keeps its stage."""
        if not snapshots:
            return
        states = self.verdict_states([snapshot.id for snapshot in snapshots])
        if self.is_replaying:
            self._judge_again(snapshots, states, final)
        else:
            self._judge_anew(snapshots, states, final)
        for id, state in states.items():
            self._keep_state(id, state)

    def _judge_anew(self, snapshots: list[Snapshot], states: Mapping[str, VerdictState], final: bool | None) -> None:
        policy, model = self.policy.with_model()
        ratios = log_ratios(model, snapshots)
        self.note_ratios(snapshots, ratios)
        revisions = []
        for snapshot, ratio, outside in zip(snapshots, ratios, self.outside_evidence(snapshots), strict=True):
            state = states[snapshot.id]
            evidence = snapshot.evidence
            if snapshot.is_interim:
                state.note(evidence, probability(ratio, policy.spam_prior))
                continue
            state.set_stage(evidence, final)
            manual = self.manual_label(snapshot.id, state)
            score, label = weigh(model.thresholds, policy.spam_prior, ratio, outside, evidence, final=state.final)
            scoring = Scoring(evidence, score, "final" if state.final else "early", label)
            summary = outside.summary(evidence)
            if state.revise(scoring, manual, policy, summary, snapshot.sections, needs_verdict=snapshot.needs_verdict):
                revisions.append(Revision(snapshot, replace(state), manual, outside))  # the key may come again
        self._publish(revisions, model, policy)

    def reissue(self, states: Mapping[str, VerdictState]) -> None:
        """Publish these keys' verdicts in a new version, with the same label and score."""
        policy, model = self.policy.with_model()
        snapshots = self.snapshots(list(states))
        revisions = []
        for snapshot, outside in zip(snapshots, self.outside_evidence(snapshots), strict=True):
            state = states[snapshot.id]
            state.version += 1
            self._keep_state(snapshot.id, state)
            is_manual = state.published is not None and state.published.stage == "manual"
            manual = self.manual_label(snapshot.id, state) if is_manual else None
            revisions.append(Revision(snapshot, state, manual, outside))
        self._publish(revisions, model, policy)

    def _publish(self, revisions: list[Revision], model: Model, policy: Policy) -> None:
        labels = [revision.scoring.label or "unsure" for revision in revisions]
        explained = explanations(model, [revision.snapshot for revision in revisions], labels)
        time = iso_time(self.now)
        for revision, label, explanation in zip(revisions, labels, explained, strict=True):
            id = revision.snapshot.id
            scoring = revision.scoring
            self.annotate(id, explanation)
            reasons = reasons_for(revision, label, explanation, model, self.kind)
            judged = (label, scoring.score, scoring.stage, scoring.evidence, reasons)
            verdict = Verdict(SCHEMA, self.kind, id, *judged, policy.model, revision.state.version, time)
            verdict.campaigns = list(revision.outside.campaigns) or None
            verdict.sections = list(revision.snapshot.sections) or None
            for name, trait in explanation.traits.items():
                setattr(verdict, name, trait)
            key = key_of(self.kind, id)
            self.outputs.append(Message(VERDICTS, _to_json(verdict), key))
            self.outputs.append(Message(EVIDENCE, _pack(Evidence.of(explanation, revision.state.history)), key))

    def annotate(self, id: str, explanation: Explanation) -> None:
        """Add to an explanation what the processor knows and the model does not."""

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        return self.trends.release(now, quiet=quiet)

    def tick(self, now: float) -> list[Message]:
        missed = self.policy.missed()
        return [self.to_self(missed)] if missed else []

    def flush(self) -> None:
        self.trends.flush()
        self._recovery.flush()
        self.store.put(_COUNTS, _pack(dict(self.counts)))

    def migrate(self) -> Iterator[None]:
        if self.store.get(_COUNTS) and not names_its_layout(self.store):
            yield from self.migrate_first_format()
            has_lost_records = self.context.log.holds_expired(self.topic, self.context.partition, 0)
            if has_lost_records or self.counts["deletes"] or self.counts["forgotten"]:
                self.erasures.request(urgent=True)  # only this store knows what the lost records said
        yield from convert_aggregates(self.store, AGGREGATE, self.aggregate_format)

    def replay(self, records: Sequence[Record], *, with_history: bool = True) -> None:
        """It needs no model, since `resume` reads the verdicts back. The latest one only fills in the history."""
        self._recovery.note_replay()
        self._replays_history = with_history
        self.is_replaying = True
        self.process(records, 0)
        self.is_replaying = False

    def resume(self) -> Iterator[None]:
        return self._recovery.read_back()

    def _judge_again(self, snapshots: list[Snapshot], states: Mapping[str, VerdictState], final: bool | None) -> None:
        """All that `_judge_anew` does to the verdict states, as if no scoring were news."""
        policy = self.policy.current()
        early = []
        for snapshot, outside in zip(snapshots, self.outside_evidence(snapshots), strict=True):
            if snapshot.is_interim:
                early.append(snapshot)
                continue
            state = states[snapshot.id]
            state.set_stage(snapshot.evidence, final)
            manual = self.manual_label(snapshot.id, state)
            state.rebase(manual, policy, outside.summary(snapshot.evidence))
            if not (state.final or manual or outside.weight):
                early.append(snapshot)
        if early and self._replays_history and self.policy.is_latest():
            with suppress(ThresherError):  # the model cannot be loaded, and the history does without
                policy, model = self.policy.with_model()
                for snapshot, ratio in zip(early, log_ratios(model, early), strict=True):
                    states[snapshot.id].note(snapshot.evidence, probability(ratio, policy.spam_prior))
