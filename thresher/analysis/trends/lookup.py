"""Finding some hashes among millions, with numpy alone."""

import numpy as np

from thresher.state.arrays import Indices, Numbers, changes

_CHUNK = 1 << 17  # small enough for the cache


class Lookup:
    """A table of the wanted hashes' leading bits turns most others away, and says where to look for the rest.

    >>> places, which = Lookup(np.array([9, 4], np.uint32)).within(np.array([4, 5, 9, 4], np.uint32))
    >>> places.tolist(), which.tolist()
    ([0, 2, 3], [1, 0, 1])
    """

    def __init__(self, wanted: Numbers) -> None:
        bits = min(max(len(wanted).bit_length() + 4, 16), 22)
        self._order, self._shift = np.argsort(wanted), 32 - bits
        self._sorted = np.append(wanted[self._order], 1 << 32)
        leads = self._sorted[:-1] >> self._shift
        starts = np.flatnonzero(changes(leads))
        self._is_wanted, self._first = np.zeros(1 << bits, bool), np.empty(1 << bits, np.int32)
        self._is_wanted[leads], self._first[leads[starts]] = True, starts

    def within(self, hashes: Numbers) -> tuple[Indices, Indices]:
        """The places in `hashes` that hold a wanted one, and which that is."""
        likely = (self._likely(hashes[at : at + _CHUNK]) + at for at in range(0, len(hashes), _CHUNK))
        places = np.concatenate([np.empty(0, int), *likely])
        found = hashes[places]
        which = self._first[found >> self._shift].astype(np.int64)
        which += self._sorted[which] < found
        further = np.flatnonzero(self._sorted[which] < found)
        which[further] = self._sorted.searchsorted(found[further])
        right = np.flatnonzero(self._sorted[which] == found)
        return places[right], self._order[which[right]]

    def _likely(self, hashes: Numbers) -> Indices:
        if len(self._order) == 1:
            return np.flatnonzero(hashes == int(self._sorted[0]))
        return np.flatnonzero(self._is_wanted.take(hashes >> self._shift, mode="wrap"))
