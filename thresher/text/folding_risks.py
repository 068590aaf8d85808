"""The quick test that spares most texts from folding, and tells which of its steps the others need."""

import string
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined
from thresher.text.code_points import Points, points_of
from thresher.text.folding_tables import (
    ACCENTS,
    BLANK,
    DOTLESS_I,
    INVISIBLE,
    LATIN,
    NEWLINE,
    SEPARATOR,
    SPACE,
    TABLE_SIZE,
    THIN_SPACES,
    TURKIC_LETTERS,
    VOWELS,
    ZERO_WIDTH_SPACES,
    folding_tables,
)

# A risk is a sign that a text may be disguised. These are found by three characters in a row:
STYLED = 1 << 0  # a styled or invisible character
NARROW = 1 << 1  # a thin or zero-width space
TWO_SPACES = 1 << 2
INTO_LATIN = 1 << 3  # a Latin letter straight after one of another alphabet
OUT_OF_LATIN = 1 << 4
STAND_IN = 1 << 5  # `0` or `I` inside a word
_IN_A_ROW = (1 << 6) - 1
# These are found in the text as a whole:
SPACED_OUT = 1 << 8
ACCENTED = 1 << 9  # over a fifth of its vowels have accents
DOTLESS = 1 << 10  # it has a dotless i, and too few of the other letters of Turkish

# Each character has an entry of four bytes. From the lowest, they hold the risks that it may end, those that it may be
# the middle of, those that it may start, and what it adds to the balance of accented and plain vowels. Four flags lie
# in the spare bits.
Entries = NDArray[np.int32]
_IS_GAP = 1 << 6
_IS_CODE_SIGN = 1 << 7
_IS_DOTLESS = 1 << 14
_IS_TURKIC = 1 << 15
_MIDDLE = 8  # this and the next two are shifts
_START = 16
_BALANCE = 24
_ACCENT_WEIGHT = 4  # a plain vowel has -1
_DOTLESS_PER_TURKIC = 3  # Turkish has about two

_BEFORE = 4  # line breaks that are taken to lie before a text; one lies after it
PADDING = _BEFORE + 1
_LONGEST_CODE = 32  # how far before a stand-in the sign of a link, mention or hashtag is sought


@cache
def risk_table() -> Entries:
    """By code point."""
    tables = folding_tables()
    classes = tables.classes
    table = np.zeros(TABLE_SIZE, np.int32)
    anything = slice(None)

    def add(risk: int, start: Any, middle: Any, end: Any) -> None:
        table[start] |= risk << _START
        table[middle] |= risk << _MIDDLE
        table[end] |= risk

    is_styled = (classes == INVISIBLE) | (tables.unstyled != np.arange(TABLE_SIZE))
    is_styled[-1] = True  # it stands for all that lie beyond the table
    add(STYLED, anything, anything, is_styled)
    add(NARROW, anything, anything, [*ZERO_WIDTH_SPACES, *THIN_SPACES])
    add(TWO_SPACES, anything, classes == SPACE, classes == SPACE)
    add(INTO_LATIN, anything, classes > LATIN, classes == LATIN)
    add(OUT_OF_LATIN, anything, classes == LATIN, classes > LATIN)
    add(STAND_IN, classes == LATIN, points_of("0I"), points_of(string.ascii_lowercase + "0I"))
    table[classes == SEPARATOR] |= _IS_GAP
    table[BLANK] |= _IS_GAP
    table[points_of("@#/")] |= _IS_CODE_SIGN
    table[DOTLESS_I] |= _IS_DOTLESS
    table[list(TURKIC_LETTERS)] |= _IS_TURKIC
    table[list(VOWELS)] |= -1 << _BALANCE
    table[[*np.flatnonzero(tables.accents), *range(*ACCENTS)]] |= _ACCENT_WEIGHT << _BALANCE
    return table


@inlined
def risks_of(text: Points, table: Entries, scratch: Entries) -> int:
    """As bits. It is 0 for most texts, and for none that folding would change. `scratch` is longer by `PADDING`."""
    entries = scratch[: len(text) + PADDING]
    for at in range(_BEFORE):
        entries[at] = table[NEWLINE]
    for at in range(len(text)):
        entries[_BEFORE + at] = table[min(text[at], np.uint32(TABLE_SIZE - 1))]
    entries[-1] = table[NEWLINE]

    found = flags = gaps = balance = np.int32(0)
    for at in range(len(text) + 1):  # without a branch, so that it is vectorised
        found = np.int32(found | _in_a_row(entries, at))
        flags = np.int32(flags | entries[at + _BEFORE])
        gaps = np.int32(gaps | entries[at] & entries[at + 2] & entries[at + 4])  # between four single letters
        balance = np.int32(balance + (entries[at + _BEFORE] >> _BALANCE))
    risks = int(found) & _IN_A_ROW
    if risks & STAND_IN and not _has_stand_in_outside_code(entries):
        risks &= ~STAND_IN
    if gaps & _IS_GAP:
        risks |= SPACED_OUT
    if balance > 0:
        risks |= ACCENTED
    if flags & _IS_DOTLESS and _count(entries, _IS_DOTLESS) > _DOTLESS_PER_TURKIC * _count(entries, _IS_TURKIC):
        risks |= DOTLESS
    return risks


@inlined
def _in_a_row(entries: Entries, at: int) -> int:
    """The risks that end at a character of the text."""
    end = at + _BEFORE
    return int(entries[end - 2] >> _START & entries[end - 1] >> _MIDDLE & entries[end])


@inlined
def _count(entries: Entries, flag: int) -> int:
    count = 0
    for at in range(len(entries)):
        count += entries[at] & flag > 0
    return count


@inlined
def _has_stand_in_outside_code(entries: Entries) -> bool:
    """Most are in links and mentions."""
    for at in range(len(entries) - PADDING):
        if _in_a_row(entries, at) & STAND_IN:
            place = at + _BEFORE
            while not entries[place] & (TWO_SPACES | _IS_CODE_SIGN) and at + _BEFORE - place < _LONGEST_CODE:
                place -= 1
            if not entries[place] & _IS_CODE_SIGN:
                return True
    return False
