"""From aggregates to verdicts: what the host processor and the user processor share."""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec

from thresher.classifiers.model import Model
from thresher.log import Record
from thresher.records.control import Close, Control, Forget, ManualLabel, Policy, Rescore
from thresher.records.public import iso_time
from thresher.records.reports import Counters, Reject
from thresher.records.topics import EVIDENCE, TRENDS, VERDICTS, Message, Topic
from thresher.records.verdicts import SCHEMA, Evidence, Explanation, Kind, Scoring, Verdict, key_of
from thresher.state.points import FINAL
from thresher.state.verdicts import VerdictState
from thresher.stream.policy import load_model
from thresher.stream.runtime.runner import Context
from thresher.text.plurals import counted
from thresher.trending.counter import TrendCounter

AGGREGATE, STANDING = b"a:", b"s:"  # in the store, before an id
_POLICY, _TALLY = b"policy", b"tally"
_RESCORED_AT_ONCE = 5000
_JUDGED_AT_ONCE = 1000

_pack, _to_json = msgspec.msgpack.Encoder().encode, msgspec.json.Encoder().encode
_unpack_standing = msgspec.msgpack.Decoder(VerdictState).decode


class Snapshot(NamedTuple):
    """A key's aggregate at the moment when it is to be scored."""

    id: str
    evidence: int
    aggregate: bytes | None  # None if nothing has been counted


