"""The letters that count as one within a hashtag, since keyboards and habits differ in them.

Greek drops its accents in capitals, the Turkish dotless i has I for its capital, Arabic and Persian keyboards have
their own yeh, kaf and digits, and katakana has two widths. Other accents make other words, and stay.
"""

import unicodedata
from functools import partial

import numpy as np
from numpy.typing import NDArray

from thresher.text.terms import FOLDED

LEFT_OUT = 0  # in a table of letters
DOTLESS_I = "\u0131"
KANA = range(0x3040, 0x3100)
VOICING_MARKS = range(0x3099, 0x309B)

_INVISIBLE = "\u200c\u200d"  # people leave these out as often as not
_GREEK = (*range(0x0386, 0x03CF), *range(0x1F00, 0x2000))
_OTHER_FORMS = (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEF5), *range(0xFF65, 0xFFA0))  # Arabic shapes; narrow kana
_ARABIC_EXTRAS = (0x0640, *range(0x064B, 0x0653))  # the tatweel, and vowel signs
_ARABIC_ZEROS = (0x0660, 0x06F0)
_PERSIAN = {"\u06cc": "\u064a", "\u06a9": "\u0643"}  # yeh and kaf


def _without_invisibles() -> NDArray[np.uint32]:
    letters = FOLDED.copy()
    letters[list(map(ord, _INVISIBLE))] = LEFT_OUT
    return letters


def _unified(written: NDArray[np.uint32]) -> NDArray[np.uint32]:
    letters = written.copy()
    letters[ord(DOTLESS_I)] = ord("i")
    for point in _GREEK:
        letters[point] = written[ord(unicodedata.normalize("NFD", chr(point))[0])]
    for persian, arabic in _PERSIAN.items():
        letters[ord(persian)] = ord(arabic)
    for zero in _ARABIC_ZEROS:
        letters[zero : zero + 10] = range(ord("0"), ord("9") + 1)
    letters[list(_ARABIC_EXTRAS)] = LEFT_OUT
    for point in _OTHER_FORMS:
        plain = unicodedata.normalize("NFKC", chr(point))
        if len(plain) == 1:
            letters[point] = letters[ord(plain)]
    return letters


def _voiced() -> NDArray[np.uint32]:
    """For each voicing mark and each kana, the two as one letter, if there is one."""
    compose = partial(unicodedata.normalize, "NFC")
    rows = [[compose(chr(kana) + chr(mark)) for kana in KANA] for mark in VOICING_MARKS]
    return np.array([[ord(pair) if len(pair) == 1 else LEFT_OUT for pair in row] for row in rows], np.uint32)


# For each character of the basic plane, the one that is hashed.
AS_WRITTEN = _without_invisibles()  # but for letter case
UNIFIED = _unified(AS_WRITTEN)
VOICED = _voiced()
