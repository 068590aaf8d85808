"""X gives each version of an edited post an id of its own, and a deletion may name any of them."""

from collections.abc import Iterable, Sequence

import msgspec

from thresher.state.store import Store

_VERSIONS = b"versions:"  # in the store, before a user: the first id of a post, by each of its later ids
_MOST_VERSIONS = 1000  # of one user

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

    def first_id(self, user: str, id: str) -> str | None:
        """Of the post that has a later version with this id."""
        return self._of(user).get(id)

    def forget(self, users: Iterable[str]) -> None:
        keys = [_VERSIONS + user.encode() for user in users]
        for key, stored in zip(keys, self._store.get_many(keys, keep=False), strict=True):
            if stored:
                self._store.put(key, None)

    def _of(self, user: str) -> dict[str, str]:
        stored = self._store.get(_VERSIONS + user.encode())
        return _unpack(stored) if stored else {}
