"""The records that were set aside, and the running totals of each part."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from thresher.records.reports import Counters, Reject
from thresher.records.topics import COUNTERS, REJECTS
from thresher.view import View, keyed_table

REJECTS_TABLE = keyed_table("rejects", REJECTS)
COUNTERS_TABLE = keyed_table("tallies", COUNTERS)


def rejects(view: View) -> Iterator[Reject]:
    view.catch_up(REJECTS_TABLE)
    for (value,) in view.db.execute("SELECT value FROM rejects ORDER BY rowid"):
        yield msgspec.msgpack.decode(value, type=Reject)


def reject_count(view: View) -> int:
    view.catch_up(REJECTS_TABLE)
    return int(view.db.execute("SELECT count(*) FROM rejects").get)


def counters(view: View) -> list[Counters]:
    view.catch_up(COUNTERS_TABLE)
    return [msgspec.msgpack.decode(value, type=Counters) for (value,) in view.db.execute("SELECT value FROM tallies")]


def totals(view: View) -> dict[str, Counter[str]]:
    """Each part's counts, summed over its partitions or processes."""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for each in counters(view):
        sums[each.part].update(each.counts)
    return sums
