"""Keeping the embedded log small, and erasing from it. On Kafka the broker's retention and compaction do this.

How far each kind of upkeep has come is a position in the log, like a group's. Each may be cut off at any point.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Literal

import msgspec
from filelock import FileLock

from thresher.files.writing import whole_file
from thresher.log import Record, read_all, read_span
from thresher.log.embedded import EmbeddedLog
from thresher.records.control import Forget
from thresher.records.posts import DECODER, Deletes, is_erasure, without_text
from thresher.records.public import Post
from thresher.records.reports import Counters
from thresher.records.topics import PAGES, POSTS, TALLIES, TOPICS, URLS, Topic
from thresher.records.verdicts import Kind
from thresher.stream.urls import is_url_of
from thresher.system.sqlite import wipe_journal
from thresher.text.durations import DAY
from thresher.view import View
from thresher.view.tables import PROJECTIONS

_LONGEST_WAIT = DAY / 4  # of a superseded record or a deleted post, so that its text is gone within a day
_FOLLOWER_SECONDS = 60  # so recent a record is not compacted: whoever follows the topic sees every change
_WORTH_COMPACTING_BYTES = 16 << 20
_MOST_KEYS = 500_000  # in one pass of compaction or deletion; the rest waits for the next
_DELETIONS_KEPT = 50_000

_PostId = tuple[str, str]  # its user, and its own id
_KeptDeletions = tuple[Literal[1], list[_PostId]]  # the file's format, and its posts


def keep_up(log: EmbeddedLog, saved: Mapping[Topic, int], *, last_chance: bool = False) -> None:
    """Do what is due. An input topic is touched only up to `saved`, its checkpoint, so that no replay can differ."""
    now, settings = time.time(), log.settings
    with _alone(log):
        if PAGES in saved and settings.page_retention_days:
            end = min(saved[PAGES], log.end_at(PAGES, now - settings.page_retention_days * DAY))
            _advance(
                log, "retention", PAGES, end, lambda record: None if record.key and b" " not in record.key else record
            )
        if POSTS in saved and settings.post_retention_days:
            end = min(saved[POSTS], log.end_at(POSTS, now - settings.post_retention_days * DAY))
            _advance(log, "retention", POSTS, end, _blanking(live=True))
        deleted = POSTS in saved and _erase_deleted(log, saved[POSTS], now if last_chance else now - _LONGEST_WAIT)
        for topic in TOPICS:
            if topic.compacted and (deleted or _needs_compacting(log, topic, now)):
                _compact(log, topic, log.end_at(topic, now if deleted and last_chance else now - _FOLLOWER_SECONDS))


def erase(view: View, kind: Kind, id: str) -> None:
    """Wipe what the log and the view hold of a key that has been forgotten."""
    if isinstance(log := view.log, EmbeddedLog):
        with _alone(log):
            if kind == "host":
                own = id.encode()
                log.rewrite(PAGES, lambda r: None if r.key and r.key.split()[0] == own else r, 0, log.ends(PAGES)[0])
                log.rewrite(URLS, lambda r: None if is_url_of(id, r) else r, 0, log.ends(URLS)[0])
            else:
                log.rewrite(POSTS, _blanking(lambda post, _: post.user == id), 0, log.ends(POSTS)[0])
            for topic in (topic for topic in TOPICS if topic.compacted):
                while _compact(log, topic, log.ends(topic)[0]):
                    pass
    view.catch_up(*PROJECTIONS)
    wipe_journal(view.db)


@contextmanager
def _alone(log: EmbeddedLog) -> Iterator[None]:
    with FileLock(log.settings.data / "locks" / "upkeep"):
        yield


def _advance(log: EmbeddedLog, name: str, topic: Topic, end: int, edit: Callable[[Record], Record | None]) -> None:
    if (start := log.committed(name, topic)[0]) < end:
        log.rewrite(topic, edit, start, end)
        log.write([], [(name, topic, end)])


def _needs_compacting(log: EmbeddedLog, topic: Topic, now: float) -> bool:
    """Once the new part outweighs the old, so that all the passes together cost a multiple of what was written."""
    done, end = log.committed("compaction", topic)[0], log.end_at(topic, now - _FOLLOWER_SECONDS)
    if log.end_at(topic, now - _LONGEST_WAIT) > done:
        return True
    return (new := log.size(topic, done, end)) > _WORTH_COMPACTING_BYTES and new > log.size(topic, 0, done)


def _compact(log: EmbeddedLog, topic: Topic, end: int) -> bool:
    """Drop the records that a later one before `end` replaces. Says whether more remains to be done."""
    latest: dict[bytes | None, int] = {}
    reached = start = log.committed("compaction", topic)[0]
    for batch in read_span(log, topic, {0: start}, {0: end}, limit=10_000):
        latest.update((record.key, record.offset) for record in batch.records)
        reached = batch.end
        if len(latest) > _MOST_KEYS:
            break
    if reached > start:
        log.rewrite(topic, lambda record: None if record.offset < latest.get(record.key, 0) else record, 0, reached)
        log.write([], [("compaction", topic, reached)])
    return reached < end


def _erase_deleted(log: EmbeddedLog, saved: int, due_before: float) -> bool:
    """Blank the posts, and the accounts, that have been deleted. Says whether there were any."""
    start = log.committed("deletions", POSTS)[0]
    if min(saved, log.end_at(POSTS, due_before)) <= start:
        return False
    if _never_had_deletions(log):
        log.write([], [("deletions", POSTS, saved)])
        return False
    posts, forgotten, reached = _erasures(log, start, saved)
    is_news = bool(posts or forgotten)
    if (gone := set(_with_earlier(log, posts))) or forgotten:
        edit = _blanking(lambda post, offset: (post.user, post.id) in gone or offset < forgotten.get(post.user, 0))
        log.rewrite(POSTS, edit, 0 if is_news else start, saved)
    log.write([], [("deletions", POSTS, reached)])
    return is_news


def _erasures(log: EmbeddedLog, start: int, end: int) -> tuple[list[_PostId], dict[str, int], int]:
    """The deleted posts, where each user was last forgotten, and how far this has read."""
    posts: list[_PostId] = []
    forgotten: dict[str, int] = {}  # what a user posts after that is kept
    for batch in read_span(log, POSTS, {0: start}, {0: end}):
        for record in (record for record in batch.records if is_erasure(record.value)):
            match DECODER.decode(record.value or b""):
                case Deletes(deletes):
                    posts += [(one.user, one.deletes) for one in deletes]
                case Forget(user):
                    forgotten[user] = record.offset
        if len(posts) > _MOST_KEYS:
            return posts, forgotten, batch.end
    return posts, forgotten, end


def _with_earlier(log: EmbeddedLog, deleted: list[_PostId]) -> list[_PostId]:
    """The last deletions are kept from pass to pass, since one may have overtaken its post."""
    path, known = log.settings.data / "state" / log.identity / "deletions", deleted
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.msgpack.decode(path.read_bytes(), type=_KeptDeletions)[1] + deleted
    if deleted:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(msgspec.msgpack.encode((1, known[-_DELETIONS_KEPT:])))
    return known


def _never_had_deletions(log: EmbeddedLog) -> bool:
    """By the user processor's totals, which spares a second reading of all the posts of most files."""
    tallies = (msgspec.msgpack.decode(r.value, type=Counters) for r in read_all(log, TALLIES) if r.value)
    totals = [tally.counts for tally in tallies if tally.part == "users"]
    return bool(totals) and not (totals[-1].get("deletes") or totals[-1].get("forgotten"))


def _blanking(
    goes: Callable[[Post, int], bool] = lambda *_: False, *, live: bool = False
) -> Callable[[Record], Record]:
    """An edit that takes out the text of posts. `goes` is given each post and the offset of its record."""

    def edit(record: Record) -> Record:
        value = without_text(record.value or b"", lambda post: goes(post, record.offset), live=live)
        return Record(record.offset, record.key, value)

    return edit
