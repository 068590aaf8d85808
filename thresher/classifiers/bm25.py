"""BM25 weights of hashed terms. A host or a user is the document.

weight = idf · tf·(k1 + 1) / (tf + k1·(1 − b + b·length/mean length)),  idf = ln((N − df + ½)/(df + ½))

>>> documents = [TermCounts.empty().plus(np.array(terms, np.uint32)) for terms in ([1, 2, 2], [1, 3, 4], [1, 5, 6])]
>>> bm25 = BM25.fit(documents, [3, 3, 3], least_documents=1)
>>> columns, weights = bm25.weigh(documents[0], 3, unit=False)
>>> bm25.hashes[columns].tolist(), weights.round(3).tolist()  # term 1 is everywhere, so it is dropped
([2], [0.681])
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.state.arrays import Arrays, Floats, Singles
from thresher.state.counts import Hashes, TermCounts, look_up

if TYPE_CHECKING:
    from scipy.sparse import csr_array

K1 = 1.0
B = 0.5


class BM25(NamedTuple):
    hashes: Hashes  # the vocabulary, sorted
    idf: Singles
    mean_length: float
    least_share: float = 0  # of a document's terms; a rarer one is left out

    @classmethod
    def fit(
        cls,
        documents: Sequence[TermCounts],
        lengths: Sequence[float],
        *,
        size: int = 10_000,
        least_documents: int = 2,
        flat: bool = False,
    ) -> "BM25":
        """Keep the `size` terms that are in most documents, but none whose idf is under zero.

        With `flat`, every idf is 1: the commonest words stay in, and they tell of style.
        """
        hashes, df = np.unique(np.concatenate([document.hashes for document in documents]), return_counts=True)
        idf = np.ones(len(df)) if flat else np.log((len(documents) - df + 0.5) / (df + 0.5))
        candidates = np.flatnonzero((idf > 0) & (df >= least_documents))
        kept = np.sort(candidates[np.argsort(-df[candidates], kind="stable")[:size]])
        return cls(hashes[kept], idf[kept].astype(np.float32), max(float(np.mean(lengths)), 1.0))

    def weigh(self, document: TermCounts, length: float, *, unit: bool = True) -> tuple[NDArray[np.intp], Floats]:
        """The document's columns of the vocabulary and their weights, scaled to length 1 if `unit`."""
        columns, counts = look_up(self.hashes, *document)
        is_frequent = counts > self.least_share * length
        columns = columns[is_frequent]
        counts = counts[is_frequent]
        saturation = K1 * (1 - B + B * length / self.mean_length)
        weights = self.idf[columns] * counts * (K1 + 1) / (counts + saturation)
        return columns, unit_length(weights) if unit else weights

    def matrix(self, documents: Sequence[TermCounts], lengths: Sequence[float]) -> "csr_array":
        """A row of unit length for each document, for training."""
        return stacked(map(self.weigh, documents, lengths), len(self.hashes))

    def to_arrays(self) -> Arrays:
        return {f"bm25_{name}": np.asarray(value) for name, value in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "BM25":
        least_share = float(arrays.get("bm25_least_share", 0))
        return cls(arrays["bm25_hashes"], arrays["bm25_idf"], float(arrays["bm25_mean_length"]), least_share)


def stacked(rows: Iterable[tuple[NDArray[np.intp], NDArray[Any]]], width: int) -> "csr_array":
    """Rows of columns and their values as one matrix, with the 32-bit indices that liblinear needs."""
    from scipy.sparse import csr_array

    columns, values = zip(*rows, strict=True)
    bounds = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    indices = np.concatenate(columns).astype(np.int32)
    return csr_array((np.concatenate(values), indices, bounds), shape=(len(columns), width))


def unit_length(values: NDArray[Any]) -> NDArray[Any]:
    """Scaled to length 1, unless all are zero. `np.linalg.norm` would go through BLAS, whose sums may vary."""
    scaled: NDArray[Any] = values / (np.sqrt((values * values).sum()) or 1)
    return scaled
