"""A host's aggregate: all that is kept of its pages.

It belongs to no model, so a new model can re-score the host without a new crawl.

>>> from thresher.text.terms import tokenise
>>> page = ParsedPage("http://a.test/", "Fresh bread, daily", "The bakery", links=["http://mill.example/"])
>>> aggregate = HostAggregate.from_bytes(None)
>>> aggregate.add(page, tokenise([page.title, page.text]))
>>> again = HostAggregate.from_bytes(aggregate.to_bytes())
>>> again.pages, again.length, again.linked_domains, again.samples
(1, 5.0, 1, ['The bakery: Fresh bread, daily'])
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.records.pages import Markup, ParsedPage
from thresher.state import hll
from thresher.state.arrays import Floats
from thresher.state.counts import Hashes, TermCounts, merge
from thresher.state.layout import AggregateFormat, Layout, by_name
from thresher.state.page_features import FEATURES, EarlierPages, features_of, shingles_of
from thresher.state.points import FINAL, POINTS
from thresher.system.kernels import kernel
from thresher.text.terms import TOKENISER, Terms
from thresher.text.urls import domain_of, host_of, hosts_beyond

# Counts are pruned to these sizes once they are half as large again.
MOST_TERMS = 4096
_MOST_TITLE_TERMS = 256
_MOST_SHINGLES = 1024

DECAY = 0.25  # what the pages so far weigh after the 100th, the 200th, the 400th…
_DECAYS_AFTER = frozenset(point for point in POINTS if point >= FINAL)
_REGISTERS = 128
_TAG_COUNTS = 32
_SAMPLES = 5
_SAMPLE_CHARACTERS = 200
_NO_COUNTS = TermCounts.empty()  # counts are never changed in place
_PAGES, _SUMS, _SQUARES = range(3)  # the rows of `moments`


class _StoredHost(msgspec.Struct, array_like=True, gc=False):
    """It is stored by position. The store's layout names the columns of `moments` and `home`."""

    pages: int
    length: float
    terms: bytearray
    titles: bytearray
    shingles: bytearray
    moments: bytearray
    home: bytearray
    home_rank: int
    linked: bytearray
    samples: list[str]
    lang: str
    tag_counts: list[int] = []


class _StoredStart(msgspec.Struct, array_like=True, gc=False):
    pages: int


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(_StoredHost).decode
_unpack_start = msgspec.msgpack.Decoder(_StoredStart).decode


class FeatureStatistics(NamedTuple):
    """Each has a value for each of FEATURES, or NaN where it is unknown."""

    means: Floats
    deviations: Floats
    home: Floats  # the home page's own values


class PageCounts(NamedTuple):
    """What one page adds to an aggregate."""

    page: ParsedPage
    terms: Hashes  # sorted, with repeats
    title: Hashes  # likewise
    shingles: Hashes  # likewise
    features: Floats
    linked: list[int]  # the hashes of the other domains that it links to


