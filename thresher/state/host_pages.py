"""Which of a host's pages are evidence: real content, each URL once, and each text once.

A page is never compared with its own past. One that a revisit finds rewritten is counted in a second aggregate, the
successor. Once that has most of the host's pages it takes the place of the first, and a new generation begins.
"""

from enum import Enum, auto

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from thresher.records.pages import ParsedPage
from thresher.state.counts import Hashes
from thresher.state.folders import ROOT, Folders, Storage
from thresher.state.hosts import HostAggregate
from thresher.system.kernels import kernel
from thresher.text.non_content import content_digest, why_not_content
from thresher.text.terms import Terms, tokenise
from thresher.text.urls import hosts_beyond

# In the store, each before a host:
AGGREGATE = b"a:"
LEDGER = b"h:"
SEEN = b"p:"  # and the hash of a URL
_SUCCESSOR = b"r:"

COPY = "copy"  # in `passed_over`, beside the values of NonContent
_DIGEST_BYTES = 8
_RECENT_DIGESTS = 512
_SIGNATURE_BINS = 32
_LEAST_AGREEMENT = 0.4  # of two signatures, for a page to be the same page still
_LEAST_SUCCESSOR = 3  # pages
_UNCOUNTED = -1  # a generation


class Outcome(Enum):
    REPEAT = auto()  # the same URL and visit came before
    NO_EVIDENCE = auto()  # it is no content, or a copy, or much as it was
    COUNTED = auto()
    REWRITTEN = auto()  # the successor has counted it
    SUCCEEDED = auto()  # and has become the host's aggregate


class _Ledger(msgspec.Struct, array_like=True, gc=False):
    """What is kept of a host beside its aggregate. Release 0.1.0 kept none."""

    generation: int = 0
    digests: bytes = b""  # of the latest distinct pages
    passed_over: dict[str, int] = {}  # URLs, by why they are no evidence
    folders: dict[str, int] = {}


class _Visit(msgspec.Struct, array_like=True, gc=False):
    """The last visit to a URL. Release 0.1.0 stored an empty value, which stands for the defaults."""

    number: int = 0
    generation: int = 0  # of the aggregate that has counted the URL
    signature: bytes = b""  # of the text that was counted


_pack = msgspec.msgpack.Encoder().encode
_unpack_ledger = msgspec.msgpack.Decoder(_Ledger).decode
_unpack_visit = msgspec.msgpack.Decoder(_Visit).decode


def seen_key(host: str, url: str) -> bytes:
    return b"%s%s %s" % (SEEN, host.encode(), xxh3_64_digest(url.encode()))


def passed_over_in(ledger: bytes | None) -> dict[str, int]:
    """How many of a host's URLs are no evidence, by why."""
    return _unpack_ledger(ledger).passed_over if ledger else {}


