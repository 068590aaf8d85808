"""What is measured of each post. A user's behaviour is the running sums of these columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Flags, Floats, Numbers, Singles
from thresher.system.kernels import inlined, kernel
from thresher.text.terms import BIGRAM, HASHTAG, LINK, MENTION, WORD, Terms

wide: Any = np.int64  # for kernels: numba's arithmetic on unsigned words would not stay whole and signed

_names: list[str] = []


def _columns(names: str) -> range:
    """The numbers of the next columns. Stored aggregates go by the names, so never rename one."""
    first = len(_names)
    _names.extend(names.split())
    return range(first, len(_names))


# Amounts, whose variation is kept too. The first are the kinds of term, in the tokeniser's order.
# A bigram counts as a word, which leaves its column for the characters that count as nothing.
WORDS, NUMBERS, HASHTAGS, MENTIONS = _columns("words numbers hashtags mentions")
LINKS, _UNCOUNTED, EMOJI = _columns("links uncounted emoji")
COMMAS, STOPS, EXCLAMATIONS, QUESTIONS = _columns("commas stops exclamations questions")
COLONS, QUOTES, APOSTROPHES = _columns("colons quotes apostrophes")
DASHES, LINES, SYMBOLS = _columns("dashes lines symbols")
LENGTH, WORD_LENGTH, CAPITALISED, SHOUTED = _columns("length word_length capitalised shouted")
(PAUSE,) = _columns("pause")
AMOUNTS = len(_names)

# Yes or no.
POST, HAS_TEXT, REPOST, REPLY = _columns("post has_text repost reply")
HAS_HASHTAG, HAS_MENTION, HAS_LINK = _columns("has_hashtag has_mention has_link")
STARTS_UPPER, STARTS_LOWER = _columns("starts_upper starts_lower")
ENDS_LINK, ENDS_HASHTAG, ENDS_STOP, ENDS_WORD = _columns("ends_link ends_hashtag ends_stop ends_word")

# These compare a post with the user's earlier ones, and so are filled in while counting.
NEW_WORDS, NEW_HASHTAGS, NEW_MENTIONS, NEW_LINKS = _columns("new_words new_hashtags new_mentions new_links")
NEW_TEXT, NEW_OPENING, NEW_CLOSING, NEW_SHAPE = _columns("new_text new_opening new_closing new_shape")
(SAME_SHAPE,) = _columns("same_shape")

# Timing. The time of day and the second of the minute are points on a circle.
TIMED, HAS_PAUSE, SAME_PAUSE = _columns("timed has_pause same_pause")
DAY_X, DAY_Y, MINUTE_X, MINUTE_Y = _columns("day_x day_y minute_x minute_y")

COLUMN_NAMES = tuple(_names)
COLUMNS = len(COLUMN_NAMES)
WATCHED = (REPOST, REPLY, HAS_HASHTAG, HAS_MENTION, HAS_LINK, NEW_TEXT)  # a change of habits is noticed in these

# A post's fingerprints, which are counted among its terms: hashes of its words, its first word, its last word, the
# order of its kinds of term, and the host that it links to. The last is 0 where there is none.
TEXT, OPENING, CLOSING, SHAPE, HOST = range(5)
FINGERPRINTS = HOST + 1
_SALTS = 4  # models hold these hashes, so it never changes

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
_BLANK, _R, _T, _SLASH = map(ord, " RT/")
_HOST_ENDS = tuple(map(ord, "/:?#"))
_LOWER_CASE_BIT = 32
_BASE = 1_000_003
_MULTIPLIER = 0x2545F4914F6CDD1D


def _column_table() -> NDArray[np.uint8]:
    """The column in which each character counts, if it lies between terms. Capital letters are marked too."""
    characters = np.arange(_LAST + 1, dtype=np.uint32).view("U1")
    table = np.where(np.strings.isupper(characters), _UPPER, _UNCOUNTED)
    for column, signs in _SIGNS.items():
        table[list(map(ord, signs))] = column
    return table.astype(np.uint8)


def _digest(name: str) -> int:
    """What `_host_digest` makes of a name."""
    return int(np.polyval(list(name.encode()), np.int64(_BASE)))


_COLUMN_OF = _column_table()
_WWW = _digest("www.")
_T_CO = _digest("t.co")


def measure(terms: Terms, times: Floats) -> tuple[Singles, Numbers]:
    """A row of columns and a row of fingerprints for each post. A time that is not known is NaN.

    >>> from thresher.text.terms import tokenise
    >>> rows, _ = measure(tokenise(["RT @ann: Buy, buy NOW https://t.co/a,b"]), np.array([np.nan]))
    >>> rows[0, [WORDS, COMMAS, SHOUTED, REPOST, ENDS_LINK, TIMED]].tolist()
    [4.0, 1.0, 0.5, 1.0, 1.0, 0.0]
    """
    rows = np.zeros((len(times), COLUMNS), np.float32)
    fingerprints = np.zeros((len(times), FINGERPRINTS), np.uint32)
    _count_terms(terms, _COLUMN_OF, rows, fingerprints)
    _note_form(terms, _COLUMN_OF, rows)
    _note_hosts(terms, rows, fingerprints)
    _note_times(times, rows)
    return rows, fingerprints


def note_link_cards(rows: Singles, has_links: Flags) -> None:
    """Count a link that a post carries beside its text as one at its end, unless the text has a link itself.

    The link columns are shares of the posts with text, so a post without text counts in none.
    """
    only_beside = has_links & (rows[:, HAS_TEXT] == 1) & (rows[:, HAS_LINK] == 0)
    rows[np.ix_(only_beside, (LINKS, HAS_LINK, ENDS_LINK))] = 1
    rows[np.ix_(only_beside, (ENDS_HASHTAG, ENDS_STOP, ENDS_WORD))] = 0


@kernel
def _count_terms(terms: Terms, column_of: NDArray[np.uint8], rows: Singles, fingerprints: Numbers) -> None:
    hashes, kinds, starts, ends, bounds, points, offsets = terms
    for post in range(len(rows)):
        at = offsets[post] + 1
        stop = offsets[post + 1]
        length = stop - at
        words = letters = capitalised = shouted = 0
        text = opening = closing = shape = 0
        former_kind = -1
        for term in range(bounds[post], bounds[post + 1]):
            start, end = starts[term], ends[term]
            kind = wide(kinds[term])
            if start != at + 1 or points[at] != _BLANK:
                for between in range(at, start):
                    rows[post, column_of[min(points[between], _LAST)]] += 1
            at = end
            if kind in (WORD, BIGRAM):
                kind = WORD
                closing = wide(hashes[term])
                opening = opening if words else closing
                text = text * _BASE + closing
                words += 1
                letters += end - start
                capitalised += column_of[min(points[start], _LAST)] == _UPPER
                shouted += (column_of[min(points[end - 1], _LAST)] == _UPPER) & (end - start > 1)
            else:
                rows[post, kind] += 1
                length -= (end - start) * (kind == LINK)
            shape = shape if kind == former_kind else shape * 31 + kind + 1
            former_kind = kind
        for between in range(at, stop):
            rows[post, column_of[min(points[between], _LAST)]] += 1
        rows[post, WORDS] = words
        rows[post, LENGTH] = length
        rows[post, WORD_LENGTH] = letters / max(words, 1)
        rows[post, CAPITALISED] = capitalised / max(words, 1)
        rows[post, SHOUTED] = shouted / max(words, 1)
        for number, value in enumerate((text, opening, closing, shape)):
            salted = value * _SALTS + number + 1
            fingerprints[post, number] = (salted * _MULTIPLIER) >> 32


@kernel
def _note_form(terms: Terms, column_of: NDArray[np.uint8], rows: Singles) -> None:
    _, kinds, starts, ends, bounds, points, offsets = terms
    for post in range(len(rows)):
        first, last = bounds[post], bounds[post + 1] - 1
        stop = offsets[post + 1]
        rows[post, POST] = 1
        rows[post, HAS_TEXT] = stop > offsets[post] + 1
        rows[post, HAS_HASHTAG] = rows[post, HASHTAGS] > 0
        rows[post, HAS_MENTION] = rows[post, MENTIONS] > 0
        rows[post, HAS_LINK] = rows[post, LINKS] > 0
        if first > last:
            continue
        at = starts[first]
        mention_is_second = first < last and kinds[first + 1] == MENTION
        is_repost = mention_is_second and points[at] == _R and points[at + 1] == _T
        starts_with_word = kinds[first] == WORD and not is_repost
        is_upper = column_of[min(points[at], _LAST)] == _UPPER
        rows[post, REPOST] = is_repost
        rows[post, REPLY] = kinds[first] == MENTION
        rows[post, STARTS_UPPER] = starts_with_word and is_upper
        rows[post, STARTS_LOWER] = starts_with_word and not is_upper
        rows[post, ENDS_LINK] = kinds[last] == LINK
        rows[post, ENDS_HASHTAG] = kinds[last] == HASHTAG
        rows[post, ENDS_STOP] = column_of[min(points[stop - 1], _LAST)] == STOPS
        rows[post, ENDS_WORD] = kinds[last] == WORD and ends[last] == stop


@kernel
def _note_hosts(terms: Terms, rows: Singles, fingerprints: Numbers) -> None:
    """Of each post's first link that is not through t.co, which wraps every link on X and so says nothing."""
    _, kinds, starts, ends, bounds, points, _ = terms
    for post in range(len(rows)):
        if not rows[post, LINKS]:
            continue
        for term in range(bounds[post], bounds[post + 1]):
            host = _host_digest(points, starts[term], ends[term]) if kinds[term] == LINK else 0
            if host and host != _T_CO:
                fingerprints[post, HOST] = (host * _MULTIPLIER) >> 32
                break


@inlined
def _host_digest(points: Numbers, start: int, end: int) -> int:
    """The host's characters as the digits of a number, in lower case and without `www.`."""
    at = start
    while at < end and points[at] != _SLASH:
        at += 1
    digest = 0
    for place in range(at + len("//"), end):
        point = wide(points[place])
        if point in _HOST_ENDS:
            break
        digest = digest * _BASE + (point | _LOWER_CASE_BIT)
        digest = 0 if digest == _WWW else digest
    return digest


@kernel
def _note_times(times: Floats, rows: Singles) -> None:
    for post, time in enumerate(times):
        if not np.isnan(time):
            day = 2 * np.pi * (time % 86_400) / 86_400
            minute = 2 * np.pi * (time % 60) / 60
            rows[post, TIMED] = 1
            rows[post, DAY_X], rows[post, DAY_Y] = np.cos(day), np.sin(day)
            rows[post, MINUTE_X], rows[post, MINUTE_Y] = np.cos(minute), np.sin(minute)
