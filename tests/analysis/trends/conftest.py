import pytest

from tests.trending import open_counting


@pytest.fixture
def counting(settings):
    with open_counting(settings) as opened:
        yield opened
