"""Which of a host's pages are evidence: real content, each URL once, and each text once.

A page is never compared with its own past. One that a revisit finds rewritten is counted apart, in its folder's
successor, which takes the folder's place once most of the pages there are rewritten or gone: see `editions.py`.
"""

from enum import Enum, auto

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from thresher.records.pages import ParsedPage
from thresher.records.sections import ROOT
from thresher.state.counts import Hashes
from thresher.state.editions import Edition, Editions
from thresher.state.folders import SUCCESSOR, Folders, Storage, paths_above
from thresher.state.hosts import HostAggregate
from thresher.system.kernels import kernel
from thresher.text.non_content import NonContent, evidence_digest, why_not_content
from thresher.text.terms import Terms, tokenise
from thresher.text.urls import hosts_beyond

# In the store, each before a host:
AGGREGATE = b"a:"
LEDGER = b"h:"
SEEN = b"p:"  # and the hash of a URL

COPY = "copy"  # in `passed_over`, beside the values of NonContent
_DIGEST_BYTES = 8
_RECENT_DIGESTS = 512
_SIGNATURE_BINS = 32
_LEAST_AGREEMENT = 0.4  # of two signatures, for a page to be the same page still
_UNCOUNTED = -1  # a generation
_UNLIKE_ANY = bytes(_SIGNATURE_BINS)  # a signature


class Outcome(Enum):
    REPEAT = auto()  # the same URL and visit came before
    NO_EVIDENCE = auto()  # it is no content, or a copy, or much as it was
    COUNTED = auto()
    REWRITTEN = auto()  # its folder's successor has counted it
    SUCCEEDED = auto()  # and has taken the folder's place
    GONE = auto()  # the page that was counted is no longer there
    DROPPED = auto()  # and its folder has been renewed


class _Ledger(msgspec.Struct, array_like=True, gc=False):
    """What is kept of a host beside its aggregate. Release 0.1.0 kept none."""

    generation: int = 0
    digests: bytes = b""  # of the latest distinct pages
    passed_over: dict[str, int] = {}  # URLs, by why they are no evidence
    folders: dict[str, int] = {}
    editions: Editions = msgspec.field(default_factory=Editions)


