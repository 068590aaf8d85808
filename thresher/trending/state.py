"""One partition's trend state. Rows gather in an open segment, which is sealed when full.

All of that happens at fixed amounts of input, so the state does not depend on where batches begin and end.
"""

from collections.abc import Callable

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.errors import ThresherError
from thresher.records.trends import FORMAT, TABLES, Bucket, Table
from thresher.state.arrays import Flags, paired
from thresher.state.store import Store
from thresher.trending import clock
from thresher.trending.extraction import TermBatch
from thresher.trending.heavy_hitters import HeavyHitters
from thresher.trending.rows import AUTHOR, ID, RECEIVED, TIME, RaggedRows
from thresher.trending.segments import SegmentIndex, SegmentStore
from thresher.trending.thinning import SEGMENT_BYTES, thin

_METADATA, _HEAVY, _OPEN = b"trends", b"trends.heavy", b"trends.open."  # in the store
_DELETES_KEPT = 4096

_Choice = Callable[[RaggedRows], Flags]


class _TrendMetadata(msgspec.Struct):
    format: int = FORMAT
    index: SegmentIndex = msgspec.field(default_factory=SegmentIndex, name="ledger")
    buckets: list[Bucket] = []
    filled: int = 0  # bytes of posts that have gone into the open run
    deleted: list[int] = []  # the author and id of the posts that were deleted last, which may yet arrive
    untimed: int = 0


class TrendState:
    def __init__(self, store: Store, budget: int, *, counts_pages: bool) -> None:
        self._store, self._counts_pages = store, counts_pages
        self._budget, self._open_bytes = budget, min(SEGMENT_BYTES, budget // 32)
        self._heavy_bytes = 1 << ((budget // 16).bit_length() - 1)  # rounded down to a power of two
        self.metadata = (
            msgspec.msgpack.decode(stored, type=_TrendMetadata)
            if (stored := store.get(_METADATA))
            else _TrendMetadata()
        )
        if self.metadata.format != FORMAT:
            raise ThresherError(f"{store.path} has trend format {self.metadata.format}; this thresher reads {FORMAT}")
        self.segments = SegmentStore(store, self.metadata.index)
        self._heavy = HeavyHitters(store.get(_HEAVY) or bytes(self._heavy_bytes))
        self._open = {name: [RaggedRows.from_bytes(name, store.get(_OPEN + name.encode()))] for name in TABLES}
        self._erased = 0  # how many of `deleted` have been looked for on the segments

    def add(self, batch: TermBatch) -> None:
        ends, start = batch.posts.sizes().cumsum(), 0
        while start < len(ends):
            spent = int(ends[start - 1]) if start else 0
            stop = min(int(ends.searchsorted(spent + self._open_bytes - self.metadata.filled)) + 1, len(ends))
            part = batch if stop - start == len(ends) else batch.slice(start, stop)
            writings = part.examples_and_spellings(self._heavy.count(part.posts), every_example=self._counts_pages)
            for table, rows in zip(TABLES, (part.posts, *writings), strict=True):
                self._open[table].append(rows)
            self.metadata.filled, start = self.metadata.filled + int(ends[stop - 1]) - spent, stop
            if self.metadata.filled >= self._open_bytes:
                self._seal()

    def _seal(self) -> None:
        for table, rows in self.open_segment().items():
            self.segments.add(table, rows.split(SEGMENT_BYTES + 4096))
            self._open[table] = [RaggedRows.empty(table)]
        self.metadata.filled, self.metadata.deleted = 0, self.metadata.deleted[-_DELETES_KEPT:]
        self._erased = len(self.metadata.deleted)
        sketches = sum(len(self.segments.get(bucket.name) or b"") for bucket in self.metadata.buckets)
        if self.segments.size + sketches + self._heavy_bytes > self._budget and len(stamps := self.stamps()):
            self.metadata.buckets = thin(self.segments, self.metadata.buckets, clock.span(stamps)[1], self._budget)
            self._heavy = HeavyHitters.of_size(self._heavy_bytes)  # so that a term which lost its spelling regains it

    def open_segment(self) -> dict[Table, RaggedRows]:
        """The rows that are not on the segments yet. By now every deletion has taken effect, here and there."""
        if self.metadata.deleted:
            deleted = np.array(self.metadata.deleted, np.uint64)
            self._erase_open("examples", _among(deleted))
            if self._erased < len(deleted):
                self._erase("examples", _among(deleted[self._erased :]))
            self._erased = len(deleted)
        self._open = {table: [RaggedRows.concatenate(parts)] for table, parts in self._open.items()}
        return {table: parts[0] for table, parts in self._open.items()}

    def stamps(self) -> clock.Stamps:
        """The times of all posts. A post's time is by its author's clock, while each page's stands for itself."""
        posts = [*map(self.segments.rows, self.segments.listed("posts")), *self._open["posts"]]
        source = ID if self._counts_pages else AUTHOR
        times, sources = (np.concatenate([rows.columns[column] for rows in posts]) for column in (TIME, source))
        return clock.stamps(times, sources)

    def delete(self, author: int, id: int) -> None:
        """Deletions are gathered, so that one look through the examples serves many."""
        self.metadata.deleted.append(author << 32 | id)
        if len(self.metadata.deleted) == 2 * _DELETES_KEPT:
            self._seal()

    def forget(self, authors: NDArray[np.uint32]) -> None:
        self._erase("posts", lambda rows: np.isin(rows.columns[AUTHOR], authors))
        self._erase("examples", lambda rows: np.isin(rows.columns[AUTHOR], authors))

    def expire(self, before: float) -> None:
        self._erase("examples", lambda rows: (rows.columns[RECEIVED] > 0) & (rows.columns[RECEIVED] < before))

    def _erase(self, table: Table, goes: _Choice) -> None:
        self._erase_open(table, goes)
        for segment in self.segments.listed(table):
            if (going := goes(rows := self.segments.rows(segment))).any():
                self.segments.replace(segment.name, table, rows.filter(~going))

    def _erase_open(self, table: Table, goes: _Choice) -> None:
        rows = RaggedRows.concatenate(self._open[table])
        self._open[table] = [rows.filter(~goes(rows))]

    def flush(self) -> None:
        for table, rows in self.open_segment().items():
            self._store.put(_OPEN + table.encode(), rows.to_bytes())
        self.segments.flush()
        self._store.put(_HEAVY, self._heavy.to_bytes())
        self._store.put(_METADATA, msgspec.msgpack.encode(self.metadata))


def _among(posts: NDArray[np.uint64]) -> _Choice:
    return lambda rows: np.isin(paired(rows.columns[AUTHOR], rows.columns[ID]), posts, kind="sort")
