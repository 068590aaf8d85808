"""A user's behaviour as named numbers. What cannot be known, such as timing without times, is NaN."""

from collections.abc import Sequence

import numpy as np

from thresher.state.arrays import Flags, Indices, Singles
from thresher.state.users import habits as h
from thresher.state.users.aggregate import AUTHOR, RECENT, SQUARES, SUMS, Joined, follow_counts, profile_of

_DAY = 86_400

_AMOUNTS = {
    "words": h.WORDS,
    "numbers": h.NUMBERS,
    "hashtags": h.HASHTAGS,
    "mentions": h.MENTIONS,
    "links": h.LINKS,
    "emoji": h.EMOJI,
    "commas": h.COMMAS,
    "full stops": h.STOPS,
    "exclamation marks": h.EXCLAMATIONS,
    "question marks": h.QUESTIONS,
    "colons": h.COLONS,
    "quotation marks": h.QUOTES,
    "apostrophes": h.APOSTROPHES,
    "dashes": h.DASHES,
    "line breaks": h.LINES,
    "symbols": h.SYMBOLS,
    "characters": h.LENGTH,
}
_OF_WORDS = {"letters a word": h.WORD_LENGTH, "capitalised words": h.CAPITALISED, "words in capitals": h.SHOUTED}
_SHARES = {
    "replies": h.REPLY,
    "posts with a hashtag": h.HAS_HASHTAG,
    "posts with a mention": h.HAS_MENTION,
    "posts with a link": h.HAS_LINK,
    "posts that start with a capital": h.STARTS_UPPER,
    "posts that start in lower case": h.STARTS_LOWER,
    "posts that end in a link": h.ENDS_LINK,
    "posts that end in a hashtag": h.ENDS_HASHTAG,
    "posts that end in a full stop": h.ENDS_STOP,
    "posts that end in a bare word": h.ENDS_WORD,
    "posts with new text": h.NEW_TEXT,
    "posts with a new first word": h.NEW_OPENING,
    "posts with a new last word": h.NEW_CLOSING,
    "posts in a new pattern": h.NEW_SHAPE,
    "posts in the pattern of the last": h.SAME_SHAPE,
}
_RATIOS = {  # one sum over another
    **{f"{name} a post": (column, h.HAS_TEXT) for name, column in _AMOUNTS.items()},
    **{name: (column, h.HAS_TEXT) for name, column in (_OF_WORDS | _SHARES).items()},
    "reposts": (h.REPOST, h.POST),
    "new mentions a post": (h.NEW_MENTIONS, h.HAS_TEXT),
    "new hashtags a post": (h.NEW_HASHTAGS, h.HAS_TEXT),
    "log seconds between posts": (h.PAUSE, h.HAS_PAUSE),
    "pauses as long as the last": (h.SAME_PAUSE, h.HAS_PAUSE),
}
_DISTINCT = {  # the same, but 1 where there are none
    "distinct words": (h.NEW_WORDS, h.WORDS),
    "distinct hashtags": (h.NEW_HASHTAGS, h.HASHTAGS),
    "distinct mentions": (h.NEW_MENTIONS, h.MENTIONS),
    "distinct links": (h.NEW_LINKS, h.LINKS),
}
_VARIED = {
    **{f"variation in {name}": (column, h.HAS_TEXT) for name, column in (_AMOUNTS | _OF_WORDS).items()},
    "variation in pauses": (h.PAUSE, h.HAS_PAUSE),
}
_CYCLES = {"sameness of the time of day": (h.DAY_X, h.DAY_Y), "sameness of the second": (h.MINUTE_X, h.MINUTE_Y)}

