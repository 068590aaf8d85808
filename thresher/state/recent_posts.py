"""The latest posts of all partitions, and an index that counts the accounts which share each fingerprint.

The posts are in the store, in the packs in which they came. The index is in memory, and is built again from them.
It is a hash table whose chains run from the newest entry to the oldest, so entries leave the window at no cost.
"""

import struct
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.records.sketches import PostSketches
from thresher.state.arrays import among
from thresher.state.store import Store
from thresher.system.kernels import kernel
from thresher.text.durations import DAY
from thresher.text.likeness import COLUMNS, Fingerprints

WINDOW = 1 << 18  # posts
MOST_IN_PACK = 1000
LEAST_ACCOUNTS = 5  # that make a group
NEW_SECONDS = 30 * DAY  # a younger account is new

# A time or an age of 0 is unknown. `received` is 0 for a post from a file, which never expires.
ROW = np.dtype(
    [
        ("fingerprints", "<u8", len(COLUMNS)),
        ("time", "<u4"),
        ("received", "<u4"),
        ("age", "<u4"),  # of the account, in seconds
        ("flags", "u1"),
    ]
)
IS_UNLISTED = 16  # beside the flags of `likeness`

# In the store:
_PACK = b"recent:"  # before the number of its first post
_SPAN = b"recent"  # the numbers of the first post that is kept, and of the next to come

_WIDTH = len(COLUMNS)
_ROW_LAYOUT = struct.Struct(f"<{_WIDTH}QIIIB")
_DECODED_PACKS = 256
_decode = msgspec.msgpack.Decoder(PostSketches).decode
_encode = msgspec.msgpack.Encoder().encode


class PostSketch(NamedTuple):
    """One post. Posts are numbered as they come."""

    number: int
    user: str
    id: str
    text: str
    handle: str | None
    link: str
    addressee: int
    fingerprints: tuple[int, ...]
    time: int
    received: int
    age: int
    flags: int


class _Index(NamedTuple):
    """An entry is one fingerprint of one post: `number * _WIDTH + column`. The arrays are rings."""

    heads: NDArray[np.int64]  # the newest entry of each chain
    fingerprints: Fingerprints
    earlier: NDArray[np.uint32]  # how far back the next entry of the chain lies; 0 at its end
    repeats: NDArray[np.uint32]  # how far back the same account had this fingerprint; that entry has left the chain
    authors: NDArray[np.int64]  # for each post, as are the two below
    ids: NDArray[np.int64]
    packs: NDArray[np.int64]


class RecentPosts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._first, self.next = map(int, (store.get(_SPAN) or b"1 1").split())
        self._loaded: _Index | None = None
        self._decoded: dict[int, PostSketches] = {}

    @property
    def _index(self) -> _Index:
        """Built on first use, since a label on a campaign has no need of it."""
        if self._loaded is None:
            posts = 2 * MOST_IN_PACK + WINDOW
            self._loaded = _Index(
                np.zeros(8 * WINDOW, np.int64),
                np.zeros(posts * _WIDTH, np.uint64),
                *np.zeros((2, posts * _WIDTH), np.uint32),
                *np.zeros((3, posts), np.int64),
            )
            for start in self._starts():
                self._enter(start, self._pack(start))
        return self._loaded

    def add(self, pack: PostSketches, packed: bytes) -> NDArray[np.bool_]:
        """For each fingerprint of each post, whether enough accounts in the window have had it to make a group."""
        self._drop_old_packs()
        start = self.next
        is_shared = self._enter(start, pack)
        self._store.put(_key(start), packed)
        self._remember(start, pack)
        self.next += len(pack.users)
        self._store.put(_SPAN, b"%d %d" % (self._first, self.next))
        return is_shared

    def _enter(self, start: int, pack: PostSketches) -> NDArray[np.bool_]:
        """Python's own hashes serve, since they never leave this process."""
        index = self._index
        places = np.arange(start, start + len(pack.users)) % len(index.authors)
        index.authors[places] = np.fromiter(map(hash, pack.users), np.int64, len(places))
        index.ids[places] = np.fromiter(map(hash, pack.ids), np.int64, len(places))
        index.packs[places] = start
        fingerprints = np.frombuffer(pack.rows, ROW)["fingerprints"].copy()
        _prefetch(index, fingerprints.ravel())
        return _insert(index, fingerprints, start, WINDOW)

    def _drop_old_packs(self) -> None:
        packs = self._index.packs
        oldest = self.next - WINDOW
        while self._first < oldest and self._first != packs[oldest % len(packs)]:
            pack = self._pack(self._first)
            self._store.put(_key(self._first), None)
            self._first += len(pack.users)

    def sharing(self, fingerprint: int, number: int) -> list[int]:
        """The numbers of the posts with a fingerprint, in the window that ends with a post."""
        return _posts_with(self._index, np.uint64(fingerprint), number, WINDOW)

    def sketch(self, number: int) -> PostSketch:
        packs = self._index.packs
        start = int(packs[number % len(packs)])
        pack = self._pack(start)
        at = number - start
        values = _ROW_LAYOUT.unpack_from(pack.rows, at * ROW.itemsize)
        fields = (pack.users[at], pack.ids[at], pack.texts[at], pack.handles[at], pack.links[at])
        return PostSketch(number, *fields, pack.addressees.get(at, 0), values[:_WIDTH], *values[_WIDTH:])

    def delete(self, posts: Collection[tuple[str, str]]) -> None:
        """Each is a user and an id. A deleted post still counts, but nothing that it said is kept."""
        for start in self._packs_with(self._index.ids, [id for _, id in posts]):
            pack = self._pack(start)
            for at, post in enumerate(zip(pack.users, pack.ids, strict=True)):
                if post in posts:
                    pack.ids[at] = pack.texts[at] = pack.links[at] = ""
                    pack.addressees.pop(at, None)
            self._store.put(_key(start), _encode(pack))

    def forget(self, users: Collection[str]) -> None:
        for start in self._packs_with(self._index.authors, users):
            self._erase(start, [at for at, user in enumerate(self._pack(start).users) if user in users])

    def expire(self, before: float) -> None:
        for start in self._starts():
            pack = self._pack(start)
            received = np.frombuffer(pack.rows, ROW)["received"]
            self._erase(start, np.flatnonzero((received > 0) & (received < before)).tolist())

    def _erase(self, start: int, places: list[int]) -> None:
        if not places:
            return
        pack = self._pack(start)
        rows = np.frombuffer(pack.rows, ROW).copy()
        rows[places] = 0
        pack.rows = rows.tobytes()
        for at in places:
            pack.users[at] = pack.ids[at] = pack.texts[at] = pack.links[at] = ""
            pack.handles[at] = None
            pack.addressees.pop(at, None)
        self._store.put(_key(start), _encode(pack))
        fingerprints = self._index.fingerprints.reshape(-1, _WIDTH)
        fingerprints[(start + np.array(places)) % len(fingerprints)] = 0

    def _packs_with(self, hashes: NDArray[np.int64], names: Iterable[str]) -> list[int]:
        is_named = among(hashes[: self.next], np.fromiter(map(hash, names), np.int64))
        starts = np.unique(self._index.packs[: self.next][is_named])
        return [start for start in starts.tolist() if start >= self._first]

    def _starts(self) -> list[int]:
        return [int.from_bytes(key.removeprefix(_PACK)) for key in self._store.keys(_PACK)]

    def _pack(self, start: int) -> PostSketches:
        if start not in self._decoded:
            (stored,) = self._store.get_many([_key(start)], keep=False)
            self._remember(start, _decode(stored or b""))
        return self._decoded[start]

    def _remember(self, start: int, pack: PostSketches) -> None:
        if len(self._decoded) == _DECODED_PACKS:
            del self._decoded[next(iter(self._decoded))]
        self._decoded[start] = pack


