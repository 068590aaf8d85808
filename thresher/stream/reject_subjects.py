"""Whom and what a bad record may be about. It could not be parsed, so the search is loose and errs on the wide side."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from thresher.errors import BadRecord
from thresher.records.fields import exact_id
from thresher.state.erasures import handle_post_subject, handle_subject, post_id_subject, post_subject, subject_of
from thresher.text.code_points import encodable
from thresher.text.handles import folded

_WORD = re.compile(r"[\w.:@+-]+")
_HOST = re.compile(r"//([\w.-]+)")
_PROFILE = re.compile(r"//([\w.-]+)(?::\d+)?/(?:@|users/)([\w.-]+)")
_FIELD = re.compile(r'"([\w\\.-]{1,200})"\s*:\s*(?:"((?:[^"\\]|\\.)*)|(-?\d[\d.eE+]*))')
_OBJECT = re.compile(r"\s*\{.*\}\s*", re.DOTALL)
_CUT_ESCAPE = re.compile(r"\\u\w{0,3}$")
_SEPARATORS = ",\t;|"
_SEPARATOR = re.compile(f"[{_SEPARATORS}\n]")
_MOST_PIECES = 3  # of a cell that holds separators, in a row that has lost its quotes
_MOST_NESTING = 2  # an event holds its status as JSON inside a string
_MOST_HOSTS = 50
_UNMISTAKABLE_LENGTH = 12  # a word so long that it equals an id is that id, wherever it stands
_POST_KEYS = ("id", "id_str", "deletes", "repost_of", "url", "uri")
_ACCOUNT_KEYS = ("acct", "username")
_has_user_field = re.compile(r'"(?:user|user_id|author_id|account|did)\\?"\s*:\s*+(?!null|"")').search
_is_no_name = re.compile(r"\w+_count|followers|following|posts|deletes|repost_of").fullmatch  # of a key

_Field = tuple[str, str]  # a key and its value


class _Mentions(NamedTuple):
    names: set[str]  # of hosts and users
    post_ids: set[str]
    ownerless_ids: set[str]  # the posts whose user the record does not give, such as a repost's original


def may_name(record: bytes, subjects: Collection[int], *, lacks_user: bool = False) -> bool:
    """Whether a record may name one of these hosts, users or posts. `lacks_user` is of a row with no user's cell."""
    for text in _decodings(record):
        mentions = _mentions_in(text, lacks_user)
        if _names_a_key(mentions, subjects) or _names_a_post(mentions, subjects):
            return True
    return False


def says_whose(start: bytes) -> bool:
    """Whether the start of a record is that of one post, with its id and its user."""
    top_level = _top_level(start.decode(errors="replace"))
    return {"id", "user"} <= {key for key, value in _fields(top_level) if value}


def _names_a_key(mentions: _Mentions, subjects: Collection[int]) -> bool:
    return any(subject_of(name) in subjects or handle_subject(name) in subjects for name in mentions.names)


def _names_a_post(mentions: _Mentions, subjects: Collection[int]) -> bool:
    """A short id may be a count, or that of another user's post. So the record has to name the post's user too."""
    for id in mentions.post_ids:
        if post_id_subject(id) not in subjects:
            continue
        if len(id) >= _UNMISTAKABLE_LENGTH or id in mentions.ownerless_ids:
            return True
        if any(subject in subjects for name in mentions.names for subject in _subjects_of_post(name, id)):
            return True
    return False


def _subjects_of_post(name: str, id: str) -> tuple[int, ...]:
    """Whichever spelling of the name is its user's id."""
    return post_subject(name, id), post_subject(folded(name), id), handle_post_subject(name, id)


def _mentions_in(text: str, lacks_user: bool) -> _Mentions:
    fields = list(_fields(text))
    names, post_ids = _in_json(text, fields)
    ownerless_ids = {value for key, value in fields if key == "repost_of"}
    if not _has_user_field(text):
        ownerless_ids.update(post_ids)
    if not _OBJECT.fullmatch(text):
        cells = set(_cells(text))
        names.update(cells, _WORD.findall(text))
        post_ids.update(cells)
        if lacks_user:
            ownerless_ids.update(cells)
    return _Mentions(_as_ids(names), _as_ids(post_ids), _as_ids(ownerless_ids))


