"""The kernels that count a user's posts, in order, into the head, term table and ids of an aggregate.

Statistics fade by half after every window of 100 posts. A settled user whose last 20 posts break with their habits
starts almost afresh, and is scored again as a newcomer would be.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Indices, Singles
from thresher.state.points import FINAL, POINTS
from thresher.state.users import habits, table
from thresher.state.users.aggregate import (
    AUTHOR,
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
from thresher.system.kernels import inlined, kernel
from thresher.text.terms import BIGRAM, EMOJI, HASHTAG, LINK, MENTION, WORD

FIRST_POSTS = (1, 2, 3)  # further scoring points, since a throwaway account may post no more
HORIZON = 10_000  # a repeat is known among this many of its user's latest posts

_BLOCK = 20
_CHANGE = 0.6  # how far the share of posts in a watched column has to move
_HALVINGS_AT_CHANGE = 4
_POINTS_AFTER_CHANGE = (20, 50, FINAL)
_SAME_PAUSE = 0.05  # how far the logarithms of two pauses may differ
_LAST_TIME, _LAST_PAUSE = range(2)  # in the clock
_POINTS = np.array((*FIRST_POSTS, *POINTS))
_LARGEST = HEAD + table.MOST_SLOTS + 2 * HORIZON

Words = NDArray[np.uint32]


class Measures(NamedTuple):
    """What is measured of some posts."""

    owners: Indices  # the number of each post's user
    ids: NDArray[np.uint64]
    handles: Words  # 0 where a post names none
    is_screened: NDArray[np.bool_]  # whether a post gives a snapshot if it is among its user's first five
    times: NDArray[np.float64]
    rows: Singles
    authors: Singles
    fingerprints: Words
    hashes: Words
    kinds: NDArray[np.uint8]
    sizes: Indices  # how many terms each post has


class PostBatch(NamedTuple):
    """Posts, by their place in the batch."""

    order: Indices  # user by user
    ids: NDArray[np.uint64]
    handles: Words
    is_screened: NDArray[np.bool_]
    times: NDArray[np.float64]
    rows: Singles
    authors: Singles
    fingerprints: Words
    hashes: Words
    kinds: NDArray[np.uint8]
    bounds: Indices
    ordinals: Indices  # filled in

    @classmethod
    def of(cls, parts: list[Measures]) -> tuple["PostBatch", Indices]:
        """The batch, and where each user's posts start in its order."""
        owners, *columns, sizes = map(np.concatenate, zip(*parts, strict=True))
        narrow_owners = owners.astype(np.min_scalar_type(len(owners)))  # numpy sorts 16 bits by radix
        order = np.argsort(narrow_owners, kind="stable")
        bounds = np.append(0, sizes.cumsum())
        batch = cls._make((order, *columns, bounds, np.zeros(len(owners), np.int64)))
        return batch, np.append(0, np.bincount(owners).cumsum())


@kernel
def count_users(words: Words, starts: Indices, firsts: Indices, batch: PostBatch) -> tuple[Words, Indices]:
    """Count the posts `batch.order[firsts[i] : firsts[i + 1]]` into each joined aggregate `i`.

    Gives new aggregates without their profiles, and steps: the user, the byte at which their old profile starts,
    the place of a post, the count that it reached, and the start and end of the aggregate just then. There is a step
    for a scoring point, for a new handle (with the count 0), and with the place -1 for the end of a user. Only those
    that end a user or give a snapshot have an aggregate.
    """
    order, post_ids, handles, is_screened, times, rows, authors, fingerprints, hashes, kinds, bounds, ordinals = batch
    head = np.empty(HEAD, np.uint32)
    floats = head.view(np.float32)
    clock = head[CLOCK:SUMS].view(np.float64)
    slots = np.empty(table.MOST_SLOTS, np.uint32)
    ids = np.empty(HORIZON, np.uint64)
    id_words = ids.view(np.uint32)
    new = np.empty(EMOJI + 1, np.int64)  # scratch: a post's new terms, by kind
    out = np.empty(2 * len(words) + _LARGEST, np.uint32)
    steps = np.empty((firsts[len(starts)] - firsts[0] + len(starts), 6), np.int64)
    end = taken = 0
    for user in range(len(starts)):
        profile_start = 4 * _load(words[starts[user] :], head, slots, id_words)
        former_posts = head[POSTS]
        for place in order[firsts[user] : firsts[user + 1]]:
            if not _admit(head, ids, post_ids[place]):
                continue
            ordinals[place] = head[POSTS] + 1
            row = rows[place]
            if head[SINCE_CHANGE] % _BLOCK == 0:
                _start_block(head, floats, slots)
            if row[habits.HAS_TEXT]:
                terms = slice(bounds[place], bounds[place + 1])
                _make_room(head, slots, terms.stop - terms.start + habits.FINGERPRINTS)
                _add_terms(head, slots, hashes[terms], kinds[terms], fingerprints[place], row, new)
            _add_row(head, floats, clock, times[place], row)
            _note_author(floats, authors[place])
            is_point = _is_scoring_point(head)
            renamed = handles[place] != 0 and handles[place] != head[HANDLE]
            start = end
            if is_point and (is_screened[place] or head[POSTS] > POINTS[0]):
                out, end = _save(out, end, head, slots, id_words)
            if renamed:
                head[HANDLE] = handles[place]
            if is_point or renamed:
                steps[taken] = (user, profile_start, place, wide(head[POSTS]) * is_point, start, end)
                taken += 1
        if head[POSTS] != former_posts:
            start = end
            out, end = _save(out, end, head, slots, id_words)
            steps[taken] = (user, profile_start, -1, 0, start, end)
            taken += 1
    return out, steps[:taken]


