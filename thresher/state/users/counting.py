"""Posts into aggregates, a batch at a time, with the result of counting them one by one."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from thresher.records.posts import home_id
from thresher.records.public import Post
from thresher.state.hll import hash_of
from thresher.state.users import habits
from thresher.state.users.aggregate import EMPTY, Joined, decode_profile
from thresher.state.users.author import author_rows
from thresher.state.users.update import Measures, PostBatch, add_new_terms, count_users
from thresher.text.folding import fold_all
from thresher.text.terms import Terms, tokenise

# So that what is worked on stays in the processor's cache.
_POSTS_AT_ONCE = 1000
_USERS_AT_ONCE = 64

_id, _user, _text = map(attrgetter, ("id", "user", "text"))
_handle, _time, _original, _links = map(attrgetter, ("handle", "time", "repost_of", "links"))

Stored = Callable[[list[str]], Sequence[bytes | None]]


class Counted(NamedTuple):
    aggregates: dict[str, bytes]  # of the users who had a fresh post
    snapshots: list[tuple[int, int, bytes]]  # in order: a post's place, its user's count, the aggregate just then
    fresh: NDArray[np.bool_]  # False for a repeat


def add_posts(posts: Sequence[Post], stored: Stored) -> Counted:
    """Count posts into the aggregates that `stored` gives for their users."""
    gathering = Gathering()
    gathering.add(posts)
    return gathering.count(stored)


def with_new_terms(aggregate: bytes, terms: Terms) -> bytes:
    """For an edit, whose earlier terms are known only by their sums. The post is not counted again."""
    words, profile_start = add_new_terms(Joined.of([aggregate]).words, terms.hashes)
    return words.tobytes() + aggregate[profile_start:]


class Gathering:
    """A batch in the making. Its posts are measured as they come, and then counted user by user."""

    def __init__(self, on_terms: Callable[[Terms], None] | None = None) -> None:
        """`on_terms` is given the terms of each run of posts, in order."""
        self._on_terms = on_terms
        self.posts: list[Post] = []
        self.received: list[float | None] = []  # each post's live time
        self.awaits_close: list[bool] = []  # for each post; its user's first posts then give no snapshots
        self.timed: list[tuple[slice, Terms]] = []  # the runs of posts in which any has a time, and their terms
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)  # of the users
        self._measures: list[Measures] = []
        self._measured = 0

    def add(self, posts: Sequence[Post], received: float | None = None, *, awaits_close: bool = False) -> None:
        self.posts += posts
        self.awaits_close += [awaits_close] * len(posts)
        self.received += [received] * len(posts)
        while len(self.posts) - self._measured >= _POSTS_AT_ONCE:
            self._measure()

    def _measure(self) -> None:
        run = slice(self._measured, self._measured + _POSTS_AT_ONCE)
        posts = self.posts[run]
        owners = np.fromiter(map(self._numbers.__getitem__, map(_user, posts)), np.int64, len(posts))
        id_of = home_id if "@" in "".join(map(_user, posts)) else _id  # only federated users have one
        ids = np.fromiter(map(xxh3_64_intdigest, map(str.encode, map(id_of, posts))), np.uint64, len(posts))
        terms = tokenise(fold_all(list(map(_text, posts))))
        if self._on_terms:
            self._on_terms(terms)
        handles = np.zeros(len(posts), np.uint32)
        times = np.full(len(posts), np.nan)
        if any(map(_handle, posts)):
            handles[:] = [hash_of(handle) | 1 if handle else 0 for handle in map(_handle, posts)]
        if (given := list(map(_time, posts))).count(None) < len(posts):
            times[:] = given
            self.timed.append((run, terms))
        rows, fingerprints = habits.measure(terms, times)
        if any(map(_original, posts)):
            rows[np.fromiter(map(bool, map(_original, posts)), np.bool_, len(posts)), habits.REPOST] = 1
        if any(map(_links, posts)):
            habits.note_link_cards(rows, np.fromiter(map(bool, map(_links, posts)), np.bool_, len(posts)))
        authors = author_rows(posts, self.received[run])
        found = terms.hashes.copy(), terms.kinds.copy(), np.diff(terms.bounds)  # copies, so that the rest can go
        is_screened = ~np.frombuffer(bytes(self.awaits_close[run]), np.bool_)
        self._measures.append(Measures(owners, ids, handles, is_screened, times, rows, authors, fingerprints, *found))
        self._measured += len(posts)

    def count(self, stored: Stored) -> Counted:
        """Count all into the aggregates that `stored` gives for their users."""
        self._measure()
        users = list(self._numbers)
        batch, firsts = PostBatch.of(self._measures)
        formers = [former or EMPTY for former in stored(users)]
        counted = Counted({}, [], batch.fresh)
        for first in range(0, len(users), _USERS_AT_ONCE):
            chunk = formers[first : first + _USERS_AT_ONCE]
            words, steps = count_users(*Joined.of(chunk), firsts[first:], batch)
            written = words.data
            profile = None  # of the present user, once it changes
            for user, profile_start, place, count, start, end in steps.tolist():
                if place < 0:
                    ending = profile.to_bytes() if profile else chunk[user][profile_start:]
                    counted.aggregates[users[first + user]] = b"".join((written[start:end], ending))
                    profile = None
                    continue
                profile = profile or decode_profile(chunk[user][profile_start:])
                post = self.posts[place]
                if post.handle:
                    profile.handle = post.handle.removeprefix("@") or profile.handle
                if count:
                    profile.show(post.id, post.text, self.received[place])
                if end > start:
                    counted.snapshots.append((place, count, b"".join((written[start:end], profile.to_bytes()))))
        counted.snapshots.sort()
        return counted