class _Visit(msgspec.Struct, array_like=True, gc=False):
    """The last visit to a URL. Release 0.1.0 stored an empty value, which stands for the defaults."""

    number: int = 0
    generation: int = 0  # of the aggregate that has counted the URL
    signature: bytes = b""  # of the text that was counted
    time: float | None = None
    counted: int = 0  # the tick that tells which folder took it
    since: int = 0  # the tick from which its text is in that folder's counts, or in their successor
    is_in_successor: bool = False
    is_gone: bool = False
    is_copy: bool = False

    def is_before(self, page: ParsedPage) -> bool:
        """Pages from files all have one visit number. They go by their times, or else by their order."""
        if page.visit != self.number:
            return page.visit > self.number
        return page.time is None or self.time is None or page.time > self.time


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
        if self.whole.pages and not self._ledger.folders:  # pages that were counted without their folders
            self._ledger.folders[ROOT] = self.whole.pages
        self.folders = Folders(store, host, self._ledger.folders, self._ledger.editions)

    @classmethod
    def open(cls, store: Storage, host: str) -> "HostPages":
        return cls(store, host, store.get(AGGREGATE + host.encode()), store.get(LEDGER + host.encode()))

    def add(self, page: ParsedPage, targets: list[str] | None = None) -> Outcome:
        """A caller that has the `hosts_beyond` of the page's links gives them as `targets`.

        The only error pages to give are those with one of GONE_STATUSES. A redirect may lead to the same spam.
        """
        self.is_new = False
        key = seen_key(self.host, page.url)
        stored = self._store.get(key)
        if stored == b"" and page.visit > 1 and not self._ledger.generation:
            self.restart()  # release 0.1.0 revisited this page, and counted it each time
        last = None if stored is None else self._visit_in(stored)
        is_repeat = last is not None and page.visit <= last.number
        is_current = last is not None and last.generation == self._ledger.generation
        if last and (is_current or last.is_gone) and not last.is_before(page):
            return Outcome.REPEAT
        if last and is_current and (folder := self._holder(page.url, last)):
            visit = last
            outcome = self._revisit(page, targets, visit, folder)
        elif page.is_error:
            visit = _Visit(generation=_UNCOUNTED, is_gone=True)
            outcome = self._gone_after_renewal(page) if last and is_current else Outcome.NO_EVIDENCE
        else:
            visit = _Visit(generation=_UNCOUNTED)
            is_known = bool(last and last.generation == _UNCOUNTED)
            outcome = self._first_visit(page, targets, visit, is_known=is_known)
        visit.number = page.visit
        visit.time = page.time
        self._store.put(key, _pack(visit))
        return Outcome.REPEAT if is_repeat and outcome is Outcome.NO_EVIDENCE else outcome

    def _visit_in(self, stored: bytes) -> _Visit:
        visit = _unpack_visit(stored) if stored else _Visit()
        if visit.generation > self._ledger.generation:  # it was found rewritten while a host had one successor
            visit.generation = self._ledger.generation
            visit.signature = _UNLIKE_ANY
        return visit

    def _holder(self, url: str, visit: _Visit) -> str | None:
        """The folder whose counts or successor hold a URL, unless a renewal has dropped it."""
        folder = self.folders.holder_of(url, visit.counted)
        if folder is None:
            return ROOT if visit.is_copy and self.whole.pages else None
        edition = self._edition(folder)
        if visit.is_in_successor and edition.renewed_before <= visit.since < edition.renewed:
            visit.is_in_successor = False
            visit.since = edition.renewed
        return folder if visit.since >= edition.renewed else None

    def _edition(self, folder: str) -> Edition:
        return self._ledger.editions.by_folder[folder]

    def _first_visit(self, page: ParsedPage, targets: list[str] | None, visit: _Visit, *, is_known: bool) -> Outcome:
        """A URL that `is_known` has given no content so far."""
        reason = why_not_content(page)
        if reason is None:
            visit.is_copy = not self._note_digest(page)
            if not visit.is_copy:
                visit.signature = self._count(page, targets)
            visit.generation = self._ledger.generation
            visit.counted = visit.since = self._ledger.editions.clock
            if not visit.is_copy:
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

    def _revisit(self, page: ParsedPage, targets: list[str] | None, visit: _Visit, folder: str) -> Outcome:
        """A challenge, a shell or an empty page may pass, and leaves the page as it was counted."""
        reason = NonContent.NOT_FOUND if page.is_error else why_not_content(page)
        if reason:
            return self._gone(page, visit, folder) if reason is NonContent.NOT_FOUND else Outcome.NO_EVIDENCE
        terms = _terms_of(page)
        signature = _signature(terms.hashes).tobytes()
        visit.signature = visit.signature or signature
        is_unchanged = _agreement(signature, visit.signature) >= _LEAST_AGREEMENT
        if visit.is_copy and not is_unchanged:
            return self._first_visit(page, targets, visit, is_known=True)
        is_new = self._note_digest(page)
        if not (is_unchanged or is_new):  # such as the home page, in place of a page that was removed
            return self._gone(page, visit, folder)
        if visit.is_gone:
            self._set_gone(page, visit, folder, is_gone=False)
        if is_unchanged or visit.is_in_successor:
            return Outcome.NO_EVIDENCE
        visit.signature = signature
        return self._rewritten(page, terms, visit, folder)

    def _rewritten(self, page: ParsedPage, terms: Terms, visit: _Visit, folder: str) -> Outcome:
        successor = self.folders.successor(folder)
        successor.add(page, terms)
        self.folders.keep_successor(folder, successor)
        visit.is_in_successor = True
        visit.since = self._ledger.editions.tick()
        self._count_outdated(page, folder, 1)
        return Outcome.SUCCEEDED if self._renew(folder) else Outcome.REWRITTEN

    def _gone(self, page: ParsedPage, visit: _Visit, folder: str) -> Outcome:
        if visit.is_gone or visit.is_copy:
            return Outcome.NO_EVIDENCE
        self._set_gone(page, visit, folder, is_gone=True)
        return Outcome.DROPPED if self._renew(folder) else Outcome.GONE

    def _gone_after_renewal(self, page: ParsedPage) -> Outcome:
        """Its counts have been dropped, but it may lie in a section that had none of its own."""
        self._ledger.editions.count_replaced(paths_above(page.url), 1)
        return Outcome.GONE

    def _set_gone(self, page: ParsedPage, visit: _Visit, folder: str, *, is_gone: bool) -> None:
        visit.is_gone = is_gone
        change = 1 if is_gone else -1
        if visit.is_in_successor:
            self._edition(folder).gone_from_successor += change
        else:
            self._count_outdated(page, folder, change)

    def _count_outdated(self, page: ParsedPage, folder: str, change: int) -> None:
        """Also for the paths below its folder, which may be sections whose counts were merged upwards."""
        self._edition(folder).outdated += change
        below = [path for path in paths_above(page.url) if len(path) > len(folder)]
        self._ledger.editions.count_replaced(below, change)

    def _renew(self, folder: str) -> bool:
        """Renew a folder if it is outdated, and say whether it was. Its successor may be outdated too."""
        was_outdated = self.folders.is_outdated(folder)
        while self.folders.is_outdated(folder):
            self._begin(self.folders.renew(folder))
        return was_outdated

    def _note_digest(self, page: ParsedPage) -> bool:
        """Say whether the content is new."""
        digest = evidence_digest(page).to_bytes(_DIGEST_BYTES)
        if is_new := digest not in self._ledger.digests:
            self._ledger.digests = (self._ledger.digests + digest)[-_RECENT_DIGESTS * _DIGEST_BYTES :]
        return is_new

    def restart(self) -> None:
        """Drop the counts, the successors' too. Each URL counts again when it next comes."""
        self._ledger.generation += 2
        self.folders.clear()
        self._store.put(SUCCESSOR + self.host.encode(), None)
        self._begin(HostAggregate())

    def _begin(self, whole: HostAggregate) -> None:
        self.whole = whole
        self._ledger.digests = b""
        self.passed_over.pop(COPY, None)
        self._store.put(AGGREGATE + self.host.encode(), None)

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
