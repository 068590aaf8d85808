"""Reading our own records back from a topic that other producers can write to as well."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from thresher.log import Log, Positions, Record
from thresher.records.topics import Topic

Decode = Callable[[bytes], Any]
Place = tuple[int, int]  # a partition and an offset


def decoded(records: Iterable[Record], decode: Decode) -> Iterator[tuple[int, Any]]:
    """Each record's offset and content. Those of other kinds, or that a processor set aside as bad, are passed over."""
    for record in records:
        with suppress(msgspec.MsgspecError, UnicodeError):
            yield record.offset, decode(record.value or b"")


def read_decoded(log: Log, topic: Topic, decode: Decode, ends: Positions) -> Iterator[tuple[Place, Any]]:
    """The same for the history of pages or posts, up to `ends`."""
    for batch in log.history(topic, ends):
        for offset, content in decoded(batch.records, decode):
            yield (batch.partition, offset), content
