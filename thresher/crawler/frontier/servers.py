"""Domains that share a server take turns at it, so that its load does not grow with their number.

A domain that has to wait does so in the frontier, where it takes no place from requests to other servers.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from cachetools import LRUCache

from thresher.crawler.frontier.queue import Frontier

SHARE = 4  # A server gets at most this many requests at once, and this many in each delay.
_CACHED_SERVERS = 50_000


class ServerBusy(Exception):
    """Nothing was sent. The domain is due again when its turn comes."""


class _ServerLoad(msgspec.Struct):
    in_flight: int = 0
    next_start: float = 0
    last_turn: float = 0  # the latest that has been given to a waiting domain


class Servers:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._gap = frontier.settings.delay / SHARE
        self._known: LRUCache[str, _ServerLoad] = LRUCache(_CACHED_SERVERS)

    @asynccontextmanager
    async def turn(self, host: str, address: str) -> AsyncIterator[None]:
        """Around a request. While others wait, a domain goes to the back of the line whether it is served or not."""
        server = self._known.setdefault(address, _ServerLoad())
        now = time.time()
        start = max(now, server.next_start)
        is_busy = self._gap and (server.in_flight >= SHARE or start > now + self._gap)
        if is_busy or server.last_turn > now:
            server.last_turn = max(start, server.last_turn) + self._gap
            self._frontier.leases.hold(host, server.last_turn)
        if is_busy:
            raise ServerBusy
        server.in_flight += 1
        server.next_start = start + self._gap
        try:
            await asyncio.sleep(start - now)
            yield
        finally:
            server.in_flight -= 1
