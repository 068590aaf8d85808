"""The host processor: pages in; verdicts, evidence and the links between hosts out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from thresher.log import Erasure
from thresher.log.decoding import read_decoded
from thresher.records.control import Control, Forget, ManualLabel
from thresher.records.links import Edge
from thresher.records.pages import ParsedPage
from thresher.records.topics import EDGES, PAGES, Message
from thresher.records.verdicts import Explanation
from thresher.state import hll
from thresher.state.erasures import subject_of
from thresher.state.hosts import HOST_AGGREGATES, HostAggregate
from thresher.state.points import POINTS
from thresher.state.verdicts import VerdictState
from thresher.stream.history import page_erasure
from thresher.stream.judge import AGGREGATE, Judge, Snapshot
from thresher.text.durations import DAY
from thresher.text.terms import tokenise
from thresher.text.urls import domain_of, host_of, hosts_beyond

# In the store, each before a host or a domain:
_SEEN = b"p:"  # a page of the host that has been counted
_EDGE = b"e:"  # a host that it is known to link to
_LINKING = b"l:"  # a sketch of the domains that link to it
_MEMBER = b"m:"  # a host of the domain
_DOMAIN_LABEL = b"w:"  # a manual label on the whole domain

_REGISTERS = 64
_pack = msgspec.msgpack.Encoder().encode


def _key(prefix: bytes, owner: str, item: bytes) -> bytes:
    """Of an item in one of an owner's sets."""
    return b"%s%s %s" % (prefix, owner.encode(), item)


def _item_of(key: bytes) -> str:
    return key.partition(b" ")[2].decode()


def _fingerprint(page: ParsedPage) -> bytes:
    return xxh3_64_digest(page.url.encode(), page.visit)


def _key_of(record: ParsedPage | Edge) -> bytes:
    """What is first looked up for a record."""
    if isinstance(record, Edge):
        return _LINKING + record.target.encode()
    return _key(_SEEN, host_of(record.url), _fingerprint(record))


class HostProcessor(Judge):
    kind = "host"
    aggregate_format = HOST_AGGREGATES
    data_types = (ParsedPage, Edge)
    decoder = msgspec.msgpack.Decoder(ParsedPage | Edge | Control)

    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        aggregates: dict[str, HostAggregate] = {}
        records = list(records)
        snapshots = []
        counted = []
        self.store.get_many([_key_of(record) for record in records])  # one trip to the disk
        for record in records:
            if isinstance(record, Edge):
                self._count_backlink(record)
            elif self._is_fresh(record, host := host_of(record.url)):
                if host not in aggregates:
                    aggregates[host] = HostAggregate.from_bytes(self.store.get(AGGREGATE + host.encode()))
                aggregate = aggregates[host]
                self._count_page(record, host, aggregate)
                counted.append(record)
                if aggregate.pages in POINTS or (aggregate.pages == 1 and self._enrol(host)):
                    snapshots.append(Snapshot(host, aggregate.pages, aggregate.to_bytes()))
        for host, aggregate in aggregates.items():
            self.store.put(AGGREGATE + host.encode(), aggregate.to_bytes())
        self.trends.add_pages(counted)
        return snapshots

    def evidence_in(self, aggregate: bytes) -> int:
        return HostAggregate.from_bytes(aggregate).pages

    def _is_fresh(self, page: ParsedPage, host: str) -> bool:
        """Whether to count a page. An error page says nothing of its host, and a repeat nothing new."""
        if page.is_error:
            self.counts["error_pages"] += 1
            return False
        fresh = self._mark(_SEEN, host, _fingerprint(page))
        self.counts["pages" if fresh else "repeats"] += 1
        return fresh

    def _count_page(self, page: ParsedPage, host: str, aggregate: HostAggregate) -> None:
        aggregate.add(page, tokenise([page.title, page.text]))
        own = domain_of(host)
        targets = sorted(target for target in set(hosts_beyond(page.url, page.links)) if domain_of(target) != own)
        self.store.get_many([_key(_EDGE, host, target.encode()) for target in targets])  # one trip to the disk
        for target in targets:
            if self._mark(_EDGE, host, target.encode()):
                edge = Edge(host, target)
                self.outputs += [Message(topic, _pack(edge), edge.key, domain_of(target)) for topic in (EDGES, PAGES)]

    def _count_backlink(self, edge: Edge) -> None:
        key = _key_of(edge)
        registers = bytearray(self.store.get(key) or _REGISTERS)
        hll.add(registers, hll.hash_of(domain_of(edge.source)))
        self.store.put(key, bytes(registers))

    def _enrol(self, host: str) -> bool:
        """Note a host under its domain, and say whether a label on the domain gives it a verdict at once."""
        self._mark(_MEMBER, domain_of(host), host.encode())
        return self.manual_label(host, VerdictState()) is not None

    def _mark(self, prefix: bytes, owner: str, item: bytes) -> bool:
        """Add an item to one of an owner's sets, and say whether it was new."""
        key = _key(prefix, owner, item)
        if is_new := self.store.get(key) is None:
            self.store.put(key, b"")
        return is_new

    def _marked(self, prefix: bytes, owner: str) -> list[bytes]:
        return list(self.store.keys(_key(prefix, owner, b"")))

    def label(self, label: ManualLabel) -> list[str]:
        if not label.domain:
            self._enrol(label.id)
            return super().label(label)
        self.store.put(_DOMAIN_LABEL + label.id.encode(), None if label.label == "clear" else _pack(label))
        return [_item_of(key) for key in self._marked(_MEMBER, label.id)]

    def manual_label(self, id: str, state: VerdictState) -> ManualLabel | None:
        stored = self.store.get(_DOMAIN_LABEL + domain_of(id).encode())
        return state.manual or (msgspec.msgpack.decode(stored, type=ManualLabel) if stored else None)

    def forget(self, ids: Sequence[str]) -> None:
        super().forget(ids)
        for id in ids:
            self._forget_marks(id)

    def _forget_marks(self, id: str) -> None:
        edges = self._marked(_EDGE, id)
        for key in edges:
            target = _item_of(key)
            self.outputs.append(Message(EDGES, None, Edge(id, target).key, domain_of(target)))
        member = _key(_MEMBER, domain_of(id), id.encode())
        for key in [*edges, *self._marked(_SEEN, id), member, _LINKING + id.encode()]:
            self.store.put(key, None)

    def expires_before(self, now: float) -> float:
        retention = self.context.settings.page_retention_days * DAY
        return now - retention if retention else 0

    def erasure(self, before: Mapping[int, int], now: float) -> Erasure:
        return page_erasure(before, self.expires_before(now))

    def migrate_first_format(self) -> Iterator[None]:
        if self.counts["forgotten"]:
            ends = {self.context.partition: self.store.offset}
            decode = msgspec.msgpack.Decoder(Forget).decode
            for (_, offset), forget in read_decoded(self.context.log, PAGES, decode, ends):
                self.erasures.add([subject_of(forget.id)], before=offset)
                yield

    def annotate(self, id: str, explanation: Explanation) -> None:
        """Links from elsewhere arrive in no fixed order, so they are shown and never scored."""
        registers = np.frombuffer(self.store.get(_LINKING + id.encode()) or bytes(_REGISTERS), np.uint8)
        explanation.features["linking_domains"] = round(float(hll.estimate(registers)))
