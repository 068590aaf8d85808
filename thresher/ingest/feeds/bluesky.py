"""Bluesky's Jetstream: every post, repost and follow, free and with no token."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from xxhash import xxh3_64_hexdigest

from thresher.errors import BadRecord
from thresher.ingest.feeds.client import feed_url, websocket_messages
from thresher.ingest.feeds.connection import Arrival, Feed, reject
from thresher.ingest.formats.bluesky import COLLECTIONS, Jetstream
from thresher.records.public import Post

logger = logging.getLogger(__name__)

URL = "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
_EARLY_SECONDS = 2  # servers' clocks differ; the processor drops the repeats


class BlueskyFeed(Feed):
    """Its cursor is a time, which both versions take and which holds on any server. A bare address means v1."""

    name = "Bluesky"
    token = ""

    def __init__(self, url: str | None = None) -> None:
        address = feed_url(url or URL)
        self._url = address.with_path(address.path.rstrip("/") or "/subscribe", keep_query=True)
        self._is_v2 = self._url.path.endswith("subscribeEvents")
        self._jetstream = Jetstream()
        if dids := sorted([*self._url.query.getall("dids", ()), *self._url.query.getall("wantedDids", ())]):
            self.selection = " " + xxh3_64_hexdigest(" ".join(dids).encode())

    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        query = [("collections" if self._is_v2 else "wantedCollections", name) for name in COLLECTIONS]
        reached = float(cursor or 0)
        if cursor:
            start = min(reached, time.time()) - _EARLY_SECONDS
            query.append(("cursor", str(round(start * 1e6))))
        protocols = ["xrpc.v1.json"] if self._is_v2 else []
        started = time.time()
        with closing(websocket_messages(self._url.extend_query(query), protocols)) as messages:
            next(messages)
            if not cursor:  # a narrow feed may lose its connection before its first event
                yield Arrival([], str(started))
            yield from (self._arrival(data, reached) for data in messages)

    def _arrival(self, data: bytes, reached: float) -> Arrival:
        """What is sent again, up to the time that was `reached`, does not count towards the cap."""
        try:
            record, seen, notice = self._jetstream.read(data)
        except BadRecord as error:
            return Arrival([reject(self, error, data)])
        if notice:
            logger.warning("Bluesky says %s", notice)
        is_new_post = type(record) is Post and not (seen and seen <= reached)
        return Arrival([record] if record else [], str(seen) if seen else None, int(is_new_post))
