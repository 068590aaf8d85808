import pytest

from tests.crawler.conftest import web  # noqa: F401
from thresher.stream.log import open_log


@pytest.fixture
def settings(kafka):
    return kafka


@pytest.fixture
def log(settings):
    with open_log(settings) as opened:
        yield opened
