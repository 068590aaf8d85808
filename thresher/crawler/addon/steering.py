"""Where each host stands in a user's crawl: served, made to wait, put last or parked.

A host's requests wait in the queue that has its name. Those for its spam sections are moved to another queue, whose
name adds a digest of the sections. So when the sections change, that queue is served again, and sorted anew.
"""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import ClassVar, NamedTuple
from urllib.parse import ParseResult, urlparse
from weakref import WeakKeyDictionary

import msgspec
from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.httpobj import urlparse_cached
from xxhash import xxh32_hexdigest

from thresher.crawler.addon.gateways import asked_url
from thresher.crawler.addon.log_client import LogClient
from thresher.crawler.frontier.folders import folder_of, is_one_sided
from thresher.records.sections import label_for, path_of
from thresher.records.verdicts import Label, Section
from thresher.state.points import POINTS
from thresher.text.urls import host_of, names_over

_COUNTED_HOSTS = 100_000


class Lane(IntEnum):
    OPEN = 0
    WAITING = 1  # at a scoring point
    LAST = 2
    PARKED = 3


QueuesInLane = OrderedDict[str, list[Request]]  # by name, in the order of their turns, with their requests in flight


class _SpamParts(NamedTuple):
    """Which of a host's URLs are spam."""

    label: Label = "unsure"
    sections: tuple[Section, ...] = ()
    digest: str = ""  # empty where the label holds throughout


_NO_SPAM = _SpamParts()


class _PageCounts(msgspec.Struct):
    pages: int = 0
    folder: str = ""  # the URL of the first folder that gave one
    in_folder: int = 0


def host_of_request(request: Request) -> str:
    """As verdicts name it: Scrapy has already put an international name into ASCII."""
    return _host_at(_asked_parts(request).netloc)


def host_contacted(request: Request) -> str:
    """Behind a gateway, that is the gateway."""
    return _host_at(urlparse_cached(request).netloc)


def url_for_sections(request: Request) -> str:
    """Its URL, as far as sections go by it."""
    return f"http://host/{_asked_parts(request).path.removeprefix('/')}"


def _asked_parts(request: Request) -> ParseResult:
    url = asked_url(request)
    return urlparse_cached(request) if url == request.url else urlparse(url)


@lru_cache(_COUNTED_HOSTS)
def _host_at(authority: str) -> str:
    _, _, host_and_port = authority.rpartition("@")
    return host_of(f"//{host_and_port.lower()}/") if host_and_port else ""


