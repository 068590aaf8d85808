"""Undoing disguises of letters: another alphabet, an accent on every vowel, `0` for `o` and `I` for `l`.

Honest words have all of these, so each is undone only where the text as a whole shows the disguise.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.folding_tables import (
    ACCENTS,
    BLANK,
    FOREIGN,
    LATIN,
    LOOK_ALIKE,
    NEWLINE,
    VOWELS,
    WORD_PART,
    Classes,
    FoldingTables,
)

_LEAST_ACCENTS = 6  # of one kind, in a disguised text
_LEAST_VOWELS = 3  # different ones with that accent; Finnish and Turkish have a diaeresis on two
_ACCENTED_SHARE = 0.85
_CAPITALS_BEFORE_L = tuple(map(ord, "ABCEFGOPS"))  # after others, a second capital is a slip: `DIos`
_CYRILLIC = (0x0400, 0x0460)
_CODE_SIGNS = tuple(map(ord, "@#$/\\_="))
_DOT, _ZERO, _NINE, _UPPER_I, _UPPER_O = map(ord, ".09IO")
_LOWER_A, _LOWER_L, _LOWER_N, _LOWER_O, _LOWER_Y, _LOWER_Z = map(ord, "alnoyz")


@kernel
def unmix(text: Points, classes: Classes, tables: FoldingTables) -> None:
    """Write each word of mixed scripts in one. Where a Latin text has such words, its other look-alikes go too."""
    is_disguised = has_foreign = False
    end = 0
    while end < len(text):
        start = end
        latin = look_alikes = foreign = could_be_cyrillic = 0
        while end < len(text) and classes[end] >= LATIN:
            point = text[end]
            latin += classes[end] == LATIN
            look_alikes += classes[end] == LOOK_ALIKE
            foreign += classes[end] == FOREIGN
            could_be_cyrillic += tables.cyrillic[point] > 0 if point < 128 else _CYRILLIC[0] <= point < _CYRILLIC[1]
            end += 1
        has_foreign |= foreign > 0
        if latin and look_alikes and not foreign:
            is_disguised = True
            for at in range(start, end):
                text[at] = tables.latin[text[at]]
        elif latin and foreign and could_be_cyrillic == end - start:
            for at in range(start, end):
                text[at] = tables.cyrillic[text[at]] if classes[at] == LATIN else text[at]
        end += end == start
    if is_disguised and not has_foreign:
        for at in range(len(text)):
            if classes[at] == LOOK_ALIKE:
                text[at] = tables.latin[text[at]]


@kernel
def strip_accents(text: Points, tables: FoldingTables) -> int:
    """Remove an accent that nearly all the vowels have, as no language's do. Gives the new length."""
    is_prose = prose_in(text)
    accent = _prevailing_accent(text, is_prose, tables)
    if not accent:
        return len(text)
    size = 0
    for at, point in enumerate(text):
        if is_prose[at] and point == accent:
            continue
        has_it = is_prose[at] and point < len(tables.accents) and tables.accents[point] == accent
        text[size] = tables.unaccented[point] if has_it else point
        size += 1
    return size


@kernel
def _prevailing_accent(text: Points, is_prose: NDArray[np.bool_], tables: FoldingTables) -> int:
    """Its combining mark, or 0. Only vowels in lower case are counted."""
    counts = np.zeros(ACCENTS[1] - ACCENTS[0], np.int64)
    is_on = np.zeros((len(counts), _LOWER_Z - _LOWER_A), np.bool_)  # by mark and by letter
    total = 0
    for at, point in enumerate(text):
        if point < len(tables.accents) and tables.accents[point]:
            base = tables.unaccented[point]
            mark = tables.accents[point]
        else:
            base = point
            mark = text[min(at + 1, len(text) - 1)]
        if is_prose[at] and base in VOWELS:
            total += 1
            if ACCENTS[0] <= mark < ACCENTS[1]:
                counts[mark - ACCENTS[0]] += 1
                is_on[mark - ACCENTS[0], base - _LOWER_A] = True
    row = counts.argmax()
    is_everywhere = counts[row] >= max(_LEAST_ACCENTS, _ACCENTED_SHARE * total)
    return int(ACCENTS[0] + row) if is_everywhere and is_on[row].sum() >= _LEAST_VOWELS else 0


