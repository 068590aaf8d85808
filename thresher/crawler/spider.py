"""The spider: it handles each response. A page goes to the outbox with its links and its `Fetched` record."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import aiohttp
import apsw
import scrapy
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from thresher.crawler.fetching import robots, sitemaps
from thresher.crawler.fetching.download import PrivateAddress, is_private
from thresher.crawler.fetching.responses import asked_wait, location_of, page_of
from thresher.crawler.frontier.index import PAGE, SITEMAP
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.servers import ServerBusy, Servers
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.frontier.traps import leads_nowhere, without_session
from thresher.crawler.outbox import Outbox
from thresher.records.urls import Fetched, Queued
from thresher.stream.router import page_message
from thresher.stream.urls import url_message
from thresher.text.page_limits import MAX_BYTES
from thresher.text.urls import host_of, origin_of

MAX_REDIRECTS = 10
MAX_SITEMAP_NESTING = 3
MAX_TRIES = 12
_HOST_COST = 1  # tries that a URL loses when its host is down
_URL_COST = 3  # and when the fault may be its own

PRIVATE = "leads to a private address"
NOT_HTML = "not HTML"
REDIRECTS = "redirects to "

_MALFORMED = (aiohttp.ClientPayloadError, aiohttp.ClientResponseError)
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_HOST_IS_DOWN = (429, 502, 503, 504, *range(520, 531))
_EXPECTED_SECONDS = 2  # for this long, a request for robots.txt or a sitemap counts as a page on its way

logger = logging.getLogger(__name__)


class Spider(scrapy.Spider):
    name = "thresher"

    def __init__(self, frontier: Frontier, *, archive: bool) -> None:
        super().__init__()
        self.frontier = frontier
        self.outbox = Outbox()
        self.counts = Counter[str]()  # of this run: pages, fetches, and URLs left out for each reason
        self.in_flight: dict[str, float] = {}  # by host: until when its request is expected to give a page
        self._archive = archive
        self._servers = Servers(frontier)
        self._abandoned = False

    async def start(self) -> AsyncIterator[Any]:
        """Seeds come from the `urls` topic, like every other URL."""
        return
        yield

    def abandon(self) -> None:
        """Wait for no request in flight. Its URL stays queued, for the next run."""
        self._abandoned = True
        self.in_flight.clear()

    def pages_expected(self, now: float) -> int:
        """Counting those on their way. A host that is slow with its robots.txt stands in no other's way."""
        return self.counts["pages"] + sum(now < until for until in self.in_flight.values())

    def request(self, host: Host, entry: Entry, rules: robots.Rules | None) -> Request:
        """For the entry or, while its rules are unknown, for robots.txt."""
        is_page = rules is not None and not entry.sitemap
        cut_on: tuple[type[Exception], ...]
        if rules:
            url = entry.url
            max_bytes = MAX_BYTES if is_page else sitemaps.MAX_BYTES
            cut_on = (TimeoutError, *_MALFORMED) if entry.tries >= _URL_COST else (TimeoutError,)
        else:
            url = self.frontier.robots.address(entry.url)
            max_bytes = robots.MAX_BYTES
            cut_on = ()  # A truncated robots.txt is discarded, since the missing part may forbid more.
        meta = {
            "verbatim_url": True,
            "max_bytes": max_bytes,
            "cut_on": cut_on,
            "html_only": is_page,
            "seeded": host.seeded and host_of(url) == host.name,
            "turn": partial(self._servers.turn, host.name),
        }
        self.in_flight[host.name] = math.inf if is_page else time.time() + _EXPECTED_SECONDS
        arguments = {"entry": entry, "rules": rules}
        return Request(url, self._on_response, errback=self._on_failure, meta=meta, cb_kwargs=arguments)

    def _end_request(self, entry: Entry) -> bool:
        """Returns whether its result is still wanted."""
        self.in_flight.pop(entry.host, None)
        if self._abandoned:
            return False
        self.counts["fetches"] += 1
        return True

    def _on_response(self, response: Response, entry: Entry, rules: robots.Rules | None) -> None:
        if not self._end_request(entry):
            return
        if self._archive:
            from thresher.crawler.fetching.warc import Capture

            self.outbox.capture(Capture(response, time.time()))
        status = response.status
        if status in _HOST_IS_DOWN or (status >= 500 and not rules):
            self._host_failed(entry, rules, status, f"HTTP {status}", asked_wait(response))
        elif not rules:
            self._got_robots(response, entry)
        elif status >= 500 or status == 408:
            self._url_failed(entry, rules, status, f"HTTP {status}")
        else:
            self._done(entry, rules, status, self._outcome(response, entry, rules), len(response.body))

    def _outcome(self, response: Response, entry: Entry, rules: robots.Rules) -> str:
        if response.status in _REDIRECT_STATUSES:
            return self._got_redirect(response, entry)
        if not 200 <= response.status < 300:
            return f"HTTP {response.status}"
        if "unwanted" in response.flags:
            return NOT_HTML
        try:
            return self._got_sitemap(response, entry) if entry.sitemap else self._got_page(response, entry, rules)
        except apsw.Error:
            raise
        except Exception as error:  # Otherwise one bad response would end this run and every later one.
            logger.warning("%s could not be read: %r", entry.url, error)
            return "could not be read"

    def _got_page(self, response: Response, entry: Entry, rules: robots.Rules) -> str:
        if not (page := page_of(response, entry.visit)):
            return NOT_HTML
        self.outbox.add(page_message(page))
        self.counts["pages"] += 1

        links = self.outbox.new_links([] if page.nofollow else page.links + page.unvouched, entry.depth + 1)
        stale = not entry.visit and self.frontier.traps.is_stale(entry, page.text)
        streak = entry.streak + 1 if stale or leads_nowhere(entry.url, links) else 0
        self.outbox.queue(Queued(link, entry.depth + 1, entry.host, streak) for link in links)
        self.frontier.count_page(entry.host, stale=stale)
        guessed = [f"{origin_of(entry.url)}/sitemap.xml"] if entry.depth == 0 else []
        named = [url for url in rules.sitemaps or guessed if self.outbox.is_new_sitemap(url, entry.depth)]
        self.outbox.queue(Queued(url, entry.depth, entry.host, sitemap=True) for url in named)
        return PAGE

    def _got_sitemap(self, response: Response, entry: Entry) -> str:
        found = list(sitemaps.read_sitemap(response.body))
        pages = self.outbox.new_links([url for url, is_sitemap in found if not is_sitemap], entry.depth + 1)
        self.outbox.queue(Queued(url, entry.depth + 1, entry.host) for url in pages)
        if entry.hops < MAX_SITEMAP_NESTING:
            nested = (url for url, is_sitemap in found if is_sitemap)
            hops = entry.hops + 1
            self.outbox.queue(Queued(url, entry.depth, entry.host, hops=hops, sitemap=True) for url in nested)
        return SITEMAP

    def _got_redirect(self, response: Response, entry: Entry) -> str:
        """The target is queued like a link, so robots.txt, the delay and the scope hold for it too."""
        if not (target := location_of(response)):
            return "redirects, but to no http or https URL"
        if entry.hops >= MAX_REDIRECTS:
            return "too many redirects"
        if without_session(target) != entry.url:
            target = without_session(target)
        self.outbox.queue([Queued(target, entry.depth, entry.host, entry.streak, entry.hops + 1, bool(entry.sitemap))])
        return REDIRECTS + target

    def _got_robots(self, response: Response, entry: Entry) -> None:
        """Rules that are missing, or lie at the end of too many redirects, allow everything."""
        target = location_of(response) if response.status in _REDIRECT_STATUSES else None
        if target and is_private(host_of(target)) and host_of(target) != entry.host:
            target = None
        if target and self.frontier.robots.add_redirect(entry.url, target):
            self.frontier.pause(entry.host, 0)
            return
        rules = self.frontier.robots.store(entry.url, response.body if response.status < 300 else b"")
        self.frontier.got_robots(entry, rules.delay)

    def _on_failure(self, failure: Failure) -> None:
        request: Request = failure.request  # type: ignore[attr-defined]
        entry = request.cb_kwargs["entry"]
        rules = request.cb_kwargs["rules"]
        error = failure.value
        if isinstance(error, ServerBusy):
            self.in_flight.pop(entry.host, None)
            self.frontier.put_back(entry.host)
            return
        if not self._end_request(entry):
            return
        if isinstance(error, PrivateAddress):
            self.frontier.skip(entry, PRIVATE)
            self.frontier.pause(entry.host, 0)
        elif rules and isinstance(error, _MALFORMED) and not isinstance(error, aiohttp.ClientHttpProxyError):
            self._url_failed(entry, rules, 0, _described(error))
        else:
            cost = _URL_COST if isinstance(error, TimeoutError) else _HOST_COST
            self._host_failed(entry, rules, 0, _described(error), cost=cost)

    def _host_failed(
        self,
        entry: Entry,
        rules: robots.Rules | None,
        status: int,
        trouble: str,
        wait: float = 0,
        cost: int = _HOST_COST,
    ) -> None:
        self.frontier.back_off(entry.host, trouble if rules else f"robots.txt: {trouble}", wait)
        if not rules:
            self.frontier.robots.clear_redirects(entry.url)
            self.frontier.set_origin_tries(entry, entry.tries + 1)
        elif not self._may_retry(entry, cost):
            self._done(entry, rules, status, trouble)

    def _url_failed(self, entry: Entry, rules: robots.Rules, status: int, trouble: str) -> None:
        if self._may_retry(entry, _URL_COST):
            self.frontier.pause(entry.host, 2 ** (entry.tries // _URL_COST))
        else:
            self._done(entry, rules, status, trouble)

    def _may_retry(self, entry: Entry, cost: int) -> bool:
        self.frontier.add_tries(entry, cost)
        return entry.tries < MAX_TRIES

    def _done(self, entry: Entry, rules: robots.Rules, status: int, outcome: str, size: int = 0) -> None:
        fetched = Fetched(entry.url, time.time(), status, outcome, size, entry.visit, rules.delay)
        self.outbox.add(url_message(fetched))


def _described(error: BaseException | None) -> str:
    """Without the password that a proxy's URL may hold."""
    if isinstance(error, TimeoutError):
        return "no response in time"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy responded with HTTP {error.status}"
    return re.sub(r"//\S*@", "//", str(error))[:200] or type(error).__name__
