"""The add-on learns whether a site opts out of reuse, by requests through the project's own downloader."""

import time
from typing import NamedTuple

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.asyncio import sleep

from thresher.crawler.fetching.responses import stand_in_for_robots
from thresher.text.durations import HOUR
from thresher.text.opt_outs import TDMREP_PATH, OptOuts
from thresher.text.robots import Rules, robots_text

_ROBOTS_PATH = "/robots.txt"
_FRESH_SECONDS = 23 * HOUR
_RETRY_SECONDS = 600
_POLL_SECONDS = 0.02
_CACHED_ORIGINS = 50_000
_CACHED_ROBOTS = 200  # each waits only for its origin's first page


class _Known(NamedTuple):
    opt_outs: OptOuts
    until: float


class OptOutReader:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._known: LRUCache[str, _Known] = LRUCache(_CACHED_ORIGINS)
        self._seen: LRUCache[str, Response] = LRUCache(_CACHED_ROBOTS)
        self._pending: set[str] = set()

    def take(self, request: Request, response: Response) -> bool:
        """Returns whether a response is to a request for a site's rules. Scrapy's own robots.txt saves us a request."""
        first_url = request.meta.get("redirect_urls", [request.url])[0]
        if first_url.endswith(_ROBOTS_PATH):
            self._seen[first_url] = response
        return bool(first_url.endswith((_ROBOTS_PATH, TDMREP_PATH)))

    async def opt_outs(self, origin: str, request: Request) -> OptOuts:
        """`request` is for one of the origin's pages, and shows the way there."""
        while origin in self._pending:
            await sleep(_POLL_SECONDS)
        known = self._known.get(origin)
        if not known or known.until < time.time():
            self._pending.add(origin)
            try:
                known = self._known[origin] = await self._read(origin, request, known)
            finally:
                self._pending.remove(origin)
        return known.opt_outs

    async def _read(self, origin: str, request: Request, last: _Known | None) -> _Known:
        robots = await self._body(origin + _ROBOTS_PATH, request)
        rules = Rules(origin, robots_text(robots or b""), time.time())
        tdmrep = await self._body(origin + TDMREP_PATH, request) if rules.allows(origin + TDMREP_PATH) else b""
        opt_outs = OptOuts(rules.signals, tdmrep or b"")
        if robots is None or tdmrep is None:
            return _Known(last.opt_outs if last and last.opt_outs else opt_outs, time.time() + _RETRY_SECONDS)
        return _Known(opt_outs, time.time() + _FRESH_SECONDS)

    async def _body(self, url: str, page_request: Request) -> bytes | None:
        """Empty if there is no such file, and None if that cannot be told."""
        meta = {name: page_request.meta[name] for name in ("proxy", "download_slot") if name in page_request.meta}
        request = Request(url, meta=meta | {"dont_retry": True}, priority=page_request.priority)
        if credentials := page_request.headers.get("Proxy-Authorization"):
            request.headers["Proxy-Authorization"] = credentials
            request.meta["_auth_proxy"] = meta.get("proxy")  # or Scrapy takes them off again
        try:
            response = self._seen.get(url) or await self._crawler.engine.download_async(request)
        except IgnoreRequest:
            return b""
        except Exception:  # whatever the project's download handler raises
            return None
        finally:
            self._seen.pop(url, None)
        if response.status >= 500 or response.status == 429 or stand_in_for_robots(response):
            return None
        return response.body if response.status < 300 else b""
