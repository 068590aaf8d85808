"""The spider: what to make of each answer. A page goes to the outbox with its links and its done mark."""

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
from thresher.crawler.fetching.responses import location_of, page_of, retry_after
from thresher.crawler.frontier.index import PAGE, SITEMAP
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.servers import ServerBusy, Servers
from thresher.crawler.frontier.tables import Entry, State
from thresher.crawler.frontier.traps import Traps, leads_nowhere, without_session
from thresher.crawler.outbox import Outbox
from thresher.records.urls import Fetched, Queued
from thresher.stream.router import page_message
from thresher.stream.urls import url_message
from thresher.text.page_limits import MAX_BYTES
from thresher.text.urls import host_of, origin_of

MAX_REDIRECTS = 10
MAX_SITEMAP_NESTING = 3
MAX_TRIES = 12
_HOST_COST, _URL_COST = 1, 3  # in tries: of a host that is down, and of a fault that may be the URL's own
PRIVATE, NOT_HTML, REDIRECTS = "leads to a private address", "not HTML", "redirects to "
_GARBLED = (aiohttp.ClientPayloadError, aiohttp.ClientResponseError)
_REDIRECTS, _HOST_IS_DOWN = (301, 302, 303, 307, 308), (429, 502, 503, 504, *range(520, 531))
_PROMPT_SECONDS = 2

logger = logging.getLogger(__name__)


