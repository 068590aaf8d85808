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
from thresher.text.code_points import points_of, text_of
from thresher.text.keywords import PLANE

TOKENISER = 1  # the version that stored state names; raise it when a text would give other terms or hashes
WORD, NUMBER, HASHTAG, MENTION, LINK, BIGRAM, EMOJI = range(7)  # kinds of term

_OTHER, _SPACE, _PICTURE, _DIGIT, _LETTER, _UNSPACED = range(6)  # classes of character
_UNSPACED_BLOCKS = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
# NFC changes no text that has only these: letters without loose marks, punctuation, symbols and emoji.
STABLE_BLOCKS = (
    *((0, 0x300), (0x388, 0x483), (0x48A, 0x591), (0x5D0, 0x610), (0x61B, 0x64B), (0x1E00, 0x1F00)),
    *((0x2002, 0x20D0), (0x2100, 0x2126), (0x2190, 0x2329), (0x232B, 0x2ADC)),
    *((0x3000, 0x302A), (0x3030, 0x3099), (0x309B, 0xA000), (0xAC00, 0xD800), (0xE000, 0xF900), (0xFE00, 0xFE20)),
    *((0xFE30, 0x10000), (0x1F000, 0x1FB00)),
)
_CHUNK = 500
_AT_SIGN, _HASH_SIGN, _COLON, _SLASH, _SMALL_H, _LINE_END = b"@#:/h\n"
_LOWER_CASE_BIT = 32
_compose = partial(unicodedata.normalize, "NFC")  # so that é is one term however it is encoded
_fold_in = njit(keywords.fold_in)
_finish = njit(keywords.finish)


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

    def lower_spellings(self, indexes: NDArray[np.int64]) -> list[str]:
        """Many terms at once, in lower case."""
        lines = _lines_of(self.points, self.starts[indexes], self.ends[indexes])
        return text_of(lines).lower().split("\n")[:-1]

    def pairs_with(self, character: str) -> list[int]:
        """The hashes of the bigrams that hold it."""
        holds = (self.points[self.starts] == ord(character)) | (self.points[self.ends - 1] == ord(character))
        return list(set(self.hashes[holds & (self.kinds == BIGRAM)].tolist()))

    def followed_by(self, more: "Terms") -> "Terms":
        """As if all the texts had been split in one call.

        >>> joined = tokenise(["a b"]).followed_by(tokenise(["#c", "d"]))
        >>> all(map(np.array_equal, joined, tokenise(["a b", "#c", "d"])))
        True
        """
        shift = len(self.points)
        spans = (more.starts + shift, more.ends + shift)
        bounds = more.bounds[1:] + len(self.hashes)
        shifted = Terms(more.hashes, more.kinds, *spans, bounds, more.points, more.offsets[1:] + shift)
        return Terms._make(np.append(own, added) for own, added in zip(self, shifted, strict=True))  # type: ignore[call-overload]


def tokenise(texts: Sequence[str]) -> Terms:
    """Split many texts in one pass.

    >>> terms = tokenise(["Cheap #pills, @you!", "東京都 https://t.co/x"])
    >>> [terms.spelling(i) for i in range(len(terms.hashes))], terms.bounds.tolist()
    (['Cheap', '#pills', '@you', '東京', '京都', 'https://t.co/x'], [0, 3, 6])
    """
    points = _points_of(texts)
    if not _is_plainly_composed(points, _IS_STABLE):
        composed = [_compose(text) if len(text) <= _CHUNK else _composed_in_pieces(text) for text in texts]
        if composed != list(texts):
            texts = composed
            points = _points_of(texts)
    offsets = np.arange(len(texts) + 1)
    offsets += np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(offsets))
    return Terms(*_split(points, offsets, _CLASSES, FOLDED), points, offsets)


def _points_of(texts: Sequence[str]) -> NDArray[np.uint32]:
    return points_of("\ufeff".join(["", *texts]))


@kernel
def _lines_of(points: NDArray[np.uint32], starts: NDArray[np.int32], ends: NDArray[np.int32]) -> NDArray[np.uint32]:
    lines = np.full((ends - starts + 1).sum(), _LINE_END, np.uint32)
    at = 0
    for term, start in enumerate(starts):
        for place in range(start, ends[term]):
            lines[at] = points[place]
            at += 1
        at += 1
    return lines


@kernel
def _is_plainly_composed(points: NDArray[np.uint32], is_stable: NDArray[np.bool_]) -> bool:
    """It settles most texts, in a tenth of the time that `unicodedata` takes."""
    for point in points:  # noqa: SIM110
        if point >= len(is_stable) or not is_stable[point]:
            return False
    return True


def _composed_in_pieces(text: str) -> str:
    """A run of marks is sorted in quadratic time, and one mark would slow down all the rest of a text."""
    return "".join([_compose(text[at : at + _CHUNK]) for at in range(0, len(text), _CHUNK)])


