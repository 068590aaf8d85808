"""What stays of `pages` and `posts` once their state is in the changelog: the pages, posts and follows themselves,
until they expire or are erased. Control records have done their work by then, and go with the ids that they hold.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from thresher.log import Erasure, Record
from thresher.records.posts import DECODER, Follows, Posts, wording_of
from thresher.records.public import Follow, Post
from thresher.settings import Settings
from thresher.state.erasures import (
    post_id_subject,
    post_subject,
    repository_subject,
    subject_of,
    version_subject,
    wording_subject,
)
from thresher.text.durations import DAY
from thresher.text.urls import host_of

_ABSENT = msgspec.Raw()


class _PageUrl(msgspec.Struct, tag="page", array_like=True, gc=False):
    url: str


class _PostIds(msgspec.Struct, gc=False):
    id: str
    user: str
    repost_of: str | None = None
    text: msgspec.Raw = _ABSENT
    links: msgspec.Raw = _ABSENT


class _PostsOutline(Posts, tag="posts"):
    """With the text left undecoded."""

    posts: list[_PostIds]  # type: ignore[assignment]


_PAGE_URL = msgspec.msgpack.Decoder(_PageUrl)
_OUTLINE = msgspec.msgpack.Decoder(_PostsOutline | Follows)


def posts_expire_before(settings: Settings, now: float) -> float:
    """A live post that was received by this time has expired. It is 0 if posts are kept for ever."""
    return now - settings.post_retention_days * DAY if settings.post_retention_days else 0


def page_erasure(before: Mapping[int, int], expire_before: float) -> Erasure:
    """`before` gives, for each forgotten host and erased URL, the offset before which its pages go."""

    def subjects_in(record: Record) -> list[int]:
        page = _decoded(_PAGE_URL, record)
        return [subject_of(host_of(page.url)), subject_of(page.url)] if page else []

    def edit(record: Record) -> Record | None:
        subjects = subjects_in(record)
        stays = subjects and record.time > expire_before and not _is_erased(subjects, record, before)
        return record if stays else None

    return Erasure(edit, subjects_in, before.keys(), expire_before)


def post_erasure(before: Mapping[int, int], expire_before: float) -> Erasure:
    """`before` gives, for each forgotten user and deleted post, the offset before which its records go.

    A repost of an erased post stays, without the text and the links that it copied.
    """

    def edit(record: Record) -> Record | None:
        outline = _decoded(_OUTLINE, record)
        if not outline or (outline.received and outline.received <= expire_before):
            return None
        if not before or not _is_erased(_bearing_on(outline), record, before):
            return record
        pack = _decoded(DECODER, record)
        items = _items(pack)
        items[:] = [item for item in items if not _is_erased(_erasers_of(item, pack), record, before)]
        for item in items:
            if _is_erased(_originals_of(item), record, before) and not _is_spared(item, before):
                item.text = ""
                item.links = None
        return msgspec.structs.replace(record, value=msgspec.msgpack.encode(pack)) if items else None

    return Erasure(edit, lambda record: _subjects_in_pack(_decoded(_OUTLINE, record)), before.keys(), expire_before)


def _decoded(decoder: msgspec.msgpack.Decoder[Any], record: Record) -> Any:
    """None for a record of another type."""
    try:
        return decoder.decode(record.value or b"")
    except (msgspec.MsgspecError, UnicodeError):
        return None


def _is_erased(subjects: Iterable[int], record: Record, before: Mapping[int, int]) -> bool:
    return any(record.offset < before[subject] for subject in before.keys() & subjects)


def _is_spared(repost: Post, before: Mapping[int, int]) -> bool:
    """Whether the last that befell its original is an edit, and it has the text of that edit."""
    wording = wording_of(repost.text, repost.links)
    originals = before.keys() & _originals_of(repost)
    return all(before.get(wording_subject(original, wording)) == before[original] for original in originals)


def _items(pack: Posts | Follows) -> list[Any]:
    return pack.posts if isinstance(pack, Posts) else pack.follows


def _subjects_in_pack(pack: Posts | Follows | None) -> Iterator[int]:
    for item in _items(pack) if pack else ():
        yield from _subjects_of(item)
        yield from _originals_of(item)


def _bearing_on(pack: Posts | Follows) -> Iterator[int]:
    for item in _items(pack):
        yield from _erasers_of(item, pack)
        yield from _originals_of(item)


def _erasers_of(item: Any, pack: Posts | Follows) -> tuple[int, ...]:
    """A version needs no index: it is known to be outdated as it is processed, before any erasure has passed it."""
    if isinstance(pack, Follows):
        return _subjects_of(item)
    return *_subjects_of(item), version_subject(item.user, item.id, pack.version)


def _originals_of(item: Post | _PostIds | Follow) -> tuple[int, ...]:
    """What takes the copied text and links from a repost."""
    if isinstance(item, Follow) or not item.repost_of or not (item.text or item.links):
        return ()
    if item.repost_of.startswith("at://"):
        _, _, did, *_ = item.repost_of.split("/")
        return post_id_subject(item.repost_of), repository_subject(did)
    return (post_id_subject(item.repost_of),)


def _subjects_of(item: Post | _PostIds | Follow) -> tuple[int, int]:
    if isinstance(item, Follow):
        return subject_of(item.user), subject_of(item.follows)
    return subject_of(item.user), post_subject(item.user, item.id)
