"""A cluster of three brokers, of which one starts first."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.kafka.administration import admin_of, make_topic, topics_of
from tests.waiting import wait_for
from thresher.log import open_log
from thresher.log.kafka import cluster as kafka_cluster
from thresher.log.kafka.plan import ALL_TOPICS, planned
from thresher.records.topics import INBOX, Message
from thresher.settings import Settings
from tools.kafka.broker import Broker

PRODUCTION = {
    "default.replication.factor": 3,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}


@pytest.fixture
def first(policy, tmp_path):
    properties = policy["properties"] | PRODUCTION
    with Broker(tmp_path / "first", properties=properties, classes=policy["classes"]) as broker:
        yield broker


def on(broker, prefix):
    return Settings(kafka=broker.address, kafka_prefix=prefix, kafka_partitions=1)


def replicas(admin, prefix):
    topics = wait_for(lambda: len(found := topics_of(admin, prefix)) == len(ALL_TOPICS) and found)
    return {len(partition.replicas) for topic in topics.values() for partition in topic.partitions.values()}


def write_one(settings):
    with open_log(settings) as log:
        log.write([Message(INBOX, b"a record")])


def join_a_group(settings):
    with open_log(settings) as log, closing(log.join("any", INBOX)) as member:
        wait_for(lambda: member.poll() is None or member.owned())


def test_a_cluster_that_lacks_brokers_is_waited_for_with_the_cause_and_then_gets_its_replicas(
    first, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(kafka_cluster, "_SLOW_SECONDS", 1)
    admin = admin_of(first)
    for row in planned(on(first, "single")):
        make_topic(admin, row.topic, 1, row.config, replicas=1)

    with ExitStack() as others, ThreadPoolExecutor() as pool:
        waiting = [
            pool.submit(write_one, on(first, "new")),
            pool.submit(write_one, on(first, "single")),
            pool.submit(join_a_group, on(first, "single")),
        ]
        try:
            wait_for(lambda: "default.replication.factor needs more brokers" in caplog.text, 30)
            for cause in ("transaction.state.log.replication.factor=3", "offsets.topic.replication.factor=3"):
                wait_for(lambda cause=cause: caplog.text.count(cause) >= 2, 30)
            assert not topics_of(admin, "new")
        finally:
            for node in (2, 3):
                others.enter_context(Broker(tmp_path / str(node), properties=PRODUCTION, joins=(first, node)))
        for work in waiting:
            work.result()

        assert replicas(admin, "new") == {3}
        assert "Too few replicas (1, where this cluster calls for 3) in single.inbox" in caplog.text
        assert "in new." not in caplog.text

        write_one(on(first, "two"))  # the policy allows no other number
        assert replicas(admin, "two") == {2}
