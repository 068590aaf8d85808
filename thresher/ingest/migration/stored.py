"""What release 0.1.0 stored of users who may be Mastodon's, gathered by user in a temporary file."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec

from thresher.errors import BadRecord
from thresher.ingest.formats.mastodon import host_in
from thresher.log import Log
from thresher.log.decoding import read_decoded
from thresher.records.control import Forget
from thresher.records.posts import DECODER, Deletes, Follows, Posts, PostsRecord
from thresher.records.public import Follow, Post
from thresher.records.topics import POSTS
from thresher.text.urls import domain_of, host_named

SERVER_ID = re.compile(r"\d+|[0-9A-Z]{26}|[0-9A-Za-z]{18}")  # as Mastodon, GoToSocial and Pleroma make them
_LEAST_ID_LENGTH = 17  # of a status, since Mastodon 2.0

_SCHEMA = """
CREATE TABLE posts (user TEXT, offset INTEGER, id TEXT, post BLOB, received REAL);
CREATE INDEX posts_by_user ON posts (user, id);
CREATE TABLE follows (user TEXT, follows TEXT, received REAL);
CREATE INDEX follows_by_user ON follows (user);
CREATE INDEX follows_by_followed ON follows (follows);
CREATE TABLE authors (user TEXT, status TEXT, server TEXT, PRIMARY KEY (user, status, server)) WITHOUT ROWID;
"""
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Post).decode


class StoredPost(NamedTuple):
    post: Post
    received: float | None
    server: str | None  # the host whose live feed gave it, if that was noted


def web_host(post: Post) -> str | None:
    """The host that serves a post's account, if its ids, handle and URL are those of a Mastodon status."""
    if not (post.handle and post.url and post.time):
        return None
    name, _, domain = post.handle.partition("@")
    tails = (f"/@{name}/{post.id}", f"/statuses/{post.id}", f"/statuses/{post.id}/activity", f"/notice/{post.id}")
    if not (domain or post.url.endswith(tails)) or not (
        SERVER_ID.fullmatch(post.user) and SERVER_ID.fullmatch(post.id)
    ):
        return None
    host = host_in(post.url)
    if not host or not name or domain_of(host) in ("twitter.com", "x.com"):
        return None
    if not domain or f"/@{name}/" in post.url or f"/users/{name}/" in post.url:
        return host
    if len(post.id) < _LEAST_ID_LENGTH:  # a forum's posts also lie on the domain of its members' addresses
        return None
    try:
        return host if domain_of(host) == domain_of(host_named(domain)) else None
    except BadRecord:
        return None


def is_remote_boost(post: Post) -> bool:
    """Mastodon gives these no URL."""
    return bool(post.repost_of and not post.url and "@" in (post.handle or "")[1:] and post.text.startswith("RT @"))


def holds_statuses(log: Log) -> bool:
    records = (record for _, record in read_decoded(log, POSTS, DECODER.decode, log.ends(POSTS)))
    posts = (post for record in records if isinstance(record, Posts) for post in record.posts)
    return any(post.handle and (web_host(post) or is_remote_boost(post)) for post in posts)


class StoredUsers:
    def __init__(self, log: Log, feeds_folder: Path) -> None:
        self._db = apsw.Connection("")
        self._db.execute(_SCHEMA)
        self.web_hosts: dict[str, str] = {}  # of the domains whose accounts are served by another host
        with self._db:
            for (_, offset), record in read_decoded(log, POSTS, DECODER.decode, log.ends(POSTS)):
                self._take(offset, record)
            for path in feeds_folder.glob("authors-*.db"):
                with closing(apsw.Connection(str(path))) as noted:
                    rows = noted.execute("SELECT user, status, ? FROM authors", (path.stem.removeprefix("authors-"),))
                    self._db.executemany("REPLACE INTO authors VALUES (?, ?, ?)", rows)

    def _take(self, offset: int, record: PostsRecord) -> None:
        """Deletions and orders to forget are obeyed here too, since the log may not have been edited yet."""
        match record:
            case Posts(posts, received):
                posts = [post for post in posts if SERVER_ID.fullmatch(post.user)]
                rows = [(post.user, offset, post.id, _pack(post), received) for post in posts]
                self._db.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?)", rows)
                for post in posts:
                    self._note_web_host(post)
            case Follows(follows, False, received):
                pairs = [(follow.user, follow.follows, received) for follow in follows]
                self._db.executemany("INSERT INTO follows VALUES (?, ?, ?)", pairs)
            case Deletes(deletes):
                blanks = [(_pack(Post(id, user)), user, id) for user, id in map(msgspec.structs.astuple, deletes)]
                self._db.executemany("UPDATE posts SET post = ? WHERE user = ? AND id = ?", blanks)
            case Forget(id):
                self._db.execute("DELETE FROM posts WHERE user = ?", (id,))
                self._db.execute("DELETE FROM follows WHERE user = ?1 OR follows = ?1", (id,))

    def _note_web_host(self, post: Post) -> None:
        name, _, domain = (post.handle or "").partition("@")
        if domain and f"/@{name}/" in (post.url or "") and (host := web_host(post)) and host != domain:
            self.web_hosts[domain] = host

    def posts_of(self, user: str) -> list[StoredPost]:
        query = """
            SELECT post, received, (SELECT server FROM authors WHERE user = posts.user AND status = posts.id)
            FROM posts WHERE user = ? ORDER BY offset, rowid
        """
        return [StoredPost(_unpack(post), *rest) for post, *rest in self._db.execute(query, (user,))]

    def posts_from_files(self) -> Iterator[Post]:
        """In the order of the log."""
        rows = self._db.execute("SELECT post FROM posts WHERE received IS NULL ORDER BY rowid")
        return (_unpack(post) for (post,) in rows)

    def follows_of(self, user: str) -> list[tuple[Follow, float | None]]:
        rows = self._db.execute("SELECT * FROM follows WHERE user = ?1 OR follows = ?1", (user,))
        return [(Follow(follower, followed), received) for follower, followed, received in rows]

    def rename_in_follows(self, old: str, new: str) -> None:
        self._db.execute("UPDATE follows SET user = ? WHERE user = ?", (new, old))
        self._db.execute("UPDATE follows SET follows = ? WHERE follows = ?", (new, old))

    def servers_of(self, user: str) -> list[str]:
        """The hosts whose live feeds named a user by this number."""
        return [server for (server,) in self._db.execute("SELECT DISTINCT server FROM authors WHERE user = ?", (user,))]

    def close(self) -> None:
        self._db.close()
