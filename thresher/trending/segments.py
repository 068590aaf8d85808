"""One partition's trend state as named values, and which of them the store and the topic have yet to see."""

from collections.abc import Iterable, Iterator

import msgspec

from thresher.records.trends import Piece, Table
from thresher.state.store import Store
from thresher.trending.rows import TIME, Rows

_PREFIX = b"trends:"


class Ledger(msgspec.Struct):
    """What a shelf holds. It is stored with the counter's own state."""

    pieces: dict[str, Piece] = {}  # in the order in which they were made
    unpublished: set[str] = set()  # may name more than has changed, never less
    made: int = 0


class SegmentStore:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store, self.ledger = store, ledger
        self._values: dict[str, bytes | None] = {}
        self._unstored: set[str] = set()

    def get(self, name: str) -> bytes | None:
        if name not in self._values:
            self._values[name] = self._store.get(_PREFIX + name.encode())
        return self._values[name]

    def put(self, name: str, value: bytes | None) -> None:
        """Set a value or, with None, remove it."""
        self._values[name] = value
        self._unstored.add(name)
        self.ledger.unpublished.add(name)

    def rows(self, piece: Piece) -> Rows:
        return Rows.from_bytes(piece.table, self.get(piece.name))

    def pieces(self, *tables: Table) -> list[Piece]:
        return [piece for piece in self.ledger.pieces.values() if piece.table in tables]

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.ledger.pieces.values())

    def take(self, table: Table) -> list[Rows]:
        """Remove a whole table, and give its pieces after an empty one."""
        parts = [Rows.empty(table)]
        for piece in self.pieces(table):
            parts.append(self.rows(piece))
            self.remove(piece.name)
        return parts

    def add(self, table: Table, parts: Iterable[Rows]) -> None:
        for rows in parts:
            self.ledger.made += 1
            self.replace(f"{table}.{self.ledger.made}", table, rows)

    def replace(self, name: str, table: Table, rows: Rows) -> None:
        if rows.columns.size:
            self.ledger.pieces[name] = describe(name, table, rows)
            self.put(name, rows.to_bytes())
        else:
            self.remove(name)

    def remove(self, name: str) -> None:
        self.ledger.pieces.pop(name, None)
        self.put(name, None)

    def news(self) -> Iterator[tuple[str, bytes | None]]:
        """What the topic lacks, which from here on it is taken to have."""
        names, self.ledger.unpublished = sorted(self.ledger.unpublished), set()
        return ((name, self.get(name)) for name in names)

    def flush(self) -> None:
        for name in self._unstored:
            self._store.put(_PREFIX + name.encode(), self._values[name])
        self._values = {name: value for name, value in self._values.items() if value is not None}
        self._unstored = set()


def describe(name: str, table: Table, rows: Rows) -> Piece:
    if table == "spellings":
        return Piece(name, table, rows.size, 0, 0)
    return Piece(name, table, rows.size, int(rows.columns[TIME].min()), int(rows.columns[TIME].max()))
