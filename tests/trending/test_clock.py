import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.trending import clock

NOW = 1_700_000_000
WALL = NOW + 10**9


def extent(times, authors, wall=WALL):
    return clock.extent(clock.stamps(times, authors), wall)


def merged_extent(times, authors, partitions, wall=WALL):
    parts = [authors % partitions == partition for partition in range(partitions)]
    stamps = [s for part in parts for s in clock.boundary_stamps(clock.stamps(times[part], authors[part]), wall)]
    return clock.extent(np.sort(np.array(stamps, np.uint64)), wall)


@given(st.integers(1, 3000), st.integers(0, 99), st.integers(0, 3), st.integers(1, 12))
def test_the_clock_follows_the_crowd_at_any_pace_and_over_any_partitions(gap, seed, absurd, partitions):
    rng = np.random.default_rng(seed)
    times = np.append(NOW - gap * np.arange(300), NOW + 10**7 * (1 + rng.permutation(20)[:absurd]))
    authors = rng.permutation(len(times))
    assert extent(times, authors) == merged_extent(times, authors, partitions) == (NOW - 299 * gap, NOW, NOW)


@given(st.integers(1, 30), st.integers(1, 12), st.sampled_from([3600, 86400, 10**8]), st.integers(1, 10))
def test_after_a_pause_now_moves_on_once_twelve_authors_have_posted(count, partitions, pause, posts_each):
    later = NOW + pause + np.arange(count * posts_each)
    times = np.append(NOW - np.arange(5000), later)
    authors = np.append(np.arange(5000), 5000 + np.arange(len(later)) % count)
    expected = later[-1] if count >= 12 else NOW
    assert extent(times, authors).now == merged_extent(times, authors, partitions).now == expected


def test_no_number_of_authors_moves_the_clock_into_the_future_unless_most_posts_are_there():
    times = NOW + np.append(-np.arange(5000), 3600 + np.arange(500))
    authors = np.arange(len(times))
    assert merged_extent(times, authors, 12, wall=NOW + 10) == (NOW - 4999, NOW, NOW)
    assert extent(times, authors, wall=NOW - 10**6).now == times.max()


def test_stored_state_does_not_follow_a_crowd_far_ahead_of_all_others():
    times = NOW + np.append(-np.arange(5000), 10**8 + np.arange(40))
    assert clock.now_without_wall_clock(clock.stamps(times, np.arange(len(times)))) == NOW


def test_the_clock_works_for_one_author_or_one_post():
    assert extent(NOW + np.arange(1000), np.zeros(1000)) == (NOW, NOW + 999, NOW + 999)
    assert extent(np.array([NOW]), np.zeros(1)) == (NOW, NOW, NOW)
