"""A cluster that release 0.1.0 set up."""

import itertools
import json

from tests.kafka import traffic
from tests.kafka.administration import admin_of, config_of, configure, grant, make_topic, topics_of
from tests.kafka.logins import as_ann
from tests.waiting import wait_for
from thresher.log import open_log, read_all
from thresher.log.kafka.plan import ALL_TOPICS, ARCHIVES, planned
from thresher.records.topics import POSTS, Message
from thresher.settings import Settings


def test_queries_work_before_any_writer_and_the_first_writer_brings_it_up_to_date(
    settings, admin, thresher, first_release, tmp_path
):
    first_release("topics", "--apply")
    with open_log(settings, create=False) as early:
        assert thresher.json("status")[0]["rejected"] == 0
        assert thresher.json("verdicts") == []
        assert list(early.history(POSTS, early.ends(POSTS))) == []
        assert len(topics_of(admin, settings.kafka_prefix)) == 18

        (tmp_path / "posts.jsonl").write_text(json.dumps(traffic.record(1)))
        thresher("ingest", "posts.jsonl")
        with open_log(settings) as log:
            assert log.identity == early.identity
            log.write([Message(ARCHIVES[POSTS], b"new", b"key")])
        assert [record.value for record in read_all(early, ARCHIVES[POSTS])] == [b"new"]
    for row in planned(settings):
        assert config_of(admin, row.topic).items() >= row.config.items()


def test_without_the_rights_the_commands_that_are_printed_are_enough(guarded, thresher, first_release, monkeypatch):
    monkeypatch.setenv("THRESHER_KAFKA_PREFIX", "older")
    monkeypatch.setenv("THRESHER_KAFKA_PARTITIONS", "1")
    admin = admin_of(guarded)
    first_release("topics", "--apply", "--kafka", guarded.address)
    grant(guarded, "older", without=["Create", "AlterConfigs"])
    ann = as_ann(guarded)
    assert thresher.json("verdicts", env=ann) == []

    def run_printed(said, tool):
        """Do what each printed command asks for, since the tests have Kafka's jars and not its scripts."""
        commands = [line.split() for line in said.splitlines() if tool in line]
        assert commands
        for words in commands:
            (create if "--create" in words else alter)(admin, words)

    run_printed(thresher("process", "--drain", env=ann, status=1).stderr, "kafka-topics.sh")
    wait_for(lambda: len(topics_of(admin, "older")) == len(ALL_TOPICS))
    run_printed(thresher("process", "--drain", env=ann).stderr, "kafka-configs.sh")
    assert "more than a day" not in thresher("process", "--drain", env=ann).stderr
    for row in planned(Settings.load()):
        assert config_of(admin, row.topic).items() >= row.config.items()


def after(words, option):
    return [value for name, value in itertools.pairwise(words) if name == option]


def create(admin, words):
    config = dict(setting.split("=") for setting in after(words, "--config"))
    make_topic(admin, *after(words, "--topic"), int(*after(words, "--partitions")), config)


def alter(admin, words):
    [values] = after(words, "--add-config")
    config = dict(setting.split("=") for setting in values.strip("';").split(","))
    for topic in words[words.index("in") + 1 : words.index("do")]:
        configure(admin, topic.rstrip(";"), config)
