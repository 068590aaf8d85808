"""Undoing a dotless `ı` that stands for `i`. It is a letter of Turkish and Azerbaijani, so the words of a text vote.

In those languages `ı` touches no other vowel, and by vowel harmony the nearest ones are `a` or `ı`. Few words of other
languages keep these rules once their `i` has lost its dot.
"""

import numpy as np

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.folding_letters import has, prose_in
from thresher.text.folding_tables import DOTLESS_I, LATIN, TURKIC_LETTERS, VOWELS, WORD_PART, Classes

# The weights of votes.
_OWN_LETTER = 8  # a word with a letter that few other languages have
_HARMONY = 4  # a word with `ı` that keeps or breaks the rules
_HINT = 1  # any other word whose spelling is telling

_SHARED_LETTERS = tuple(map(ord, "âçöüÇÖÜ"))
_ALIEN_LETTERS = tuple(map(ord, "qwx"))
_ALIEN_ENDINGS = tuple(map(ord, "cdg"))
_HARMONIOUS = tuple(map(ord, "aı"))
_ALL_VOWELS = (*VOWELS, DOTLESS_I)
_APOSTROPHES = tuple(map(ord, "'’"))
_UPPER_A, _UPPER_I, _UPPER_Z, _LOWER_I, _LOWER_K, _LOWER_R, _LOWER_Y = map(ord, "AIZikry")
_CASE_BIT = 0x20


@kernel
def restore_dots(text: Points, classes: Classes) -> None:
    if _votes_for_disguise(text, classes) > 0:
        for at in range(len(text)):
            if text[at] == DOTLESS_I and classes[at] == LATIN:  # and so in no link
                text[at] = _LOWER_I


@kernel
def _votes_for_disguise(text: Points, classes: Classes) -> int:
    """Less those for Turkish. A capital starts a word, since a hashtag may join several."""
    is_prose = prose_in(text)
    lowered = np.empty_like(text)
    for at, point in enumerate(text):
        lowered[at] = point | _CASE_BIT if _is_capital(point) else point
    votes = end = 0
    while end < len(text):
        start = end
        end += 1
        if classes[start] < LATIN:
            continue
        while end < len(text) and classes[end] >= LATIN and not _is_capital(text[end]):
            end += 1
        word = lowered[start:end]
        if _has_any(word, TURKIC_LETTERS):
            votes -= _OWN_LETTER
        elif _has_any(word, _SHARED_LETTERS):
            votes -= _HINT
        elif not has(word, DOTLESS_I):
            votes += _HINT if is_prose[start] and _is_spelt_as_foreign(word) else 0
        elif _breaks_rules(word, starts_with_capital_i=text[start] == _UPPER_I):
            votes += _HARMONY
        elif _count_vowels(word) > 1 or _is_suffix(text, classes, start):
            votes -= _HARMONY
    return votes


@inlined
def _breaks_rules(word: Points, starts_with_capital_i: bool) -> bool:
    """Turkish has `I` as the capital of `ı`."""
    if _has_alien_letter(word):
        return True
    for at in range(len(word)):
        if word[at] != DOTLESS_I:
            continue
        before = _nearest_vowel(word, at, -1)
        after = _nearest_vowel(word, at, 1)
        if not (_fits_after(word, before, at) or (before == 0 and starts_with_capital_i)):
            return True
        if not _fits_before(word, at, after):
            return True
    return False


@inlined
def _fits_after(word: Points, vowel: int, at: int) -> bool:
    """As the first vowel of a word, `ı` follows one consonant at most."""
    if vowel < 0:
        return at <= 1
    return at - vowel > 1 and word[vowel] in _HARMONIOUS


@inlined
def _fits_before(word: Points, at: int, vowel: int) -> bool:
    """As the last, it has one consonant after it, or two as in `kırk`. `-yor`, `-ken` and `-ki` ignore harmony."""
    if vowel == len(word):
        return vowel - at <= 2 or (vowel - at == 3 and word[at + 1] == _LOWER_R)
    is_fixed_suffix = word[vowel - 1] == _LOWER_Y or (word[vowel - 1] == _LOWER_K and vowel - at > 2)
    return vowel - at > 1 and (word[vowel] in _HARMONIOUS or is_fixed_suffix)


@inlined
def _nearest_vowel(word: Points, at: int, step: int) -> int:
    """Its place, which lies just outside the word if there is none."""
    at += step
    while 0 <= at < len(word) and word[at] not in _ALL_VOWELS:
        at += step
    return at


@inlined
def _is_suffix(text: Points, classes: Classes, start: int) -> bool:
    """As in `Ankara'nın`."""
    return start > 1 and text[start - 1] in _APOSTROPHES and classes[start - 2] >= WORD_PART


@inlined
def _is_spelt_as_foreign(word: Points) -> bool:
    """Turkish avoids two vowels in a row, and two consonants at the start."""
    for at in range(1, len(word)):
        if word[at - 1] in _ALL_VOWELS and word[at] in _ALL_VOWELS:
            return True
    starts_with_cluster = 1 < _nearest_vowel(word, -1, 1) < len(word)
    return starts_with_cluster or _has_alien_letter(word)


@inlined
def _has_alien_letter(word: Points) -> bool:
    return _has_any(word, _ALIEN_LETTERS) or word[-1] in _ALIEN_ENDINGS


@inlined
def _count_vowels(word: Points) -> int:
    count = 0
    for point in word:
        count += point in _ALL_VOWELS
    return count


@inlined
def _has_any(word: Points, letters: tuple[int, ...]) -> bool:
    for point in word:  # noqa: SIM110
        if point in letters:
            return True
    return False


@inlined
def _is_capital(point: int) -> bool:
    return _UPPER_A <= point <= _UPPER_Z
