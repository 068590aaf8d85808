"""Tables of posts, follows, deletions or pages. The header tells which, by the names that common exports use."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from thresher.errors import BadCall, BadRecord
from thresher.files.cells import ID, lenient, times
from thresher.files.headers import normalised
from thresher.files.tables import Column, NoSuchTable, TableReader
from thresher.ingest.formats import NotPublic
from thresher.ingest.spellings import Spellings
from thresher.records.public import MAX_NOTE_LENGTH, MAX_POST_LENGTH, Delete, Follow, Page, Post, make_author, make_post
from thresher.records.reports import Reject
from thresher.stream.router import Routable

_HANDLES = ("screen_name", "user_screen_name", "username", "author_username", "acct", "author_handle")
_USERS = ("user_id_str", "user_id", "author_id", "account_id", "did", "user", "author", "account", "handle", *_HANDLES)
_IDS = ("id_str", "tweet_id", "post_id", "status_id", "id")
_TEXTS = ("full_text", "text", "tweet_text", "content", "raw_content", "tweet", "body", "message", "post")
_TIMES = ("created_at", "timestamp", "datetime", "tweet_time", "time", "date", "created", "posted_at", "published")
_ORIGINALS = ("retweeted_status_id", "referenced_tweets_retweeted_id", "retweet_id", "retweet_tweetid", "retweet_of")
_FOLLOWERS = ("follower", "follower_id", "source_id", "source", *_USERS)
_FOLLOWED = ("followee", "followee_id", "followed", "followed_id", "friend_id", "target_id", "target")
_OWNERS = ("", "author_", "user_", "account_", "author_public_metrics_")
_HANDLE_COLUMN = re.compile(r"(?:screenname|username|handle|acct)$")
_LINK = re.compile(r"""https?://(?:[^\s,;|"'\]]|[,;|'](?![\s,\]]|https?://|$))+""")
_THOUSANDS_MARK = re.compile(r"[,.'\s](?=\d{3}(?!\d))")
_PLAIN_FIELDS = 8  # the first of a post's columns, which go into the record as they are

Columns = Mapping[str, str] | Sequence[str]  # the column of each field, or the fields of a table with no header


class _Shape(NamedTuple):
    columns: list[Column]
    make: Callable[..., Routable]  # from a row's number and its values


def _shapes(zone: tzinfo) -> dict[str, _Shape]:
    user = Column("user", ID, _USERS)
    time = Column("time", times(zone), _TIMES, required=False)
    count = partial(_THOUSANDS_MARK.sub, "")
    post = [
        Column("id", ID, _IDS, required=False),
        user,
        Column("text", str, _TEXTS, blanks=True),
        time,
        Column("source", str, ("client", "tweet_client_name"), required=False),
        Column("handle", str, _HANDLES, required=False),
        Column("url", str, ("permalink", "tweet_url"), required=False),
        Column("repost_of", ID, _ORIGINALS, required=False),
        Column("links", str, ("expanded_urls", "expanded_url", "urls", "outlinks"), required=False),
        Column("unlisted", str.lower, required=False),
        Column("visibility", str.lower, required=False),
        Column("author_created", lenient(times(zone)), _of_author("created_at", "created", bare=False), required=False),
        Column("followers", count, _of_author("followers_count", "followers"), required=False),
        Column("following", count, _of_author("following_count", "friends_count", "following"), required=False),
        Column("author_posts", count, _of_author("statuses_count", "tweet_count"), required=False),
        Column("author_bot", str.lower, ("account_bot",), required=False),  # a bare `bot` is often a data set's label
    ]
    follow = [Column("user", ID, _FOLLOWERS), Column("follows", ID, _FOLLOWED)]
    page = [Column("url"), Column("html", required=False), Column("text", required=False), time]
    page += [Column("title", required=False), Column("lang", required=False)]
    return {
        "posts": _Shape(post, _post),
        "follows": _Shape(follow, lambda _, *values: Follow(*values)),
        "deletions": _Shape([user, Column("deletes", ID)], lambda _, *values: Delete(*values)),
        "pages": _Shape([Column("text", blanks=True) if c.name == "text" else c for c in page], _page),
        "pages as HTML": _Shape([Column("html", blanks=True) if c.name == "html" else c for c in page], _page),
    }


def _of_author(*names: str, bare: bool = True) -> tuple[str, ...]:
    return tuple(owner + name for name in names for owner in _OWNERS if owner or bare)


