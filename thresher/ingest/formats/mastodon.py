"""Mastodon's statuses, and the events of its streams. Ids are those of the server that was asked."""

from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.records.fields import exact_id, unix_time
from thresher.records.public import MAX_POST_LENGTH, AnyId, Delete, Post, decode_json, make_post
from thresher.system.sqlite import connect

MOST_AUTHORS = 10_000_000  # statuses whose deletion can still be followed
_MAX_TAGS = 5000


class _Account(Struct):
    id: AnyId
    acct: str | None = None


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
    return make_post(status.id, account.id, text, time, source, account.acct, status.url, repost_of)


def _text(status: _Status) -> str:
    from thresher.text.page_limits import bounded_tree

    content = status.content or ""
    if len(content) > 5 * MAX_POST_LENGTH or content.count("<") > _MAX_TAGS:
        raise BadRecord(f"the content is over {5 * MAX_POST_LENGTH:,} characters or {_MAX_TAGS:,} tags")
    for boundary in ("<br", "<p>", "<li>"):
        content = content.replace(boundary, "\n" + boundary)
    tree, _ = bounded_tree(content)
    return f"{status.spoiler_text or ''}\n{tree.text.strip()}".strip()


class Events:
    """A deletion names only its status, so each status's author is noted: at `path`, or until the process ends."""

    def __init__(self, path: Path | None = None) -> None:
        self._db = connect(path) if path else apsw.Connection("")
        self._db.execute("CREATE TABLE IF NOT EXISTS authors (status TEXT UNIQUE, user TEXT)")

    def __call__(self, data: bytes) -> Iterator[Post | Delete]:
        """An event as a WebSocket sends it."""
        event: _Event = decode_json(data, _EVENT)
        return self.read(event.event, event.payload.encode())

    def read(self, event: str, payload: bytes) -> Iterator[Post | Delete]:
        if event == "update":
            post = read_status(payload)
            self._db.execute("INSERT OR IGNORE INTO authors VALUES (?, ?)", (post.id, post.user))
            self._db.execute("DELETE FROM authors WHERE rowid <= last_insert_rowid() - ?", (MOST_AUTHORS,))
            yield post
        elif event == "delete":
            status = exact_id(payload.decode(errors="replace").strip('" '))
            if user := self._db.execute("SELECT user FROM authors WHERE status = ?", (status,)).get:
                yield Delete(user, status)
