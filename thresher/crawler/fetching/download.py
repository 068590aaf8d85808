"""Scrapy's download handler for our crawl: every response is bounded, and no link reaches a private address.

Scrapy's own handlers drop a body that passes the limit, where we keep its start, and do not let us check DNS results.
"""

import asyncio
import ipaddress
import socket
from contextlib import nullcontext
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import yarl
from aiohttp.abc import ResolveResult
from cachetools import TTLCache
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from thresher.crawler.fetching.content_encoding import ACCEPTED, BodyDecoder
from thresher.errors import BadCall, BadRecord
from thresher.settings import Settings
from thresher.text.urls import canonical, is_address, with_scheme

ABANDONED = object()  # a signal: every download is to end now, as if it had timed out

_UNWANTED_BYTES = 1 << 14  # read of an error page, or of a file that is not HTML
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa")
_IPV4_INSIDE = (
    ipaddress.ip_network("64:ff9b::/96"),
    ipaddress.ip_network("::/96"),
    ipaddress.ip_network("::ffff:0:0/96"),
)


class PrivateAddress(Exception):
    """A name that no user seeded resolves to this machine or its network."""


def is_private(host: str) -> bool:
    """Whether a host, as written, stands for this machine or its network. Names are checked again when resolved.

    >>> [is_private(host) for host in ("127.0.0.2", "[::ffff:a00:1]", "intranet", "db.local", "example.com")]
    [True, True, True, True, False]
    """
    if not is_address(host):
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    address = ipaddress.ip_address(host.strip("[]"))
    if any(address in network for network in _IPV4_INSIDE):
        address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
    return not address.is_global or address.is_multicast


def proxies(settings: Settings) -> dict[str, str]:
    """The proxy for each scheme, and under `no` the hosts to reach directly."""
    found = dict.fromkeys(("http", "https"), settings.proxy) if settings.proxy else getproxies()
    for scheme in found.keys() & {"http", "https"}:
        found[scheme] = with_scheme(found[scheme])
        try:
            canonical(found[scheme])
        except BadRecord:
            raise BadCall(f"the proxy for {scheme} is not an http or https URL") from None  # it may hold a password
    return found


class _CachingResolver(aiohttp.ThreadedResolver):
    """Caches results, so that one look-up both identifies a host's server and connects to it."""

    def __init__(self) -> None:
        super().__init__()
        self._found: TTLCache[tuple[str, int], list[ResolveResult]] = TTLCache(10_000, ttl=300)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if not (found := self._found.get((host, port))):
            found = self._found[host, port] = await super().resolve(host, port, socket.AF_UNSPEC)
        return found


def _public(found: list[ResolveResult]) -> list[ResolveResult]:
    return [
        result for result in found if not is_private(f"[{result['host']}]" if ":" in result["host"] else result["host"])
    ]


class PublicResolver(_CachingResolver):
    """Checks the same addresses that are then connected to, which defeats DNS rebinding."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if not (public := _public(await super().resolve(host, port))):
            raise PrivateAddress(host)
        return public


class Downloader(BaseDownloadHandler):
    """The spider gives each request these keys in its meta:

    headers    those that are sent with this request alone
    max_bytes  where the body is cut
    cut_on     the errors after which the part that has come is kept
    html_only  whether a body of another type is unwanted
    seeded     whether the host may have a private address
    turn       takes the server's address, and waits for this domain's turn at it
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._proxies: dict[str, str] = crawler.settings.getdict("PROXIES")
        self._seconds = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._headers = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._resolver = _CachingResolver()
        self._public_resolver = PublicResolver()
        self._any_session = self._session(self._resolver)
        self._public_session = self._session(self._public_resolver)
        self._deadlines: set[asyncio.Timeout] = set()  # of the downloads under way
        self._is_abandoned = False
        crawler.signals.connect(self._abandon, ABANDONED)

    def _abandon(self) -> None:
        self._is_abandoned = True
        while self._deadlines:
            self._deadlines.pop().reschedule(0)

    def _session(self, resolver: _CachingResolver) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, limit=0, use_dns_cache=False, keepalive_timeout=3),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={**self._headers, "Accept-Encoding": ACCEPTED},
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(total=self._seconds or None, ceil_threshold=float("inf")),
            read_bufsize=1 << 18,
            max_headers=1000,
            max_field_size=1 << 16,  # real sites send security policies longer than aiohttp's 8 KB
        )

    async def download_request(self, request: Request) -> Response:
        if self._is_abandoned:
            raise TimeoutError
        async with asyncio.timeout(None) as deadline:
            self._deadlines.add(deadline)
            try:
                return await self._download(request)
            finally:
                self._deadlines.discard(deadline)

    async def _download(self, request: Request) -> Response:
        url = yarl.URL(request.url, encoded=True)
        proxy = self._proxy_for(url)
        allows_private = proxy or request.meta["seeded"]
        session = self._any_session if allows_private else self._public_session
        resolver = self._resolver if allows_private else self._public_resolver
        server = None if proxy else await self._server_of(url, resolver)
        turn = request.meta["turn"](server) if server else nullcontext()
        headers = request.meta["headers"]
        async with turn, session.get(url, headers=headers, proxy=proxy, allow_redirects=False) as response:
            wanted = 200 <= response.status < 300 and (not request.meta["html_only"] or _may_be_html(response))
            limit = request.meta["max_bytes"] if wanted else _UNWANTED_BYTES
            # The status of an error or a redirect stands, whatever is wrong with its body.
            cut_on = request.meta["cut_on"] if wanted else (TimeoutError, aiohttp.ClientPayloadError)
            body, cut = await _read(response, limit, cut_on, may_be_empty=not wanted)
            flags = ["cut"] * cut + ["unwanted"] * (not wanted)
            return Response(request.url, response.status, Headers(response.raw_headers), body, flags)

    async def _server_of(self, url: yarl.URL, resolver: _CachingResolver) -> str | None:
        """The least of its addresses, since their order changes. None for one on the user's own network."""
        async with asyncio.timeout(self._seconds or None):
            found = await resolver.resolve(url.raw_host or "", url.port or 0)
        return min((result["host"] for result in _public(found)), default=None)

    def _proxy_for(self, url: yarl.URL) -> str | None:
        proxy = self._proxies.get(url.scheme)
        if not proxy or ("no" in self._proxies and proxy_bypass_environment(url.raw_authority, self._proxies)):
            return None
        return proxy

    async def close(self) -> None:
        await self._any_session.close()
        await self._public_session.close()


def _may_be_html(response: aiohttp.ClientResponse) -> bool:
    return "html" in (response.headers.get("Content-Type") or "html").lower()


async def _read(
    response: aiohttp.ClientResponse, limit: int, cut_on: tuple[type[Exception], ...], *, may_be_empty: bool
) -> tuple[bytes, bool]:
    """The decoded body up to a limit, and whether it was cut there or by one of the `cut_on` errors."""
    decoder = BodyDecoder(response.headers.get("Content-Encoding", ""))
    parts = []
    size = 0
    try:
        while size <= limit and not decoder.has_ended and (chunk := await response.content.readany()):
            parts.append(decoder.decode(chunk, limit + 1 - size))
            size += len(parts[-1])
        if size <= limit and decoder.is_cut_short:
            raise aiohttp.ClientPayloadError("the compressed body is cut short")
    except cut_on:
        if not (size or may_be_empty):
            raise
        return b"".join(parts), True
    return b"".join(parts)[:limit], size > limit
