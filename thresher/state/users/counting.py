"""Posts into aggregates, a batch at a time, with the result of counting them one by one."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from thresher.records.posts import home_id, is_repost
from thresher.records.public import Post
from thresher.state.arrays import Indices
from thresher.state.hll import hash_of
from thresher.state.users import habits
from thresher.state.users.aggregate import EMPTY, Joined, decode_profile
from thresher.state.users.post_runs import MOST_IN_RUN, PostRun
from thresher.state.users.update import Measures, PostBatch, add_new_terms, count_users
from thresher.text.terms import Terms

_USERS_AT_ONCE = 64  # so that their aggregates stay in the processor's cache

_id, _user, _handle, _original, _links = map(attrgetter, ("id", "user", "handle", "repost_of", "links"))

Stored = Callable[[list[str]], Sequence[bytes | None]]


class Counted(NamedTuple):
    aggregates: dict[str, bytes]  # of the users who had a fresh post
    snapshots: list[tuple[int, int, bytes]]  # in order: a post's place, its user's count, the aggregate just then
    ordinals: Indices  # each post's place among its user's, from 1; 0 for a repeat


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

    def __init__(self) -> None:
        self.posts: list[Post] = []
        self.received: list[float | None] = []  # each post's live time
        self.awaits_close: list[bool] = []  # for each post; its user's first posts then give no snapshots
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)  # of the users
        self._runs: list[PostRun] = []
        self._measures: list[Measures] = []
        self._measured = 0

    def add(self, posts: Sequence[Post], received: float | None = None, *, awaits_close: bool = False) -> None:
        self.posts += posts
        self.awaits_close += [awaits_close] * len(posts)
        self.received += [received] * len(posts)
        while len(self.posts) - self._measured >= MOST_IN_RUN:
            self._measure()

    def _measure(self) -> None:
        span = slice(self._measured, self._measured + MOST_IN_RUN)
        run = PostRun.of(self.posts[span], self.received[span])
        posts = run.posts
        users = list(map(_user, posts))
        owners = np.fromiter(map(self._numbers.__getitem__, users), np.int64, len(posts))
        id_of = home_id if "@" in "".join(users) else _id  # only federated users have one
        ids = np.fromiter(map(xxh3_64_intdigest, map(str.encode, map(id_of, posts))), np.uint64, len(posts))
        handles = np.zeros(len(posts), np.uint32)
        if any(map(_handle, posts)):
            handles[:] = [hash_of(handle) | 1 if handle else 0 for handle in map(_handle, posts)]
        rows, fingerprints = habits.measure(run.terms, run.times)
        rows[run.has(_original), habits.REPOST] = 1
        habits.note_link_cards(rows, run.has(_links))
        is_screened = ~np.frombuffer(bytes(self.awaits_close[span]), np.bool_)
        found = run.terms.hashes, run.terms.kinds, np.diff(run.terms.bounds)
        measures = Measures(owners, ids, handles, is_screened, run.times, rows, run.authors, fingerprints, *found)
        self._runs.append(run)
        self._measures.append(measures)
        self._measured += len(posts)

    def count(self, stored: Stored) -> Counted:
        """Count all into the aggregates that `stored` gives for their users."""
        if self._measured < len(self.posts) or not self._measures:
            self._measure()
        users = list(self._numbers)
        batch, firsts = PostBatch.of(self._measures)
        formers = [former or EMPTY for former in stored(users)]
        counted = Counted({}, [], batch.ordinals)
        for first in range(0, len(users), _USERS_AT_ONCE):
            chunk = formers[first : first + _USERS_AT_ONCE]
            words, steps = count_users(*Joined.of(chunk), firsts[first:], batch)
            written = words.data
            profile = None  # of the present user, once it changes
            for user, profile_start, place, count, start, end in zip(*steps.T.tolist(), strict=True):
                if place < 0:
                    ending = profile.to_bytes() if profile else chunk[user][profile_start:]
                    counted.aggregates[users[first + user]] = b"".join((written[start:end], ending))
                    profile = None
                    continue
                profile = profile or decode_profile(chunk[user][profile_start:])
                post = self.posts[place]
                if post.handle:
                    profile.handle = post.handle.removeprefix("@") or profile.handle
                if count and not is_repost(post):
                    profile.show(post.id, post.text, self.received[place])
                if end > start:
                    counted.snapshots.append((place, count, b"".join((written[start:end], profile.to_bytes()))))
        counted.snapshots.sort()
        return counted

    def runs(self, counted: Counted) -> Iterator[tuple[PostRun, Indices]]:
        """The posts that have been counted, run by run, with their ordinals."""
        for start, run in zip(itertools.count(0, MOST_IN_RUN), self._runs):
            yield run, counted.ordinals[start : start + MOST_IN_RUN]
