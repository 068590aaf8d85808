"""Turns the changes of a partition's trend state into records of the `trends` topic."""

import time

import msgspec

from thresher.records.topics import TRENDS, Message
from thresher.records.trends import FORMAT, MANIFEST, TABLES, Manifest, record_key
from thresher.records.verdicts import Kind
from thresher.trending import clock
from thresher.trending.segments import describe
from thresher.trending.state import TrendState

_OPEN_PART_BYTES = 32 << 10
_MAX_OPEN_PARTS = 48
_pack = msgspec.msgpack.Encoder().encode


class TrendPublisher:
    """The open segment is published in small parts, so that a live feed resends little of it."""

    def __init__(self, kind: Kind, partition: int) -> None:
        self._kind = kind
        self._partition = partition
        # The open parts that the topic holds. After a start, it may hold any of them.
        self._published = {f"{table}.open{number}": b"" for table in TABLES for number in range(_MAX_OPEN_PARTS)}

    def messages(self, state: TrendState, *, with_rewrites: bool) -> list[Message]:
        """New segments, the manifest, then the removals. So a reader never has a manifest without its segments."""
        open_parts = {}
        open_segments = []
        for table, rows in state.open_segment().items():
            part_bytes = max(_OPEN_PART_BYTES, rows.size // _MAX_OPEN_PARTS + 1)
            for number, part in enumerate(rows.split(part_bytes)):
                name = f"{table}.open{number}"
                open_parts[name] = part.to_bytes()
                open_segments.append(describe(name, table, part))
        manifest = Manifest(
            format=FORMAT,
            segments=state.segments.listed(*TABLES) + open_segments,
            buckets=state.metadata.buckets,
            boundary_stamps=clock.boundary_stamps(state.stamps(), time.time()),
            untimed=state.metadata.untimed,
        )
        values = dict(state.segments.take_unpublished(with_rewrites=with_rewrites))
        values |= self._changed_parts(open_parts)
        values[MANIFEST] = _pack(manifest)
        removals_last = sorted(values, key=lambda name: values[name] is None)
        return [self._message(name, values[name]) for name in removals_last]

    def _changed_parts(self, parts: dict[str, bytes]) -> dict[str, bytes | None]:
        before = self._published
        self._published = parts
        return {name: parts.get(name) for name in before | parts if before.get(name) != parts.get(name)}

    def _message(self, name: str, value: bytes | None) -> Message:
        return Message(TRENDS, value, record_key(self._kind, self._partition, name), self._partition)
