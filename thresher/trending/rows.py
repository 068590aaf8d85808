"""The three tables of trend state have one shape: columns of 32-bit numbers, and a run of values for each row.

| table | columns | values |
|---|---|---|
| posts | author, time, id, boost | the hashes of its distinct terms |
| examples | author, time, id, received | its text, in UTF-8 |
| spellings | term | how someone wrote it, in UTF-8 |

Authors, ids and terms are hashes. A page is a post whose author is its host. A boost of 0 is yet to be set.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import Table
from thresher.state.arrays import Flags, Indices, Numbers

AUTHOR, TIME, ID, RECEIVED = range(4)
BOOST, TERM = 3, 0


_LAYOUTS: dict[Table, tuple[int, str]] = {"posts": (4, "<u4"), "examples": (4, "u1"), "spellings": (1, "u1")}


class Rows(NamedTuple):
    """The values of row `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    columns: Numbers  # of the shape (columns, rows)
    bounds: Numbers
    values: NDArray[Any]

    @classmethod
    def from_bytes(cls, table: Table, data: bytes | None) -> "Rows":
        """The arrays share the memory of `data`. With none, there are no rows."""
        data = data or bytes(8)
        width, dtype = _LAYOUTS[table]
        count = int.from_bytes(data[:4], "little")
        head = np.frombuffer(data, "<u4", (width + 1) * count + 1, offset=4)
        values = np.frombuffer(data, dtype, offset=4 + head.nbytes)
        return cls(head[: width * count].reshape(width, count), head[width * count :], values)

    @classmethod
    def empty(cls, table: Table) -> "Rows":
        return cls.from_bytes(table, None)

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

    def where(self, stays: Flags) -> "Rows":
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
