"""Each Mastodon server gives its copy of a status an id of its own, and a deletion or an edit may name any of them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

import msgspec

from thresher.records.posts import home_id
from thresher.records.public import Delete, Post
from thresher.state.store import Store

_COPIES = b"copies:"  # in the store, before a user: a line of JSON for each copy, so that adding one decodes nothing
_MOST_BYTES = 512 << 10  # of one user, which is about 10,000 copies


class _StatusCopy(msgspec.Struct, array_like=True, gc=False):
    id: str
    home_id: str
    received: float | None


_user = attrgetter("user")
_encode = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(_StatusCopy).decode_lines


class StatusCopies:
    """The ids under which servers other than its home have given each status."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, posts: Sequence[Post], received: Sequence[float | None]) -> None:
        if "@" not in "".join(map(_user, posts)):  # only federated users have one
            return
        copies: dict[str, list[_StatusCopy]] = defaultdict(list)
        for post, home, time in zip(posts, map(home_id, posts), received, strict=True):
            if home != post.id:
                copies[post.user].append(_StatusCopy(post.id, home, time))
        keys = list(map(_key, copies))
        for key, stored, new in zip(keys, self._store.get_many(keys), copies.values(), strict=True):
            self._store.put(key, _last_lines((stored or b"") + _encode(new)))

    def ids_of(self, user: str, id: str) -> list[str]:
        """Every id of the post that has this one, which comes first."""
        return _ids_among(self._of(user), id)

    def all_ids(self, user: str) -> list[str]:
        return [copy.id for copy in self._of(user)]

    def delete(self, deletes: Sequence[Delete]) -> Iterator[Delete]:
        """Each deletion, followed by one for each other id of its post. Those ids are then no longer kept."""
        for delete in deletes:
            copies = self._of(delete.user)
            ids = _ids_among(copies, delete.deletes)
            if len(ids) > 1:
                self._keep(delete.user, [copy for copy in copies if copy.id not in ids])
            yield from (Delete(delete.user, id) for id in ids)

    def expire(self, users: Collection[str], before: float) -> None:
        """Drop the live copies that were received before a time."""
        for user, stored in self._stored(users):
            copies = _decode(stored)
            kept = [copy for copy in copies if (copy.received or math.inf) >= before]
            if len(kept) < len(copies):
                self._keep(user, kept)

    def forget(self, users: Collection[str]) -> None:
        for user, _ in self._stored(users):
            self._keep(user, [])

    def _stored(self, users: Collection[str]) -> list[tuple[str, bytes]]:
        federated = [user for user in users if "@" in user]
        values = self._store.get_many(list(map(_key, federated)), keep=False)
        return [(user, value) for user, value in zip(federated, values, strict=True) if value]

    def _of(self, user: str) -> list[_StatusCopy]:
        return _decode(self._store.get(_key(user)) or b"") if "@" in user else []

    def _keep(self, user: str, copies: list[_StatusCopy]) -> None:
        self._store.put(_key(user), _encode(copies) or None)


def _key(user: str) -> bytes:
    return _COPIES + user.encode()


def _last_lines(lines: bytes) -> bytes:
    excess = len(lines) - _MOST_BYTES
    return lines[lines.index(b"\n", excess - 1) + 1 :] if excess > 0 else lines


def _ids_among(copies: list[_StatusCopy], id: str) -> list[str]:
    home = next((copy.home_id for copy in copies if copy.id == id), id)
    others = [copy.id for copy in copies if copy.home_id == home]
    return list(dict.fromkeys([id, home, *others]))
