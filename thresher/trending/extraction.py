"""Posts to the rows that trends keep of them: their terms, the spellings of those that recur, and some examples."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.state.arrays import Flags, Indices, Numbers
from thresher.system.kernels import kernel
from thresher.text import keywords
from thresher.text.terms import BIGRAM, HASHTAG, LINK, NUMBER, WORD, Terms
from thresher.trending.rows import BOOST, ID, RECEIVED, RaggedRows

MOST_TERMS = 256  # of one post or page
EXAMPLE_LENGTH = 280
EXAMPLE_END = "\0"  # an example stops short here

_LONGEST_SPELLING = 48
_SPELT_AT, _SHOWN_AT = (np.isin(np.arange(256), counts) for counts in ((2, 32), (4, 8, 32, 128)))
_ONE_EXAMPLE_IN = 16
_STOP_SLOTS = 4096

_fold_in, _finish, _phrase_hash = (njit(f) for f in (keywords.fold_in, keywords.finish, keywords.phrase_hash))


def _stop_table() -> Numbers:
    """A hash set with linear probing."""
    table = np.zeros(_STOP_SLOTS, np.uint32)
    for digest in sorted(map(keywords.term_hash, keywords.STOP_TERMS)):
        slot = digest % _STOP_SLOTS
        while table[slot]:
            slot = (slot + 1) % _STOP_SLOTS
        table[slot] = digest
    return table


_STOPS = _stop_table()


class TermBatch(NamedTuple):
    """Posts, and where in their texts the terms lie."""

    posts: RaggedRows
    spans: NDArray[np.int32]  # start and end of each term in `points`; empty for one that can be searched but not trend
    texts: Indices  # start and end of each post
    received: Numbers
    points: Numbers

    @classmethod
    def of(cls, columns: Numbers, terms: Terms, chosen: Indices) -> "TermBatch":
        """The chosen texts of `terms`. `columns` are those of the examples table, for these texts alone."""
        bounds, hashes, spans = _pick(*terms[:6], chosen, _STOPS)
        texts = np.stack([terms.offsets[chosen] + 1, terms.offsets[chosen + 1]], axis=1)
        posts = RaggedRows(columns.copy(), bounds, hashes)
        posts.columns[BOOST] = 0
        return cls(posts, spans, texts, columns[RECEIVED], terms.points)

    def slice(self, start: int, stop: int) -> "TermBatch":
        posts, spans = self.posts.slice(start, stop), self.spans[self.posts.bounds[start] : self.posts.bounds[stop]]
        return TermBatch(posts, spans, self.texts[start:stop], self.received[start:stop], self.points)

    def examples_and_spellings(
        self, counts: NDArray[np.uint8], *, every_example: bool
    ) -> tuple[RaggedRows, RaggedRows]:
        """The examples and the spellings to keep, given what the heavy hitters counted.

        An example is a post that brings a term's count to a milestone, or one of a uniform sample.
        """
        spelt, telling = _milestones(self.posts.bounds, self.spans, counts, _SPELT_AT, _SHOWN_AT)
        shown = np.flatnonzero(telling | every_example | (self.posts.columns[ID] % _ONE_EXAMPLE_IN == 0))
        columns = np.vstack([self.posts.columns[:RECEIVED, shown], self.received[shown]])
        examples = RaggedRows(columns, *_encode(self.points, self.texts[shown]))
        return examples, RaggedRows(
            self.posts.values[None, spelt], *_encode(self.points, self.spans[spelt].astype(np.int64))
        )


@kernel
def _pick(
    hashes: Numbers,
    kinds: NDArray[np.uint8],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    text_bounds: Indices,
    points: Numbers,
    chosen: Indices,
    stops: Numbers,
) -> tuple[Numbers, Numbers, NDArray[np.int32]]:
    """Each text's distinct terms but stop words. A link counts as its host, and two words in a row as a phrase too."""
    found, spans = np.empty(2 * len(hashes), np.uint32), np.empty((2 * len(hashes), 2), np.int32)
    bounds, count = np.zeros(len(chosen) + 1, np.uint32), 0
    seen_at = np.full(4096, -1)  # a hash set of the present text's terms, by their place in `found`
    for post, text in enumerate(chosen):
        first, word = count, -2
        for token in range(text_bounds[text], text_bounds[text + 1]):
            kind, digest, start, end = kinds[token], np.int64(hashes[token]), np.int64(starts[token]), ends[token]
            if kind == LINK:
                digest, start, end = _host(points, start, end)
            if count - first >= MOST_TERMS - 1 or end == start or _is_stop(stops, digest):
                continue
            is_phrase = word == token - 1 and kind <= NUMBER and start - ends[word] == 1
            is_phrase = is_phrase and (points[start - 1] == 32 or points[start - 1] == 45)  # a space or a hyphen
            for _ in range(1 + is_phrase):
                slot = digest & 4095
                while seen_at[slot] >= first and found[seen_at[slot]] != digest:
                    slot = (slot + 1) & 4095
                if seen_at[slot] < first:
                    can_trend = kind in (WORD, HASHTAG, LINK, BIGRAM)
                    found[count], seen_at[slot], spans[count, 0] = digest, count, start
                    spans[count, 1] = end if can_trend and end - start <= _LONGEST_SPELLING else start
                    count += 1
                if is_phrase:
                    digest, start = _phrase_hash(np.int64(hashes[word]), digest), np.int64(starts[word])
                    kind = np.uint8(WORD)
            word = token if kinds[token] == WORD else -2
        bounds[post + 1] = count
    return bounds, found[:count].copy(), spans[:count]


