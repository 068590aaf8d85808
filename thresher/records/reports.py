"""What the parts report of their own work."""

import hashlib

import msgspec

from thresher.records.topics import REJECTS, TALLIES, Message

MAX_KEPT_BYTES = 64 << 10


class Reject(msgspec.Struct, array_like=True):
    """A bad record, set aside."""

    place: str  # such as "posts.jsonl:12"
    cause: str
    record: bytes = b""

    def message(self) -> Message:
        """Keyed by its content, so that meeting it again counts it once."""
        place, cause = (text[:2000].encode(errors="replace").decode() for text in (self.place, self.cause))
        value = msgspec.msgpack.encode(Reject(place, cause, self.record[:MAX_KEPT_BYTES]))
        return Message(REJECTS, value, hashlib.blake2b(value, digest_size=16).digest())


class Counters(msgspec.Struct, array_like=True):
    """The running totals of one partition of a processor, or of one crawler."""

    part: str  # "hosts", "users" or "crawl"
    instance: str
    time: float
    counts: dict[str, float]

    def message(self) -> Message:
        return Message(TALLIES, msgspec.msgpack.encode(self), f"{self.part}:{self.instance}".encode())