def _decodings(record: bytes) -> list[str]:
    try:
        return [record.decode()]
    except UnicodeError:
        return [record.decode(errors="replace"), record.decode("cp1252", errors="replace")]


def _as_ids(values: Iterable[str]) -> set[str]:
    """As ingest would have read them."""
    ids = set()
    for value in values:
        with suppress(BadRecord):
            ids.add(exact_id(encodable(value)))
    return ids


def _in_json(text: str, fields: list[_Field]) -> tuple[set[str], set[str]]:
    """The names, and the ids of posts."""
    values = [value for _, value in fields]
    plain = "\n".join([text, *values])
    long_words = _long_words(plain)
    names = {*_possible_names(text, fields), *long_words, *_in_links(plain), *_mastodon_users(fields, plain)}
    post_ids = {value for key, value in fields if key in _POST_KEYS}
    last_segments = {id.rpartition("/")[2] for id in post_ids}
    return names, {*post_ids, *last_segments, *long_words, *_bluesky_ids(dict(fields))}


def _possible_names(text: str, fields: list[_Field]) -> list[str]:
    """The values of a post, but for its counts and its own id."""
    own_ids = []
    if _has_user_field(text):
        own_ids = [field for field in _fields(_top_level(text)) if field[0] in ("id", "id_str")]
    others = Counter(fields) - Counter(own_ids)
    return [value for key, value in others if not (value.isdigit() and _is_no_name(key))]


def _top_level(text: str) -> str:
    """Of a JSON object, what comes before the first that is nested in it."""
    return text.partition("{")[2].partition("{")[0]


def _fields(text: str, depth: int = 1) -> Iterator[_Field]:
    r"""The strings and numbers of JSON that may be broken.

    >>> list(_fields(r'{"user": "Zo\u00eb", "payload": "{\"id\": 7, \"text\": \"cut sho'))
    [('user', 'Zoë'), ('id', '7'), ('text', 'cut sho')]
    """
    for key, string, number in _FIELD.findall(text):
        value = number or _unescaped(string)
        if value.startswith("{") and depth < _MOST_NESTING:
            yield from _fields(value, depth + 1)
        else:
            yield _unescaped(key), value


def _unescaped(string: str) -> str:
    if "\\" in string:
        with suppress(ValueError):
            return str(json.loads(f'"{_CUT_ESCAPE.sub("", string)}"', strict=False))
    return string


def _mastodon_users(fields: list[_Field], text: str) -> set[str]:
    """A user is a name at the host of their profile, and that may be any of the hosts."""
    accounts = {value.partition("@")[0] for key, value in fields if key in _ACCOUNT_KEYS}
    hosts = list(dict.fromkeys(_HOST.findall(text)))[:_MOST_HOSTS]
    return {f"{account}@{host}" for account in accounts for host in hosts}


def _bluesky_ids(fields: dict[str, str]) -> list[str]:
    if "rkey" not in fields:
        return []
    return [f"at://{fields.get('did')}/{fields.get('collection')}/{fields['rkey']}"]


def _cells(text: str) -> Iterator[str]:
    """A row is kept as it stood in its file, as its cells joined again, or as a tuple of its values."""
    for separator in _SEPARATORS + " ":
        with suppress(csv.Error):
            for row in csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True):
                yield from row
    ends = [-1, *(found.start() for found in _SEPARATOR.finditer(text)), len(text)]
    for at, start in enumerate(ends):
        for end in ends[at + 1 : at + 1 + _MOST_PIECES]:
            yield text[start + 1 : end].strip().strip('"')
    if text.startswith("("):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            yield from map(str, ast.literal_eval(text))


def _in_links(text: str) -> list[str]:
    """Hosts, and the Mastodon users whose profiles or statuses are linked to."""
    return [*_HOST.findall(text), *(f"{name}@{host}" for host, name in _PROFILE.findall(text))]


def _long_words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text) if len(word) >= _UNMISTAKABLE_LENGTH}