class Spider(scrapy.Spider):
    name = "thresher"

    def __init__(self, frontier: Frontier, *, archive: bool) -> None:
        super().__init__()
        self.frontier, self._archive = frontier, archive
        self.robots, self.traps = robots.Robots(frontier.tables.db), Traps(frontier.tables.db)
        self.outbox, self._servers, self._abandoned = Outbox(), Servers(frontier), False
        self.counts = Counter[str]()  # of this run: pages, fetches, and URLs left out for each reason
        self.out: dict[str, float] = {}  # the hosts that have a request out, and until when a page is expected of it

    async def start(self) -> AsyncIterator[Any]:
        """Seeds come from the `urls` topic, like every other URL."""
        return
        yield

    def abandon(self) -> None:
        """Wait for no request that is out. Its URL stays queued, for the next run."""
        self._abandoned = True
        self.out.clear()

    def pages_expected(self, now: float) -> int:
        """Counting those on their way. A host that is slow with its robots.txt stands in no other's way."""
        return self.counts["pages"] + sum(now < until for until in self.out.values())

    def request(self, host: Host, entry: Entry, rules: robots.Rules | None) -> Request:
        """For the entry or, while its rules are unknown, for robots.txt."""
        url = entry.url if rules else self.robots.address(entry.url)
        limit = robots.MAX_BYTES if not rules else sitemaps.MAX_BYTES if entry.sitemap else MAX_BYTES
        seeded = host.seeded and host_of(url) == host.name
        is_page = rules is not None and not entry.sitemap
        cut_on = (
            (TimeoutError, *(_GARBLED if entry.tries >= _URL_COST else ())) if rules else ()
        )  # half the rules are none
        meta = {"verbatim_url": True, "max_bytes": limit, "cut_on": cut_on, "html_only": is_page, "seeded": seeded}
        meta["turn"] = partial(self._servers.turn, host.name)
        self.out[host.name] = math.inf if is_page else time.time() + _PROMPT_SECONDS
        return Request(url, self._answered, errback=self._failed, meta=meta, cb_kwargs={"entry": entry, "rules": rules})

    def _is_awaited(self, entry: Entry) -> bool:
        self.out.pop(entry.host, None)
        self.counts["fetches"] += not self._abandoned
        return not self._abandoned

    def _answered(self, response: Response, entry: Entry, rules: robots.Rules | None) -> None:
        if not self._is_awaited(entry):
            return
        if self._archive:
            from thresher.crawler.fetching.warc import Capture

            self.outbox.capture(Capture(response, time.time()))
        status = response.status
        if status in _HOST_IS_DOWN or (status >= 500 and not rules):
            self._host_failed(entry, rules, status, f"HTTP {status}", retry_after(response))
        elif not rules:
            self._got_robots(response, entry)
        elif status >= 500 or status == 408:
            self._url_failed(entry, rules, status, f"HTTP {status}")
        else:
            self._done(entry, rules, status, self._outcome(response, entry, rules), len(response.body))

    def _outcome(self, response: Response, entry: Entry, rules: robots.Rules) -> str:
        if response.status in _REDIRECTS:
            return self._got_redirect(response, entry)
        if not 200 <= response.status < 300:
            return f"HTTP {response.status}"
        if "unwanted" in response.flags:
            return NOT_HTML
        try:
            return self._got_sitemap(response, entry) if entry.sitemap else self._got_page(response, entry, rules)
        except apsw.Error:
            raise
        except Exception as error:  # no one answer may end a crawl, and then every later one
            logger.warning("%s could not be read: %r", entry.url, error)
            return "could not be read"

    def _got_page(self, response: Response, entry: Entry, rules: robots.Rules) -> str:
        if not (page := page_of(response, entry.visit)):
            return NOT_HTML
        self.outbox.add(page_message(page))
        self.counts["pages"] += 1

        links = self.outbox.new_links([] if page.nofollow else page.links + page.unvouched, entry.depth + 1)
        stale = not entry.visit and self.traps.is_stale(entry, page.text)
        streak = entry.streak + 1 if stale or leads_nowhere(entry.url, links) else 0
        self.outbox.queue(Queued(link, entry.depth + 1, entry.host, streak) for link in links)
        self.frontier.note_page(entry.host, stale=stale)
        guessed = [f"{origin_of(entry.url)}/sitemap.xml"] if entry.depth == 0 else []
        named = [url for url in rules.sitemaps or guessed if self.outbox.is_new_sitemap(url, entry.depth)]
        self.outbox.queue(Queued(url, entry.depth, entry.host, sitemap=True) for url in named)
        return PAGE

    def _got_sitemap(self, response: Response, entry: Entry) -> str:
        found = list(sitemaps.read_sitemap(response.body))
        pages = self.outbox.new_links([url for url, is_sitemap in found if not is_sitemap], entry.depth + 1)
        self.outbox.queue(Queued(url, entry.depth + 1, entry.host) for url in pages)
        if entry.hops < MAX_SITEMAP_NESTING:
            further = (url for url, is_sitemap in found if is_sitemap)
            self.outbox.queue(
                Queued(url, entry.depth, entry.host, hops=entry.hops + 1, sitemap=True) for url in further
            )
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
        target = location_of(response) if response.status in _REDIRECTS else None
        if target and is_private(host_of(target)) and host_of(target) != entry.host:
            target = None
        if target and self.robots.moved(entry.url, target):
            self.frontier.pause(entry.host, 0)
            return
        rules = self.robots.store(entry.url, response.body if response.status < 300 else b"")
        self.frontier.requeue(f"host = ? AND state = {State.SKIPPED}", entry.host)  # the new rules may allow them
        if entry.tries:
            self.frontier.set_tries(entry, 0)
        with self.frontier.editing(entry.host) as (host, domain):
            host.delay, host.failures, host.opened = rules.delay, 0, True
            self.frontier.release(host, domain, time.time())

    def _failed(self, failure: Failure) -> None:
        request: Request = failure.request  # type: ignore[attr-defined]
        entry, rules, error = request.cb_kwargs["entry"], request.cb_kwargs["rules"], failure.value
        if isinstance(error, ServerBusy):
            self.out.pop(entry.host, None)
            self.frontier.put_back(entry.host)
            return
        if not self._is_awaited(entry):
            return
        if isinstance(error, PrivateAddress):
            self.frontier.skip(entry, PRIVATE)
            self.frontier.pause(entry.host, 0)
        elif rules and isinstance(error, _GARBLED) and not isinstance(error, aiohttp.ClientHttpProxyError):
            self._url_failed(entry, rules, 0, _described(error))
        else:
            self._host_failed(
                entry, rules, 0, _described(error), cost=_URL_COST if isinstance(error, TimeoutError) else _HOST_COST
            )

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
            self.robots.start_over(entry.url)
            self.frontier.set_tries(entry, entry.tries + 1)
        elif not self._may_retry(entry, cost):
            self._done(entry, rules, status, trouble)

    def _url_failed(self, entry: Entry, rules: robots.Rules, status: int, trouble: str) -> None:
        if self._may_retry(entry, _URL_COST):
            self.frontier.pause(entry.host, 2 ** (entry.tries // _URL_COST))
        else:
            self._done(entry, rules, status, trouble)

    def _may_retry(self, entry: Entry, cost: int) -> bool:
        """A URL that failed goes to the back of its host's queue."""
        entry.tries += cost
        self.frontier.tables.db.execute("UPDATE urls SET tries = ? WHERE id = ?", (entry.tries, entry.id))
        return entry.tries < MAX_TRIES

    def _done(self, entry: Entry, rules: robots.Rules, status: int, outcome: str, size: int = 0) -> None:
        self.outbox.add(url_message(Fetched(entry.url, time.time(), status, outcome, size, entry.visit, rules.delay)))


def _described(error: BaseException | None) -> str:
    """Without the password that a proxy's URL may hold."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}"
    return re.sub(r"//\S*@", "//", str(error))[:200] or type(error).__name__
