"""A page as it is exported, and the causes for which one is left out."""

import hashlib
from enum import StrEnum
from typing import Literal

import msgspec

Change = Literal["new", "changed", "gone"]
TextKind = Literal["main", "all"]

_ID_DIGITS = 32


def id_of(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:_ID_DIGITS]


class PageRecord(msgspec.Struct, omit_defaults=True, gc=False):
    """A public page record with further fields, so `thresher ingest` reads it back."""

    url: str
    text: str
    time: str | None = None
    status: int | None = None
    title: str | None = None
    lang: str | None = None
    links: list[str] | None = None
    id: str | None = None
    digest: str | None = None
    score: float | None = None
    quality: float | None = None
    canonical: str | None = None
    published: str | None = None
    change: Change | None = None  # only with `since`


class Cause(StrEnum):
    """Each value is a noun for the summary. `NonContent` has further ones."""

    SPAM = "spam page"
    OTHER_LABEL = "otherwise labelled page"
    BLOCKED = "blocked page"
    GONE = "removed page"
    MOVED = "moved page"
    ERROR = "error page"
    OPTED_OUT = "opted-out page"
    NOT_CANONICAL = "non-canonical URL"
    DUPLICATE = "duplicate"
