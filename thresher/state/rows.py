"""The three tables of trend state have one shape: columns of 32-bit numbers, and a run of values for each row.

| table | columns | values |
|---|---|---|
| posts | author, time, id, boost | the hashes of its distinct terms |
| examples | author, time, id, received | its text, in UTF-8 |
| spellings | term | how someone wrote it, in UTF-8 |

Authors, ids and terms are hashes. A page is a post whose author is its host. A boost of 0 is yet to be set.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import Table

AUTHOR, TIME, ID, RECEIVED = range(4)
BOOST, TERM = 3, 0

Numbers = NDArray[np.uint32]
Indices = NDArray[np.int64]

_LAYOUTS: dict[Table, tuple[int, str]] = {"posts": (4, "<u4"), "examples": (4, "u1"), "spellings": (1, "u1")}


class Rows(NamedTuple):
    """The values of row `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    columns: Numbers  # of the shape (columns, rows)
    bounds: Numbers
    values: NDArray[Any]

    @classmethod
    def from_bytes(cls, table: Table, data: bytes) -> "Rows":
        """The arrays share the memory of `data`."""
        width, dtype = _LAYOUTS[table]
        count = int.from_bytes(data[:4], "little")
        head = np.frombuffer(data, "<u4", (width + 1) * count + 1, offset=4)
        values = np.frombuffer(data, dtype, offset=4 + head.nbytes)
        return cls(head[: width * count].reshape(width, count), head[width * count :], values)

    @classmethod
    def empty(cls, table: Table) -> "Rows":
        return cls.from_bytes(table, bytes(8))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        offsets = itertools.accumulate((len(part.values) for part in parts), initial=0)
        ends = [part.bounds[1:] + offset for part, offset in zip(parts, offsets, strict=False)]
        columns, values = np.hstack([part.columns for part in parts]), np.hstack([part.values for part in parts])
        return cls(columns, np.hstack([parts[0].bounds[:1], *ends]), values)

    def to_bytes(self) -> bytes:
        arrays = (np.ascontiguousarray(self.columns), self.bounds, self.values)
        return b"".join([len(self.bounds[1:]).to_bytes(4, "little"), *(array.data for array in arrays)])

    @property
    def size(self) -> int:
        return 4 + self.columns.nbytes + self.bounds.nbytes + self.values.nbytes

    def sizes(self) -> Indices:
        """The bytes that each row takes."""
        return np.diff(self.bounds).astype(np.int64) * self.values.itemsize + 4 * (len(self.columns) + 1)

    def between(self, start: int, stop: int) -> "Rows":
        bounds = self.bounds[start : stop + 1]
        return Rows(self.columns[:, start:stop], bounds - bounds[0], self.values[bounds[0] : bounds[-1]])

    def take(self, rows: Indices) -> "Rows":
        """A few of the rows. For many, `where` is quicker."""
        starts = self.bounds[rows]
        lengths = self.bounds[rows + 1] - starts
        bounds = np.cumulative_sum(lengths, dtype=np.uint32, include_initial=True)
        places = np.repeat(starts - bounds[:-1].astype(np.int64), lengths) + np.arange(bounds[-1])
        return Rows(self.columns.take(rows, axis=1), bounds, self.values.take(places))

    def where(self, stays: NDArray[np.bool_]) -> "Rows":
        if stays.all():
            return self
        chosen, lengths = np.flatnonzero(stays), np.diff(self.bounds)
        bounds = np.cumulative_sum(lengths[chosen], dtype=np.uint32, include_initial=True)
        return Rows(self.columns.take(chosen, axis=1), bounds, self.values[np.repeat(stays, lengths)])

    def cut(self, size: int) -> Iterator["Rows"]:
        """In parts of `size` bytes, give or take a row. Rows that are added later leave all but the last alone."""
        sizes = self.sizes()
        starts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // size, prepend=-1)).tolist()
        return itertools.starmap(self.between, itertools.pairwise([*starts, len(sizes)]))

    def text(self, row: int) -> str:
        return self.values[self.bounds[row] : self.bounds[row + 1]].tobytes().decode(errors="replace")


def paired(high: NDArray[Any], low: NDArray[Any]) -> NDArray[np.uint64]:
    """Two 32-bit numbers as one, to sort or match by both."""
    pairs = np.empty((len(high), 2), "<u4")
    pairs[:, 0], pairs[:, 1] = low, high
    return pairs.view("<u8").ravel()


def halves(pairs: NDArray[np.uint64]) -> tuple[Numbers, Numbers]:
    """What `paired` was given."""
    both = pairs.view("<u4")
    return both[1::2], both[::2]


def changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a run of equal values starts.

    >>> changes(np.array([3, 3, 4])).tolist()
    [True, False, True]
    """
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def stacked(arrays: Iterable[Numbers]) -> Numbers:
    """One after another, even if there are none."""
    return np.concatenate([np.empty(0, np.uint32), *arrays])
