"""Mastodon's statuses, and the events of its streams. A status's id is that of the server that was asked."""

from collections.abc import Iterator

import apsw
import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.records.fields import exact_id, unix_time
from thresher.records.public import MAX_POST_LENGTH, AnyId, Delete, Post, decode_json, make_post
from thresher.text.urls import canonical, host_of

FEED_PREFIX = "Mastodon at "  # before the host, in the name of a live feed
_MAX_TAGS = 5000


class _Account(Struct):
    id: AnyId
    acct: str | None = None
    url: str | None = None


class _Application(Struct):
    name: str | None = None


class _Status(Struct):
    id: AnyId
    account: _Account
    content: str | None = None
    spoiler_text: str | None = None
    created_at: str | None = None
    url: str | None = None
    application: _Application | None = None
    reblog: "_Status | None" = None


class _Event(Struct):
    event: str
    payload: str = ""  # a status as JSON inside a string, or the id of a deleted one


_STATUS, _EVENT = msgspec.json.Decoder(_Status), msgspec.json.Decoder(_Event)


def read_status(data: bytes) -> Post:
    status: _Status = decode_json(data, _STATUS)
    original = status.reblog
    text = f"RT @{original.account.acct}: {_text(original)}" if original else _text(status)
    source, repost_of = status.application.name if status.application else None, original.id if original else None
    account, time = status.account, unix_time(status.created_at)
    return make_post(status.id, _user(status), text, time, source, account.acct, status.url, repost_of)


def user_id(handle: str, web_host: str) -> str:
    """An account's name at the host that serves it, which is the same whichever server was asked.

    The handle's own domain would not do: a server leaves it out for its own accounts, and it may differ from the host.

    >>> user_id("Ann", "social.example.com"), user_id("ann@example.com", "social.example.com")
    ('ann@social.example.com', 'ann@social.example.com')
    """
    return f"{handle.partition('@')[0].lower()}@{web_host}"


def host_in(url: str | None) -> str | None:
    try:
        return host_of(canonical(url)) if url else None
    except BadRecord:
        return None


def _user(status: _Status) -> AnyId:
    """Only a status that was stripped of every address is left with the server's number."""
    account = status.account
    domain = (account.acct or "").partition("@")[2]
    host = host_in(account.url) or host_in(domain and f"https://{domain}") or host_in(status.url)
    return user_id(account.acct, host) if account.acct and host else account.id


def _text(status: _Status) -> str:
    from thresher.text.page_limits import bounded_tree

    content = status.content or ""
    if len(content) > 5 * MAX_POST_LENGTH or content.count("<") > _MAX_TAGS:
        raise BadRecord(f"the content is over {5 * MAX_POST_LENGTH:,} characters or {_MAX_TAGS:,} tags")
    for boundary in ("<br", "<p>", "<li>"):
        content = content.replace(boundary, "\n" + boundary)
    tree, _ = bounded_tree(content)
    return f"{status.spoiler_text or ''}\n{tree.text.strip()}".strip()


def read_event(event: str, payload: bytes) -> Iterator[Post | Delete]:
    """A deletion names only its status, so its user is left empty."""
    if event == "update":
        yield read_status(payload)
    elif event == "delete":
        yield Delete("", exact_id(payload.decode(errors="replace").strip('" ')))


class Events:
    """A recorded WebSocket. Each status's author is noted until the file ends, for the deletions in it."""

    def __init__(self) -> None:
        self._db = apsw.Connection("")
        self._db.execute("CREATE TABLE authors (status TEXT PRIMARY KEY, user TEXT)")

    def __call__(self, data: bytes) -> Iterator[Post | Delete]:
        event: _Event = decode_json(data, _EVENT)
        for record in read_event(event.event, event.payload.encode()):
            if isinstance(record, Post):
                self._db.execute("REPLACE INTO authors VALUES (?, ?)", (record.id, record.user))
                yield record
            elif user := self._db.execute("SELECT user FROM authors WHERE status = ?", (record.deletes,)).get:
                yield Delete(user, record.deletes)
