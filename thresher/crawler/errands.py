"""Why a request is made, and what follows from that for the download."""

import time
from enum import Enum, auto
from typing import NamedTuple

import aiohttp

from thresher.crawler.fetching import sitemaps
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.robots_cache import SiteRules
from thresher.crawler.frontier.tables import Entry
from thresher.records.urls import Copy, Fetched
from thresher.text import opt_outs, robots
from thresher.text.page_limits import MAX_BYTES

MAX_TRIES = 12
HOST_COST = 1  # tries that a URL loses when its host is down
URL_COST = 3  # and when the fault may be its own

MALFORMED = (aiohttp.ClientPayloadError, aiohttp.ClientResponseError)


class Wanted(Enum):
    ROBOTS = auto()
    TDMREP = auto()
    SITEMAP = auto()
    PAGE = auto()


_MAX_BYTES = {
    Wanted.ROBOTS: robots.MAX_BYTES,
    Wanted.TDMREP: opt_outs.MAX_TDMREP_BYTES,
    Wanted.SITEMAP: sitemaps.MAX_BYTES,
    Wanted.PAGE: MAX_BYTES,
}


class Errand(NamedTuple):
    wanted: Wanted
    host: Host
    entry: Entry
    rules: SiteRules | None  # None while robots.txt is wanted
    copy: Copy | None = None  # the version that need not be sent again

    @property
    def max_bytes(self) -> int:
        return _MAX_BYTES[self.wanted]

    @property
    def conditions(self) -> dict[str, str]:
        """The headers of a conditional request."""
        if not self.copy:
            return {}
        headers = {"If-None-Match": self.copy.etag, "If-Modified-Since": self.copy.last_modified}
        return {name: value for name, value in headers.items() if value}

    @property
    def errors_that_cut(self) -> tuple[type[Exception], ...]:
        """After these, the part that has come is kept. Part of a site's rules or of a known page is worse than none."""
        if self.wanted in (Wanted.ROBOTS, Wanted.TDMREP) or self.entry.copy:
            return ()
        return (TimeoutError, *MALFORMED) if self.entry.tries >= URL_COST else (TimeoutError,)

    def result(self, status: int, outcome: str) -> Fetched:
        delay = self.rules.delay if self.rules else self.host.delay
        return Fetched(self.entry.url, time.time(), status, outcome, visit=self.entry.visit, delay=delay)
