"""What the parts report of their own work."""

import hashlib

import msgspec

from thresher.records.topics import COUNTERS, REJECTS, Message

MAX_KEPT_BYTES = 64 << 10
EMPTY_CELL = "the cell is empty"  # the end of a cause


class Reject(msgspec.Struct, array_like=True):
    """A bad record, set aside."""

    place: str  # such as "posts.jsonl:12"
    cause: str
    record: bytes = b""
    received: float | None = None  # when it came from a feed or the inbox. One from a file has no such time

    def message(self) -> Message:
        """Keyed by its content, so that meeting it again counts it once."""
        place, cause = (text[:2000].encode(errors="replace").decode() for text in (self.place, self.cause))
        content = (place, cause, self.record[:MAX_KEPT_BYTES])
        key = hashlib.blake2b(msgspec.msgpack.encode(content), digest_size=16).digest()
        return Message(REJECTS, msgspec.msgpack.encode(Reject(*content, self.received)), key)


class Counters(msgspec.Struct, array_like=True):
    """The running totals of one partition of a processor, or of one crawler."""

    part: str  # "hosts", "users" or "crawl"
    instance: str
    time: float
    counts: dict[str, float]

    def message(self) -> Message:
        return Message(COUNTERS, msgspec.msgpack.encode(self), f"{self.part}:{self.instance}".encode())
