"""Rewriting a stored user aggregate for a release that has other columns."""

from collections.abc import Callable

import numpy as np

from thresher.state.layout import AggregateFormat, Layout, places_by_name, take_columns
from thresher.state.users.aggregate import STORED_COLUMNS, SUMS, profile_of, with_profile
from thresher.text.terms import TOKENISER

_COLUMNS_START = 4 * SUMS  # in bytes


def _converter(stored: Layout) -> Callable[[bytes], bytes]:
    """A column that the stored layout lacks is NaN. A sum stays NaN, since its divisor counts the earlier posts too.

    Term counts are kept under any tokeniser: a term that is no longer made matches nothing, and decays.
    """
    places = places_by_name(stored.features, STORED_COLUMNS)

    def convert(data: bytes) -> bytes:
        columns = np.frombuffer(data, np.float32, len(stored.features), _COLUMNS_START)
        rest = data[_COLUMNS_START + columns.nbytes :]
        converted = b"".join((data[:_COLUMNS_START], take_columns(columns, places).data, rest))
        return with_profile(converted, profile_of(converted))  # which drops the fields that a profile has lost

    return convert


# What release 0.1.0 stored. Never edit it: a new column goes into `habits`.
_FIRST_AMOUNTS = """
    words numbers hashtags mentions links uncounted emoji commas stops exclamations questions colons
    quotes apostrophes dashes lines symbols length word_length capitalised shouted pause
""".split()
_FIRST_OTHERS = """
    post has_text repost reply has_hashtag has_mention has_link starts_upper starts_lower ends_link
    ends_hashtag ends_stop ends_word new_words new_hashtags new_mentions new_links new_text
    new_opening new_closing new_shape same_shape timed has_pause same_pause day_x day_y minute_x minute_y
""".split()
_FIRST_RECENT = "repost reply has_hashtag has_mention has_link new_text".split()
_FIRST_COLUMNS = (
    *(f"sum {name}" for name in _FIRST_AMOUNTS + _FIRST_OTHERS),
    *(f"squares {name}" for name in _FIRST_AMOUNTS),
    *(f"recent {name}" for name in _FIRST_RECENT),
)

USER_AGGREGATES = AggregateFormat(
    current=Layout(STORED_COLUMNS, TOKENISER),
    first=Layout(_FIRST_COLUMNS, tokeniser=1),
    converter=_converter,
)
