"""An archive's changes as records of the `trends` topic."""

import msgspec

from thresher.records.topics import TRENDS, Message
from thresher.records.trends import FORMAT, MANIFEST, TABLES, Manifest, record_key
from thresher.records.verdicts import Kind
from thresher.trending import clock
from thresher.trending.archive import Archive
from thresher.trending.segments import describe

_OPEN_PART_BYTES, _MOST_OPEN_PARTS = 32 << 10, 48
_pack = msgspec.msgpack.Encoder().encode


class TrendPublisher:
    """The open run goes out in small parts, so that a live feed sends little but what is new."""

    def __init__(self, kind: Kind, partition: int) -> None:
        self._kind, self._partition = kind, partition
        self._sent: dict[str, bytes] | None = None  # the open parts in the topic; unknown after a start

    def messages(self, archive: Archive) -> list[Message]:
        """New pieces, the manifest, and then the removals: whichever manifest a reader has, its pieces are there."""
        parts, pieces = {}, []
        for table, rows in archive.open_run().items():
            for number, part in enumerate(rows.cut(max(_OPEN_PART_BYTES, rows.size // _MOST_OPEN_PARTS + 1))):
                pieces.append(describe(f"{table}.open{number}", table, part))
                parts[pieces[-1].name] = part.to_bytes()
        pieces, head = archive.shelf.pieces(*TABLES) + pieces, archive.head
        manifest = Manifest(FORMAT, pieces, head.buckets, clock.fringe(archive.stamps()), head.untimed)
        values = dict(archive.shelf.news()) | self._open_news(parts) | {MANIFEST: _pack(manifest)}
        return [
            Message(TRENDS, value, record_key(self._kind, self._partition, name), self._partition)
            for name, value in sorted(values.items(), key=lambda item: item[1] is None)
        ]

    def _open_news(self, parts: dict[str, bytes]) -> dict[str, bytes | None]:
        sent, self._sent = self._sent, parts
        if sent is None:
            sent = {f"{table}.open{number}": b"" for table in TABLES for number in range(_MOST_OPEN_PARTS)}
        return {name: parts.get(name) for name in sent | parts if sent.get(name) != parts.get(name)}
