import pytest

from tests.trend_data import open_counting


@pytest.fixture
def counting(settings):
    with open_counting(settings) as opened:
        yield opened
