"""A post of X in any version of the API, flattened by twarc or kept in an archive.

The `text` of a long post or of a repost is cut short. The whole is elsewhere in the record, and is taken from there.
"""

import re
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct

from thresher.errors import BadRecord
from thresher.records.fields import exact_id, unix_time
from thresher.records.posts import as_edit
from thresher.records.public import AnyId, Author, Post, make_author, make_post

_TAG = re.compile(r"<[^<>]*>")
_SHORT_LINK = re.compile(r"https?://t\.co/[A-Za-z0-9]+")
_OWN_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter\.com|x\.com|t\.co)/")
_POST_OR_MEDIA = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(?:\w+|i/web)/status/\d+(?:[/?]\S*)?")


class _Counts(Struct, gc=False):
    followers_count: Any = None
    following_count: Any = None
    tweet_count: Any = None
    post_count: Any = None


class Account(Struct, gc=False):
    id: AnyId | None = None
    id_str: str | None = None
    created_at: str | None = None
    protected: Any = None

    screen_name: str | None = None  # in v1.1
    followers_count: Any = None
    friends_count: Any = None
    statuses_count: Any = None

    username: str | None = None  # in v2
    public_metrics: _Counts | None = None


class Link(Struct, gc=False):
    url: str | None = None
    expanded_url: str | None = None  # as the author wrote it
    unwound_url: str | None = None  # after its own redirects


class Entities(Struct, gc=False):
    urls: list[Link] | None = None
    media: list[Link] | None = None


class LongText(Struct, gc=False):
    full_text: str | None = None
    text: str | None = None
    entities: Entities | None = None


class EditHistory(Struct, gc=False):
    edit_tweet_ids: list[AnyId] = []


class Tweet(Struct, gc=False):
    """X's documents spell some fields with `tweet` and with `post`."""

    id: AnyId | None = None
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    created_at: str | None = None
    source: str | None = None
    entities: Entities | None = None

    user: Account | None = None  # in v1.1
    extended_tweet: LongText | None = None
    retweeted_status: "Tweet | None" = None
    edit_history: EditHistory | None = None
    edit_info: Any = None  # in an archive

    author_id: AnyId | None = None  # in v2
    author: Account | None = None
    type: str | None = None  # how another post refers to this one
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    referenced_tweets: "list[Tweet] | None" = None
    referenced_posts: "list[Tweet] | None" = None
    edit_history_tweet_ids: list[AnyId] | None = None
    edit_history_post_ids: list[AnyId] | None = None


def read_post(tweet: Tweet, users: Mapping[AnyId | None, Account], others: Mapping[AnyId | None, Tweet]) -> Post:
    """`users` and `others` are the accounts and posts that came with it, by id."""
    if tweet.author_id is None and not (tweet.user or tweet.author):
        raise BadRecord("the post names no author; ask X for the field author_id")
    original = _reposted(tweet)
    text, links = _content(others.get(original.id, original)) if original else (None, [])
    if text is None:
        text, links = _content(tweet)
    else:
        prefix, colon, _ = (tweet.full_text or tweet.text or "").partition(": ")
        text = f"{prefix}: {text}" if colon and prefix.startswith("RT @") else text

    account = tweet.user or tweet.author or users.get(tweet.author_id) or Account()
    id = tweet.id_str or tweet.id
    handle = account.screen_name or account.username
    post = make_post(
        id,
        account.id_str or account.id or tweet.author_id,
        text,
        time_of(tweet.created_at),
        _TAG.sub("", tweet.source) if tweet.source and "<" in tweet.source else tweet.source,
        handle,
        f"https://x.com/{handle or 'i'}/status/{id}",
        (original.id_str or original.id) if original else None,
        _author(account),
        links,
        account.protected is True,
    )
    history = tweet.edit_history_tweet_ids or tweet.edit_history_post_ids
    history = tweet.edit_history.edit_tweet_ids if tweet.edit_history else history
    return _versioned(post, history) if history and len(history) > 1 else post


def _reposted(tweet: Tweet) -> Tweet | None:
    for other in tweet.referenced_tweets or tweet.referenced_posts or ():
        if other.type in ("retweeted", "reposted"):
            return other
    return tweet.retweeted_status


def _versioned(post: Post, history: list[AnyId]) -> Post:
    """X gives each version an id of its own. Here a post keeps its first."""
    ids = list(map(exact_id, history))
    if post.id not in ids[1:]:
        return post
    versions = ids[1 : ids.index(post.id, 1) + 1]
    post.id = ids[0]
    return as_edit(post, versions)


def _content(tweet: Tweet) -> tuple[str | None, list[str]]:
    """The whole text with its short links written out, and where those lead that leave X."""
    long = tweet.extended_tweet or tweet.note_tweet or tweet.note_post
    text = (long and (long.full_text or long.text)) or tweet.full_text or tweet.text
    if text and "&" in text:
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    links = _links(tweet.entities) + _links(long.entities) if long else _links(tweet.entities)
    if not links:
        return text, []
    expansions = {link.url: link.expanded_url for link in links}
    targets = {link.url: link.unwound_url or link.expanded_url for link in links}
    text = text and _without_attachments(text, expansions)
    text = text and _SHORT_LINK.sub(lambda short: expansions.get(short[0]) or short[0], text)
    return text, [target for target in targets.values() if target and not _OWN_LINK.match(target)]


def _without_attachments(text: str, expansions: Mapping[str | None, str | None]) -> str:
    """X ends the text with a link to the post that it quotes, and one to its photos or video. It shows neither."""
    for _ in expansions:
        start = text.rfind("http")
        if start < 0 or not _POST_OR_MEDIA.fullmatch(expansions.get(text[start:]) or ""):
            break
        text = text[:start].rstrip()
    return text


def _links(entities: Entities | None) -> list[Link]:
    return (entities.urls or []) + (entities.media or []) if entities else []


def _author(account: Account) -> Author | None:
    created = _creation_time(account.created_at) if account.created_at else None
    if counts := account.public_metrics:
        posts = counts.post_count if counts.tweet_count is None else counts.tweet_count
        return make_author(created, counts.followers_count, counts.following_count, posts)
    return make_author(created, account.followers_count, account.friends_count, account.statuses_count)


@lru_cache(1024)
def _creation_time(text: str) -> float | None:
    try:
        return time_of(text)
    except BadRecord:
        return None


def time_of(text: str | None) -> float | None:
    """v1.1 writes `Sat Jul 13 05:33:14 +0000 2019`, and v2 ISO 8601."""
    time: str | datetime | None = text
    if text and text[0].isalpha():
        try:
            time = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            raise BadRecord(f"{text[:80]!r} is not a time") from None
    return unix_time(time)
