import json
from contextlib import closing

import msgspec
import pytest
from msgspec.structs import replace

from tests.stream.counting import crash
from tests.waiting import wait_for
from thresher.log import read_all, read_span
from thresher.records.reports import Reject
from thresher.records.topics import INBOX, PAGES, POSTS, REJECTS, Message, partition_of
from thresher.stream.jobs import ROUTER, lag
from thresher.stream.runtime.runner import Runner

pytestmark = pytest.mark.usefixtures("both_logs")


def scatter(log, records):
    values = [
        record if record is None or isinstance(record, bytes) else json.dumps(record).encode() for record in records
    ]
    log.write([Message(INBOX, value, route=n % log.partitions(INBOX)) for n, value in enumerate(values)])


def route_all(log, settings):
    runner = Runner(log, settings, ROUTER)
    wait_for(lambda: not runner.step(0.05) and not lag(log, ROUTER))
    return runner


def unpacked(records):
    return [msgspec.msgpack.decode(record.value) for record in records]


def test_a_users_posts_meet_behind_the_policy_whatever_their_keys(log, settings):
    scatter(log, [{"id": str(n), "user": "ann", "text": f"post {n}"} for n in range(9)])
    route_all(log, settings).close()
    home = partition_of(b"ann", log.partitions(POSTS))
    policy, *packs = unpacked(r for batch in read_span(log, POSTS) if batch.partition == home for r in batch.records)
    assert policy[0] == "policy"
    assert sorted(post["id"] for pack in packs for post in pack[1]) == list("012345678")


def test_bad_records_are_set_aside_with_their_place_and_the_rest_go_on(log, settings):
    good = {"id": "1", "user": "ann", "text": "hello"}
    bad = [b"{", None, b"\xff", {"url": "ftp://a.test/", "text": "x"}, json.dumps(good).encode() * 2]
    scatter(log, [*bad, json.dumps(good, indent=2).encode()])
    route_all(log, settings).close()
    rejects = [msgspec.msgpack.decode(record.value, type=Reject) for record in read_all(log, REJECTS)]
    assert len(rejects) == len(bad)
    assert [reject.place for reject in rejects if reject.record == b"{"] == ["inbox[0]@0"]
    assert [record[1] for record in unpacked(read_all(log, POSTS)) if record[0] == "posts"] == [[good]]


def test_an_idle_host_is_closed_even_if_the_worker_that_saw_it_crashed(log, settings):
    scatter(log, [{"url": "http://a.test/", "html": "<title>Hi</title><p>Some text"}])
    crash(route_all(log, settings))
    with closing(Runner(log, replace(settings, idle_seconds=0.2), ROUTER)) as runner:
        wait_for(lambda: not runner.step() and ["close", ["a.test"]] in unpacked(read_all(log, PAGES)))
    [page] = [record for record in unpacked(read_all(log, PAGES)) if record[0] == "page"]
    assert page[1:4] == ["http://a.test/", "Some text", "Hi"]