@kernel
def restore_letters(text: Points, classes: Classes) -> None:
    """Put `o` for `0`, and `l` for `I`, where more words have the stand-in than have the letter."""
    words = _words(text, classes)
    with_zero = with_o = with_i = with_l = 0
    for start, end in words:
        word = text[start:end]
        with_zero += _has_zero_for_o(word)
        with_i += _has_i_for_l(word)
        with_o += has(word, _LOWER_O)
        with_l += has(word, _LOWER_L)
    for start, end in words:
        if with_zero > with_o:
            _restore_o(text[start:end])
        if with_i > with_l:
            _restore_l(text[start:end])


@inlined
def _has_zero_for_o(word: Points) -> bool:
    """Between letters, as in `n0w` and `g00d`, and unlike `eth0` or `0x`."""
    return _is_cased_as_a_word(word) and word[0] != _ZERO and word[-1] != _ZERO and has(word, _ZERO)


@inlined
def _has_i_for_l(word: Points) -> bool:
    """Before a vowel or doubled, as in `cIaim` and `wiII`, and unlike `LinkedIn` or `userId`."""
    if not _is_cased_as_a_word(word):
        return False
    first = 1 if _is_lower(word[0]) or word[0] in _CAPITALS_BEFORE_L else 2
    for at in range(first, len(word) - 1):
        is_doubled = word[at + 1] == _UPPER_I and _is_lower(word[0])
        if word[at] == _UPPER_I and (is_doubled or _is_vowel(word[at + 1])):
            return True
    return False


@inlined
def _is_cased_as_a_word(word: Points) -> bool:
    """After its first letter it has only stand-ins and lower case, and some of that."""
    lower = 0
    for at in range(1, len(word)):
        if not (_is_lower(word[at]) or word[at] in (_ZERO, _UPPER_I)):
            return False
        lower += _is_lower(word[at])
    return lower > 0


@inlined
def _restore_o(word: Points) -> None:
    has_lower = False
    for point in word:
        has_lower |= _is_lower(point)
    is_short = len(word) == 2  # as `N0` is
    for at, point in enumerate(word):
        if point == _ZERO:
            word[at] = _LOWER_O if has_lower or is_short else _UPPER_O


@inlined
def _restore_l(word: Points) -> None:
    """`It`, `AI` and `LinkedIn` keep their capitals."""
    for at, point in enumerate(word):
        after = word[at + 1] if at + 1 < len(word) else BLANK
        if point != _UPPER_I or after == _LOWER_N:
            continue
        follows_lower = at > 0 and _is_lower(word[at - 1])
        is_second = at == 1 and _is_cased_as_a_word(word)
        if follows_lower or is_second or _is_vowel(after):
            word[at] = _LOWER_L


@kernel
def _words(text: Points, classes: Classes) -> NDArray[np.int64]:
    """The start and the end of each word of prose that has a letter, and no digit but zeros."""
    is_prose = prose_in(text)
    words = np.empty((len(text), 2), np.int64)
    count = end = 0
    while end < len(text):
        start = end
        letters = digits = 0
        while end < len(text) and is_prose[end] and classes[end] >= WORD_PART:
            letters += classes[end] == LATIN
            digits += _ZERO < text[end] <= _NINE
            end += 1
        if letters and not digits:
            words[count] = (start, end)
            count += 1
        end += end == start
    return words[:count]


@kernel
def prose_in(text: Points) -> NDArray[np.bool_]:
    """Which characters are in no link, address, mention, hashtag or piece of code."""
    is_prose = np.zeros(len(text), np.bool_)
    end = 0
    while end < len(text):
        start = end
        is_code = False
        while end < len(text) and text[end] not in (BLANK, NEWLINE):
            is_host = end > start and text[end - 1] == _DOT and _is_lower(text[end])
            is_code |= is_host or text[end] in _CODE_SIGNS
            end += 1
        is_prose[start:end] = not is_code
        end += 1
    return is_prose


@inlined
def has(word: Points, wanted: int) -> bool:
    for point in word:  # noqa: SIM110
        if point == wanted:
            return True
    return False


@inlined
def _is_lower(point: int) -> bool:
    return _LOWER_A <= point <= _LOWER_Z


@inlined
def _is_vowel(point: int) -> bool:
    return point in VOWELS or point == _LOWER_Y
