"""What folding knows of each character. Look-alikes are Unicode's confusables (UTS #39)."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.text.code_points import Points

Classes = NDArray[np.uint8]

# Classes of character, in an order that the kernels rely on: those from WORD_PART on belong to words, and those from
# LATIN on are letters. Of an alphabet such as Cyrillic, a letter that passes for Latin is LOOK_ALIKE, others FOREIGN.
OTHER, INVISIBLE, SPACE, SEPARATOR, WORD_PART, LATIN, LOOK_ALIKE, FOREIGN = range(8)
TABLE_SIZE = 0x20000
BLANK, NEWLINE = map(ord, " \n")
ZERO_WIDTH_SPACES = tuple(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))
THIN_SPACES = tuple(map(ord, "\u2006\u2009\u200a\u202f\u205f"))
VOWELS = tuple(map(ord, "aeiou"))
DOTLESS_I = ord("ı")
TURKIC_LETTERS = tuple(map(ord, "ğĞşŞİə"))  # few other languages have them
ACCENTS = (0x300, 0x332)  # combining marks

_LATIN_END = 0x250
_LATIN_BLOCKS = ((0xC0, _LATIN_END), (0x1E00, 0x1F00))  # with accents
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


class FoldingTables(NamedTuple):
    """By code point."""

    unstyled: Points
    classes: Classes
    latin: Points  # the Latin letter that a look-alike passes for
    cyrillic: Points  # the Cyrillic letter that a Latin one passes for, or 0
    accents: Points  # the combining mark of a vowel that has just one, or 0
    unaccented: Points  # such a vowel without it


@cache
def folding_tables() -> FoldingTables:
    points = np.arange(TABLE_SIZE, dtype=np.uint32)
    tables = FoldingTables(
        unstyled=_unstyled_points(points),
        classes=_classes(points),
        latin=points.copy(),
        cyrillic=np.zeros(128, np.uint32),
        accents=np.zeros(_LATIN_BLOCKS[-1][1], np.uint32),
        unaccented=np.zeros(_LATIN_BLOCKS[-1][1], np.uint32),
    )
    for letter, latin in _look_alikes():
        tables.classes[ord(letter)] = LOOK_ALIKE
        tables.latin[ord(letter)] = ord(latin)
        if "А" <= letter <= "я":  # the Russian alphabet
            tables.cyrillic[ord(latin)] = ord(letter)
    for letter in _characters(*_LATIN_BLOCKS):
        base, *marks = list(unicodedata.normalize("NFD", letter))
        if len(marks) == 1 and ord(base.lower()) in VOWELS:
            tables.accents[ord(letter)] = ord(marks[0])
            tables.unaccented[ord(letter)] = ord(base)
    return tables


def _unstyled_points(points: Points) -> Points:
    unstyled = points.copy()
    for character in _characters(*_STYLED_BLOCKS):
        unstyled[ord(character)] = ord(_unstyled(character))
    unstyled[np.strings.isspace(points.view("U1")) & (points != NEWLINE)] = BLANK
    unstyled[list(map(ord, _BLANK_LETTERS))] = BLANK
    return unstyled


def _classes(points: Points) -> Classes:
    """Look-alikes are still among the foreign letters."""
    classes = np.zeros(len(points), np.uint8)
    is_letter = np.strings.isalpha(points.view("U1"))
    classes[np.strings.isalnum(points.view("U1"))] = WORD_PART
    classes[list(map(ord, "'’"))] = WORD_PART
    classes[is_letter & (points < _LATIN_END)] = LATIN
    for start, end in _ALPHABETS:
        classes[start:end][is_letter[start:end]] = FOREIGN
    classes[[BLANK, NEWLINE]] = SPACE
    classes[list(map(ord, ".-_*·"))] = SEPARATOR
    formatting = (each for each in _characters(*_FORMATTING) if unicodedata.category(each) == "Cf")
    classes[list(map(ord, chain(formatting, _characters(*_OVERLAYS))))] = INVISIBLE
    return classes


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
