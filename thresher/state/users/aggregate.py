"""The bytes that are stored for a user: a head of counters and sums, the term table, recent post ids, a profile.

Kernels work on the first three. The profile is JSON, and changes seldom.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from thresher.state import hll
from thresher.state.users.author import AUTHOR_COLUMNS
from thresher.state.users.habits import AMOUNTS, COLUMN_NAMES, COLUMNS, WATCHED
from thresher.state.users.table import KEY_SHIFT
from thresher.text.code_points import encodable

# The head, in words of 32 bits: whole numbers, two doubles, then the named columns as floats.
POSTS, SINCE_CHANGE, IDS, SLOTS, USED_SLOTS, HANDLE, LAST_SHAPE = range(7)
CLOCK = 8  # the time of the last timed post, and the pause before it
SUMS = CLOCK + 4
SQUARES = SUMS + COLUMNS
RECENT = SQUARES + AMOUNTS  # the sums of the watched columns over the last few posts
AUTHOR = RECENT + len(WATCHED)  # the latest value of each, or NaN
HEAD = AUTHOR + len(AUTHOR_COLUMNS)
STORED_COLUMNS = (
    *(f"sum {name}" for name in COLUMN_NAMES),
    *(f"squares {name}" for name in COLUMN_NAMES[:AMOUNTS]),
    *(f"recent {COLUMN_NAMES[column]}" for column in WATCHED),
    *(f"author {name}" for name in AUTHOR_COLUMNS),
)

_SAMPLES = 3
_SAMPLE_LENGTH = 300
_REGISTERS = 256


class SamplePost(msgspec.Struct, array_like=True, gc=False):
    id: str
    text: str
    received: float | None = None


class Profile(msgspec.Struct, omit_defaults=True, gc=False):
    handle: str | None = None
    samples: list[SamplePost] = []
    shown_since: float | None = None  # when the oldest live sample that any evidence may still show was received
    follows: bytearray | None = None  # the HyperLogLog registers of followers, then those of the followed
    renamed: float = 0  # the time of the latest event that told the handle

    def show(self, id: str, text: str, received: float | None) -> None:
        """Keep a post among the latest samples."""
        if text:
            self.samples.append(SamplePost(id, encodable(text[:_SAMPLE_LENGTH]), received))
            del self.samples[:-_SAMPLES]
            self.shown_since = self.shown_since or received

    def hide(self, ids: Container[str]) -> None:
        """Take deleted posts out of the samples. Nothing of them stays, not even their ids."""
        self.samples = [sample for sample in self.samples if sample.id not in ids]

    def drop_samples(self, before: float) -> bool:
        """Drop the live samples that are too old, and say whether one may be on show."""
        if not self.shown_since or self.shown_since >= before:
            return False
        self.samples = [sample for sample in self.samples if (sample.received or before) >= before]
        live_times = [sample.received for sample in self.samples if sample.received]
        self.shown_since = min(live_times, default=None)
        return True

    def link(self, other: str, *, inbound: bool) -> None:
        """Count a follower or, if not `inbound`, someone who is followed."""
        self.follows = self.follows or bytearray(2 * _REGISTERS)
        start = 0 if inbound else _REGISTERS
        hll.add(memoryview(self.follows)[start : start + _REGISTERS], hll.hash_of(other))

    def to_bytes(self) -> bytes:
        """Padded, so that aggregates which are joined end to end stay aligned."""
        encoded = _encode(self)
        return encoded + b" " * (-len(encoded) % 4)


_encode = msgspec.json.Encoder().encode
decode_profile = msgspec.json.Decoder(Profile).decode

_NO_AUTHOR = np.full(len(AUTHOR_COLUMNS), np.nan, np.float32).tobytes()
EMPTY = bytes(4 * AUTHOR) + _NO_AUTHOR + bytes(4) + Profile().to_bytes()  # an empty term table is one word


def posts_in(aggregate: bytes) -> int:
    return memoryview(aggregate).cast("I")[POSTS]


def term_keys(aggregate: bytes) -> NDArray[np.uint32]:
    words = np.frombuffer(aggregate, np.uint32)
    return np.asarray(words[HEAD : HEAD + words[USED_SLOTS]] >> KEY_SHIFT)


def id_hashes(aggregate: bytes) -> list[int]:
    """Of the latest posts, by which a repeat is known."""
    end = _profile_start(aggregate)
    count = memoryview(aggregate).cast("I")[IDS]
    return memoryview(aggregate[end - 8 * count : end]).cast("Q").tolist()


def _profile_start(aggregate: bytes) -> int:
    words = memoryview(aggregate).cast("I")
    table_words = words[USED_SLOTS] + 1 + words[SLOTS] // 32
    return 4 * (HEAD + table_words + 2 * words[IDS])


def profile_of(aggregate: bytes) -> Profile:
    return decode_profile(aggregate[_profile_start(aggregate) :])


def with_profile(aggregate: bytes, profile: Profile) -> bytes:
    return aggregate[: _profile_start(aggregate)] + profile.to_bytes()


def follow_counts(profiles: Sequence[Profile]) -> NDArray[np.float64]:
    """About how many followers each has, and how many they follow. NaN for one who is in no follow."""
    counts = np.full((len(profiles), 2), np.nan)
    registers = np.frombuffer(b"".join([profile.follows or b"" for profile in profiles]), np.uint8)
    has_follows = [bool(profile.follows) for profile in profiles]
    counts[has_follows] = hll.estimate(registers.reshape(-1, 2, _REGISTERS))
    return counts


class Joined(NamedTuple):
    """Aggregates end to end, for a kernel. Aggregate `i` starts at `words[starts[i]]`."""

    words: NDArray[np.uint32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, aggregates: Sequence[bytes]) -> "Joined":
        sizes = np.fromiter(map(len, aggregates), np.int64, len(aggregates)) // 4
        return cls(np.frombuffer(b"".join(aggregates), np.uint32), sizes.cumsum() - sizes)

    def heads(self) -> NDArray[np.uint32]:
        return np.asarray(self.words[self.starts[:, None] + np.arange(HEAD)])
