"""The words of blocks and of elements' names, as hashes for the linear models and for finding copies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text.code_points import Points
from thresher.text.content.tree import Integers

BUCKETS = 1 << 18

_UNSPACED = 0x2E80  # from here on a character is taken for a word, as in Chinese
_FIRST_HANGUL = 0xAC00  # Korean has spaces
_END_OF_HANGUL = 0xD7B0
_FNV_START = 0x811C9DC5
_FNV_PRIME = 0x01000193
_SIGNS = "©|$£€@%»→"  # each is a word
_OTHER, _LETTER, _SIGN = range(3)


def _class_of(character: str) -> int:
    if character in _SIGNS:
        return _SIGN
    return _LETTER if character.isalnum() or "\u0300" <= character < "\u2000" else _OTHER


_CLASSES = np.array([_class_of(chr(point)) for point in range(_UNSPACED)], np.uint8)
_LOWER = np.array([ord(chr(point).lower()[0]) for point in range(_UNSPACED)], np.uint16)


class Words(NamedTuple):
    hashes: NDArray[np.uint32]
    bounds: Integers  # the words of span n are hashes[bounds[n] : bounds[n + 1]]


@kernel
def words_in(points: Points, starts: Integers, ends: Integers) -> Words:
    """The words of each span, without regard to case."""
    hashes = np.empty(len(points) + 1, np.uint32)
    bounds = np.zeros(len(starts) + 1, np.int64)
    count = 0
    for span in range(len(starts)):
        digest = _FNV_START
        for at in range(starts[span], ends[span]):
            point = points[np.uint64(at)]
            if point < _UNSPACED:
                point_class = _CLASSES[point]
                point = _LOWER[point]
            else:
                point_class = _LETTER if _FIRST_HANGUL <= point < _END_OF_HANGUL else _SIGN
            if point_class != _OTHER:
                digest = ((digest ^ point) * _FNV_PRIME) & 0xFFFF_FFFF
            if point_class != _LETTER:
                hashes[np.uint64(count)] = digest
                count += digest != _FNV_START
                digest = _FNV_START
        hashes[count] = digest
        count += digest != _FNV_START
        bounds[span + 1] = count
    return Words(hashes[:count], bounds)


@kernel
def linear_scores(words: Words, weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each span, the sum of its words' weights over the root of their number."""
    scores = np.zeros(len(words.bounds) - 1, np.float32)
    for span in range(len(scores)):
        total = 0.0
        for at in range(words.bounds[span], words.bounds[span + 1]):
            total += weights[words.hashes[np.uint64(at)] % BUCKETS]
        scores[span] = total / np.sqrt(max(words.bounds[span + 1] - words.bounds[span], 1))
    return scores


@kernel
def span_digests(words: Words) -> Integers:
    """A hash of each span's words, in order."""
    digests = np.zeros(len(words.bounds) - 1, np.int64)
    for span in range(len(digests)):
        digest = 0
        for at in range(words.bounds[span], words.bounds[span + 1]):
            digest = (digest + words.hashes[np.uint64(at)]) * 0x2545_F491_4F6C_DD1D
        digests[span] = digest
    return digests
