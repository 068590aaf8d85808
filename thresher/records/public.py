"""The records that anyone may write, in files or on `inbox`: page, post, follow and delete."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from thresher.errors import BadRecord
from thresher.records.fields import LAST_SECOND, MAX_ID_LENGTH, are_plain, exact_id, unix_time

T = TypeVar("T")

MAX_POST_LENGTH = 100_000
MAX_CONTAINERS = 1_000_000  # objects and arrays in one record; each takes far more memory than its text
MAX_NOTE_LENGTH = 2048  # of a post's source, handle and URL, and of each of its links
MAX_POST_LINKS = 20
_MAX_COUNT = 2**40


class Page(msgspec.Struct, omit_defaults=True, gc=False):
    url: str
    html: str | None = None
    text: str | None = None
    time: float | None = None
    status: int | None = None
    title: str | None = None
    lang: str | None = None
    links: list[str] | None = None
    canonical: str | None = None
    published: str | None = None


_Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
_Note = Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)]
_Time = Annotated[float, Meta(ge=0, lt=LAST_SECOND)]
_Count = Annotated[int, Meta(ge=0, le=_MAX_COUNT)]
_Link = Annotated[str, Meta(min_length=1, max_length=MAX_NOTE_LENGTH)]


class Author(msgspec.Struct, omit_defaults=True, gc=False):
    """What the service said of an account when it gave the post."""

    created: _Time | None = None
    followers: _Count | None = None
    following: _Count | None = None
    posts: _Count | None = None
    bot: bool | None = None  # the account says that it is automated


class Post(msgspec.Struct, omit_defaults=True, gc=False):
    id: _Id
    user: _Id
    text: Annotated[str, Meta(max_length=MAX_POST_LENGTH)] = ""
    time: _Time | None = None
    source: _Note | None = None
    handle: _Note | None = None
    url: _Note | None = None
    repost_of: _Id | None = None
    author: Author | None = None
    # Expanded links and link cards that are not in the text.
    links: Annotated[list[_Link], Meta(max_length=MAX_POST_LINKS)] | None = None
    unlisted: bool = False  # the author asks not to be indexed
    addressee: _Id | None = None  # another user whose post it answers, where the text does not name them


class Follow(msgspec.Struct, gc=False):
    user: str
    follows: str


class Delete(msgspec.Struct, gc=False):
    user: str
    deletes: str


PublicRecord = Page | Post | Follow | Delete
AnyId = str | int | float


class _Fields(msgspec.Struct, gc=False):
    """The fields of all four records, as loosely as they may be written."""

    user: AnyId | None = None
    text: str | None = None
    time: float | str | None = None
    url: str | None = None
    id: Any = None  # in a record of another kind, these are unknown fields and may hold anything
    source: Any = None
    handle: Any = None
    repost_of: Any = None
    follows: Any = None
    deletes: Any = None
    html: Any = None
    status: Any = None
    title: Any = None
    lang: Any = None
    links: Any = None
    author: Any = None
    unlisted: Any = None
    addressee: Any = None
    canonical: Any = None
    published: Any = None


_FIELDS, _POSTS = msgspec.json.Decoder(_Fields), msgspec.json.Decoder(Post)
_UNKNOWN_AUTHOR = Author()
_MENDABLE = re.compile(rb"\\u[dD][89a-fA-F]|:\s*NaN")
_STATUS = re.compile(r"([0-9]{3})(?:\.0+)?")  # a column of numbers with gaps is often saved as floats


def iso_time(seconds: float) -> str:
    """Unix seconds as thresher writes them.

    >>> iso_time(86400.25)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def decode_public(data: bytes, zone: tzinfo = UTC) -> PublicRecord:
    """The record in one JSON object, with its time as Unix seconds. Raises BadRecord with the cause.

    >>> decode_public(b'{"id": 7, "user": "ann", "text": "Hello", "time": "1970-01-02T00:00:00Z"}').time
    86400.0
    """
    fields: _Fields = decode_json(data, _FIELDS)
    if fields.user is not None and (fields.id is None or not (fields.text or fields.repost_of)):
        if fields.follows is not None:
            return Follow(exact_id(fields.user), _checked_id(fields.follows, "follows"))
        if fields.deletes is not None:
            return Delete(exact_id(fields.user), _checked_id(fields.deletes, "deletes"))
    time = unix_time(fields.time, zone)
    if fields.user is None or (fields.id is None and fields.url and fields.html):
        return _page(fields, time)
    id = None if fields.id is None else _checked_id(fields.id, "id")
    original = None if fields.repost_of in (None, "") else _checked_id(fields.repost_of, "repost_of")
    source = _checked_text(fields.source, "source")
    handle = _checked_text(fields.handle, "handle")
    author = read_author(fields.author, zone)
    links = fields.links if isinstance(fields.links, list) else None
    unlisted = bool(_flag(fields.unlisted))
    post = make_post(id, fields.user, fields.text, time, source, handle, fields.url, original, author, links, unlisted)
    post.addressee = None if fields.addressee in (None, "") else _checked_id(fields.addressee, "addressee")
    return post


def decode_posts(lines: bytes) -> list[Post] | None:
    """What `decode_public` gives for each line, several times as fast; or None unless all are flawless posts."""
    try:
        posts = _POSTS.decode_lines(lines)
    except (ValueError, RecursionError):
        return None
    ids = [post.id + post.user + (post.repost_of or "") for post in posts if post.text or post.repost_of]
    return posts if len(ids) == len(posts) and (are_plain(ids) or all(map(_has_exact_ids, posts))) else None


