"""A Mastodon server's public stream, as server-sent events."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec
from yarl import URL

from thresher.errors import BadCall, BadRecord
from thresher.files.reading import MAX_LINE_BYTES
from thresher.ingest.feeds.client import get_lines, token_url
from thresher.ingest.feeds.connection import Arrival, Dropped, last_cursor, records_or_reject, token_from
from thresher.ingest.formats.mastodon import FEED_PREFIX, read_event
from thresher.records.public import Post, decode_json

logger = logging.getLogger(__name__)

MAX_PAGES = 200  # of 40 statuses; a server allows 300 requests in five minutes
_ANY = msgspec.json.Decoder()
_LIST = msgspec.json.Decoder(list[msgspec.Raw])


class MastodonFeed:
    """Its cursor is the last status id. The stream cannot replay, so a gap is filled from the public timeline."""

    def __init__(self, url: str | None) -> None:
        if not url:
            raise BadCall("name the Mastodon server with --url, such as --url mastodon.social")
        self._server = token_url(url).origin()
        self.name = f"{FEED_PREFIX}{self._server.host}"
        self.server = self.name
        self.token = token_from("MASTODON_ACCESS_TOKEN")

    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        with get_lines(self._streaming_server().with_path("/api/v1/streaming/public"), self.token) as lines:
            if cursor:
                yield from self._missed_since(cursor)
            for event, data in _server_sent(lines):
                yield self._arrival(event, data)

    def _arrival(self, event: str, data: bytes) -> Arrival:
        records = records_or_reject(self, partial(read_event, event, data), data)
        return Arrival(records, next((record.id for record in records if isinstance(record, Post)), None))

    def _streaming_server(self) -> URL:
        """It may be on another host, which the server names."""
        try:
            instance = self._get_json("/api/v2/instance", _ANY)
            return token_url(str(instance["configuration"]["urls"]["streaming"] or self._server))
        except Dropped as error:
            if error.status != 404:
                raise
        except (BadRecord, LookupError, TypeError):
            pass
        return self._server

    def _missed_since(self, cursor: str) -> Iterator[Arrival]:
        try:
            for _ in range(MAX_PAGES):
                statuses = self._get_json("/api/v1/timelines/public", _LIST, min_id=cursor, limit="40")
                arrivals = [self._arrival("update", bytes(status)) for status in reversed(statuses)]
                yield from arrivals
                newest = last_cursor(arrivals)
                if not newest or newest == cursor:
                    return
                cursor = newest
            cause = f"more than {MAX_PAGES} pages"
        except (Dropped, BadRecord) as error:
            if isinstance(error, Dropped) and (not error.status or error.status >= 500):
                raise
            cause = f"HTTP {error.status}" if isinstance(error, Dropped) else "the response is no timeline"
        logger.warning("%s: some statuses sent while we were away are missed (%s).", self.name, cause)

    def _get_json(self, path: str, decoder: "msgspec.json.Decoder[Any]", **query: str) -> Any:
        with get_lines(self._server.with_path(path).with_query(query), self.token) as lines:
            body = bytearray()
            for line in lines:
                body += line
                if len(body) > MAX_LINE_BYTES:
                    raise BadRecord("the response is too long")
            return decode_json(bytes(body), decoder)


def _server_sent(lines: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each event's name and data.

    >>> list(_server_sent([b":thump", b"event: delete", b"data: 17", b""]))
    [('delete', b'17')]
    """
    event = ""
    data = bytearray()
    for line in lines:
        field, _, value = line.partition(b":")
        if field == b"event":
            event = value.strip().decode(errors="replace")
        elif field == b"data" and len(data) <= MAX_LINE_BYTES:
            data += value + b"\n"
        elif not line:
            if data:
                yield event, bytes(data.strip())
            event = ""
            data = bytearray()
