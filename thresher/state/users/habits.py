"""What is measured of each post. A user's behaviour is the running sums of these columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text.terms import BIGRAM, HASHTAG, LINK, MENTION, WORD, Terms

wide: Any = np.int64  # for kernels: numba's arithmetic on unsigned words would not stay whole and signed

# Amounts, whose variation is kept too. The first seven are the kinds of term; a bigram counts as a word.
WORDS, NUMBERS, HASHTAGS, MENTIONS, LINKS, _UNCOUNTED, EMOJI = range(7)
COMMAS, STOPS, EXCLAMATIONS, QUESTIONS, COLONS, QUOTES, APOSTROPHES, DASHES, LINES, SYMBOLS = range(7, 17)
LENGTH, WORD_LENGTH, CAPITALISED, SHOUTED, PAUSE = range(17, 22)
AMOUNTS = 22
# Yes or no.
POST, HAS_TEXT, REPOST, REPLY, HAS_HASHTAG, HAS_MENTION, HAS_LINK = range(22, 29)
STARTS_UPPER, STARTS_LOWER, ENDS_LINK, ENDS_HASHTAG, ENDS_STOP, ENDS_WORD = range(29, 35)
# Against the user's earlier posts, and so filled in while counting.
NEW_WORDS, NEW_HASHTAGS, NEW_MENTIONS, NEW_LINKS = range(35, 39)
NEW_TEXT, NEW_OPENING, NEW_CLOSING, NEW_SHAPE, SAME_SHAPE = range(39, 44)
TIMED, HAS_PAUSE, SAME_PAUSE, DAY_X, DAY_Y, MINUTE_X, MINUTE_Y = range(44, 51)
COLUMNS = 51

MARKS = 4  # hashes of a post's words, its first word, its last word, and the order of its kinds of term

_SIGNS = {
    COMMAS: ",，、،",
    STOPS: ".。।",
    EXCLAMATIONS: "!！",
    QUESTIONS: "?？؟",
    COLONS: ":：",
    QUOTES: '"“”„«»「」',
    APOSTROPHES: "'’",
    DASHES: "-–—",
    LINES: "\n",
    SYMBOLS: "|/*$%=+~",
}
_UPPER = POST  # a capital that is no letter, such as Ⓐ, counts in a column that is then overwritten
_LAST = 0xFFFF


def _column_table() -> NDArray[np.uint8]:
    """The column in which each character counts, if it lies between terms. Capital letters are marked too."""
    table = np.where(np.strings.isupper(np.arange(_LAST + 1, dtype=np.uint32).view("U1")), _UPPER, _UNCOUNTED)
    for column, signs in _SIGNS.items():
        table[list(map(ord, signs))] = column
    return table.astype(np.uint8)


_COLUMN_OF = _column_table()


def measure(terms: Terms, times: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """A row of columns and a row of marks for each post. A time that is not known is NaN.

    >>> from thresher.text.terms import tokenise
    >>> rows, _ = measure(tokenise(["RT @ann: Buy, buy NOW https://t.co/a,b"]), np.array([np.nan]))
    >>> rows[0, [WORDS, COMMAS, SHOUTED, REPOST, ENDS_LINK, TIMED]].tolist()
    [4.0, 1.0, 0.5, 1.0, 1.0, 0.0]
    """
    rows, marks = np.zeros((len(times), COLUMNS), np.float32), np.empty((len(times), MARKS), np.uint32)
    _count_terms(terms, _COLUMN_OF, rows, marks)
    _note_form(terms, _COLUMN_OF, times, rows)
    return rows, marks


@kernel
def _count_terms(
    terms: Terms, column_of: NDArray[np.uint8], rows: NDArray[np.float32], marks: NDArray[np.uint32]
) -> None:
    hashes, kinds, starts, ends, bounds, points, offsets = terms
    for post in range(len(rows)):
        at, stop, former = offsets[post] + 1, offsets[post + 1], -1
        length, words, letters, capitalised, shouted = stop - at, 0, 0, 0, 0
        text = opening = closing = shape = 0
        for term in range(bounds[post], bounds[post + 1]):
            start, end, kind = starts[term], ends[term], wide(kinds[term])
            if start != at + 1 or points[at] != 32:
                for between in range(at, start):
                    rows[post, column_of[min(points[between], _LAST)]] += 1
            at = end
            if kind in (WORD, BIGRAM):
                kind, closing = WORD, wide(hashes[term])
                text, opening = text * 1_000_003 + closing, opening if words else closing
                words, letters = words + 1, letters + end - start
                capitalised += column_of[min(points[start], _LAST)] == _UPPER
                shouted += (column_of[min(points[end - 1], _LAST)] == _UPPER) & (end - start > 1)
            else:
                rows[post, kind] += 1
                length -= (end - start) * (kind == LINK)
            shape, former = shape if kind == former else shape * 31 + kind + 1, kind
        for between in range(at, stop):
            rows[post, column_of[min(points[between], _LAST)]] += 1
        rows[post, WORDS], rows[post, LENGTH], rows[post, WORD_LENGTH] = words, length, letters / max(words, 1)
        rows[post, CAPITALISED], rows[post, SHOUTED] = capitalised / max(words, 1), shouted / max(words, 1)
        for mark, value in enumerate((text, opening, closing, shape)):
            marks[post, mark] = ((value * MARKS + mark + 1) * 0x2545F4914F6CDD1D) >> 32


@kernel
def _note_form(
    terms: Terms, column_of: NDArray[np.uint8], times: NDArray[np.float64], rows: NDArray[np.float32]
) -> None:
    _, kinds, starts, ends, bounds, points, offsets = terms
    for post in range(len(rows)):
        first, last, stop = bounds[post], bounds[post + 1] - 1, offsets[post + 1]
        rows[post, POST], rows[post, HAS_TEXT] = 1, stop > offsets[post] + 1
        for kind in range(HASHTAG, LINK + 1):
            rows[post, HAS_HASHTAG - HASHTAG + kind] = rows[post, kind] > 0
        if first <= last:
            at = starts[first]
            repost = first < last and kinds[first + 1] == MENTION and points[at] == 82 and points[at + 1] == 84  # RT
            worded, upper = kinds[first] == WORD and not repost, column_of[min(points[at], _LAST)] == _UPPER
            rows[post, REPOST], rows[post, REPLY] = repost, kinds[first] == MENTION
            rows[post, STARTS_UPPER], rows[post, STARTS_LOWER] = worded and upper, worded and not upper
            rows[post, ENDS_LINK], rows[post, ENDS_HASHTAG] = kinds[last] == LINK, kinds[last] == HASHTAG
            rows[post, ENDS_STOP] = column_of[min(points[stop - 1], _LAST)] == STOPS
            rows[post, ENDS_WORD] = kinds[last] == WORD and ends[last] == stop
        if not np.isnan(times[post]):
            day, minute = 2 * np.pi * (times[post] % 86_400) / 86_400, 2 * np.pi * (times[post] % 60) / 60
            rows[post, TIMED], rows[post, DAY_X], rows[post, DAY_Y] = 1, np.cos(day), np.sin(day)
            rows[post, MINUTE_X], rows[post, MINUTE_Y] = np.cos(minute), np.sin(minute)
