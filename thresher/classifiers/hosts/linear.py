"""Small linear models over a host's aggregate. Traits and residual models are made of them.

Each has its own vocabulary and names its features, so it can be carried from one host model to another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import unit_length
from thresher.classifiers.hosts.features import standard_scores
from thresher.state.arrays import Arrays, Singles
from thresher.state.counts import Hashes, TermCounts, look_up, totals_by
from thresher.state.hosts import HostAggregate
from thresher.state.layout import places_by_name, take_columns
from thresher.state.page_features import FEATURES

# What a model file calls a head's arrays, in the order of its fields.
_HEAD_ARRAYS = ("rarity", "text", "titles", "features", "intercepts")


class SparseRow(NamedTuple):
    columns: NDArray[np.intp]  # sorted
    values: Singles


class LinearInput(NamedTuple):
    """A host as a linear model takes it."""

    text: SparseRow  # the square root of each sense's count
    titles: SparseRow
    features: Singles  # standard scores of the pages' means; 0 where missing


class SenseVocabulary:
    """The terms and the page features that some linear models read."""

    def __init__(
        self, hashes: Hashes, columns: NDArray[np.uint16], features: list[str], centres: Singles, spreads: Singles
    ) -> None:
        self.hashes = hashes  # sorted
        self.columns = columns  # of each hash; the words of one sense share a column
        self.width = int(columns.max(initial=0)) + 1
        self.features = features
        self.centres = centres  # of each feature
        self.spreads = spreads
        self._places = places_by_name(FEATURES, features)

    def transform(self, host: HostAggregate) -> LinearInput:
        means = take_columns(host.means(), self._places)
        scores = standard_scores(means, self.centres, self.spreads).astype(np.float32)
        return LinearInput(self._root_counts(host.terms), self._root_counts(host.titles), scores)

    def _root_counts(self, terms: TermCounts) -> SparseRow:
        places, counts = look_up(self.hashes, *terms)
        columns, totals = totals_by(self.columns.take(places), counts, self.width)
        return SparseRow(columns, np.sqrt(totals, dtype=np.float32))

    def to_arrays(self) -> Arrays:
        """Hashes are stored as their gaps, which compress better."""
        return {
            "hashes": np.diff(self.hashes, prepend=np.uint32(0)),
            "columns": self.columns,
            "centres": self.centres,
            "spreads": self.spreads,
            "features": np.array(self.features),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "SenseVocabulary":
        return cls(
            arrays[prefix + "hashes"].cumsum(dtype=np.uint32),
            arrays[prefix + "columns"],
            arrays[prefix + "features"].tolist(),
            arrays[prefix + "centres"],
            arrays[prefix + "spreads"],
        )

    def is_valid(self) -> bool:
        return (
            self.hashes.shape == self.columns.shape
            and self.columns.dtype == np.uint16
            and self.centres.shape == self.spreads.shape == (len(self.features),)
        )


class LinearHead(NamedTuple):
    """One classifier. Each array of weights has a column for each name."""

    names: NDArray[np.str_]
    idf: Singles  # how much each sense counts; 0 for one that this head does not know
    text: Singles
    titles: Singles
    features: Singles
    intercepts: Singles

    def scores(self, host: LinearInput) -> Singles:
        """Nothing here goes through BLAS, whose sums depend on its threads."""
        scores: Singles = self.intercepts + np.einsum("i,ij->j", host.features, self.features)
        for weights, row in ((self.text, host.text), (self.titles, host.titles)):
            values = unit_length(row.values * self.idf.take(row.columns))
            scores += np.einsum("i,ij->j", values, weights.take(row.columns, 0))
        return scores

    @property
    def parameters(self) -> tuple[Singles, ...]:
        return self.idf, self.text, self.titles, self.features, self.intercepts

    def fits(self, vocabulary: SenseVocabulary) -> bool:
        """Whether its parameters are finite, and of the shapes that the vocabulary calls for."""
        names = len(self.names)
        width = vocabulary.width
        expected = [(width,), (width, names), (width, names), (len(vocabulary.features), names), (names,)]
        shapes = [array.shape for array in self.parameters]
        return shapes == expected and all(np.isfinite(array).all() for array in self.parameters)


class MultiHead(NamedTuple):
    """Heads that share a vocabulary, so that a host is transformed once for all of them."""

    vocabulary: SenseVocabulary
    heads: dict[str, LinearHead]

    def scores(self, host: HostAggregate) -> dict[str, Singles]:
        transformed = self.vocabulary.transform(host)
        return {name: head.scores(transformed) for name, head in self.heads.items()}

    def to_arrays(self, prefix: str) -> Arrays:
        """Weights are stored at half precision."""
        arrays = self.vocabulary.to_arrays()
        arrays["heads"] = np.array(list(self.heads))
        for number, head in enumerate(self.heads.values()):
            arrays[f"{number}_names"] = head.names
            for name, array in zip(_HEAD_ARRAYS, head.parameters, strict=True):
                arrays[f"{number}_{name}"] = array.astype(np.float16)
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "MultiHead":
        """Raises KeyError if an array is missing, and ValueError if one is damaged."""
        vocabulary = SenseVocabulary.from_arrays(arrays, prefix)
        heads = {}
        for number, head in enumerate(arrays[prefix + "heads"].tolist()):
            parameters = (arrays[f"{prefix}{number}_{name}"].astype(np.float32) for name in _HEAD_ARRAYS)
            heads[head] = LinearHead(arrays[f"{prefix}{number}_names"], *parameters)
        if not vocabulary.is_valid() or not all(head.fits(vocabulary) for head in heads.values()):
            raise ValueError(f"its arrays {prefix}* are damaged")
        return cls(vocabulary, heads)


def models_in(arrays: Arrays, kind: str) -> list[MultiHead]:
    """The linear models that a model file holds under `kind_0_`, `kind_1_`…"""
    models: list[MultiHead] = []
    while True:
        prefix = f"{kind}_{len(models)}_"
        if not any(name.startswith(prefix) for name in arrays):
            return models
        models.append(MultiHead.from_arrays(arrays, prefix))


def with_models(arrays: Arrays, kind: str, models: list[MultiHead]) -> Arrays:
    """A model file's arrays, with these linear models in place of those of that kind."""
    kept = {name: array for name, array in arrays.items() if not name.startswith(f"{kind}_")}
    for number, model in enumerate(models):
        kept |= model.to_arrays(f"{kind}_{number}_")
    return kept
