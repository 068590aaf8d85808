"""Turns posts into the rows that trends keep of them: their terms, the spellings of new terms, and some examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.records.public import Post
from thresher.state.arrays import Flags, Indices, Numbers
from thresher.system.kernels import kernel
from thresher.text import keywords
from thresher.text.dotted_names import may_have_bare_link
from thresher.text.folding import fold_all
from thresher.text.hashtags import with_whole_hashtags
from thresher.text.post_links import linked_host
from thresher.text.redirectors import target_of
from thresher.text.terms import BIGRAM, HASHTAG, LINK, MENTION, NUMBER, WORD, Terms, tokenise
from thresher.text.text_links import bare_links
from thresher.trending.heavy_hitters import MAX_COUNT
from thresher.trending.rows import BOOST, ID, REPOST_MARK, REPOST_VALUES, RaggedRows

MAX_TERMS = 256  # of one post or page
EXAMPLE_LENGTH = 280
EXAMPLE_END = "\0"  # an example is cut here

_MAX_SPELLING_LENGTH = 48
_ONE_EXAMPLE_IN = 16
_SLOTS = 4096  # of the hash sets of stop words and of one text's terms
_NO_TOKEN = -2  # next to no token

# What a term's heavy-hitter count can earn it, as bit flags. A phrase needs no spelling, since a query puts it together
# from its words. A number cannot trend, but is spelt for the phrases that end in it.
_SPELLING, _EXAMPLE = 1, 2
_EARNED_AT = np.zeros(MAX_COUNT + 1, np.uint8)
_EARNED_AT[[1, 32]] |= _SPELLING  # from the first use, since each partition may see only one
_EARNED_AT[[4, 8, 32, 128]] |= _EXAMPLE

_SPACE, _HYPHEN, _DOT, _SLASH, _COLON, _QUESTION_MARK, _HASH_SIGN, _ELLIPSIS = map(ord, " -./:?#…")
_UPPER_A, _UPPER_Z, _LOWER_W, _AT_SIGN = map(ord, "AZw@")
_LOWER_CASE_BIT = 0x20

_fold_in = njit(keywords.fold_in)
_finish = njit(keywords.finish)
_phrase_hash = njit(keywords.phrase_hash)


def _stop_table() -> Numbers:
    """A hash set with linear probing."""
    table = np.zeros(_SLOTS, np.uint32)
    for digest in sorted(map(keywords.term_hash, keywords.STOP_TERMS)):
        slot = digest % _SLOTS
        while table[slot]:
            slot = (slot + 1) % _SLOTS
        table[slot] = digest
    return table


_STOPS = _stop_table()


def with_links(terms: Terms, posts: Sequence[Post]) -> tuple[Terms, Indices]:
    """With the hosts of `links` and of links without a scheme, which no example shows; and which text is each post's.

    Only the posts that have such links are tokenised again, as further texts.
    """
    unshown = {place: _unshown_links(post) for place, post in enumerate(posts) if post.links}
    for place in np.flatnonzero(may_have_bare_link(terms)).tolist():
        unshown[place] = unshown.get(place, []) + bare_links(posts[place].text)
    places = [place for place, links in unshown.items() if links]
    text_of_post = np.arange(len(posts))
    if not places:
        return terms, text_of_post
    texts = fold_all([posts[place].text for place in places])
    for at, place in enumerate(places):
        texts[at] += "".join(f"{EXAMPLE_END}http://{linked_host(target_of(link))}" for link in unshown[place])
    text_of_post[places] = len(posts) + np.arange(len(places))
    return terms.followed_by(tokenise(texts)), text_of_post


def _unshown_links(post: Post) -> list[str]:
    return [link for link in post.links or () if link not in post.text]


class TermBatch(NamedTuple):
    """Rows of the posts table, and where their texts and terms lie in `points`."""

    posts: RaggedRows
    term_spans: NDArray[np.int32]  # start and end
    can_earn: NDArray[np.uint8]  # for each term, whether it can earn a spelling and an example
    text_spans: Indices
    is_listed: Flags  # for each post, whether it may be shown as an example
    points: Numbers

    @classmethod
    def of(
        cls,
        columns: Numbers,
        terms: Terms,
        chosen: Indices,
        is_listed: Flags,
        originals: NDArray[np.uint64] | None = None,
    ) -> "TermBatch":
        """The chosen texts of `terms`. The other arrays are for these alone, and `originals` is 0 but for a repost."""
        terms = with_whole_hashtags(terms)
        originals = np.zeros(len(chosen), np.uint64) if originals is None else originals
        bounds, hashes, spans, can_earn = _extract(
            terms.hashes, terms.kinds, terms.starts, terms.ends, terms.bounds, terms.points, chosen, originals, _STOPS
        )
        text_spans = np.stack([terms.offsets[chosen] + 1, terms.offsets[chosen + 1]], axis=1)
        return cls(RaggedRows(columns, bounds, hashes), spans, can_earn, text_spans, is_listed, terms.points)

    def slice(self, start: int, stop: int) -> "TermBatch":
        terms = slice(self.posts.bounds[start], self.posts.bounds[stop])
        return TermBatch(
            self.posts.slice(start, stop),
            self.term_spans[terms],
            self.can_earn[terms],
            self.text_spans[start:stop],
            self.is_listed[start:stop],
            self.points,
        )

    def examples_and_spellings(
        self, counts: NDArray[np.uint8], *, every_example: bool
    ) -> tuple[RaggedRows, RaggedRows]:
        """The examples and the spellings to keep, given what the heavy hitters counted.

        An example is a post that brings a term's count to a milestone, or one of a uniform sample.
        """
        spelt, has_milestone = _milestones(self.posts.bounds, self.can_earn, counts, _EARNED_AT)
        is_sampled = self.posts.columns[ID] % _ONE_EXAMPLE_IN == 0
        shown = np.flatnonzero((has_milestone | is_sampled | every_example) & self.is_listed)
        examples = RaggedRows(self.posts.columns[:BOOST, shown], *_encode(self.points, self.text_spans[shown]))
        spans = self.term_spans[spelt].astype(np.int64)
        spellings = RaggedRows(self.posts.values[None, spelt], *_encode(self.points, spans))
        return examples, spellings


@kernel
def _extract(
    hashes: Numbers,
    kinds: NDArray[np.uint8],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    text_bounds: Indices,
    points: Numbers,
    chosen: Indices,
    originals: NDArray[np.uint64],
    stops: Numbers,
) -> tuple[Numbers, Numbers, NDArray[np.int32], NDArray[np.uint8]]:
    """Each text's distinct terms but stop words. A link counts as its host, and two words in a row as a phrase too."""
    found = np.empty(2 * len(hashes) + REPOST_VALUES * len(chosen), np.uint32)
    spans = np.empty((len(found), 2), np.int32)
    can_earn = np.empty(len(found), np.uint8)
    bounds = np.zeros(len(chosen) + 1, np.uint32)
    seen_at = np.full(_SLOTS, -1)  # a hash set of the present text's terms, by their place in `found`
    count = 0
    for post, text in enumerate(chosen):
        first = count
        if originals[post]:
            found[count] = REPOST_MARK
            found[count + 1] = originals[post] >> np.uint64(32)
            found[count + 2] = np.uint32(originals[post])
            spans[count : count + REPOST_VALUES] = 0
            can_earn[count : count + REPOST_VALUES] = 0
            count += REPOST_VALUES
        last_word = _NO_TOKEN
        handle_end = np.int64(_NO_TOKEN)
        for token in range(text_bounds[text], text_bounds[text + 1]):
            kind = kinds[token]
            digest = np.int64(hashes[token])
            start, end = np.int64(starts[token]), np.int64(ends[token])
            if kind <= NUMBER and start - 1 == handle_end and _goes_on_with_handle(points, start):
                handle_end = end
                continue
            if kind == MENTION:
                handle_end = end
            elif kind == LINK:
                digest, start, end = _host(points, start, end)
            if count - first >= MAX_TERMS - 1 or end == start or _is_stop(stops, digest):
                continue
            follows_word = last_word == token - 1 and kind <= NUMBER and start - ends[last_word] == 1
            ends_phrase = follows_word and points[start - 1] in (_SPACE, _HYPHEN)
            earnings = _earnings(kind, end - start)
            for _ in range(1 + ends_phrase):  # the term itself, then the phrase
                slot = digest & (_SLOTS - 1)
                while seen_at[slot] >= first and found[seen_at[slot]] != digest:
                    slot = (slot + 1) & (_SLOTS - 1)
                if seen_at[slot] < first:
                    seen_at[slot] = count
                    found[count] = digest
                    spans[count, 0], spans[count, 1] = start, end
                    can_earn[count] = earnings
                    count += 1
                if ends_phrase:
                    digest = _phrase_hash(np.int64(hashes[last_word]), digest)
                    earnings = _EXAMPLE
            last_word = token if kind == WORD else _NO_TOKEN
        bounds[post + 1] = count
    return bounds, found[:count].copy(), spans[:count], can_earn[:count]


