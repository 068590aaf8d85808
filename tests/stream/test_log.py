"""One suite for both logs."""

from contextlib import closing

from thresher.records.topics import PAGES, VERDICTS, Message
from thresher.stream.log import behind, read_all, read_span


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
