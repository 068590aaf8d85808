"""The terms that a user model knows, and a user's counts as a unit vector over them: log(1 + count) · idf."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Arrays, Flags, Floats, Indices, Singles
from thresher.state.users import table
from thresher.state.users.aggregate import HEAD, USED_SLOTS, Joined
from thresher.system.kernels import kernel

PLACES = 1 << 18  # no two keys of a vocabulary are equal modulo this, so a look-up needs no search
_LOG_COUNTS = np.log1p(np.arange(table.COUNT + 1)).astype(np.float32)


class Vectors(NamedTuple):
    """Sparse rows. The entries of user `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    values: Singles
    terms: NDArray[np.uint16]
    bounds: Indices
    common: Singles  # how many of each user's words were common terms

    def dot(self, weights: Singles) -> Floats:
        return _dot(self.values, self.terms, self.bounds, weights)


class UserVocabulary:
    def __init__(self, keys: NDArray[np.uint32], idf: Singles, is_common: Flags, spellings: list[str]):
        """`keys` are as the term table holds them."""
        if not 0 < len(keys) == len(idf) == len(is_common) == len(spellings):
            raise ValueError("the arrays of the vocabulary are empty, or differ in length")
        self.keys, self.idf, self.is_common, self.spellings = keys, idf, is_common, spellings
        self._numbers = np.zeros(PLACES, np.uint16)
        self._numbers[keys % PLACES] = np.arange(len(keys))

    def to_arrays(self) -> Arrays:
        spellings = np.frombuffer("".join(f"{spelling}\n" for spelling in self.spellings).encode(), np.uint8)
        return {"keys": self.keys, "idf": self.idf, "is_common": self.is_common, "spellings": spellings}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "UserVocabulary":
        spellings = arrays["spellings"].tobytes().decode().split("\n")[:-1]
        return cls(arrays["keys"], arrays["idf"], arrays["is_common"], spellings)

    def vectors(self, joined: Joined) -> Vectors:
        return Vectors(*_vectors(*joined, self._numbers, self.keys, self.idf, self.is_common))


@kernel(error_model="numpy")
def _vectors(
    words: NDArray[np.uint32],
    starts: Indices,
    numbers: NDArray[np.uint16],
    keys: NDArray[np.uint32],
    idf: Singles,
    is_common: Flags,
) -> tuple[Singles, NDArray[np.uint16], Indices, Singles]:
    """A slot is kept or dropped by arithmetic: a branch there would be wrongly predicted half the time."""
    values, terms = np.empty(len(words), np.float32), np.empty(len(words), np.uint16)
    bounds, common = np.zeros(len(starts) + 1, np.int64), np.zeros(len(starts), np.float32)
    counts = np.empty(table.MOST_SLOTS + 1, np.uint8)
    for user, start in enumerate(starts):
        own_terms, own_values, size = terms[bounds[user] :], values[bounds[user] :], 0
        for slot in words[start + HEAD : start + HEAD + words[start + USED_SLOTS]]:
            key = np.uint32(slot >> table.KEY_SHIFT)
            term = numbers[np.uint32(key & (PLACES - 1))]
            own_terms[np.uint32(size)], counts[np.uint32(size)] = term, slot & table.COUNT
            size += keys[term] == key
        squares, commons = np.float32(0), 0
        for i in range(size):
            own_values[i] = _LOG_COUNTS[counts[i]] * idf[own_terms[i]]
            squares += own_values[i] * own_values[i]
            commons += counts[i] * is_common[own_terms[i]]
        length = np.sqrt(squares)
        for i in range(size):
            own_values[i] /= length
        bounds[user + 1], common[user] = bounds[user] + size, commons
    return values[: bounds[-1]], terms[: bounds[-1]], bounds, common


@kernel
def _dot(values: Singles, terms: NDArray[np.uint16], bounds: Indices, weights: Singles) -> Floats:
    sums = np.zeros(len(bounds) - 1)
    for user in range(len(sums)):
        total = 0.0
        for i in range(np.uint64(bounds[user]), np.uint64(bounds[user + 1])):
            total += values[i] * weights[terms[i]]
        sums[user] = total
    return sums
