import itertools

import pytest

from thresher.errors import ThresherError
from thresher.state import migrations
from thresher.state.layout import AggregateFormat, Layout
from thresher.state.migrations import convert_aggregates
from thresher.state.store import Store

FIRST, SECOND, THIRD = (Layout((name,), 1) for name in "abc")
KEYS = [b"a:%d" % number for number in range(7)]


def release(current):
    """Its aggregates are just the name of their layout's feature."""

    def converter(stored):
        def convert(aggregate):
            assert aggregate.decode() == stored.features[0]
            return current.features[0].encode()

        return convert

    return AggregateFormat(current, FIRST, converter)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(migrations, "_CONVERTED_AT_ONCE", 2)
    store = Store(tmp_path / "store")
    for key in KEYS:
        store.put(key, b"a")
    yield store
    store.close()


@pytest.mark.parametrize("steps", range(5))
@pytest.mark.parametrize("last", [SECOND, THIRD])
def test_a_conversion_that_was_cut_off_is_finished_by_any_later_release(store, steps, last):
    list(itertools.islice(convert_aggregates(store, b"a:", release(SECOND)), steps))
    for _ in range(2):
        list(convert_aggregates(store, b"a:", release(last)))
    assert set(store.get_many(KEYS)) == {last.features[0].encode()}


def test_terms_of_a_later_tokeniser_are_refused(store):
    list(convert_aggregates(store, b"a:", release(Layout(("a",), 2))))
    with pytest.raises(ThresherError, match="later thresher"):
        list(convert_aggregates(store, b"a:", release(FIRST)))
