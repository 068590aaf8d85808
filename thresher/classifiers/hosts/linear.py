"""Small linear models over a host's aggregate: what traits and lessons are made of.

They bring their own vocabulary, so that they can be carried from one host model to another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import unit_length
from thresher.classifiers.hosts.features import standard_scores
from thresher.state.arrays import Arrays, Singles
from thresher.state.counts import Hashes, TermCounts, look_up
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES

Sparse = tuple[NDArray[np.intp], Singles]  # rising columns, and their values


class HostView(NamedTuple):
    """A host as a linear model sees it."""

    text: Sparse  # the root of each sense's count
    titles: Sparse
    features: Singles  # standard scores of the pages' means; 0 where missing


class Vocabulary(NamedTuple):
    hashes: Hashes  # rising
    columns: NDArray[np.uint16]  # the words of one sense share a column
    centres: Singles  # of each of FEATURES
    spreads: Singles

    @property
    def width(self) -> int:
        return int(self.columns.max(initial=0)) + 1

    def view(self, host: HostAggregate) -> HostView:
        scores = standard_scores(host.content()[0], self.centres, self.spreads).astype(np.float32)
        return HostView(self._roots(host.terms), self._roots(host.titles), scores)

    def _roots(self, terms: TermCounts) -> Sparse:
        places, counts = look_up(self.hashes, *terms)
        totals = np.bincount(self.columns[places], counts)
        (columns,) = np.nonzero(totals > 0)
        return columns, np.sqrt(totals[columns], dtype=np.float32)


class Head(NamedTuple):
    """One classifier. Each array of weights has a column for each name."""

    names: NDArray[np.str_]
    rarity: Singles  # how much each sense counts; 0 for one that this head does not know
    text: Singles
    titles: Singles
    features: Singles
    intercepts: Singles

    def scores(self, view: HostView) -> Singles:
        """Nothing here goes through BLAS, whose sums depend on its threads."""
        scores: Singles = self.intercepts + np.einsum("i,ij->j", view.features, self.features)
        for weights, (columns, values) in ((self.text, view.text), (self.titles, view.titles)):
            scores += np.einsum("i,ij->j", unit_length(values * self.rarity[columns]), weights.take(columns, 0))
        return scores

    def fits(self, width: int) -> bool:
        """Whether its weights are finite, and of the shapes that a vocabulary of that width calls for."""
        names, weights = len(self.names), self[1:]
        shapes = [(width,), (width, names), (width, names), (len(FEATURES), names), (names,)]
        return [array.shape for array in weights] == shapes and all(np.isfinite(array).all() for array in weights)


class Panel(NamedTuple):
    """Heads that share a vocabulary, so that a host is read once for all of them."""

    vocabulary: Vocabulary
    heads: dict[str, Head]

    def scores(self, host: HostAggregate) -> dict[str, Singles]:
        view = self.vocabulary.view(host)
        return {name: head.scores(view) for name, head in self.heads.items()}

    def to_arrays(self, prefix: str) -> Arrays:
        """Hashes are stored as their gaps and weights at half precision, which together halve the file."""
        arrays = self.vocabulary._replace(hashes=np.diff(self.vocabulary.hashes, prepend=np.uint32(0)))._asdict()
        arrays |= {"features": np.array(FEATURES), "heads": np.array(list(self.heads))}
        for number, head in enumerate(self.heads.values()):
            for field, array in head._asdict().items():
                arrays[f"{number}_{field}"] = array if field == "names" else array.astype(np.float16)
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "Panel":
        """Raises KeyError or ValueError if they are not whole."""
        if arrays[prefix + "features"].tolist() != list(FEATURES):
            raise ValueError("it was trained on other features than this thresher computes; train it again")
        gaps, *rest = (arrays[prefix + field] for field in Vocabulary._fields)
        vocabulary, heads = Vocabulary(gaps.cumsum(dtype=np.uint32), *rest), {}
        for number, name in enumerate(arrays[prefix + "heads"].tolist()):
            names, *weights = (arrays[f"{prefix}{number}_{field}"] for field in Head._fields)
            heads[name] = Head(names, *(array.astype(np.float32) for array in weights))
        panel = cls(vocabulary, heads)
        if not panel._is_whole():
            raise ValueError(f"its arrays {prefix}* are damaged")
        return panel

    def _is_whole(self) -> bool:
        hashes, columns, centres, spreads = self.vocabulary
        return (
            hashes.shape == columns.shape
            and columns.dtype == np.uint16
            and centres.shape == spreads.shape == (len(FEATURES),)
            and all(head.fits(self.vocabulary.width) for head in self.heads.values())
        )


def panels_in(arrays: Arrays, kind: str) -> list[Panel]:
    """The panels that a model file holds under `kind_0_`, `kind_1_`…"""
    panels: list[Panel] = []
    while any(name.startswith(prefix := f"{kind}_{len(panels)}_") for name in arrays):
        panels.append(Panel.from_arrays(arrays, prefix))
    return panels


def with_panels(arrays: Arrays, kind: str, panels: list[Panel]) -> Arrays:
    """A model file's arrays, with these panels in place of those of that kind."""
    kept = {name: array for name, array in arrays.items() if not name.startswith(f"{kind}_")}
    for number, panel in enumerate(panels):
        kept |= panel.to_arrays(f"{kind}_{number}_")
    return kept
