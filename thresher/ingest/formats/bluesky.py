"""Events of Bluesky's Jetstream, v1 and v2. A user's id is their DID, and a post's its `at://` address."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.ingest.formats.cards import with_card_title
from thresher.records.control import Forget, Withdraw
from thresher.records.fields import exact_id, unix_time
from thresher.records.posts import Rename, as_edit
from thresher.records.public import Delete, Follow, Post, decode_json, make_post

POST, REPOST, FOLLOW = COLLECTIONS = ("app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow")
_MAX_ACCOUNTS = 100_000  # whose handle or resync is remembered
_RESYNC_SECONDS = 3600
_STILL_SHOWN = ("desynchronized", "throttled")  # the statuses of accounts whose server merely lags
_NO_RECORD = msgspec.Raw(b"null")
_PICKED_GIFS = ("https://media.tenor.com/", "https://static.klipy.com/")  # the app attaches these as cards
_AUTHOR_OF_POST = re.compile(r"at://([\w:.%-]{1,256})/")


class _AccountState(Struct):
    """Of an identity or an account."""

    handle: str | None = None
    active: bool | None = None
    status: str | None = None


class _JetstreamEvent(Struct):
    """v1 puts the commit's fields under `commit`. v2 has them at the top, and wraps the whole in `payload`."""

    did: str | None = None
    time_us: float | None = None
    time: str | None = None
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: msgspec.Raw = _NO_RECORD  # decoded only if it is of a collection that we read
    commit: "_JetstreamEvent | None" = None
    payload: "_JetstreamEvent | None" = None
    identity: _AccountState | None = None
    account: _AccountState | None = None
    sync: dict[str, Any] | None = None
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


class _LinkCard(Struct):
    uri: str | None = None
    title: Any = None


class _Embed(Struct):
    external: _LinkCard | None = None
    media: "_Embed | None" = None  # of a post that also quotes another


class _Reply(Struct):
    parent: _Link | None = None


class _PostRecord(Struct):
    text: str = ""
    facets: list[_Facet] | None = None
    embed: _Embed | None = None
    reply: _Reply | None = None


class _Repost(Struct):
    subject: _Link


class _Follow(Struct):
    subject: str


class _Written(Struct, rename="camel"):
    created_at: str


_DECODER = msgspec.json.Decoder(_JetstreamEvent)
_POST = msgspec.json.Decoder(_PostRecord)
_REPOST = msgspec.json.Decoder(_Repost)
_FOLLOW = msgspec.json.Decoder(_Follow)
_WRITTEN = msgspec.json.Decoder(_Written)


class Event(NamedTuple):
    record: Post | Follow | Delete | Forget | Rename | None = None
    time: float | None = None  # when Jetstream saw it; a client's `createdAt` may be years off
    notice: str | None = None


class Jetstream:
    """Only an identity event tells a handle, so the latest ones are kept for the posts that follow."""

    def __init__(self) -> None:
        self._handles: dict[str, str] = {}
        self._resyncs: dict[str, float] = {}  # when Jetstream began to send a user's whole repository again

    def __call__(self, data: bytes) -> Iterator[Post | Follow | Delete | Forget | Rename]:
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
            _remember(self._handles, user, event.identity.handle[:253])
            return Event(Rename(user, self._handles[user], time), time)
        if event.sync is not None and time:
            _remember(self._resyncs, user, time)
        if event.account:
            return Event(_departure(user, event.account), time)
        return Event(self._record(user, event.commit or event, time), time)

    def _record(self, user: str, commit: _JetstreamEvent, time: float | None) -> Post | Follow | Delete | None:
        if commit.collection not in COLLECTIONS:
            return None
        if not commit.rkey or (commit.record == _NO_RECORD and commit.operation != "delete"):
            raise BadRecord("a commit needs an rkey, and a record unless it deletes one")
        id = f"at://{user}/{commit.collection}/{commit.rkey}"
        handle = self._handles.get(user)
        if commit.operation == "delete":
            return None if commit.collection == FOLLOW else Delete(user, exact_id(id))
        record = bytes(commit.record)
        if commit.collection == FOLLOW:
            return Follow(user, exact_id(decode_json(record, _FOLLOW).subject))
        if time and self._resyncs and time - self._resyncs.get(user, 0) < _RESYNC_SECONDS:
            time = _written_at(record, time)
        if commit.collection == REPOST:
            original = decode_json(record, _REPOST).subject
            return make_post(id, user, None, time, handle=handle, repost_of=original.uri)
        url = f"https://bsky.app/profile/{user}/post/{commit.rkey}"
        written = decode_json(record, _POST)
        text, links = _content(written)
        post = make_post(id, user, text, time, handle=handle, url=url, links=links)
        post.addressee = _addressee(written.reply, user) if written.reply else None
        return as_edit(post) if commit.operation == "update" else post


def _remember(known: dict[str, Any], user: str, value: object) -> None:
    if len(known) == _MAX_ACCOUNTS:
        known.clear()
    known[user] = value


def _departure(user: str, account: _AccountState) -> Forget | None:
    if account.status == "deleted":
        return Forget(user)
    is_hidden = not account.active if account.status else account.active is False
    return Withdraw(user) if is_hidden and account.status not in _STILL_SHOWN else None


def _written_at(record: bytes, seen: float) -> float | None:
    """For a record that is sent again, only the client's clock tells its age."""
    try:
        written = unix_time(decode_json(record, _WRITTEN).created_at)
    except BadRecord:
        return None
    return written and min(written, seen)


def _addressee(reply: _Reply, user: str) -> str | None:
    """A reply has no mention in its text. One to the author's own post only goes on with a thread."""
    found = _AUTHOR_OF_POST.match((reply.parent and reply.parent.uri) or "")
    return found[1] if found and found[1] != user else None


def _content(post: _PostRecord) -> tuple[str, list[str]]:
    """The text and the links. The text shows links shortened, or only as a card, so their addresses are put in."""
    text, links = _with_links(post) if post.facets else (post.text, [])
    card = _link_card(post)
    if not (card and card.uri):
        return text, links
    text = with_card_title(text, card.title)
    if card.uri not in text:
        text = f"{text} {card.uri}".lstrip()
    if card.uri not in links:
        links.append(card.uri)
    return text, links


def _link_card(post: _PostRecord) -> _LinkCard | None:
    """A GIF from the app's picker is an attachment, as a photo is."""
    embed = post.embed and (post.embed.media or post.embed)
    card = embed.external if embed else None
    is_gif = card and card.uri and card.uri.startswith(_PICKED_GIFS)
    return None if is_gif else card


def _with_links(post: _PostRecord) -> tuple[str, list[str]]:
    links = []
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
            links.append(uri)
            position = end
    return b"".join([*parts, text[position:]]).decode(errors="replace"), links