@kernel(inline="always")
def _goes_on_with_handle(points: Numbers, start: Any) -> bool:
    """Of the word after a mention, as in `@ann.bsky.social`. A capital after a dot starts a sentence."""
    mark = points[start - 1]
    return mark in (_AT_SIGN, _HYPHEN) or (mark == _DOT and not _UPPER_A <= points[start] <= _UPPER_Z)


@kernel(inline="always")
def _earnings(kind: Any, length: Any) -> int:
    """Mentions, emoji and very long words can be searched for, but are never shown."""
    if length > _MAX_SPELLING_LENGTH:
        return 0
    if kind in (WORD, HASHTAG, LINK, BIGRAM):
        return _SPELLING | _EXAMPLE
    return _SPELLING if kind == NUMBER else 0


@kernel(inline="always")
def _is_stop(stops: Numbers, digest: Any) -> bool:
    slot = digest & (_SLOTS - 1)
    while stops[slot] != digest and stops[slot] != 0:
        slot = (slot + 1) & (_SLOTS - 1)
    return bool(stops[slot] == digest)


@kernel
def _host(points: Numbers, start: Any, stop: Any) -> tuple[Any, Any, Any]:
    """The hash and the span of a link's host, without `www.`. The span is empty where a link was cut short."""
    while start < stop and points[start] != _SLASH:
        start += 1
    start = min(start + len("//"), stop)
    for at in range(start, stop):
        if points[at] in (_SLASH, _QUESTION_MARK, _HASH_SIGN):
            break
        if points[at] == _AT_SIGN:  # what stands before it is a user's name, and may pose as a host
            start = at + 1
    if start + len("www.") < stop and points[start + 3] == _DOT:
        common_bits = points[start] & points[start + 1] & points[start + 2]
        if common_bits | _LOWER_CASE_BIT == _LOWER_W:
            start += len("www.")
    digest = keywords.FNV_START
    end = start
    has_dot = False
    for point in points[start:stop]:
        if point in (_SLASH, _COLON, _QUESTION_MARK, _HASH_SIGN):
            break
        digest = _fold_in(digest, point | _LOWER_CASE_BIT if _UPPER_A <= point <= _UPPER_Z else point)
        has_dot = has_dot or point == _DOT
        end += 1
    is_cut = end < len(points) and points[end] == _ELLIPSIS
    return _finish(digest), start, end if has_dot and not is_cut else start


