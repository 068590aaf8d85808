"""Bluesky's Jetstream: every post, repost and follow, free and with no token."""

import logging
import time
from collections.abc import Iterator
from urllib.parse import urlencode, urlsplit

from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from thresher.errors import BadCall, BadRecord
from thresher.ingest.feeds import connection
from thresher.ingest.feeds.connection import USER_AGENT, Arrival, Dropped, reject
from thresher.ingest.formats.bluesky import COLLECTIONS, Jetstream

logger = logging.getLogger(__name__)

URL = "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
_EARLY_SECONDS = 2  # servers' clocks differ; the processor drops the repeats
_MAX_EVENT_BYTES = 8 << 20


class BlueskyFeed:
    """Its cursor is a time, which both versions take and which holds on any server. A bare address means v1."""

    name, token = "Bluesky", ""

    def __init__(self, url: str | None = None) -> None:
        url = url or URL
        try:
            address = urlsplit(url if "://" in url else f"wss://{url}")
        except ValueError as error:
            raise BadCall(f"the feed's address is not a URL: {error}") from None
        scheme = address.scheme.replace("http", "ws")
        self._url = address._replace(scheme=scheme, path=address.path.rstrip("/") or "/subscribe")
        self._is_v2 = self._url.path.endswith("subscribeEvents")
        self._jetstream = Jetstream()

    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        query = [("collections" if self._is_v2 else "wantedCollections", name) for name in COLLECTIONS]
        if cursor:
            query.append(("cursor", str(round((min(float(cursor), time.time()) - _EARLY_SECONDS) * 1e6))))
        url = self._url._replace(query=f"{self._url.query}&{urlencode(query)}".lstrip("&")).geturl()
        protocols = [Subprotocol("xrpc.v1.json")] if self._is_v2 else None
        try:
            with connect(
                url, subprotocols=protocols, user_agent_header=USER_AGENT, max_size=_MAX_EVENT_BYTES, close_timeout=1
            ) as socket:
                while True:
                    yield self._arrival(socket.recv(connection.SILENCE_SECONDS, decode=False))
        except InvalidStatus as error:
            headers = {name.lower(): value for name, value in error.response.headers.raw_items()}
            raise Dropped(error.response.body.decode(errors="replace"), error.response.status_code, headers) from None
        except InvalidURI as error:
            raise BadCall(f"the feed's address is not a URL: {error}") from None
        except TimeoutError:
            raise Dropped(f"nothing came for {connection.SILENCE_SECONDS:g} s") from None
        except (WebSocketException, OSError, EOFError) as error:
            raise Dropped(error) from None

    def _arrival(self, data: bytes) -> Arrival:
        try:
            record, seen, erased, notice = self._jetstream.read(data)
        except BadRecord as error:
            return Arrival([reject(self, error, data)])
        if notice:
            logger.warning("Bluesky says %s", notice)
        return Arrival([record] if record else [], str(seen) if seen else None, erased)
