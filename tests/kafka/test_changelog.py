"""State follows its partition."""

import os
import shutil
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from msgspec.structs import replace

from tests.kafka.administration import configure
from tests.stream.counting import COUNTING, crash, drain, expected, said, send
from tests.waiting import wait_for
from thresher.log import open_log, read_all
from thresher.records.topics import CHANGELOGS, POSTS
from thresher.state.store import Store
from thresher.stream.runtime import changelog
from thresher.stream.runtime.runner import Runner

WORDS = [f"w{n}" for n in range(12)]


def run(log, settings, words):
    send(log, words)
    with closing(Runner(log, settings, COUNTING)) as runner:
        drain(log, runner)
    return words


def trim(log, admin, settings, positions):
    """As the brokers' retention would."""
    places = [TopicPartition(f"{settings.kafka_prefix}.posts", *place) for place in positions.items()]
    for future in admin.delete_records(places).values():
        future.result()


@pytest.fixture
def forget_input(log, admin, settings):
    """So that nothing but the changelog can give the state."""
    return lambda: trim(log, admin, settings, log.committed(COUNTING.name, POSTS))


def test_an_empty_disk_is_rebuilt_from_a_changelog_that_has_been_compacted(log, settings, admin, forget_input):
    state = CHANGELOGS[POSTS]
    quick = {"max.message.bytes": "100000", "segment.ms": "1", "min.cleanable.dirty.ratio": "0.0"}
    configure(admin, f"{settings.kafka_prefix}.{state.name}", quick)
    sent = []
    with open_log(settings) as small:
        for words in (
            ["big*500000", "gone*200000", *WORDS],
            ["big*170000", "-gone"],
            ["big*250000", "shrunk*300000"],
            ["shrunk"],
        ):
            sent += run(small, settings, words)

        def is_compacted():
            log.roll([(state, partition) for partition in range(3)])
            keys = [record.key for record in read_all(log, state) if b"head" not in record.key]
            return len(keys) == len(set(keys))

        wait_for(is_compacted)
        forget_input()
        shutil.rmtree(settings.data)
        sent += run(small, settings, ["big", "gone", "shrunk", *WORDS])
    assert said(log) == expected(sent)


def test_a_disk_that_has_fallen_behind_is_brought_up_to_date(log, settings, tmp_path, forget_input):
    sent = run(log, settings, WORDS) + run(log, replace(settings, data=tmp_path / "other"), [*WORDS, "-w1"])
    forget_input()
    sent += run(log, settings, WORDS)
    assert said(log) == expected(sent)


def test_a_crash_between_the_changelog_and_the_disk_loses_nothing(log, settings, monkeypatch):
    sent = run(log, settings, WORDS) + WORDS
    send(log, WORDS)
    drain(log, runner := Runner(log, settings, COUNTING))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Store, "checkpoint", lambda *_: 1 / 0)
        runner.checkpoint()
    crash(runner)
    sent += run(log, settings, WORDS)
    assert said(log) == expected(sent)


def test_a_checkpoint_is_made_before_it_grows_too_large_for_a_transaction(log, settings, monkeypatch):
    monkeypatch.setattr(changelog, "CHECKPOINT_BYTES", 50_000)
    send(log, words := [f"w{n}*20000" for n in range(30)])
    drain(log, runner := Runner(log, replace(settings, checkpoint_seconds=1e6), COUNTING, 4))
    assert all(task.store.unsaved() <= 50_000 for task in runner._tasks.values())
    crash(runner)
    shutil.rmtree(settings.data)
    sent = words + run(log, settings, words)
    assert said(log) == expected(sent)


def test_partitions_pass_between_workers_that_share_a_data_directory(log, settings):
    def feed(*runners):
        wait_for(lambda: not sum(runner.step() for runner in runners) and all(runner._tasks for runner in runners))
        send(log, WORDS)
        drain(log, *runners)

    with closing(Runner(log, settings, COUNTING)) as first:
        feed(first)
        with closing(Runner(log, settings, COUNTING)) as second:
            feed(first, second)
        feed(first)
    assert said(log) == expected(WORDS * 3)


def test_a_group_whose_positions_expired_counts_nothing_twice(log, settings, admin):
    sent = run(log, settings, WORDS)
    group = f"{settings.kafka_prefix}.{COUNTING.name}"
    wait_for(lambda: not admin.delete_consumer_groups([group])[group].exception())
    sent = sent + run(log, settings, WORDS)
    assert said(log) == expected(sent)


def test_a_group_whose_positions_expired_after_a_crash_publishes_nothing_twice(log, settings, admin):
    send(log, WORDS)
    drain(log, runner := Runner(log, settings, COUNTING))
    crash(runner)
    group = f"{settings.kafka_prefix}.{COUNTING.name}"
    wait_for(lambda: not admin.delete_consumer_groups([group])[group].exception())
    sent = WORDS + run(log, settings, WORDS)
    assert said(log) == expected(sent)


def test_a_store_that_nobody_has_used_for_long_is_removed(log, settings):
    unused = settings.data / "state" / log.identity / "counting-7"
    Store(unused).close()
    os.utime(unused, (0, 0))
    with closing(Runner(log, settings, COUNTING)) as runner:
        runner.tick()
    assert not unused.exists()


def test_records_that_expired_unread_are_reported(log, settings, admin, caplog):
    sent = run(log, settings, ["a"])
    send(log, ["a"])
    trim(log, admin, settings, log.ends(POSTS))
    sent = sent + run(log, settings, ["a"])
    assert said(log) == expected(sent)
    assert "passed their retention before they were read" in caplog.text
