"""What the service says of an account, as columns of its aggregate."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from thresher.records.public import Post
from thresher.state.arrays import Singles

# The age is in seconds at the time of the post, so that an old file reads as a feed did then.
AUTHOR_COLUMNS = ("age", "followers", "following", "posts", "bot")

_author = attrgetter("author")
_UNKNOWN = (None,) * len(AUTHOR_COLUMNS)


def author_rows(posts: Sequence[Post], received: Sequence[float | None]) -> Singles:
    """A row for each post, with NaN for what is not known. `received` holds each post's live time."""
    if not any(map(_author, posts)):
        return np.full((len(posts), len(AUTHOR_COLUMNS)), np.nan, np.float32)
    return np.array(list(map(_row, posts, received)), np.float32)


def _row(post: Post, received: float | None) -> tuple[float | None, ...]:
    author = post.author
    if author is None:
        return _UNKNOWN
    time = post.time or received
    age = max(time - author.created, 0) if time and author.created else None
    return age, author.followers, author.following, author.posts, author.bot
