"""What a table holds: posts, follows, deletions or pages. The header tells, by the names that common exports use."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from thresher.errors import BadCall
from thresher.files.cells import ID, CellKind, lenient, times
from thresher.files.counts import COUNT
from thresher.files.headers import all_places, normalised
from thresher.files.tables import Column, NoSuchTable, TableReader
from thresher.ingest.formats import NotPublic
from thresher.records.public import Delete, Follow, Page, make_author, make_post
from thresher.stream.router import Routable

logger = logging.getLogger(__name__)

_HANDLES = ("screen_name", "user_screen_name", "username", "author_username", "acct", "author_handle")
_USERS = ("user_id_str", "user_id", "author_id", "account_id", "did", "user", "author", "account", "handle", *_HANDLES)
_IDS = ("id_str", "tweet_id", "post_id", "status_id", "id", "comment_id")
_TEXTS = ("full_text", "text", "tweet_text", "content", "raw_content", "tweet", "body", "message", "post")
_TIME_NAMES = "created_at timestamp datetime tweet_time time date created posted_at published published_at created_time"
_TIMES = tuple(name + zone for zone in ("", "_utc", " (utc)") for name in _TIME_NAMES.split())
_ORIGINALS = ("retweeted_status_id", "referenced_tweets_retweeted_id", "retweet_id", "retweet_tweetid", "retweet_of")
NO_ORIGINAL = {"0", "-1", "-", "FALSE", "False", "false"}  # what some exports write for a post that is no repost
_PUBLIC = (None, "public", "everyone", "visible")  # any other visibility but these may be private
_UNLISTED = ("unlisted", "local", "home")
_NO = (None, "false", "f", "no", "n", "0", "0.0", "-", "falsch", "faux", "falso")  # any other word may mean yes
_PERMALINKS = ("permalink", "tweet_url")
_SOURCES = ("source_id", "source")
_FOLLOWERS = ("follower", "follower_id", *_SOURCES, *_USERS)
_FOLLOWED = ("followee", "followee_id", "followed", "followed_id", "following_id", "friend_id", "target_id", "target")
_OWNERS = ("", "author_", "user_", "account_", "author_public_metrics_")
_FIELDS_OF_ARTICLES = {"id", "user", "text", "time", "source", "url", "links"}  # among those of a post
_LINK = re.compile(r"""https?://(?:[^\s,;|"'\]]|[,;|'](?![\s,\]]|https?://|$))+""")

Columns = Mapping[str, str] | Sequence[str]  # the column of each field, or the fields of a table with no header


class Shape(NamedTuple):
    columns: list[Column]
    make: Callable[..., Routable]  # from a row's number and its values


def table_shapes(zone: tzinfo) -> dict[str, Shape]:
    user = Column("user", ID, _USERS)
    time = Column("time", times(zone), _TIMES, required=False)
    post = [
        Column("id", ID, _IDS, required=False),
        user,
        Column("text", str, _TEXTS, blanks=True),
        time,
        Column("source", str, ("client", "tweet_client_name"), required=False),
        Column("handle", str, _HANDLES, required=False),
        Column("url", str, _PERMALINKS, required=False),
        Column("repost_of", ID, _ORIGINALS, required=False),
        Column("links", str, ("expanded_urls", "expanded_url", "urls", "outlinks"), required=False),
        Column("unlisted", str.lower, required=False),
        Column("visibility", str.lower, required=False),
        _lenient("author_created", times(zone), _of_author("created_at", "created", bare=False)),
        _lenient("followers", COUNT, _of_author("followers_count", "followers")),
        _lenient("following", COUNT, _of_author("following_count", "friends_count", "following")),
        _lenient("author_posts", COUNT, _of_author("statuses_count", "tweet_count")),
        Column("author_bot", str.lower, ("account_bot",), required=False),  # a bare `bot` is often a data set's label
    ]
    post = [column._replace(nulls=not column.required) for column in post]
    follow = [Column("user", ID, _FOLLOWERS), Column("follows", ID, _FOLLOWED)]
    page = [Column("url"), Column("html", required=False), Column("text", required=False), time]
    page += [Column("title", required=False), Column("lang", required=False)]
    return {
        "posts": Shape(post, _post),
        "follows": Shape(follow, lambda _, *values: Follow(*values)),
        "deletions": Shape([user, Column("deletes", ID)], lambda _, *values: Delete(*values)),
        "pages": Shape([Column("text", blanks=True) if c.name == "text" else c for c in page], _page),
        "pages as HTML": Shape([Column("html", blanks=True) if c.name == "html" else c for c in page], _page),
    }


def _lenient(name: str, kind: CellKind, aliases: tuple[str, ...]) -> Column:
    return Column(name, lenient(kind, name), aliases, required=False)


def _of_author(*names: str, bare: bool = True) -> tuple[str, ...]:
    return tuple(owner + name for name in names for owner in _OWNERS if owner or bare)


