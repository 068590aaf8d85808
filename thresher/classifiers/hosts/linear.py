"""Small linear models over a host's aggregate: what traits and lessons are made of.

They bring their own vocabulary, so that they can be carried from one host model to another.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.bm25 import look_up
from thresher.state.counts import Hashes, TermCounts
from thresher.state.hosts import HostAggregate
from thresher.state.hosts_content import FEATURES

Arrays = dict[str, NDArray[Any]]
Floats = NDArray[np.float32]
Sparse = tuple[NDArray[np.intp], Floats]  # rising columns, and their values

_REACH = 3  # in deviations


class View(NamedTuple):
    """A host as a linear model sees it."""

    text: Sparse  # the root of each sense's count
    titles: Sparse
    features: Floats  # standard scores of the pages' means; 0 where missing


class Vocabulary(NamedTuple):
    hashes: Hashes  # rising
    columns: NDArray[np.uint16]  # the words of one sense share a column
    centres: Floats  # of each of FEATURES
    spreads: Floats

    @property
    def width(self) -> int:
        return int(self.columns.max(initial=0)) + 1

    def view(self, host: HostAggregate) -> View:
        scores = ((host.content()[0] - self.centres) / self.spreads).clip(-_REACH, _REACH).astype(np.float32)
        scores[np.isnan(scores)] = 0
        return View(self._roots(host.terms), self._roots(host.titles), scores)

    def _roots(self, terms: TermCounts) -> Sparse:
        places, counts = look_up(self.hashes, terms)
        totals = np.bincount(self.columns[places], counts)
        (columns,) = np.nonzero(totals > 0)
        return columns, np.sqrt(totals[columns], dtype=np.float32)


class Head(NamedTuple):
    """One classifier. Each array of weights has a column for each name."""

    names: NDArray[np.str_]
    rarity: Floats  # how much each sense counts; 0 for one that this head does not know
    text: Floats
    titles: Floats
    features: Floats
    intercepts: Floats

    def scores(self, view: View) -> Floats:
        """Nothing here goes through BLAS, whose sums depend on its threads."""
        scores: Floats = self.intercepts + np.einsum("i,ij->j", view.features, self.features)
        for weights, (columns, values) in ((self.text, view.text), (self.titles, view.titles)):
            scores += np.einsum("i,ij->j", unit(values * self.rarity[columns]), weights.take(columns, 0))
        return scores


def unit(values: Floats) -> Floats:
    scaled: Floats = values / (np.sqrt((values * values).sum()) or np.float32(1))
    return scaled


class Panel(NamedTuple):
    """Heads that share a vocabulary, so that a host is read once for all of them."""

    vocabulary: Vocabulary
    heads: dict[str, Head]

    def scores(self, host: HostAggregate) -> dict[str, Floats]:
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
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> "Panel":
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
        width, features = self.vocabulary.width, len(FEATURES)
        if (
            hashes.shape != columns.shape
            or columns.dtype != np.uint16
            or not centres.shape == spreads.shape == (features,)
        ):
            return False
        return all(
            [array.shape for array in weights] == [(width,), (width, k), (width, k), (features, k), (k,)]
            and all(np.isfinite(array).all() for array in weights)
            for k, weights in ((len(head.names), head[1:]) for head in self.heads.values())
        )


def panels_in(arrays: Mapping[str, NDArray[Any]], kind: str) -> list[Panel]:
    """The panels that a model file holds under `kind_0_`, `kind_1_`…"""
    panels: list[Panel] = []
    while any(name.startswith(prefix := f"{kind}_{len(panels)}_") for name in arrays):
        panels.append(Panel.from_arrays(arrays, prefix))
    return panels


def with_panels(arrays: Mapping[str, NDArray[Any]], kind: str, panels: list[Panel]) -> Arrays:
    """A model file's arrays, with these panels in place of those of that kind."""
    kept = {name: array for name, array in arrays.items() if not name.startswith(f"{kind}_")}
    for number, panel in enumerate(panels):
        kept |= panel.to_arrays(f"{kind}_{number}_")
    return kept