def _has_exact_ids(post: Post) -> bool:
    try:
        return all(id == exact_id(id) for id in (post.id, post.user, post.repost_of) if id)
    except BadRecord:
        return False


def make_post(
    id: AnyId | None,
    user: AnyId | None,
    text: str | None,
    time: float | None = None,
    source: str | None = None,
    handle: str | None = None,
    url: str | None = None,
    repost_of: AnyId | None = None,
    author: Author | None = None,
    links: Iterable[object] | None = None,
    unlisted: bool = False,
) -> Post:
    """A post from any source, held to the rules of a public record. Of `links`, the first usable ones are kept."""
    if id is None or user is None or (text is None and not repost_of):
        raise BadRecord(f"a post needs {'an id' if id is None else 'a user' if user is None else 'text'}")
    if text and len(text) > MAX_POST_LENGTH:
        raise BadRecord(f"the text is over {MAX_POST_LENGTH:,} characters long")
    if len(source or "") > MAX_NOTE_LENGTH or len(handle or "") > MAX_NOTE_LENGTH or len(url or "") > MAX_NOTE_LENGTH:
        raise BadRecord(f"the source, handle or url is over {MAX_NOTE_LENGTH:,} characters long")
    original = exact_id(repost_of) if repost_of else None
    kept_links = _usable_links(links) if links else None
    return Post(
        exact_id(id), exact_id(user), text or "", time, source, handle, url, original, author, kept_links, unlisted
    )


def _usable_links(links: Iterable[object]) -> list[str] | None:
    usable = [link for link in links if isinstance(link, str) and 0 < len(link) <= MAX_NOTE_LENGTH]
    return usable[:MAX_POST_LINKS] or None


def make_author(
    created: object = None,
    followers: object = None,
    following: object = None,
    posts: object = None,
    bot: object = None,
    zone: tzinfo = UTC,
) -> Author | None:
    """An author from any source, or None if nothing is known. A value that cannot be read is missing.

    >>> make_author("1970-01-02T00:00:00Z", "12", -1, 3.0, "true")
    Author(created=86400.0, followers=12, following=None, posts=3, bot=True)
    """
    author = Author(_moment(created, zone), _count(followers), _count(following), _count(posts), _flag(bot))
    return None if author == _UNKNOWN_AUTHOR else author


def read_author(fields: object, zone: tzinfo = UTC) -> Author | None:
    """The `author` of a post record. Files often hold a name under that key, which says nothing here."""
    if not isinstance(fields, Mapping):
        return None
    return make_author(**{name: fields.get(name) for name in Author.__struct_fields__}, zone=zone)


def _moment(value: object, zone: tzinfo) -> float | None:
    if value is None or (type(value) is float and 0 <= value < LAST_SECOND):
        return value
    if isinstance(value, bool) or not isinstance(value, (str, float, int, datetime)):
        return None
    try:
        return unix_time(value, zone)
    except BadRecord:
        return None


def _count(value: object) -> int | None:
    if value is None or (type(value) is int and 0 <= value <= _MAX_COUNT):
        return value
    try:
        return msgspec.convert(value, _Count, strict=False)
    except msgspec.ValidationError:
        return None


def _flag(value: object) -> bool | None:
    if value is None or type(value) is bool:
        return value
    try:
        return msgspec.convert(value, bool, strict=False)
    except msgspec.ValidationError:
        return None


def _page(fields: _Fields, time: float | None) -> Page:
    if fields.url is None:
        raise BadRecord("a record needs a user, or a url if it is a page")
    if fields.html is None and fields.text is None:
        raise BadRecord("a page needs html or text")
    status = int(code[1]) if (code := _STATUS.fullmatch(str(fields.status))) else None
    given = msgspec.structs.asdict(fields) | {"time": time, "status": status}
    for name in ("canonical", "published"):  # other tools hold a flag under these names
        if not isinstance(given[name], str):
            del given[name]
    return convert(given, Page)


def _checked_id(value: Any, field: str) -> str:
    if type(value) not in (str, int, float):
        raise BadRecord(f"{field} must be one id")
    return exact_id(value)


def _checked_text(value: Any, field: str) -> str | None:
    if value is None or type(value) is str:
        return value
    raise BadRecord(f"{field} must be text")


def convert(value: Any, kind: type[T]) -> T:
    """Decoded JSON as a struct, or BadRecord."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise BadRecord(str(error)) from None


def decode_json(data: bytes, decoder: "msgspec.json.Decoder[Any]") -> Any:
    """Decode, or raise BadRecord.

    Half a surrogate pair, left where a text was cut inside an emoji, becomes `?`. NaN, as pandas writes a gap, is null.
    """
    if len(data) > 2 * MAX_CONTAINERS and data.count(b"{") + data.count(b"[") > MAX_CONTAINERS:
        raise BadRecord(f"the record has over {MAX_CONTAINERS:,} braces and brackets")
    try:
        try:
            return decoder.decode(data)
        except msgspec.DecodeError as error:
            if isinstance(error, msgspec.ValidationError) or not _MENDABLE.search(data):
                raise
            mended = json.loads(data, parse_constant=lambda _: None)
            return decoder.decode(json.dumps(mended, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise BadRecord("the JSON is nested too deeply") from None
    except ValueError as error:
        raise BadRecord(str(error)) from None
