"""After a replay, each key's last verdict and version are read back from the output topics.

They are not worked out again: the model or the features may have changed since, or the records may have expired, and a
version that has been published must never come again with other content.
"""

from collections.abc import Iterator

import msgspec

from thresher.kinds import KINDS
from thresher.log import Positions, read_span
from thresher.records.topics import EVIDENCE, VERDICTS, Topic, partition_of
from thresher.records.verdicts import REDACTED, Evidence, Kind, Scoring, Verdict, key_of
from thresher.state.verdicts import VERDICT_STATE, VerdictState, decode_verdict_state
from thresher.stream.runtime.processor import Context

# In the store:
_OUTPUT_ENDS = b"outputs"  # whatever was published before these positions is in the state
_HAS_REPLAYED = b"replayed"  # and the verdicts of the replay have not been read back yet

_READ_AT_ONCE = 10_000
_decode_verdict = msgspec.json.Decoder(Verdict).decode
_decode_evidence = msgspec.msgpack.Decoder(Evidence).decode


class VerdictRecovery:
    def __init__(self, context: Context, kind: Kind) -> None:
        self._store = context.store
        self._log = context.log
        self._partition = context.partition
        self._kind = kind
        self._is_up_to_date = False

    def note_replay(self) -> None:
        self._store.put(_HAS_REPLAYED, b"")

    def flush(self) -> None:
        if self._is_up_to_date:
            ends = {topic.name: dict(self._log.ends(topic)) for topic in (VERDICTS, EVIDENCE)}
            self._store.put(_OUTPUT_ENDS, msgspec.msgpack.encode(ends))

    def read_back(self) -> Iterator[None]:
        if self._store.get(_HAS_REPLAYED) is not None:
            stored = self._store.get(_OUTPUT_ENDS)
            starts = msgspec.msgpack.decode(stored) if stored else {}
            for topic, take_in in ((VERDICTS, _take_verdict), (EVIDENCE, _take_evidence)):
                for outputs in self._own_outputs(topic, starts.get(topic.name)):
                    self._store.get_many([key for key, _ in outputs])  # one trip to the disk
                    for key, value in outputs:
                        former = self._store.get(key)
                        state = take_in(decode_verdict_state(former) if former else None, value)
                        self._store.put(key, msgspec.msgpack.encode(state) if state else None)
                    yield
            self._store.put(_HAS_REPLAYED, None)
        self._is_up_to_date = True

    def _own_outputs(self, topic: Topic, starts: Positions | None) -> Iterator[list[tuple[bytes, bytes | None]]]:
        """Batches of the records about this partition's keys, each under the key of its verdict state."""
        rules = KINDS[self._kind]
        prefix = key_of(self._kind, "")
        partitions = self._log.partitions(rules.topic)
        for batch in read_span(self._log, topic, starts, limit=_READ_AT_ONCE):
            outputs = []
            for record in batch.records:
                if record.key and record.key.startswith(prefix):
                    id = record.key.removeprefix(prefix)
                    if partition_of(rules.owner_of(id.decode()).encode(), partitions) == self._partition:
                        outputs.append((VERDICT_STATE + id, record.value))
            yield outputs


def _take_verdict(state: VerdictState | None, value: bytes | None) -> VerdictState | None:
    if value is None:
        if state is None or not state.is_scored:  # it was made just now, from the verdict that this erases
            return None
        return msgspec.structs.replace(state, version=0, published=None, sections=[])
    verdict = _decode_verdict(value)
    state = state or VerdictState(final=verdict.stage == "final")
    state.version = verdict.version
    state.published = Scoring(verdict.evidence, verdict.score, verdict.stage, verdict.label)
    state.sections = verdict.sections or []
    state.is_redacted = REDACTED in verdict.reasons
    return state


def _take_evidence(state: VerdictState | None, value: bytes | None) -> VerdictState | None:
    """The published history, and then the early scorings since, which only the replay knows."""
    if state is None:
        return None
    published = _decode_evidence(value).history if value else []
    reached = published[-1].evidence if published else 0
    state.remember(published + [step for step in state.history if step.label is None and step.evidence > reached])
    return state
