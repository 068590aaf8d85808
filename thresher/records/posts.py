"""Posts, follows and deletions as the `posts` topic holds them: many to a record, all of one partition."""

import msgspec

from thresher.records.public import Delete, Follow, Post


class Posts(msgspec.Struct, tag="posts", array_like=True):
    posts: list[Post]


class Follows(msgspec.Struct, tag="follows", array_like=True):
    """A follow is sent to both its users. `inbound` says that these count for the one who is followed."""

    follows: list[Follow]
    inbound: bool


class Deletes(msgspec.Struct, tag="deletes", array_like=True):
    deletes: list[Delete]
