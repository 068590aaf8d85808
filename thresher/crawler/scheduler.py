"""Scrapy's scheduler, over the frontier: it gives the engine the best URL that is due and that may be fetched."""

import asyncio
import re
import time
from collections import deque
from typing import Self

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from thresher.crawler.fetching.download import is_private
from thresher.crawler.fetching.robots import Rules
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.outbox import FULL_BYTES
from thresher.crawler.spider import PRIVATE, Spider
from thresher.errors import BadCall
from thresher.settings import Settings

TRAPPED = "part of a trap"
DISALLOWED = "disallowed by robots.txt"
_SKIPS_AT_ONCE = 200  # URLs that are skipped before the event loop gets a turn


def exclusions(settings: Settings) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in settings.exclude]
    except re.error as error:
        raise BadCall(f"--exclude: {error.pattern!r} is not a regular expression: {error}") from None


class Scheduler(BaseScheduler):
    supports_skip_dupefilter_once = True  # nothing is filtered here: the frontier gives each URL once

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, Spider)
        self._crawler = crawler
        self._spider = crawler.spider
        self._frontier = crawler.spider.frontier
        self._settings = self._frontier.settings
        self._excluded = exclusions(self._settings)
        self._enqueued: deque[Request] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self.open_until = 0.0  # no request is made after this time, unless the log is heard from again
        self.starved = asyncio.Event()  # set when no host can go on until the log has its last response

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def has_pending_requests(self) -> bool:
        return True  # only the log can tell that a crawl has ended: see `Crawl`

    def enqueue_request(self, request: Request) -> bool:
        self._enqueued.append(request)
        return True

    def next_request(self) -> Request | None:
        return self._enqueued.popleft() if self._enqueued else self._take()

    def wake(self) -> None:
        """Left alone, an engine that was given nothing asks again only after 5 s. Handing it a request wakes it."""
        engine = self._crawler.engine
        if not self._enqueued and not engine.needs_backout() and (request := self._take()):
            engine.crawl(request)

    def _take(self) -> Request | None:
        now = time.time()
        if now > self.open_until or self._spider.outbox.size > FULL_BYTES:
            return None
        if 0 < self._settings.max_pages <= self._spider.pages_expected(now):
            return None
        for _ in range(_SKIPS_AT_ONCE):
            if not (host := self._frontier.next_host(now)):
                self.starved.set()
                due = self._frontier.next_due()
                self._wake_in(due - now if due and due > now else None)
                return None
            if request := self._request_for(host, now):
                return request
        self._wake_in(0)
        return None

    def _request_for(self, host: Host, now: float) -> Request | None:
        """A request for the head of a host's queue, or None once that URL or the host has been put aside."""
        safe_from = self._frontier.active[host.part] + max(self._settings.delay, host.delay)
        if now < safe_from:  # Its last owner, or a killed run, may have just fetched from it.
            self._frontier.postpone(host.name, safe_from)
            return None
        entry = self._frontier.next_entry(host)
        rules = self._frontier.robots.rules(entry.url)
        if why := self._reason_to_skip(host, entry, rules):
            self._frontier.skip(entry, why)
            self._spider.counts[why] += 1
            return None
        self._frontier.lease(host.name)
        return self._spider.request(host, entry, rules)

    def _reason_to_skip(self, host: Host, entry: Entry, rules: Rules | None) -> str | None:
        if not host.seeded and is_private(host.name):
            return PRIVATE
        if self._settings.max_depth is not None and entry.depth + entry.sitemap > self._settings.max_depth:
            return "past --max-depth"
        if any(pattern.search(entry.url) for pattern in self._excluded):
            return "matches --exclude"
        if entry.depth and self._frontier.traps.is_trap(entry, host.stale_run):
            return TRAPPED
        if rules and not rules.allows(entry.url):
            return DISALLOWED
        return None

    def _wake_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.wake)

    def close(self, reason: str) -> None:
        self.open_until = 0
        self._wake_in(None)
