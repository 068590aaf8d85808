"""What X's API sends: a post, a page of posts, or an event."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from thresher.errors import BadRecord
from thresher.ingest.formats.x.events import read_event
from thresher.ingest.formats.x.posts import Account, Tweet, read_post
from thresher.records.control import Forget
from thresher.records.public import Delete, Post, convert, decode_json

MAX_FAULTS = 500  # in one page; X sends no more posts than that at once


class Includes(msgspec.Struct, gc=False):
    users: list[Account] = []
    tweets: list[Tweet] = []
    posts: list[Tweet] = []


class Response(Tweet):
    """A post, or whatever wraps some."""

    data: Tweet | list[Tweet] | None = None
    statuses: list[Tweet] | None = None
    tweet: Tweet | None = None
    includes: Includes | None = None

    def tweets(self) -> list[Tweet]:
        """None of an event or a notice, which has no text."""
        found = self.data if self.data is not None else self.statuses if self.statuses is not None else self.tweet
        if isinstance(found, list):
            return found
        one = found or self
        return [] if one.text is None and one.full_text is None and not (one.user or one.author_id) else [one]


RESPONSE = msgspec.json.Decoder(Response)
_FIELDS = msgspec.json.Decoder(dict[str, Any])


def read_response(data: bytes) -> Iterator[Post | Delete | Forget | BadRecord]:
    """One bad post in a page of them is given as its error, so that the others are kept."""
    try:
        response: Response = decode_json(data, RESPONSE)
    except BadRecord as error:
        return _sound_parts(data, error)
    if response.tweets() or response.data == [] or response.statuses == []:
        return _posts(response)
    fields = decode_json(data, _FIELDS)
    event = fields["data"] if isinstance(fields.get("data"), dict) else fields
    if event.get("event_type") == "post.create":
        return _posts(convert({"data": event.get("payload") or {}, "includes": event.get("includes")}, Response))
    return read_event(event)


def billed_posts(data: bytes) -> int:
    """X bills the posts that a post refers to as well."""
    try:
        response: Response = decode_json(data, RESPONSE)
    except BadRecord:
        return 1
    includes = response.includes or Includes()
    return len({tweet.id for tweet in (*response.tweets(), *includes.tweets, *includes.posts)})


def _sound_parts(data: bytes, error: BadRecord) -> Iterator[Post | BadRecord]:
    """Of a page in which some posts or accounts have a field of the wrong type. Any other record raises the error."""
    page = decode_json(data, _FIELDS)
    includes = page.get("includes")
    includes = includes if isinstance(includes, dict) else {}
    lists = [(page, "data"), (page, "statuses"), (includes, "tweets"), (includes, "posts")]
    bad_posts = [fault for holder, name in lists for fault in _take_out_bad(holder, name, Tweet)]
    bad_accounts = list(_take_out_bad(includes, "users", Account))
    if not 0 < len(bad_posts) + len(bad_accounts) <= MAX_FAULTS:
        raise error
    posts = _posts(convert(page, Response))
    if bad_accounts:  # they may be protected, so their posts are set aside with them
        posts = (post for post in posts if isinstance(post, BadRecord) or post.handle)
    return chain(posts, bad_posts, bad_accounts)


def _take_out_bad(holder: dict[str, Any], name: str, kind: type) -> Iterator[BadRecord]:
    items = holder.get(name)
    if not isinstance(items, list):
        return
    holder[name] = []
    for number, item in enumerate(items, 1):
        try:
            convert(item, kind)
        except BadRecord as error:
            yield BadRecord(f"item {number} of {name}: {error}")
        else:
            holder[name].append(item)


def _posts(response: Response) -> Iterator[Post | BadRecord]:
    includes = response.includes or Includes()
    users = {user.id: user for user in includes.users}
    others = {tweet.id: tweet for tweet in includes.tweets + includes.posts}
    tweets = response.tweets()
    faults = 0
    for number, tweet in enumerate(tweets, 1):
        try:
            yield read_post(tweet, users, others)
        except BadRecord as error:
            faults += 1
            if faults > MAX_FAULTS:
                raise BadRecord(f"over {MAX_FAULTS} of its posts are bad, such as: {error}") from None
            yield BadRecord(f"post {number}: {error}") if len(tweets) > 1 else error
