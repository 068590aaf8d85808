"""The host processor: pages in; verdicts, evidence and the links between hosts out."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.hosts.reasons import passed_over_reasons
from thresher.classifiers.hosts.sections import SectionFinder, is_replaced
from thresher.classifiers.model import Model
from thresher.log import Erasure
from thresher.log.decoding import read_decoded
from thresher.records.control import Control, Forget, ManualLabel, SectionLabels
from thresher.records.labels import Target
from thresher.records.links import Edge
from thresher.records.pages import GONE_STATUSES, EraseEdges, ErasePages, ParsedPage
from thresher.records.sections import normalised, paths_over, section_of
from thresher.records.topics import EDGES, PAGES, Message, partition_of
from thresher.records.verdicts import Explanation
from thresher.state import hll
from thresher.state.erasures import subject_of
from thresher.state.host_pages import LEDGER, SEEN, HostPages, Outcome, passed_over_in, seen_key
from thresher.state.hosts import HOST_AGGREGATES, pages_in
from thresher.state.points import FINAL, FIRST_LOOK, POINTS
from thresher.state.verdicts import VERDICT_STATE, VerdictState
from thresher.stream.history import page_erasure
from thresher.stream.host_repair import HostRepair
from thresher.stream.judge import AGGREGATE, Judge
from thresher.stream.runtime.processor import Context
from thresher.stream.scoring import Snapshot
from thresher.text.durations import DAY
from thresher.text.urls import domain_of, host_of, hosts_beyond

# In the store, each before a host or a domain:
_EDGE = b"e:"  # a host that the host is known to link to
_LINKING = b"l:"  # a sketch of the domains that link to it
_MEMBER = b"m:"  # a host of the domain
_LABELLED_SECTION = b"x:"  # a path of the host that has a history of labels
_DOMAIN_LABEL = b"w:"  # a manual label on the whole domain

_REGISTERS = 64
_EXPLAINED_AT_ONCE = 32  # so few that the model still has their scores when it explains them
_LEAST_TO_DIVIDE = 3  # pages
_pack = msgspec.msgpack.Encoder().encode


def _key(prefix: bytes, owner: str, item: bytes) -> bytes:
    """Of an item in one of an owner's sets."""
    return b"%s%s %s" % (prefix, owner.encode(), item)


def _item_of(key: bytes) -> str:
    return key.partition(b" ")[2].decode()


def _keys_of(record: ParsedPage | Edge) -> tuple[bytes, ...]:
    """What is first looked up for a record."""
    if isinstance(record, Edge):
        return (_LINKING + record.target.encode(),)
    host = host_of(record.url)
    return seen_key(host, record.url), LEDGER + host.encode(), AGGREGATE + host.encode()


