"""Scrapy's scheduler, over the frontier: it gives the engine the best URL that is due and that may be fetched."""

import asyncio
import time
from collections import deque
from typing import ClassVar, Self

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from thresher.crawler.errands import Errand, Wanted
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.revisits import copy_to_compare
from thresher.crawler.frontier.robots_cache import SiteRules
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.outbox import FULL_BYTES
from thresher.crawler.scope import Scope
from thresher.crawler.spider import Spider
from thresher.text.opt_outs import TDMREP_PATH

VOUCHED_FOR = "unchanged by its sitemap"
_PAST_QUOTA = "past --pages"
_SKIPS_AT_ONCE = 200  # URLs that are skipped before the event loop gets a turn


def _is_parked(host: Host, entry: Entry) -> bool:
    """The pages of a section that the model found are still revisited, so that it mends once it is cleaned."""
    if not host.has_parked_section_at(entry.url):
        return False
    return not entry.copy or host.is_labelled_at(entry.url)


class Scheduler(BaseScheduler):
    supports_skip_dupefilter_once = True  # nothing is filtered here: the frontier gives each URL once
    _of_crawler: ClassVar[dict[Crawler, "Scheduler"]] = {}

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, Spider)
        self._crawler = crawler
        self._spider = crawler.spider
        self._frontier = crawler.spider.frontier
        self._settings = self._frontier.settings
        self._scope = Scope(self._settings)
        self._trails = crawler.spider.trails
        self._enqueued: deque[Request] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self.open_until = 0.0  # no request is made after this time, unless the log is heard from again
        self.starved = asyncio.Event()  # set when no host can go on until the log has its last response

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        scheduler = cls._of_crawler[crawler] = cls(crawler)
        return scheduler

    @classmethod
    def of(cls, crawler: Crawler) -> "Scheduler":
        """The engine tells of its scheduler only since Scrapy 2.19."""
        return cls._of_crawler.pop(crawler)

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
            if not (host := self._frontier.hosts.next_host(now)):
                self.starved.set()
                due = self._frontier.hosts.next_due()
                self._wake_in(due - now if due and due > now else None)
                return None
            if request := self._request_for(host, now):
                return request
        self._wake_in(0)
        return None

    def _request_for(self, host: Host, now: float) -> Request | None:
        """A request for the head of a host's queue, or None once that URL or the host has been put aside."""
        safe_from = self._frontier.leases.safe_from(host)
        if now < safe_from:
            self._frontier.leases.postpone(host.name, safe_from)
            return None
        entry = self._next_entry(host)
        rules = self._frontier.robots.rules(entry.url)
        if rules and rules.checked_to is not None and not self._needs_tdmrep(rules, now):
            self._spider.pages.withdraw_some(host.name, rules)
            return None
        if self._put_aside(host, entry, rules) or not (errand := self._errand(host, entry, rules, now)):
            return None
        self._frontier.leases.take(host.name)
        return self._spider.request(errand)

    def _next_entry(self, host: Host) -> Entry:
        """A spam host is served for the sake of its revisits, so they come before any new URL."""
        tables = self._frontier.tables
        is_parked = self._settings.steer and host.label == "spam"
        revisit = tables.next_revisit(host.name) if is_parked and host.revisiting else None
        return revisit or tables.queue_head(host.name)

    def _put_aside(self, host: Host, entry: Entry, rules: SiteRules | None) -> bool:
        """Take a URL out of the queue if it is not to be fetched, and say whether it was."""
        frontier = self._frontier
        if self._trails and entry.url not in self._trails and not self._trails.quotas.allow(entry.url):
            frontier.skip(entry, _PAST_QUOTA)
            if self._trails.quotas.are_spent(host.name):
                frontier.skip_links(host.name)
        elif why := self._scope.reason_to_skip(host, entry, rules, frontier.traps):
            self._spider.skip(entry, why)
            self._spider.counts[why] += 1
        elif self._settings.steer and _is_parked(host, entry):
            frontier.park(entry)
        elif entry.depth and not (entry.sitemap or entry.copy) and frontier.traps.is_thinned_out(entry):
            frontier.thin_out(entry)
        else:
            return False
        return True

    def _errand(self, host: Host, entry: Entry, rules: SiteRules | None, now: float) -> Errand | None:
        """An origin's rules come before its URLs. None if a sitemap has spared the URL its revisit."""
        if not rules:
            return Errand(Wanted.ROBOTS, host, entry, None)
        if self._needs_tdmrep(rules, now) and (host.pages or not entry.sitemap):
            return Errand(Wanted.TDMREP, host, entry, rules)
        copy = copy_to_compare(entry, self._settings)
        if entry.sitemap:
            return Errand(Wanted.SITEMAP, host, entry, rules, copy)
        if copy and copy.opted_out != rules.opt_outs.cover(entry.url):
            copy = None  # The page has to be published again, even if its server would say that it is unchanged.
        if copy and self._spider.revisits.is_vouched_for(entry, copy):
            self._frontier.cancel_revisit(entry)
            self._spider.counts[VOUCHED_FOR] += 1
            return None
        return Errand(Wanted.PAGE, host, entry, rules, copy)

    def _needs_tdmrep(self, rules: SiteRules, now: float) -> bool:
        return rules.tdmrep_due <= now and not self._trails and rules.allows(rules.origin + TDMREP_PATH)

    def _wake_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.wake)

    def close(self, reason: str) -> None:
        self.open_until = 0
        self._wake_in(None)
