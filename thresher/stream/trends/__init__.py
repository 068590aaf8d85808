"""Trend counting, inside the host processor and the user processor."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thresher.records.pages import ParsedPage
from thresher.records.public import Delete, Post
from thresher.records.topics import Message
from thresher.records.verdicts import Kind
from thresher.stream.runner import Context
from thresher.text.terms import Terms


class TrendCounter:
    """Counts the terms of one partition's posts or pages by event time. With `trends` off, every call does nothing."""

    def __init__(self, context: Context, kind: Kind) -> None:
        self._context, self._kind = context, kind

    def add_posts(self, posts: Sequence[Post], terms: Terms, fresh: NDArray[np.bool_] | None = None) -> None:
        """Count posts, in the order of the log. Text `i` of `terms` is post `i`; `fresh` is False for a repeat."""

    def add_page(self, host: str, page: ParsedPage, terms: Terms) -> None:
        """Count a page that is no repeat. `terms` are those of its title and its text."""

    def delete(self, deletes: Sequence[Delete]) -> None:
        """Erase the text of posts. Their counts remain."""

    def forget(self, author: str) -> None:
        """Erase all that is held of a user or host."""

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """The records of `trends` that are due. `quiet` says that no more input is in sight, so all are.

        Never call it in a muted replay: what it gives is taken to be published.
        """
        return []

    def flush(self) -> None:
        """Put the state into the store: a checkpoint follows."""
