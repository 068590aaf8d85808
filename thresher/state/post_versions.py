"""The versions of edited posts, which may come in any order.

X gives each an id of its own, and a deletion may name any of them. Mastodon gives each the time of the edit.
"""

from collections.abc import Sequence
from typing import Literal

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

Recency = Literal["new", "repeated", "overtaken"]  # of a version, among those that were known


class PostVersions:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, user: str, first_id: str, versions: Sequence[str]) -> Recency:
        """The last of the ids is that of the version itself."""
        key = _VERSIONS + user.encode()
        known = _unpack(self._store.get(key) or _NONE)
        merged = known | dict.fromkeys(versions, first_id)
        self._keep_latest(key, merged)
        if versions[-1] not in known:
            return "new"
        return "repeated" if _later_ids(merged, first_id)[-1] == versions[-1] else "overtaken"

    def add_time(self, user: str, id: str, edited: float) -> Recency:
        key = _EDIT_TIMES + user.encode()
        known = _unpack_times(self._store.get(key) or _NONE)
        latest = known.get(subject_of(id), 0)
        if edited <= latest:
            return "repeated" if edited == latest else "overtaken"
        self._keep_latest(key, known | {subject_of(id): edited})
        return "new"

    def _keep_latest(self, key: bytes, entries: dict[str, str] | dict[int, float]) -> None:
        latest = list(entries.items())[-_MOST_VERSIONS:]
        self._store.put(key, msgspec.msgpack.encode(dict(latest)))

    def edited_among(self, posts: Sequence[Post]) -> list[Post]:
        """Those of which an edit is known."""
        users = list({post.user for post in posts})
        with_ids = self._stored(_VERSIONS, users)
        first_ids = {(user, id) for user, known in with_ids for id in _unpack(known).values()}
        with_times = self._stored(_EDIT_TIMES, users)
        timed = {(user, subject) for user, known in with_times for subject in _unpack_times(known)}
        return [p for p in posts if (p.user, p.id) in first_ids or (p.user, subject_of(home_id(p))) in timed]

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

    def all_ids(self, user: str) -> list[str]:
        """Those that edits have given to a user's posts."""
        return list(_unpack(self._store.get(_VERSIONS + user.encode()) or _NONE))

    def forget(self, users: Sequence[str]) -> None:
        for prefix in (_VERSIONS, _EDIT_TIMES):
            for user, _ in self._stored(prefix, users):
                self._store.put(prefix + user.encode(), None)

    def _stored(self, prefix: bytes, users: Sequence[str]) -> list[tuple[str, bytes]]:
        values = self._store.get_many([prefix + user.encode() for user in users], keep=False)
        return [(user, value) for user, value in zip(users, values, strict=True) if value]


def _other_ids(first_ids: dict[str, str], id: str) -> list[str]:
    first = first_ids.get(id, id)
    return [version for version in (first, *_later_ids(first_ids, first)) if version != id]


def _later_ids(first_ids: dict[str, str], first: str) -> list[str]:
    """In the order of the edits."""
    return [version for version, its_first in first_ids.items() if its_first == first]
