"""The terms that a user model knows, and a user's counts as a unit vector over them: log(1 + count) · idf."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from thresher.state.users import table
from thresher.state.users.aggregate import HEAD, SLOTS, Joined
from thresher.state.users.habits import wide

Floats = NDArray[np.float32]
Places = NDArray[np.int64]

_LOG_COUNTS = np.log1p(np.arange(table.COUNT + 1)).astype(np.float32)


class Vectors(NamedTuple):
    """Sparse rows. The entries of user `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    values: Floats
    terms: NDArray[np.int32]
    bounds: Places
    common: Floats  # how many of each user's words were common terms

    def dot(self, weights: Floats) -> NDArray[np.float64]:
        return _dot(self.values, self.terms, self.bounds, weights)


class Vocabulary:
    def __init__(self, keys: NDArray[np.uint32], idf: Floats, is_common: NDArray[np.bool_], spellings: list[str]):
        """`keys` are as the term table holds them."""
        if not len(keys) == len(idf) == len(is_common) == len(spellings):
            raise ValueError("the arrays of the vocabulary differ in length")
        self.keys, self.idf, self.is_common, self.spellings = keys, idf, is_common, spellings
        self._slots, self._terms = _index(keys.astype(np.uint32) % (1 << 24), 4 << len(keys).bit_length())

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        spellings = np.frombuffer("".join(f"{spelling}\n" for spelling in self.spellings).encode(), np.uint8)
        return {"keys": self.keys, "idf": self.idf, "is_common": self.is_common, "spellings": spellings}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Vocabulary":
        spellings = arrays["spellings"].tobytes().decode().split("\n")[:-1]
        return cls(arrays["keys"], arrays["idf"], arrays["is_common"], spellings)

    def vectors(self, joined: Joined) -> Vectors:
        return Vectors(*_vectors(*joined, self._slots, self._terms, self.idf, self.is_common))


@njit(cache=True, nogil=True)
def _index(keys: NDArray[np.uint32], size: int) -> tuple[table.Slots, NDArray[np.int32]]:
    slots, terms = np.zeros(size, np.uint32), np.full(size, -1, np.int32)
    for term, key in enumerate(keys):
        at = table.find(slots, size, wide(key))
        slots[at], terms[at] = key << table.KEY_SHIFT | 1, term
    return slots, terms


@njit(cache=True, nogil=True)
def _vectors(
    words: NDArray[np.uint32],
    starts: Places,
    slots: table.Slots,
    numbers: NDArray[np.int32],
    idf: Floats,
    is_common: NDArray[np.bool_],
) -> tuple[Floats, NDArray[np.int32], Places, Floats]:
    """Each pass keeps or drops an entry by arithmetic: a branch there would be wrongly predicted half the time."""
    values, terms = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
    bounds, common = np.zeros(len(starts) + 1, np.int64), np.zeros(len(starts), np.float32)
    held = np.empty(table.MOST_SLOTS + 1, np.uint32)
    for user, start in enumerate(starts):
        filled, first, size = 0, bounds[user], 0
        for slot in words[start + HEAD : start + HEAD + words[start + SLOTS]]:
            held[filled] = slot
            filled += slot != 0
        for slot in held[:filled]:
            term = numbers[table.find(slots, len(slots), wide(slot >> table.KEY_SHIFT))]
            terms[first + size], held[size] = term, slot & table.COUNT
            size += term >= 0
        squares, commons = 0.0, 0
        for i in range(size):
            values[first + i] = _LOG_COUNTS[held[i]] * idf[terms[first + i]]
            squares += values[first + i] ** 2
            commons += held[i] * is_common[terms[first + i]]
        for i in range(size):
            values[first + i] *= np.float32(1 / np.sqrt(squares))
        bounds[user + 1], common[user] = first + size, commons
    return values[: bounds[-1]], terms[: bounds[-1]], bounds, common


@njit(cache=True, nogil=True)
def _dot(values: Floats, terms: NDArray[np.int32], bounds: Places, weights: Floats) -> NDArray[np.float64]:
    sums = np.zeros(len(bounds) - 1)
    for user in range(len(sums)):
        total = 0.0
        for i in range(bounds[user], bounds[user + 1]):
            total += values[i] * weights[terms[i]]
        sums[user] = total
    return sums
