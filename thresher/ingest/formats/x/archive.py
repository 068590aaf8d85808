"""The archive that X gives an account's owner. Its parts are scripts: `window.YTD.tweets.part0 = [...]`."""

import html
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from thresher.errors import BadRecord, ThresherError
from thresher.files.containers import Folder
from thresher.files.reading import as_utf8
from thresher.ingest.formats.objects import split_objects
from thresher.ingest.formats.x.api import RESPONSE, Response
from thresher.ingest.formats.x.posts import Account, Entities, Link, LongText, Tweet, read_post, time_of
from thresher.records.public import AnyId, Post, convert, decode_json

logger = logging.getLogger(__name__)

T = TypeVar("T")

_CUT = re.compile(r"…(?: https://t\.co/\w+)*$")
_MENTIONS = re.compile(r"(?:@\w+ )*")
_OPENING_LENGTH = 20
_LEAST_CUT_LENGTH = 140
_SECONDS_APART = (0, -1, 1, -2, 2)
_FIELDS = msgspec.json.Decoder(dict[str, Any])


class _Owner(Struct, rename="camel"):
    account_id: AnyId
    username: str | None = None
    created_at: str | None = None


class _NoteLink(Struct, rename="camel"):
    short_url: str | None = None
    expanded_url: str | None = None


class _NoteText(Struct):
    text: str
    urls: list[_NoteLink] = []


class _Note(Struct, rename="camel"):
    """The whole text of a long post. It does not give the post's id."""

    created_at: str
    core: _NoteText


class _Versions(Struct, rename="camel"):
    edit_tweet_ids: list[AnyId] = []
    edit_control_initial: "_Versions | None" = None


class _EditInfo(Struct):
    initial: _Versions | None = None
    edit: _Versions | None = None


class ArchivedTweets:
    """Reads the entries of `tweets.js`, with what the files beside it say of their owner and of long posts."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._owner: Account | None = None
        self._has_warned = False

    def __call__(self, data: bytes) -> Iterator[Post]:
        entry: Response = decode_json(data, RESPONSE)
        tweet = entry.tweet or entry
        if tweet.id_str is None and tweet.id is None:
            raise BadRecord("a post needs an id")
        tweet.user = tweet.user or self._owner_of(tweet)
        tweet.note_tweet = tweet.note_tweet or self._whole_text(tweet)
        info = convert(tweet.edit_info or {}, _EditInfo)
        if versions := info.edit or info.initial:
            tweet.edit_history_tweet_ids = (versions.edit_control_initial or versions).edit_tweet_ids
        yield read_post(tweet, {}, {})

    def _owner_of(self, tweet: Tweet) -> Account:
        if not self._owner and (owner := next(self._entries("account.js", "account", _Owner), None)):
            self._owner = Account(owner.account_id, username=owner.username, created_at=owner.created_at)
        if not self._owner:
            self._owner = Account(f"archive-{tweet.id_str or tweet.id}")
            logger.warning("No account.js beside the archive names its owner, who is called %s here.", self._owner.id)
        return self._owner

    def _whole_text(self, tweet: Tweet) -> LongText | None:
        """That of the note which was written at the same time and starts alike."""
        text = tweet.full_text or tweet.text or ""
        if text.startswith("RT @") or "…" not in text:
            return None
        shown = html.unescape(text)
        second = round(time_of(tweet.created_at) or 0)
        for note in (note for apart in _SECONDS_APART for note in self._notes.get(second + apart, ())):
            start = shown.find(note.text[:_OPENING_LENGTH])
            if start >= 0 and _MENTIONS.fullmatch(shown[:start]):  # a note leaves out whom a reply is to
                links = [Link(link.short_url, link.expanded_url) for link in note.urls]
                return LongText(shown[:start] + note.text, entities=Entities(links))
        if len(text) > _LEAST_CUT_LENGTH and _CUT.search(text) and not self._has_warned:
            self._has_warned = True
            logger.warning("Some long posts stay cut short, since no note-tweet.js beside them has their whole text.")
        return None

    @cached_property
    def _notes(self) -> dict[int, list[_NoteText]]:
        """By the second in which they were written."""
        notes = defaultdict(list)
        for name in self._folder.names():
            for note in self._entries(name, "noteTweet", _Note) if name.startswith("note-tweet") else ():
                notes[round(time_of(note.created_at) or 0)].append(note.core)
        return notes

    def _entries(self, name: str, key: str, kind: type[T]) -> Iterator[T]:
        if name not in self._folder.names():
            return
        try:
            for objects in split_objects(as_utf8(self._folder.chunks(name))):
                yield from (convert(decode_json(data, _FIELDS).get(key), kind) for _, data in objects)
        except ThresherError as error:
            logger.warning("The rest of %s cannot be read: %s", name, error)
