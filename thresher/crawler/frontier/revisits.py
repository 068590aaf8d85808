"""What `--revisit` fetches again, and in which order."""

import time

from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import Entry, Stage, State
from thresher.records.urls import Copy
from thresher.settings import Settings
from thresher.text.durations import DAY

MAX_PACE = 3  # each step halves the age at which a URL is due
_DEAD_LINK_AGES = 4  # few ever come alive
_TRUST_SECONDS = 30 * DAY  # for which a sitemap's date can spare a page its visit
_DATE_SECONDS = 2 * DAY  # that a date with no time may stand for, in any time zone

_IS_OUTDATED = "changed > fetched"
_STAGE = f"iif(sitemap, {Stage.SITEMAP_AGAIN}, iif({_IS_OUTDATED}, {Stage.NEWS}, {Stage.PAGE_AGAIN}))"


def next_pace(last: Copy, *, has_changed: bool) -> int:
    return min(last.pace + 1, MAX_PACE) if has_changed else max(last.pace - 1, 0)


def copy_to_compare(entry: Entry, settings: Settings) -> Copy | None:
    """The last version of a URL, if a visit that finds the same need publish nothing.

    Under `page_retention_days` a page is published again in good time, or it would leave the export.
    """
    copy = entry.last_copy()
    if not (copy and copy.digest):
        return None
    is_expiring = 0 < settings.page_retention_days * DAY / 2 < time.time() - copy.published
    return None if is_expiring and not entry.sitemap else copy


class Revisits:
    """`age` is None in a run that only finishes what an earlier revisit queued."""

    def __init__(self, frontier: Frontier, age: float | None) -> None:
        self._frontier = frontier
        self._age = age
        self._started = time.time()
        if age is not None:
            frontier.robots.expire_before(self._started - age)

    def queue_due(self, partition: int) -> None:
        """Queue again a partition's skipped URLs and parked revisits, and those that are old enough or have changed."""
        if self._age is None:
            return
        in_partition = f"host IN (SELECT name FROM hosts WHERE part = {partition})"
        self._frontier.requeue(f"state = {State.SKIPPED} AND {in_partition}")
        self._frontier.requeue(f"state = {State.PARKED} AND copy IS NOT NULL AND {in_partition}")
        age = f"?2 * iif(copy IS NULL AND status = 404, {_DEAD_LINK_AGES}, 1) / (1 << pace)"
        is_due = f"(fetched <= ?1 - {age} OR (fetched <= ?1 AND {_IS_OUTDATED}))"
        for name in self._queue_again(f"{is_due} AND {in_partition}", self._started, float(self._age)):
            self._frontier.traps.give_new_chance(name)
            self._frontier.requeue_host(name, State.THINNED)

    def queue_changed(self, entries: list[int]) -> None:
        """Of the URLs with these ids, those that a sitemap or a feed has just shown to be out of date go first."""
        for id in entries if self._age is not None else ():
            is_outdated = f"id = ?1 AND fetched <= ?2 AND {_IS_OUTDATED}"
            self._queue_again(is_outdated, id, self._started)
            promote = f"UPDATE urls SET stage = {_STAGE} WHERE {is_outdated} AND state = {State.QUEUED}"
            self._frontier.tables.db.execute(promote, (id, self._started))

    def _queue_again(self, clause: str, *values: float) -> list[str]:
        """Returns the hosts of the URLs."""
        changes = f"visit = visit + 1, stage = {_STAGE}, turn = {MAX_PACE} - pace"
        return self._frontier.requeue(f"state >= {State.DONE} AND {clause}", *values, revisit=changes)

    def is_vouched_for(self, entry: Entry, copy: Copy) -> bool:
        """Whether its sitemap spares a page this visit. One that has validators is asked, since that costs little."""
        if self._age == 0 or not (entry.listed_in and entry.depth and entry.fetched):
            return False
        if entry.stage != Stage.PAGE_AGAIN or copy.pace or copy.etag or copy.last_modified:
            return False
        is_date_alone = entry.lastmod % DAY == 0
        modified = entry.lastmod + (_DATE_SECONDS if is_date_alone else 0)
        if entry.fetched < max(modified, entry.changed, time.time() - _TRUST_SECONDS):
            return False
        sitemap = self._frontier.tables.urls.get(entry.listed_in)
        if not (sitemap and sitemap.state == State.DONE and sitemap.status in (200, 304)):
            return False
        return (sitemap.fetched or 0) > entry.fetched
