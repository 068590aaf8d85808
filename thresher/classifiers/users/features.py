"""A user's behaviour as named numbers. What cannot be known, such as timing without times, is NaN."""

from collections.abc import Sequence

import numpy as np

from thresher.state.arrays import Singles
from thresher.state.users import habits as h
from thresher.state.users.aggregate import RECENT, SQUARES, SUMS, Joined, follow_counts, profile_of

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
EVIDENCE = "recent posts with text"
NAMES = (*_RATIOS, *_DISTINCT, *_VARIED, *_CYCLES, *FOLLOWS, EVIDENCE)
SHARES = frozenset({*_SHARES, *_DISTINCT, *list(_OF_WORDS)[1:], "reposts", "pauses as long as the last"})

_ratios, _distinct, _varied, _cycles = (np.array(list(d.values())).T for d in (_RATIOS, _DISTINCT, _VARIED, _CYCLES))


def behaviour(joined: Joined, aggregates: Sequence[bytes] | None) -> Singles:
    """A row of `NAMES` for each user. Follows are read only if the aggregates themselves are given too."""
    floats = joined.heads().view(np.float32)
    sums, squares = floats[:, SUMS:SQUARES], floats[:, SQUARES:RECENT]
    follows = np.full((len(sums), 2), np.nan) if aggregates is None else follow_counts([*map(profile_of, aggregates)])
    with np.errstate(invalid="ignore"):
        means = sums[:, _varied[0]] / sums[:, _varied[1]]
        variances = squares[:, _varied[0]] / sums[:, _varied[1]] - means * means
        columns = (
            sums[:, _ratios[0]] / sums[:, _ratios[1]],
            (sums[:, _distinct[0]] + 0.5) / (sums[:, _distinct[1]] + 0.5),
            np.sqrt(np.maximum(variances, 0)) / (means + 0.05),
            np.sqrt(sums[:, _cycles[0]] ** 2 + sums[:, _cycles[1]] ** 2) / sums[:, [h.TIMED]],
            np.log1p(follows),
            sums[:, [h.HAS_TEXT]],
        )
    return np.concatenate(columns, axis=1, dtype=np.float32)