@kernel
def _milestones(
    bounds: Numbers, can_earn: NDArray[np.uint8], counts: NDArray[np.uint8], earned_at: NDArray[np.uint8]
) -> tuple[Indices, Flags]:
    """Which terms to spell, and whether each post has earned a place as an example."""
    spelt = np.empty(len(counts) + 1, np.int64)
    spelt_count = 0
    is_example = np.zeros(len(bounds) - 1, np.bool_)
    for post in range(len(is_example)):
        for item in range(bounds[post], bounds[post + 1]):
            earned = earned_at[counts[item]] & can_earn[item]
            spelt[spelt_count] = item  # overwritten unless it is spelt, which saves a branch
            spelt_count += earned & _SPELLING != 0
            is_example[post] |= earned & _EXAMPLE != 0
    return spelt[:spelt_count], is_example


@kernel
def _encode(points: Numbers, spans: Indices) -> tuple[Numbers, NDArray[np.uint8]]:
    """Spans of code points as UTF-8, each up to EXAMPLE_LENGTH or EXAMPLE_END."""
    starts = spans[:, 0]
    stops = np.minimum(spans[:, 1], starts + EXAMPLE_LENGTH)
    bounds = np.zeros(len(spans) + 1, np.uint32)
    text = np.empty(4 * (stops - starts).sum(), np.uint8)
    at = 0
    for row in range(len(spans)):
        for place in range(starts[row], stops[row]):
            point = points[np.uint64(place)]  # an unsigned index needs no check of its sign
            if 0 < point < 0x80:
                text[np.uint64(at)] = point
                at += 1
                continue
            if point == 0:
                break
            trailing = 1 + (point >= 0x800) + (point >= 0x10000)  # continuation bytes
            text[at] = (0xFF80 >> trailing) & 0xFF | point >> 6 * trailing
            for byte in range(1, trailing + 1):
                text[at + byte] = 0x80 | (point >> 6 * (trailing - byte)) & 0x3F
            at += trailing + 1
        bounds[row + 1] = at
    return bounds, text[:at].copy()
