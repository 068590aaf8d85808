"""One partition's trend state. Rows gather in an open segment, which is sealed when full. A full store is thinned.

All of that happens at fixed amounts of input, so the state does not depend on where batches begin and end.
"""

from collections.abc import Callable, Iterator

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import FORMAT, TABLES, Bucket, Table, check_format
from thresher.state.arrays import Flags, Numbers, among, halves, paired
from thresher.state.store import Store
from thresher.trending import clock
from thresher.trending.extraction import TermBatch
from thresher.trending.heavy_hitters import HeavyHitters
from thresher.trending.rows import AUTHOR, ID, TERM, TIME, RaggedRows, is_expired, originals_of
from thresher.trending.segments import SEGMENT_BYTES, SegmentIndex, SegmentStore
from thresher.trending.term_uses import count_uses, unused_terms
from thresher.trending.thinning import rounded_bucket, thin

_METADATA_KEY = b"trends"
_HEAVY_HITTERS_KEY = b"trends.heavy"
_OPEN_PREFIX = b"trends.open."
_ROW_SLACK = 4096  # an open segment overshoots its size by up to a row
_NO_TERMS = np.empty(0, np.uint32)

_RowTest = Callable[[RaggedRows], Flags]


class _TrendMetadata(msgspec.Struct, omit_defaults=True):
    format: int
    index: SegmentIndex = msgspec.field(default_factory=SegmentIndex, name="ledger")
    buckets: list[Bucket] = []
    filled: int = 0  # bytes of posts that have gone into the open segment
    untimed: int = 0
    expired_before: float = 0  # the text of the live posts that were received before this has expired
    deleted: list[int] = []  # in format 1: the author and id of the posts that were deleted last


