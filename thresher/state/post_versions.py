"""X gives each version of an edited post an id of its own, and a deletion may name any of them."""

from collections.abc import Iterable, Sequence

import msgspec

from thresher.records.public import Delete
from thresher.state.store import Store

_VERSIONS = b"versions:"  # in the store, before a user: the first id of a post, by each of its later ids
_MOST_VERSIONS = 1000  # of one user

_NONE = msgspec.msgpack.encode({})
_unpack = msgspec.msgpack.Decoder(dict[str, str]).decode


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

    def first_versions(self, deletes: Sequence[Delete]) -> list[Delete]:
        """An edited post goes by its first id. So a deletion that names a later version needs another."""
        stored = self._store.get_many([_VERSIONS + delete.user.encode() for delete in deletes], keep=False)
        firsts = [_unpack(known or _NONE).get(delete.deletes) for delete, known in zip(deletes, stored, strict=True)]
        return [Delete(delete.user, id) for delete, id in zip(deletes, firsts, strict=True) if id]

    def forget(self, users: Iterable[str]) -> None:
        keys = [_VERSIONS + user.encode() for user in users]
        for key, stored in zip(keys, self._store.get_many(keys, keep=False), strict=True):
            if stored:
                self._store.put(key, None)

    def _of(self, user: str) -> dict[str, str]:
        return _unpack(self._store.get(_VERSIONS + user.encode()) or _NONE)
