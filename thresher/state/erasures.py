"""What a processor has been told to erase and its topic still holds, kept as hashes so that it names no one."""

import itertools
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from thresher.state.store import Store
from thresher.text.durations import HOUR
from thresher.text.handles import folded

PERIOD_SECONDS = 8 * HOUR  # between two erasures that nobody is waiting for

_MOST_SUBJECTS = 500_000  # in one erasure
_CHUNK = 1024
_RECENT_CHUNKS = 50
_POST_ID_SALT = 0x9E3779B97F4A7C15  # since a post and a user may have the same id

# In the store:
_SCHEDULE = b"erasure"
_PENDING = b"erasure:"  # before a subject
DELETED_POSTS = b"deleted:"  # before the number of a chunk of this partition's post subjects
DELETED_IDS = b"deleted-ids:"  # the same, for the subjects of all partitions' post ids


def subject_of(id: str) -> int:
    """Of a host, a user or a page's URL."""
    return xxh3_64_intdigest(id.encode())


def post_subject(user: str, id: str) -> int:
    return xxh3_64_intdigest(f"{user}\0{id}".encode())


def version_subject(user: str, id: str, version: str | float | None) -> int:
    """Of one version of a post, which came after a later one. The first version is None."""
    return post_subject(user, f"{id}\0{version}")


def post_id_subject(id: str) -> int:
    """Of a post, for records that do not say exactly whose it is."""
    return hashed_id_subject(xxh3_64_intdigest(id.encode()))


def hashed_id_subject(id_hash: int) -> int:
    """The same, from the hash of the id that an aggregate keeps."""
    return id_hash ^ _POST_ID_SALT


def wording_subject(original: int, wording: int) -> int:
    """Of the reposts that say what a post does after an edit. It erases nothing, and spares them from `original`."""
    return original ^ wording


def repository_subject(did: str) -> int:
    """Of all the posts of a Bluesky user, whose addresses start with this."""
    return post_id_subject(f"at://{did}")


def handle_subject(name: str) -> int:
    """Of every spelling of a user's id or handle. Only bad records go by it: `Ann` and `ann` may be two users."""
    return xxh3_64_intdigest(folded(name).encode(), seed=2)


def handle_post_subject(name: str, id: str) -> int:
    """Likewise, of a post under every spelling of its user's id."""
    return xxh3_64_intdigest(f"{folded(name)}\0{id}".encode(), seed=3)


def loose_subjects(user: str, id: str) -> list[int]:
    """What finds a deleted post in bad records, beside its own two subjects. Most ids of users need nothing."""
    return [] if user == folded(user) else [handle_post_subject(user, id)]


class _Schedule(msgspec.Struct):
    requests: int = 0
    served: int = 0
    urgent: int = 0  # the last request that someone is waiting for
    needs_repeat: bool = False  # Kafka frees only whole segments, so the one that was open needs a second erasure
    last: float = 0


class ErasureOrder(NamedTuple):
    before: dict[int, int]  # for each subject, the offset before which its records go
    request: int  # the last one that it serves


class PendingErasures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._schedule = msgspec.msgpack.decode(store.get(_SCHEDULE) or b"\x80", type=_Schedule)

    def add(self, subjects: Iterable[int], before: int) -> None:
        keys = [_PENDING + subject.to_bytes(8) for subject in subjects]
        for key in keys:
            self._store.put(key, before.to_bytes(8))
        if keys:
            self.request()

    def request(self, *, urgent: bool = False) -> None:
        """Ask for an erasure. With no subjects, it still clears replaced values out of the files."""
        self._schedule.requests += 1
        if urgent:
            self._schedule.urgent = self._schedule.requests
        self._save()

    @property
    def is_requested(self) -> bool:
        return self._schedule.requests > self._schedule.served

    @property
    def is_urgent(self) -> bool:
        return self._schedule.urgent > self._schedule.served

    @property
    def needs_repeat(self) -> bool:
        return self._schedule.needs_repeat

    def start_clock(self, now: float) -> None:
        """The first erasure that nobody waits for comes a whole period after the first live record."""
        if not self._schedule.last:
            self._schedule.last = now
            self._save()

    def has_waited(self, now: float) -> bool:
        return abs(now - self._schedule.last) >= PERIOD_SECONDS

    def begin(self) -> ErasureOrder:
        keys = list(itertools.islice(self._store.keys(_PENDING), _MOST_SUBJECTS))
        offsets = self._store.get_many(keys, keep=False)
        subjects = (int.from_bytes(key.removeprefix(_PENDING)) for key in keys)
        before = {subject: int.from_bytes(offset or b"") for subject, offset in zip(subjects, offsets, strict=True)}
        order = ErasureOrder(before, self._schedule.requests)
        if len(keys) == _MOST_SUBJECTS:
            self.request(urgent=True)
        return order

    def finish(self, order: ErasureOrder, now: float) -> None:
        """A subject that was added again meanwhile stays."""
        keys = [_PENDING + subject.to_bytes(8) for subject in order.before]
        stored = self._store.get_many(keys, keep=False)
        for key, offset, before in zip(keys, stored, order.before.values(), strict=True):
            if offset == before.to_bytes(8):
                self._store.put(key, None)
        is_too_early = self._schedule.needs_repeat and not self.has_waited(now)
        self._schedule.needs_repeat = order.request > self._schedule.served or is_too_early
        self._schedule.served = order.request
        self._schedule.last = now
        self._save()

    def _save(self) -> None:
        self._store.put(_SCHEDULE, msgspec.msgpack.encode(self._schedule))


class RecentDeletions:
    """The last 50,000 posts or so that were deleted, since a deletion may overtake its post."""

    def __init__(self, store: Store, prefix: bytes) -> None:
        self._store = store
        self._prefix = prefix
        keys = list(store.keys(prefix))
        numbers = [int.from_bytes(key.removeprefix(prefix)) for key in keys]
        chunks = [array("Q", value or b"") for value in store.get_many(keys, keep=False)]
        self._chunks = dict(zip(numbers, chunks, strict=True))
        self.subjects = set(itertools.chain.from_iterable(chunks))

    def add(self, subject: int) -> None:
        if subject in self.subjects:
            return
        number = next(reversed(self._chunks), 0)
        if len(self._chunks.get(number, ())) == _CHUNK:
            number += 1
        chunk = self._chunks.setdefault(number, array("Q"))
        chunk.append(subject)
        self.subjects.add(subject)
        self._store.put(self._prefix + number.to_bytes(8), chunk.tobytes())
        if len(self._chunks) > _RECENT_CHUNKS:
            oldest = next(iter(self._chunks))
            self.subjects.difference_update(self._chunks.pop(oldest))
            self._store.put(self._prefix + oldest.to_bytes(8), None)
