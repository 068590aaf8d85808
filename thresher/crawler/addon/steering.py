"""Where each host stands in a user's crawl: served, made to wait, put last or parked."""

import time
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.httpobj import urlparse_cached

from thresher.crawler.addon.link import Link
from thresher.state.points import POINTS
from thresher.text.urls import host_of, names_over

if TYPE_CHECKING:
    from thresher.crawler.addon.queue import SteeredQueue

_COUNTED_HOSTS = 100_000


class Lane(IntEnum):
    OPEN = 0
    WAITING = 1  # at a scoring point
    LAST = 2
    PARKED = 3


def host_of_request(request: Request) -> str:
    """As verdicts name it: Scrapy has already put an international name into ASCII."""
    return _host_at(urlparse_cached(request).netloc)


@lru_cache(_COUNTED_HOSTS)
def _host_at(authority: str) -> str:
    return host_of(f"//{authority.rpartition('@')[2].lower()}/")


class Steering:
    _of_crawler: ClassVar[WeakKeyDictionary[Crawler, "Steering"]] = WeakKeyDictionary()

    def __init__(self, link: Link, *, park: bool) -> None:
        self._link, self._park, self._blocked = link, park, link.blocked
        self._pages: LRUCache[str, int] = LRUCache(_COUNTED_HOSTS)
        self._waiting: dict[str, float] = {}
        self.queues: list[SteeredQueue] = []  # the scheduler has one in memory and, with JOBDIR, one on disk

    @classmethod
    def attach(cls, crawler: Crawler, link: Link, *, park: bool) -> "Steering":
        return cls._of_crawler.setdefault(crawler, cls(link, park=park))

    @classmethod
    def of(cls, crawler: Crawler) -> "Steering":
        return cls._of_crawler[crawler]

    def is_blocked(self, host: str) -> bool:
        return bool(self._blocked) and not self._blocked.isdisjoint(names_over(host))

    def lane(self, host: str) -> Lane:
        if self.is_blocked(host):
            return Lane.PARKED
        if (verdict := self._link.verdict(host)) and verdict.label == "spam":
            return Lane.PARKED if self._park else Lane.LAST
        return Lane.WAITING if host in self._waiting else Lane.OPEN

    def count_page(self, host: str) -> None:
        pages = self._pages[host] = self._pages.get(host, 0) + 1
        if self.queues and pages in POINTS:
            self._waiting[host] = self._link.wanted = time.time()
            for queue in self.queues:
                queue.move(host)

    def update(self) -> None:
        """Act on what the link has heard. The watermark is read first, so that its verdicts are among the changes."""
        judged = self._link.judged
        released = {host for host, since in self._waiting.items() if since <= judged}
        for host in released:
            del self._waiting[host]
        moved = self._link.changed_hosts() | released
        if self._blocked != self._link.blocked:
            self._blocked = self._link.blocked
            moved |= {host for queue in self.queues for host in queue.pqueues}
        for queue in self.queues if moved else ():
            for host in moved:
                queue.move(host)
            queue.wake()

    def parked(self) -> set[str]:
        return {host for queue in self.queues for host in queue.lanes[Lane.PARKED]}
