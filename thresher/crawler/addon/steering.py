"""Where each host stands in a user's crawl: served, made to wait, put last or parked."""

import time
from collections import OrderedDict
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import ClassVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.httpobj import urlparse_cached

from thresher.crawler.addon.log_client import LogClient
from thresher.state.points import POINTS
from thresher.text.urls import host_of, names_over

_COUNTED_HOSTS = 100_000


class Lane(IntEnum):
    OPEN = 0
    WAITING = 1  # at a scoring point
    LAST = 2
    PARKED = 3


HostsInLane = OrderedDict[str, list[Request]]  # in the order of their turns, each with its requests in flight


def host_of_request(request: Request) -> str:
    """As verdicts name it: Scrapy has already put an international name into ASCII."""
    return _host_at(urlparse_cached(request).netloc)


@lru_cache(_COUNTED_HOSTS)
def _host_at(authority: str) -> str:
    _, _, host_and_port = authority.rpartition("@")
    return host_of(f"//{host_and_port.lower()}/")


class Steering:
    _of_crawler: ClassVar[WeakKeyDictionary[Crawler, "Steering"]] = WeakKeyDictionary()

    def __init__(self, client: LogClient, *, park: bool) -> None:
        self._client = client
        self._park = park
        self._blocked = client.blocked
        self._pages: LRUCache[str, int] = LRUCache(_COUNTED_HOSTS)
        self._waiting: dict[str, float] = {}
        # The scheduler has one queue in memory and, with JOBDIR, one on disk.
        self._lanes_by_queue: list[list[HostsInLane]] = []
        self._wakers: list[Callable[[], None]] = []

    @classmethod
    def attach(cls, crawler: Crawler, client: LogClient, *, park: bool) -> "Steering":
        return cls._of_crawler.setdefault(crawler, cls(client, park=park))

    @classmethod
    def of(cls, crawler: Crawler) -> "Steering":
        return cls._of_crawler[crawler]

    def add_queue(self, wake: Callable[[], None]) -> list[HostsInLane]:
        """Returns the queue's lanes. It adds and removes hosts; we move them, and then call `wake`."""
        lanes = [HostsInLane() for _ in Lane]
        self._lanes_by_queue.append(lanes)
        self._wakers.append(wake)
        return lanes

    def has_hosts(self, lane: Lane) -> bool:
        return any(lanes[lane] for lanes in self._lanes_by_queue)

    def is_blocked(self, host: str) -> bool:
        return bool(self._blocked) and not self._blocked.isdisjoint(names_over(host))

    def lane(self, host: str) -> Lane:
        if self.is_blocked(host):
            return Lane.PARKED
        if (verdict := self._client.verdict(host)) and verdict.label == "spam":
            return Lane.PARKED if self._park else Lane.LAST
        return Lane.WAITING if host in self._waiting else Lane.OPEN

    def count_page(self, host: str) -> None:
        pages = self._pages[host] = self._pages.get(host, 0) + 1
        if self._lanes_by_queue and pages in POINTS:
            self._waiting[host] = self._client.wanted = time.time()
            self._move(host)

    def update(self) -> None:
        """Act on what the client has read. The watermark is taken first, so that its verdicts are among the changes."""
        judged = self._client.judged
        released = {host for host, since in self._waiting.items() if since <= judged}
        for host in released:
            del self._waiting[host]
        changed = self._client.changed_hosts() | released
        if self._blocked != self._client.blocked:
            self._blocked = self._client.blocked
            changed |= {host for lanes in self._lanes_by_queue for lane in lanes for host in lane}
        for host in changed:
            self._move(host)
        if changed:
            for wake in self._wakers:
                wake()

    def _move(self, host: str) -> None:
        """Put a host in the lane where it now belongs, in each queue that has it."""
        for lanes in self._lanes_by_queue:
            if current := next((lane for lane in lanes if host in lane), None):
                in_flight = current.pop(host)
                lanes[self.lane(host)][host] = in_flight

    def parked(self) -> set[str]:
        return {host for lanes in self._lanes_by_queue for host in lanes[Lane.PARKED]}
