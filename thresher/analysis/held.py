"""The posts and follows that the log holds, as the analyses see them: each once, and none that was taken back."""

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from thresher.log import Log
from thresher.log.decoding import read_decoded
from thresher.records.control import Forget
from thresher.records.posts import DECODER, Deletes, Follows, Posts
from thresher.records.public import Post
from thresher.records.topics import POSTS

T = TypeVar("T")
Following = dict[str, set[str]]  # whom each user follows


class Held(NamedTuple, Generic[T]):
    posts: dict[str, dict[str, T]]  # by user, then by id
    following: Following


def held_posts(
    log: Log, keep: Callable[[list[Post]], list[T]], expired_before: float = 0, *, sparse: bool = False
) -> Held[T]:
    """`keep` says what to hold of each post of a pack, so that no text need stay in memory.

    Live posts that were received by `expired_before` are left out, though no worker may have erased them yet.
    With `sparse`, so are follows and most posts of which nothing is kept, so that memory grows only with what is found.
    """
    posts: dict[str, dict[str, T]] = defaultdict(dict)
    following: Following = defaultdict(set)
    followers: Following = defaultdict(set)
    edits: dict[tuple[str, str], tuple[int, float]] = {}  # of each post's latest version: its number, and its time
    deleted: set[tuple[str, str]] = set()
    for _, record in read_decoded(log, POSTS, DECODER.decode, log.ends(POSTS)):
        if isinstance(record, Posts):
            if record.received and record.received <= expired_before:
                continue
            for post, kept in zip(record.posts, keep(record.posts), strict=True):
                if kept or not sparse:
                    posts[post.user].setdefault(post.id, kept)
                if record.versions is None:
                    continue
                version = (len(record.versions), record.edited or 0)
                if version >= edits.get((post.user, post.id), version):
                    edits[post.user, post.id] = version
                    posts[post.user][post.id] = kept
        elif isinstance(record, Follows) and not sparse:
            for follow in record.follows:
                if record.inbound:
                    followers[follow.follows].add(follow.user)
                else:
                    following[follow.user].add(follow.follows)
        elif isinstance(record, Deletes):
            deleted.update((delete.user, delete.deletes) for delete in record.deletes)
        elif isinstance(record, Forget):
            for table in (posts, following, followers):
                table.pop(record.id, None)
    for user, id in deleted:
        posts[user].pop(id, None)
    # A follow is written to both its users' partitions, and is kept only if neither has been forgotten since.
    kept_follows = {user: {other for other in others if user in followers[other]} for user, others in following.items()}
    return Held(posts, kept_follows)


def original_of(id: str, sources: dict[str, str]) -> str:
    """The post at the start of a chain of reposts. Each chain is walked once, and a cycle ends where it closes."""
    chain: dict[str, None] = {}
    while id in sources and id not in chain:
        chain[id] = None
        id = sources[id]
    sources.update(dict.fromkeys(chain, id))
    return id
