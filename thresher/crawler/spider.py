"""The spider: it makes each request and handles its response. What a URL gave goes to the outbox with its `Fetched`."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus
from typing import Any

import aiohttp
import apsw
import scrapy
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from thresher.crawler.bare_names import first_guess_again, next_guess
from thresher.crawler.errands import HOST_COST, MALFORMED, MAX_TRIES, URL_COST, Errand, Wanted
from thresher.crawler.fetching.cookies import Cookies
from thresher.crawler.fetching.download import ABANDONED, PrivateAddress
from thresher.crawler.fetching.responses import (
    asked_wait,
    asks_to_wait,
    is_challenge,
    is_feed,
    is_opted_out,
    stand_in_for_robots,
)
from thresher.crawler.fetching.statuses import (
    BUSY_STATUSES,
    DOWN_STATUSES,
    NOT_MODIFIED,
    REDIRECT_STATUSES,
    REFUSED_STATUSES,
)
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import Revisits
from thresher.crawler.frontier.robots_cache import SiteRules
from thresher.crawler.frontier.servers import ServerBusy, Servers
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.listings import Listings
from thresher.crawler.outbox import Outbox
from thresher.crawler.pages import NOT_HTML, Pages
from thresher.crawler.redirects import Redirects, rules_moved_to
from thresher.crawler.scope import PRIVATE
from thresher.crawler.trails import Trails
from thresher.records.pages import GONE_OR_MOVED_STATUSES, ParsedPage
from thresher.records.urls import RATE_LIMITS, Fetched, Queued
from thresher.stream.urls import url_message
from thresher.text.non_content import NonContent
from thresher.text.urls import domain_of, host_of

REFUSED = "refused"  # among a run's counts

_EXPECTED_SECONDS = 2  # for this long, a request for anything but a page counts as a page on its way
_BUSY_SECONDS = 2

logger = logging.getLogger(__name__)


class Spider(scrapy.Spider):
    name = "thresher"

    def __init__(self, frontier: Frontier, revisits: Revisits, *, archive: bool, trails: Trails | None) -> None:
        """`trails` is for a crawl that only wants a quick verdict on wherever its seeds lead."""
        super().__init__()
        self.frontier = frontier
        self.revisits = revisits
        self.trails = trails
        self.outbox = Outbox()
        self.counts = Counter[str]()  # of this run: pages, fetches, and URLs left out for each reason
        self.pages = Pages(frontier, self.outbox, self.counts)
        self.in_flight: dict[str, float] = {}  # by host: until when its request is expected to give a page
        self._listings = Listings(frontier, self.outbox)
        self._cookies = Cookies()
        self._redirects = Redirects(frontier, self._cookies)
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
        self.crawler.signals.send_catch_log(ABANDONED)

    def pages_expected(self, now: float) -> int:
        """Counting those on their way. A host that is slow with its robots.txt stands in no other's way."""
        return self.counts["pages"] + sum(now < until for until in self.in_flight.values())

    def request(self, errand: Errand) -> Request:
        url = self._address(errand)
        host = errand.host
        is_page = errand.wanted == Wanted.PAGE
        meta = {
            "verbatim_url": True,
            "headers": errand.conditions | self._cookies.header(url),
            "max_bytes": errand.max_bytes,
            "cut_on": errand.errors_that_cut,
            "html_only": is_page,
            "seeded": host.seeded and host_of(url) == host.name,
            "turn": partial(self._servers.turn, host.name),
        }
        self.in_flight[host.name] = math.inf if is_page else time.time() + _EXPECTED_SECONDS
        return Request(url, self._on_response, errback=self._on_failure, meta=meta, cb_kwargs={"errand": errand})

    def skip(self, entry: Entry, why: str) -> None:
        self.frontier.skip(entry, why)
        self._note_trouble(entry, why)

    def _note_trouble(self, entry: Entry, trouble: str) -> None:
        if self.trails:
            self.trails.note_trouble(entry.url, trouble)

    def _address(self, errand: Errand) -> str:
        if not errand.rules:
            return self.frontier.robots.address(errand.entry.url)
        if errand.wanted == Wanted.TDMREP:
            return self.frontier.robots.tdmrep_address(errand.rules)
        return errand.entry.url

    def _end_request(self, entry: Entry) -> bool:
        """Returns whether its result is still wanted."""
        self.in_flight.pop(entry.host, None)
        if self._abandoned:
            return False
        self.counts["fetches"] += 1
        return True

    def _on_response(self, response: Response, errand: Errand) -> None:
        if not self._end_request(errand.entry):
            return
        if self._archive:
            from thresher.crawler.fetching.warc import Capture

            is_reserved = errand.rules is not None and is_opted_out(response, errand.rules.opt_outs)
            self.outbox.capture(Capture(response, time.time(), is_reserved))
        status = response.status
        set_cookie = self._redirects.may_set_wanted_cookie(response) and self._cookies.take(response)
        if errand.wanted == Wanted.TDMREP:
            self._got_tdmrep(response, errand)
        elif status in DOWN_STATUSES or (status >= 500 and not errand.rules):
            self._host_failed(errand, status, f"HTTP {status}", asked_wait(response))
            if status in RATE_LIMITS:  # such a limit is usually the server's, and holds for its other hosts
                self.frontier.leases.rest_domain(errand.host.name, asked_wait(response))
        elif asks_to_wait(response):
            trouble = f"HTTP {status} with Retry-After"
            self._host_failed(errand, HTTPStatus.TOO_MANY_REQUESTS, trouble, asked_wait(response), 2 * URL_COST)
        elif not errand.rules:
            self._got_robots(response, errand)
        elif status >= 500 or status == 408:
            self._url_failed(errand, status, f"HTTP {status}")
        else:
            self._got_url(response, errand, errand.rules, set_cookie=set_cookie)

    def _got_url(self, response: Response, errand: Errand, rules: SiteRules, *, set_cookie: bool) -> None:
        entry = errand.entry
        status = response.status
        is_success = 200 <= status < 300
        fetched = errand.result(status, f"HTTP {status}")
        fetched.size = len(response.body)
        following = None
        page = None
        if status in REDIRECT_STATUSES:
            fetched.set_cookie = set_cookie
            following = self._redirects.follow(response, errand, fetched)
        elif status == NOT_MODIFIED and errand.copy and entry.sitemap:
            self._listings.got_not_modified(entry, errand.copy, fetched)
        elif status == NOT_MODIFIED and errand.copy:
            self.pages.got_not_modified(response, entry, rules, errand.copy, fetched)
        elif status in REFUSED_STATUSES and is_challenge(response):
            fetched.outcome = f"{NonContent.CHALLENGE} (HTTP {status})"
            self.frontier.traps.count_blank(entry)
        elif is_success and "unwanted" in response.flags:
            fetched.outcome = NOT_HTML
            following = (
                Queued(entry.url, 0, entry.host, sitemap=True) if is_feed(response) and not entry.depth else None
            )
        elif is_success:
            page = self._read(response, entry, rules, fetched)
        self.counts[REFUSED] += status in REFUSED_STATUSES and not entry.sitemap
        leads_back = following is not None and following.url == entry.url
        if status in GONE_OR_MOVED_STATUSES and not (entry.sitemap or leads_back):
            self.pages.got_gone(entry, fetched)
        self._finish(fetched, following, page)
        if entry.bare and status == 404:
            self._guess_again(entry)

    def _finish(self, fetched: Fetched, following: Queued | None = None, page: ParsedPage | None = None) -> None:
        self.outbox.add(url_message(fetched))
        self.outbox.queue([following] if following else [])  # after the `Fetched`, since it may be the same URL
        if self.trails:
            self.outbox.queue(self.trails.note_result(fetched, page))

    def _guess_again(self, entry: Entry) -> None:
        """When the guesses run out, only a crawl waits for a host that is down."""
        guess = next_guess(entry)
        if not (guess or self.trails):
            guess = first_guess_again(entry, self.frontier)
        self.outbox.queue([guess] if guess else [])
        if self.trails:
            self.outbox.queue(self.trails.note_wrong_guess(entry.url, guess))

    def _read(self, response: Response, entry: Entry, rules: SiteRules, fetched: Fetched) -> ParsedPage | None:
        try:
            if entry.sitemap:
                self._listings.got_sitemap(response, entry, fetched)
            else:
                return self.pages.got_page(response, entry, rules, fetched)
        except apsw.Error:
            raise
        except Exception as error:  # Otherwise one bad response would end this run and every later one.
            logger.warning("%s could not be read: %r", entry.url, error)
            fetched.outcome = "could not be read"
            fetched.copy = None
        return None

    def _got_robots(self, response: Response, errand: Errand) -> None:
        """Rules that are missing, or lie at the end of too many redirects, allow everything."""
        entry = errand.entry
        if stand_in := stand_in_for_robots(response):
            self._host_failed(errand, response.status, stand_in)
            return
        target = rules_moved_to(response, entry)
        if target and self.frontier.robots.add_redirect(entry.url, target):
            self.frontier.leases.pause(entry.host, 0)
            return
        rules = self.frontier.robots.store(entry.url, response.body if response.status < 300 else b"")
        self.frontier.got_robots(entry, rules.delay)

    def _got_tdmrep(self, response: Response, errand: Errand) -> None:
        """A redirect is followed only to a JSON file, since many sites send every unknown path to their home page."""
        assert errand.rules
        status = response.status
        target = rules_moved_to(response, errand.entry)
        if target and target.endswith(".json") and domain_of(host_of(target)) == errand.host.domain:
            self.frontier.robots.retry_tdmrep(errand.rules, moved_to=target)
        elif status >= 500 or status in BUSY_STATUSES or stand_in_for_robots(response):
            self.frontier.robots.retry_tdmrep(errand.rules)
        else:
            self.frontier.robots.store_tdmrep(errand.rules, response.body if status < 300 else b"")
        wait = max(asked_wait(response), _BUSY_SECONDS) if status in BUSY_STATUSES else 0
        self.frontier.leases.pause(errand.host.name, wait)

    def _on_failure(self, failure: Failure) -> None:
        errand: Errand = failure.request.cb_kwargs["errand"]  # type: ignore[attr-defined]
        entry = errand.entry
        error = failure.value
        if isinstance(error, ServerBusy):
            self.in_flight.pop(entry.host, None)
            self.frontier.leases.put_back(entry.host)
            return
        if not self._end_request(entry):
            return
        if errand.rules and errand.wanted == Wanted.TDMREP:
            self.frontier.robots.retry_tdmrep(errand.rules)
            self.frontier.leases.pause(entry.host, 0)
        elif isinstance(error, PrivateAddress):
            self.skip(entry, PRIVATE)
            self.frontier.leases.pause(entry.host, 0)
        elif errand.rules and isinstance(error, MALFORMED) and not isinstance(error, aiohttp.ClientHttpProxyError):
            self._url_failed(errand, 0, _described(error))
        else:
            cost = URL_COST if isinstance(error, TimeoutError) else HOST_COST
            self._host_failed(errand, 0, _described(error), cost=cost)

    def _host_failed(self, errand: Errand, status: int, trouble: str, wait: float = 0, cost: int = HOST_COST) -> None:
        entry = errand.entry
        trouble = trouble if errand.rules else f"robots.txt: {trouble}"
        self._note_trouble(entry, trouble)
        if errand.rules:
            self.frontier.leases.back_off(entry.host, trouble, wait)
            if not self._may_retry(entry, cost):
                self._give_up(errand, status, trouble)
            return
        self.frontier.robots.clear_redirects(entry.url)
        is_unreachable = status == 0 or (status in DOWN_STATUSES and status not in BUSY_STATUSES)
        if entry.bare and is_unreachable:
            self._give_up(errand, status, trouble)
            self._guess_again(entry)
        else:
            self.frontier.leases.back_off(entry.host, trouble, wait)
            self.frontier.set_origin_tries(entry, entry.tries + 1)

    def _url_failed(self, errand: Errand, status: int, trouble: str) -> None:
        self._note_trouble(errand.entry, trouble)
        if self._may_retry(errand.entry, URL_COST):
            self.frontier.leases.pause(errand.host.name, 2 ** (errand.entry.tries // URL_COST))
        else:
            self._give_up(errand, status, trouble)

    def _may_retry(self, entry: Entry, cost: int) -> bool:
        self.frontier.add_tries(entry, cost)
        return entry.tries < MAX_TRIES

    def _give_up(self, errand: Errand, status: int, trouble: str) -> None:
        self._finish(errand.result(status, trouble))


def _described(error: BaseException | None) -> str:
    """Without the password that a proxy's URL may hold."""
    if isinstance(error, TimeoutError):
        return "no response in time"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy responded with HTTP {error.status}"
    return re.sub(r"//\S*@", "//", str(error))[:200] or type(error).__name__
