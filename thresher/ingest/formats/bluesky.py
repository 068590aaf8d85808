"""Events of Bluesky's Jetstream, v1 and v2. A user's id is their DID, and a post's its `at://` address."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.records.fields import exact_id, unix_time
from thresher.records.public import Delete, Follow, Post, convert, decode_json, make_post

POST, REPOST, FOLLOW = COLLECTIONS = ("app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow")
_MAX_HANDLES = 100_000


class _AccountState(Struct):
    """Of an identity or an account."""

    handle: str | None = None
    status: str | None = None


class _JetstreamEvent(Struct):
    """v1 puts the commit's fields under `commit`. v2 has them at the top, and wraps the whole in `payload`."""

    did: str | None = None
    time_us: float | None = None
    time: str | None = None
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: dict[str, Any] | None = None
    commit: "_JetstreamEvent | None" = None
    payload: "_JetstreamEvent | None" = None
    identity: _AccountState | None = None
    account: _AccountState | None = None
    name: str | None = None  # of a notice
    error: str | None = None
    message: str | None = None


class _Link(Struct):
    uri: str | None = None


class _Span(Struct, rename="camel"):
    byte_start: int
    byte_end: int


class _Facet(Struct):
    index: _Span
    features: list[_Link]


class _Embed(Struct):
    external: _Link | None = None


class _PostRecord(Struct):
    text: str = ""
    facets: list[_Facet] | None = None
    embed: _Embed | None = None


_DECODER = msgspec.json.Decoder(_JetstreamEvent)


class Event(NamedTuple):
    record: Post | Follow | Delete | None = None
    time: float | None = None  # when Jetstream saw it; a client's `createdAt` may be years off
    erased: str | None = None  # a user whose account was deleted
    notice: str | None = None


class Jetstream:
    """Only an identity event tells a handle, so the latest ones are kept for the posts that follow."""

    def __init__(self) -> None:
        self._handles: dict[str, str] = {}

    def __call__(self, data: bytes) -> Iterator[Post | Follow | Delete]:
        if record := self.read(data).record:
            yield record

    def read(self, data: bytes) -> Event:
        outer: _JetstreamEvent = decode_json(data, _DECODER)
        event = outer.payload or outer
        if event.did is None:
            if not (event.error or (outer.payload and event.name)):
                raise BadRecord("an event needs a did")
            return Event(notice=f"{event.error or event.name}: {event.message}"[:300])
        user = exact_id(event.did)
        time = unix_time(event.time_us / 1e6 if event.time_us else event.time)
        if event.identity and event.identity.handle and event.identity.handle != "handle.invalid":
            if len(self._handles) == _MAX_HANDLES:
                self._handles.clear()
            self._handles[user] = event.identity.handle[:253]
        erased = user if event.account and event.account.status == "deleted" else None
        return Event(self._record(user, event.commit or event, time), time, erased)

    def _record(self, user: str, commit: _JetstreamEvent, time: float | None) -> Post | Follow | Delete | None:
        if commit.collection not in COLLECTIONS:
            return None
        if not commit.rkey or (commit.record is None and commit.operation != "delete"):
            raise BadRecord("a commit needs an rkey, and a record unless it deletes one")
        id = f"at://{user}/{commit.collection}/{commit.rkey}"
        handle = self._handles.get(user)
        if commit.operation == "delete" or commit.record is None:
            return None if commit.collection == FOLLOW else Delete(user, exact_id(id))
        if commit.collection == FOLLOW:
            return Follow(user, exact_id(convert(commit.record.get("subject"), str)))
        if commit.collection == REPOST:
            original = convert(commit.record.get("subject"), _Link)
            return make_post(id, user, None, time, handle=handle, repost_of=original.uri)
        url = f"https://bsky.app/profile/{user}/post/{commit.rkey}"
        return make_post(id, user, _with_links(convert(commit.record, _PostRecord)), time, handle=handle, url=url)


def _with_links(post: _PostRecord) -> str:
    """The text shows links shortened, or only as a card. This puts their addresses in, as other services do."""
    text = post.text.encode()
    parts = []
    position = 0
    for facet in sorted(post.facets or (), key=lambda facet: facet.index.byte_start):
        uri = next((feature.uri for feature in facet.features if feature.uri), None)
        start, end = facet.index.byte_start, facet.index.byte_end
        if uri and position <= start < end:
            shown = text[start:end]
            address = uri.encode()
            is_shortened = shown.rstrip(b".") in address
            parts += [text[position:start], address if is_shortened else b"%b %b " % (shown, address)]
            position = end
    whole = b"".join([*parts, text[position:]]).decode(errors="replace")
    card = post.embed and post.embed.external and post.embed.external.uri
    return f"{whole} {card}".lstrip() if card and card not in whole else whole
