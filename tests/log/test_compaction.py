"""The embedded log's compaction, and what a view does about the tombstones that it drops."""

import random
from contextlib import closing

from msgspec.structs import replace

from thresher.log import Erasure, read_all
from thresher.log.embedded import rewriting
from thresher.records.topics import DOMAINS, EVIDENCE, PAGES, VERDICTS, Message
from thresher.view import View, keyed_table

TABLE = keyed_table("evidence", EVIDENCE)


def held(log, topic):
    return [(record.offset, record.key, record.value) for record in read_all(log, topic)]


def test_the_last_record_of_each_key_stays_at_its_offset(log, later):
    for value in (b"1", b"2", b"3"):
        log.write([Message(VERDICTS, value, b"a"), Message(VERDICTS, value, value)])
    log.compact()
    assert len(held(log, VERDICTS)) == 6
    later(days=1)
    log.compact()
    assert held(log, VERDICTS) == [(1, b"1", b"1"), (3, b"2", b"2"), (4, b"a", b"3"), (5, b"3", b"3")]


def test_any_writes_and_compactions_leave_the_last_values(log, monkeypatch):
    monkeypatch.setattr("thresher.log.embedded.compaction._MOST_KEYS", 3)
    monkeypatch.setattr("thresher.log.embedded.compaction._READ_AT_ONCE", 4)
    monkeypatch.setattr(rewriting, "SEGMENT_BYTES", 60)
    chance, expected = random.Random(1), {}
    for turn in range(60):
        changes = [(b"%d" % chance.randrange(20), chance.choice([None, b"%d" % turn])) for _ in range(5)]
        log.write([Message(VERDICTS, value, key) for key, value in changes])
        expected.update(changes)
        if chance.random() < 0.3:
            log.compact("all")
            values = sorted((key, value) for _, key, value in held(log, VERDICTS))
            assert values == sorted(item for item in expected.items() if item[1])


def test_a_topic_that_had_nothing_to_drop_at_one_erasure_loses_its_old_values_at_the_next(log):
    def erase():
        list(log.erase(PAGES, 0, 0, Erasure(lambda record: record, lambda record: ())))
        log.compact("erased")

    log.write([Message(VERDICTS, b"1", key) for key in (b"a", b"b", b"c")])
    erase()
    assert len(held(log, VERDICTS)) == 3
    log.write([Message(VERDICTS, b"2", b"a"), Message(VERDICTS, None, b"b")])
    erase()
    assert held(log, VERDICTS) == [(2, b"c", b"1"), (3, b"a", b"2")]


def test_a_tombstone_stays_where_its_key_holds_nothing_to_erase(log):
    log.write([Message(topic, value, b"a") for topic in (VERDICTS, DOMAINS) for value in (b"1", None)])
    log.compact("all")
    assert (held(log, VERDICTS), held(log, DOMAINS)) == ([], [(1, b"a", None)])


def test_a_tombstone_waits_for_a_crawler_that_may_be_following(log):
    log.write([Message(VERDICTS, value, b"a") for value in (b"1", None)])
    with closing(log.join("crawl", PAGES)) as crawler:
        crawler.poll()
        log.compact("all")
        assert held(log, VERDICTS) == [(1, b"a", None)]
    log.compact("all")
    assert held(log, VERDICTS) == []


def test_a_view_that_missed_a_tombstone_is_built_again(both_logs, log, settings, view, later, tmp_path):
    def keys_in(view):
        view.catch_up(TABLE)
        return sorted(key for (key,) in view.db.execute("SELECT key FROM evidence"))

    log.write([Message(EVIDENCE, b"1", key) for key in (b"a", b"b")])
    assert keys_in(view) == [b"a", b"b"]
    view.db.execute("INSERT INTO evidence VALUES (x'63', '')")  # as if its record and its tombstone were both gone
    log.write([Message(EVIDENCE, None, b"a")])
    later(days=8)
    log.compact("all")
    assert keys_in(view) == [b"b"]
    with closing(View(log, replace(settings, data=tmp_path / "elsewhere"))) as new:
        assert keys_in(new) == [b"b"]


def test_an_erasure_reads_only_the_segments_that_name_its_subjects(log, monkeypatch):
    monkeypatch.setattr(rewriting, "SEGMENT_BYTES", 1)
    for number in range(50):
        log.write([Message(PAGES, b"%d" % number)])

    def read_to_erase(*subjects):
        read = []

        def edit(record):
            read.append(record.offset)
            return None if int(record.value) in subjects else record

        list(log.erase(PAGES, 0, 50, Erasure(edit, lambda record: [int(record.value)], subjects)))
        return read

    assert len(read_to_erase(3)) == 50
    assert read_to_erase(7, 40) == [7, 40]
    assert len(held(log, PAGES)) == 47
