"""A priority queue for Scrapy's own scheduler, which orders hosts by their verdicts.

The duplicate filter, JOBDIR and the order of each host's requests stay Scrapy's.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue, ScrapyPriorityQueue

from thresher.crawler.addon.steering import HostsInLane, Lane, Steering, host_of_request


class SteeredQueue(DownloaderAwarePriorityQueue):
    """Hosts of a lane take turns. A host gets no more than it may download at a time, so a verdict acts at once."""

    def __init__(self, crawler: Crawler, *args: Any, **kwargs: Any) -> None:
        super().__init__(crawler, *args, **kwargs)
        self._steering = Steering.of(crawler)
        self._engine = crawler.engine
        self._downloader = crawler.engine.downloader
        self.lanes = self._steering.add_queue(self.wake)
        self._open = self.lanes[Lane.OPEN]
        for host in self.pqueues:
            self.lanes[self._steering.lane(host)][host] = []

    def wake(self) -> None:
        """An engine that was given nothing asks again only after 5 s, or when it is handed a request."""
        if not self._engine.needs_backout() and (request := self.pop()):
            request.meta["skip_dupefilter_once"] = True
            self._engine.crawl(request)

    def push(self, request: Request) -> None:
        host = host_of_request(request)
        queue = self.pqueues.get(host)
        if queue is None:
            queue = self.pqueues[host] = self.pqfactory(host)
            self.lanes[self._steering.lane(host)][host] = []
        try:
            queue.push(request)
        finally:
            if queue.changed:
                self._drop_if_empty(host)  # a request that cannot be written to disk leaves an empty queue

    def pop(self) -> Request | None:
        if not (self.pqueues and (found := self._next())):
            return None
        lane, host = found
        queue = self.pqueues[host]
        if (request := queue.pop()) and "delayed" not in request.meta:  # it would hold a place while it waits
            lane[host].append(request)
        lane.move_to_end(host)
        if queue.changed or queue.curprio is None:
            self._drop_if_empty(host)
        return request

    def peek(self) -> Request | None:
        queue = self._next_queue()
        return None if queue is None else queue.peek()

    def next_priority(self) -> int | None:
        queue = self._next_queue()
        return None if queue is None else queue.curprio

    def _next_queue(self) -> ScrapyPriorityQueue | None:
        if not (self.pqueues and (found := self._next())):
            return None
        _, host = found
        return self.pqueues[host]

    def _next(self) -> tuple[HostsInLane, str] | None:
        """The host whose turn it is, and its lane."""
        lane = self._open
        if not lane and self.lanes[Lane.LAST] and self._only_spam_is_left():
            lane = self.lanes[Lane.LAST]
        for host in lane:
            in_flight = lane[host]
            if not in_flight or self._has_room(in_flight):
                return lane, host
        return None

    def _only_spam_is_left(self) -> bool:
        if self._steering.has_hosts(Lane.OPEN) or self._steering.has_hosts(Lane.WAITING):
            return False
        scraping = self._engine.scraper.slot.active if self._engine.scraper.slot else set()
        under_way = self._downloader.active | scraping
        return all(self._steering.lane(host_of_request(request)) >= Lane.LAST for request in under_way)

    def _has_room(self, in_flight: list[Request]) -> bool:
        """Whether a host may have one more request. Those that have ended are removed from the list."""
        downloader = self._downloader
        if downloader.active.isdisjoint(in_flight):
            in_flight.clear()
            return True
        in_flight[:] = filter(downloader.active.__contains__, in_flight)
        slot = downloader.slots.get(downloader.get_slot_key(in_flight[0]))
        limit = slot.concurrency if slot else downloader.domain_concurrency
        return not limit or len(in_flight) < limit

    def _drop_if_empty(self, host: str) -> None:
        queue = self.pqueues[host]
        self.changed = True
        queue.changed = False
        if queue.curprio is None:
            self.pqueues.pop(host).close()
            for lane in self.lanes:
                lane.pop(host, None)
            if self.key:
                with suppress(OSError):
                    Path(queue.key).rmdir()

    def __len__(self) -> int:
        """Parked requests are not counted, so that the spider can finish. With JOBDIR they stay for the next run."""
        return sum(len(self.pqueues[host]) for lane in self.lanes[: Lane.PARKED] for host in lane)
