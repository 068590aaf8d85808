"""One suite for both logs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.waiting import wait_for
from thresher.log import BATCH_BYTES, behind, open_log, read_all, read_span
from thresher.records.topics import PAGES, VERDICTS, Message

pytestmark = pytest.mark.usefixtures("both_logs")


def values(log, topic):
    return [record.value for record in read_all(log, topic)]


def numbered(count, route="a"):
    return [Message(PAGES, b"%d" % n, route=route) for n in range(count)]


def test_one_route_keeps_its_order(log):
    log.write(numbered(1000))
    assert values(log, PAGES) == [b"%d" % n for n in range(1000)]


def test_a_key_can_be_erased(log):
    log.write([Message(VERDICTS, b"{}", b"k"), Message(VERDICTS, None, b"k")])
    assert [(record.key, record.value) for record in read_all(log, VERDICTS)] == [(b"k", b"{}"), (b"k", None)]


def test_a_span_ends_where_it_was_told_to(log):
    log.write(numbered(10))
    middle = log.ends(PAGES)
    log.write(numbered(5))
    assert sum(len(batch.records) for batch in read_span(log, PAGES, ends=middle, limit=3)) == 10
    assert sum(len(batch.records) for batch in read_span(log, PAGES, starts=middle)) == 5


def test_a_new_member_goes_on_from_what_was_committed(log):
    log.write(numbered(6))
    with closing(log.join("group", PAGES)) as member:
        [batch] = member.poll(30, limit=4)
        member.commit([Message(VERDICTS, b"out", b"k")], {batch.partition: batch.end})
        member.poll(30)  # read, never committed
    with closing(log.join("group", PAGES)) as member:
        [batch] = member.poll(30)
    assert [record.value for record in batch.records] == [b"4", b"5"]
    assert values(log, VERDICTS) == [b"out"]
    assert behind(log.committed("group", PAGES), log.ends(PAGES)) >= 2


def test_a_member_that_commits_all_it_polls_has_no_lag(log):
    for route in "abcdef":
        log.write(numbered(3, route))
    with closing(log.join("group", PAGES)) as member:
        while behind(log.committed("group", PAGES), log.ends(PAGES)):
            if batches := member.poll(1):
                member.commit([], {batch.partition: batch.end for batch in batches})
    assert log.committed("group", PAGES) == log.ends(PAGES)


def test_a_commit_needs_no_positions(log):
    with closing(log.join("group", PAGES)) as member:
        wait_for(lambda: member.poll() or member.owned())
        member.commit([Message(VERDICTS, b"out", b"k")], {})
    assert values(log, VERDICTS) == [b"out"]


def test_no_partition_has_two_owners_and_none_is_left_without(log):
    def shared_out(*members):
        for member in members:
            member.poll()
        owned = [partition for member in members for partition in member.owned()]
        assert len(owned) == len(set(owned))
        return len(owned) == log.partitions(PAGES)

    with closing(log.join("group", PAGES)) as second:
        with closing(log.join("group", PAGES)) as first:
            wait_for(lambda: shared_out(first, second) and first.owned())
        wait_for(lambda: shared_out(second))


def test_threads_may_write_at_once(log):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(log.write, [numbered(50, str(n)) for n in range(8)]))
    assert len(values(log, PAGES)) == 400


def test_a_batch_is_bounded_in_bytes(log):
    log.write([Message(PAGES, bytes(400_000), route="a") for _ in range(60)])
    sizes = [sum(len(record.value) for record in batch.records) for batch in read_span(log, PAGES)]
    assert sum(sizes) == 24_000_000
    assert max(sizes) <= 2 * BATCH_BYTES


def test_a_log_keeps_its_identity(log, settings):
    with open_log(settings, create=False) as again:
        assert again.identity == log.identity
