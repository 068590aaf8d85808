"""What stored aggregates hold, so that a release with other features can convert them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray


class Layout(msgspec.Struct, frozen=True):
    """It is stored by these field names."""

    features: tuple[str, ...]  # the names of the stored feature columns, in order
    tokeniser: int  # the version of the tokeniser that made the term hashes


class AggregateFormat(NamedTuple):
    """How one kind of aggregate is stored, and how to bring an older one up to date."""

    current: Layout
    first: Layout  # of release 0.1.0, whose stores do not name their layout
    converter: Callable[[Layout], Callable[[bytes], bytes]]  # rewrites an aggregate from that layout into `current`


def places_by_name(names: Sequence[str], wanted: Sequence[str]) -> NDArray[np.intp]:
    """Where each wanted column stands among `names`, or -1."""
    place_of = {name: place for place, name in enumerate(names)}
    return np.array([place_of.get(name, -1) for name in wanted], np.intp)


def take_columns(values: NDArray[Any], places: NDArray[np.intp], missing: float = np.nan) -> NDArray[Any]:
    """The columns, along the last axis, at the places that `places_by_name` gave."""
    taken = values.take(places, axis=-1)
    taken[..., places < 0] = missing
    return taken


def by_name(values: NDArray[Any], names: Sequence[str], wanted: Sequence[str], missing: float = np.nan) -> NDArray[Any]:
    """The wanted columns of an array whose last axis runs over `names`.

    >>> by_name(np.array([1.0, 2.0, 3.0]), ["a", "b", "c"], ["c", "new", "a"]).tolist()
    [3.0, nan, 1.0]
    """
    return take_columns(values, places_by_name(names, wanted), missing)
