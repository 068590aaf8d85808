"""A version never falls or comes twice, whatever has become of the state, the records or the models."""

import shutil
from contextlib import closing

import msgspec
import pytest
from confluent_kafka import TopicPartition

from tests.models import contrary
from tests.posting import person
from tests.stream.counting import crash
from tests.stream.hosting import closes, honest, process, spam
from tests.waiting import wait_for
from thresher.errors import ThresherError
from thresher.operations.switching import Choice, use
from thresher.records.topics import PAGES, POSTS
from thresher.stream import policy
from thresher.stream.jobs import HOSTS, USERS, lag
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.runner import Runner
from thresher.stream.runtime.worker import work
from thresher.view.verdicts import verdict_of

CONTRARY = Choice("host", contrary().to_bytes())


def on_kafka(test):
    only_kafka = pytest.mark.parametrize("both_logs", [pytest.param("kafka", marks=pytest.mark.kafka)], indirect=True)
    return only_kafka(pytest.mark.usefixtures("both_logs")(test))


def process_and_crash(log, settings, messages):
    adopt(log, settings, "host")
    log.write(messages)
    runner = Runner(log, settings, HOSTS)
    wait_for(lambda: not runner.step(0.05) and not lag(log, HOSTS))
    crash(runner)


@pytest.fixture
def unloadable(monkeypatch):
    """The names of models that this thresher cannot load."""
    names, load = set(), policy.load_model

    def load_others(log, name):
        if name in names:
            raise ThresherError(f"{name} cannot be loaded")
        return load(log, name)

    monkeypatch.setattr(policy, "load_model", load_others)
    return names


@pytest.fixture
def expire(log, settings, admin):
    """Drop all that a topic holds, as the brokers' retention would."""

    def expire(topic):
        places = [TopicPartition(f"{settings.kafka_prefix}.{topic.name}", *end) for end in log.ends(topic).items()]
        for future in admin.delete_records(places).values():
            future.result()

    return expire


def test_lost_state_is_rebuilt_without_the_models_of_its_time(log, settings, unloadable):
    first = process(log, settings, spam("a.test", 12) + closes(log, "a.test"))[-1]
    use(log, settings, CONTRARY)
    second = process(log, settings)[-1]
    unloadable.add(first.model)
    shutil.rmtree(settings.data / "state")
    assert process(log, settings, closes(log, "a.test"))[-1] == second
    third = process(log, settings, spam("a.test", 1, "/more") + closes(log, "a.test"))[-1]
    assert (third.evidence, third.version) == (13, second.version + 1)


def test_a_backlog_under_a_model_that_cannot_be_loaded_gives_way_to_model_use(log, settings, view, unloadable):
    unloadable.add(adopt(log, settings, "host").model)
    log.write(spam("a.test", 6) + closes(log, "a.test"))
    use(log, settings, CONTRARY)
    assert verdict_of(view, "host", "a.test").model == CONTRARY.id


def test_a_replay_keeps_what_was_published_though_the_model_now_scores_otherwise(both_logs, log, settings, monkeypatch):
    process_and_crash(log, settings, spam("a.test", 12) + closes(log, "a.test"))
    monkeypatch.setattr(policy, "load_model", lambda *_: policy.model_from(CONTRARY.data, "changed"))
    verdicts = process(log, settings, closes(log, "a.test"))
    assert [verdict.version for verdict in verdicts] == list(range(1, len(verdicts) + 1))
    assert [verdict.label for verdict in verdicts[-2:]] == ["spam", "normal"]


def test_the_log_alone_is_a_backup_after_retention(log, settings, view, later):
    brief = msgspec.structs.replace(settings, page_retention_days=1)
    before = process(log, brief, spam("a.test", 30) + closes(log, "a.test"))[-1]
    later(days=3)
    work(log, brief, [HOSTS], until=lambda: True)
    assert not [record for batch in log.history(PAGES, log.ends(PAGES)) for record in batch.records]
    shutil.rmtree(settings.data / "state")
    after = process(log, brief, spam("a.test", 1, "/new") + closes(log, "a.test"))[-1]
    assert (after.label, after.evidence, after.version) == ("spam", 31, before.version + 1)


@on_kafka
def test_versions_go_on_after_a_crash_and_a_week_with_no_worker(log, settings, admin, expire):
    process_and_crash(log, settings, spam("a.test", 12) + closes(log, "a.test"))
    expire(PAGES)
    group = f"{settings.kafka_prefix}.{HOSTS.name}"
    wait_for(lambda: not admin.delete_consumer_groups([group])[group].exception())
    verdicts = process(log, settings, spam("a.test", 6, "/new") + closes(log, "a.test"))
    assert [verdict.version for verdict in verdicts] == list(range(1, len(verdicts) + 1))
    assert verdicts[-1].evidence == 6


@on_kafka
def test_posts_that_expire_before_their_first_read_take_no_policy_with_them(log, settings, view, expire):
    adopt(log, settings, "user")
    expire(POSTS)
    log.write([*route(person("ann", 6), 3), *close_messages("user", ["ann"], 3)])
    with closing(Runner(log, settings, USERS)) as runner:
        runner.catch_up()
    assert verdict_of(view, "user", "ann").evidence == 6


@on_kafka
def test_a_change_of_model_that_expired_unread_is_sent_again(log, settings, view, expire):
    process(log, settings, honest("a.test", 6) + closes(log, "a.test"))
    use(log, settings, CONTRARY)
    expire(PAGES)
    work(log, settings, [HOSTS], until=lambda: True)
    assert verdict_of(view, "host", "a.test").model == CONTRARY.id
