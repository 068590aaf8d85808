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
    INVISIBLE,
    LATIN,
    NEWLINE,
    SEPARATOR,
    SPACE,
    TABLE_SIZE,
    THIN_SPACES,
    VOWELS,
    ZERO_WIDTH_SPACES,
    folding_tables,
)

# A character's entry has a byte for the risks that it may end, one for those that it may be the middle of, and one for
# those that it may start. So a risk is found by three characters in a row.
Entries = NDArray[np.int32]
STYLED, NARROW, TWO_SPACES, INTO_LATIN, OUT_OF_LATIN, STAND_IN = (1 << bit for bit in range(6))
_IN_A_ROW = (1 << 6) - 1
_IS_GAP, _IS_CODE_SIGN = 1 << 6, 1 << 7  # these two are of one character
SPACED_OUT, ACCENTED = 1 << 8, 1 << 9  # and these of a whole text
_MIDDLE, _START = 8, 16  # shifts
_BALANCE = 24  # the last byte is what it adds to a sum that is positive where over a fifth of the vowels have accents
_ACCENT_WEIGHT = 4
_BEFORE = 4  # line breaks that are taken to lie before a text; one lies after it
PADDING = _BEFORE + 1
_LONGEST_CODE = 32  # how far back its sign is sought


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

    found = gaps = balance = np.int32(0)
    for at in range(len(text) + 1):  # without a branch, so that it is vectorised
        found = np.int32(found | _in_a_row(entries, at))
        gaps = np.int32(gaps | entries[at] & entries[at + 2] & entries[at + 4])  # between four single letters
        balance = np.int32(balance + (entries[at + _BEFORE] >> _BALANCE))
    risks = int(found) & _IN_A_ROW
    if risks & STAND_IN and not _has_stand_in_outside_code(entries):
        risks &= ~STAND_IN
    if gaps & _IS_GAP:
        risks |= SPACED_OUT
    if balance > 0:
        risks |= ACCENTED
    return risks


@inlined
def _in_a_row(entries: Entries, at: int) -> int:
    """The risks that end at a character of the text."""
    end = at + _BEFORE
    return int(entries[end - 2] >> _START & entries[end - 1] >> _MIDDLE & entries[end])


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
