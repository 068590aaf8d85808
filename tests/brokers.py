"""A pytest plugin: a real Kafka broker for the tests that ask for one, which are marked `kafka`."""

import json
import os
import uuid

import pytest
from confluent_kafka.admin import AdminClient

from thresher.settings import Settings
from tools.kafka.broker import Broker, missing

QUICK_BROKER = {
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.cleaner.backoff.ms": 200,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
    "log.segment.delete.delay.ms": 0,
}


def unavailable(reason):
    """Skip for want of a tool, except in CI, where every test must run."""
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(reason)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "java" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.kafka)


@pytest.fixture(scope="session")
def java():
    if reason := missing():
        unavailable(reason)


@pytest.fixture(scope="session")
def broker(java, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker"), properties=QUICK_BROKER) as running:
        yield running


@pytest.fixture
def admin(broker):
    return AdminClient({"bootstrap.servers": broker.address, "log_level": 0})


@pytest.fixture
def kafka(broker, admin, tmp_path, monkeypatch):
    """Settings for topics of this test's own. Commands that the test starts find them in the environment."""
    prefix = uuid.uuid4().hex[:8]
    options = {"session.timeout.ms": 6000, "transaction.timeout.ms": 10_000}
    variables = {"": broker.address, "_PREFIX": prefix, "_PARTITIONS": "3", "_OPTIONS": json.dumps(options)}
    for name, value in variables.items():
        monkeypatch.setenv(f"THRESHER_KAFKA{name}", value)
    yield Settings.load(data=str(tmp_path / "thresher-data"))
    if topics := [name for name in admin.list_topics(timeout=60).topics if name.startswith(prefix)]:
        for future in admin.delete_topics(topics).values():
            future.exception()