def _key(start: int) -> bytes:
    return _PACK + start.to_bytes(8)


@kernel(inline="always")
def _back(distances: NDArray[np.uint32], entry: int) -> int:
    """The entry that lies so far back, or 0."""
    distance = np.int64(distances[entry % len(distances)])
    return entry - distance if distance else 0  # type: ignore[return-value]


@kernel(inline="always")
def _point(distances: NDArray[np.uint32], entry: int, target: int, oldest: int) -> None:
    distances[entry % len(distances)] = entry - target if target >= oldest else 0


@kernel
def _prefetch(index: _Index, fingerprints: Fingerprints) -> int:
    """Bring the start of each chain into the processor's cache, by reads that need not wait for each other."""
    entries = index.heads[fingerprints & np.uint64(len(index.heads) - 1)] % len(index.earlier)
    return int(index.fingerprints[entries].sum() + index.earlier[entries].sum())


@kernel
def _insert(index: _Index, fingerprints: Fingerprints, start: int, window: int) -> NDArray[np.bool_]:
    """A chain is followed only until enough accounts are found, and holds an account's repeats as one entry."""
    is_shared = np.zeros(fingerprints.shape, np.bool_)
    mask = np.uint64(len(index.heads) - 1)
    kept = max(start - window, 1) * _WIDTH  # the window of the first of these posts may yet be asked for
    for row in range(len(fingerprints)):
        number = start + row
        author = index.authors[number % len(index.authors)]
        oldest = max(number - window, 1) * _WIDTH
        for column in range(_WIDTH):
            fingerprint = fingerprints[row, column]
            new = number * _WIDTH + column
            index.fingerprints[new % len(index.fingerprints)] = fingerprint
            if not fingerprint:
                continue
            entry = index.heads[fingerprint & mask]
            index.heads[fingerprint & mask] = new
            _point(index.earlier, new, entry, kept)
            _point(index.repeats, new, 0, kept)
            accounts = 1
            later = new
            while entry >= oldest and accounts < LEAST_ACCOUNTS:
                following = _back(index.earlier, entry)
                is_match = index.fingerprints[entry % len(index.fingerprints)] == fingerprint
                if is_match and index.authors[entry // _WIDTH % len(index.authors)] == author:
                    _point(index.repeats, new, entry, kept)
                    _point(index.earlier, later, following, kept)
                else:
                    accounts += is_match
                    later = entry
                entry = following
            is_shared[row, column] = accounts == LEAST_ACCOUNTS
    return is_shared


@kernel
def _posts_with(index: _Index, fingerprint: np.uint64, last: int, window: int) -> list[int]:
    numbers = []
    oldest = max(last - window, 1) * _WIDTH
    entry = index.heads[fingerprint & np.uint64(len(index.heads) - 1)]
    while entry >= oldest:
        repeat = entry
        while repeat >= oldest and index.fingerprints[repeat % len(index.fingerprints)] == fingerprint:
            if repeat // _WIDTH <= last:
                numbers.append(repeat // _WIDTH)
            repeat = _back(index.repeats, repeat)
        entry = _back(index.earlier, entry)
    return numbers
