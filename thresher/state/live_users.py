"""What is kept of the users of live feeds, so that they can be closed, lose their old text, and expire."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
from xxhash import xxh3_64_digest

from thresher.records.public import Post
from thresher.state.store import Store

# In the store:
_HEARD = b"h:"  # before a user: when a feed last named them
_OPEN = b"o:"  # before a user who awaits closing: when they last posted
_AUTHOR = b"author:"  # before the hash of a server and a post's id: the post's user
_AUTHORED = b"authored:"  # before a user: those hashes, each with the time when its post was received

_MOST_AUTHORED = 10_000

_pack = msgspec.msgpack.Encoder().encode
_unpack_time = msgspec.msgpack.Decoder(float).decode
_unpack_authored = msgspec.msgpack.Decoder(list[tuple[bytes, float]]).decode
_NEVER_EXPIRES = _pack(math.inf)


class LiveUsers:
    """A user who is also in a file never expires, since what a file gave stays until someone erases it."""

    def __init__(self, store: Store, aggregate_prefix: bytes) -> None:
        self._store = store
        self._aggregate_prefix = aggregate_prefix
        self._has_had_any = self.has_any()

    def has_any(self) -> bool:
        return next(self._store.keys(_HEARD), None) is not None

    def hear(self, received: Mapping[str, float]) -> None:
        """Call this before the users' records are counted: one who is known, but not as live, came from a file."""
        self._has_had_any |= bool(received)
        heard = self._get(_HEARD, received)
        aggregates = self._get(self._aggregate_prefix, received)
        for (id, time), before, aggregate in zip(received.items(), heard, aggregates, strict=True):
            is_from_file = before == _NEVER_EXPIRES or (aggregate and not before)
            self._store.put(_HEARD + id.encode(), _NEVER_EXPIRES if is_from_file else _pack(time))

    def keep(self, ids: Iterable[str]) -> None:
        """These users have records in a file."""
        if self._has_had_any:
            distinct = list(dict.fromkeys(ids))
            for id in itertools.compress(distinct, self._get(_HEARD, distinct)):
                self._store.put(_HEARD + id.encode(), _NEVER_EXPIRES)

    def open(self, id: str, posted: float) -> None:
        self._store.put(_OPEN + id.encode(), _pack(posted))

    def next_ids(self, after: str, count: int, *, only_open: bool) -> list[str]:
        prefix = _OPEN if only_open else _HEARD
        keys = itertools.islice(self._store.keys(prefix, prefix + after.encode()), count)
        return [key.removeprefix(prefix).decode() for key in keys]

    def close_idle(self, ids: Sequence[str], before: float) -> list[str]:
        idle = self._last_before(_OPEN, ids, before)
        for id in idle:
            self._store.put(_OPEN + id.encode(), None)
        return idle

    def silent(self, ids: Sequence[str], before: float) -> list[str]:
        return self._last_before(_HEARD, ids, before)

    def remember_authors(self, server: str, posts: Iterable[Post], received: float) -> None:
        """For a server whose deletions name only the post."""
        for post in posts:
            digest = _digest(server, post.id)
            self._store.put(_AUTHOR + digest, post.user.encode())
            authored = [*self._authored(post.user), (digest, received)]
            self._keep_authored(post.user, authored, max(len(authored) - _MOST_AUTHORED, 0))

    def author_of(self, server: str, post_id: str) -> str | None:
        user = self._store.get(_AUTHOR + _digest(server, post_id))
        return user.decode() if user else None

    def drop_authored(self, ids: Collection[str], before: float) -> None:
        """A post whose text has expired need not be found by a deletion."""
        for id in itertools.compress(ids, self._get(_AUTHORED, ids)):
            authored = self._authored(id)
            if old := sum(received < before for _, received in authored):
                self._keep_authored(id, authored, old)

    def forget(self, ids: Collection[str]) -> None:
        self.drop_authored(ids, math.inf)
        for prefix, id in itertools.product((_HEARD, _OPEN), ids):
            self._store.put(prefix + id.encode(), None)

    def _authored(self, id: str) -> list[tuple[bytes, float]]:
        stored = self._store.get(_AUTHORED + id.encode())
        return _unpack_authored(stored) if stored else []

    def _keep_authored(self, id: str, authored: list[tuple[bytes, float]], start: int) -> None:
        for digest, _ in authored[:start]:
            self._store.put(_AUTHOR + digest, None)
        self._store.put(_AUTHORED + id.encode(), _pack(authored[start:]) if authored[start:] else None)

    def _last_before(self, prefix: bytes, ids: Sequence[str], limit: float) -> list[str]:
        times = self._get(prefix, ids)
        return [id for id, time in zip(ids, times, strict=True) if time and _unpack_time(time) < limit]

    def _get(self, prefix: bytes, ids: Iterable[str]) -> list[bytes | None]:
        return self._store.get_many([prefix + id.encode() for id in ids])


def _digest(server: str, post_id: str) -> bytes:
    return xxh3_64_digest(f"{server}\0{post_id}".encode())
