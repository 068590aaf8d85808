"""A run of posts, with what counting, campaigns and trends all need to know of them."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from thresher.records.public import Post
from thresher.state.arrays import Flags, Floats, Singles, floats_of
from thresher.state.users.author import author_rows
from thresher.text.folding import fold_all
from thresher.text.terms import Terms, tokenise

MOST_IN_RUN = 1000  # so that its posts stay in the processor's cache while they are worked on

_text, _time = map(attrgetter, ("text", "time"))


class PostRun(NamedTuple):
    posts: Sequence[Post]
    received: Floats  # when a live feed gave each, or 0
    times: Floats  # NaN where a post has none
    authors: Singles  # a row of AUTHOR_COLUMNS for each
    terms: Terms  # of the folded texts

    @classmethod
    def of(cls, posts: Sequence[Post], received: Sequence[float | None]) -> "PostRun":
        arrivals = np.nan_to_num(floats_of(received))
        times = floats_of(list(map(_time, posts)))
        authors = author_rows(posts, np.where(times > 0, times, arrivals))
        return cls(posts, arrivals, times, authors, tokenise(fold_all(list(map(_text, posts)))))

    def has(self, field: Callable[[Post], object]) -> Flags:
        """Which posts have a field that is not empty."""
        if not any(map(field, self.posts)):
            return np.zeros(len(self.posts), bool)
        return np.fromiter(map(bool, map(field, self.posts)), np.bool_, len(self.posts))
