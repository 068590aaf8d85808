"""What is erased leaves the broker's files, and nothing else leaves the history."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import msgspec
import pytest
from msgspec.structs import replace

from tests.kafka.administration import config_of, configure, make_topic
from tests.stream.hosting import closes, honest
from tests.waiting import wait_for
from thresher.analysis.held import held_posts
from thresher.log import Erasure, open_log, read_all
from thresher.log.kafka import archive
from thresher.log.kafka.plan import ARCHIVES
from thresher.operations.export.pages import kept_pages
from thresher.operations.forget import forget
from thresher.operations.labels import Subject
from thresher.records.posts import Posts
from thresher.records.public import Delete, Follow, Post
from thresher.records.topics import INBOX, PAGES, POSTS, VERDICTS, Message
from thresher.state import erasures
from thresher.stream.jobs import JOBS
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.runner import Runner
from thresher.view import View

TEXT = "zqxwvkjtext"
USER = "ann-Qv7xKw2Z"
HOST = "gone-hy4trb9m.test"


def fill(log, count):
    log.write([Message(POSTS, b"%d" % number, route=0) for number in range(count)])


def steps(log, gone=(), edited=()):
    """Of an erasure in the first partition, each taken once the last has been committed."""

    def edit(record):
        number = int(record.value)
        if number in edited:
            return replace(record, value=b"%d" % (number + 1000))
        return None if number in gone else record

    for messages in log.erase(POSTS, 0, log.ends(POSTS)[0], Erasure(edit, lambda _: (), {*gone, *edited})):
        log.write(messages)
        yield


def erase(log, gone=(), edited=()):
    list(steps(log, gone, edited))


def kept(log):
    return sorted(int(record.value) for batch in log.history(POSTS, log.ends(POSTS)) for record in batch.records)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(archive, "_READ_AT_ONCE", 4)


def test_an_erasure_may_be_left_at_any_step(log, small_batches):
    left = []
    for taken in range(1, 6):
        log.write([Message(POSTS, b"%d" % (taken * 10 + n), route=0) for n in range(8)])
        left += [taken * 10 + n for n in range(8)]
        gone = {left[0], left[-2]}
        with closing(steps(log, gone)) as interrupted:
            list(itertools.islice(interrupted, taken * taken))
        assert [number for number in kept(log) if number not in gone] == [n for n in left if n not in gone]
        erase(log, gone)
        left = [number for number in left if number not in gone]
    assert kept(log) == left


def test_a_reader_gets_each_record_once_while_they_move(log, small_batches, caplog):
    fill(log, 20)
    batches = log.history(POSTS, log.ends(POSTS))
    read = list(next(batches).records)
    erase(log, {19})
    read += [record for batch in batches for record in batch.records]
    assert sorted(int(record.value) for record in read) == list(range(19))
    assert "retention" not in caplog.text


def test_a_reader_misses_no_record_that_is_edited_and_compacted_meanwhile(quick_cleaner, settings):
    with open_log(settings) as log:
        fill(log, 5)
        erase(log)
        batches = log._archived(POSTS, 0)._archived()
        assert next(batches) == []  # the first pass has begun
        erase(log, edited={2})

        def is_compacted():
            log.compact("all")
            return b"2" not in [record.value for record in read_all(log, ARCHIVES[POSTS])]

        wait_for(is_compacted)
        assert sorted(int(record.value) for batch in batches for _, record in batch) == [0, 1, 3, 4, 1002]


def test_an_archive_asks_for_erasures_and_writes_only_until_its_work_is_done(quick_cleaner, settings):
    with open_log(settings) as log:
        fill(log, 5)
        erase(log, {1})
        assert not log.holds_expired(POSTS, 0, 1)
        assert log.holds_expired(POSTS, 0, time.time() + 1)
        wait_for(lambda: log.compact("all") or log.holds_expired(POSTS, 0, 1))  # the segment that was cut has closed
        erase(log)
        assert not log.holds_expired(POSTS, 0, 1)

        def is_left_alone():
            before = log.ends(ARCHIVES[POSTS])
            log.compact("all")
            time.sleep(0.3)
            return log.ends(ARCHIVES[POSTS]) == before

        wait_for(is_left_alone)


def test_an_archive_keeps_records_for_as_long_as_its_topic_does(settings, admin, later):
    month = str(30 * 86_400_000)
    make_topic(admin, f"{settings.kafka_prefix}.posts", 3, {"retention.ms": month})
    with open_log(settings) as log:
        assert config_of(admin, f"{settings.kafka_prefix}.posts-archive")["retention.ms"] == month
        fill(log, 3)
        erase(log, {0})
        later(days=8)
        erase(log, {1})
        assert kept(log) == [2]
        later(days=31)
        erase(log)
        assert kept(log) == []


def test_a_pack_that_the_archive_no_longer_takes_whole_is_split(log, settings, admin):
    posts = [Post(str(n), "ann", "x" * 20_000) for n in range(20)]
    log.write([Message(POSTS, msgspec.msgpack.encode(Posts(posts)), route=0)])
    configure(admin, f"{settings.kafka_prefix}.posts-archive", {"max.message.bytes": "100000"})
    with open_log(settings) as small:
        for messages in small.erase(POSTS, 0, small.ends(POSTS)[0], Erasure(lambda record: record, lambda _: ())):
            small.write(messages)
    assert sorted(map(int, held_posts(log, list).posts["ann"])) == list(range(20))


def test_tombstones_are_not_relied_on_for_longer_than_the_topic_keeps_them(log, settings, admin):
    log.write([Message(VERDICTS, None, b"key", 0)])
    assert log.tombstone_horizon(VERDICTS)[0] == 0
    configure(admin, f"{settings.kafka_prefix}.verdicts", {"delete.retention.ms": "1"})
    with open_log(settings, create=False) as query:
        assert query.tombstone_horizon(VERDICTS)[0] > 0


def files_with(broker, settings, text):
    found = []
    for path in broker.folder.glob(f"data/{settings.kafka_prefix}.*/*"):
        with suppress(FileNotFoundError):
            if text.encode() in path.read_bytes():
                found.append(path.parent.name)
    return found


def test_what_is_erased_leaves_every_file_of_the_broker_though_a_worker_is_killed_at_it(
    quick_cleaner, settings, broker, monkeypatch
):
    monkeypatch.setattr(erasures, "PERIOD_SECONDS", 2)
    options = settings.kafka_options | {"compression.type": "none", "session.timeout.ms": 2000}
    settings = replace(settings, kafka_options=options, checkpoint_seconds=1)
    hosts = [HOST, *(f"site{n}.test" for n in range(4))]
    users = [USER, *(f"user{n}" for n in range(6))]
    posts = [Post(f"{n}-{m}", user, "plain words", time.time()) for n, user in enumerate(users) for m in range(3)]
    deleted = [Post(f"deleted{n}", f"user{n}", f"{TEXT} #{TEXT}", time.time()) for n in range(2)]
    follows = [Follow(USER, "user1"), Follow("user2", USER)]
    secrets = (TEXT, USER, f"//{HOST}/")

    def work_until(condition):
        """As a worker does, with its hours scaled down too."""
        with ExitStack() as stack:
            runners = [stack.enter_context(closing(Runner(log, settings, job))) for job in JOBS.values()]

            def step():
                for runner in runners:
                    runner.catch_up()
                    runner.start_due_erasures()
                    runner.finish_erasures()
                log.compact("all")
                return condition()

            wait_for(step, 60)

    with open_log(settings) as log, closing(View(log, settings)) as view:
        for kind in ("user", "host"):
            adopt(log, settings, kind)
        pages = [page for host in hosts for page in honest(host, 3)]
        log.write([Message(INBOX, msgspec.json.encode(deleted[1]), route=0)])
        log.write([*route([*posts, deleted[0], *follows], 3), *pages])
        log.write([*close_messages("user", users, 3), *closes(log, *hosts)])
        work_until(lambda: True)
        assert all(files_with(broker, settings, secret) for secret in secrets)

        log.write(route([Delete(post.user, post.id) for post in deleted], 3))
        forget(view, Subject("user", USER))
        forget(view, Subject("host", HOST))
        env = {"THRESHER_KAFKA_OPTIONS": json.dumps(options)}
        killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_ERASING], env=os.environ | env)
        assert killed.returncode == -signal.SIGKILL
        assert any(log.ends(ARCHIVES[POSTS]).values()) or any(log.ends(ARCHIVES[PAGES]).values())

        with suppress(AssertionError):
            work_until(lambda: not any(files_with(broker, settings, secret) for secret in secrets))
        assert {secret: files_with(broker, settings, secret) for secret in secrets} == {
            secret: [] for secret in secrets
        }
        held = [id for ids in held_posts(log, list).posts.values() for id in ids]
        assert sorted(held) == [post.id for post in posts if post.user != USER]
        assert len(list(kept_pages(view))) == 4 * 3


KILLED_WHILE_ERASING = """
import signal
from thresher.log.kafka.archive import ArchivedPartition
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS, USERS
from thresher.stream.runtime.worker import serve

ArchivedPartition._trim = lambda *_: signal.raise_signal(signal.SIGKILL)
serve(Settings.load(), [HOSTS, USERS])
"""
