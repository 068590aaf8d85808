"""A priority queue for Scrapy's own scheduler, which orders hosts by their verdicts.

The duplicate filter, JOBDIR and the order of each host's requests stay Scrapy's.
"""

from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue

from thresher.crawler.addon.steering import Lane, Steering, host_of_request


class SteeredQueue(DownloaderAwarePriorityQueue):
    """Hosts of a lane take turns. A host gets no more than it may download at a time, so a verdict acts at once."""

    def __init__(self, crawler: Crawler, *args: Any, **kwargs: Any) -> None:
        super().__init__(crawler, *args, **kwargs)
        self._steering, self._engine = Steering.of(crawler), crawler.engine
        self._steering.queues.append(self)
        self.lanes: list[OrderedDict[str, list[Request]]] = [OrderedDict() for _ in Lane]  # with what each has out
        self._open, self._downloader = self.lanes[Lane.OPEN], crawler.engine.downloader
        for host in self.pqueues:
            self.lanes[self._steering.lane(host)][host] = []

    def move(self, host: str) -> None:
        """Put a host in the lane where it now belongs."""
        if host in self.pqueues:
            out = next(lane.pop(host) for lane in self.lanes if host in lane)
            self.lanes[self._steering.lane(host)][host] = out

    def wake(self) -> None:
        """An engine that was given nothing asks again only after 5 s, or when it is handed a request."""
        if not self._engine.needs_backout() and (request := self.pop()):
            request.meta["skip_dupefilter_once"] = True
            self._engine.crawl(request)

    def push(self, request: Request) -> None:
        if (queue := self.pqueues.get(host := host_of_request(request))) is None:
            queue = self.pqueues[host] = self.pqfactory(host)
            self.lanes[self._steering.lane(host)][host] = []
        try:
            queue.push(request)
        finally:
            if queue.changed:
                self._tidy(host)  # a request that cannot be written to disk leaves an empty queue

    def pop(self) -> Request | None:
        if not (self.pqueues and (found := self._next())):
            return None
        lane, host = found
        queue = self.pqueues[host]
        if (request := queue.pop()) and "delayed" not in request.meta:  # it would hold a place while it waits
            lane[host].append(request)
        lane.move_to_end(host)
        if queue.changed or queue.curprio is None:
            self._tidy(host)
        return request

    def peek(self) -> Request | None:
        return self.pqueues[found[1]].peek() if (found := self._next()) else None

    def next_priority(self) -> int | None:
        return self.pqueues[found[1]].curprio if self.pqueues and (found := self._next()) else None

    def _next(self) -> tuple[OrderedDict[str, list[Request]], str] | None:
        lane = self._open
        if not lane and self.lanes[Lane.LAST] and self._only_spam_is_left():
            lane = self.lanes[Lane.LAST]
        for host in lane:
            if not (out := lane[host]) or self._has_room(out):
                return lane, host
        return None

    def _only_spam_is_left(self) -> bool:
        if any(queue.lanes[Lane.OPEN] or queue.lanes[Lane.WAITING] for queue in self._steering.queues):
            return False
        scraping = self._engine.scraper.slot.active if self._engine.scraper.slot else set()
        under_way = self._downloader.active | scraping
        return all(self._steering.lane(host_of_request(request)) >= Lane.LAST for request in under_way)

    def _has_room(self, out: list[Request]) -> bool:
        downloader = self._downloader
        if downloader.active.isdisjoint(out):
            out.clear()
            return True
        out[:] = filter(downloader.active.__contains__, out)
        slot = downloader.slots.get(downloader.get_slot_key(out[0]))
        most = slot.concurrency if slot else downloader.domain_concurrency
        return not most or len(out) < most

    def _tidy(self, host: str) -> None:
        queue = self.pqueues[host]
        self.changed, queue.changed = True, False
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