def recognise(name: str, first: bytes, zone: tzinfo, given: Columns) -> tuple[str, Shape]:
    """The kind and shape of the table that starts with `first`. Raises NoSuchTable if it has none of them."""
    fields = {field for field in given if field}
    shapes = {kind: shape for kind, shape in table_shapes(zone).items() if fields <= {c.name for c in shape.columns}}
    if not shapes:
        known = ", ".join(column.name for column in table_shapes(zone)["posts"].columns)
        raise BadCall(f"--columns: no record has the fields {', '.join(sorted(fields))}; those of a post are {known}")
    errors = []
    for kind, shape in shapes.items():
        if isinstance(given, Mapping):
            shape = _with_names(shape, given)
        elif any(column.required and column.name not in fields for column in shape.columns):
            errors.append("--columns: a post needs a user and a text, and a follow a user and follows")
            continue
        try:
            table = TableReader(name, [first], shape.columns, header=() if isinstance(given, Mapping) else given)
        except NoSuchTable as error:
            errors.append(str(error))
            continue
        if kind == "posts" and isinstance(given, Mapping) and (of_pages := _as_articles(name, table, zone, given)):
            return "pages", _with_names(table_shapes(zone)["pages"], of_pages)
        if kind == "follows" and isinstance(given, Mapping) and "user" not in given:
            shape = _with_names(shape, _follower_in_doubt(name, table, shape))
        return kind, shape
    hint = ". If it is a table, say which column is which: --columns user=NAME,text=NAME"
    raise NoSuchTable(errors[0] + (hint if "no header" in errors[0] else ""))


def _as_articles(name: str, posts: TableReader, zone: tzinfo, given: Mapping[str, str]) -> Mapping[str, str] | None:
    """The columns that make pages of a table that would do for posts, if its `author` is only a byline."""
    shapes = table_shapes(zone)
    places = zip(shapes["posts"].columns, posts.places, strict=True)
    found = {column.name: posts.header[at] for column, at in places if at is not None}
    header = set(map(normalised, posts.header))
    page_fields = {column.name for column in shapes["pages"].columns}
    if not (given.keys() <= page_fields and found.keys() <= _FIELDS_OF_ARTICLES):
        return None
    if normalised(found["user"]) != "author" or normalised(found.get("id", "id")) != "id":
        return None
    mark = next((field for field in ("title", "html") if field in header), None)
    has_url = "url" in given or "url" in header
    if not (mark and has_url and header.isdisjoint(map(normalised, _PERMALINKS))):
        return None
    if "id" in found:
        logger.warning("%s is read as posts. If it holds pages, give --columns %s=%s", name, mark, mark)
        return None
    logger.warning("%s is read as pages. If it holds posts, give --columns user=%s", name, found["user"])
    return {**given, "text": found["text"]}


def _follower_in_doubt(name: str, follows: TableReader, shape: Shape) -> Mapping[str, str]:
    """Beside a column of users, `source` may say where a follow was made. It is the follower if `target` matches it."""
    source, followed = (follows.header[at] for at in follows.places if at is not None)
    others = [follows.header[at] for at in all_places(follows.header, shape.columns[0])]
    user = next((other for other in others if normalised(other) in map(normalised, _USERS)), None)
    if not user or normalised(source) not in map(normalised, _SOURCES):
        return {}
    is_pair = normalised(followed) == normalised(source).replace("source", "target")
    taken, passed_over = (source, user) if is_pair else (user, source)
    advice = f"If it is {passed_over}, give --columns user={passed_over}"
    logger.warning("%s: the column %s is read as the follower. %s", name, taken, advice)
    return {"user": taken}


def own_id_place(posts: TableReader) -> int | None:
    """In a table of comments `post_id` is the post that each stands under, so that one id has several texts."""
    id_at, user_at, text_at, *_ = posts.places
    if id_at is None or user_at is None or text_at is None or normalised(posts.header[id_at]) != "postid":
        return id_at
    rows = set(zip(*map(posts.sample, (id_at, user_at, text_at)), strict=False))
    others = [at for at in all_places(posts.header, Column("id", aliases=_IDS)) if at != id_at]
    keys = {id if others else (id, user) for id, user, _ in rows}  # ids may be counted for each user
    return id_at if len(keys) == len(rows) else next(iter(others), None)


def _with_names(shape: Shape, given: Mapping[str, str]) -> Shape:
    return shape._replace(columns=[_renamed(column, given) for column in shape.columns])


def _renamed(column: Column, given: Mapping[str, str]) -> Column:
    """A column that was named must be there, under that name. No other field takes it by one of its own names."""
    if column.name in given:
        return Column(given[column.name], column.parse, blanks=column.blanks or not column.required, nulls=column.nulls)
    taken = {name.casefold() for name in given.values()}
    free = tuple(name for name in column.names if name not in taken) or ("?",)
    return column._replace(name=column.name if column.name in free else free[0], aliases=free)


def _post(number: int, id: str | None, user: str, text: str | None, time: float | None, *rest: Any) -> Routable:
    """A post with no id is known by its place among the rows and by what it says."""
    source, handle, url, original, links, unlisted, visibility, *author = rest
    if visibility not in _PUBLIC and visibility not in _UNLISTED:
        raise NotPublic
    if original in NO_ORIGINAL:
        original = None
    return make_post(
        id or f"row{number}-{xxh3_64_hexdigest(f'{time} {text}'.encode())}",
        *(user, text, time, source, handle, url, original),
        author=make_author(*author),
        links=_LINK.findall(links) if links else None,
        unlisted=unlisted not in _NO or visibility in _UNLISTED,
    )


def _page(_: int, url: str, html: str | None, text: str | None, time: float | None, *rest: Any) -> Routable:
    from thresher.text.page import parse_page

    return parse_page(Page(url, html, text, time, None, *rest))
