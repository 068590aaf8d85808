"""A user's term counts, as a hash table that is stored without its gaps and so needs no sorting or merging.

A slot holds the top 24 bits of a term's hash, whether the term has come in the present window of posts,
and its count up to 127. An empty slot is 0. A term that finds the largest table full is not counted.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.state.users.habits import wide
from thresher.system.kernels import inlined, kernel

Slots = NDArray[np.uint32]

LEAST_SLOTS = 32
MOST_SLOTS = 4096
KEY_SHIFT = 8
COUNT = 0x7F
_IN_WINDOW = 0x80


@inlined
def room(size: int) -> int:
    """How many terms a table of some size may hold."""
    return size * 5 // 8


@inlined
def find(slots: Slots, size: int, key: int) -> np.uint32:
    """The slot that holds a key, or the empty one where it belongs. One test for both is easier to predict."""
    at = np.uint32(key & (size - 1))
    while wide(slots[at]) * ((wide(slots[at]) >> KEY_SHIFT) ^ key):
        at = np.uint32((at + 1) & (size - 1))
    return at


@inlined
def add(slots: Slots, size: int, used: int, term: int) -> tuple[int, bool]:
    """Count a term. Gives the number of slots now used, and whether the term is new to the window."""
    key = wide(term) >> KEY_SHIFT
    at = find(slots, size, key)
    held = wide(slots[at])
    if used < room(size) or held:
        slots[at] = key << KEY_SHIFT | _IN_WINDOW | min((held & COUNT) + 1, COUNT)
        used += held == 0
    return used, held & _IN_WINDOW == 0


@kernel
def rebuild(slots: Slots, size: int, new_size: int, halvings: int) -> int:
    """Lay the table out at another size, or halve its counts and start a new window. Gives the slots used."""
    kept = np.empty(size + 1, np.uint32)
    used = 0
    for held in slots[:size]:
        count = (held & COUNT) >> halvings
        kept[used] = held >> KEY_SHIFT << KEY_SHIFT | count if halvings else held
        used += count > 0
    slots[:new_size] = 0
    for held in kept[:used]:
        slots[find(slots, new_size, wide(held) >> KEY_SHIFT)] = held
    return used


@inlined
def pack(slots: Slots, size: int, used: int, out: Slots) -> int:
    """Write the slots in use, then a bit for each slot that says whether it is one. Gives the words written."""
    at = np.uint64(0)
    for word in range(size // 32):
        bits = 0
        for bit in range(32):
            held = slots[np.uint64(32 * word + bit)]
            out[at] = held
            at += np.uint64(held != 0)
            bits |= (held != 0) << bit
        out[used + 1 + word] = bits  # a spare word lies between, since trailing gaps are written to it
    out[used] = 0
    return used + 1 + size // 32


@inlined
def unpack(stored: Slots, size: int, used: int, slots: Slots) -> int:
    """Lay out what `pack` wrote. Gives the words read."""
    at = np.uint64(0)
    for word in range(size // 32):
        bits = wide(stored[used + 1 + word])
        for bit in range(32):
            slots[np.uint64(32 * word + bit)] = stored[at] * (bits >> bit & 1)
            at += np.uint64(bits >> bit & 1)
    return used + 1 + size // 32
