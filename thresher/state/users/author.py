"""What the service says of an account, as columns of its aggregate."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from thresher.records.public import Author, Post
from thresher.state.arrays import Floats, Singles, floats_of

# The age is in seconds at the time of the post, so that an old file reads as a feed did then.
AUTHOR_COLUMNS = ("age", "followers", "following", "posts", "bot")
AGE = AUTHOR_COLUMNS.index("age")

_UNKNOWN = Author()
_author = attrgetter("author")
_FIELDS = [attrgetter(name) for name in ("created", *AUTHOR_COLUMNS[1:])]


def author_rows(posts: Sequence[Post], times: Floats) -> Singles:
    """A row for each post, with NaN for what is not known. A time that is not known is 0."""
    if not any(map(_author, posts)):
        return np.full((len(posts), len(AUTHOR_COLUMNS)), np.nan, np.float32)
    authors = [post.author or _UNKNOWN for post in posts]
    columns = np.array([floats_of(list(map(field, authors))) for field in _FIELDS])
    created = columns[AGE]
    columns[AGE] = np.where((times > 0) & (created > 0), np.maximum(times - created, 0), np.nan)
    return np.ascontiguousarray(columns.T, np.float32)
