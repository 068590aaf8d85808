"""The features of a page's wording: its variety, punctuation, repetition and figures."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.state.counts import Hashes
from thresher.system.kernels import inlined, kernel
from thresher.text.terms import BIGRAM, EMOJI, NUMBER

_LONGEST_WORD = 30
_SHORTEST_KEYWORD = 5  # letters
_SMOOTHING_WORDS = 50  # so that a keyword in a short text counts for less
_WINDOW = 200  # variety is counted within so many words, so that it does not depend on a page's length

# Repeats within a page are counted in hash tables that go by a hash's low bits.
_SLOTS = 1 << 14
_SLOT_MASK = _SLOTS - 1

_LATIN_A, _LATIN_Z, _CYRILLIC_A, _CYRILLIC_YA = map(ord, "AZАЯ")
_STOP, _CJK_STOP = map(ord, ".。")
_COMMA, _CJK_COMMA, _WIDE_COMMA, _ARABIC_COMMA = map(ord, ",、，\N{ARABIC COMMA}")
_QUESTION, _WIDE_QUESTION, _EXCLAMATION, _WIDE_EXCLAMATION = map(ord, "?？!！")
_COLON, _WIDE_COLON, _BRACKET, _WIDE_BRACKET = map(ord, ":：)）")
_QUOTE, _CURLY_QUOTE, _GUILLEMET, _CJK_QUOTE = map(ord, '"”»」')

_PERCENT, _WIDE_PERCENT, _BLANK, _ZERO = map(ord, "%％ 0")
_CURRENCIES = tuple(map(ord, "$€£¥₽₹円元"))
_FIRST_YEAR, _LAST_YEAR = 1900, 2099

WORDING = (  # in the order that `wording_of` returns them
    "words",
    "title_words",
    "word_length",
    "numbers",
    "emoji",
    "capitals",
    "sentences",
    "commas",
    "questions",
    "variety",
    "entropy",
    "title_echo",
    "repeated_phrases",
    "colons",
    "quotes",
    "brackets",
    "keyword_density",
    "title_numbers",
    "title_repeats",
)
FIGURES = ("percentages", "years", "prices")  # as `figures_of` returns them


@kernel
def figures_of(
    kinds: NDArray[np.uint8], starts: NDArray[np.int32], ends: NDArray[np.int32], points: NDArray[np.uint32]
) -> tuple[float, float, float]:
    """The FIGURES features: the share of the terms that are percentages, the distinct years, and the prices."""
    percentages = prices = 0
    years = np.zeros(_LAST_YEAR + 1 - _FIRST_YEAR, np.bool_)
    for i in np.flatnonzero(kinds == NUMBER):
        before = _beside(points, starts[i] - 1, -1)
        after = _beside(points, ends[i], 1)
        percentages += after in (_PERCENT, _WIDE_PERCENT)
        prices += before in _CURRENCIES or after in _CURRENCIES
        if ends[i] - starts[i] == len("2000"):
            year = 0
            for digit in points[starts[i] : ends[i]]:
                year = 10 * year + int(digit) - _ZERO
            if _FIRST_YEAR <= year <= _LAST_YEAR:
                years[year - _FIRST_YEAR] = True
    return percentages / (len(kinds) + _SMOOTHING_WORDS), math.log1p(years.sum()), math.log1p(prices)


@inlined
def _beside(points: NDArray[np.uint32], at: int, step: int) -> int:
    """The character at a place, or the next that way if it is a space. It is 0 beyond the text."""
    if 0 <= at < len(points) and points[at] == _BLANK:
        at += step
    return int(points[at]) if 0 <= at < len(points) else 0


def _rise(count: int) -> float:
    """By how much n·ln n grows as a term's count goes up by one."""
    return (count + 1) * math.log(count + 1) - count * math.log(count) if count else 0.0


_RISES = np.array([_rise(count) for count in range(512)])
_compiled_rise: Any = njit(_rise)
_IN_TITLE_BIT = 30  # of a slot's count
_COUNT_MASK = 0xFFFFFF


