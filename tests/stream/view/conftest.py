import pytest

from thresher.stream.view import open_view


@pytest.fixture
def view(settings):
    with open_view(settings, create=True) as opened:
        yield opened
