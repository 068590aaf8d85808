"""Text to terms, each a stable 32-bit hash that belongs to no model. Pages and posts share this tokeniser.

A term is a case-folded run of letters, digits and marks, a #hashtag, an @mention or an http link.
Scripts written without spaces give character bigrams. Each emoji is a term.
"""

import unicodedata
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text import keywords

TOKENISER = 1  # the version that stored state names; raise it when a text would give other terms or hashes
WORD, NUMBER, HASHTAG, MENTION, LINK, BIGRAM, EMOJI = range(7)  # kinds of term

_OTHER, _SPACE, _PICTURE, _DIGIT, _LETTER, _UNSPACED = range(6)  # classes of character
_UNSPACED_BLOCKS = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
_PLANE = 0x10000
_PIECE = 500
_is_composed = partial(unicodedata.is_normalized, "NFC")
_fold_in, _finish = njit(keywords.fold_in), njit(keywords.finish)


class Terms(NamedTuple):
    """The terms of several texts, in order. Those of text `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    hashes: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    starts: NDArray[np.int32]  # where each term lies in `points`
    ends: NDArray[np.int32]
    bounds: NDArray[np.int64]
    points: NDArray[np.uint32]  # the code points of all the texts, each behind a byte-order mark
    offsets: NDArray[np.int64]  # where each text starts in `points`, and where the last ends

    def spelling(self, index: int) -> str:
        """A term as it was written."""
        return self.points[self.starts[index] : self.ends[index]].tobytes().decode("utf-32", "replace")


def tokenise(texts: Sequence[str]) -> Terms:
    """Split many texts in one pass.

    >>> terms = tokenise(["Cheap #pills, @you!", "東京都 https://t.co/x"])
    >>> [terms.spelling(i) for i in range(len(terms.hashes))], terms.bounds.tolist()
    (['Cheap', '#pills', '@you', '東京', '京都', 'https://t.co/x'], [0, 3, 6])
    """
    if not all(composed := list(map(_is_composed, texts))):
        texts = [text if is_so else _composed(text) for text, is_so in zip(texts, composed, strict=True)]
    points = np.frombuffer(
        "\ufeff".join(texts).encode("utf-32", "surrogatepass"), np.uint32
    )  # this adds the first mark
    offsets = np.arange(len(texts) + 1)
    offsets += np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(offsets))
    return Terms(*_split(points, offsets, _CLASSES, _FOLDED), points, offsets)


def _composed(text: str) -> str:
    """So that é is one term however it is encoded. In pieces, since a run of marks is sorted in quadratic time."""
    return "".join([unicodedata.normalize("NFC", text[at : at + _PIECE]) for at in range(0, len(text), _PIECE)])


def _character_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """The class and the lower case of each character of the basic plane."""
    by_category = {"L": _LETTER, "M": _LETTER, "N": _DIGIT, "Z": _SPACE, "C": _SPACE}
    plane = np.arange(_PLANE, dtype=np.uint32).tobytes().decode("utf-32", "surrogatepass")
    majors = "".join(map(unicodedata.category, plane))[::2].encode()
    translation = bytes(by_category.get(chr(letter), _OTHER) for letter in range(256))
    classes = np.array(bytearray(majors.translate(translation)))
    for start, end in _UNSPACED_BLOCKS:
        classes[start:end][classes[start:end] == _LETTER] = _UNSPACED
    classes[0x2600:0x27C0] = _PICTURE
    classes[0xFE00:0xFE10] = _OTHER  # variation selectors
    classes[ord("_")] = _LETTER
    folded = np.strings.lower(np.arange(_PLANE, dtype=np.uint32).view("U1")).astype("U1").view(np.uint32)
    folded[0xFF01:0xFF5F] = folded[0x21:0x7F]  # full-width forms
    folded[ord("ς")] = ord("σ")
    return classes, folded


_CLASSES, _FOLDED = _character_tables()


@kernel(inline="always")
def _class_at(points: NDArray[np.uint32], at: int, classes: NDArray[np.uint8]) -> int:
    point = points[np.uint64(at)]  # an unsigned index needs no check of its sign
    if point < _PLANE:
        return classes[point]  # type: ignore[no-any-return]
    return _PICTURE if 0x1F000 <= point < 0x1FB00 else _UNSPACED if 0x20000 <= point < 0x40000 else _LETTER


@kernel(inline="always")
def _hashed_on(digest: int, points: NDArray[np.uint32], at: int, folded: NDArray[np.uint32]) -> int:
    point = points[np.uint64(at)]
    return _fold_in(digest, folded[point] if point < _PLANE else point)  # type: ignore[no-any-return]


@kernel
def _end_of_link(points: NDArray[np.uint32], end: int, stop: int, classes: NDArray[np.uint8]) -> int:
    while end < stop and points[end] < 0x2000 and classes[points[end]] != _SPACE:
        end += 1
    while classes[points[end - 1]] == _OTHER and points[end - 1] != 47:  # punctuation after it is not part of it
        end -= 1
    return end


@kernel
def _split(
    points: NDArray[np.uint32], offsets: NDArray[np.int64], classes: NDArray[np.uint8], folded: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """Each text starts with a byte-order mark, which is no part of a term, so a look back never leaves the text."""
    hashes, kinds = np.empty(len(points), np.uint32), np.empty(len(points), np.uint8)
    starts, ends = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    bounds, count = np.zeros(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        at, stop = offsets[text] + 1, offsets[text + 1]
        while at < stop:
            start, here = at, _class_at(points, at, classes)
            at += 1
            if here < _PICTURE:
                continue
            end, digest = at, _hashed_on(keywords.FNV_START, points, start, folded)
            if here == _PICTURE:
                kind = EMOJI
            elif here == _UNSPACED:
                kind = BIGRAM
                if end < stop and _class_at(points, end, classes) == _UNSPACED:
                    end, digest = end + 1, _hashed_on(digest, points, end, folded)
                elif _class_at(points, start - 1, classes) == _UNSPACED:
                    continue
            else:
                kind = NUMBER if here == _DIGIT else WORD
                while end < stop:
                    here = _class_at(points, end, classes)
                    if here < _DIGIT or here > _LETTER:
                        break
                    kind = WORD if here == _LETTER else kind
                    end, digest = end + 1, _hashed_on(digest, points, end, folded)
                sign = points[start - 1]
                signed = sign == 64 or (sign == 35 and kind == WORD)  # @ or #
                if signed and not _DIGIT <= _class_at(points, start - 2, classes) <= _LETTER:
                    kind, start = MENTION if sign == 64 else HASHTAG, start - 1
                elif end + 3 < stop and points[end] == 58 and points[end + 1] == 47 and points[start] | 32 == 104:
                    kind = LINK  # h…:/
                    end = _end_of_link(points, end, stop, classes)
                if kind > NUMBER:
                    digest = keywords.FNV_START
                    for i in range(start, end):
                        digest = _hashed_on(digest, points, i, folded)
                at = end
            place = np.uint64(count)
            hashes[place], kinds[place], starts[place], ends[place] = _finish(digest), kind, start, end
            count += 1
        bounds[text + 1] = count
    return hashes[:count], kinds[:count], starts[:count], ends[:count], bounds
