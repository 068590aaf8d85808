"""Scrapy's download handler for our crawl: every answer is bounded, and no link reaches a private address.

Scrapy's own handlers drop a body that passes the limit, where we keep its start, and give no hold on DNS answers.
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

from thresher.errors import BadCall, BadRecord
from thresher.settings import Settings
from thresher.text.urls import canonical, is_address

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
        found[scheme] = found[scheme] if "://" in found[scheme] else f"http://{found[scheme]}"
        try:
            canonical(found[scheme])
        except BadRecord:
            raise BadCall(f"the proxy for {scheme} is not an http or https URL") from None  # it may hold a password
    return found


class _Resolver(aiohttp.ThreadedResolver):
    """Remembers answers, so that the look-up which finds a host's server also serves to dial it."""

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
    return [one for one in found if not is_private(f"[{one['host']}]" if ":" in one["host"] else one["host"])]


class PublicResolver(_Resolver):
    """The check is on the very addresses that are then dialled, so a name cannot change its answer in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if not (public := _public(await super().resolve(host, port))):
            raise PrivateAddress(host)
        return public


class Downloader(BaseDownloadHandler):
    """Reads from a request's meta: `max_bytes`, `cut_on`, `html_only`, `turn`, and `seeded` for a private address."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._proxies: dict[str, str] = crawler.settings.getdict("PROXIES")
        self._seconds = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._headers = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._any, self._public = _Resolver(), PublicResolver()
        self._open, self._guarded = self._session(self._any), self._session(self._public)

    def _session(self, resolver: _Resolver) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, limit=0, use_dns_cache=False, keepalive_timeout=3),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(total=self._seconds or None, ceil_threshold=float("inf")),
            read_bufsize=1 << 18,
            max_headers=1000,
            max_field_size=1 << 16,  # real sites send security policies longer than aiohttp's 8 KB
        )

    async def download_request(self, request: Request) -> Response:
        url = yarl.URL(request.url, encoded=True)
        proxy = self._proxy_for(url)
        session = self._open if proxy or request.meta["seeded"] else self._guarded
        server = None if proxy else await self._server_of(url, self._any if session is self._open else self._public)
        turn = request.meta["turn"](server) if server else nullcontext()
        async with turn, session.get(url, proxy=proxy, allow_redirects=False) as answer:
            wanted = 200 <= answer.status < 300 and (not request.meta["html_only"] or _may_be_html(answer))
            body, cut = await _read(answer, request.meta["max_bytes"] if wanted else 1 << 14, request.meta["cut_on"])
            flags = ["cut"] * cut + ["unwanted"] * (not wanted)
            return Response(request.url, answer.status, Headers(answer.raw_headers), body, flags)

    async def _server_of(self, url: yarl.URL, resolver: _Resolver) -> str | None:
        """The least of its addresses, since their order changes. None for one of the user's own network."""
        async with asyncio.timeout(self._seconds or None):
            found = await resolver.resolve(url.raw_host or "", url.port or 0)
        return min((one["host"] for one in _public(found)), default=None)

    def _proxy_for(self, url: yarl.URL) -> str | None:
        proxy = self._proxies.get(url.scheme)
        if not proxy or ("no" in self._proxies and proxy_bypass_environment(url.raw_authority, self._proxies)):
            return None
        return proxy

    async def close(self) -> None:
        await self._open.close()
        await self._guarded.close()


def _may_be_html(answer: aiohttp.ClientResponse) -> bool:
    return "html" in (answer.headers.get("Content-Type") or "html").lower()


async def _read(answer: aiohttp.ClientResponse, limit: int, cut_on: tuple[type[Exception], ...]) -> tuple[bytes, bool]:
    """The decompressed body up to a limit, and whether it was cut there or by one of some errors."""
    chunks, size = [], 0
    try:
        while size <= limit and (chunk := await answer.content.readany()):
            chunks.append(chunk)
            size += len(chunk)
    except cut_on:
        if not chunks:
            raise
        return b"".join(chunks), True
    return b"".join(chunks)[:limit], size > limit
