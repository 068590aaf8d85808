"""One partition's trend state. Rows gather in an open run, full runs go on the shelf, and a full shelf is thinned.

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
from thresher.trending.digest import Digest
from thresher.trending.heavy import HeavyHitters
from thresher.trending.rows import AUTHOR, ID, RECEIVED, TIME, Rows
from thresher.trending.segments import Ledger, SegmentStore
from thresher.trending.thinning import PIECE_BYTES, thin

_HEAD, _HEAVY, _OPEN = b"trends", b"trends.heavy", b"trends.open."  # in the store
_DELETES_KEPT = 4096

_Choice = Callable[[Rows], Flags]


class _Head(msgspec.Struct):
    format: int = FORMAT
    ledger: Ledger = msgspec.field(default_factory=Ledger)
    buckets: list[Bucket] = []
    filled: int = 0  # bytes of posts that have gone into the open run
    deleted: list[int] = []  # the author and id of the posts that were deleted last, which may yet arrive
    untimed: int = 0


class Archive:
    def __init__(self, store: Store, budget: int, *, of_pages: bool) -> None:
        self._store, self._of_pages = store, of_pages
        self._budget, self._run_bytes = budget, min(PIECE_BYTES, budget // 32)
        self._heavy_bytes = 1 << ((budget // 16).bit_length() - 1)  # rounded down to a power of two
        self.head = msgspec.msgpack.decode(stored, type=_Head) if (stored := store.get(_HEAD)) else _Head()
        if self.head.format != FORMAT:
            raise ThresherError(f"{store.path} has trend format {self.head.format}; this thresher reads {FORMAT}")
        self.shelf = SegmentStore(store, self.head.ledger)
        self._heavy = HeavyHitters(store.get(_HEAVY) or bytes(self._heavy_bytes))
        self._open = {name: [Rows.from_bytes(name, store.get(_OPEN + name.encode()))] for name in TABLES}
        self._erased = 0  # how many of `deleted` have been looked for on the shelf

    def add(self, digest: Digest) -> None:
        ends, start = digest.posts.sizes().cumsum(), 0
        while start < len(ends):
            spent = int(ends[start - 1]) if start else 0
            stop = min(int(ends.searchsorted(spent + self._run_bytes - self.head.filled)) + 1, len(ends))
            part = digest if stop - start == len(ends) else digest.between(start, stop)
            writings = part.writings(self._heavy.count(part.posts), every_example=self._of_pages)
            for table, rows in zip(TABLES, (part.posts, *writings), strict=True):
                self._open[table].append(rows)
            self.head.filled, start = self.head.filled + int(ends[stop - 1]) - spent, stop
            if self.head.filled >= self._run_bytes:
                self._seal()

    def _seal(self) -> None:
        for table, rows in self.open_run().items():
            self.shelf.add(table, rows.cut(PIECE_BYTES + 4096))
            self._open[table] = [Rows.empty(table)]
        self.head.filled, self.head.deleted = 0, self.head.deleted[-_DELETES_KEPT:]
        self._erased = len(self.head.deleted)
        sketches = sum(len(self.shelf.get(bucket.name) or b"") for bucket in self.head.buckets)
        if self.shelf.size + sketches + self._heavy_bytes > self._budget and len(stamps := self.stamps()):
            self.head.buckets = thin(self.shelf, self.head.buckets, clock.span(stamps)[1], self._budget)
            self._heavy = HeavyHitters.of_size(self._heavy_bytes)  # so that a term which lost its spelling regains it

    def open_run(self) -> dict[Table, Rows]:
        """The rows that are not on the shelf yet. By now every deletion has taken effect, here and there."""
        if self.head.deleted:
            deleted = np.array(self.head.deleted, np.uint64)
            self._erase_open("examples", _among(deleted))
            if self._erased < len(deleted):
                self._erase("examples", _among(deleted[self._erased :]))
            self._erased = len(deleted)
        self._open = {table: [Rows.joined(parts)] for table, parts in self._open.items()}
        return {table: parts[0] for table, parts in self._open.items()}

    def stamps(self) -> clock.Stamps:
        """The times of all posts. A post's time is by its author's clock, while each page's stands for itself."""
        posts = [*map(self.shelf.rows, self.shelf.pieces("posts")), *self._open["posts"]]
        source = ID if self._of_pages else AUTHOR
        times, sources = (np.concatenate([rows.columns[column] for rows in posts]) for column in (TIME, source))
        return clock.stamps(times, sources)

    def delete(self, author: int, id: int) -> None:
        """Deletions are gathered, so that one look through the examples serves many."""
        self.head.deleted.append(author << 32 | id)
        if len(self.head.deleted) == 2 * _DELETES_KEPT:
            self._seal()

    def forget(self, authors: NDArray[np.uint32]) -> None:
        self._erase("posts", lambda rows: np.isin(rows.columns[AUTHOR], authors))
        self._erase("examples", lambda rows: np.isin(rows.columns[AUTHOR], authors))

    def expire(self, before: float) -> None:
        self._erase("examples", lambda rows: (rows.columns[RECEIVED] > 0) & (rows.columns[RECEIVED] < before))

    def _erase(self, table: Table, goes: _Choice) -> None:
        self._erase_open(table, goes)
        for piece in self.shelf.pieces(table):
            if (going := goes(rows := self.shelf.rows(piece))).any():
                self.shelf.replace(piece.name, table, rows.where(~going))

    def _erase_open(self, table: Table, goes: _Choice) -> None:
        rows = Rows.joined(self._open[table])
        self._open[table] = [rows.where(~goes(rows))]

    def flush(self) -> None:
        for table, rows in self.open_run().items():
            self._store.put(_OPEN + table.encode(), rows.to_bytes())
        self.shelf.flush()
        self._store.put(_HEAVY, self._heavy.to_bytes())
        self._store.put(_HEAD, msgspec.msgpack.encode(self.head))


def _among(posts: NDArray[np.uint64]) -> _Choice:
    return lambda rows: np.isin(paired(rows.columns[AUTHOR], rows.columns[ID]), posts, kind="sort")