class HostProcessor(Judge):
    kind = "host"
    aggregate_format = HOST_AGGREGATES
    data_types = (ParsedPage, Edge)
    decoder = msgspec.msgpack.Decoder(ParsedPage | Edge | EraseEdges | ErasePages | SectionLabels | Control)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._repair = HostRepair(context)

    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        """A host's sections depend on all its folders as they stand, so it is judged at once and gives no snapshot."""
        hosts: dict[str, HostPages] = {}
        records = list(records)
        new_content = []
        self.store.get_many([key for record in records for key in _keys_of(record)])  # one trip to the disk
        for record in records:
            if isinstance(record, Edge):
                self._count_backlink(record)
            elif record.is_error:
                self._count_error(record, hosts)
            else:
                host = self._opened(host_of(record.url), hosts)
                targets = hosts_beyond(record.url, record.links)
                outcome = self._count_page(record, targets, host)
                if outcome is not Outcome.REPEAT:
                    self._publish_edges(host.host, targets)
                if outcome in (Outcome.COUNTED, Outcome.REWRITTEN, Outcome.SUCCEEDED):
                    new_content.append(record)
        for host in hosts.values():
            host.save()
        self.trends.add_pages(new_content)
        return []

    def evidence_in(self, aggregate: bytes) -> int:
        return pages_in(aggregate)

    def _opened(self, name: str, hosts: dict[str, HostPages]) -> HostPages:
        if name not in hosts:
            hosts[name] = HostPages.open(self.store, name)
        return hosts[name]

    def _count_error(self, page: ParsedPage, hosts: dict[str, HostPages]) -> None:
        """It says nothing of its host, unless it says that a known page is gone."""
        self.counts["error_pages"] += 1
        name = host_of(page.url)
        if page.status in GONE_STATUSES and self.store.get(seen_key(name, page.url)) is not None:
            host = self._opened(name, hosts)
            self._judge_outdated(page, host, host.add(page))

    def _count_page(self, page: ParsedPage, targets: list[str], host: HostPages) -> Outcome:
        is_first = host.is_new
        outcome = host.add(page, targets)
        self.counts["repeats" if outcome is Outcome.REPEAT else "pages"] += 1
        is_counted = outcome is Outcome.COUNTED
        is_labelled = is_first and self._enrol(host.host)
        if is_labelled or (is_counted and host.whole.pages in POINTS):
            super().judge([self._divided(host, final=False)], final=False)
        elif is_counted and host.whole.pages == FIRST_LOOK:
            self._take_first_look(host)
        elif is_counted and not self.is_replaying:
            self._judge_folder(host)
        else:
            self._judge_outdated(page, host, outcome)
        return outcome

    def _take_first_look(self, host: HostPages) -> None:
        """It gives a verdict or leaves no trace. A replay cannot tell which, and notes the basis of any verdict."""
        state = self.verdict_state(host.host)
        if state.is_scored:
            return
        if self.is_replaying:
            state.rebase(None, self.policy.current())
            self._keep_state(host.host, state)
        elif self._finder(host, state).is_plainly_spam():
            super().judge([self._divided(host, final=False)], final=False)

    def _judge_outdated(self, page: ParsedPage, host: HostPages, outcome: Outcome) -> None:
        """The verdict keeps its stage, since no close need follow pages that are gone."""
        if outcome in (Outcome.SUCCEEDED, Outcome.DROPPED):
            super().judge([self._divided(host, final=None)], final=None)
        elif outcome in (Outcome.GONE, Outcome.REWRITTEN) and not self.is_replaying:
            state = self.verdict_state(host.host)
            section = section_of(page.url, state.sections)
            if section and not section.is_manual and is_replaced(section, host.folders):
                self._judge_if_sections_differ(host, state)

    def _judge_folder(self, host: HostPages) -> None:
        """The folder of the latest page has scoring points of its own, and so has each folder above it."""
        folders = host.folders
        paths = [path for path in paths_over(folders.latest) if folders.pages_in(folders.under(path)) in POINTS]
        if not paths:
            return
        state = self.verdict_state(host.host)
        if state.published and state.published.label == "spam":
            return  # its normal folders are found when the host itself is next scored
        if any(map(self._finder(host, state).stands_out, paths)):
            self._judge_if_sections_differ(host, state)

    def _judge_if_sections_differ(self, host: HostPages, state: VerdictState) -> None:
        snapshot = self._divided(host, final=None)
        if state.has_other_sections(snapshot.sections):
            super().judge([snapshot], final=None)

    def judge(self, snapshots: list[Snapshot], *, final: bool | None) -> None:
        ids = [snapshot.id.encode() for snapshot in snapshots]
        ledgers = self.store.get_many([LEDGER + id for id in ids], keep=False)
        self.store.get_many([VERDICT_STATE + id for id in ids])  # one trip to the disk
        pairs = zip(snapshots, ledgers, strict=True)
        while some := list(itertools.islice(pairs, _EXPLAINED_AT_ONCE)):
            super().judge([self._completed(snapshot, ledger, final) for snapshot, ledger in some], final=final)

    def _completed(self, snapshot: Snapshot, ledger: bytes | None, final: bool | None) -> Snapshot:
        """Most hosts are too small to divide, and are not opened."""
        state = self.verdict_state(snapshot.id)
        if snapshot.evidence < _LEAST_TO_DIVIDE and not (state.sections or state.section_labels):
            remarks = passed_over_reasons(passed_over_in(ledger), snapshot.evidence)
            return msgspec.structs.replace(snapshot, remarks=remarks)
        return self._divided(HostPages(self.store, snapshot.id, snapshot.aggregate, ledger), final=final)

    def _divided(self, host: HostPages, *, final: bool | None) -> Snapshot:
        """A replay has no model, and needs no sections: they are read back with the verdicts."""
        pages = host.whole.pages
        if self.is_replaying:
            return Snapshot(host.host, pages, host.whole.to_bytes() if pages else None)
        state = self.verdict_state(host.host)
        is_final = pages >= FINAL or (state.final if final is None else final)
        is_labelled = self.manual_label(host.host, state) is not None
        division = self._finder(host, state).divide(state.section_labels, final=is_final, is_labelled=is_labelled)
        return Snapshot(host.host, pages, division.rest, division.sections, division.reasons)

    def snapshot_under(self, snapshot: Snapshot, model: Model, prior: float, *, is_labelled: bool) -> Snapshot:
        state = self.verdict_state(snapshot.id)
        finder = SectionFinder(model, prior, HostPages.open(self.store, snapshot.id), snapshot.sections)
        division = finder.divide(state.section_labels, final=state.final, is_labelled=is_labelled)
        return Snapshot(snapshot.id, snapshot.evidence, division.rest, division.sections, division.reasons)

    def _finder(self, host: HostPages, state: VerdictState) -> SectionFinder:
        policy, model = self.policy.with_model()
        return SectionFinder(model, policy.spam_prior, host, state.sections)

    def _publish_edges(self, host: str, targets: list[str]) -> None:
        """Each link to another domain is published once."""
        own = domain_of(host)
        outside = sorted(target for target in set(targets) if domain_of(target) != own)
        keys = [_key(_EDGE, host, target.encode()) for target in outside]
        for target, key, mark in zip(outside, keys, self.store.get_many(keys), strict=True):
            if mark is None:
                self.store.put(key, b"")
                edge = Edge(host, target)
                fields = (_pack(edge), edge.key, domain_of(target))
                self.outputs += (Message(EDGES, *fields), Message(PAGES, *fields))

    def _count_backlink(self, edge: Edge) -> None:
        (key,) = _keys_of(edge)
        registers = bytearray(self.store.get(key) or _REGISTERS)
        hll.add(registers, hll.hash_of(domain_of(edge.source)))
        self.store.put(key, bytes(registers))

    def _enrol(self, host: str) -> bool:
        """Note a host under its domain, and say whether a label on the domain gives it a verdict at once."""
        self._mark(_MEMBER, domain_of(host), host.encode())
        return self.manual_label(host, VerdictState()) is not None

    def _mark(self, prefix: bytes, owner: str, item: bytes) -> None:
        """Add an item to one of an owner's sets."""
        key = _key(prefix, owner, item)
        if self.store.get(key) is None:
            self.store.put(key, b"")

    def _marked(self, prefix: bytes, owner: str) -> list[bytes]:
        return list(self.store.keys(_key(prefix, owner, b"")))

    def label(self, label: ManualLabel) -> list[str]:
        if label.domain:
            self.store.put(_DOMAIN_LABEL + label.id.encode(), None if label.label == "clear" else _pack(label))
            return [_item_of(key) for key in self._marked(_MEMBER, label.id)]
        if label.section:
            self._label_sections(label.id, [label])
            return [label.id]
        self._enrol(label.id)
        return super().label(label)

    def _label_sections(self, host: str, labels: list[ManualLabel]) -> None:
        self._enrol(host)
        state = self.verdict_state(host)
        by_path = {normalised(label.section): label for label in [*state.section_labels.values(), *labels]}
        state.section_labels = {label.section: label for label in by_path.values() if label.label != "clear"}
        self._keep_state(host, state)
        for label in labels:
            self._mark(_LABELLED_SECTION, host, label.section.encode())

    def manual_label(self, id: str, state: VerdictState) -> ManualLabel | None:
        stored = self.store.get(_DOMAIN_LABEL + domain_of(id).encode())
        return state.manual or (msgspec.msgpack.decode(stored, type=ManualLabel) if stored else None)

    def obey(self, record: object) -> None:
        if isinstance(record, ErasePages):
            self.trends.delete_pages(record.visits)
            self.erasures.add(map(subject_of, record.visits), before=self.offset)
            self.erasures.request(urgent=True)
        elif isinstance(record, EraseEdges):
            self.erasures.request()
        elif isinstance(record, SectionLabels):
            self._label_sections(record.host, record.labels)
            self.judge_keys([record.host], final=None)
        else:
            super().obey(record)

    def forget(self, ids: Sequence[str]) -> None:
        super().forget(ids)
        self._repair.discard(ids)
        for id in ids:
            HostPages.open(self.store, id).erase()
            self._forget_marks(id)

    def drop_label_marks(self, ids: Sequence[str]) -> list[Target]:
        targets = super().drop_label_marks(ids)
        for id in ids:
            for key in self._marked(_LABELLED_SECTION, id):
                self.store.put(key, None)
                targets.append(Target("section", id + _item_of(key)))
        return targets

    def _forget_marks(self, id: str) -> None:
        edges = self._marked(_EDGE, id)
        for key in edges:
            target = _item_of(key)
            self.outputs.append(Message(EDGES, None, Edge(id, target).key, domain_of(target)))
        self._erase_backlinks({domain_of(_item_of(key)) for key in edges})
        member = _key(_MEMBER, domain_of(id), id.encode())
        for key in [*edges, *self._marked(SEEN, id), member, _LINKING + id.encode()]:
            self.store.put(key, None)

    def _erase_backlinks(self, domains: set[str]) -> None:
        """An edge lies in its target's partition of `pages` too, until any erasure there."""
        count = self.context.log.partitions(PAGES)
        others = {partition_of(domain.encode(), count) for domain in domains} - {self.context.partition}
        self.outputs += [Message(PAGES, _pack(EraseEdges()), route=partition) for partition in sorted(others)]

    def expires_before(self, now: float) -> float:
        retention = self.context.settings.page_retention_days * DAY
        return now - retention if retention else 0

    def erasure(self, before: Mapping[int, int], now: float) -> Erasure:
        return page_erasure(before, self.expires_before(now))

    def migrate(self) -> Iterator[None]:
        yield from super().migrate()
        yield from self._repair.recount()

    def tick(self, now: float) -> list[Message]:
        return super().tick(now) + [self.to_self(close) for close in self._repair.closes()]

    def close_keys(self, ids: Sequence[str]) -> None:
        super().close_keys(ids)
        self._repair.discard(ids)

    def migrate_first_format(self) -> Iterator[None]:
        self._repair.request()
        if self.counts["forgotten"]:
            ends = {self.context.partition: self.store.offset}
            decode = msgspec.msgpack.Decoder(Forget).decode
            for (_, offset), forget in read_decoded(self.context.log, PAGES, decode, ends):
                self.erasures.add([subject_of(forget.id)], before=offset)
                yield

    def annotate(self, id: str, explanation: Explanation) -> None:
        """Links from elsewhere arrive in no fixed order, so they are shown and never scored."""
        sketch = self.store.get(_LINKING + id.encode())
        linking = hll.estimate(np.frombuffer(sketch, np.uint8)) if sketch else 0
        explanation.features["linking_domains"] = round(float(linking))
