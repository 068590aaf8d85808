from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.records.trends import EVERYONE, Bucket
from thresher.trending import countmin
from thresher.trending.buckets import allocate, bottom_limits, bucket_edges, edges_before
from thresher.trending.bursts import boosts, sorted_by_hour
from thresher.trending.heavy_hitters import HeavyHitters
from thresher.trending.rows import BOOST, TIME, RaggedRows
from thresher.trending.term_uses import count_uses, unused_terms

HASHES = st.integers(0, EVERYONE - 1)
NOW = 1_700_000_000


def posts_of(posts):
    """Rows from pairs of an author and terms."""
    bounds = np.cumsum([0, *(len(terms) for _, terms in posts)], dtype=np.uint32)
    columns = np.array([[author for author, _ in posts]] * 5, np.uint32)
    return RaggedRows(columns, bounds, np.array([term for _, terms in posts for term in terms], np.uint32))


@given(st.lists(st.tuples(HASHES, st.lists(HASHES, max_size=5)), min_size=1), st.integers(1, 100))
def test_rows_survive_being_split_stored_concatenated_and_filtered(posts, size):
    rows = posts_of(posts)
    parts = [RaggedRows.from_bytes("posts", part.to_bytes()) for part in rows.split(size)]
    assert RaggedRows.concatenate(parts).to_bytes() == rows.to_bytes()
    stays = rows.columns[0] % 2 == 0
    chosen = posts_of([post for post in posts if post[0] % 2 == 0]).to_bytes()
    assert rows.filter(stays).to_bytes() == rows.take(np.flatnonzero(stays)).to_bytes() == chosen
    assert all(part.sizes()[:-1].sum() < size for part in parts)


@given(st.lists(st.tuples(st.integers(0, 3), st.sets(st.integers(0, 5) | HASHES)), min_size=1), st.integers(0, 4))
def test_terms_are_counted_exactly_in_the_posts_that_have_not_expired(posts, expired_before):
    rows = posts_of(posts)  # each column of a row holds the same number, the time received too
    terms = np.unique(np.append(rows.values, np.uint32(6)))
    exact = Counter(term for received, own in posts if not 0 < received < expired_before for term in own)
    assert count_uses(terms, rows.split(40), expired_before).tolist() == [exact[term] for term in terms.tolist()]
    assert set(unused_terms(terms, rows.split(40), expired_before).tolist()) == set(terms.tolist()) - set(exact)


@given(st.lists(HASHES), st.lists(HASHES))
def test_count_min_never_counts_low_and_merges_at_any_width(some, more):
    wide, narrow, both = countmin.empty(64), countmin.empty(8), countmin.empty(8)
    for sketch, terms in ((wide, some), (narrow, more), (both, some + more)):
        countmin.add(sketch, np.array(terms, np.uint32))
    assert (countmin.narrowed(wide, 8) + narrow == both).all()
    assert all(countmin.at_most(both, term) >= count for term, count in Counter(some + more).items())


@given(st.lists(st.tuples(st.integers(0, 2), st.lists(st.integers(0, 14), unique=True)), min_size=1))
def test_heavy_hitters_count_changes_of_author_among_the_last_four_terms_of_a_set(posts):
    sets, expected = [{}, {}], []
    for author, terms in posts:
        for term in terms:
            recent = sets[term % 2]
            count, last = recent.pop(term, (0, None))
            recent[term] = (count + (last != author), author)
            expected.append(count + 1 if last != author else 0)
            if len(recent) > 4:
                del recent[next(iter(recent))]
    assert HeavyHitters.of_size(64).count(posts_of(posts)).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 50), st.integers(1, 9)), min_size=1), st.integers(0, 60))
def test_a_bucket_keeps_as_many_of_the_lowest_authors_as_fit(rows, room):
    places, authors, sizes = np.array(rows).T
    shares = allocate(np.bincount(places, sizes, 3), np.bincount(places, minlength=3), room)
    assert shares.sum() <= room + 1e-9
    for place, limit in enumerate(bottom_limits(places, (authors << 20).astype(np.uint32), sizes, shares)):
        mine = places == place
        assert sizes[mine & (authors << 20 < limit)].sum() <= shares[place]
        assert limit == EVERYONE or sizes[mine & (authors << 20 <= limit)].sum() > shares[place]


@given(HASHES, st.integers(1, 10**9), st.integers(0, 10**6))
def test_bucket_edges_are_few_and_split_no_bucket(now, first, length):
    edges = bucket_edges(now, [Bucket(first, first + length, 1, 1)])
    assert edges[0] == 0
    assert len(edges) < 100
    assert not ((edges > first) & (edges <= first + length)).any()
    times = np.random.default_rng(now).integers(first, first + length + 10**5, 3000).astype(np.uint32)
    assert (edges_before(edges, times) == edges.searchsorted(times, "right")).all()


@given(st.lists(st.tuples(st.integers(0, 20_000), st.lists(HASHES, max_size=3)), min_size=1))
def test_posts_are_put_in_the_order_of_their_hours(posts):
    assert (
        sorted_by_hour(posts_of(posts)).to_bytes()
        == posts_of(sorted(posts, key=lambda post: post[0] // 3600)).to_bytes()
    )


def test_only_new_posts_with_a_term_that_bursts_among_several_authors_get_a_boost():
    usual = [(n, [100 + n % 10]) for n in range(1, 1001)]
    burst, loud = [(n, [7, 100]) for n in range(2001, 2011)], [(3000, [8])] * 50
    posts = posts_of([*usual, *usual[:90], *burst, *loud])
    posts.columns[TIME] = np.where(np.arange(1150) < 1000, NOW - 3600, NOW)
    posts.columns[BOOST] = 0
    posts.columns[BOOST, 0] = 5
    assert boosts(posts).tolist() == [5] + [1] * 1089 + [int(1.5 * 150 / 10)] * 10 + [1] * 50
