"""All that is kept of a host's pages. It belongs to no model, so a new model re-scores without a new crawl.

>>> from thresher.text.terms import tokenise
>>> page = ParsedPage("http://a.test/", "Fresh bread, daily", "The bakery", links=["http://mill.example/"])
>>> aggregate = HostAggregate.from_bytes(None)
>>> aggregate.add(page, tokenise([page.title, page.text]))
>>> again = HostAggregate.from_bytes(aggregate.to_bytes())
>>> again.pages, again.length, again.linked_domains, again.samples
(1, 5.0, 1, ['The bakery: Fresh bread, daily'])
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.records.pages import ParsedPage
from thresher.state import hll
from thresher.state.counts import Hashes, TermCounts
from thresher.state.layout import AggregateFormat, Layout, by_name
from thresher.state.page_features import FEATURES, Seen, features_of, shingles_of
from thresher.state.points import FINAL, POINTS
from thresher.system.kernels import kernel
from thresher.text.terms import TOKENISER, Terms
from thresher.text.urls import domain_of, host_of, hosts_beyond

MOST_TERMS, _MOST_TITLE_TERMS, _MOST_SHINGLES = 4096, 256, 1024  # kept at a pruning, which comes at half as many again
FADING = 0.25  # what the pages so far weigh after the 100th, the 200th, the 400th…
_FADES_AFTER = frozenset(point for point in POINTS if point >= FINAL)
_REGISTERS = 128
_SAMPLES, _SAMPLE_CHARACTERS = 5, 200


class _Stored(msgspec.Struct, array_like=True, gc=False):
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


_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Stored).decode


@dataclass(slots=True)
class HostAggregate:
    pages: int = 0
    length: float = 0.0  # terms counted, the pruned ones too
    terms: TermCounts = field(default_factory=TermCounts.empty)  # of titles and text
    titles: TermCounts = field(default_factory=TermCounts.empty)
    shingles: TermCounts = field(default_factory=TermCounts.empty)
    moments: NDArray[np.float64] = field(default_factory=lambda: np.zeros((3, len(FEATURES))))  # Σ1, Σx and Σx²
    home: NDArray[np.float32] = field(default_factory=lambda: np.full(len(FEATURES), np.nan, np.float32))
    home_rank: int = 1 << 30  # the length of the shortest URL so far, whose page stands for the home page
    linked: bytearray = field(default_factory=lambda: bytearray(_REGISTERS))  # HyperLogLog of the domains linked to
    samples: list[str] = field(default_factory=list)  # the openings of the first page and of some later ones
    lang: str = ""  # the first that a page declared

    @classmethod
    def from_bytes(cls, data: bytes | None) -> "HostAggregate":
        if not data:
            return cls()
        s = _unpack(data)
        terms, titles, shingles = map(TermCounts.from_bytes, (s.terms, s.titles, s.shingles))
        moments, home = np.frombuffer(s.moments).reshape(3, -1), np.frombuffer(s.home, np.float32)
        return cls(s.pages, s.length, terms, titles, shingles, moments, home, s.home_rank, s.linked, s.samples, s.lang)

    def to_bytes(self) -> bytes:
        counts = (self.terms.to_bytes(), self.titles.to_bytes(), self.shingles.to_bytes())
        content = (self.moments.tobytes(), self.home.tobytes(), self.home_rank)
        return _pack((self.pages, self.length, *counts, *content, self.linked, self.samples, self.lang))

    def add(self, page: ParsedPage, terms: Terms) -> None:
        """Count a page, given `terms = tokenise([page.title, page.text])`."""
        if self.pages in _FADES_AFTER:
            self._fade()
        outside = _outside_links(page)
        for domain in outside:
            hll.add(self.linked, hll.hash_of(domain))
        title, shingles = terms.hashes[: terms.bounds[1]], shingles_of(terms.hashes[terms.bounds[1] :])
        seen = Seen(self.shingles.hashes, self.titles.hashes, self.terms.hashes)
        values = np.array(features_of(page, terms, shingles, seen, outside))
        _add_moments(self.moments, values)
        if len(page.url) < self.home_rank:
            self.home, self.home_rank = values.astype(np.float32), len(page.url)
        self.terms = _capped(self.terms, terms.hashes, MOST_TERMS)
        self.titles = _capped(self.titles, title, _MOST_TITLE_TERMS)
        self.shingles = _capped(self.shingles, shingles, _MOST_SHINGLES)
        self.pages, self.length, self.lang = self.pages + 1, self.length + len(terms.hashes), self.lang or page.lang
        self._sample(page)

    @property
    def linked_domains(self) -> int:
        """About how many other domains the pages link to."""
        return round(float(hll.estimate(np.frombuffer(self.linked, np.uint8))))

    def content(self) -> NDArray[np.float64]:
        """Three rows over FEATURES: the mean, the deviation and the home page's value. NaN where unknown."""
        weights, sums, squares = self.moments
        known = np.where(weights > 0, weights, np.nan)
        means = sums / known
        deviations = np.sqrt(np.maximum(squares / known - means * means, 0))
        return np.array([means, np.where(weights > 1, deviations, np.nan), self.home])

    def _fade(self) -> None:
        self.terms, self.titles = self.terms.scaled(FADING), self.titles.scaled(FADING)
        self.shingles = self.shingles.scaled(FADING)
        self.moments, self.length = self.moments * FADING, self.length * FADING

    def _sample(self, page: ParsedPage) -> None:
        if self.pages <= _SAMPLES or self.pages in POINTS:
            opening = " ".join(": ".join(filter(None, (page.title, page.text[:_SAMPLE_CHARACTERS]))).split())
            if opening and opening[:_SAMPLE_CHARACTERS] not in self.samples:
                self.samples = [*self.samples[:1], *self.samples[1:][2 - _SAMPLES :], opening[:_SAMPLE_CHARACTERS]]


@kernel
def _add_moments(moments: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    for i, value in enumerate(values):
        if not np.isnan(value):
            moments[0, i] += 1
            moments[1, i] += value
            moments[2, i] += value * value


def _capped(counts: TermCounts, hashes: Hashes, cap: int) -> TermCounts:
    counts = counts.plus(hashes)
    return counts.pruned(cap) if len(counts.hashes) > cap * 3 // 2 else counts


def _outside_links(page: ParsedPage) -> Counter[str]:
    """How many links lead to each other domain."""
    outside = Counter(map(domain_of, hosts_beyond(page.url, page.links + page.unvouched)))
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