class TableFile:
    """`description` says how the table is read. Raises NoSuchTable if its header is not one that we know."""

    def __init__(self, name: str, blocks: Iterable[bytes], zone: tzinfo, given: Columns, spellings: Spellings) -> None:
        blocks = iter(blocks)
        given = given or {}
        first = next(blocks, b"")
        kind, shape = _recognise(name, first, zone, given)
        header = () if isinstance(given, Mapping) else given
        self._name = name
        self._make = shape.make
        self._table = TableReader(name, itertools.chain([first], blocks), shape.columns, header=header)
        found = zip(_shapes(zone)[kind].columns, self._table.places, strict=True)
        names = ", ".join(f"{column.name}={self._table.header[at]}" for column, at in found if at is not None)
        self.description = f"a table of {kind} ({names})"
        self._has_plain_posts = kind == "posts" and set(self._table.places[_PLAIN_FIELDS:]) == {None}
        self.private = 0  # how many posts were left out
        self._spellings = spellings
        self._user_columns = {
            number: self._table.header[at]
            for number, (column, at) in enumerate(zip(_shapes(zone)[kind].columns, self._table.places, strict=True))
            if column.name in ("user", "follows") and at is not None
        }

    def batches(self) -> Iterator[list[Routable]]:
        rejects: list[Routable] = []

        def set_aside(line: int, cause: str, text: str) -> None:
            rejects.append(Reject(f"{self._name}:{line}", cause, text.encode(errors="surrogateescape")))

        rows = 0
        for parts in self._table.parts(set_aside):
            records: list[Routable] = []
            for lines, columns in parts:
                self._unify_handles(columns)
                if self._has_plain_posts and _are_whole_posts(columns):
                    records += map(Post, *columns[:_PLAIN_FIELDS])
                else:
                    for number, (line, *values) in enumerate(zip(lines, *columns, strict=True), rows):
                        try:
                            records.append(self._make(number, *values))
                        except NotPublic:
                            self.private += 1
                        except BadRecord as error:
                            set_aside(line, str(error), repr(tuple(values)))
                rows += len(lines)
            yield records + rejects
            rejects.clear()

    def _unify_handles(self, columns: list[list[Any]]) -> None:
        """A user is a handle if the column's name says so, or an `@` before it. Any other id is left exact."""
        for number, name in self._user_columns.items():
            users = columns[number]
            if _HANDLE_COLUMN.search(normalised(name)):
                columns[number] = list(map(self._spellings.id_of, users))
            elif "@" in "".join(users):
                columns[number] = [self._spellings.id_of(user) if user[0] == "@" else user for user in users]


def _recognise(name: str, first: bytes, zone: tzinfo, given: Columns) -> tuple[str, _Shape]:
    fields = {field for field in given if field}
    shapes = {kind: shape for kind, shape in _shapes(zone).items() if fields <= {c.name for c in shape.columns}}
    if not shapes:
        known = ", ".join(column.name for column in _shapes(zone)["posts"].columns)
        raise BadCall(f"--columns: no record has the fields {', '.join(sorted(fields))}; those of a post are {known}")
    errors = []
    for kind, shape in shapes.items():
        if isinstance(given, Mapping):
            shape = shape._replace(columns=[_renamed(column, given) for column in shape.columns])
        elif any(column.required and column.name not in fields for column in shape.columns):
            errors.append("--columns: a post needs a user and a text, and a follow a user and follows")
            continue
        try:
            TableReader(name, [first], shape.columns, header=() if isinstance(given, Mapping) else given)
        except NoSuchTable as error:
            errors.append(str(error))
        else:
            return kind, shape
    hint = ". If it is a table, say which column is which: --columns user=NAME,text=NAME"
    raise NoSuchTable(errors[0] + (hint if "no header" in errors[0] else ""))


def _renamed(column: Column, given: Mapping[str, str]) -> Column:
    """A column that was named must be there, under that name. No other field takes it by one of its own names."""
    if column.name in given:
        return Column(given[column.name], column.parse, blanks=column.blanks or not column.required)
    taken = {name.casefold() for name in given.values()}
    free = tuple(name for name in column.names if name not in taken) or ("?",)
    return column._replace(name=column.name if column.name in free else free[0], aliases=free)


def _post(number: int, id: str | None, user: str, text: str | None, time: float | None, *rest: Any) -> Routable:
    """A post with no id is known by its place among the rows and by what it says."""
    source, handle, url, original, links, unlisted, visibility, *author = rest
    if visibility in ("private", "direct"):
        raise NotPublic
    return make_post(
        id or f"row{number}-{xxh3_64_hexdigest(f'{time} {text}'.encode())}",
        *(user, text, time, source, handle, url, original),
        author=make_author(*author),
        links=_LINK.findall(links) if links else None,
        unlisted=unlisted in ("true", "yes", "1", "1.0") or visibility == "unlisted",
    )


def _are_whole_posts(columns: list[list[Any]]) -> bool:
    """Whether `_post` would change and refuse nothing. The table has already checked ids and times."""
    ids, _users, texts, _times, sources, handles, urls, _originals = columns[:_PLAIN_FIELDS]
    notes = filter(None, itertools.chain(*filter(any, (sources, handles, urls))))
    fit = all(ids) and all(texts) and max(map(len, texts)) <= MAX_POST_LENGTH
    return fit and max(map(len, notes), default=0) <= MAX_NOTE_LENGTH


def _page(_: int, url: str, html: str | None, text: str | None, time: float | None, *rest: Any) -> Routable:
    from thresher.text.page import parse_page

    return parse_page(Page(url, html, text, time, None, *rest))
