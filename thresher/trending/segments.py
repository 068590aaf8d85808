"""The sealed segments and sketches of one partition, and which of them are yet to be stored or published."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.records.trends import TABLES, Segment, Table
from thresher.state.arrays import Numbers, halves, paired
from thresher.state.store import Store
from thresher.trending.rows import AUTHOR, TIME, RaggedRows, originals_of

SEGMENT_BYTES = 512 << 10  # half of what a Kafka broker takes by default
_PREFIX = b"trends:"


class SegmentIndex(msgspec.Struct):
    """What a segment store holds. It is stored with the trend state's metadata."""

    segments: dict[str, Segment] = msgspec.field(default_factory=dict, name="pieces")  # oldest first
    unpublished: set[str] = set()  # may name more than has changed, never less
    last_number: int = msgspec.field(default=0, name="made")


class _SegmentsByHash:
    """Each row's hash, paired with its segment's place among the names, and sorted."""

    def __init__(self, hashes_by_name: Mapping[str, Numbers]) -> None:
        self._names = list(hashes_by_name)
        pairs = (paired(hashes, np.full(len(hashes), place)) for place, hashes in enumerate(hashes_by_name.values()))
        self._pairs = np.sort(np.concatenate([np.empty(0, np.uint64), *pairs]))

    def names_with(self, hashes: Numbers) -> set[str]:
        starts = self._pairs.searchsorted(paired(hashes, np.zeros(len(hashes), int)))
        stops = self._pairs.searchsorted(paired(hashes, np.full(len(hashes), len(self._names))))
        _, places = halves(self._pairs)
        found = (places[start:stop] for start, stop in zip(starts, stops, strict=True))
        return {self._names[place] for place in np.unique(np.concatenate([places[:0], *found]))}


class SegmentStore:
    """A write-back cache of named values in the processor's store."""

    def __init__(self, store: Store, index: SegmentIndex, max_segments: int) -> None:
        self.index = index
        self._store = store
        self._max_segments = max_segments
        self._values: dict[str, bytes | None] = {}
        self._dirty: set[str] = set()
        self._rewritten: set[str] = set()  # the topic has these, but with rows that have since been erased
        self._by_author: _SegmentsByHash | None = None
        self._by_original: _SegmentsByHash | None = None

    def get(self, name: str) -> bytes | None:
        if name not in self._values:
            self._values[name] = self._store.get(_PREFIX + name.encode())
        return self._values[name]

    def put(self, name: str, value: bytes | None) -> None:
        """Set a value or, with None, remove it."""
        self._values[name] = value
        self._dirty.add(name)
        self._rewritten.discard(name)
        self.index.unpublished.add(name)

    def rows(self, segment: Segment) -> RaggedRows:
        return RaggedRows.from_bytes(segment.table, self.get(segment.name))

    def listed(self, *tables: Table) -> list[Segment]:
        return [segment for segment in self.index.segments.values() if segment.table in tables]

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.index.segments.values())

    def take(self, table: Table) -> list[RaggedRows]:
        """Remove a whole table and return its segments. An empty one comes first, so there is always one."""
        parts = [RaggedRows.empty(table)]
        for segment in self.listed(table):
            parts.append(self.rows(segment))
            self.remove(segment.name)
        return parts

    def add(self, table: Table, parts: Iterable[RaggedRows]) -> None:
        self._by_author = self._by_original = None
        for rows in parts:
            name = f"{table}.{self.next_number()}"
            while name in self.index.segments:
                name = f"{table}.{self.next_number()}"
            self._set(name, table, rows)

    def next_number(self) -> int:
        """Numbers go round, so that the topic's keys, and with them its tombstones, are bounded."""
        self.index.last_number = (self.index.last_number + 1) % (2 * self._max_segments)
        return self.index.last_number

    def rewrite(self, segment: Segment, rows: RaggedRows) -> None:
        """Replace a segment with some of its rows."""
        is_in_topic = segment.name in self._rewritten or segment.name not in self.index.unpublished
        self._set(segment.name, segment.table, rows)
        if is_in_topic and rows.row_count:
            self._rewritten.add(segment.name)

    def _set(self, name: str, table: Table, rows: RaggedRows) -> None:
        if rows.row_count:
            self.index.segments[name] = describe(name, table, rows)
            self.put(name, rows.to_bytes())
        else:
            self.remove(name)

    def remove(self, name: str) -> None:
        self.index.segments.pop(name, None)
        self.put(name, None)

    def merge_if_many(self) -> None:
        """Erasure leaves small segments, of which any number would fit the budget."""
        if len(self.index.segments) > self._max_segments:
            for table in TABLES:
                self.add(table, packed(self.take(table)))

    def names_with_authors(self, authors: Numbers) -> set[str]:
        """The segments that may hold posts or examples by some authors."""
        if self._by_author is None:
            segments = self.listed("posts", "examples")
            self._by_author = _SegmentsByHash({each.name: self.rows(each).columns[AUTHOR] for each in segments})
        return self._by_author.names_with(authors)

    def names_with_reposts(self, originals: NDArray[np.uint64]) -> set[str]:
        """The segments that may hold reposts of some posts."""
        if self._by_original is None:
            found = {each.name: originals_of(self.rows(each)) for each in self.listed("posts")}
            self._by_original = _SegmentsByHash({name: own[own > 0].astype(np.uint32) for name, own in found.items()})
        return self._by_original.names_with(originals.astype(np.uint32))

    def take_unpublished(self, *, with_rewrites: bool) -> Iterator[tuple[str, bytes | None]]:
        """The values that the topic lacks. From here on they count as published."""
        if with_rewrites:
            self._rewritten = set()
        names = sorted(self.index.unpublished - self._rewritten)
        self.index.unpublished = set(self._rewritten)
        return ((name, self.get(name)) for name in names)

    def flush(self) -> None:
        for name in self._dirty:
            self._store.put(_PREFIX + name.encode(), self._values[name])
        self._values = {name: value for name, value in self._values.items() if value is not None}
        self._dirty = set()


def packed(parts: Iterable[RaggedRows]) -> Iterator[RaggedRows]:
    """Neighbouring parts of a table, joined for as long as they fit one segment."""
    batch: list[RaggedRows] = []
    for part in parts:
        if batch and sum(rows.size for rows in batch) + part.size > SEGMENT_BYTES:
            yield RaggedRows.concatenate(batch)
            batch = []
        batch.append(part)
    if batch:
        yield RaggedRows.concatenate(batch)


def describe(name: str, table: Table, rows: RaggedRows) -> Segment:
    if table == "spellings":
        return Segment(name, table, rows.size, first=0, last=0)
    times = rows.columns[TIME]
    return Segment(name, table, rows.size, first=int(times.min()), last=int(times.max()))
