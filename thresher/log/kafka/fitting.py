"""What becomes of a message that is larger than the broker takes."""

from collections.abc import Iterator

import msgspec

from thresher.errors import ThresherError
from thresher.records.control import Close
from thresher.records.pages import ParsedPage
from thresher.records.posts import Deletes, Follows, Posts
from thresher.records.reports import Reject
from thresher.records.topics import PAGES, POSTS, Message

_pack = msgspec.msgpack.encode
_unpack = msgspec.msgpack.Decoder(ParsedPage | Posts | Follows | Deletes | Close).decode


def fitted(message: Message, limit: int) -> Iterator[Message]:
    """A page is cut and flagged, a pack is split, and a single post that is too large is set aside."""
    value = message.value or b""
    if len(value) <= limit:
        yield message
        return
    cause = f"a record of {len(value):,} bytes is more than {message.topic.name} takes (max.message.bytes)"
    if message.topic not in (PAGES, POSTS):
        raise ThresherError(f"{cause}; `thresher topics --apply` raises the limit")
    record = _unpack(value)
    if parts := _cut(record) if isinstance(record, ParsedPage) else _halves(record):
        for part in parts:
            yield from fitted(msgspec.structs.replace(message, value=_pack(part)), limit)
    else:
        yield Reject(message.topic.name, cause, value[: limit // 2]).message()


def _cut(page: ParsedPage) -> list[msgspec.Struct]:
    """The page without its outline and listings, or else without the last quarter of its largest part."""
    if page.outline or page.listings:
        return [msgspec.structs.replace(page, outline="", listings=[])]
    name = max(("text", "links", "unvouched"), key=lambda name: len(_pack(getattr(page, name))))
    part = getattr(page, name)
    return [msgspec.structs.replace(page, cut=True, **{name: part[: len(part) * 3 // 4]})] if part else []


def _halves(pack: msgspec.Struct) -> list[msgspec.Struct]:
    name = pack.__struct_fields__[0]
    items = getattr(pack, name)
    middle = len(items) // 2
    halves = (items[:middle], items[middle:]) if middle else ()
    return [msgspec.structs.replace(pack, **{name: half}) for half in halves]
