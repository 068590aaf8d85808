"""Posts of X (Twitter): API v1.1 and v2, the flattened v2 that twarc writes, and the `tweets.js` of an archive.

The `text` of a long post or of a repost is cut short. The whole is elsewhere in the record, and is taken from there.
"""

import logging
import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from thresher.errors import BadRecord
from thresher.ingest.formats import NOTICES_OF_X
from thresher.records.fields import exact_id, unix_time
from thresher.records.public import AnyId, Delete, Post, decode_json, make_post

logger = logging.getLogger(__name__)

MAX_FAULTS = 500  # in one page; X sends no more posts than that at once
_TAG = re.compile(r"<[^<>]*>")


class Account(Struct):
    id: AnyId | None = None
    id_str: str | None = None
    screen_name: str | None = None  # in v1.1
    username: str | None = None  # in v2


class _FullText(Struct):
    full_text: str | None = None
    text: str | None = None


class _DeletedPost(Struct):
    id: AnyId
    id_str: str | None = None
    user_id: AnyId | None = None
    user_id_str: str | None = None
    author_id: AnyId | None = None


class _Deletion(Struct):
    status: _DeletedPost | None = None
    tweet: _DeletedPost | None = None
    post: _DeletedPost | None = None


class _Tweet(Struct):
    """A post in any version, or whatever wraps some. X's documents spell some fields with `tweet` and with `post`."""

    id: AnyId | None = None
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    created_at: str | None = None
    source: str | None = None
    user: Account | None = None
    extended_tweet: _FullText | None = None
    retweeted_status: "_Tweet | None" = None

    author_id: AnyId | None = None
    author: Account | None = None
    type: str | None = None  # how another post refers to this one
    note_tweet: _FullText | None = None
    note_post: _FullText | None = None
    referenced_tweets: "list[_Tweet] | None" = None
    referenced_posts: "list[_Tweet] | None" = None

    data: "_Tweet | list[_Tweet] | None" = None
    includes: "_Includes | None" = None
    statuses: "list[_Tweet] | None" = None
    tweet: "_Tweet | None" = None
    delete: _Deletion | None = None
    errors: list[Any] | None = None


class _Includes(Struct):
    users: list[Account] = []
    tweets: list[_Tweet] = []
    posts: list[_Tweet] = []


_DECODER = msgspec.json.Decoder(_Tweet)
_ANY = msgspec.json.Decoder()
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Tweets:
    """Reads any JSON object of X. `archive` is the file that is read, beside which an archive names its owner."""

    def __init__(self, archive: Path | None = None) -> None:
        self._archive = archive
        self._owner: Account | None = None

    def __call__(self, data: bytes) -> Iterator[Post | Delete | BadRecord]:
        """One bad post in a page of them is given as its error, so that the others are kept."""
        outer: _Tweet = decode_json(data, _DECODER)
        if outer.tweet or (self._archive and not (outer.user or outer.author_id or outer.data) and outer.id_str):
            inner = outer.tweet or outer
            inner.user = inner.user or self._owner_of(inner)
            outer = inner
        tweets = _listed(outer)
        if tweets is None and outer.id is None and outer.id_str is None and not outer.delete:
            _check_notice(outer, data)
            return
        includes = outer.includes or _Includes()
        users = {user.id: user for user in includes.users}
        others = {tweet.id: tweet for tweet in includes.tweets + includes.posts}
        faults = 0
        for number, tweet in enumerate([outer] if tweets is None else tweets, 1):
            try:
                yield _deletion(tweet.delete) if tweet.delete else _post(tweet, users, others)
            except BadRecord as error:
                faults += 1
                if faults > MAX_FAULTS:
                    raise BadRecord(f"over {MAX_FAULTS} of its posts are bad, such as: {error}") from None
                yield BadRecord(f"post {number}: {error}") if tweets and len(tweets) > 1 else error

    def _owner_of(self, tweet: _Tweet) -> Account:
        if not self._owner:
            self._owner = _read_account(self._archive.with_name("account.js")) if self._archive else None
        if not self._owner:
            self._owner = Account(f"archive-{tweet.id_str or tweet.id}")
            logger.warning("No account.js beside the archive names its owner, who is called %s here.", self._owner.id)
        return self._owner


def _listed(outer: _Tweet) -> list[_Tweet] | None:
    """The posts that an object wraps, if it is a wrapper."""
    if outer.data is None:
        return outer.statuses
    return [outer.data] if isinstance(outer.data, _Tweet) else outer.data


def _read_account(path: Path) -> Account | None:
    text = path.read_text(errors="replace") if path.is_file() else ""
    found = dict(re.findall(r'"(accountId|username)"\s*:\s*"(\w+)"', text))
    return Account(found["accountId"], username=found.get("username")) if "accountId" in found else None


def _check_notice(outer: _Tweet, data: bytes) -> None:
    """Raise, unless an object with no post is one of the notices that X sends in the normal course."""
    keys = decode_json(data, _KEYS)
    if outer.errors or "detail" in keys:
        raise BadRecord(f"X sent an error: {_title(outer.errors[0] if outer.errors else decode_json(data, _ANY))}")
    if NOTICES_OF_X.isdisjoint(keys):
        raise BadRecord("a post needs an id")


def _title(error: object) -> str:
    """Its `detail` may name a user, and stays in the record that is set aside."""
    fields = error if isinstance(error, dict) else {}
    return str(fields.get("title") or fields.get("message") or "see the record")[:300]


def _post(tweet: _Tweet, users: dict[AnyId | None, Account], others: dict[AnyId | None, _Tweet]) -> Post:
    if tweet.author_id is None and not (tweet.user or tweet.author):
        raise BadRecord("the post names no author; ask X for the field author_id")
    references = tweet.referenced_tweets or tweet.referenced_posts or ()
    original = tweet.retweeted_status or next((t for t in references if t.type in ("retweeted", "reposted")), None)
    text = _text(tweet)
    if original:
        original = others.get(original.id, original)
        if (whole := _text(original)) is not None:
            prefix, colon, _ = (text or "").partition(": ")
            text = f"{prefix}: {whole}" if colon and prefix.startswith("RT @") else whole
    author = tweet.user or tweet.author or users.get(tweet.author_id) or Account()
    id = tweet.id_str or tweet.id
    user = author.id_str or author.id or tweet.author_id
    handle = author.screen_name or author.username
    source = tweet.source and _TAG.sub("", tweet.source)
    url = f"https://x.com/{handle or 'i'}/status/{id}"
    repost_of = (original.id_str or original.id) if original else None
    return make_post(id, user, text, _time(tweet.created_at), source, handle, url, repost_of)


def _text(tweet: _Tweet) -> str | None:
    whole = tweet.extended_tweet or tweet.note_tweet or tweet.note_post
    text = (whole and (whole.full_text or whole.text)) or tweet.full_text or tweet.text
    return text and text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _time(text: str | None) -> float | None:
    """v1.1 writes `Sat Jul 13 05:33:14 +0000 2019`, and v2 ISO 8601."""
    time: str | datetime | None = text
    if text and text[0].isalpha():
        try:
            time = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            raise BadRecord(f"{text[:80]!r} is not a time") from None
    return unix_time(time)


def _deletion(deletion: _Deletion) -> Delete:
    deleted = deletion.status or deletion.tweet or deletion.post
    if not deleted or not (user := deleted.user_id_str or deleted.user_id or deleted.author_id):
        raise BadRecord("a deletion needs the post and its author")
    return Delete(exact_id(user), exact_id(deleted.id_str or deleted.id))
