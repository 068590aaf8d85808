"""The host processor: pages in; verdicts, evidence and the links between hosts out."""

from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from thresher.records.control import Control, Labelling
from thresher.records.links import Edge
from thresher.records.pages import ParsedPage
from thresher.records.topics import EDGES, PAGES, Message
from thresher.records.verdicts import Explanation
from thresher.state import hll
from thresher.state.hosts import HostAggregate
from thresher.state.points import POINTS
from thresher.state.standing import Standing
from thresher.stream.judge import AGGREGATE, Judge, Snapshot
from thresher.text.terms import tokenise
from thresher.text.urls import domain_of, host_of, origin_of

# In the store, each before a host or a domain:
_SEEN = b"p:"  # a page of the host that has been counted
_EDGE = b"e:"  # a host that it is known to link to
_LINKING = b"l:"  # a sketch of the domains that link to it
_MEMBER = b"m:"  # a host of the domain
_DOMAIN_WORD = b"w:"  # a person's label on the whole domain

_REGISTERS = 64
_pack = msgspec.msgpack.Encoder().encode


class HostProcessor(Judge):
    kind, topic = "host", PAGES
    decoder = msgspec.msgpack.Decoder(ParsedPage | Edge | Control)

    def count(self, records: list[Any]) -> list[Snapshot]:
        aggregates: dict[str, HostAggregate] = {}
        snapshots, counted = [], []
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
            self.tally["error_pages"] += 1
            return False
        fresh = self._mark(_SEEN, host, xxh3_64_digest(page.url.encode(), page.visit))
        self.tally["pages" if fresh else "repeats"] += 1
        return fresh

    def _count_page(self, page: ParsedPage, host: str, aggregate: HostAggregate) -> None:
        aggregate.add(page, tokenise([page.title, page.text]))
        own = f"{origin_of(page.url)}/"
        for target in sorted({host_of(link) for link in page.links if not link.startswith(own)}):
            if (domain := domain_of(target)) != domain_of(host) and self._mark(_EDGE, host, target.encode()):
                edge = Edge(host, target)
                self.outputs += [Message(topic, _pack(edge), edge.key, domain) for topic in (EDGES, PAGES)]

    def _count_backlink(self, edge: Edge) -> None:
        key = _LINKING + edge.target.encode()
        registers = bytearray(self.store.get(key) or _REGISTERS)
        hll.add(registers, hll.hash_of(domain_of(edge.source)))
        self.store.put(key, bytes(registers))

    def _enrol(self, host: str) -> bool:
        """Note a host under its domain, and say whether a label on the domain gives it a verdict at once."""
        self._mark(_MEMBER, domain_of(host), host.encode())
        return self.word_on(host, Standing()) is not None

    def _mark(self, prefix: bytes, owner: str, item: bytes) -> bool:
        """Add an item to one of an owner's sets, and say whether it was new."""
        key = b"%s%s %s" % (prefix, owner.encode(), item)
        if is_new := self.store.get(key) is None:
            self.store.put(key, b"")
        return is_new

    def _marked(self, prefix: bytes, owner: str) -> list[bytes]:
        return list(self.store.keys(b"%s%s " % (prefix, owner.encode())))

    def label(self, word: Labelling) -> None:
        if not word.domain:
            self._enrol(word.id)
            super().label(word)
            return
        self.store.put(_DOMAIN_WORD + word.id.encode(), None if word.label == "clear" else _pack(word))
        hosts = [key.partition(b" ")[2].decode() for key in self._marked(_MEMBER, word.id)]
        self.judge(self.snapshots(hosts), final=None)

    def word_on(self, id: str, standing: Standing) -> Labelling | None:
        stored = self.store.get(_DOMAIN_WORD + domain_of(id).encode())
        return standing.word or (msgspec.msgpack.decode(stored, type=Labelling) if stored else None)

    def forget(self, id: str) -> None:
        edges = self._marked(_EDGE, id)
        for key in edges:
            target = key.partition(b" ")[2].decode()
            self.outputs.append(Message(EDGES, None, Edge(id, target).key, domain_of(target)))
        member = b"%s%s %s" % (_MEMBER, domain_of(id).encode(), id.encode())
        for key in [*edges, *self._marked(_SEEN, id), member, _LINKING + id.encode()]:
            self.store.put(key, None)
        super().forget(id)

    def annotate(self, id: str, explanation: Explanation) -> None:
        """Links from elsewhere arrive in no fixed order, so they are shown and never scored."""
        registers = np.frombuffer(self.store.get(_LINKING + id.encode()) or bytes(_REGISTERS), np.uint8)
        explanation.features["linking_domains"] = round(float(hll.estimate(registers)))
