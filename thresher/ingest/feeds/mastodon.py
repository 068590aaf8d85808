"""A timeline of a Mastodon server, as server-sent events."""

import itertools
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec
from yarl import URL

from thresher.errors import BadCall, BadRecord, ThresherError
from thresher.files.reading import MAX_LINE_BYTES
from thresher.ingest.feeds.client import get_lines, token_url
from thresher.ingest.feeds.connection import Arrival, Dropped, Feed, records_or_reject, token_from
from thresher.ingest.feeds.timelines import MastodonTimeline
from thresher.ingest.formats.mastodon import FEED_PREFIX, read_event
from thresher.records.public import Delete, Post, decode_json

logger = logging.getLogger(__name__)

# A server allows 300 requests in five minutes.
MAX_PAGES = 200  # of 40 statuses
MAX_CHECKS = 90
RECHECKED = 1000  # statuses

_CHECKED_AT_ONCE = 20
_MAY_VIEW_FEEDS = 1 << 20 | 1  # among a role's permissions: that one, or an administrator's


class _Checked(msgspec.Struct):
    id: str
    edited_at: str | None = None


_ANY = msgspec.json.Decoder()
_LIST = msgspec.json.Decoder(list[msgspec.Raw])
_RAW = msgspec.json.Decoder(msgspec.Raw)
_CHECKED = msgspec.json.Decoder(_Checked)