@kernel
def wording_of(
    hashes: Hashes,
    kinds: NDArray[np.uint8],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    points: NDArray[np.uint32],
    title_words: int,
) -> tuple[float, ...]:
    """The WORDING features. The title's terms come first among the hashes, and then the text's."""
    letters = numbers = emoji = capitals = stops = commas = questions = 0
    colons = quotes = brackets = top_keyword = title_numbers = title_repeats = 0
    new_in_window = title_echoes = repeated_phrases = 0
    entropy = 0.0
    last_seen = np.zeros(_SLOTS, np.int32)
    counts = np.zeros(_SLOTS, np.int32)
    phrases = np.zeros(_SLOTS, np.uint32)
    for i in range(title_words):
        title_numbers += kinds[i] == NUMBER
        title_repeats += counts[hashes[i] & _SLOT_MASK] > 0
        counts[hashes[i] & _SLOT_MASK] = 1 << _IN_TITLE_BIT
    for i in range(max(title_words, 0), len(hashes)):
        slot = hashes[i] & _SLOT_MASK
        count = counts[slot] & _COUNT_MASK
        initial = points[np.uint64(starts[i])]  # an unsigned index needs no check of its sign
        after = points[np.uint64(ends[i])] if ends[i] < len(points) else 0
        letters += min(ends[i] - starts[i], _LONGEST_WORD)
        numbers += kinds[i] == NUMBER
        emoji += kinds[i] == EMOJI
        capitals += ((initial >= _LATIN_A) & (initial <= _LATIN_Z)) | (
            (initial >= _CYRILLIC_A) & (initial <= _CYRILLIC_YA)
        )
        stops += (after == _STOP) | (after == _CJK_STOP)
        commas += (after == _COMMA) | (after == _CJK_COMMA) | (after == _WIDE_COMMA) | (after == _ARABIC_COMMA)
        questions += (after == _QUESTION) | (after == _WIDE_QUESTION)
        questions += (after == _EXCLAMATION) | (after == _WIDE_EXCLAMATION)
        colons += (after == _COLON) | (after == _WIDE_COLON)
        quotes += (after == _QUOTE) | (after == _CURLY_QUOTE) | (after == _GUILLEMET) | (after == _CJK_QUOTE)
        brackets += (after == _BRACKET) | (after == _WIDE_BRACKET)
        is_keyword = (ends[i] - starts[i] >= _SHORTEST_KEYWORD) | (kinds[i] == BIGRAM)
        top_keyword = max(top_keyword, (count + 1) * is_keyword)
        new_in_window += (count == 0) | (i - last_seen[slot] > _WINDOW)
        entropy -= _RISES[count] if count < len(_RISES) else _compiled_rise(count)
        title_echoes += counts[slot] >> _IN_TITLE_BIT
        if i >= title_words + 2:
            phrase = (hashes[i] * 31 + hashes[i - 1] * 977 + hashes[i - 2] * 65599) & 0xFFFFFFFF
            repeated_phrases += phrases[phrase & _SLOT_MASK] == phrase
            phrases[phrase & _SLOT_MASK] = phrase
        last_seen[slot] = i
        counts[slot] += 1
    words = len(hashes) - title_words
    total = words if words else math.nan
    return (
        math.log1p(words),
        math.log1p(title_words) if title_words else math.nan,
        letters / total,
        numbers / total,
        emoji / total,
        capitals / total,
        stops / total,
        commas / total,
        questions / total,
        new_in_window / total,
        entropy / total + math.log(total),
        title_echoes / total if title_words else math.nan,
        repeated_phrases / total,
        colons / total,
        quotes / total,
        brackets / total,
        top_keyword / (total + _SMOOTHING_WORDS),
        min(title_numbers, 1.0) if title_words else math.nan,
        title_repeats / title_words if title_words else math.nan,
    )
