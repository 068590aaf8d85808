"""The versions of edited posts, which may come in any order.

X gives each an id of its own, and a deletion may name any of them. Mastodon gives each the time of the edit.
"""

from collections.abc import Sequence

import msgspec

from thresher.records.posts import home_id
from thresher.records.public import Delete, Post
from thresher.state.erasures import subject_of
from thresher.state.store import Store

_VERSIONS = b"versions:"  # in the store, before a user: the first id of a post, by each of its later ids
_EDIT_TIMES = b"edited:"  # likewise: when each post was last edited, by the hash of its id
_MOST_VERSIONS = 1000  # of one user

_NONE = msgspec.msgpack.encode({})
_unpack = msgspec.msgpack.Decoder(dict[str, str]).decode
_unpack_times = msgspec.msgpack.Decoder(dict[int, float]).decode


class PostVersions:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, user: str, first_id: str, versions: Sequence[str]) -> bool:
        """Say whether the last is new. If not, the post already has that text or a later one."""
        known = self._of(user)
        is_new = versions[-1] not in known
        latest = list((known | dict.fromkeys(versions, first_id)).items())[-_MOST_VERSIONS:]
        self._store.put(_VERSIONS + user.encode(), msgspec.msgpack.encode(dict(latest)))
        return is_new

    def is_overtaken(self, user: str, first_id: str, version: str) -> bool:
        """Whether a later version than this one, which has been added, is known."""
        return _later_ids(self._of(user), first_id)[-1] != version

    def edited_among(self, posts: Sequence[Post]) -> list[Post]:
        """Those of which an edit is known."""
        users = list({post.user for post in posts})
        with_ids = self._stored(_VERSIONS, users)
        first_ids = {(user, id) for user, known in with_ids for id in _unpack(known).values()}
        with_times = self._stored(_EDIT_TIMES, users)
        timed = {(user, subject) for user, known in with_times for subject in _unpack_times(known)}
        return [p for p in posts if (p.user, p.id) in first_ids or (p.user, subject_of(home_id(p))) in timed]

    def has_time(self, user: str, id: str, edited: float | None) -> bool:
        """Whether the latest edit of a post that is known was made at this time."""
        known = _unpack_times(self._store.get(_EDIT_TIMES + user.encode()) or _NONE)
        return edited is not None and known.get(subject_of(id)) == edited

    def add_time(self, user: str, id: str, edited: float) -> bool:
        """Say whether no later edit of the post is known."""
        key = _EDIT_TIMES + user.encode()
        known = _unpack_times(self._store.get(key) or _NONE)
        if edited < known.get(subject_of(id), 0):
            return False
        latest = list((known | {subject_of(id): edited}).items())[-_MOST_VERSIONS:]
        self._store.put(key, msgspec.msgpack.encode(dict(latest)))
        return True

    def drop_times(self, deletes: Sequence[Delete]) -> None:
        keys = [_EDIT_TIMES + delete.user.encode() for delete in deletes]
        for delete, key, stored in zip(deletes, keys, self._store.get_many(keys, keep=False), strict=True):
            if stored:
                known = _unpack_times(self._store.get(key) or _NONE)  # an earlier deletion may have changed it
                known.pop(subject_of(delete.deletes), None)
                self._store.put(key, msgspec.msgpack.encode(known) if known else None)

    def other_versions(self, deletes: Sequence[Delete]) -> list[Delete]:
        """Deletions of the posts' other ids. An edited post goes by its first, and a repost may name any."""
        stored = self._store.get_many([_VERSIONS + delete.user.encode() for delete in deletes], keep=False)
        others: list[Delete] = []
        for delete, known in zip(deletes, stored, strict=True):
            if known:
                others += [Delete(delete.user, id) for id in _other_ids(_unpack(known), delete.deletes)]
        return others

    def forget(self, users: Sequence[str]) -> None:
        for prefix in (_VERSIONS, _EDIT_TIMES):
            for user, _ in self._stored(prefix, users):
                self._store.put(prefix + user.encode(), None)

    def _stored(self, prefix: bytes, users: Sequence[str]) -> list[tuple[str, bytes]]:
        values = self._store.get_many([prefix + user.encode() for user in users], keep=False)
        return [(user, value) for user, value in zip(users, values, strict=True) if value]

    def _of(self, user: str) -> dict[str, str]:
        return _unpack(self._store.get(_VERSIONS + user.encode()) or _NONE)


def _other_ids(first_ids: dict[str, str], id: str) -> list[str]:
    first = first_ids.get(id, id)
    return [version for version in (first, *_later_ids(first_ids, first)) if version != id]


def _later_ids(first_ids: dict[str, str], first: str) -> list[str]:
    """In the order of the edits."""
    return [version for version, its_first in first_ids.items() if its_first == first]
