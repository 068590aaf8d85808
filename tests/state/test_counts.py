from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.state.counts import TermCounts, look_up, totals_by

lots = st.lists(st.lists(st.integers(0, 20) | st.integers(0, 2**32 - 1), max_size=40), max_size=6)


def counted(lots):
    terms = TermCounts.empty()
    for lot in lots:
        terms = TermCounts.from_bytes(terms.plus(np.array(lot, np.uint32)).to_bytes())
    return terms


@given(lots)
def test_counts_are_exact_and_in_order(lots):
    exact = Counter(term for lot in lots for term in lot)
    assert list(zip(*counted(lots), strict=True)) == sorted(exact.items())


@given(lots, st.integers(1, 20), st.sampled_from([1, 0.3]))
def test_pruning_keeps_the_most_frequent_and_then_the_lowest_hashes(lots, cap, factor):
    terms = counted(lots).scaled(factor)
    best = sorted(zip(*terms, strict=True), key=lambda pair: (-pair[1], pair[0]))[:cap]
    assert list(zip(*terms.pruned(cap), strict=True)) == sorted(best)


@given(lots, lots)
def test_a_look_up_gives_the_places_and_counts_of_the_known_terms(known, lots):
    vocabulary, terms = counted(known).hashes, counted(lots)
    place = {term: at for at, term in enumerate(vocabulary)}
    expected = [(place[term], count) for term, count in zip(*terms, strict=True) if term in place]
    assert list(zip(*look_up(vocabulary, *terms), strict=True)) == expected


@given(st.lists(st.tuples(st.integers(0, 191), st.integers(1, 9))), st.sampled_from([np.uint16, np.int64]))
def test_counts_are_totalled_by_key_in_order(pairs, key_type):
    exact = Counter(key for key, count in pairs for _ in range(count))
    keys = np.array([key for key, _ in pairs], key_type)
    counts = np.array([count for _, count in pairs], float)
    assert list(zip(*totals_by(keys, counts, 192), strict=True)) == sorted(exact.items())
