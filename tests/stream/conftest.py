"""A test that uses `both_logs` runs twice: its `settings` and `log` are embedded, and then on Kafka."""

import pytest

from thresher.stream.log import open_log


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def both_logs(request):
    return request.param


@pytest.fixture
def settings(settings, request):
    on_kafka = "both_logs" in request.fixturenames and request.getfixturevalue("both_logs") == "kafka"
    return request.getfixturevalue("kafka") if on_kafka else settings


@pytest.fixture
def log(settings):
    with open_log(settings) as opened:
        yield opened
