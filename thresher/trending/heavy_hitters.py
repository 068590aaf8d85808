"""Heavy hitters: which terms keep coming, from one author after another, in a table of fixed size.

Most terms are seen once. Only those that recur are worth a spelling, and only the posts in which a term gains ground
are worth keeping as examples. A term hashes to a set of four slots, which the least recently seen one leaves.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Numbers
from thresher.system.kernels import kernel
from thresher.trending.rows import AUTHOR, RaggedRows

MOST = 255
_WAYS = 4


class HeavyHitters:
    """
    >>> posts = RaggedRows(np.array([[1, 1, 2]], np.uint32), np.arange(4, dtype=np.uint32), np.full(3, 7, np.uint32))
    >>> HeavyHitters.of_size(1024).count(posts).tolist()  # three posts with the term 7, two of them by one author
    [1, 0, 2]
    """

    def __init__(self, data: bytes) -> None:
        # A slot holds a term, and then 24 bits of its last author above 8 bits of count.
        self._slots = np.frombuffer(data, "<u4").reshape(-1, _WAYS, 2).copy()

    @classmethod
    def of_size(cls, size: int) -> "HeavyHitters":
        """An empty table. Its size in bytes is a power of two."""
        return cls(bytes(size))

    def to_bytes(self) -> bytes:
        return self._slots.tobytes()

    def count(self, posts: RaggedRows) -> NDArray[np.uint8]:
        """For each term of each post: the count that it brings that term to, or 0 if it adds nothing.

        It adds nothing when its author was also the last to use the term, or when the count is at MOST.
        """
        return _count(self._slots, posts.columns[AUTHOR], posts.bounds, posts.values)


@kernel
def _count(slots: Numbers, authors: Numbers, bounds: Numbers, terms: Numbers) -> NDArray[np.uint8]:
    counts = np.zeros(len(terms), np.uint8)
    for post in range(len(authors)):
        author = authors[post] & 0xFFFFFF
        for item in range(bounds[post], bounds[post + 1]):
            term = terms[item]
            home, way = term & (len(slots) - 1), 0
            while way < _WAYS - 1 and slots[home, way, 0] != term:
                way += 1
            mark = slots[home, way, 1] if slots[home, way, 0] == term else 0
            count = mark & MOST
            if count == 0 or (count < MOST and mark >> 8 != author):
                count += 1
                counts[item] = count
            for later in range(way, 0, -1):
                slots[home, later, 0], slots[home, later, 1] = slots[home, later - 1, 0], slots[home, later - 1, 1]
            slots[home, 0, 0], slots[home, 0, 1] = term, author << 8 | count
    return counts