class MastodonFeed(Feed):
    """Its cursor is the greatest status id. The stream cannot replay, so a gap is filled from the timeline."""

    def __init__(self, url: str | None) -> None:
        if not url:
            raise BadCall("name the Mastodon server with --url, such as --url social.example")
        address = token_url(url)
        self._origin = address.origin()
        self._timeline = MastodonTimeline.named_by(address)
        self.server = f"{FEED_PREFIX}{self._origin.host}"
        self.name = f"{self.server}{self._timeline}"
        self.token = token_from("MASTODON_ACCESS_TOKEN")
        self._cursor = ""
        self._recent = deque[str](maxlen=RECHECKED)  # the ids of the last statuses
        self._is_access_checked = False

    def recall(self, post_ids: Iterable[str]) -> None:
        self._recent.extend(post_ids)

    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        self._cursor = cursor or ""
        configuration = self._configuration()
        if not self._is_access_checked:
            self._check_access(configuration.get("timelines_access"))
            self._is_access_checked = True
        urls = configuration.get("urls")
        streaming = urls.get("streaming") if isinstance(urls, dict) else None  # it may be on another host
        stream = self._timeline.stream(token_url(str(streaming)) if streaming else self._origin)
        with get_lines(stream, self.token) as lines:
            if cursor:
                yield from self._unless_refused("deletions and edits made", self._changes(list(self._recent)))
                yield from self._unless_refused("statuses sent", self._missed_since(cursor))
            for event, data in _server_sent(lines):
                yield self._arrival(event, data)

    def _arrival(self, event: str, data: bytes) -> Arrival:
        """An id starts with the time at which its status was written, and some come hours late."""
        records = records_or_reject(self, partial(read_event, event, data), data)
        ids = [record.id for record in records if isinstance(record, Post)] if event == "update" else []
        self._recent.extend(ids)
        self._cursor = max([self._cursor, *ids], key=lambda id: (len(id), id))
        return Arrival(records, self._cursor or None, sum(type(record) is Post for record in records))

    def _configuration(self) -> dict[str, Any]:
        try:
            return dict(self._get(self._origin.with_path("/api/v2/instance"), _ANY)["configuration"])
        except Dropped as error:
            if error.status != 404:
                raise
        except (ValueError, LookupError, TypeError):
            pass
        return {}

    def _check_access(self, access: object) -> None:
        """A feed that is turned off is not refused: its stream opens, and stays empty."""
        disabled = self._timeline.disabled_places(access)
        if not disabled or self._is_moderator(disabled[0]):
            return
        kind = "hashtag" if self._timeline.tag else "live"
        cause = f"{self._origin.host} has turned off its {kind} feeds of {' and '.join(disabled)} posts"
        if disabled != self._timeline.places():
            logger.warning("%s, so only the others will come.", cause)
            return
        others = (MastodonTimeline(None, "local"), MastodonTimeline(None, "remote"), MastodonTimeline("NAME"))
        open_ones = [other for other in others if other.disabled_places(access) != other.places()]
        ways = [f"follow --url {self._origin.host}{other}" for other in open_ones] or ["follow another server"]
        raise ThresherError(
            f'{cause}; {", or ".join(ways)}, or use the token of a role that may "view live and topic feeds"'
        )

    def _is_moderator(self, place: str) -> bool:
        """A token that may not read its own role is tried on the timeline."""
        try:
            try:
                account = self._get(self._origin.with_path("/api/v1/accounts/verify_credentials"), _ANY)
                return bool(int(account["role"]["permissions"]) & _MAY_VIEW_FEEDS)
            except (Dropped, ValueError, LookupError, TypeError):
                return bool(self._get(self._timeline._replace(only=place).page(self._origin, limit="1"), _LIST))
        except (Dropped, BadRecord) as error:
            _raise_if_passing(error)
            return False

    def _unless_refused(self, what: str, arrivals: Iterator[Arrival]) -> Iterator[Arrival]:
        try:
            yield from arrivals
        except (Dropped, BadRecord) as error:
            _raise_if_passing(error)
            cause = f"HTTP {error.status}" if isinstance(error, Dropped) else error
            logger.warning("%s: some %s while we were away are missed (%s).", self.name, what, cause)

    def _missed_since(self, cursor: str) -> Iterator[Arrival]:
        for _ in range(MAX_PAGES):
            statuses = self._get(self._timeline.page(self._origin, min_id=cursor, limit="40"), _LIST)
            yield from (self._arrival("update", bytes(status)) for status in reversed(statuses))
            if self._cursor == cursor:
                return
            cursor = self._cursor
        raise BadRecord(f"more than {MAX_PAGES} pages")

    def _changes(self, ids: list[str]) -> Iterator[Arrival]:
        """Nothing tells what was deleted during a gap, so the latest statuses are asked for again."""
        for found in itertools.islice(self._checks(ids[::-1]), MAX_CHECKS):
            yield from found

    def _checks(self, ids: list[str]) -> Iterator[list[Arrival]]:
        """What each request shows. A status that a batch lacks is asked for alone, as all are before Mastodon 4.3."""
        for at in range(0, len(ids), _CHECKED_AT_ONCE):
            batch = ids[at : at + _CHECKED_AT_ONCE]
            url = self._origin.with_path("/api/v1/statuses").with_query([("id[]", id) for id in batch])
            try:
                statuses = list(map(bytes, self._get(url, _LIST)))
            except Dropped as error:
                if error.status != 404:
                    raise
                statuses = []
            yield self._edits(statuses)
            present = {decode_json(status, _CHECKED).id for status in statuses}
            yield from (self._check_one(id) for id in batch if id not in present)

    def _check_one(self, id: str) -> list[Arrival]:
        try:
            return self._edits([bytes(self._get(self._origin.with_path(f"/api/v1/statuses/{id}"), _RAW))])
        except Dropped as error:
            if error.status not in (404, 410) or '"error"' not in str(error):  # a proxy's answer proves nothing
                raise
        self._recent = deque((other for other in self._recent if other != id), RECHECKED)
        return [Arrival([Delete("", id)])]

    def _edits(self, statuses: list[bytes]) -> list[Arrival]:
        return [self._arrival("status.update", each) for each in statuses if decode_json(each, _CHECKED).edited_at]

    def _get(self, url: URL, decoder: "msgspec.json.Decoder[Any]") -> Any:
        with get_lines(url, self.token) as lines:
            body = bytearray()
            for line in lines:
                body += line
                if len(body) > MAX_LINE_BYTES:
                    raise BadRecord("the response is too long")
            return decode_json(bytes(body), decoder)


def _raise_if_passing(error: Exception) -> None:
    """A failure of the network or the server is met by connecting again."""
    if isinstance(error, Dropped) and (not error.status or error.status >= 500):
        raise error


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
