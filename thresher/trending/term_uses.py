"""Exact counts of the posts that hold each of some terms. Posts whose text has expired are not counted."""

import itertools
from collections.abc import Iterable

import numpy as np

from thresher.state.arrays import Flags, Numbers
from thresher.system.kernels import kernel
from thresher.trending.rows import RaggedRows, is_expired

_MIN_SLOTS = 1 << 14  # in a nearly empty table, the CPU predicts that a look-up misses
_EMPTY = 0


def count_uses(terms: Numbers, parts: Iterable[RaggedRows], expired_before: float = 0) -> Numbers:
    """`terms` are distinct, and `parts` are segments of the posts table."""
    slots = _hash_table(terms)
    uses = np.zeros(len(terms), np.uint32)
    for posts in parts:
        _count(slots, terms, uses, posts.bounds, posts.values, is_expired(posts, expired_before))
    return uses


def unused_terms(terms: Numbers, parts: Iterable[RaggedRows], expired_before: float) -> Numbers:
    """Those of some distinct terms that no post holds. The scan ends as soon as all have been found."""
    remaining = iter(parts)
    segments_at_once = 1
    while len(terms) and (some := list(itertools.islice(remaining, segments_at_once))):
        terms = terms[count_uses(terms, some, expired_before) == 0]
        segments_at_once *= 4
    return terms


@kernel
def _hash_table(terms: Numbers) -> Numbers:
    """Linear probing. A slot holds a term's place in `terms`, plus one."""
    size = _MIN_SLOTS
    while size < 4 * len(terms):
        size *= 2
    slots = np.full(size, _EMPTY, np.uint32)
    for place, term in enumerate(terms):
        slot = term & (size - 1)
        while slots[slot] != _EMPTY:
            slot = (slot + 1) & (size - 1)
        slots[slot] = place + 1
    return slots


@kernel
def _count(slots: Numbers, terms: Numbers, uses: Numbers, bounds: Numbers, values: Numbers, skipped: Flags) -> None:
    mask = len(slots) - 1
    for post in range(len(skipped)):
        if skipped[post]:
            continue
        for item in range(bounds[post], bounds[post + 1]):
            slot = values[item] & mask
            while slots[slot] != _EMPTY:
                place = slots[slot] - 1
                if terms[place] == values[item]:
                    uses[place] += 1
                    break
                slot = (slot + 1) & mask
