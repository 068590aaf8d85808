"""The trend state of all partitions together, as the view holds it at one moment."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

import msgspec
import numpy as np

from thresher.analysis.trends.coverage import Coverage, coverage_of
from thresher.analysis.trends.lookup import Lookup
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import (
    EVERYONE,
    ITEMS,
    MANIFEST,
    Bucket,
    Manifest,
    Segment,
    Table,
    check_format,
    record_key,
)
from thresher.records.verdicts import Kind
from thresher.state.arrays import Numbers
from thresher.trending import clock, countmin
from thresher.trending.rows import AUTHOR, TERM, TIME, RaggedRows
from thresher.view import View
from thresher.view.trends import SPAMMERS_TABLE, TRENDS_TABLE

_PAIR = re.compile("[^#＃].")


class TrendSnapshot:
    def __init__(self, view: View, kind: Kind) -> None:
        self.kind = kind
        self._view = view
        self.manifests = _read_manifests(view, kind)
        stamps = sorted(stamp for manifest in self.manifests.values() for stamp in manifest.boundary_stamps)
        self.span = clock.extent(np.array(stamps, np.uint64), time.time()) if stamps else None
        self.untimed = sum(manifest.untimed for manifest in self.manifests.values())

    def why_empty(self) -> str:
        """The note for data without any credible time."""
        if self.untimed:
            return f"None of the {self.untimed:,} {ITEMS[self.kind]} has a time, so there are no trends."
        if not self._view.settings.trends:
            return "Nothing has been counted: the setting `trends` is off."
        return f"No {ITEMS[self.kind]} have been counted for trends yet."

    @cached_property
    def coverage(self) -> Coverage | None:
        """None for data without any credible time."""
        if not self.span:
            return None
        outside = [RaggedRows.empty("posts").columns[[TIME, AUTHOR]]]
        for partition, segment in self.listed("posts", 0, EVERYONE):
            if segment.first < self.span.first or segment.last > self.span.last:
                columns = self.rows(partition, segment).columns[[TIME, AUTHOR]]
                outside.append(columns[:, (columns[0] < self.span.first) | (columns[0] > self.span.last)])
        times, authors = np.concatenate(outside, axis=1)
        order = times.argsort()
        return coverage_of(self.span, times[order].astype(np.int64), authors[order])

    def extent(self) -> str:
        """The note for a question that has missed the data."""
        if not self.coverage:
            return ""
        return f"The data runs from {iso_time(self.coverage.first)} to {iso_time(self.coverage.last)}."

    def listed(self, table: Table, first: int = 0, last: int = 0) -> list[tuple[int, Segment]]:
        """The segments that reach into a span of time, each with its partition."""
        return [
            (partition, segment)
            for partition, manifest in self.manifests.items()
            for segment in manifest.segments
            if segment.table == table and segment.first <= last and segment.last >= first
        ]

    def last_time(self, until: int) -> int:
        """The time of the last post up to `until`, or 0."""
        last = 0
        for partition, segment in sorted(self.listed("posts", 0, until), key=lambda place: -place[1].last):
            if segment.last > last:
                times = self.rows(partition, segment).columns[TIME]
                last = int(times[times <= until].max(initial=last))
        return last

    def value(self, partition: int, name: str) -> bytes | None:
        key = record_key(self.kind, partition, name)
        if (row := self._view.db.execute("SELECT rowid FROM trends WHERE key = ?", (key,)).get) is None:
            return None
        with closing(self._view.db.blob_open("main", "trends", "value", row, False)) as blob:  # SELECT copies twice
            return blob.read()

    def rows(self, partition: int, segment: Segment) -> RaggedRows:
        return RaggedRows.from_bytes(segment.table, self.value(partition, segment.name))

    def sketches(self, first: int, last: int) -> Iterator[tuple[int, Bucket, Numbers]]:
        """The thinned buckets that reach into a span of time, each with its partition and its count-min."""
        for partition, manifest in self.manifests.items():
            for bucket in manifest.buckets:
                if bucket.first <= last and bucket.last >= first and (data := self.value(partition, bucket.name)):
                    yield partition, bucket, countmin.from_bytes(data)

    @cached_property
    def spammers(self) -> Lookup:
        return self._listed_authors(is_spam=True)

    @cached_property
    def doubtful_authors(self) -> Lookup:
        """Those who are judged normal, but with a score that is rare among people."""
        return self._listed_authors(is_spam=False)

    def _listed_authors(self, *, is_spam: bool) -> Lookup:
        query = "SELECT coalesce(group_concat(hash), '') FROM spammers WHERE kind = ? AND is_spam = ?"
        hashes = self._view.db.execute(query, (self.kind, is_spam)).get
        return Lookup(np.fromstring(hashes, np.uint32, sep=","))

    def spellings(self, terms: Numbers) -> dict[int, Counter[str]]:
        """The stored spellings of some distinct terms. A term without any is left out."""
        found: dict[int, Counter[str]] = defaultdict(Counter)
        wanted = Lookup(terms)
        for place in self.listed("spellings") if len(terms) else ():
            rows = self.rows(*place)
            matches, _ = wanted.within(rows.columns[TERM])
            for row in matches.tolist():
                found[int(rows.columns[TERM, row])][rows.text(row).replace("＃", "#")] += 1
        return dict(found)

    def pairs_with(self, character: str) -> list[int]:
        """The spelt terms of two characters of which this is one, but for hashtags."""
        terms = set()
        for place in self.listed("spellings"):
            rows = self.rows(*place)
            starts = [found.start() for found in re.finditer(re.escape(character.encode()), rows.values.tobytes())]
            holding = (rows.bounds.searchsorted(starts, "right") - 1).tolist()
            terms |= {int(rows.columns[TERM, row]) for row in holding if _PAIR.fullmatch(rows.text(row))}
        return sorted(terms)


def _read_manifests(view: View, kind: Kind) -> dict[int, Manifest]:
    """The manifest of each partition."""
    prefix = record_key(kind, 0, MANIFEST).removesuffix(b"0")
    rows = view.db.execute("SELECT key, value FROM trends WHERE key > ? AND key < ?", (prefix, prefix + b"~"))
    manifests = {int(key.removeprefix(prefix)): msgspec.msgpack.decode(value, type=Manifest) for key, value in rows}
    for manifest in manifests.values():
        check_format(manifest.format, "this data")
    return manifests


def kinds(view: View) -> list[Kind]:
    """Whose terms have been counted: users', hosts', both or neither. Data without times is the last resort."""
    view.catch_up(TRENDS_TABLE)
    snapshots = [TrendSnapshot(view, kind) for kind in ITEMS]
    timed = [snapshot.kind for snapshot in snapshots if snapshot.span]
    return timed or [snapshot.kind for snapshot in snapshots if snapshot.untimed]


@contextmanager
def open_snapshot(view: View, kind: Kind | None) -> Iterator[TrendSnapshot]:
    """A snapshot that is up to date, and that no writer changes until the block ends."""
    if kind is not None and kind not in ITEMS:
        raise BadCall(f"the kind is user or host, not {kind!r}")
    view.catch_up(TRENDS_TABLE, SPAMMERS_TABLE)
    kind = kind or next(iter(kinds(view)), "user")
    with view.db:
        yield TrendSnapshot(view, kind)


def latest(view: View, kind: Kind | None = None) -> int | None:
    """The latest time that several authors agree on, if the data has any times."""
    with open_snapshot(view, kind) as snapshot:
        return snapshot.span.now if snapshot.span else None


def end_of_data(view: View, kind: Kind | None = None) -> int | None:
    """Where a query's range ends by default, if the data has any times. Sparse posts may take it beyond `latest`."""
    with open_snapshot(view, kind) as snapshot:
        return snapshot.coverage.last if snapshot.coverage else None