@dataclass(slots=True)
class HostAggregate:
    pages: int = 0
    length: float = 0.0  # terms counted, the pruned ones too
    terms: TermCounts = _NO_COUNTS  # of titles and text
    titles: TermCounts = _NO_COUNTS
    shingles: TermCounts = _NO_COUNTS
    moments: NDArray[np.float64] = field(default_factory=lambda: np.zeros((3, len(FEATURES))))  # Σ1, Σx and Σx²
    home: NDArray[np.float32] = field(default_factory=lambda: np.full(len(FEATURES), np.nan, np.float32))
    home_rank: int = 1 << 30  # the length of the shortest URL so far, whose page stands for the home page
    linked: bytearray = field(default_factory=lambda: bytearray(_REGISTERS))  # HyperLogLog of the domains linked to
    samples: list[str] = field(default_factory=list)  # the openings of the first page and of some later ones
    lang: str = ""  # the first that a page declared
    tag_counts: list[int] = field(default_factory=list)  # how many elements each of the latest pages had

    @classmethod
    def from_bytes(cls, data: bytes | None) -> "HostAggregate":
        if not data:
            return cls()
        stored = _unpack(data)
        return cls(
            stored.pages,
            stored.length,
            TermCounts.from_bytes(stored.terms),
            TermCounts.from_bytes(stored.titles),
            TermCounts.from_bytes(stored.shingles),
            np.frombuffer(stored.moments).reshape(3, -1),
            np.frombuffer(stored.home, np.float32),
            stored.home_rank,
            stored.linked,
            stored.samples,
            stored.lang,
            stored.tag_counts,
        )

    def to_bytes(self) -> bytes:
        fields = (
            self.pages,
            self.length,
            self.terms.to_bytes(),
            self.titles.to_bytes(),
            self.shingles.to_bytes(),
            self.moments.tobytes(),
            self.home.tobytes(),
            self.home_rank,
            self.linked,
            self.samples,
            self.lang,
            self.tag_counts,
        )
        return _pack(fields)

    def add(self, page: ParsedPage, terms: Terms) -> None:
        """Count a page, given `terms = tokenise([page.title, page.text])`."""
        self.add_counts(self.measure(page, terms, hosts_beyond(page.url, page.links)))

    def measure(self, page: ParsedPage, terms: Terms, targets: list[str]) -> PageCounts:
        """What a page would add, given the `hosts_beyond` of its links. It is compared with the pages so far."""
        outside = _outside_links(page, targets)
        title = terms.hashes[: terms.bounds[1]]
        shingles = shingles_of(terms.hashes[terms.bounds[1] :])
        earlier = EarlierPages(self.shingles.hashes, self.titles.hashes, self.terms.hashes, self.tag_counts)
        features = features_of(page, terms, shingles, earlier, outside)
        linked = list(map(hll.hash_of, outside))
        return PageCounts(page, np.sort(terms.hashes), np.sort(title), np.sort(shingles), features, linked)

    def add_counts(self, counts: PageCounts, *, with_shingles: bool = True) -> None:
        """A folder takes the counts that its host has measured, and so needs no shingles and no tag counts."""
        page, terms, title, shingles, features, linked = counts
        if self.pages in _DECAYS_AFTER:
            self._decay()
        _add_moments(self.moments, features)
        for domain in linked:
            hll.add(self.linked, domain)
        if len(page.url) < self.home_rank:
            self.home = features.astype(np.float32)
            self.home_rank = len(page.url)
        self.terms = _capped(self.terms, terms, MOST_TERMS)
        self.titles = _capped(self.titles, title, _MOST_TITLE_TERMS)
        if with_shingles:
            self.shingles = _capped(self.shingles, shingles, _MOST_SHINGLES)
            self._note_tags(page.markup)
        self.pages += 1
        self.length += len(terms)
        self.lang = self.lang or page.lang
        self._sample(page)

    def without_shingles(self) -> "HostAggregate":
        """A copy to count a folder in."""
        return replace(self, shingles=_NO_COUNTS, tag_counts=[], moments=self.moments.copy(), linked=self.linked.copy())

    @classmethod
    def sum_of(cls, parts: Sequence["HostAggregate"]) -> "HostAggregate":
        """The aggregate of some folders together. It has no shingles."""
        first = min(parts, key=lambda part: part.home_rank)
        return cls(
            pages=sum(part.pages for part in parts),
            length=sum(part.length for part in parts),
            terms=_within(TermCounts.sum_of([part.terms for part in parts]), MOST_TERMS),
            titles=_within(TermCounts.sum_of([part.titles for part in parts]), _MOST_TITLE_TERMS),
            moments=np.sum([part.moments for part in parts], axis=0),
            home=first.home,
            home_rank=first.home_rank,
            linked=bytearray(np.max([np.frombuffer(part.linked, np.uint8) for part in parts], axis=0)),
            samples=[sample for part in parts for sample in part.samples][:_SAMPLES],
            lang=first.lang,
        )

    @property
    def linked_domains(self) -> int:
        """About how many other domains the pages link to."""
        return round(float(hll.estimate(np.frombuffer(self.linked, np.uint8))))

    @property
    def pages_with(self) -> Floats:
        """For each of FEATURES, the decayed count of the pages that gave it."""
        counts: Floats = self.moments[_PAGES]
        return counts

    def means(self) -> Floats:
        """The mean of each of FEATURES over the pages that gave it, or NaN if none did."""
        return self.statistics().means

    def statistics(self) -> FeatureStatistics:
        return FeatureStatistics(*_means_and_deviations(self.moments), self.home.astype(float))

    def set_means(self, means: NDArray[np.floating]) -> None:
        """Make the features those of one page that has these values."""
        self.moments[:] = 0
        _add_moments(self.moments, means.astype(float))

    def _decay(self) -> None:
        self.terms = self.terms.scaled(DECAY)
        self.titles = self.titles.scaled(DECAY)
        self.shingles = self.shingles.scaled(DECAY)
        self.moments = self.moments * DECAY
        self.length *= DECAY

    def _note_tags(self, markup: object) -> None:
        if isinstance(markup, Markup) and markup.tags:
            self.tag_counts = [*self.tag_counts[1 - _TAG_COUNTS :], markup.tags]

    def _sample(self, page: ParsedPage) -> None:
        """Keep the first sample and the latest few."""
        if self.pages > _SAMPLES and self.pages not in POINTS:
            return
        parts = filter(None, (page.title, page.text[:_SAMPLE_CHARACTERS]))
        opening = " ".join(": ".join(parts).split())[:_SAMPLE_CHARACTERS]
        if opening and opening not in self.samples:
            later = [*self.samples[1:], opening]
            self.samples = self.samples[:1] + later[1 - _SAMPLES :]


