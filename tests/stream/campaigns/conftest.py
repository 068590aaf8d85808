import pytest

from tests.waves import Flow


@pytest.fixture
def flow(view):
    return Flow(view)
