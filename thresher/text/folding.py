"""Undoing the disguises of a text: styled and look-alike letters, invisible characters, and spacing.

Look-alikes are Unicode's confusables (UTS #39). A word changes script only if it mixes two, so real Cyrillic and
Greek stay as they are. Case is kept, and so are the letters of a link, where a look-alike names another host.

>>> fold("F r e e  𝐦𝐨𝐧𝐞𝐲,   \u0441l\u0430im n\u200bow"), fold("Apple тест")
('Free money, claim now', 'Apple тест')
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel

Points = NDArray[np.uint32]
Classes = NDArray[np.uint8]

# Classes of character. A foreign letter is one of an alphabet with look-alikes that is no look-alike itself.
_OTHER, _INVISIBLE, _SPACE, _SEPARATOR, _WORD_PART, _LATIN, _LOOK_ALIKE, _FOREIGN = range(8)
# Risks of a character, as bits.
_IS_SPACE, _IS_GAP, _IS_LATIN, _IS_UNLATIN, _CHANGES = 1, 2, 4, 8, 16
_TABLE_SIZE = 0x20000
_BLANK, _NEWLINE, _COLON, _SLASH = map(ord, " \n:/")
_TAGS = (0xE0000, 0xE01F0)  # tags and variation selectors, all invisible
_JOINERS = (0x200C, 0x200D)
_JOINING_SCRIPTS = (0x0600, 0x0E00)  # Arabic and Indic scripts, whose spelling uses the joiners
_CYRILLIC = (0x0400, 0x0460)
_SPACED_OUT = 4  # so many single letters in a row are a word
_SPACED_GAPS = 0b10101  # the gaps between them

_LATIN_END = 0x250
_STYLED_BLOCKS = (
    *((0x250, 0x2B0), (0x1D00, 0x1D2C), (0xA730, 0xA732)),  # small capitals
    *((0x2102, 0x2122), (0x2124, 0x2135), (0x1D400, 0x1D800)),  # mathematical alphabets
    *((0x24B6, 0x24EA), (0x1F130, 0x1F18A)),  # enclosed letters
    (0xFF10, 0xFF5B),  # full-width forms
)
# Phonetic letters, Greek, Cyrillic, Armenian, Cherokee, Coptic and Lisu.
_ALPHABETS = ((0x250, 0x2B0), (0x370, 0x590), (0x13A0, 0x1400), (0x1F00, 0x2000), (0x2C80, 0x2D00), (0xA4D0, 0xA500))
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_OVERLAYS = ((0x332, 0x339), (0x34F, 0x350), (0xFE00, 0xFE10))  # lines through letters, and variation selectors
_FORMATTING = ((0xAD, 0xAE), (0x61C, 0x61D), (0x180E, 0x180F), (0x200B, 0x2070), (0xFEFF, 0xFF00))
_STYLED_NAME = re.compile(r"(?:LETTER SMALL CAPITAL|NEGATIVE \w+ LATIN CAPITAL LETTER) ([A-Z])$")
_NEAR_LATIN = {"ĸ": "k", "ʍ": "m"}  # what the confusables give for Cyrillic к and м


class _FoldingTables(NamedTuple):
    """By code point."""

    unstyled: Points
    classes: Classes
    risks: Classes
    latin: Points  # the Latin letter that a look-alike passes for
    cyrillic: Points  # the Cyrillic letter that a Latin one passes for, or 0


def fold(text: str) -> str:
    return fold_all([text])[0]


def fold_all(texts: Sequence[str]) -> list[str]:
    """Many texts in one pass, which is far faster than one at a time."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    written, changes = _fold_texts(points, offsets, _tables())
    rewritten = str(written.data, "utf-32-le", "surrogatepass")
    folded = list(texts)
    for place, start, end in changes.tolist():
        folded[place] = rewritten[start:end]
    return folded


def _characters(*blocks: tuple[int, int]) -> Iterator[str]:
    return map(chr, chain.from_iterable(range(*block) for block in blocks))


def _unstyled(character: str) -> str:
    """The ASCII letter or digit that a character shows in another typeface, or else the character."""
    if named := _STYLED_NAME.search(unicodedata.name(character, "")):
        return named[1].lower() if "SMALL" in named[0] else named[1]
    plain = unicodedata.normalize("NFKC", character)
    return plain if _is_one_of_ascii(plain) else character


