import pytest

from tests.crawler.conftest import web  # noqa: F401


@pytest.fixture
def settings(kafka):
    return kafka