class HostPages:
    """One host's stored counts, opened. Changes reach the store at `save`."""

    def __init__(self, store: Storage, host: str, aggregate: bytes | None, ledger: bytes | None) -> None:
        self.host = host
        self.whole = HostAggregate.from_bytes(aggregate)
        self._store = store
        self.is_new = not (ledger or aggregate)
        self._ledger = _unpack_ledger(ledger) if ledger else _Ledger()
        self.passed_over = self._ledger.passed_over
        self.folders = Folders(store, host, self._ledger.folders)
        self._root_if_unknown()

    @classmethod
    def open(cls, store: Storage, host: str) -> "HostPages":
        return cls(store, host, store.get(AGGREGATE + host.encode()), store.get(LEDGER + host.encode()))

    def add(self, page: ParsedPage, targets: list[str] | None = None) -> Outcome:
        """A caller that has the `hosts_beyond` of the page's links gives them as `targets`."""
        self.is_new = False
        key = seen_key(self.host, page.url)
        stored = self._store.get(key)
        if stored == b"" and page.visit > 1 and not self._ledger.generation:
            self.restart()  # release 0.1.0 revisited this page, and counted it each time
        last = None if stored is None else _unpack_visit(stored) if stored else _Visit()
        is_repeat = last is not None and page.visit <= last.number
        if last and last.generation >= self._ledger.generation:
            if is_repeat:
                return Outcome.REPEAT
            visit = last
            outcome = self._revisit(page, visit)
        else:
            visit = _Visit(generation=_UNCOUNTED)
            is_known = bool(last and last.generation == _UNCOUNTED)
            outcome = self._first_visit(page, targets, visit, is_known=is_known)
        visit.number = page.visit
        self._store.put(key, _pack(visit))
        return Outcome.REPEAT if is_repeat and outcome is Outcome.NO_EVIDENCE else outcome

    def _first_visit(self, page: ParsedPage, targets: list[str] | None, visit: _Visit, *, is_known: bool) -> Outcome:
        """A URL that `is_known` has given no content so far."""
        reason = why_not_content(page)
        if reason is None:
            visit.generation = self._ledger.generation
            if self._note_digest(page):
                visit.signature = self._count(page, targets)
                return Outcome.COUNTED
        if not is_known:
            name = reason.value if reason else COPY
            self.passed_over[name] = self.passed_over.get(name, 0) + 1
        return Outcome.NO_EVIDENCE

    def _count(self, page: ParsedPage, targets: list[str] | None) -> bytes:
        if targets is None:
            targets = hosts_beyond(page.url, page.links)
        terms = _terms_of(page)
        counts = self.whole.measure(page, terms, targets)
        self.folders.add(counts, self.whole)
        self.whole.add_counts(counts)
        return _signature(terms.hashes).tobytes()

    def _revisit(self, page: ParsedPage, visit: _Visit) -> Outcome:
        is_in_successor = visit.generation > self._ledger.generation
        if is_in_successor or why_not_content(page):
            return Outcome.NO_EVIDENCE
        terms = _terms_of(page)
        signature = _signature(terms.hashes).tobytes()
        visit.signature = visit.signature or signature
        if not self._note_digest(page) or _agreement(signature, visit.signature) >= _LEAST_AGREEMENT:
            return Outcome.NO_EVIDENCE
        visit.generation += 1
        visit.signature = signature
        return self._count_rewritten(page, terms)

    def _count_rewritten(self, page: ParsedPage, terms: Terms) -> Outcome:
        key = _SUCCESSOR + self.host.encode()
        successor = HostAggregate.from_bytes(self._store.get(key))
        successor.add(page, terms)
        if successor.pages < _LEAST_SUCCESSOR or 2 * successor.pages <= self.whole.pages:
            self._store.put(key, successor.to_bytes())
            return Outcome.REWRITTEN
        self._begin(self._ledger.generation + 1, successor)
        return Outcome.SUCCEEDED

    def _note_digest(self, page: ParsedPage) -> bool:
        """Say whether the content is new."""
        digest = content_digest(page).to_bytes(_DIGEST_BYTES)
        if is_new := digest not in self._ledger.digests:
            self._ledger.digests = (self._ledger.digests + digest)[-_RECENT_DIGESTS * _DIGEST_BYTES :]
        return is_new

    def restart(self) -> None:
        """Drop the counts, the successor's too. Each URL counts again when it next comes."""
        self._begin(self._ledger.generation + 2, HostAggregate())

    def _begin(self, generation: int, whole: HostAggregate) -> None:
        self.whole = whole
        self._ledger.generation = generation
        self._ledger.digests = b""
        self.passed_over.pop(COPY, None)
        self.folders.clear()
        self._root_if_unknown()
        for prefix in (_SUCCESSOR, AGGREGATE):
            self._store.put(prefix + self.host.encode(), None)

    def _root_if_unknown(self) -> None:
        """Pages that were counted without their folders belong to none."""
        if self.whole.pages and not self.folders.pages:
            self.folders.pages[ROOT] = self.whole.pages

    def save(self) -> None:
        self.folders.save()
        self._store.put(LEDGER + self.host.encode(), _pack(self._ledger))
        if self.whole.pages:
            self._store.put(AGGREGATE + self.host.encode(), self.whole.to_bytes())

    def erase(self) -> None:
        """All but the keys under SEEN, which only the store can list."""
        self.restart()
        self._store.put(LEDGER + self.host.encode(), None)


def _terms_of(page: ParsedPage) -> Terms:
    return tokenise([page.title, page.text])


@kernel
def _signature(hashes: Hashes) -> NDArray[np.uint8]:
    """One-permutation MinHash of a page's terms: a byte of the least hash in each bin, or 0 for an empty bin."""
    least = np.full(_SIGNATURE_BINS, 1 << 32, np.int64)
    for term in hashes:
        least[term % _SIGNATURE_BINS] = min(least[term % _SIGNATURE_BINS], term)
    signature = np.zeros(_SIGNATURE_BINS, np.uint8)
    for place in range(_SIGNATURE_BINS):
        if least[place] < 1 << 32:
            signature[place] = 1 + least[place] // _SIGNATURE_BINS % 255
    return signature


def _agreement(first: bytes, second: bytes) -> float:
    """An estimate of the share of two texts' terms that both have."""
    agreements = [one == other for one, other in zip(first, second, strict=True) if one or other]
    return sum(agreements) / len(agreements) if agreements else 1.0