class Judge(ABC):
    """A processor that gives verdicts. A subclass counts the data; this class obeys the control records."""

    kind: ClassVar[Kind]
    topic: ClassVar[Topic]
    decoder: ClassVar[msgspec.msgpack.Decoder[Any]]  # of its data records and of `Control`

    def __init__(self, context: Context) -> None:
        self.context, self.store = context, context.store
        self.outputs: list[Message] = []
        self.now = 0.0
        self.trends = TrendCounter(
            self.store, context.settings, self.kind, context.partition, context.log.partitions(TRENDS)
        )
        self.tally = Counter[str](msgspec.msgpack.decode(self.store.get(_TALLY) or _pack({})))

    @abstractmethod
    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        """Add data records to the aggregates. Give a snapshot, in order, wherever a key reaches a scoring point."""

    @abstractmethod
    def evidence_in(self, aggregate: bytes) -> int:
        """How many pages or posts an aggregate has counted."""

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        self.outputs, self.now = [], now
        for kind, run in itertools.groupby(self._decoded(records), lambda r: isinstance(r, Control) and type(r)):
            if not kind:
                self.judge(self.count(run), final=False)
            elif kind is ManualLabel:
                self._take_words(run)
            else:
                for record in run:
                    self.obey(record)
        tally = Counters(f"{self.kind}s", str(self.context.partition), now, dict(self.tally))
        return [*self.outputs, tally.message()]

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        return self.trends.release(now, quiet=quiet)

    def flush(self) -> None:
        self.trends.flush()
        self.store.put(_TALLY, _pack(dict(self.tally)))

    def _decoded(self, records: Sequence[Record]) -> Iterable[Any]:
        for record in records:
            try:
                yield self.decoder.decode(record.value or b"")
            except (msgspec.MsgspecError, UnicodeError) as error:
                place = f"{self.topic.name}[{self.context.partition}]@{record.offset}"
                cause = f"not written by thresher; other producers write to the inbox ({error})"
                self.outputs.append(Reject(place, cause, record.value or b"").message())

    def obey(self, record: Control) -> None:
        match record:
            case Close(ids):
                self.judge_keys(ids, final=True)
            case Policy() if (former := self.store.get(_POLICY)) != _pack(record):
                self.store.put(_POLICY, _pack(record))
                if former:
                    self._rescore("")
            case Rescore(after):
                self._rescore(after)
            case Forget(id, at_once):
                self.tally["forgotten"] += 1
                self.trends.forget([id])
                self.forget(id)
                if at_once:
                    self.store.purge_soon()

    def _take_words(self, words: Iterable[ManualLabel]) -> None:
        """Keys are judged together for as long as no label can bear on one that is waiting."""
        waiting: dict[str, None] = {}
        for word in words:
            if word.domain or word.id in waiting:
                self.judge_keys(list(waiting), final=None)
                waiting.clear()
            waiting |= dict.fromkeys(self.label(word))
        self.judge_keys(list(waiting), final=None)

    def label(self, word: ManualLabel) -> list[str]:
        """Keep a person's word, and give the keys that it bears on."""
        standing = self.standing(word.id)
        standing.word = None if word.label == "clear" else word
        self.store.put(STANDING + word.id.encode(), _pack(standing))
        return [word.id]

    def word_on(self, id: str, standing: VerdictState) -> ManualLabel | None:
        """The label that outranks the model for a key, if any does."""
        return standing.word

    def forget(self, id: str) -> None:
        for prefix in (AGGREGATE, STANDING):
            self.store.put(prefix + id.encode(), None)
        self.store.has_erased = True
        self.outputs += [Message(topic, None, key_of(self.kind, id)) for topic in (VERDICTS, EVIDENCE)]

    def _rescore(self, after: str) -> None:
        """Take one lot, and ask for the next through the topic, so that no batch grows with the number of keys."""
        keys = itertools.islice(self.store.keys(STANDING, STANDING + after.encode()), _RESCORED_AT_ONCE)
        ids = [key.removeprefix(STANDING).decode() for key in keys]
        self.judge_keys(ids, final=None)
        if len(ids) == _RESCORED_AT_ONCE:
            self.outputs.append(Message(self.topic, _pack(Rescore(ids[-1])), route=self.context.partition))

    def in_force(self) -> tuple[Policy, Model]:
        policy = msgspec.msgpack.decode(self.store.get(_POLICY) or b"", type=Policy)
        return policy, load_model(self.context.log, policy.model)

    def standing(self, id: str) -> VerdictState:
        stored = self.store.get(STANDING + id.encode())
        return _unpack_standing(stored) if stored else VerdictState()

    def snapshots(self, ids: Sequence[str]) -> list[Snapshot]:
        """One batch can name 50,000 keys, so their aggregates are not kept in memory."""
        stored = self.store.get_many([AGGREGATE + id.encode() for id in ids], keep=False)
        return [Snapshot(id, self.evidence_in(blob) if blob else 0, blob) for id, blob in zip(ids, stored, strict=True)]

    def judge_keys(self, ids: Sequence[str], *, final: bool | None) -> None:
        """As they stand now, and in lots, since a domain may have any number of hosts."""
        for at in range(0, len(ids), _JUDGED_AT_ONCE):
            self.judge(self.snapshots(ids[at : at + _JUDGED_AT_ONCE]), final=final)

    def judge(self, snapshots: list[Snapshot], *, final: bool | None) -> None:
        """Score the snapshots in one call and publish what is news. With `final=None` each key keeps its stage."""
        if not snapshots:
            return
        policy, model = self.in_force()
        ratios = iter(model.log_ratios([snapshot.aggregate for snapshot in snapshots if snapshot.aggregate]))
        self.store.get_many([STANDING + snapshot.id.encode() for snapshot in snapshots])  # one trip to the disk
        news = []
        for snapshot in snapshots:
            id, evidence, aggregate = snapshot
            standing = self.standing(id)
            word, ratio = self.word_on(id, standing), next(ratios) if aggregate else float("nan")
            standing.final = evidence >= FINAL or (standing.final if final is None else final)
            score, label = model.thresholds.judge(ratio, policy.spam_prior, evidence, final=standing.final)
            if standing.revise(Scoring(evidence, score, "final" if standing.final else "early", label), word, policy):
                news.append((snapshot, standing, word))
            self.store.put(STANDING + id.encode(), _pack(standing))
        self._publish(news, model, policy)

    def _publish(
        self, news: list[tuple[Snapshot, VerdictState, ManualLabel | None]], model: Model, policy: Policy
    ) -> None:
        known = [(s.aggregate, standing.history[-1].label or "unsure") for s, standing, _ in news if s.aggregate]
        explanations = iter(model.explain([aggregate for aggregate, _ in known], [label for _, label in known]))
        time = iso_time(self.now)
        for (id, evidence, aggregate), standing, word in news:
            explanation = next(explanations) if aggregate else Explanation([])
            self.annotate(id, explanation)
            _, score, stage, label = msgspec.structs.astuple(standing.history[-1])
            reasons = explanation.reasons
            if word:
                reasons = [f"labelled {word.label} by a person" + (f": {word.note}" if word.note else "")]
            elif evidence < model.thresholds.least_evidence:
                seen = counted(evidence, self.topic.name.removesuffix("s"))
                reasons = [f"too little to go on: {seen}, where {model.thresholds.least_evidence} are needed"]
            verdict = Verdict(
                *(SCHEMA, self.kind, id, label, score, stage, evidence, reasons, policy.model, standing.version, time),
                **explanation.traits,  # type: ignore[arg-type]
            )
            key = key_of(self.kind, id)
            self.outputs.append(Message(VERDICTS, _to_json(verdict), key))
            self.outputs.append(Message(EVIDENCE, _pack(Evidence(explanation, standing.history)), key))

    def annotate(self, id: str, explanation: Explanation) -> None:  # noqa: B027
        """Add to an explanation what the processor knows and the model does not."""