@kernel(inline="always")
def _is_stop(stops: Numbers, digest: Any) -> bool:
    slot = digest & (_STOP_SLOTS - 1)
    while stops[slot] != digest and stops[slot] != 0:
        slot = (slot + 1) & (_STOP_SLOTS - 1)
    return bool(stops[slot] == digest)


@kernel
def _host(points: Numbers, start: Any, stop: Any) -> tuple[Any, Any, Any]:
    """The hash and the span of a link's host, without `www.`. The span is empty where a link was cut short."""
    while start < stop and points[start] != 47:
        start += 1
    start = min(start + 2, stop)
    if start + 4 < stop and points[start] & points[start + 1] & points[start + 2] | 32 == 119:
        start += 4 if points[start + 3] == 46 else 0
    digest, end, dotted = keywords.FNV_START, start, False
    for point in points[start:stop]:
        if point == 47 or point == 58 or point == 63 or point == 35:  # / : ? #
            break
        digest, dotted = _fold_in(digest, point | 32 if 65 <= point <= 90 else point), dotted or point == 46
        end += 1
    is_cut = end < len(points) and points[end] == 0x2026  # …
    return _finish(digest), start, end if dotted and not is_cut else start


@kernel
def _milestones(
    bounds: Numbers,
    spans: NDArray[np.int32],
    counts: NDArray[np.uint8],
    spelt_at: Flags,
    shown_at: Flags,
) -> tuple[Indices, Flags]:
    """Which terms to spell, and whether to show each post."""
    spelt, shown, found = np.empty(len(counts) + 1, np.int64), np.zeros(len(bounds) - 1, np.bool_), 0
    for post in range(len(shown)):
        for item in range(bounds[post], bounds[post + 1]):
            count = counts[item] * (spans[item, 1] > spans[item, 0])
            spelt[found] = item
            found += spelt_at[count]
            shown[post] |= shown_at[count]
    return spelt[:found], shown


@kernel
def _encode(points: Numbers, spans: Indices) -> tuple[Numbers, NDArray[np.uint8]]:
    """Spans of code points as UTF-8, each up to EXAMPLE_LENGTH or EXAMPLE_END."""
    bounds, at = np.zeros(len(spans) + 1, np.uint32), 0
    for row in range(len(spans)):
        at += min(spans[row, 1] - spans[row, 0], EXAMPLE_LENGTH)
    text, at = np.empty(4 * at, np.uint8), 0
    for row in range(len(spans)):
        for place in range(spans[row, 0], min(spans[row, 1], spans[row, 0] + EXAMPLE_LENGTH)):
            point = points[np.uint64(place)]
            if 0 < point < 0x80:
                text[np.uint64(at)] = point  # an unsigned index needs no check of its sign
                at += 1
                continue
            if point == 0:
                break
            more = 1 + (point >= 0x800) + (point >= 0x10000)
            text[at] = (0xFF80 >> more) & 0xFF | point >> 6 * more
            for byte in range(1, more + 1):
                text[at + byte] = 0x80 | (point >> 6 * (more - byte)) & 0x3F
            at += more + 1
        bounds[row + 1] = at
    return bounds, text[:at].copy()
