"""Cookies, only for the sites that set one in a redirect. They are kept in memory, and end with the run."""

from cachetools import LRUCache
from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from thresher.text.urls import domain_of, host_of

_MAX_DOMAINS = 2000
_MAX_COOKIES = 20  # of a domain
_MAX_HEADER_BYTES = 8192
_MAX_RETRIES = 2  # of a URL in a run
_COUNTED_URLS = 10_000


class Cookies:
    def __init__(self) -> None:
        self._jars: LRUCache[str, CookieJar] = LRUCache(_MAX_DOMAINS)
        self._retries: LRUCache[str, int] = LRUCache(_COUNTED_URLS)

    def take(self, response: Response) -> bool:
        """Keep a response's cookies. Returns whether it had any."""
        if not 0 < sum(map(len, response.headers.getlist("Set-Cookie"))) <= _MAX_HEADER_BYTES:
            return False
        jar = self._jars.setdefault(_domain_at(response.url), CookieJar())
        if len(jar) > _MAX_COOKIES:
            jar.clear()
        jar.extract_cookies(response, Request(response.url))
        return True

    def has_any(self, url: str) -> bool:
        return bool(self._jars) and _domain_at(url) in self._jars

    def header(self, url: str) -> dict[str, str]:
        """The Cookie header for a request, if it has one."""
        if not self.has_any(url):
            return {}
        request = Request(url)
        self._jars[_domain_at(url)].add_cookie_header(request)
        value = (request.headers.get("Cookie") or b"").decode()
        return {"Cookie": value} if value and value.isprintable() else {}

    def may_retry(self, url: str) -> bool:
        """Count a return to a URL that redirected. A site that no cookie satisfies is soon left."""
        self._retries[url] = self._retries.get(url, 0) + 1
        return self._retries[url] <= _MAX_RETRIES


def _domain_at(url: str) -> str:
    return domain_of(host_of(url))
