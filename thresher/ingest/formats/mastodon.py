"""Mastodon's statuses, and the events of its streams. A status's id is that of the server that was asked."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import apsw
import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.ingest.formats import NotPublic
from thresher.ingest.formats.cards import with_card_title
from thresher.records.fields import exact_id, unix_time
from thresher.records.posts import Edit, as_edit
from thresher.records.public import MAX_POST_LENGTH, AnyId, Delete, Post, decode_json, make_author, make_post
from thresher.text.urls import canonical, host_of

if TYPE_CHECKING:
    from turbohtml import Element

FEED_PREFIX = "Mastodon at "  # before the host, in the name of a live feed
UNKNOWN_AUTHOR = "@"  # the user of a deletion whose status came in an earlier file, or in none

_MAX_TAGS = 5000
_FEW_TAGS = 100  # too few to make the parser slow
_OPEN_TO_ALL = (None, "public", "unlisted", "local")
_ONE_PARAGRAPH = re.compile(r"<p>([^<\r\0]*)</p>")
_PROFILE_OR_TAG = re.compile(r"https?://[^/]+/(?:@|(?:users?|u|profile|accounts|tags?|hashtag)/|search\?)")


class _Account(Struct, gc=False):
    id: AnyId
    acct: str | None = None
    url: str | None = None
    created_at: Any = None
    followers_count: Any = None
    following_count: Any = None
    statuses_count: Any = None
    bot: Any = None
    indexable: bool | None = None  # by the search of Mastodon's servers
    noindex: bool | None = None  # by search engines


class _Application(Struct, gc=False):
    name: str | None = None


class _Card(Struct, gc=False):
    url: str | None = None
    title: Any = None


class _PollOption(Struct, gc=False):
    title: str


class _Poll(Struct, gc=False):
    options: list[_PollOption]


class _Status(Struct, gc=False):
    id: AnyId
    account: _Account
    content: str | None = None
    spoiler_text: str | None = None
    created_at: str | None = None
    edited_at: str | None = None
    visibility: str | None = None
    url: str | None = None
    uri: str | None = None
    application: _Application | None = None
    card: _Card | None = None
    poll: Any = None
    reblog: "_Status | None" = None


class _Event(Struct):
    event: str
    payload: str = ""  # a status as JSON inside a string, or the id of a deleted one


_STATUS = msgspec.json.Decoder(_Status)
_EVENT = msgspec.json.Decoder(_Event)


def read_status(data: bytes) -> Post:
    """Raises NotPublic for one that is meant for followers, or for those whom it mentions."""
    status: _Status = decode_json(data, _STATUS)
    original = status.reblog
    shown = original or status
    if status.visibility not in _OPEN_TO_ALL or shown.visibility not in _OPEN_TO_ALL:
        raise NotPublic
    text, links = _text_and_links(shown)
    account = status.account
    counts = (account.followers_count, account.following_count, account.statuses_count)
    post = make_post(
        status.id,
        _user(status),
        f"RT @{original.account.acct}: {text}" if original else text,
        unix_time(status.created_at),
        status.application.name if status.application else None,
        account.acct,
        status.url or (status.uri if original else None),  # only its home server gives a boost a `url`
        original.id if original else None,
        make_author(account.created_at, *counts, account.bot),
        links,
        _is_unlisted(status) or _is_unlisted(shown),
    )
    return as_edit(post, edited=unix_time(status.edited_at)) if status.edited_at else post


def _text_and_links(status: _Status) -> tuple[str, list[str]]:
    text, links = read_content(status.content, status.spoiler_text)
    if status.poll:
        text = "\n".join([text, *_options_of(status.poll)]).strip()
    if status.card:
        text = with_card_title(text, status.card.title)
        if status.card.url and status.card.url not in links:
            links.append(status.card.url)
    return text, links


def _options_of(poll: object) -> list[str]:
    """A poll of an odd form does not cost its status."""
    try:
        return [option.title for option in msgspec.convert(poll, _Poll).options]
    except msgspec.ValidationError:
        return []


def _is_unlisted(status: _Status) -> bool:
    account = status.account
    return status.visibility in ("unlisted", "local") or account.indexable is False or account.noindex is True


def user_id(handle: str, web_host: str) -> str:
    """An account's name at the host that serves it, which is the same whichever server was asked.

    The handle's own domain would not do: a server leaves it out for its own accounts, and it may differ from the host.

    >>> user_id("Ann", "social.example.com"), user_id("ann@example.com", "social.example.com")
    ('ann@social.example.com', 'ann@social.example.com')
    """
    return f"{handle.partition('@')[0].lower()}@{web_host}"


@lru_cache(4096)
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


def read_content(content: str | None, warning: str | None) -> tuple[str, list[str]]:
    """The text that the author wrote, from its HTML and its content warning, and the links in it."""
    content = content or ""
    if len(content) > 5 * MAX_POST_LENGTH or content.count("<") > _MAX_TAGS:
        raise BadRecord(f"the content is over {5 * MAX_POST_LENGTH:,} characters or {_MAX_TAGS:,} tags")
    paragraph = _ONE_PARAGRAPH.fullmatch(content)
    text, links = (html.unescape(paragraph[1]), []) if paragraph else _parsed(content)
    return f"{warning or ''}\n{text.strip()}".strip(), links


def _parsed(content: str) -> tuple[str, list[str]]:
    import turbohtml

    from thresher.text.page_limits import bounded_tree

    for boundary in ("<br", "<p>", "<li>"):
        content = content.replace(boundary, "\n" + boundary)
    tree = turbohtml.parse(content) if content.count("<") <= _FEW_TAGS else bounded_tree(content)[0]
    for added in tree.select(".quote-inline") if "quote-inline" in content else ():
        added.decompose()  # the server puts this link in for apps that cannot show a quote
    links = [anchor.attr("href") for anchor in tree.find_all("a") if not _is_mention_or_hashtag(anchor)]
    return tree.text, [link for link in dict.fromkeys(links) if link and link.startswith("http")]


def _is_mention_or_hashtag(anchor: "Element") -> bool:
    """Some servers let an author give any link such a text. A real one is marked, or leads to that profile or tag."""
    if not anchor.text.startswith(("@", "#")):
        return False
    is_marked = anchor.has_class("mention") or anchor.has_class("hashtag")
    href = anchor.attr("href") or ""
    name = anchor.text[1:].partition("@")[0]
    return is_marked or bool(_PROFILE_OR_TAG.match(href) and name.lower() in unquote(href).lower())


def read_event(event: str, payload: bytes) -> Iterator[Post | Delete]:
    """A deletion names only its status, so its user is left empty."""
    if event == "update":
        yield read_status(payload)
    elif event == "status.update":
        post = read_status(payload)
        yield post if isinstance(post, Edit) else as_edit(post)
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
            else:
                user = self._db.execute("SELECT user FROM authors WHERE status = ?", (record.deletes,)).get
                yield Delete(user or UNKNOWN_AUTHOR, record.deletes)
