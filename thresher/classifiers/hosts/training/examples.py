"""Labelled pages into examples: snapshots of each host's aggregate at the scoring points."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from thresher.records.pages import ParsedPage
from thresher.state.hosts import HostAggregate
from thresher.state.points import FIRST_LOOK, POINTS
from thresher.text.non_content import evidence_digest, why_not_content
from thresher.text.terms import BIGRAM, WORD, Terms, tokenise
from thresher.text.urls import domain_of, host_of

SNAPSHOTS = frozenset((1, FIRST_LOOK, *POINTS))
_LATER_STARTS = (20, 50, 80)  # a host is counted again from each of these pages
_LATER_SNAPSHOTS = (5, 10)
_SPELT_PAGES = 5  # new words are looked for on so many of a host's first pages
_LONGEST_WORD = 30


class HostExample(NamedTuple):
    """A snapshot of a host. The last alone is enough to train on; earlier ones train the early verdicts."""

    host: str
    aggregate: bytes
    is_spam: bool
    group: str = ""  # hosts of one operator, which stay in one fold; if empty, the registered domain
    skipped: int = 0  # how many of the host's first pages the aggregate leaves out

    @property
    def operator(self) -> str:
        return self.group or domain_of(self.host)


def latest_of(examples: Iterable[HostExample]) -> list[HostExample]:
    """Each host's last example."""
    return list({example.host: example for example in examples}.values())


class HostCorpus(NamedTuple):
    examples: list[HostExample]  # host by host, each in the order of its pages
    spellings: dict[int, str]  # of words, by hash: never a handle, a link or a number


def gather(
    pages: Iterable[ParsedPage], labels: Mapping[str, str], groups: Mapping[str, str] | None = None
) -> HostCorpus:
    """Count the pages of the labelled hosts as the host processor does: real content, each URL and each text once."""
    hosts = defaultdict[str, _Snapshots](_Snapshots)
    spellings: dict[int, str] = {}
    for page in pages:
        host = host_of(page.url)
        if host in labels and not page.is_error and not why_not_content(page) and hosts[host].is_new(page):
            terms = tokenise([page.title, page.text])
            hosts[host].add(page, terms)
            if hosts[host].whole.pages <= _SPELT_PAGES:
                _spell(terms, spellings)
    examples = [
        HostExample(host, aggregate, labels[host] == "spam", (groups or {}).get(host, ""), skipped)
        for host in sorted(hosts)
        for aggregate, skipped in hosts[host].snapshots()
    ]
    return HostCorpus(examples, spellings)


class _Snapshots:
    """Counts one host from its first page, and again from some later ones, as a crawl may come in anywhere."""

    def __init__(self) -> None:
        self.whole = HostAggregate()
        self._later = {skipped: HostAggregate() for skipped in _LATER_STARTS}
        self._snapshots: dict[bytes, int] = {}
        self._seen: set[int] = set()

    def is_new(self, page: ParsedPage) -> bool:
        digests = {xxh3_64_intdigest(page.url.encode()), evidence_digest(page)}
        if is_new := self._seen.isdisjoint(digests):
            self._seen |= digests
        return is_new

    def add(self, page: ParsedPage, terms: Terms) -> None:
        for skipped, later in self._later.items():
            if skipped <= self.whole.pages < skipped + _LATER_SNAPSHOTS[-1]:
                later.add(page, terms)
                if later.pages in _LATER_SNAPSHOTS:
                    self._snapshots.setdefault(later.to_bytes(), skipped)
        self.whole.add(page, terms)
        if self.whole.pages in SNAPSHOTS:
            self._snapshots[self.whole.to_bytes()] = 0

    def snapshots(self) -> list[tuple[bytes, int]]:
        """Each aggregate with the pages that it skipped. The aggregate of all pages comes last."""
        latest = self.whole.to_bytes()
        earlier = [(snapshot, skipped) for snapshot, skipped in self._snapshots.items() if snapshot != latest]
        return [*earlier, (latest, 0)]


def _spell(terms: Terms, spellings: dict[int, str]) -> None:
    (words,) = np.nonzero(np.isin(terms.kinds, (WORD, BIGRAM)))
    hashes, firsts = np.unique(terms.hashes[words], return_index=True)
    for digest, index in zip(hashes.tolist(), words[firsts].tolist(), strict=True):
        if digest not in spellings:
            spellings[digest] = terms.spelling(index).lower()


def shared_words(examples: Iterable[HostExample], spellings: Mapping[int, str], least_operators: int) -> list[str]:
    """The words that so many operators use. A name or an address is seldom on so many unrelated sites."""
    used: dict[str, set[int]] = defaultdict(set)
    for example in latest_of(examples):
        used[example.operator].update(HostAggregate.from_bytes(example.aggregate).terms.hashes.tolist())
    users = Counter(digest for digests in used.values() for digest in digests)
    words = {digest: spellings.get(digest, "") for digest, count in users.items() if count >= least_operators}
    plain = {digest: word for digest, word in words.items() if 1 < len(word) <= _LONGEST_WORD and _is_plain(word)}
    return [word for digest, word in plain.items() if tokenise([word]).hashes.tolist() == [digest]]


def _is_plain(word: str) -> bool:
    return not any(character.isdigit() or character == "_" for character in word)
