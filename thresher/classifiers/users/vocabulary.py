"""The terms that a user model knows, and a user's counts as a vector over them: log(1 + count) · idf, normalised.

A vocabulary holds hashes alone. It spells no word, so a model file names nobody.
"""

from typing import NamedTuple

import numpy as np

from thresher.state.arrays import Arrays, Flags, Floats, Indices, Numbers, Singles
from thresher.state.users import table
from thresher.state.users.aggregate import HEAD, USED_SLOTS, Joined
from thresher.system.kernels import inlined, kernel

# No two keys of a vocabulary are equal modulo one of these, so a look-up needs no search.
FEW_PLACES = 1 << 18
MANY_PLACES = 1 << 20
_NUMBER_SHIFT = 8  # a place holds its term's number, and below it a check on the key
_CHECK = 0xFF
_LOG_COUNTS = np.log1p(np.arange(table.COUNT + 1)).astype(np.float32)


class Vectors(NamedTuple):
    """Sparse rows. The entries of user `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    values: Singles
    terms: Numbers
    bounds: Indices
    common: Singles  # how many of each user's words were common terms

    def dot(self, weights: Singles) -> Floats:
        return self.dots(weights.reshape(-1, 1))[:, 0]

    def dots(self, weights: Singles) -> Floats:
        """A column for each of `weights`. A term's weights lie together, and so cost one cache miss."""
        return _dots(self.values, self.terms, self.bounds, weights, tuple(range(weights.shape[1])))


class ShownTerms(NamedTuple):
    """The terms that may be shown of some users. It is laid out as `Vectors` is."""

    keys: Numbers
    bounds: Indices


class Pulls(NamedTuple):
    """How far each feature, and each shown term, moved its user towards spam."""

    features: Floats  # a row for each user
    terms: Singles


class UserVocabulary:
    def __init__(self, keys: Numbers, idf: Singles, is_common: Flags | None = None):
        """`keys` are as the term table holds them."""
        self.keys = keys
        self.idf = idf.astype(np.float32)
        self.is_common = np.zeros(len(keys), bool) if is_common is None else is_common
        if not 0 < len(keys) == len(idf) == len(self.is_common):
            raise ValueError("the arrays of the vocabulary are empty, or differ in length")
        fits_few = len(keys) < FEW_PLACES // 4 and np.bincount(keys % FEW_PLACES).max() == 1
        self._places = np.zeros(FEW_PLACES if fits_few else MANY_PLACES, np.uint32)
        self._places[keys % len(self._places)] = np.arange(len(keys)) << _NUMBER_SHIFT | keys // FEW_PLACES + 1

    def to_arrays(self) -> Arrays:
        return {"keys": self.keys, "idf": self.idf, "is_common": self.is_common}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "UserVocabulary":
        return cls(arrays["keys"], arrays["idf"], arrays["is_common"])

    def vectors(self, joined: Joined, damping: float = 0) -> Vectors:
        """Each is divided by √(its length² + damping²). With damping, a word or two make only a short vector."""
        return Vectors(*_vectors(*joined, self._places, self.idf, self.is_common, float(damping)))

    def entries(self, vectors: Vectors, shown: ShownTerms) -> tuple[Numbers, Singles]:
        """For each shown term, its number and its value in its user's vector. A repeat or an unknown one has 0."""
        return _entries(vectors, shown, self._places, len(self.keys))


def without_collisions(keys: Numbers, places: int = MANY_PLACES) -> Indices:
    """Which of the keys a vocabulary can hold. Of two that would share a place, the earlier stays."""
    return np.sort(np.unique(keys % places, return_index=True)[1])


@inlined
def _look_up(places: Numbers, key: np.uint32) -> tuple[np.uint32, bool]:
    """The number of a term, and whether it is known."""
    held = places[np.uint32(key & (len(places) - 1))]
    return np.uint32(held >> _NUMBER_SHIFT), held & _CHECK == key // FEW_PLACES + 1


@kernel
def _entries(vectors: Vectors, shown: ShownTerms, places: Numbers, size: int) -> tuple[Numbers, Singles]:
    terms = np.zeros(len(shown.keys), np.uint32)
    values = np.zeros(len(shown.keys), np.float32)
    first_shown = np.full(size, -1, np.int32)  # the latest user's first place for each term
    for user in range(len(shown.bounds) - 1):
        start = shown.bounds[user]
        for at in range(start, shown.bounds[user + 1]):
            term, is_known = _look_up(places, shown.keys[at])
            if is_known and first_shown[term] < start:
                first_shown[term] = at
                terms[at] = term
        for entry in range(vectors.bounds[user], vectors.bounds[user + 1]):
            if first_shown[vectors.terms[entry]] >= start:
                values[first_shown[vectors.terms[entry]]] = vectors.values[entry]
    return terms, values


@kernel(error_model="numpy")
def _vectors(
    words: Numbers, starts: Indices, places: Numbers, idf: Singles, is_common: Flags, damping: float
) -> tuple[Singles, Numbers, Indices, Singles]:
    """A slot is kept or dropped by arithmetic: a branch there would be wrongly predicted half the time."""
    values = np.empty(len(words), np.float32)
    terms = np.empty(len(words), np.uint32)
    bounds = np.zeros(len(starts) + 1, np.int64)
    common = np.zeros(len(starts), np.float32)
    counts = np.empty(table.MOST_SLOTS + 1, np.uint8)
    for user, start in enumerate(starts):
        own_terms = terms[bounds[user] :]
        own_values = values[bounds[user] :]
        size = 0
        for slot in words[start + HEAD : start + HEAD + words[start + USED_SLOTS]]:
            term, is_known = _look_up(places, np.uint32(slot >> table.KEY_SHIFT))
            own_terms[np.uint32(size)] = term
            counts[np.uint32(size)] = slot & table.COUNT
            size += is_known
        squares = np.float32(damping * damping)
        commons = 0
        for i in range(size):
            own_values[i] = _LOG_COUNTS[counts[i]] * idf[own_terms[i]]
            squares += own_values[i] * own_values[i]
            commons += counts[i] * is_common[own_terms[i]]
        length = np.sqrt(squares)
        for i in range(size):
            own_values[i] /= length
        bounds[user + 1] = bounds[user] + size
        common[user] = commons
    return values[: bounds[-1]], terms[: bounds[-1]], bounds, common


@kernel
def _dots(values: Singles, terms: Numbers, bounds: Indices, weights: Singles, columns: tuple[int, ...]) -> Floats:
    """The length of `columns` is known when this is compiled, so the loop over them is unrolled."""
    sums = np.zeros((len(bounds) - 1, len(columns)))
    for user in range(len(sums)):
        for i in range(np.uint64(bounds[user]), np.uint64(bounds[user + 1])):
            value = values[i]
            own = weights[terms[i]]
            for column in range(len(columns)):
                sums[user, column] += value * own[column]
    return sums