class Steering:
    _of_crawler: ClassVar[WeakKeyDictionary[Crawler, "Steering"]] = WeakKeyDictionary()

    def __init__(self, client: LogClient, *, park: bool) -> None:
        self._client = client
        self._spam_lane = Lane.PARKED if park else Lane.LAST
        self._blocked = client.blocked
        self._counts: LRUCache[str, _PageCounts] = LRUCache(_COUNTED_HOSTS)
        self._spam_parts: dict[str, _SpamParts] = {}
        self._section_queues: dict[str, set[str]] = defaultdict(set)  # by host
        self._waiting: dict[str, float] = {}
        # The scheduler has one set of queues in memory and, with JOBDIR, one on disk.
        self._lane_sets: list[list[QueuesInLane]] = []
        self._wakers: list[Callable[[], None]] = []

    @classmethod
    def attach(cls, crawler: Crawler, client: LogClient, *, park: bool) -> "Steering":
        return cls._of_crawler.setdefault(crawler, cls(client, park=park))

    @classmethod
    def of(cls, crawler: Crawler) -> "Steering":
        return cls._of_crawler[crawler]

    def add_lanes(self, wake: Callable[[], None]) -> list[QueuesInLane]:
        """The caller adds and removes queues; we move them between the lanes, and then call `wake`."""
        lanes = [QueuesInLane() for _ in Lane]
        self._lane_sets.append(lanes)
        self._wakers.append(wake)
        return lanes

    def has_queues(self, lane: Lane) -> bool:
        return any(lanes[lane] for lanes in self._lane_sets)

    def is_blocked(self, host: str) -> bool:
        return bool(self._blocked) and not self._blocked.isdisjoint(names_over(host))

    def queue_for(self, request: Request) -> str:
        host = host_of_request(request)
        parts = self._spam_parts.get(host) or self._find_spam_parts(host)
        if parts.digest and label_for(url_for_sections(request), parts.label, parts.sections) == "spam":
            return f"{host} {parts.digest}"
        return host

    def is_misplaced(self, request: Request, queue: str) -> bool:
        """Whether a request lies in a spam section that was found after it was queued."""
        if (parts := self._spam_parts.get(queue)) and not parts.digest:
            return False
        right_queue = self.queue_for(request)
        return right_queue != queue and " " in right_queue

    def lane(self, queue: str) -> Lane:
        host, _, digest = queue.partition(" ")
        if digest:
            self._section_queues[host].add(queue)
        if self.is_blocked(host):
            return Lane.PARKED
        parts = self._spam_parts.get(host) or self._find_spam_parts(host)
        is_spam = digest == parts.digest if parts.digest else parts.label == "spam"
        if is_spam:
            return self._spam_lane
        return Lane.WAITING if host in self._waiting else Lane.OPEN

    def _find_spam_parts(self, host: str) -> _SpamParts:
        if len(self._spam_parts) > _COUNTED_HOSTS:
            self._spam_parts.clear()
        parts = self._spam_parts[host] = self._by_verdict(host)
        return parts

    def _by_verdict(self, host: str) -> _SpamParts:
        """A verdict of spam that rests on one folder holds only there, until the host's next scoring point."""
        if not (verdict := self._client.verdict(host)):
            return _NO_SPAM
        is_spam = verdict.label == "spam"
        sections = tuple(verdict.sections or ())
        if any((section.label == "spam") != is_spam for section in sections):
            return _with_digest(verdict.label, sections)
        counts = self._counts.get(host)
        if is_spam and verdict.stage != "manual" and counts and is_one_sided(counts.pages, counts.in_folder):
            return _with_digest("unsure", (Section(path_of(counts.folder), "spam", verdict.score, counts.in_folder),))
        return _SpamParts(verdict.label)

    def count_page(self, host: str, url: str) -> None:
        counts = self._counts.setdefault(host, _PageCounts())
        counts.pages += 1
        counts.folder = counts.folder or folder_of(url)
        counts.in_folder += bool(counts.folder) and url.startswith(counts.folder)
        if self._lane_sets and counts.pages in POINTS:
            self._waiting[host] = self._client.wanted = time.time()
            self._move(host)

    def update(self, *, everything: bool = False) -> None:
        """Act on what the client has read. The watermark is taken first, so that its verdicts are among the changes."""
        judged = self._client.judged
        released = {host for host, since in self._waiting.items() if since <= judged}
        for host in released:
            del self._waiting[host]
        changed = self._client.changed_hosts()
        if everything or changed is None or self._blocked != self._client.blocked:
            self._blocked = self._client.blocked
            self._spam_parts.clear()
            changed = self._hosts_in(*Lane)
        for host in changed | released:
            self._spam_parts.pop(host, None)
            self._move(host)
        if changed or released:
            for wake in self._wakers:
                wake()

    def _move(self, host: str) -> None:
        """Put each of a host's queues in the lane where it now belongs."""
        for queue in (host, *self._section_queues.pop(host, ())):
            for lanes in self._lane_sets:
                if current := next((lane for lane in lanes if queue in lane), None):
                    in_flight = current.pop(queue)
                    lanes[self.lane(queue)][queue] = in_flight

    def held_back(self) -> set[str]:
        """The hosts that have parked requests, if only for a section."""
        return self._hosts_in(Lane.PARKED)

    def parked(self) -> set[str]:
        """The hosts that did not run out, but were left for their verdict or a block."""
        return {host for host in self.held_back() if self.is_blocked(host) or self._is_spam(host)}

    def _is_spam(self, host: str) -> bool:
        verdict = self._client.verdict(host)
        return verdict is not None and verdict.label == "spam"

    def _hosts_in(self, *wanted: Lane) -> set[str]:
        return {queue.partition(" ")[0] for lanes in self._lane_sets for lane in wanted for queue in lanes[lane]}


def _with_digest(label: Label, sections: tuple[Section, ...]) -> _SpamParts:
    spam = [label == "spam", *((section.path, section.label == "spam") for section in sections)]
    return _SpamParts(label, sections, xxh32_hexdigest(repr(spam).encode()))