def pages_in(aggregate: bytes) -> int:
    return _unpack_start(aggregate).pages


@kernel
def _add_moments(moments: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    for i, value in enumerate(values):
        if not np.isnan(value):
            moments[_PAGES, i] += 1
            moments[_SUMS, i] += value
            moments[_SQUARES, i] += value * value


@kernel
def _means_and_deviations(moments: NDArray[np.float64]) -> tuple[Floats, Floats]:
    """A mean takes a page, and a deviation more than one."""
    means = np.full(moments.shape[1], np.nan)
    deviations = np.full(moments.shape[1], np.nan)
    for i, pages in enumerate(moments[_PAGES]):
        if pages > 0:
            means[i] = moments[_SUMS, i] / pages
        if pages > 1:
            variance = moments[_SQUARES, i] / pages - means[i] * means[i]
            deviations[i] = np.sqrt(max(variance, 0.0))
    return means, deviations


def _capped(counts: TermCounts, sorted_hashes: Hashes, cap: int) -> TermCounts:
    return _within(TermCounts(*merge(*counts, sorted_hashes)), cap)


def _within(counts: TermCounts, cap: int) -> TermCounts:
    return counts.pruned(cap) if len(counts.hashes) > cap * 3 // 2 else counts


def _outside_links(page: ParsedPage, targets: list[str]) -> Counter[str]:
    """How many links lead to each other domain."""
    outside = Counter(map(domain_of, targets + hosts_beyond(page.url, page.unvouched)))
    del outside[domain_of(host_of(page.url))]
    return outside


def _converter(stored: Layout) -> Callable[[bytes], bytes]:
    """A feature that the stored layout lacks starts with no pages counted, and so is missing until one comes.

    Term counts are kept under any tokeniser: a term that is no longer made matches nothing, and decays.
    """

    def convert(data: bytes) -> bytes:
        host = HostAggregate.from_bytes(data)
        host.moments = by_name(host.moments, stored.features, FEATURES, missing=0)
        host.home = by_name(host.home, stored.features, FEATURES)
        return host.to_bytes()

    return convert


# What release 0.1.0 stored. Never edit it: a new feature goes into `page_features`.
_FIRST_FEATURES = """
    words title_words word_length numbers emoji capitals sentences commas questions variety entropy
    title_echo repeated_phrases compression repeated_text repeated_title repeated_words path_length
    path_depth path_words outside_links outside_domains top_outside_domain profile_links size tags
    anchors anchor_text unvouched scripts frames images forms listings emphasis paragraphs items
    headings dates metas resources hidden redirects description keywords visible_text anchor_share
""".split()

HOST_AGGREGATES = AggregateFormat(
    current=Layout(FEATURES, TOKENISER),
    first=Layout(tuple(_FIRST_FEATURES), tokeniser=1),
    converter=_converter,
)
