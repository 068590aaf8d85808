"""The add-on learns whether a site opts out of reuse, by requests through the project's own downloader."""

import time
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import sleep

from thresher.crawler.addon.gateways import url_behind
from thresher.crawler.fetching.responses import location_of, stand_in_for_robots
from thresher.crawler.fetching.statuses import REDIRECT_STATUSES, REFUSED_STATUSES
from thresher.errors import BadRecord
from thresher.records.urls import MAX_REDIRECTS
from thresher.text.durations import HOUR
from thresher.text.opt_outs import TDMREP_PATH, OptOuts
from thresher.text.robots import Rules, robots_text
from thresher.text.urls import canonical, origin_of

_ROBOTS_PATH = "/robots.txt"
_FRESH_SECONDS = 23 * HOUR
_RETRY_SECONDS = 600
_POLL_SECONDS = 0.02
_CACHED_ORIGINS = 50_000
_CACHED_ROBOTS = 200  # each waits only for its origin's first page
_OWN_REQUEST = "thresher_opt_outs"  # a key in meta, which outlasts a middleware's change of the URL
_SHARED_META = ("download_slot", "cookiejar", "dont_merge_cookies")
_UNSHARED_HEADERS = (b"Accept", b"Range", b"Referer")
_UNSHARED_PREFIXES = (b"Content-", b"If-", b"Proxy-")

_Headers = dict[bytes, list[bytes]]


class _Known(NamedTuple):
    opt_outs: OptOuts
    until: float
    needs_login: bool  # a file was refused to a request without Authorization

    def holds_for(self, request: Request) -> bool:
        return time.time() <= self.until and not (self.needs_login and "Authorization" in request.headers)


class _Seen(NamedTuple):
    asked_with: _Headers
    response: Response


class OptOutReader:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._known: LRUCache[str, _Known] = LRUCache(_CACHED_ORIGINS)
        self._seen: LRUCache[str, _Seen] = LRUCache(_CACHED_ROBOTS)
        self._pending: set[str] = set()

    def take(self, request: Request, response: Response) -> bool:
        """Returns whether a response is to a request for a site's rules. Scrapy's own robots.txt saves us a request."""
        if _OWN_REQUEST in request.meta:
            return True
        first_url = url_behind(request.meta.get("redirect_urls", [request.url])[0], request)
        if first_url.endswith(_ROBOTS_PATH) and response.status not in REFUSED_STATUSES:
            self._seen[first_url] = _Seen(_client_headers(request), response)
        is_scrapys_own = request.callback is NO_CALLBACK and "dont_obey_robotstxt" in request.meta
        return is_scrapys_own or bool(first_url.endswith((_ROBOTS_PATH, TDMREP_PATH)))

    async def opt_outs(self, origin: str, request: Request) -> OptOuts:
        """`request` is for one of the origin's pages, and shows the way there."""
        while origin in self._pending:
            await sleep(_POLL_SECONDS)
        known = self._known.get(origin)
        if not known or not known.holds_for(request):
            self._pending.add(origin)
            try:
                known = self._known[origin] = await self._read(origin, request, known)
            finally:
                self._pending.remove(origin)
        return known.opt_outs

    async def _read(self, origin: str, request: Request, last: _Known | None) -> _Known:
        responses = [await self._response(origin + _ROBOTS_PATH, request)]
        robots = _body_of(responses[-1])
        rules = Rules(origin, robots_text(robots or b""), time.time())
        tdmrep: bytes | None = b""
        if rules.allows(origin + TDMREP_PATH):
            responses.append(await self._response(origin + TDMREP_PATH, request))
            tdmrep = _body_of(responses[-1])
        opt_outs = OptOuts(rules.signals, tdmrep or b"")
        is_refused = any(response and response.status in REFUSED_STATUSES for response in responses)
        needs_login = is_refused and "Authorization" not in request.headers
        if robots is None or tdmrep is None:
            kept = last.opt_outs if last and last.opt_outs else opt_outs
            return _Known(kept, time.time() + _RETRY_SECONDS, needs_login)
        return _Known(opt_outs, time.time() + _FRESH_SECONDS, needs_login)

    async def _response(self, url: str, page_request: Request) -> Response | None:
        """None if the download fails. A request that the project drops counts as a missing file."""
        seen = self._seen.pop(url, None)
        if seen and seen.asked_with == _client_headers(page_request):
            return seen.response
        try:
            return await self._download(url, page_request)
        except IgnoreRequest:
            return Response(url, status=404)
        except Exception:  # whatever the project's download handler raises
            return None

    async def _download(self, url: str, page_request: Request) -> Response:
        """Redirects are followed here, since Scrapy would take a header such as X-Api-Key to another origin."""
        for _ in range(MAX_REDIRECTS + 1):
            response: Response = await self._crawler.engine.download_async(_request_like(page_request, url))
            if response.status not in REDIRECT_STATUSES or not (target := location_of(response)):
                break
            url = target
        return response


def _body_of(response: Response | None) -> bytes | None:
    """Empty if there is no such file, and None if that cannot be told."""
    if response is None or response.status >= 500 or response.status == 429 or stand_in_for_robots(response):
        return None
    return response.body if response.status < 300 else b""


def _request_like(page_request: Request, url: str) -> Request:
    """Any header may be a credential, so another origin gets only the User-Agent."""
    headers = _client_headers(page_request)
    if not _is_same_origin(page_request.url, url):
        headers = {name: values for name, values in headers.items() if name == b"User-Agent"}
    meta = {name: page_request.meta[name] for name in _SHARED_META if name in page_request.meta}
    meta |= {_OWN_REQUEST: True, "dont_retry": True, "dont_redirect": True}
    request = Request(url, headers=headers, meta=meta, priority=page_request.priority)
    _share_proxy(page_request, request)
    return request


def _share_proxy(page_request: Request, request: Request) -> None:
    """A proxy from the environment is left to Scrapy, which chooses it for each URL."""
    if "proxy" not in page_request.meta or "_scheme_proxy" in page_request.meta:
        return
    request.meta["proxy"] = page_request.meta["proxy"]
    if credentials := page_request.headers.get("Proxy-Authorization"):
        request.headers["Proxy-Authorization"] = credentials
        request.meta["_auth_proxy"] = request.meta["proxy"]  # or Scrapy takes them off again


def _client_headers(request: Request) -> _Headers:
    """Those that say who asks, and not what for."""
    return {
        name: list(values)
        for name, values in request.headers.items()
        if name not in _UNSHARED_HEADERS and not name.startswith(_UNSHARED_PREFIXES)
    }


def _is_same_origin(url: str, other: str) -> bool:
    with suppress(BadRecord):
        return origin_of(canonical(url)) == origin_of(canonical(other))
    return False
