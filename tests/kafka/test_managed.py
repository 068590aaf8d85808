"""A cluster that limits topic settings, hides them, or lets no records be deleted."""

import time

import pytest

from tests.kafka.administration import admin_of, config_of, grant, make_topic
from tests.kafka.logins import ann_options
from tests.kafka.test_erasure import erase, fill, kept
from thresher.errors import ThresherError
from thresher.log import open_log, read_all
from thresher.log.kafka.plan import ARCHIVES
from thresher.records.public import Post
from thresher.records.topics import POSTS, VERDICTS
from thresher.settings import Settings
from thresher.stream.jobs import USERS
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.worker import work

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def as_ann(broker, prefix, without):
    grant(broker, prefix, without=without)
    options = ann_options(broker)
    return Settings(kafka=broker.secure_address, kafka_prefix=prefix, kafka_partitions=1, kafka_options=options)


def test_refused_settings_become_the_nearest_allowed_and_the_cost_is_said_once(guarded, caplog):
    admin = admin_of(guarded)
    settings = Settings(kafka=guarded.address, kafka_prefix="managed", kafka_partitions=1)
    make_topic(admin, "managed.evidence", 1, {"cleanup.policy": "compact"})
    with open_log(settings) as log:
        adopt(log, settings, "user")
        posts = [Post(str(n), "ann", "some words", time.time()) for n in range(5)]
        log.write([*route(posts, 1), *close_messages("user", ["ann"], 1)])
        work(log, settings, [USERS], until=lambda: True)
        assert [record.key for record in read_all(log, VERDICTS)] == [b"user:ann"]
    for made_or_mended in ("verdicts", "evidence"):
        config = config_of(admin, f"managed.{made_or_mended}")
        assert int(config["segment.ms"]) == 5 * HOUR_MS
        assert int(config["max.compaction.lag.ms"]) == 7 * DAY_MS
        assert int(config["delete.retention.ms"]) == 6 * HOUR_MS
    assert int(config_of(admin, "managed.pages")["retention.ms"]) == 90 * DAY_MS
    assert int(config_of(admin, "managed.pages")["max.message.bytes"]) == 1 << 20
    assert config_of(admin, "managed.rejects")["cleanup.policy"] == "compact"
    for cost in ("stays on the brokers' disks longer", "a larger page is cut", "policies has retention.ms"):
        assert caplog.text.count(cost) == 1


def test_the_plan_can_be_applied_as_far_as_the_limits_allow(guarded, thresher):
    options = {"THRESHER_KAFKA_PREFIX": "managed-applied", "THRESHER_KAFKA_PARTITIONS": "1"}
    assert (
        "The nearest that Kafka allows" in thresher("topics", "--apply", "--kafka", guarded.address, env=options).stderr
    )


def test_hidden_settings_stop_nothing(guarded, caplog):
    with open_log(as_ann(guarded, "hidden", without=["DescribeConfigs", "AlterConfigs"])) as log:
        fill(log, 3)
        assert kept(log) == [0, 1, 2]
    assert caplog.text.count("does not show") == 1


@pytest.mark.parametrize("name", ["verdicts", "pages"])
def test_a_topic_that_would_lose_records_is_refused_where_we_may_not_mend_it(guarded, name):
    prefix = f"unmendable-{name}"
    make_topic(admin_of(guarded), f"{prefix}.{name}", 1, {})
    with pytest.raises(ThresherError, match=f"{name} has .* would lose records"):
        open_log(as_ann(guarded, prefix, without=["AlterConfigs"]))


def test_with_no_right_to_delete_erased_records_still_leave_the_history_for_good(guarded, caplog):
    with open_log(as_ann(guarded, "undeletable", without=["Delete"])) as log:
        fill(log, 6)
        erase(log, {1})
        erase(log, {4})
        assert kept(log) == [0, 2, 3, 5]
        copies = [record.value for record in read_all(log, ARCHIVES[POSTS]) if record.value == b"0"]
    assert len(copies) == 1
    assert caplog.text.count("Records cannot be deleted from undeletable.posts") == 1
