"""The three tables of trend state have one shape: columns of 32-bit numbers, and a list of values for each row.

| table | columns | values |
|---|---|---|
| posts | author, time, id, received, boost | the hashes of its distinct terms |
| examples | author, time, id, received | its text, in UTF-8 |
| spellings | term | how someone wrote it, in UTF-8 |

Authors, ids and terms are hashes. A page is a post whose author is its host. `received` is 0 for a post that
never expires. A boost of 0 is yet to be set. A repost's values start with a mark and the two halves of the hash of
its original's id. Columns for them would take room in every row.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import FORMAT, Table
from thresher.state.arrays import Flags, Indices, Numbers, paired

AUTHOR, TIME, ID, RECEIVED, BOOST = range(5)
TERM = 0
RECEIVED_IN_FORMAT_1 = 0xFFFFFFFF  # stands in for the column that such a row of posts lacks
REPOST_MARK = 0xFFFFFFFF
REPOST_VALUES = 3  # that come before a repost's terms

COLUMN_COUNTS: dict[Table, int] = {"posts": 5, "examples": 4, "spellings": 1}
_VALUE_TYPES: dict[Table, str] = {"posts": "<u4", "examples": "u1", "spellings": "u1"}
_HEADER_BYTES = 4  # three for the number of rows, and one for the format, which is 0 in format 1


class RaggedRows(NamedTuple):
    """The values of row `i` lie from `bounds[i]` up to `bounds[i + 1]`."""

    columns: Numbers  # of the shape (columns, rows)
    bounds: Numbers
    values: NDArray[Any]

    @classmethod
    def from_bytes(cls, table: Table, data: bytes | None) -> "RaggedRows":
        """The arrays share the memory of `data`. With None, there are no rows."""
        data = data or bytes(8)
        format, count = divmod(int.from_bytes(data[:_HEADER_BYTES], "little"), 1 << 24)
        lacks_received = table == "posts" and not format
        width = COLUMN_COUNTS[table] - lacks_received
        columns = np.frombuffer(data, "<u4", width * count, _HEADER_BYTES).reshape(width, count)
        bounds = np.frombuffer(data, "<u4", count + 1, _HEADER_BYTES + columns.nbytes)
        values = np.frombuffer(data, _VALUE_TYPES[table], offset=_HEADER_BYTES + columns.nbytes + bounds.nbytes)
        if lacks_received:
            columns = np.insert(columns, RECEIVED, RECEIVED_IN_FORMAT_1, axis=0)
        return cls(columns, bounds, values)

    @classmethod
    def empty(cls, table: Table) -> "RaggedRows":
        return cls.from_bytes(table, None)

    @classmethod
    def concatenate(cls, parts: Sequence["RaggedRows"]) -> "RaggedRows":
        if len(parts) == 1:
            return parts[0]
        offsets = itertools.accumulate((len(part.values) for part in parts), initial=0)
        ends = [part.bounds[1:] + offset for part, offset in zip(parts, offsets, strict=False)]
        return cls(
            columns=np.hstack([part.columns for part in parts]),
            bounds=np.hstack([parts[0].bounds[:1], *ends]),
            values=np.hstack([part.values for part in parts]),
        )

    def to_bytes(self) -> bytes:
        header = (FORMAT << 24 | self.row_count).to_bytes(_HEADER_BYTES, "little")
        arrays = (np.ascontiguousarray(self.columns), self.bounds, self.values)
        return b"".join([header, *(array.data for array in arrays)])

    @property
    def row_count(self) -> int:
        return len(self.bounds) - 1

    @property
    def size(self) -> int:
        """In bytes."""
        return _HEADER_BYTES + self.columns.nbytes + self.bounds.nbytes + self.values.nbytes

    def sizes(self) -> Indices:
        """The bytes that each row takes."""
        fixed = 4 * (len(self.columns) + 1)
        return fixed + np.diff(self.bounds).astype(np.int64) * self.values.itemsize

    def slice(self, start: int, stop: int) -> "RaggedRows":
        bounds = self.bounds[start : stop + 1]
        values = self.values[bounds[0] : bounds[-1]]
        return RaggedRows(self.columns[:, start:stop], bounds - bounds[0], values)

    def take(self, rows: Indices) -> "RaggedRows":
        """A few of the rows. For many, `filter` is quicker."""
        starts = self.bounds[rows]
        lengths = self.bounds[rows + 1] - starts
        bounds = bounds_of(lengths)
        shifts = starts - bounds[:-1].astype(np.int64)
        places = np.repeat(shifts, lengths) + np.arange(bounds[-1])
        return RaggedRows(self.columns.take(rows, axis=1), bounds, self.values.take(places))

    def filter(self, keep: Flags) -> "RaggedRows":
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        lengths = np.diff(self.bounds)
        values = self.values[np.repeat(keep, lengths)]
        return RaggedRows(self.columns.take(rows, axis=1), bounds_of(lengths[rows]), values)

    def split(self, size: int) -> Iterator["RaggedRows"]:
        """Parts of `size` bytes, give or take a row. Appending rows changes only the last part."""
        sizes = self.sizes()
        part_of_row = (sizes.cumsum() - sizes) // size
        starts = np.flatnonzero(np.diff(part_of_row, prepend=-1)).tolist()
        return itertools.starmap(self.slice, itertools.pairwise([*starts, len(sizes)]))

    def values_of(self, row: int) -> NDArray[Any]:
        return self.values[self.bounds[row] : self.bounds[row + 1]]

    def values_at(self, place: int) -> NDArray[Any]:
        """One value of each row, or 0 for a row that is too short."""
        places = self.bounds[:-1] + place
        is_inside = places < self.bounds[1:]
        found = np.zeros(self.row_count, self.values.dtype)
        found[is_inside] = self.values.take(places[is_inside])
        return found

    def text(self, row: int) -> str:
        return self.values_of(row).tobytes().decode(errors="replace")


def post_keys(authors: Numbers, ids: Numbers) -> Numbers:
    """One hash for each post. A plain XOR would give 0 for all posts whose id is their author's."""
    return authors * np.uint32(0x9E3779B1) ^ ids


def originals_of(posts: RaggedRows) -> NDArray[np.uint64]:
    """The hash of each repost's original, and 0 for any other post."""
    return np.where(_are_reposts(posts), paired(posts.values_at(1), posts.values_at(2)), np.uint64(0))


def with_only_terms(posts: RaggedRows) -> RaggedRows:
    are_reposts = _are_reposts(posts)
    if not are_reposts.any():
        return posts
    leading = posts.bounds[:-1][are_reposts, None] + np.arange(REPOST_VALUES)
    lengths = np.diff(posts.bounds) - REPOST_VALUES * are_reposts
    return RaggedRows(posts.columns, bounds_of(lengths), np.delete(posts.values, leading.ravel()))


def _are_reposts(posts: RaggedRows) -> Flags:
    return np.asarray((posts.values_at(0) == REPOST_MARK) & (np.diff(posts.bounds) >= REPOST_VALUES))


def is_expired(rows: RaggedRows, before: float) -> Flags:
    """Whether each post or example came from a live feed before a time."""
    received = rows.columns[RECEIVED]
    expired: Flags = (received > 0) & (received < before)
    return expired


def bounds_of(lengths: NDArray[Any]) -> Numbers:
    return np.cumulative_sum(lengths, dtype=np.uint32, include_initial=True)
