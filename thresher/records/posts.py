"""Posts, follows and deletions as the `posts` topic holds them: many to a record, all of one partition."""

from collections.abc import Callable

import msgspec

from thresher.records.control import Control, Forget
from thresher.records.public import Delete, Follow, Post


class Posts(msgspec.Struct, tag="posts", array_like=True):
    posts: list[Post]
    received: float | None = None  # when a live feed gave them. Posts from files have no such time, and never expire


class Follows(msgspec.Struct, tag="follows", array_like=True):
    """A follow is sent to both its users. `inbound` says that these count for the one who is followed."""

    follows: list[Follow]
    inbound: bool
    received: float | None = None


class Deletes(msgspec.Struct, tag="deletes", array_like=True):
    deletes: list[Delete]
    received: float | None = None


class Sweep(msgspec.Struct, tag="sweep", array_like=True):
    """Time has passed for the users of live feeds. A processor reads no clock, so it is told. A time of 0 is never."""

    close_before: float = 0  # a user last heard before this gets a final verdict
    blank_before: float = 0  # sample posts received before this are dropped
    expire_before: float = 0  # a user last heard before this is forgotten
    after: str = ""  # the processor takes a lot of users at a time, and sends itself the id that it reached


PostsRecord = Posts | Follows | Deletes | Sweep | Control
DECODER = msgspec.msgpack.Decoder(PostsRecord)
_ERASING_TAGS = tuple(msgspec.msgpack.encode(kind.__struct_config__.tag) for kind in (Deletes, Forget))


def is_erasure(value: bytes | None) -> bool:
    """Whether a record of `posts` deletes posts or forgets a user, without decoding it."""
    return bool(value and value.startswith(_ERASING_TAGS, 1))  # after the array's header


def without_text(value: bytes, goes: Callable[[Post], bool] = lambda _: False, *, live: bool = False) -> bytes:
    """A record of `posts` without the text of some posts and, with `live`, of all that came from a feed.

    What is left of a post still counts once if the topic is read again. Other records come back as they are.
    """
    try:
        record = DECODER.decode(value)
    except (msgspec.MsgspecError, UnicodeError):
        return value
    if not isinstance(record, Posts):
        return value
    every = live and record.received is not None
    record.posts = [
        Post(post.id, post.user, time=post.time, repost_of=post.repost_of) if every or goes(post) else post
        for post in record.posts
    ]
    return msgspec.msgpack.encode(record)
