"""The versions of edited posts, which may come in any order.

X gives each an id of its own, and a deletion may name any of them. Mastodon gives each the time of the edit.
"""

from collections.abc import Iterable, Sequence

import msgspec

from thresher.records.public import Delete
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

    def forget(self, users: Iterable[str]) -> None:
        keys = [prefix + user.encode() for user in users for prefix in (_VERSIONS, _EDIT_TIMES)]
        for key, stored in zip(keys, self._store.get_many(keys, keep=False), strict=True):
            if stored:
                self._store.put(key, None)

    def _of(self, user: str) -> dict[str, str]:
        return _unpack(self._store.get(_VERSIONS + user.encode()) or _NONE)


def _other_ids(first_ids: dict[str, str], id: str) -> list[str]:
    first = first_ids.get(id, id)
    later = [version for version, its_first in first_ids.items() if its_first == first]
    return [version for version in (first, *later) if version != id]