def _is_one_of_ascii(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text.isalnum()


def _look_alikes() -> Iterator[tuple[str, str]]:
    """Each letter of another alphabet that passes for a Latin one, and that letter."""
    from confusable_homoglyphs.confusables import confusables_data

    for letter in filter(str.isalpha, _characters(*_ALPHABETS)):
        for glyph in confusables_data.get(letter, ()):
            if len(glyph["c"]) == 1 and (latin := _unstyled(_NEAR_LATIN.get(glyph["c"], glyph["c"]))).isascii():
                if latin.isalpha():
                    yield letter, "I" if latin == "l" and letter.isupper() else latin  # UTS #39 merges I with l
                break


@cache
def _tables() -> _FoldingTables:
    points = np.arange(_TABLE_SIZE, dtype=np.uint32)
    classes, risks = np.zeros((2, _TABLE_SIZE), np.uint8)
    tables = _FoldingTables(points.copy(), classes, risks, points.copy(), np.zeros(128, np.uint32))
    for character in _characters(*_STYLED_BLOCKS):
        tables.unstyled[ord(character)] = ord(_unstyled(character))
    tables.unstyled[np.strings.isspace(points.view("U1")) & (points != _NEWLINE)] = _BLANK
    tables.unstyled[list(map(ord, _BLANK_LETTERS))] = _BLANK

    is_letter = np.strings.isalpha(points.view("U1"))
    tables.classes[np.strings.isalnum(points.view("U1"))] = _WORD_PART
    tables.classes[list(map(ord, "'’"))] = _WORD_PART
    tables.classes[is_letter & (points < _LATIN_END)] = _LATIN
    for start, end in _ALPHABETS:
        tables.classes[start:end][is_letter[start:end]] = _FOREIGN
    tables.classes[[_BLANK, _NEWLINE]] = _SPACE
    tables.classes[list(map(ord, ".-_*·"))] = _SEPARATOR
    formatting = (each for each in _characters(*_FORMATTING) if unicodedata.category(each) == "Cf")
    tables.classes[list(map(ord, chain(formatting, _characters(*_OVERLAYS))))] = _INVISIBLE

    for letter, latin in _look_alikes():
        tables.classes[ord(letter)] = _LOOK_ALIKE
        tables.latin[ord(letter)] = ord(latin)
        if "А" <= letter <= "я":  # the Russian alphabet
            tables.cyrillic[ord(latin)] = ord(letter)

    risks[classes == _SPACE] = _IS_SPACE
    risks[(classes == _SEPARATOR) | (points == _BLANK)] |= _IS_GAP
    risks[classes == _LATIN] = _IS_LATIN
    risks[classes > _LATIN] = _IS_UNLATIN
    risks[(classes == _INVISIBLE) | (tables.unstyled != points)] = _CHANGES
    risks[-1] = _CHANGES  # it stands for all that lie beyond the table
    return tables


@kernel
def _fold_texts(points: Points, offsets: NDArray[np.int64], tables: _FoldingTables) -> tuple[Points, NDArray[np.int64]]:
    """The texts that folding changes, end to end, and for each its place, start and end."""
    written = np.empty(len(points), np.uint32)
    classes = np.empty(len(points), np.uint8)
    changes = np.empty((len(offsets), 3), np.int64)
    end = count = 0
    for place in range(len(offsets) - 1):
        text = points[offsets[place] : offsets[place + 1]]
        if _is_plain(text, tables.risks):
            continue
        out = written[end:]
        size = _strip(text, tables, out, classes)
        size = _close_up(out[:size], classes[:size])
        if size and classes[:size].max() > _LATIN:
            _unmix(out[:size], classes[:size], tables)
        if size != len(text) or not np.array_equal(out[:size], text):
            changes[count] = (place, end, end + size)
            end += size
            count += 1
    return written[:end], changes[:count]


@kernel
def _is_plain(text: Points, risks: Classes) -> bool:
    """A quick test, without branches, that passes most texts and none that folding would change."""
    found = 0
    before = _IS_SPACE
    gaps = 0  # a bit for each of the last characters
    for point in text:
        risk = int(np.int64(risks[min(point, np.uint32(_TABLE_SIZE - 1))]))
        pair = risk | before
        gaps = gaps << 1 | (risk & _IS_GAP > 0)
        found |= risk & _CHANGES | risk & before & _IS_SPACE
        found |= pair & (_IS_LATIN | _IS_UNLATIN) == _IS_LATIN | _IS_UNLATIN
        found |= gaps & _SPACED_GAPS == _SPACED_GAPS
        before = risk
    return not (found or before & _IS_SPACE)


@kernel
def _strip(text: Points, tables: _FoldingTables, out: Points, classes: Classes) -> int:
    """Write the visible characters without their styles, and the class of each. Gives their number."""
    size = 0
    in_link = False
    for point in text:
        if point >= _TABLE_SIZE:
            plain = point
            found = _INVISIBLE if _TAGS[0] <= point < _TAGS[1] else _OTHER
        else:
            plain = tables.unstyled[point]
            found = tables.classes[plain]
        if found == _INVISIBLE:
            is_spelling = size > 0 and point in _JOINERS and _JOINING_SCRIPTS[0] <= out[size - 1] < _JOINING_SCRIPTS[1]
            if not is_spelling:
                continue
        opens_link = plain == _SLASH and size > 0 and out[size - 1] == _COLON
        in_link = found != _SPACE and (in_link or opens_link)
        out[size] = plain
        classes[size] = _OTHER if in_link else found
        size += 1
    return size


@kernel(inline="always")
def _is_lone_letter(classes: Classes, at: int) -> bool:
    if not 0 <= at < len(classes) or classes[at] < _LATIN:
        return False
    starts_word = at == 0 or classes[at - 1] < _WORD_PART
    return starts_word and (at + 1 == len(classes) or classes[at + 1] < _WORD_PART)


@kernel
def _close_up(text: Points, classes: Classes) -> int:
    """Join spaced-out words, and leave one character of each run of white space. Gives the new length."""
    is_gap = np.zeros(len(text), np.bool_)
    letters = longest = 1
    for at in range(1, len(text) - 1):
        # One branch that is seldom taken, in place of one at every blank.
        may_be_gap = (text[at] == _BLANK) | (classes[at] == _SEPARATOR)
        may_be_gap &= (at == 1) | (classes[max(at - 2, 0)] < _WORD_PART)
        if may_be_gap and _is_lone_letter(classes, at - 1) and _is_lone_letter(classes, at + 1):
            continues = at > 2 and is_gap[at - 2]
            if continues and text[at - 2] != text[at]:  # in "f.r.e.e m.o.n.e.y" the blank parts two words
                continue
            is_gap[at] = True
            letters = letters + 1 if continues else 2
            longest = max(longest, letters)
    size = 0
    for at in range(len(text)):
        if is_gap[at] and longest >= _SPACED_OUT:
            continue
        if classes[at] == _SPACE and (size == 0 or classes[size - 1] == _SPACE):
            if size and text[at] == _NEWLINE:
                text[size - 1] = _NEWLINE
            continue
        text[size] = text[at]
        classes[size] = classes[at]
        size += 1
    return size - 1 if size and classes[size - 1] == _SPACE else size


@kernel
def _unmix(text: Points, classes: Classes, tables: _FoldingTables) -> None:
    """Write each word of mixed scripts in one. Where a Latin text has such words, its other look-alikes go too."""
    is_disguised = has_foreign = False
    end = 0
    while end < len(text):
        start = end
        latin = look_alikes = foreign = cyrillic = passing = 0
        while end < len(text) and classes[end] >= _LATIN:
            point = text[end]
            latin += classes[end] == _LATIN
            look_alikes += classes[end] == _LOOK_ALIKE
            foreign += classes[end] == _FOREIGN
            cyrillic += _CYRILLIC[0] <= point < _CYRILLIC[1]
            passing += point < 128 and tables.cyrillic[point] > 0
            end += 1
        has_foreign |= foreign > 0
        if latin and look_alikes and not foreign:
            is_disguised = True
            for at in range(start, end):
                text[at] = tables.latin[text[at]]
        elif latin and foreign and passing + cyrillic == end - start:
            for at in range(start, end):
                text[at] = tables.cyrillic[text[at]] if classes[at] == _LATIN else text[at]
        end += end == start
    if is_disguised and not has_foreign:
        for at in range(len(text)):
            if classes[at] == _LOOK_ALIKE:
                text[at] = tables.latin[text[at]]
