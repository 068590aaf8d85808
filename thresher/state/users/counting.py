"""Posts into aggregates, a batch at a time, with the result of counting them one by one."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from thresher.records.public import Post
from thresher.state.hll import hash_of
from thresher.state.users import habits
from thresher.state.users.aggregate import EMPTY, Joined, decode_profile
from thresher.state.users.update import Batch, count_users
from thresher.text.terms import Terms, tokenise

_USERS_AT_ONCE = 64  # so that what is copied stays in the processor's cache
_id, _handle, _time, _original = map(attrgetter, ("id", "handle", "time", "repost_of"))


class Counted(NamedTuple):
    aggregates: dict[str, bytes]  # of the users who had a fresh post
    looks: list[tuple[int, int, bytes]]  # in order: the place of a post, its user's count, and the aggregate just then
    fresh: NDArray[np.bool_]  # False for a repeat
    terms: Terms


def add_posts(
    posts: Sequence[Post],
    stored: Callable[[list[str]], Sequence[bytes | None]],
    received: Sequence[float | None] | None = None,
) -> Counted:
    """Count posts into the aggregates that `stored` gives for their users. `received` is each post's live time."""
    numbers: dict[str, int] = {}
    owners = np.array([numbers.setdefault(post.user, len(numbers)) for post in posts], np.int64)
    users, terms = list(numbers), tokenise([post.text for post in posts])
    batch, firsts = _prepare(posts, owners, terms), np.append(0, np.bincount(owners).cumsum())
    counted, formers = Counted({}, [], batch.fresh, terms), [former or EMPTY for former in stored(users)]
    for first in range(0, len(users), _USERS_AT_ONCE):
        lot = formers[first : first + _USERS_AT_ONCE]
        words, steps = count_users(*Joined.of(lot), firsts[first:], batch)
        written, profile = words.data, b""
        for user, profile_start, place, count, start, end in steps.tolist():
            profile = profile or lot[user][profile_start:]
            if place < 0:
                counted.aggregates[users[first + user]], profile = b"".join((written[start:end], profile)), b""
                continue
            profile = _noted(profile, posts[place], received[place] if received else None, end > start or count == 1)
            if end > start:
                counted.looks.append((place, count, b"".join((written[start:end], profile))))
    counted.looks.sort()
    return counted


def _prepare(posts: Sequence[Post], owners: NDArray[np.int64], terms: Terms) -> Batch:
    ids = np.fromiter(map(xxh3_64_intdigest, map(str.encode, map(_id, posts))), np.uint64, len(posts))
    handles, times = np.zeros(len(posts), np.uint32), np.full(len(posts), np.nan)
    if any(map(_handle, posts)):
        handles[:] = [hash_of(handle) | 1 if handle else 0 for handle in map(_handle, posts)]
    if (given := list(map(_time, posts))).count(None) < len(posts):
        times[:] = given
    rows, marks = habits.measure(terms, times)
    if any(map(_original, posts)):
        rows[np.fromiter(map(bool, map(_original, posts)), np.bool_, len(posts)), habits.REPOST] = 1
    order = np.argsort(owners.astype(np.min_scalar_type(len(owners))), kind="stable")  # short integers sort by radix
    fresh = np.zeros(len(posts), np.bool_)
    return Batch(order, ids, handles, times, rows, marks, terms.hashes, terms.kinds, terms.bounds, fresh)


def _noted(stored: bytes, post: Post, received: float | None, is_sample: bool) -> bytes:
    profile = decode_profile(stored)
    profile.handle = (post.handle or "").removeprefix("@") or profile.handle
    if is_sample:
        profile.show(post.id, post.text, received)
    return profile.to_bytes()
