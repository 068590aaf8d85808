"""Whole hashtags, in any script.

The tokeniser's terms feed the models, so they must not change, and it cuts a hashtag wherever a word would end: into
bigrams in Japanese or Thai, and at a zero-width non-joiner in Persian. This joins the pieces again, and gives
the spellings of one hashtag one hash.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text import keywords
from thresher.text.hashtag_letters import DOTLESS_I, KANA, LEFT_OUT, UNIFIED, VOICED, VOICING_MARKS
from thresher.text.keywords import PLANE
from thresher.text.terms import BIGRAM, HASHTAG, MENTION, NUMBER, WORD, Terms

_SIGNS = tuple(map(ord, "#＃"))
# What X or Mastodon allow inside a hashtag: joiners, middle dots, Japanese dashes, and Hebrew and Tibetan punctuation.
_JOINERS = tuple(map(ord, "\u200c\u200d·・･゠〜～\u05be\u05f3\u05f4\u0f0b\u0f0c"))
_FIRST_UNIFIED = ord(DOTLESS_I)  # no letter before it has another spelling
_FIRST_KANA = KANA.start
_LAST_KANA = KANA[-1]
_FIRST_MARK = VOICING_MARKS.start
_LAST_MARK = VOICING_MARKS[-1]

_fold_in = njit(keywords.fold_in)
_finish = njit(keywords.finish)


def with_whole_hashtags(terms: Terms, letters: NDArray[np.uint32] = UNIFIED) -> Terms:
    """The same terms, but with each hashtag as one. `letters` is a table of `hashtag_letters`.

    >>> from thresher.text.terms import tokenise
    >>> terms = with_whole_hashtags(tokenise(["＃台風19号 東京都"]))
    >>> [terms.spelling(i) for i in range(len(terms.hashes))]
    ['＃台風19号', '東京', '京都']
    """
    joined = _join(terms.hashes, terms.kinds, terms.starts, terms.ends, terms.bounds, terms.points, letters)
    return Terms(*joined, terms.points, terms.offsets)


@kernel
def _join(
    hashes: NDArray[np.uint32],
    kinds: NDArray[np.uint8],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    bounds: NDArray[np.int64],
    points: NDArray[np.uint32],
    letters: NDArray[np.uint32],
) -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """A byte-order mark lies between two texts, so no hashtag reaches from one into the next."""
    new_hashes = np.empty_like(hashes)
    new_kinds = np.empty_like(kinds)
    new_starts = np.empty_like(starts)
    new_ends = np.empty_like(ends)
    new_bounds = np.zeros_like(bounds)
    count = 0
    token = 0
    for text in range(len(bounds) - 1):
        while token < bounds[text + 1]:
            digest = np.int64(hashes[token])
            kind = kinds[token]
            start = starts[token]
            last = token
            if kind == HASHTAG or (points[start - 1] in _SIGNS and _is_piece(kind)):
                sign = start if kind == HASHTAG else start - 1
                follows_word = count > 0 and new_ends[count - 1] == sign and new_kinds[count - 1] <= MENTION
                last_piece, has_letter = _last_piece(kinds, starts, ends, points, token)
                is_as_hashed = kind == HASHTAG and last_piece == token and _is_plain(points, start, ends[token])
                if has_letter and not follows_word and not is_as_hashed:
                    digest = _hash(points, sign, ends[last_piece], letters)
                    kind = np.uint8(HASHTAG)
                    start = sign
                    last = last_piece
            new_hashes[count] = digest
            new_kinds[count] = kind
            new_starts[count] = start
            new_ends[count] = ends[last]
            count += 1
            token = last + 1
        new_bounds[text + 1] = count
    return new_hashes[:count], new_kinds[:count], new_starts[:count], new_ends[:count], new_bounds


@kernel(inline="always")
def _is_piece(kind: Any) -> bool:
    return kind in (WORD, NUMBER, BIGRAM)


@kernel(inline="always")
def _last_piece(
    kinds: NDArray[np.uint8], starts: NDArray[np.int32], ends: NDArray[np.int32], points: NDArray[np.uint32], token: int
) -> tuple[int, bool]:
    """The last token of the hashtag that starts with `token`, and whether it is more than digits."""
    has_letter = kinds[token] != NUMBER
    while token + 1 < len(kinds) and _is_piece(kinds[token + 1]):
        gap = starts[token + 1] - ends[token]  # bigrams overlap
        if gap > 1 or (gap == 1 and points[ends[token]] not in _JOINERS):
            break
        token += 1
        has_letter |= kinds[token] != NUMBER
    return token, has_letter


@inlined
def _is_plain(points: NDArray[np.uint32], start: int, end: int) -> bool:
    for at in range(start, end):  # noqa: SIM110
        if points[np.uint64(at)] >= _FIRST_UNIFIED:  # an unsigned index needs no check of its sign
            return False
    return True


@kernel
def _hash(points: NDArray[np.uint32], start: int, end: int, letters: NDArray[np.uint32]) -> Any:
    """A letter is hashed once the next is known, since a narrow kana and its voicing mark are one."""
    digest = keywords.FNV_START
    last = letters[points[start]]
    for point in points[start + 1 : end]:
        letter = letters[point] if point < PLANE else point
        voiced = _voiced(last, letter)
        if voiced:
            last = voiced
        elif letter != LEFT_OUT:
            digest = _fold_in(digest, last)
            last = letter
    return _finish(_fold_in(digest, last))


@kernel
def _voiced(kana: Any, mark: Any) -> Any:
    if _FIRST_MARK <= mark <= _LAST_MARK and _FIRST_KANA <= kana <= _LAST_KANA:
        return VOICED[mark - _FIRST_MARK, kana - _FIRST_KANA]
    return np.uint32(LEFT_OUT)
