"""One run of the crawler: it trades with the log, keeps the frontier up to date, and knows when to stop."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from thresher.crawler.exchange import News, Outgoing
from thresher.crawler.frontier.index import Index
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.tables import State
from thresher.crawler.scheduler import Scheduler
from thresher.crawler.spider import Spider
from thresher.records.reports import Counters
from thresher.records.topics import URLS, Message
from thresher.stream.router import close_messages

TICK_SECONDS = 0.1
HORIZON_SECONDS = 120  # a run ends rather than wait longer than this, past its own delay, for any host
_STALE_SECONDS = 5  # with no word from the log for this long, our partitions may be another's
_REPORT_SECONDS = 1

FINISHED, INTERRUPTED = "nothing is left to fetch", "it was interrupted"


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
        page_partitions: int,
        revisit: float | None,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._spider, self._scheduler, self._on_progress = spider, scheduler, on_progress
        self._frontier, self._settings = spider.frontier, spider.frontier.settings
        self._index, self._page_partitions = Index(self._frontier), page_partitions
        self._started, self._reported = (
            time.time(),
            0.0,
        )  # the first turn commits, so a killed run is known to have been
        self._revisit_before = None if revisit is None else self._started - revisit
        self._last_alive = None if self._settings.kafka else self._frontier.tables.recall("alive") or 0
        self._closing: list[Host] = []  # whose `close` is on its way to the log
        self._wrote = 0.0  # when we last sent something to be judged
        self._recent = deque([(self._started, 0)], maxlen=6)
        self._last_turn = False
        self.reason: str | None = None  # why the run is stopping

    def stop(self, reason: str) -> None:
        if self.reason is None or reason == INTERRUPTED:
            self.reason, self._scheduler.open_until = reason, 0
            self._spider.abandon()

    async def trade(self, news: News) -> Outgoing | None:
        """Take in the news, let the crawl run for a tick, and give back what it found. None ends the run."""
        self._learn(news)
        if self._last_turn:
            self._frontier.tables.commit()
            return None
        self._check_limits()
        if self.reason is None and self._reported:
            self._scheduler.open_until = time.time() + _STALE_SECONDS
            self._scheduler.wake()
        if self._reported and not any(len(batch.records) > 500 for _, batch in news.batches):
            await self._tick()
        return self._outgoing(news)

    def _learn(self, news: News) -> None:
        for topic, batch in news.batches:
            self._index.learn(topic, batch)
        self._index.judged(news.judged)
        gained = news.active - self._frontier.active.keys()
        self._frontier.activate(news.active, self._last_fetch_by_others())
        for partition in gained if self._revisit_before is not None else ():
            ours = "host IN (SELECT name FROM hosts WHERE part = ?)"
            self._frontier.requeue(f"state = {State.SKIPPED} AND {ours}", partition)
            old = f"state >= {State.DONE} AND fetched <= ? AND {ours}"
            self._frontier.requeue(old, self._revisit_before or 0, partition, revisit=True)
        if news.sent:
            for closed in self._closing:
                with self._frontier.editing(closed.name) as (host, _):
                    host.closed = closed.pages
            self._closing = []

    def _last_fetch_by_others(self) -> float:
        """The latest time at which another crawler, or a killed run, can have fetched from the hosts that we gain."""
        is_rebuilt = not self._last_alive and any(totals["fetches"] for totals in self._frontier.totals.values())
        if self._last_alive is None or is_rebuilt:
            return time.time()
        return min(time.time(), float(self._last_alive) + _REPORT_SECONDS + _STALE_SECONDS)

    def _check_limits(self) -> None:
        settings = self._settings
        if 0 < settings.max_pages <= self._spider.counts["pages"]:
            self.stop(f"it reached its limit of {settings.max_pages:,} pages (--max-pages)")
        elif 0 < settings.max_time <= time.time() - self._started:
            self.stop(f"it reached its limit of {settings.max_time:g} s (--max-time)")

    async def _tick(self) -> None:
        """Gather answers for a tick. With next to no delay, a crawl that waits on the log alone need not."""
        if self._settings.delay >= TICK_SECONDS:
            await asyncio.sleep(TICK_SECONDS)
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS):
                while not (self._scheduler.starved.is_set() and self._spider.outbox.messages):
                    self._scheduler.starved.clear()
                    await self._scheduler.starved.wait()
        self._scheduler.starved.clear()

    def _outgoing(self, news: News) -> Outgoing:
        now, tables = time.time(), self._frontier.tables
        messages, captures = self._spider.outbox.take()
        if not self._closing and self._frontier.active:
            ours = ", ".join(map(str, self._frontier.active))
            self._closing = tables.hosts.where(f"closing AND part IN ({ours}) LIMIT 1000")
            messages += close_messages("host", [host.name for host in self._closing], self._page_partitions)
        if messages:
            self._wrote = now
        unjudged = self._wrote > news.judged or bool(tables.hosts.where("waiting > 0 LIMIT 1"))
        quiet = news.sent and not messages and not self._spider.out
        idle = quiet and not unjudged and self.reason is None and self._has_nothing_due(now)
        if idle and news.all_idle:
            self.stop(FINISHED)
        may_close_more = self._frontier.active and any(topic == URLS for topic, _ in news.batches)
        self._last_turn = self.reason is not None and quiet and not may_close_more
        if self._last_turn or now - self._reported >= _REPORT_SECONDS:
            tables.note("alive", now)
            tables.commit()
            messages += self._report(now)
        return Outgoing(messages, captures, now if unjudged else None, idle)

    def _has_nothing_due(self, now: float) -> bool:
        due = self._frontier.next_due()
        waits = any(host.part in self._frontier.active for host in self._frontier.leases.values())
        horizon = max(now + self._settings.delay + HORIZON_SECONDS, self._frontier.held_until)
        return not waits and (due is None or due > horizon)

    def _report(self, now: float) -> list[Message]:
        self._reported = now
        self._recent.append((now, self._spider.counts["pages"]))
        self._on_progress(progress := self.progress())
        running = {"running": float(not self._last_turn)}
        running["rate"] = running["running"] * progress.rate / max(1, len(self._frontier.active))
        totals = self._frontier.totals
        return [
            Counters("crawl", str(part), now, {**totals[part], **running}).message() for part in self._frontier.active
        ]

    def progress(self) -> Progress:
        (then, before), (now, pages) = self._recent[0], self._recent[-1]
        totals = sum((self._frontier.totals[partition] for partition in self._frontier.active), Counter[str]())
        rate = (pages - before) / (now - then) if now > then else 0
        return Progress(
            self._spider.counts["pages"], rate, totals["queued"], totals["parked_hosts"], totals["parked_urls"]
        )
