import itertools
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.stream.hosting import closes, honest, process
from thresher.log import read_all
from thresher.log.embedded import EmbeddedLog
from thresher.records.control import Forget
from thresher.records.public import Delete, Post
from thresher.records.topics import PAGES, POSTS, VERDICTS, Message
from thresher.stream.jobs import USERS, lag
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, route
from thresher.stream.runtime.erasure import keep_up
from thresher.stream.runtime.worker import work


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * 86400)


def stored(log, topic):
    return b"".join(record.value or b"" for record in read_all(log, topic))


def test_compaction_keeps_the_last_record_of_each_key_at_its_offset(log, later):
    for value in (b"1", b"2", b"3"):
        log.write([Message(VERDICTS, value, b"a"), Message(VERDICTS, value, value)])
    keep_up(log, {})
    assert len(list(read_all(log, VERDICTS))) == 6
    later(days=1)
    keep_up(log, {})
    assert [(record.offset, record.key) for record in read_all(log, VERDICTS)] == [
        (1, b"1"),
        (3, b"2"),
        (4, b"a"),
        (5, b"3"),
    ]


def test_pages_are_kept_until_a_retention_is_set_and_their_verdict_stays(log, settings, later):
    verdicts = process(log, settings, honest("a.test", 6) + closes(log, "a.test"))
    saved = {PAGES: log.ends(PAGES)[0]}
    later(days=400)
    keep_up(log, saved)
    assert b"http://a.test/" in stored(log, PAGES)
    with closing(EmbeddedLog(replace(settings, page_retention_days=30))) as brief:
        keep_up(brief, {PAGES: 0})
        assert b"http://a.test/" in stored(log, PAGES)
        keep_up(brief, saved)
    assert b"http://a.test/" not in stored(log, PAGES)
    assert process(log, settings, closes(log, "a.test"))[-1] == verdicts[-1]


def test_live_text_goes_after_a_week_and_deleted_text_within_a_day(log, later):
    log.write(route([Post("1", "al", "filed"), Post("2", "al", "regretted"), Delete("al", "2")], 1))
    log.write(route([Post("3", "bo", "streamed")], 1, live=True))

    def left(days):
        later(days)
        keep_up(log, {POSTS: log.ends(POSTS)[0]})
        return [text for text in (b"filed", b"regretted", b"streamed") if text in stored(log, POSTS)]

    assert left(0.9) == [b"filed", b"streamed"]
    assert left(8) == [b"filed"]


def test_what_a_user_posts_after_being_forgotten_is_kept(log):
    before, after = (route([Post(text, "al", f"{text} words")], 1) for text in ("old", "new"))
    log.write([*before, control_message("user", "al", Forget("al")), *after])
    keep_up(log, {POSTS: log.ends(POSTS)[0]}, last_chance=True)
    assert (b"old words" in stored(log, POSTS), b"new words" in stored(log, POSTS)) == (False, True)


def short_run(log, messages=()):
    adopt(log, log.settings, "user")
    log.write(messages)
    turns = itertools.count()
    work(log, log.settings, [USERS], until=lambda: next(turns) > 1 and not lag(log, USERS))


def in_the_state(settings, text):
    return any(text.encode() in path.read_bytes() for path in settings.data.glob("state/**/*.sst"))


@pytest.mark.parametrize("erasure", [route([Delete("al", "1")], 1), [control_message("user", "al", Forget("al"))]])
def test_a_short_run_leaves_no_deleted_text_in_the_state(log, settings, erasure):
    short_run(log, route([Post("1", "al", "Zq8xWv0Kj7")], 1))
    assert in_the_state(settings, "Zq8xWv0Kj7")
    short_run(log, erasure)
    assert not in_the_state(settings, "Zq8xWv0Kj7")


def test_live_text_expires_though_no_run_lasts_long(log, settings, later):
    short_run(log, route([Post("1", "al", "Zq8xWv0Kj7")], 1, live=True))
    later(days=6)
    short_run(log)
    assert in_the_state(settings, "Zq8xWv0Kj7")
    later(days=8)
    short_run(log)
    assert not in_the_state(settings, "Zq8xWv0Kj7")
    end = log.ends(POSTS)
    short_run(log)
    assert log.ends(POSTS) == end, "one sweep serves for some hours"


def test_a_post_that_comes_after_its_deletion_leaves_the_log_too(log):
    for records in ([Delete("al", "2")], [Delete("bo", "1")], [Post("1", "al", "kept"), Post("2", "al", "regretted")]):
        log.write(route(records, 1))
        keep_up(log, {POSTS: log.ends(POSTS)[0]}, last_chance=True)
    assert (b"kept" in stored(log, POSTS), b"regretted" in stored(log, POSTS)) == (True, False)
