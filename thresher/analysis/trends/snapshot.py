"""The trend state of all partitions together, as the view holds it at one moment."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec
import numpy as np

from thresher.analysis.trends.lookup import Lookup
from thresher.errors import BadCall, ThresherError
from thresher.records.public import iso_time
from thresher.records.trends import FORMAT, ITEMS, MANIFEST, Bucket, Manifest, Piece, Table, record_key
from thresher.records.verdicts import Kind
from thresher.state.arrays import Numbers
from thresher.trending import clock, countmin
from thresher.trending.rows import TERM, TIME, Rows
from thresher.view import View
from thresher.view.trends import SPAMMERS_TABLE, TRENDS_TABLE


class TrendSnapshot:
    def __init__(self, view: View, kind: Kind) -> None:
        self._view, self.kind = view, kind
        prefix = record_key(kind, 0, MANIFEST)[:-1]
        found = view.db.execute("SELECT key, value FROM trends WHERE key > ? AND key < ?", (prefix, prefix + b"~"))
        self.manifests = {int(key[len(prefix) :]): msgspec.msgpack.decode(value, type=Manifest) for key, value in found}
        if others := {manifest.format for manifest in self.manifests.values()} - {FORMAT}:
            raise ThresherError(f"this data has trend format {max(others)}; this thresher reads {FORMAT}")
        fringe = np.sort(np.array([stamp for each in self.manifests.values() for stamp in each.fringe], np.uint64))
        self.span = clock.span(fringe) if len(fringe) else None
        self.untimed = sum(manifest.untimed for manifest in self.manifests.values())

    def why_empty(self) -> str:
        """What to say when there is no span."""
        if self.untimed:
            return f"None of the {self.untimed:,} {ITEMS[self.kind]} has a time, so there are no trends."
        if not self._view.settings.trends:
            return "Nothing has been counted: the setting `trends` is off."
        return f"No {ITEMS[self.kind]} have been counted for trends yet."

    def extent(self) -> str:
        """What to say when there is one, and a question has missed it."""
        first, last = map(iso_time, self.span or ())
        return f"The data runs from {first} to {last}."

    def pieces(self, table: Table, first: int = 0, last: int = 0) -> list[tuple[int, Piece]]:
        """Those that reach into a span of time, each with its partition."""
        return [
            (partition, piece)
            for partition, manifest in self.manifests.items()
            for piece in manifest.pieces
            if piece.table == table and piece.first <= last and piece.last >= first
        ]

    def last_time(self, until: int) -> int:
        """Of the posts up to a time, or 0."""
        last = 0
        for partition, piece in sorted(self.pieces("posts", 0, until), key=lambda place: -place[1].last):
            if piece.last > last:
                times = self.rows(partition, piece).columns[TIME]
                last = int(times[times <= until].max(initial=last))
        return last

    def value(self, partition: int, name: str) -> bytes | None:
        key = record_key(self.kind, partition, name)
        if (row := self._view.db.execute("SELECT rowid FROM trends WHERE key = ?", (key,)).get) is None:
            return None
        with closing(self._view.db.blob_open("main", "trends", "value", row, False)) as blob:  # SELECT copies twice
            return blob.read()

    def rows(self, partition: int, piece: Piece) -> Rows:
        return Rows.from_bytes(piece.table, self.value(partition, piece.name))

    def sketches(self, first: int, last: int) -> Iterator[tuple[int, Bucket, Numbers]]:
        """The thinned buckets that reach into a span of time, each with its partition and its count-min."""
        for partition, manifest in self.manifests.items():
            for bucket in manifest.buckets:
                if bucket.first <= last and bucket.last >= first and (data := self.value(partition, bucket.name)):
                    yield partition, bucket, countmin.from_bytes(data)

    def spammers(self, *, judged: bool = True) -> Numbers:
        """The authors who are judged spam, or else those who are judged normal with some doubt."""
        query = "SELECT coalesce(group_concat(hash), '') FROM spammers WHERE kind = ? AND is_spam = ?"
        return np.fromstring(self._view.db.execute(query, (self.kind, judged)).get, np.uint32, sep=",")

    def spellings(self, terms: Numbers) -> dict[int, Counter[str]]:
        """The ways in which terms were written. One that no two authors have used has none."""
        found: dict[int, Counter[str]] = defaultdict(Counter)
        wanted = Lookup(terms)
        for place in self.pieces("spellings") if len(terms) else ():
            rows = self.rows(*place)
            for row in wanted.within(rows.columns[TERM])[0].tolist():
                found[int(rows.columns[TERM, row])][rows.text(row)] += 1
        return found


def kinds(view: View) -> list[Kind]:
    """Whose terms have been counted: users', hosts', both or neither. Data with no times comes last, if at all."""
    view.catch_up(TRENDS_TABLE)
    each = [TrendSnapshot(view, kind) for kind in ITEMS]
    return [held.kind for held in each if held.span] or [held.kind for held in each if held.untimed]


@contextmanager
def holdings(view: View, kind: Kind | None) -> Iterator[TrendSnapshot]:
    """Up to date, and unchanged by any writer until the block ends."""
    if kind is not None and kind not in ITEMS:
        raise BadCall(f"the kind is user or host, not {kind!r}")
    view.catch_up(TRENDS_TABLE, SPAMMERS_TABLE)
    kind = kind or next(iter(kinds(view)), "user")
    with view.db:
        yield TrendSnapshot(view, kind)


def latest(view: View, kind: Kind | None = None) -> int | None:
    """The data's latest credible time, if it has any times."""
    with holdings(view, kind) as held:
        return held.span[1] if held.span else None
