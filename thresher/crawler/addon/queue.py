"""A priority queue for Scrapy's own scheduler, which orders hosts by their verdicts.

The duplicate filter, JOBDIR and the order of each host's requests stay Scrapy's.
"""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue, ScrapyPriorityQueue

from thresher.crawler.addon.steering import Lane, QueuesInLane, Steering


class SteeredQueue(DownloaderAwarePriorityQueue):
    """Queues of a lane take turns. A host gets no more than it may download at a time, so a verdict acts at once."""

    def __init__(self, crawler: Crawler, *args: Any, **kwargs: Any) -> None:
        super().__init__(crawler, *args, **kwargs)
        self._steering = Steering.of(crawler)
        self._engine = crawler.engine
        self._downloader = crawler.engine.downloader
        self.lanes = self._steering.add_lanes(self.wake)
        self._open = self.lanes[Lane.OPEN]
        self._slot_keys: dict[str, set[str]] = {}  # by queue, the download slots that its requests have gone to
        for name in self.pqueues:
            self.lanes[self._steering.lane(name)][name] = []

    def wake(self) -> None:
        """An engine that was given nothing asks again only after 5 s. Scrapy has no public way to end that wait."""
        if slot := self._engine._slot:
            slot.nextcall.schedule()

    def push(self, request: Request) -> None:
        name = self._steering.queue_for(request)
        queue = self.pqueues.get(name)
        if queue is None:
            queue = self.pqueues[name] = self.pqfactory(name)
            self.lanes[self._steering.lane(name)][name] = []
        try:
            queue.push(request)
        finally:
            self._after_change(name, queue)  # a request that cannot be written to disk leaves an empty queue

    def pop(self) -> Request | None:
        while self.pqueues and (found := self._next()):
            lane, name = found
            queue = self.pqueues[name]
            in_flight = lane[name]
            request = queue.pop()
            lane.move_to_end(name)
            self._after_change(name, queue)
            if request and self._steering.is_misplaced(request, name):
                self.push(request)
            elif request:
                if "delayed" not in request.meta:  # it would hold a place while it waits
                    in_flight.append(request)
                return request
        return None

    def peek(self) -> Request | None:
        queue = self._next_queue()
        return None if queue is None else queue.peek()

    def next_priority(self) -> int | None:
        queue = self._next_queue()
        return None if queue is None else queue.curprio

    def _next_queue(self) -> ScrapyPriorityQueue | None:
        if not (self.pqueues and (found := self._next())):
            return None
        _, name = found
        return self.pqueues[name]

    def _next(self) -> tuple[QueuesInLane, str] | None:
        """The name of the queue whose turn it is, and its lane."""
        lane = self._open
        if not lane and self.lanes[Lane.LAST] and self._only_spam_is_left():
            lane = self.lanes[Lane.LAST]
        for name in lane:
            in_flight = lane[name]
            if not in_flight or self._has_room(name, in_flight):
                return lane, name
        return None

    def _only_spam_is_left(self) -> bool:
        steering = self._steering
        if steering.has_queues(Lane.OPEN) or steering.has_queues(Lane.WAITING):
            return False
        scraping = self._engine.scraper.slot.active if self._engine.scraper.slot else set()
        under_way = self._downloader.active | scraping
        return all(steering.lane(steering.queue_for(request)) >= Lane.LAST for request in under_way)

    def _has_room(self, name: str, in_flight: list[Request]) -> bool:
        """Whether a host may have one more request. Those that have ended are removed from the list."""
        downloader = self._downloader
        keys = self._note_slots(name, in_flight)
        if downloader.active.isdisjoint(in_flight):
            in_flight.clear()
            return True
        in_flight[:] = filter(downloader.active.__contains__, in_flight)
        limits = [self._concurrency_of(key) for key in keys or [downloader.get_slot_key(in_flight[0])]]
        return not all(limits) or len(in_flight) < sum(limits)

    def _note_slots(self, name: str, in_flight: list[Request]) -> set[str]:
        """The download slots that a host uses. A middleware may choose a request's slot after it has left the queue."""
        downloader = self._downloader
        keys = {downloader.get_slot_key(request) for request in in_flight if "download_slot" in request.meta}
        if earlier := self._slot_keys.get(name):
            still_open = filter(downloader.slots.__contains__, earlier - keys)
            keys.update(islice(still_open, downloader.total_concurrency or None))  # more could not be filled
        self._slot_keys[name] = keys
        return keys

    def _concurrency_of(self, key: str) -> int:
        slot = self._downloader.slots.get(key)
        return slot.concurrency if slot else self._downloader.domain_concurrency

    def _after_change(self, name: str, queue: ScrapyPriorityQueue) -> None:
        """Pass on that the state of the job has changed, and drop a queue that is empty."""
        if not getattr(queue, "changed", True) and queue.curprio is not None:  # Scrapy has the flag since 2.20.
            return
        self.changed = True
        queue.changed = False
        if not len(queue):
            self.pqueues.pop(name).close()
            self._slot_keys.pop(name, None)
            for lane in self.lanes:
                lane.pop(name, None)
            if self.key:
                with suppress(OSError):
                    Path(queue.key).rmdir()

    def __len__(self) -> int:
        """Parked requests are not counted, so that the spider can finish. With JOBDIR they stay for the next run."""
        return sum(len(self.pqueues[name]) for lane in self.lanes[: Lane.PARKED] for name in lane)
