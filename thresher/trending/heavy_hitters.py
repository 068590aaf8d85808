"""Heavy hitters: which terms keep coming, from one author after another, in a table of fixed size.

The table says which terms are new and need a spelling, and in which posts a term gains ground, which makes them worth
keeping as examples. It is a four-way set-associative cache that evicts the least recently seen term.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Numbers
from thresher.system.kernels import kernel
from thresher.trending.rows import AUTHOR, RaggedRows

MAX_COUNT = 0xFF
_WAYS = 4
_TERM, _ENTRY = range(2)  # the two numbers of a slot. An entry has 24 bits of the last author above 8 bits of count.
_AUTHOR_MASK = 0xFFFFFF


class HeavyHitters:
    """
    >>> posts = RaggedRows(np.array([[1, 1, 2]], np.uint32), np.arange(4, dtype=np.uint32), np.full(3, 7, np.uint32))
    >>> HeavyHitters.of_size(1024).count(posts).tolist()  # three posts with the term 7, two of them by one author
    [1, 0, 2]
    """

    def __init__(self, data: bytes) -> None:
        self._slots = np.frombuffer(data, "<u4").reshape(-1, _WAYS, 2).copy()

    @classmethod
    def of_size(cls, size: int) -> "HeavyHitters":
        """An empty table. Its size in bytes is a power of two."""
        return cls(bytes(size))

    def to_bytes(self) -> bytes:
        return self._slots.tobytes()

    def count(self, posts: RaggedRows) -> NDArray[np.uint8]:
        """For each term of each post: the count that it brings that term to, or 0 if it adds nothing.

        It adds nothing when its author was also the last to use the term, or when the count is at MAX_COUNT.
        """
        return _count(self._slots, posts.columns[AUTHOR], posts.bounds, posts.values)

    def remove_terms(self, terms: Numbers) -> None:
        """Their slots are emptied in place, so the order in which other terms are evicted does not change."""
        _, sets, ways = self._find(terms)
        self._slots[sets, ways] = 0

    def remove_authors(self, posts: RaggedRows) -> None:
        """Blank the last author of these posts' terms, where it is the post's author."""
        authors = np.repeat(posts.columns[AUTHOR], np.diff(posts.bounds)) & _AUTHOR_MASK
        found, sets, ways = self._find(posts.values)
        is_last = self._slots[sets, ways, _ENTRY] >> 8 == authors[found]
        self._slots[sets[is_last], ways[is_last], _ENTRY] &= MAX_COUNT

    def _find(self, terms: Numbers) -> tuple[NDArray[np.integer], ...]:
        """Which of the terms are in the table, and the set and the way of each."""
        sets = terms & (len(self._slots) - 1)
        found, ways = np.nonzero(self._slots[sets, :, _TERM] == terms[:, None])
        return found, sets[found], ways


@kernel
def _count(slots: Numbers, authors: Numbers, bounds: Numbers, terms: Numbers) -> NDArray[np.uint8]:
    counts = np.zeros(len(terms), np.uint8)
    for post in range(len(authors)):
        author = authors[post] & _AUTHOR_MASK
        for item in range(bounds[post], bounds[post + 1]):
            term = terms[item]
            home = term & (len(slots) - 1)
            way = 0
            while way < _WAYS - 1 and slots[home, way, _TERM] != term:
                way += 1
            entry = slots[home, way, _ENTRY] if slots[home, way, _TERM] == term else 0
            count = entry & MAX_COUNT
            if count == 0 or (count < MAX_COUNT and entry >> 8 != author):
                count += 1
                counts[item] = count
            for later in range(way, 0, -1):  # move the term to the front of its set
                slots[home, later, _TERM] = slots[home, later - 1, _TERM]
                slots[home, later, _ENTRY] = slots[home, later - 1, _ENTRY]
            slots[home, 0, _TERM] = term
            slots[home, 0, _ENTRY] = author << 8 | count
    return counts
