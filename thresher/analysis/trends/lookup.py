"""Finding some hashes among millions, with numpy alone."""

import numpy as np

from thresher.state.arrays import Indices, Numbers, changes

_CHUNK = 1 << 17  # small enough for the CPU's cache


class Lookup:
    """A table of the wanted hashes' leading bits rules out most others, and says where to look for the rest.

    >>> places, which = Lookup(np.array([9, 4], np.uint32)).within(np.array([4, 5, 9, 4], np.uint32))
    >>> places.tolist(), which.tolist()
    ([0, 2, 3], [1, 0, 1])
    """

    def __init__(self, wanted: Numbers) -> None:
        bits = min(max(len(wanted).bit_length() + 4, 16), 22)
        self._shift = 32 - bits
        self._order = np.argsort(wanted)
        self._sorted = np.append(wanted[self._order], 1 << 32)  # the sentinel is above every hash
        prefixes = self._sorted[:-1] >> self._shift
        self._has_prefix = np.zeros(1 << bits, bool)
        self._has_prefix[prefixes] = True
        starts = np.flatnonzero(changes(prefixes))
        self._first_with_prefix = np.empty(1 << bits, np.int32)
        self._first_with_prefix[prefixes[starts]] = starts

    def within(self, hashes: Numbers) -> tuple[Indices, Indices]:
        """The places in `hashes` that hold a wanted one, and which that is."""
        chunks = (self._candidates(hashes[at : at + _CHUNK]) + at for at in range(0, len(hashes), _CHUNK))
        places = np.concatenate([np.empty(0, int), *chunks])
        candidates = hashes[places]
        # Most are the first or second with their prefix. A binary search finds the rest.
        which = self._first_with_prefix[candidates >> self._shift].astype(np.int64)
        which += self._sorted[which] < candidates
        further = np.flatnonzero(self._sorted[which] < candidates)
        which[further] = self._sorted.searchsorted(candidates[further])
        matches = np.flatnonzero(self._sorted[which] == candidates)
        return places[matches], self._order[which[matches]]

    def _candidates(self, hashes: Numbers) -> Indices:
        if len(self._order) == 1:
            return np.flatnonzero(hashes == int(self._sorted[0]))
        return np.flatnonzero(self._has_prefix.take(hashes >> self._shift, mode="wrap"))
