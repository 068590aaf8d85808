"""One run of the crawler: it applies the log to the frontier, hands over what was fetched, and decides when to stop."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from thresher.crawler.exchange import Incoming, Outgoing
from thresher.crawler.frontier.index import Index
from thresher.crawler.frontier.priority import Host
from thresher.crawler.scheduler import Scheduler
from thresher.crawler.spider import Spider
from thresher.log import Log
from thresher.records.reports import Counters
from thresher.records.topics import PAGES, URLS, Message
from thresher.stream.router import close_messages

TICK_SECONDS = 0.1
HORIZON_SECONDS = 120  # a run ends rather than wait longer than this, past its own delay, for any host
_STALE_SECONDS = 5  # with nothing from the log for this long, our partitions may have gone to another crawler
_REPORT_SECONDS = 1
_BACKLOG_RECORDS = 500  # a larger batch means that more is waiting, so the next is read at once
_CLOSES_AT_ONCE = 1000

FINISHED = "nothing is left to fetch"
INTERRUPTED = "it was interrupted"


class Progress(NamedTuple):
    pages: int  # in this run
    rate: float  # pages a second, lately
    queued: int
    parked_hosts: int
    parked_urls: int


class Crawl:
    def __init__(
        self,
        spider: Spider,
        scheduler: Scheduler,
        index: Index,
        log: Log,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._spider = spider
        self._scheduler = scheduler
        self._on_progress = on_progress
        self._frontier = spider.frontier
        self._hosts = spider.frontier.hosts
        self._settings = spider.frontier.settings
        self._index = index
        self._page_partitions = log.partitions(PAGES)
        self._has_peers = log.is_shared
        self._started = time.time()
        self._reported = 0.0  # so the first step commits a heartbeat, before anything is fetched
        self._closing: list[Host] = []  # whose `close` is on its way to the log
        self._last_write = 0.0  # when we last sent something to be judged
        self._recent = deque([(self._started, 0)], maxlen=6)  # times and page counts, for the rate
        self._is_last_step = False
        self.reason: str | None = None  # why the run is stopping

    def stop(self, reason: str) -> None:
        if self.reason is None or reason == INTERRUPTED:
            self.reason = reason
            self._scheduler.open_until = 0
            self._spider.abandon()

    async def step(self, incoming: Incoming) -> Outgoing | None:
        """Apply what the log gave, let the crawl run for a tick, and return what it found. None ends the run."""
        self._apply(incoming)
        if self._is_last_step:
            self._frontier.commit(time.time())
            return None
        self._check_limits()
        if self.reason is None and self._reported:
            self._scheduler.open_until = time.time() + _STALE_SECONDS
            self._scheduler.wake()
        has_backlog = any(len(batch.records) > _BACKLOG_RECORDS for _, batch in incoming.batches)
        if self._reported and not has_backlog:
            await self._tick()
        return self._outgoing(incoming)

    def _apply(self, incoming: Incoming) -> None:
        for topic, batch in incoming.batches:
            self._index.apply(topic, batch)
        self._index.release_judged(incoming.judged)
        gained = incoming.active - self._hosts.active.keys()
        self._hosts.activate(incoming.active, self._last_fetch_by_others())
        for partition in gained:
            self._spider.revisits.queue_due(partition)
        if incoming.sent:
            self._hosts.mark_closed(self._closing)
            self._closing = []

    def _last_fetch_by_others(self) -> float:
        """The latest time at which another crawler, or a killed run, can have fetched from the hosts that we gain."""
        last_alive = self._frontier.last_alive
        was_deleted = not last_alive and any(totals["fetches"] for totals in self._hosts.totals.values())
        if self._has_peers or was_deleted:
            return time.time()
        return min(time.time(), last_alive + _REPORT_SECONDS + _STALE_SECONDS)

    def _check_limits(self) -> None:
        settings = self._settings
        if 0 < settings.max_pages <= self._spider.counts["pages"]:
            self.stop(f"it reached its limit of {settings.max_pages:,} pages (--max-pages)")
        elif 0 < settings.max_time <= time.time() - self._started:
            self.stop(f"it reached its limit of {settings.max_time:g} s (--max-time)")

    async def _tick(self) -> None:
        """Gather responses for a tick. With a very short delay, stop early once every host waits for the log."""
        if self._settings.delay >= TICK_SECONDS:
            await asyncio.sleep(TICK_SECONDS)
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS):
                while not (self._scheduler.starved.is_set() and self._spider.outbox.messages):
                    self._scheduler.starved.clear()
                    await self._scheduler.starved.wait()
        self._scheduler.starved.clear()

    def _outgoing(self, incoming: Incoming) -> Outgoing:
        now = time.time()
        messages, captures = self._spider.outbox.take()
        messages += self._index.urls.take_tombstones()
        if not self._closing and self._hosts.active:
            self._closing = self._hosts.due_to_close(_CLOSES_AT_ONCE)
            messages += close_messages("host", [host.name for host in self._closing], self._page_partitions)
        if messages:
            self._last_write = now
        unjudged = self._last_write > incoming.judged or self._hosts.awaits_verdicts()
        quiet = incoming.sent and not messages and not self._spider.in_flight
        idle = quiet and not unjudged and self.reason is None and self._has_nothing_due(now)
        if idle and incoming.all_idle:
            self.stop(FINISHED)
        may_close_more = self._hosts.active and any(topic == URLS for topic, _ in incoming.batches)
        self._is_last_step = self.reason is not None and quiet and not may_close_more
        if self._is_last_step or now - self._reported >= _REPORT_SECONDS:
            self._frontier.commit(now)
            messages += self._report(now)
        return Outgoing(messages, captures, now if unjudged else None, idle)

    def _has_nothing_due(self, now: float) -> bool:
        due = self._hosts.next_due()
        has_leases = any(host.part in self._hosts.active for host in self._hosts.leased.values())
        horizon = max(now + self._settings.delay + HORIZON_SECONDS, self._frontier.leases.held_until)
        return not has_leases and (due is None or due > horizon)

    def _report(self, now: float) -> list[Message]:
        """Show the progress, and return each partition's counters for `status`."""
        self._reported = now
        self._recent.append((now, self._spider.counts["pages"]))
        progress = self.progress()
        self._on_progress(progress)
        partitions = self._hosts.active
        running = float(not self._is_last_step)
        gauges = {"running": running, "rate": running * progress.rate / max(1, len(partitions))}
        return [
            Counters("crawl", str(partition), now, {**self._hosts.totals[partition], **gauges}).message()
            for partition in partitions
        ]

    def progress(self) -> Progress:
        start, pages_at_start = self._recent[0]
        end, pages_at_end = self._recent[-1]
        rate = (pages_at_end - pages_at_start) / (end - start) if end > start else 0
        totals = sum((self._hosts.totals[partition] for partition in self._hosts.active), Counter[str]())
        pages = self._spider.counts["pages"]
        return Progress(pages, rate, totals["queued"], totals["parked_hosts"], totals["parked_urls"])
