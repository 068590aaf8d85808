import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.state import hll


def sketch(items):
    registers = np.zeros(256, np.uint8)
    for item in items:
        hll.add(registers, hll.hash_of(str(item)))
    return registers


@given(st.integers(0, 10**9), st.integers(0, 5000))
def test_the_estimate_is_within_four_standard_errors(first, count):
    assert abs(hll.estimate(sketch(range(first, first + count))) - count) <= 4 * 1.04 / 16 * count + 1


@given(st.lists(st.integers()), st.lists(st.integers()))
def test_the_maximum_of_two_sketches_is_the_sketch_of_the_union(some, others):
    assert (np.maximum(sketch(some), sketch(others)) == sketch({*some, *others})).all()
