"""The kernels that count a user's posts, in order, into the head, term table and ids of an aggregate.

Statistics fade by half after every window of 100 posts. A settled user whose last 20 posts break with their habits
starts almost afresh, and is looked at again as a newcomer would be.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.points import FINAL, POINTS
from thresher.state.users import habits, table
from thresher.state.users.aggregate import (
    CLOCK,
    HANDLE,
    HEAD,
    IDS,
    LAST_SHAPE,
    POSTS,
    RECENT,
    SINCE_CHANGE,
    SLOTS,
    SQUARES,
    SUMS,
    USED_SLOTS,
)
from thresher.state.users.habits import wide
from thresher.system.kernels import kernel
from thresher.text.terms import BIGRAM, EMOJI, HASHTAG, LINK, MENTION, WORD

HORIZON = 10_000  # a repeat is known among this many of its user's latest posts

_BLOCK = 20
_WATCHED = (habits.REPOST, habits.REPLY, habits.HAS_HASHTAG, habits.HAS_MENTION, habits.HAS_LINK, habits.NEW_TEXT)
_CHANGE = 0.6  # how far the share of posts in a watched column has to move
_HALVINGS_AT_CHANGE = 4
_NEW_LOOKS = (20, 50, FINAL)  # posts after a change
_POINTS = np.array(POINTS)
_LARGEST = HEAD + table.MOST_SLOTS + 2 * HORIZON

Words = NDArray[np.uint32]
Floats = NDArray[np.float32]
Places = NDArray[np.int64]


class Measures(NamedTuple):
    """What is measured of some posts."""

    owners: Places  # the number of each post's user
    ids: NDArray[np.uint64]
    handles: Words  # 0 where a post names none
    times: NDArray[np.float64]
    rows: Floats
    marks: Words
    hashes: Words
    kinds: NDArray[np.uint8]
    sizes: Places  # how many terms each post has


class Batch(NamedTuple):
    """Posts, by their place in the batch."""

    order: Places  # user by user
    ids: NDArray[np.uint64]
    handles: Words
    times: NDArray[np.float64]
    rows: Floats
    marks: Words
    hashes: Words
    kinds: NDArray[np.uint8]
    bounds: Places
    fresh: NDArray[np.bool_]  # filled in

    @classmethod
    def of(cls, parts: list[Measures]) -> tuple["Batch", Places]:
        """The batch, and where each user's posts start in its order."""
        owners, *columns, sizes = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners.astype(np.min_scalar_type(len(owners))), kind="stable")  # short ones sort by radix
        batch = cls._make((order, *columns, np.append(0, sizes.cumsum()), np.zeros(len(owners), np.bool_)))
        return batch, np.append(0, np.bincount(owners).cumsum())


@kernel
def count_users(words: Words, starts: Places, firsts: Places, batch: Batch) -> tuple[Words, Places]:
    """Count the posts `batch.order[firsts[i] : firsts[i + 1]]` into each joined aggregate `i`.

    Gives new aggregates without their profiles, and steps: the user, the byte at which their old profile starts,
    the place of a post, the count that it reached, and the start and end of the aggregate just then. There is a step
    for a look, for a first post or new handle (with no aggregate), and with the place -1 for the end of a user.
    """
    order, post_ids, handles, times, rows, marks, hashes, kinds, bounds, fresh = batch
    head, slots, ids = np.empty(HEAD, np.uint32), np.empty(table.MOST_SLOTS, np.uint32), np.empty(HORIZON, np.uint64)
    floats, clock, id_words = head.view(np.float32), head[CLOCK:SUMS].view(np.float64), ids.view(np.uint32)
    new = np.empty(EMOJI + 1, np.int64)  # scratch: a post's new terms, by kind
    out, end = np.empty(2 * len(words) + _LARGEST, np.uint32), 0
    steps, taken = np.empty((firsts[len(starts)] - firsts[0] + len(starts), 6), np.int64), 0
    for user in range(len(starts)):
        profile_start = 4 * _load(words[starts[user] :], head, slots, id_words)
        former_posts = head[POSTS]
        for place in order[firsts[user] : firsts[user + 1]]:
            if not _admit(head, ids, post_ids[place]):
                continue
            fresh[place], row = True, rows[place]
            if head[SINCE_CHANGE] % _BLOCK == 0:
                _turn(head, floats, slots)
            if row[habits.HAS_TEXT]:
                terms = slice(bounds[place], bounds[place + 1])
                _make_room(head, slots, terms.stop - terms.start + habits.MARKS)
                _add_terms(head, slots, hashes[terms], kinds[terms], marks[place], row, new)
            _add_row(head, floats, clock, times[place], row)
            is_look, renamed, start = _is_look(head), handles[place] != 0 and handles[place] != head[HANDLE], end
            if is_look:
                out, end = _save(out, end, head, slots, id_words)
            if is_look or renamed or head[POSTS] == 1:
                head[HANDLE] = handles[place] if renamed else head[HANDLE]
                steps[taken], taken = (user, profile_start, place, wide(head[POSTS]), start, end), taken + 1
        if head[POSTS] != former_posts:
            start = end
            out, end = _save(out, end, head, slots, id_words)
            steps[taken], taken = (user, profile_start, -1, 0, start, end), taken + 1
    return out, steps[:taken]


