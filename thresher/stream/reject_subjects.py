"""Whom and what a bad record may be about. It could not be parsed, so the search is loose and errs on the wide side."""

import ast
import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from thresher.errors import BadRecord
from thresher.records.fields import exact_id
from thresher.state.erasures import handle_subject, post_id_subject, subject_of
from thresher.text.code_points import encodable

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

_Field = tuple[str, str]  # a key and its value


def subjects_in(record: bytes) -> Iterator[int]:
    """Of every host, user and post that a record may name."""
    for text in _decodings(record):
        names, post_ids = _in_json(text)
        if not _OBJECT.fullmatch(text):
            cells = set(_cells(text))
            names.update(cells, _WORD.findall(text))
            post_ids.update(cells)
        for name in _as_ids(names):
            yield subject_of(name)
            yield handle_subject(name)
        yield from map(post_id_subject, _as_ids(post_ids))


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


def _in_json(text: str) -> tuple[set[str], set[str]]:
    """The names, and the ids of posts."""
    fields = list(_fields(text))
    values = [value for _, value in fields]
    plain = "\n".join([text, *values])
    long_words = _long_words(plain)
    names = {*values, *long_words, *_in_links(plain), *_mastodon_users(fields, plain)}
    post_ids = {value for key, value in fields if key in _POST_KEYS}
    last_segments = {id.rpartition("/")[2] for id in post_ids}
    return names, {*post_ids, *last_segments, *long_words, *_bluesky_ids(dict(fields))}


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