@kernel
def add_new_terms(words: Words, hashes: Words) -> tuple[Words, int]:
    """Add the terms that an aggregate lacks. Gives it without its profile, and the byte at which that started."""
    head = np.empty(HEAD, np.uint32)
    slots = np.empty(table.MOST_SLOTS, np.uint32)
    ids = np.empty(2 * HORIZON, np.uint32)
    profile_start = 4 * _load(words, head, slots, ids)
    _make_room(head, slots, len(hashes))
    size = wide(head[SLOTS])
    for term in hashes:
        if not slots[table.find(slots, size, wide(term) >> table.KEY_SHIFT)]:
            head[USED_SLOTS], _ = table.add(slots, size, wide(head[USED_SLOTS]), term)
    out, end = _save(np.empty(_LARGEST, np.uint32), 0, head, slots, ids)
    return out[:end], profile_start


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
        full = out
        out = np.empty(2 * len(full), np.uint32)
        _copy(full, out, at)
    at += _copy(head, out[at:], wide(HEAD))
    at += table.pack(slots, wide(head[SLOTS]), wide(head[USED_SLOTS]), out[at:])
    return out, at + _copy(ids, out[at:], 2 * wide(head[IDS]))


@inlined
def _admit(head: Words, ids: NDArray[np.uint64], id: np.uint64) -> bool:
    """Put an id into the ring, unless it is there."""
    found = 0
    for i in range(head[IDS]):
        found += ids[i] == id
    if not found:
        ids[head[POSTS] % HORIZON] = id
        head[IDS] = min(head[IDS] + 1, HORIZON)
    return not found


@kernel
def _start_block(head: Words, floats: Singles, slots: Words) -> None:
    """Between two blocks of posts: fade the past if a window has ended, and much more if habits have changed."""
    settled = head[SINCE_CHANGE] >= FINAL
    halvings = 0
    if settled and head[SINCE_CHANGE] % FINAL == 0:
        halvings = 1
    for i, column in enumerate(habits.WATCHED):
        if settled:
            earlier = (floats[SUMS + column] - floats[RECENT + i]) / (floats[SUMS + habits.POST] - _BLOCK)
            if abs(floats[RECENT + i] / _BLOCK - earlier) > _CHANGE:
                halvings = _HALVINGS_AT_CHANGE
                head[SINCE_CHANGE] = 0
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
        head[USED_SLOTS] = table.rebuild(slots, wide(head[SLOTS]), size, wide(0))
        head[SLOTS] = size


@inlined
def _add_terms(
    head: Words, slots: Words, hashes: Words, kinds: NDArray[np.uint8], fingerprints: Words, row: Singles, new: Indices
) -> None:
    """Count a post's terms and fingerprints, and note in its row how many were new."""
    size, used = wide(head[SLOTS]), wide(head[USED_SLOTS])
    new[:] = 0
    for i in range(len(hashes)):
        used, is_new = table.add(slots, size, used, hashes[i])
        new[kinds[i]] += is_new
    for i in range(habits.HOST):
        used, row[habits.NEW_TEXT + i] = table.add(slots, size, used, fingerprints[i])
    if fingerprints[habits.HOST]:
        used, _ = table.add(slots, size, used, fingerprints[habits.HOST])
    row[habits.NEW_WORDS] = new[WORD] + new[BIGRAM]
    row[habits.NEW_HASHTAGS] = new[HASHTAG]
    row[habits.NEW_MENTIONS] = new[MENTION]
    row[habits.NEW_LINKS] = new[LINK]
    shape = fingerprints[habits.SHAPE]
    row[habits.SAME_SHAPE] = shape == head[LAST_SHAPE]
    head[LAST_SHAPE] = shape
    head[USED_SLOTS] = used


@inlined
def _add_row(head: Words, floats: Singles, clock: NDArray[np.float64], time: float, row: Singles) -> None:
    if row[habits.TIMED]:
        if floats[SUMS + habits.TIMED]:
            pause = np.log1p(abs(time - clock[_LAST_TIME]))  # a file may run backwards in time
            row[habits.HAS_PAUSE] = 1
            row[habits.PAUSE] = pause
            row[habits.SAME_PAUSE] = abs(pause - clock[_LAST_PAUSE]) < _SAME_PAUSE
            clock[_LAST_PAUSE] = pause
        clock[_LAST_TIME] = time
    for i in range(habits.COLUMNS):
        floats[SUMS + i] += row[i]
    for i in range(habits.AMOUNTS):
        floats[SQUARES + i] += row[i] * row[i]
    for i, column in enumerate(habits.WATCHED):
        floats[RECENT + i] += row[column]
    head[POSTS] += 1
    head[SINCE_CHANGE] += 1


@inlined
def _note_author(floats: Singles, author: Singles) -> None:
    for i in range(len(author)):
        if not np.isnan(author[i]):
            floats[AUTHOR + i] = author[i]


@inlined
def _is_scoring_point(head: Words) -> bool:
    point = 0
    while _POINTS[point] < head[POSTS]:
        point += 1
    return bool(_POINTS[point] == head[POSTS] or head[SINCE_CHANGE] in _POINTS_AFTER_CHANGE)
