"""Fingerprints that posts share when they are alike. Each is 64 bits, and 0 stands for none.

Text: a post is the set of its pairs of neighbouring words, with every number the same, and without mentions, hashtags,
links, emoji and pairs of stop words. Each band is the three smallest pairs under one hash function (bottom-k MinHash),
so two posts that have a share J of their pairs in common agree in a band with a probability of about J³.

Shape: one of the post's hashtags, and the order in which its words, mentions, hashtags, links and emoji come.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.records.campaigns import Likeness
from thresher.system.kernels import kernel
from thresher.text import keywords
from thresher.text.terms import BIGRAM, EMOJI, HASHTAG, LINK, MENTION, NUMBER, WORD, Terms

Fingerprints = NDArray[np.uint64]
PostFlags = NDArray[np.uint8]

BANDS = 8
FIRST_SHAPE, LAST_SHAPE, LINK_COLUMN, SITE_COLUMN = range(BANDS, BANDS + 4)
_TEXT: Likeness = "text"
COLUMNS: tuple[Likeness, ...] = (*[_TEXT] * BANDS, "shape", "shape", "link", "site")

# What else is found of a post, as bit flags.
HAS_LINK, HAS_MENTION, IS_REPOST = 1, 2, 4
IS_PROSE = 8  # it has enough words for bands, and no hashtag or number
HAS_OPEN_LINK = 32  # one that is not through t.co, and so may show where it leads
IS_ONLY_MENTIONS = 64  # it names several accounts, and says next to nothing
IS_WARNING = 128  # it has a link, and calls something a scam; only a group's members are looked at for this

_WIDTH = len(COLUMNS)
_LEAST_WORDS = 6  # fewer are alike by chance, unless they are the same in every term
_LEAST_TERMS = 8  # of a post with few words and no link, such as a puzzle's grid
_LEAST_PARTS = 4  # of a shape with no link or mention, since much plain talk is some words and a hashtag or two
_MANY_MENTIONS = 4
_FEW_WORDS = 1
_MOST_PAIRS = 128
_T_CO = np.array(list(map(ord, "https://t.co/")), np.uint32)
_RT = keywords.term_hash("rt")
_NONE = np.uint64(0xFFFFFFFFFFFFFFFF)

_STOP_HASHES = np.array(sorted(map(keywords.term_hash, keywords.STOP_TERMS)), np.uint32)
_STOPS = np.zeros(1 << 16, np.uint32)  # by the low bits of their hashes; the odd collision only keeps a pair
_STOPS[_STOP_HASHES % len(_STOPS)] = _STOP_HASHES


def fingerprints(terms: Terms, flags: PostFlags, chosen: NDArray[np.int64]) -> Fingerprints:
    """A row of `COLUMNS` for each text, with the link and the site left to the caller. Only the chosen are filled.

    >>> from thresher.text.terms import tokenise
    >>> terms = tokenise(["@a Win 5 new phones here, only today", "WIN 70 new phones here only today!"])
    >>> rows = fingerprints(terms, flags_of(terms), np.arange(2))
    >>> bool(rows[0, 0]), (rows[0] == rows[1]).all().item()
    (True, True)
    """
    return _fingerprints(terms, flags, chosen, _STOPS)


@kernel(inline="always")
def _mix(digest: Any, value: Any) -> Any:
    """Add a value to a digest, with the finaliser of SplitMix64."""
    mixed = np.uint64(digest) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value) + np.uint64(1)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def _band(pairs: Fingerprints, band: int) -> Any:
    """0 if there are not three distinct pairs."""
    multiplier = _mix(band, band) | np.uint64(1)
    first = second = third = _NONE
    for pair in pairs:
        value = pair * multiplier
        value = _NONE if (value == first) | (value == second) else value
        third = min(third, max(second, value))
        second = min(second, max(first, value))
        first = min(first, value)
    return np.uint64(0) if third == _NONE else _mix(_mix(first, second), third)


@kernel
def _is_t_co(points: NDArray[np.uint32], start: int) -> bool:
    matched = 0
    while matched < len(_T_CO) and start + matched < len(points) and points[start + matched] == _T_CO[matched]:
        matched += 1
    return matched == len(_T_CO)


@kernel
def flags_of(terms: Terms) -> PostFlags:
    kinds = terms.kinds
    bounds = terms.bounds
    flags = np.zeros(len(bounds) - 1, np.uint8)
    for post in range(len(flags)):
        words = mentions = 0
        is_plain = True
        for term in range(bounds[post], bounds[post + 1]):
            kind = kinds[term]
            words += (kind == WORD) | (kind == BIGRAM)
            is_plain &= (kind != NUMBER) & (kind != HASHTAG)
            if kind == LINK:
                flags[post] |= HAS_LINK if _is_t_co(terms.points, terms.starts[term]) else HAS_LINK | HAS_OPEN_LINK
            elif kind == MENTION:
                mentions += 1
                starts_quote = bounds[post] < term < bounds[post + 1] - 1 and terms.hashes[term - 1] == _RT
                flags[post] |= HAS_MENTION | IS_REPOST if starts_quote else HAS_MENTION
        if mentions >= _MANY_MENTIONS and words <= _FEW_WORDS:
            flags[post] |= IS_ONLY_MENTIONS
        if is_plain and words >= _LEAST_WORDS:
            flags[post] |= IS_PROSE
    return flags


@kernel
def _fingerprints(terms: Terms, flags: PostFlags, chosen: NDArray[np.int64], stops: NDArray[np.uint32]) -> Fingerprints:
    hashes = terms.hashes
    kinds = terms.kinds
    bounds = terms.bounds
    rows = np.zeros((len(bounds) - 1, _WIDTH), np.uint64)
    pairs = np.empty(_MOST_PAIRS, np.uint64)
    for post in chosen:
        start = bounds[post]
        end = bounds[post + 1]
        words = parts = pair_count = previous = first_hashtag = last_hashtag = 0
        previous_kind = -1
        was_telling = False
        shape = whole = np.uint64(0)
        for term in range(start, end):
            kind = int(kinds[term])
            if kind <= NUMBER or kind == BIGRAM:
                word = 1 if kind == NUMBER else int(hashes[term])
                is_telling = stops[word % len(stops)] != word
                if previous and (is_telling or was_telling) and pair_count < _MOST_PAIRS:
                    pairs[pair_count] = _mix(previous, word)
                    pair_count += 1
                whole = _mix(whole, word)
                previous = word
                was_telling = is_telling
                words += kind != NUMBER
                kind = WORD
            elif kind == HASHTAG:
                last_hashtag = int(hashes[term])
                first_hashtag = first_hashtag or last_hashtag
            if kind != previous_kind or (kind != WORD and kind != EMOJI):
                shape = _mix(shape, kind)
                parts += 1
            previous_kind = kind

        if words >= _LEAST_WORDS:
            for band in range(BANDS):
                rows[post, band] = _band(pairs[:pair_count], band)
        is_long_enough = 0 < words < _LEAST_WORDS and end - start >= _LEAST_TERMS
        if not rows[post, 0] and ((words > 1 and flags[post] & HAS_LINK) or is_long_enough):
            rows[post, 0] = whole
        if first_hashtag and (parts >= _LEAST_PARTS or flags[post] & (HAS_LINK | HAS_MENTION)):
            rows[post, FIRST_SHAPE] = _mix(shape, first_hashtag)
            if last_hashtag != first_hashtag:
                rows[post, LAST_SHAPE] = _mix(shape, last_hashtag)
    return rows
