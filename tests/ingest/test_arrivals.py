import itertools
import threading

import pytest

from thresher.ingest.arrivals import arrivals


@pytest.mark.parametrize("limit", [1, 7, 5000])
def test_every_item_comes_once_and_in_order_in_batches_within_the_limit(limit):
    batches = list(arrivals(range(2000), limit))
    assert list(itertools.chain.from_iterable(batches)) == list(range(2000))
    assert max(map(len, batches)) <= limit


def test_what_has_come_is_given_while_the_source_waits():
    go_on = threading.Event()

    def source():
        yield 1
        go_on.wait()
        yield 2

    items = itertools.chain.from_iterable(arrivals(source(), 100))
    assert next(items) == 1
    go_on.set()
    assert list(items) == [2]


def test_an_error_of_the_source_comes_after_its_items():
    def source():
        yield from (1, 2)
        raise OSError("cut")

    items = []
    with pytest.raises(OSError, match="cut"):
        for batch in arrivals(source(), 100):
            items += batch
    assert items == [1, 2]
