import json
import logging

import msgspec
import pytest
from msgspec.structs import replace

from tests.kafka.administration import config_of, configure, make_topic
from tests.waiting import wait_for
from thresher.errors import ThresherError
from thresher.log import open_log, read_all
from thresher.log.kafka.plan import configuration
from thresher.records.pages import ParsedPage
from thresher.records.posts import Posts
from thresher.records.public import Post
from thresher.records.reports import Reject
from thresher.records.topics import EVIDENCE, PAGES, POLICIES, POSTS, REJECTS, URLS, VERDICTS, Message
from thresher.stream.router import route


@pytest.fixture
def make(admin, settings):
    """Make a topic as an administrator would have."""

    def make(name, partitions=3, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        make_topic(admin, f"{settings.kafka_prefix}.{name}", partitions, config)

    return make


def test_topics_are_made_as_the_command_prints_them(log, admin, thresher):
    plan = [row for row in thresher.json("topics") if "topic" in row]
    found = admin.list_topics(timeout=60).topics
    for row in plan:
        assert len(found[row["topic"]].partitions) == row["partitions"]
        assert config_of(admin, row["topic"]).items() >= row["config"].items()
    configs = {row["topic"].partition(".")[2]: row["config"] for row in plan}
    assert configs["verdicts"]["cleanup.policy"] == "compact"
    assert configs["pages"]["retention.ms"] == configs["policies"]["retention.ms"] == "-1"
    assert configs["posts"]["retention.ms"] == str(7 * 86_400_000)


def test_the_brokers_partition_count_outranks_the_setting(make, settings):
    make("pages", 5)
    with open_log(settings) as log:
        assert [log.partitions(topic) for topic in (PAGES, URLS, POLICIES)] == [5, 5, 1]


def test_a_topic_that_no_longer_matches_its_state_is_refused(make, settings):
    make("posts", 4)
    make("posts-state", 2, cleanup_policy="compact")
    with pytest.raises(ThresherError, match=r"posts has 4 partitions and .*posts-state has 2"):
        open_log(settings)


def test_a_topic_that_would_lose_verdicts_is_refused_until_the_plan_is_applied(make, settings, thresher):
    make("verdicts")
    assert "verdicts has cleanup.policy=delete" in thresher("process", status=1).stderr
    thresher("topics", "--apply")
    wait_for(lambda: thresher.start("process", "--drain").wait() == 0)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("pages", {"retention.bytes": "1000000"}),
        ("posts-archive", {"retention.bytes": "1000000"}),
        ("policies", {"retention.ms": "86400000"}),
        ("posts", {"cleanup.policy": "compact"}),
        ("posts-state", {"retention.ms": "86400000", "cleanup.policy": "compact,delete"}),
    ],
)
def test_a_setting_that_would_lose_records_is_refused(log, settings, admin, name, config):
    configure(admin, f"{settings.kafka_prefix}.{name}", config)
    with pytest.raises(ThresherError, match=f"{name} has {next(iter(config))}=.* would lose records"):
        open_log(settings)


def test_settings_that_would_keep_erased_records_are_mended_and_stricter_ones_are_left(make, settings, admin, caplog):
    month = 30 * 86_400_000
    make("evidence", cleanup_policy="compact", delete_retention_ms=month, min_compaction_lag_ms=month)
    make("posts", segment_ms=600_000)
    make("pages")
    with open_log(settings):
        planned_evidence = configuration(EVIDENCE, 0)
    periods = {name: value for name, value in planned_evidence.items() if name.endswith(".ms") and value != "-1"}
    wait_for(lambda: config_of(admin, f"{settings.kafka_prefix}.evidence").items() >= periods.items())
    assert config_of(admin, f"{settings.kafka_prefix}.posts")["segment.ms"] == "600000"
    assert config_of(admin, f"{settings.kafka_prefix}.pages")["retention.ms"] == "-1"
    assert "more than a day" not in caplog.text


def test_a_retention_that_differs_is_told_and_left_alone(log, settings, admin, caplog):
    with caplog.at_level(logging.WARNING), open_log(replace(settings, page_retention_days=1)):
        assert "pages has retention.ms=-1 where the settings call for 86400000" in caplog.text
    assert config_of(admin, f"{settings.kafka_prefix}.pages")["retention.ms"] == "-1"


def test_a_query_makes_no_topics(settings, admin, thresher):
    assert "has no topics called" in thresher("verdicts", status=1).stderr
    assert not [name for name in admin.list_topics(timeout=60).topics if name.startswith(settings.kafka_prefix)]


def test_topics_that_are_made_again_are_another_log(log, settings, admin):
    name = f"{settings.kafka_prefix}.verdicts"
    admin.delete_topics([name])[name].result()
    wait_for(lambda: name not in admin.list_topics(timeout=60).topics)
    with open_log(settings) as again:
        assert again.identity != log.identity


def test_a_page_larger_than_the_broker_takes_is_cut_and_flagged(make, settings):
    make("pages", max_message_bytes=100_000)
    links = [f"http://a.test/{n}" for n in range(5000)]
    pages = [ParsedPage("http://a.test/", "é" * 150_000, links=links), ParsedPage("http://a.test/small", "text")]
    with open_log(settings) as log:
        log.write(route(pages, 3))
        large, small = (msgspec.msgpack.decode(record.value, type=ParsedPage) for record in read_all(log, PAGES))
    assert (large.cut, small) == (True, pages[1])
    assert pages[0].text.startswith(large.text) and len(large.text) > 10_000
    assert large.links and large.links == links[: len(large.links)]


def test_a_pack_that_is_too_large_is_split_and_only_a_post_that_never_fits_is_set_aside(make, settings):
    make("posts", max_message_bytes=100_000)
    posts = [Post(str(n), "ann", "x" * (95_000 if n == 7 else 20_000)) for n in range(20)]
    with open_log(settings) as log:
        log.write(route(posts, 3))
        packs = [msgspec.msgpack.decode(record.value, type=Posts) for record in read_all(log, POSTS)]
        [reject] = [msgspec.msgpack.decode(record.value, type=Reject) for record in read_all(log, REJECTS)]
    assert [post for pack in packs for post in pack.posts] == posts[:7] + posts[8:]
    assert "max.message.bytes" in reject.cause


def test_a_write_that_fails_halfway_leaves_nothing(log):
    first = Message(VERDICTS, json.dumps("first").encode(), b"k")
    with pytest.raises(ThresherError, match=r"max\.message\.bytes"):
        log.write([first, Message(VERDICTS, bytes(9 << 20), b"k")])
    log.write([replace(first, value=b"second")])
    assert [record.value for record in read_all(log, VERDICTS)] == [b"second"]
