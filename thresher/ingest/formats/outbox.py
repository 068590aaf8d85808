"""`outbox.json`, in which Mastodon exports an account's posts as ActivityPub activities."""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from thresher.errors import BadRecord, ThresherError
from thresher.files.containers import Folder
from thresher.files.reading import as_utf8
from thresher.ingest.formats import NotPublic
from thresher.ingest.formats.mastodon import host_in, read_content, user_id
from thresher.records.fields import unix_time
from thresher.records.public import Post, decode_json, make_author, make_post

logger = logging.getLogger(__name__)

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_STATUS_ID = re.compile(r"/statuses/(\w+)(?:/activity)?$")
_NAME_IN_URL = re.compile(r"/@([^/]+)/\w+$")


class _OutboxNote(Struct):
    id: str
    url: Any = None
    summary: str | None = None  # the content warning
    content: str | None = None


class _Activity(Struct):
    id: str
    actor: str
    object: _OutboxNote | str
    type: str | None = None
    published: str | None = None
    to: list[str] | str = []
    cc: list[str] | str = []


class _Actor(Struct, rename="camel"):
    id: str = ""
    type: str | None = None
    preferred_username: str | None = None
    published: str | None = None
    indexable: bool | None = None


_ACTIVITY = msgspec.json.Decoder(_Activity)
_ACTOR = msgspec.json.Decoder(_Actor)


class Activities:
    """Since Mastodon 4.5 an actor's address may hold a number in place of the name, which is then sought elsewhere."""

    def __init__(self, folder: Folder, head: bytes) -> None:
        self._folder = folder
        shown = re.search(rb'"url"\s*:\s*"[^"]*/@([^/"\\]+)\\?/\d+"', head)
        self._first_name = shown[1].decode(errors="replace") if shown else None

    def __call__(self, data: bytes) -> Iterator[Post]:
        if b'"actor"' not in data:  # a part of the outbox's `@context`
            return
        activity: _Activity = decode_json(data, _ACTIVITY)
        is_listed = _is_public(activity.to)
        if not is_listed and not _is_public(activity.cc):
            raise NotPublic
        if activity.type not in ("Create", "Announce"):
            raise BadRecord("the activity is neither a Create nor an Announce")
        note = _OutboxNote(activity.object) if isinstance(activity.object, str) else activity.object
        is_boost = activity.type == "Announce"
        text, links = read_content(note.content, note.summary)
        url = note.url if isinstance(note.url, str) and not is_boost else None
        actor = self._actor if self._actor.id == activity.actor else _Actor()
        name = actor.preferred_username or self._name(activity.actor, url)
        if not (host := host_in(activity.actor)):
            raise BadRecord("the actor is not a URL")
        yield make_post(
            _status_id(activity.id if is_boost else note.id),
            user_id(name, host),
            text,
            unix_time(activity.published),
            handle=name,
            url=url,
            repost_of=note.id if is_boost else None,
            author=make_author(actor.published, bot=actor.type and actor.type != "Person"),
            links=links,
            unlisted=not is_listed or actor.indexable is False,
        )

    def _name(self, actor: str, url: str | None) -> str:
        last = actor.rstrip("/").rpartition("/")[2].removeprefix("@")
        if "/ap/users/" not in actor:
            return last
        shown = _NAME_IN_URL.search(url or "")
        return shown[1] if shown else self._first_name or last

    @cached_property
    def _actor(self) -> _Actor:
        """The export's owner."""
        if "actor.json" not in self._folder.names():
            return _Actor()
        try:
            actor: _Actor = decode_json(next(as_utf8(self._folder.chunks("actor.json"))), _ACTOR)
        except ThresherError as error:
            logger.warning("actor.json cannot be read: %s", error)
            return _Actor()
        return actor


def _is_public(audience: list[str] | str) -> bool:
    return not _PUBLIC.isdisjoint([audience] if isinstance(audience, str) else audience)


def _status_id(address: str) -> str:
    """The id that the account's own server gives the status in its API."""
    found = _STATUS_ID.search(address)
    return found[1] if found else address