def _character_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """The class and the lower case of each character of the basic plane."""
    by_category = {"L": _LETTER, "M": _LETTER, "N": _DIGIT, "Z": _SPACE, "C": _SPACE}
    plane = np.arange(PLANE, dtype=np.uint32).tobytes().decode("utf-32", "surrogatepass")
    majors = "".join(map(unicodedata.category, plane))[::2].encode()
    translation = bytes(by_category.get(chr(letter), _OTHER) for letter in range(256))
    classes = np.array(bytearray(majors.translate(translation)))
    for start, end in _UNSPACED_BLOCKS:
        classes[start:end][classes[start:end] == _LETTER] = _UNSPACED
    classes[0x2600:0x27C0] = _PICTURE
    classes[0xFE00:0xFE10] = _OTHER  # variation selectors
    classes[ord("_")] = _LETTER
    folded = np.frombuffer(keywords.fold_case(plane).encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint32)
    return classes, folded


def _flags_for(blocks: Sequence[tuple[int, int]]) -> NDArray[np.bool_]:
    flags = np.zeros(blocks[-1][1], np.bool_)
    for start, end in blocks:
        flags[start:end] = True
    return flags


_CLASSES, FOLDED = _character_tables()
_IS_STABLE = _flags_for(STABLE_BLOCKS)


@kernel(inline="always")
def _class_at(points: NDArray[np.uint32], at: int, classes: NDArray[np.uint8]) -> int:
    point = points[np.uint64(at)]  # an unsigned index needs no check of its sign
    if point < PLANE:
        return classes[point]  # type: ignore[no-any-return]
    return _PICTURE if 0x1F000 <= point < 0x1FB00 else _UNSPACED if 0x20000 <= point < 0x40000 else _LETTER


@kernel(inline="always")
def hash_step(digest: int, points: NDArray[np.uint32], at: int, folded: NDArray[np.uint32]) -> int:
    point = points[np.uint64(at)]
    return _fold_in(digest, folded[point] if point < PLANE else point)  # type: ignore[no-any-return]


@kernel
def _end_of_link(points: NDArray[np.uint32], end: int, stop: int, classes: NDArray[np.uint8]) -> int:
    while end < stop and points[end] < 0x2000 and classes[points[end]] != _SPACE:
        end += 1
    while classes[points[end - 1]] == _OTHER and points[end - 1] != _SLASH:  # punctuation after it is not part of it
        end -= 1
    return end


@kernel
def _split(
    points: NDArray[np.uint32], offsets: NDArray[np.int64], classes: NDArray[np.uint8], folded: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """Each text starts with a byte-order mark, which is no part of a term, so a look back never leaves the text."""
    hashes = np.empty(len(points), np.uint32)
    kinds = np.empty(len(points), np.uint8)
    starts = np.empty(len(points), np.int32)
    ends = np.empty(len(points), np.int32)
    bounds = np.zeros(len(offsets), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        at = offsets[text] + 1
        stop = offsets[text + 1]
        while at < stop:
            start = at
            char_class = _class_at(points, at, classes)
            at += 1
            if char_class < _PICTURE:
                continue
            end = at
            digest = hash_step(keywords.FNV_START, points, start, folded)
            if char_class == _PICTURE:
                kind = EMOJI
            elif char_class == _UNSPACED:
                kind = BIGRAM
                if end < stop and _class_at(points, end, classes) == _UNSPACED:
                    digest = hash_step(digest, points, end, folded)
                    end += 1
                elif _class_at(points, start - 1, classes) == _UNSPACED:
                    continue
            else:
                kind = NUMBER if char_class == _DIGIT else WORD
                while end < stop:
                    char_class = _class_at(points, end, classes)
                    if char_class < _DIGIT or char_class > _LETTER:
                        break
                    kind = WORD if char_class == _LETTER else kind
                    digest = hash_step(digest, points, end, folded)
                    end += 1
                sign = points[start - 1]
                signed = sign == _AT_SIGN or (sign == _HASH_SIGN and kind == WORD)
                if signed and not _DIGIT <= _class_at(points, start - 2, classes) <= _LETTER:
                    kind = MENTION if sign == _AT_SIGN else HASHTAG
                    start -= 1
                elif (
                    end + 3 < stop
                    and points[end] == _COLON
                    and points[end + 1] == _SLASH
                    and points[start] | _LOWER_CASE_BIT == _SMALL_H
                ):
                    kind = LINK  # h…:/
                    end = _end_of_link(points, end, stop, classes)
                if kind > NUMBER:
                    digest = keywords.FNV_START
                    for i in range(start, end):
                        digest = hash_step(digest, points, i, folded)
                at = end
            place = np.uint64(count)
            hashes[place] = _finish(digest)
            kinds[place] = kind
            starts[place] = start
            ends[place] = end
            count += 1
        bounds[text + 1] = count
    return hashes[:count], kinds[:count], starts[:count], ends[:count], bounds