FOLLOWS = ("followers", "followed")
TIMING = ("log seconds between posts", "pauses as long as the last", "variation in pauses", *_CYCLES)
AUTHOR_FEATURES = (
    "days since the account was made",
    "followers on its profile",
    "followed on its profile",
    "posts on its profile",
    "followed for each follower",
    "followed for each post",
)
SAYS_BOT = "says that it is a bot"
LOGARITHMIC = (*FOLLOWS, *AUTHOR_FEATURES)  # models see log(1 + value)
EVIDENCE = "recent posts with text"
NAMES = (*_RATIOS, *_DISTINCT, *_VARIED, *_CYCLES, *FOLLOWS, EVIDENCE, *AUTHOR_FEATURES, SAYS_BOT)
EVIDENCE_COLUMN = NAMES.index(EVIDENCE)
_CONVERSATION_COLUMNS = [NAMES.index("reposts"), NAMES.index("replies")]
_WORDS_COLUMN = NAMES.index("words a post")
SHARES = frozenset({*_SHARES, *_DISTINCT, *list(_OF_WORDS)[1:], "reposts", "pauses as long as the last"})

_RATIO_COLUMNS, _DISTINCT_COLUMNS, _VARIED_COLUMNS, _CYCLE_COLUMNS = (
    np.array(list(pairs.values())).T for pairs in (_RATIOS, _DISTINCT, _VARIED, _CYCLES)
)


def behaviour(joined: Joined, aggregates: Sequence[bytes] | None) -> Singles:
    """A row of `NAMES` for each user. Follows are read only if the aggregates themselves are given too."""
    floats = joined.heads().view(np.float32)
    sums = floats[:, SUMS:SQUARES]
    squares = floats[:, SQUARES:RECENT]
    _drop_excess_links(sums, squares)
    follows = np.full((len(sums), len(FOLLOWS)), np.nan)
    if aggregates is not None:
        follows = follow_counts(list(map(profile_of, aggregates)))
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = (
            _ratio(sums, _RATIO_COLUMNS),
            _ratio(sums, _DISTINCT_COLUMNS, smoothing=0.5),
            _variation(sums, squares),
            _resultant_length(sums),
            np.log1p(follows),
            sums[:, [h.HAS_TEXT]],
            _of_author(floats[:, AUTHOR:]),
        )
    return np.concatenate(columns, axis=1, dtype=np.float32)


def only_originals(rows: Singles) -> Flags:
    """Which users show no repost and no reply. On some feeds nobody does."""
    return np.asarray((rows[:, _CONVERSATION_COLUMNS] == 0).all(axis=1))


def word_counts(rows: Singles) -> Singles:
    """How many words each user's recent posts hold."""
    return np.nan_to_num(rows[:, _WORDS_COLUMN]) * rows[:, EVIDENCE_COLUMN]


def _drop_excess_links(sums: Singles, squares: Singles) -> None:
    """A stored aggregate may have counted the links of posts without text. Those that must be such are taken off."""
    excess = np.maximum(sums[:, h.HAS_LINK] - sums[:, h.HAS_TEXT], 0)
    for column in (h.LINKS, h.HAS_LINK, h.ENDS_LINK):
        sums[:, column] -= excess
    squares[:, h.LINKS] -= excess


def _of_author(columns: Singles) -> Singles:
    age, followers, following, posts, says_bot = columns.T
    counts = (age / _DAY, followers, following, posts, following / (followers + 1), following / (posts + 1))
    return np.column_stack([*np.log1p(counts), says_bot])


def _ratio(sums: Singles, columns: Indices, smoothing: float = 0) -> Singles:
    above, below = columns
    return (sums[:, above] + smoothing) / (sums[:, below] + smoothing)


def _variation(sums: Singles, squares: Singles) -> Singles:
    """The coefficient of variation, kept finite where the mean is 0."""
    amounts, counts = _VARIED_COLUMNS
    means = sums[:, amounts] / sums[:, counts]
    variances = squares[:, amounts] / sums[:, counts] - means * means
    return np.asarray(np.sqrt(np.maximum(variances, 0)) / (means + 0.05))


def _resultant_length(sums: Singles) -> Singles:
    """Of points on a circle: 1 where they all coincide, and near 0 where they are spread evenly."""
    x, y = _CYCLE_COLUMNS
    return np.asarray(np.sqrt(sums[:, x] ** 2 + sums[:, y] ** 2) / sums[:, [h.TIMED]])
