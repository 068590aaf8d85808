"""A segment is one row of the embedded log: consecutive records of one topic, compressed together.

Offsets are stored counting back from the segment's end, so that it can be packed before its place is known.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from thresher.files.zstd import zstd
from thresher.log import BATCH_RECORDS, Record
from thresher.records.topics import Message

Item = TypeVar("Item", Message, Record)

SEGMENT_BYTES = 1 << 20
_ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_decode = msgspec.msgpack.Decoder(list[Record]).decode


def split(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Into the contents of segments."""
    content: list[Item] = []
    size = 0
    for item in items:
        content.append(item)
        size += len(item.value or b"")
        if size >= SEGMENT_BYTES or len(content) == BATCH_RECORDS:
            yield content
            content = []
            size = 0
    if content:
        yield content


def pack_messages(messages: Sequence[Message]) -> bytes:
    count = len(messages)
    return _compress([(count - at, message.key, message.value) for at, message in enumerate(messages)])


def pack_records(records: Sequence[Record], end: int) -> bytes:
    """Each keeps the time at which it was first written."""
    return _compress([(end - record.offset, record.key, record.value, record.time) for record in records])


def _compress(rows: Sequence[tuple[object, ...]]) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(rows), options=_ZSTD_OPTIONS)


def unpack(packed: bytes, end: int, time: float) -> list[Record]:
    records = _decode(zstd.decompress(packed))
    for record in records:
        record.offset = end - record.offset
        record.time = record.time or time
    return records


def unpacked_size(packed: bytes) -> int:
    return zstd.get_frame_info(packed).decompressed_size or 0