@kernel
def _copy(source: Words, target: Words, size: Any) -> int:
    for i in range(size):  # several times as fast as numba's assignment to a slice
        target[i] = source[i]
    return int(size)


@kernel
def _load(stored: Words, head: Words, slots: Words, ids: Words) -> int:
    at: int = _copy(stored, head, wide(HEAD))
    at += table.unpack(stored[at:], wide(head[SLOTS]), wide(head[USED_SLOTS]), slots)
    return at + _copy(stored[at:], ids, 2 * wide(head[IDS]))


@kernel
def _save(out: Words, at: int, head: Words, slots: Words, ids: Words) -> tuple[Words, int]:
    if at + _LARGEST > len(out):
        full, out = out, np.empty(2 * len(out), np.uint32)
        _copy(full, out, at)
    at += _copy(head, out[at:], wide(HEAD))
    at += table.pack(slots, wide(head[SLOTS]), wide(head[USED_SLOTS]), out[at:])
    return out, at + _copy(ids, out[at:], 2 * wide(head[IDS]))


@table.inlined
def _admit(head: Words, ids: NDArray[np.uint64], id: np.uint64) -> bool:
    """Put an id into the ring, unless it is there."""
    found = 0
    for i in range(head[IDS]):
        found += ids[i] == id
    if not found:
        ids[head[POSTS] % HORIZON], head[IDS] = id, min(head[IDS] + 1, HORIZON)
    return not found


@kernel
def _turn(head: Words, floats: Floats, slots: Words) -> None:
    """Between two blocks of posts: fade the past if a window has ended, and much more if habits have changed."""
    settled, halvings = head[SINCE_CHANGE] >= FINAL, 0
    if settled and head[SINCE_CHANGE] % FINAL == 0:
        halvings = 1
    for i, column in enumerate(_WATCHED):
        if settled:
            earlier = (floats[SUMS + column] - floats[RECENT + i]) / (floats[SUMS + habits.POST] - _BLOCK)
            if abs(floats[RECENT + i] / _BLOCK - earlier) > _CHANGE:
                halvings, head[SINCE_CHANGE] = _HALVINGS_AT_CHANGE, 0
        floats[RECENT + i] = 0
    if halvings:
        for i in range(SUMS, RECENT):
            floats[i] /= 1 << halvings
        head[USED_SLOTS] = table.rebuild(slots, wide(head[SLOTS]), wide(head[SLOTS]), halvings)


@kernel
def _make_room(head: Words, slots: Words, terms: int) -> None:
    size = max(wide(head[SLOTS]), table.LEAST_SLOTS)
    while table.room(size) < head[USED_SLOTS] + terms and size < table.MOST_SLOTS:
        size *= 2
    if size > head[SLOTS]:
        head[SLOTS], head[USED_SLOTS] = size, table.rebuild(slots, wide(head[SLOTS]), size, wide(0))


@table.inlined
def _add_terms(
    head: Words, slots: Words, hashes: Words, kinds: NDArray[np.uint8], marks: Words, row: Floats, new: Places
) -> None:
    """Count a post's terms and marks, and note in its row how many were new."""
    size, used = wide(head[SLOTS]), wide(head[USED_SLOTS])
    new[:] = 0
    for i in range(len(hashes)):
        used, is_new = table.add(slots, size, used, hashes[i])
        new[kinds[i]] += is_new
    for i in range(habits.MARKS):
        used, row[habits.NEW_TEXT + i] = table.add(slots, size, used, marks[i])
    row[habits.NEW_HASHTAGS], row[habits.NEW_MENTIONS], row[habits.NEW_LINKS] = new[HASHTAG], new[MENTION], new[LINK]
    row[habits.NEW_WORDS], row[habits.SAME_SHAPE] = new[WORD] + new[BIGRAM], marks[-1] == head[LAST_SHAPE]
    head[USED_SLOTS], head[LAST_SHAPE] = used, marks[-1]


@table.inlined
def _add_row(head: Words, floats: Floats, clock: NDArray[np.float64], time: float, row: Floats) -> None:
    if row[habits.TIMED]:
        if floats[SUMS + habits.TIMED]:
            pause = np.log1p(abs(time - clock[0]))  # a file may run backwards in time
            row[habits.HAS_PAUSE], row[habits.PAUSE], row[habits.SAME_PAUSE] = 1, pause, abs(pause - clock[1]) < 0.05
            clock[1] = pause
        clock[0] = time
    for i in range(habits.COLUMNS):
        floats[SUMS + i] += row[i]
    for i in range(habits.AMOUNTS):
        floats[SQUARES + i] += row[i] * row[i]
    for i, column in enumerate(_WATCHED):
        floats[RECENT + i] += row[column]
    head[POSTS] += 1
    head[SINCE_CHANGE] += 1


@table.inlined
def _is_look(head: Words) -> bool:
    point = 0
    while _POINTS[point] < head[POSTS]:
        point += 1
    return bool(_POINTS[point] == head[POSTS] or head[SINCE_CHANGE] in _NEW_LOOKS)