class TrendState:
    """Erased rows go at once. The spellings of their terms go when no other post has them, which takes a scan.

    So the terms wait in `_unchecked`, and one scan serves many erasures. A term is checked before a new post with it
    is added, which gives the same state as checking it at once.
    """

    def __init__(self, store: Store, budget: int, *, counts_pages: bool) -> None:
        self._store = store
        self._counts_pages = counts_pages
        self._budget = budget
        self._open_bytes = min(SEGMENT_BYTES, budget // 32)
        self._heavy_bytes = 1 << ((budget // 16).bit_length() - 1)  # rounded down to a power of two
        stored = store.get(_METADATA_KEY)
        self.metadata = msgspec.msgpack.decode(stored, type=_TrendMetadata) if stored else _TrendMetadata(FORMAT)
        check_format(self.metadata.format, str(store.path))
        max_segments = (len(TABLES) + 1) * budget // self._open_bytes
        self.segments = SegmentStore(store, self.metadata.index, max_segments)
        self._heavy = HeavyHitters(store.get(_HEAVY_HITTERS_KEY) or bytes(self._heavy_bytes))
        self._open = {table: [RaggedRows.from_bytes(table, store.get(_open_key(table)))] for table in TABLES}
        self._unchecked = [_NO_TERMS]

    def migrate(self) -> bool:
        """Bring state of format 1 up to date, and say whether it was. Its segments are read as they are."""
        if self.metadata.format == FORMAT:
            return False
        self.metadata.format = FORMAT
        self.delete(np.array(self.metadata.deleted, np.uint64))
        self.metadata.deleted = []
        self._check_all_spellings()
        self._heavy = HeavyHitters.of_size(self._heavy_bytes)  # it counts words that format 1 did not spell
        for place, bucket in enumerate(self.metadata.buckets):
            sketch = self.segments.get(bucket.name)
            self.segments.put(bucket.name, None)
            rounded = rounded_bucket(bucket.first, bucket.last, bucket.limit, bucket.dropped, self.segments)
            self.segments.put(rounded.name, sketch)
            self.metadata.buckets[place] = rounded
        return True

    def add(self, batch: TermBatch) -> None:
        self._check_spellings(only_in=batch.posts)
        offsets = np.cumulative_sum(batch.posts.sizes(), include_initial=True)
        start = 0
        while start < batch.posts.row_count:
            free = self._open_bytes - self.metadata.filled
            stop = int(offsets.searchsorted(offsets[start] + max(free, 1)))
            stop = min(stop, batch.posts.row_count)
            self._append(batch.slice(start, stop))
            self.metadata.filled += int(offsets[stop] - offsets[start])
            if self.metadata.filled >= self._open_bytes:
                self._seal()
            start = stop

    def _append(self, batch: TermBatch) -> None:
        counts = self._heavy.count(batch.posts)
        examples, spellings = batch.examples_and_spellings(counts, every_example=self._counts_pages)
        self._open["posts"].append(batch.posts)
        self._open["examples"].append(examples)
        self._open["spellings"].append(spellings)

    def _seal(self) -> None:
        for table, rows in self.open_segment().items():
            self.segments.add(table, rows.split(SEGMENT_BYTES + _ROW_SLACK))
            self._open[table] = [RaggedRows.empty(table)]
        self.metadata.filled = 0
        sketch_bytes = sum(len(self.segments.get(bucket.name) or b"") for bucket in self.metadata.buckets)
        if self.segments.size + sketch_bytes + self._heavy_bytes > self._budget:
            self._thin()
        self.segments.merge_if_many()

    def _thin(self) -> None:
        now = clock.now_without_wall_clock(self.stamps())
        metadata = self.metadata
        metadata.buckets = thin(self.segments, metadata.buckets, now, self._budget, metadata.expired_before)
        self._heavy = HeavyHitters.of_size(self._heavy_bytes)  # so that a term which lost its spelling regains it

    def open_segment(self) -> dict[Table, RaggedRows]:
        """The rows that are not sealed yet. By now every erasure has taken full effect, in all segments."""
        self._check_spellings()
        return {table: self._open_rows(table) for table in TABLES}

    def _open_rows(self, table: Table) -> RaggedRows:
        rows = RaggedRows.concatenate(self._open[table])
        self._open[table] = [rows]
        return rows

    def _parts(self, table: Table) -> Iterator[RaggedRows]:
        """A whole table, newest segment first."""
        yield self._open_rows(table)
        yield from map(self.segments.rows, reversed(self.segments.listed(table)))

    def stamps(self) -> clock.Stamps:
        """The times of all posts. A post's time is by its author's clock, while each page's stands for itself."""
        parts = list(self._parts("posts"))
        source = ID if self._counts_pages else AUTHOR
        times = np.concatenate([rows.columns[TIME] for rows in parts])
        sources = np.concatenate([rows.columns[source] for rows in parts])
        return clock.stamps(times, sources)

    def delete(self, posts: NDArray[np.uint64]) -> bool:
        """Erase posts, each given as its author paired with its id. Returns whether any was held."""
        authors, _ = halves(posts)
        return self._erase_posts(authors, lambda rows: among(paired(rows.columns[AUTHOR], rows.columns[ID]), posts))

    def forget(self, authors: Numbers) -> bool:
        """Erase all posts of some authors. Returns whether any was held."""
        return self._erase_posts(authors, lambda rows: among(rows.columns[AUTHOR], authors))

    def delete_reposts(self, originals: NDArray[np.uint64]) -> bool:
        """Erase the reposts of some posts. Returns whether any was held. They have no examples."""
        names = self.segments.names_with_reposts(originals)
        return self._erase_counts(lambda rows: among(originals_of(rows), originals), names)

    def expire(self, before: float) -> None:
        """Erase the examples of the live posts received before a time, and the spellings that only they need."""
        self.metadata.expired_before = max(before, self.metadata.expired_before)
        self._erase("examples", lambda rows: is_expired(rows, before))
        if any(is_expired(posts, before).any() for posts in self._parts("posts")):
            self._check_all_spellings()

    def _erase_posts(self, authors: Numbers, is_erased: _RowTest) -> bool:
        names = self.segments.names_with_authors(authors)
        examples = self._erase("examples", is_erased, names)
        return self._erase_counts(is_erased, names) or bool(examples)

    def _erase_counts(self, is_erased: _RowTest, names: set[str]) -> bool:
        erased = self._erase("posts", is_erased, names)
        for posts in erased:
            self._heavy.remove_authors(posts)
            self._unchecked.append(posts.values)
        return bool(erased)

    def _erase(self, table: Table, is_erased: _RowTest, names: set[str] | None = None) -> list[RaggedRows]:
        """Remove rows and return them. With `names`, the other sealed segments are skipped."""
        erased = []
        rows = self._open_rows(table)
        if (matches := is_erased(rows)).any():
            erased.append(rows.take(np.flatnonzero(matches)))
            self._open[table] = [rows.filter(~matches)]
        for segment in self.segments.listed(table):
            if names is None or segment.name in names:
                rows = self.segments.rows(segment)
                if (matches := is_erased(rows)).any():
                    erased.append(rows.take(np.flatnonzero(matches)))
                    self.segments.rewrite(segment, rows.filter(~matches))
        return erased

    def _check_all_spellings(self) -> None:
        self._unchecked += [spellings.columns[TERM] for spellings in self._parts("spellings")]
        self._check_spellings()

    def _check_spellings(self, only_in: RaggedRows | None = None) -> None:
        """Erase what is left of the unchecked terms that no post has. With `only_in`, check only those posts' terms."""
        terms = np.unique(np.concatenate(self._unchecked))
        self._unchecked = [_NO_TERMS]
        if len(terms) and only_in is not None:
            is_due = count_uses(terms, [only_in]) > 0
            self._unchecked = [terms[~is_due]]
            terms = terms[is_due]
        unused = unused_terms(terms, self._parts("posts"), self.metadata.expired_before)
        if len(unused):
            self._erase("spellings", lambda rows: among(rows.columns[TERM], unused))
            self._heavy.remove_terms(unused)

    def flush(self) -> None:
        for table, rows in self.open_segment().items():
            self._store.put(_open_key(table), rows.to_bytes())
        self.segments.flush()
        self._store.put(_HEAVY_HITTERS_KEY, self._heavy.to_bytes())
        self._store.put(_METADATA_KEY, msgspec.msgpack.encode(self.metadata))


def _open_key(table: Table) -> bytes:
    return _OPEN_PREFIX + table.encode()
