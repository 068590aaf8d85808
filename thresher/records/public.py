"""The records that anyone may write, in files or on `inbox`: page, post, follow and delete."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from thresher.errors import BadRecord


class Page(msgspec.Struct, omit_defaults=True, gc=False):
    url: str
    html: str | None = None
    text: str | None = None
    time: float | None = None
    status: int | None = None
    title: str | None = None
    lang: str | None = None
    links: list[str] | None = None


class Post(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    user: str
    text: str = ""
    time: float | None = None
    source: str | None = None
    handle: str | None = None
    url: str | None = None
    repost_of: str | None = None


class Follow(msgspec.Struct, gc=False):
    user: str
    follows: str


class Delete(msgspec.Struct, gc=False):
    user: str
    deletes: str


PublicRecord = Page | Post | Follow | Delete


def iso_time(seconds: float) -> str:
    """Unix seconds as thresher writes them.

    >>> iso_time(86400.25)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def decode_public(data: bytes) -> PublicRecord:
    """The record in one JSON object, with its time as Unix seconds. Raises BadRecord with the cause."""
    try:
        fields: dict[str, Any] = msgspec.json.decode(data, type=dict[str, Any])
        if isinstance(fields.get("time"), str):
            fields["time"] = datetime.fromisoformat(fields["time"]).timestamp()
        kind: type[PublicRecord] = (
            Follow if "follows" in fields else Delete if "deletes" in fields else Post if "user" in fields else Page
        )
        return msgspec.convert(fields, kind)
    except (msgspec.MsgspecError, ValueError) as error:
        raise BadRecord(str(error)) from error
