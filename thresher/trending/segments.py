"""The sealed segments and sketches of one partition, and which of them are yet to be stored or published."""

from collections.abc import Iterable, Iterator

import msgspec

from thresher.records.trends import Segment, Table
from thresher.state.store import Store
from thresher.trending.rows import TIME, RaggedRows

_PREFIX = b"trends:"


class SegmentIndex(msgspec.Struct):
    """What a segment store holds. It is stored with the trend state's metadata."""

    segments: dict[str, Segment] = msgspec.field(default_factory=dict, name="pieces")  # oldest first
    unpublished: set[str] = set()  # may name more than has changed, never less
    last_number: int = msgspec.field(default=0, name="made")


class SegmentStore:
    """A write-back cache of named values in the processor's store."""

    def __init__(self, store: Store, index: SegmentIndex) -> None:
        self.index = index
        self._store = store
        self._values: dict[str, bytes | None] = {}
        self._dirty: set[str] = set()

    def get(self, name: str) -> bytes | None:
        if name not in self._values:
            self._values[name] = self._store.get(_PREFIX + name.encode())
        return self._values[name]

    def put(self, name: str, value: bytes | None) -> None:
        """Set a value or, with None, remove it."""
        self._values[name] = value
        self._dirty.add(name)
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
        for rows in parts:
            self.index.last_number += 1
            self.replace(f"{table}.{self.index.last_number}", table, rows)

    def replace(self, name: str, table: Table, rows: RaggedRows) -> None:
        if rows.row_count:
            self.index.segments[name] = describe(name, table, rows)
            self.put(name, rows.to_bytes())
        else:
            self.remove(name)

    def remove(self, name: str) -> None:
        self.index.segments.pop(name, None)
        self.put(name, None)

    def take_unpublished(self) -> Iterator[tuple[str, bytes | None]]:
        """The values that the topic lacks. From here on they count as published."""
        names = sorted(self.index.unpublished)
        self.index.unpublished = set()
        return ((name, self.get(name)) for name in names)

    def flush(self) -> None:
        for name in self._dirty:
            self._store.put(_PREFIX + name.encode(), self._values[name])
        self._values = {name: value for name, value in self._values.items() if value is not None}
        self._dirty = set()


def describe(name: str, table: Table, rows: RaggedRows) -> Segment:
    if table == "spellings":
        return Segment(name, table, rows.size, first=0, last=0)
    times = rows.columns[TIME]
    return Segment(name, table, rows.size, first=int(times.min()), last=int(times.max()))
