from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.posting import bot, interleaved, person
from thresher.classifiers.users.features import NAMES, TIMING, behaviour
from thresher.records.public import Author, Post
from thresher.state.users import aggregate, habits, table
from thresher.state.users.counting import add_posts
from thresher.state.users.update import HORIZON
from thresher.text.folding import fold_all
from thresher.text.terms import tokenise

LINK_FEATURES = ("links a post", "posts with a link", "posts that end in a link")


def count(posts, size=10**9):
    stored, snapshots = {}, []
    for at in range(0, len(posts), size):
        counted = add_posts(posts[at : at + size], lambda ids: list(map(stored.get, ids)))
        stored.update(counted.aggregates)
        snapshots += [(at + place, total, snapshot) for place, total, snapshot in counted.snapshots]
    return stored, snapshots


def features_of(posts):
    (last,) = count(posts)[0].values()
    return dict(zip(NAMES, behaviour(aggregate.Joined.of([last]), [last])[0].tolist(), strict=True))


def said(*texts, **fields):
    return [Post(str(n), "ann", text, **fields) for n, text in enumerate(texts)]


texts = st.text(st.sampled_from("ab #@Ⓐ東京😀.,\n") | st.characters(codec="utf-8"), max_size=40)
any_posts = st.builds(
    Post,
    id=st.integers(0, 30).map(str),
    user=st.sampled_from(["ann", "bo", "é"]),
    text=texts,
    time=st.none() | st.floats(0, 2e9),
    handle=st.sampled_from([None, "old", "new"]),
    repost_of=st.sampled_from([None, "1"]),
    author=st.sampled_from([None, Author(5.0, 1), Author(posts=3)]),
    links=st.sampled_from([None, ["https://example.org/"]]),
)


@given(st.lists(any_posts, min_size=1, max_size=60), st.integers(1, 50))
def test_aggregates_and_snapshots_do_not_depend_on_batches(posts, size):
    posts = interleaved(posts, person("long", 110) + bot("long", 60, start=110))
    assert count(posts, size) == count(posts)


@given(st.lists(texts, min_size=1, max_size=8))
def test_terms_are_counted_exactly(texts):
    words = np.frombuffer(count(said(*texts))[0]["ann"], np.uint32)
    slots = words[aggregate.HEAD : aggregate.HEAD + words[aggregate.USED_SLOTS]].tolist()
    held = {slot >> table.KEY_SHIFT: slot & table.COUNT for slot in slots}
    exact = Counter((tokenise(fold_all(texts)).hashes >> table.KEY_SHIFT).tolist())
    assert {key: held[key] for key in exact} == {key: min(times, table.COUNT) for key, times in exact.items()}


def test_habits_are_what_their_names_say():
    found = features_of(said("RT @bo: Buy NOW, ok? https://t.co/a", "@bo buy now #x #y", "Buy now", "Buy now"))
    expected = {
        "reposts": 1 / 4,
        "replies": 1 / 4,
        "words a post": 10 / 4,
        "hashtags a post": 2 / 4,
        "posts with a hashtag": 1 / 4,
        "posts that end in a link": 1 / 4,
        "posts that end in a bare word": 2 / 4,
        "posts that start with a capital": 2 / 4,
        "commas a post": 1 / 4,
        "colons a post": 1 / 4,
        "posts with new text": 2 / 4,
        "posts in the pattern of the last": 1 / 4,
        "distinct mentions": 1.5 / 2.5,
        "variation in words": np.std([4, 2, 2, 2]) / 2.55,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_timing_is_unknown_without_times_and_the_same_in_either_order():
    assert np.isnan([features_of(person("ann", 9))[name] for name in TIMING]).all()
    hourly = [Post(str(n), "ann", "tick", 1.7e9 + 3600 * n) for n in range(24)]
    for posts in (hourly, hourly[::-1]):
        found = features_of(posts)
        assert [found[name] for name in TIMING] == pytest.approx([np.log(3601), 22 / 23, 0, 0, 1], abs=0.01)


def test_a_repost_without_text_is_no_evidence_of_how_a_user_writes():
    own = person("ann", 10)
    with_reposts = features_of(own + [Post(f"r{n}", "ann", repost_of="1") for n in range(30)])
    changed = [name for name, value in features_of(own).items() if abs(with_reposts[name] - value) > 0]
    assert changed == ["reposts"]


def test_the_latest_known_value_of_each_field_of_the_author_is_kept():
    day = 86_400
    first = Post("1", "ann", "hi", 3 * day, author=Author(created=day, followers=5, following=9))
    found = features_of([first, Post("2", "ann", "hi", author=Author(followers=7)), Post("3", "ann", "hi")])
    names = ("days since the account was made", "followers on its profile", "followed on its profile")
    assert [np.expm1(found[name]) for name in names] == pytest.approx([2, 7, 9])
    assert np.isnan(found["posts on its profile"])


def test_a_link_card_counts_as_a_link_unless_the_text_has_one():
    card = ["https://example.org/a"]
    found = features_of(said("See this", "See https://t.co/a", links=card))
    assert (found["links a post"], found["posts that end in a link"]) == (1, 1)


@pytest.mark.parametrize("original", [None, "1"])
def test_the_links_of_a_post_without_text_are_no_habit_of_writing(original):
    cards = [Post(f"c{n}", "ann", "", repost_of=original, links=["https://photos.test/"]) for n in range(8)]
    found = features_of([*said("Morning all", "See https://a.test/"), *cards])
    assert [found[name] for name in LINK_FEATURES] == [0.5] * 3
    assert np.isnan([features_of(cards)[name] for name in LINK_FEATURES]).all()


@pytest.mark.parametrize(("written", "share"), [(["Morning all", "Lunch was good"], 1), ([], np.nan)])
def test_shares_stay_in_range_for_an_aggregate_that_counted_links_without_text(written, share):
    floats = np.frombuffer(count(said(*written, *[""] * 8))[0]["ann"], np.float32).copy()
    floats[aggregate.SUMS + np.array([habits.LINKS, habits.HAS_LINK, habits.ENDS_LINK])] += 8
    floats[aggregate.SQUARES + habits.LINKS] += 8
    (row,) = behaviour(aggregate.Joined.of([floats.tobytes()]), None)
    np.testing.assert_array_equal(row[list(map(NAMES.index, LINK_FEATURES))], [share] * 3)
    assert not np.isinf(row).any()


def test_the_host_of_a_link_is_counted_however_it_is_written_and_t_co_is_not():
    def host_of(text):
        return habits.measure(tokenise([text]), np.array([np.nan]))[1][0, habits.HOST]

    host = host_of("http://bit.ly/a")
    spellings = ["see HTTPS://www.Bit.ly?x", "https://t.co/a http://bit.ly:80/b", "http://bit.ly#c http://ow.ly"]
    assert list(map(host_of, spellings)) == [host] * 3
    assert list(map(host_of, ["bit.ly", "https://t.co/a", "http://"])) == [0] * 3
    assert host_of("http://bit.ly.test/a") not in (0, host)
    assert host >> table.KEY_SHIFT in aggregate.term_keys(count(said(spellings[0]))[0]["ann"])


def test_a_repeat_counts_once_within_the_horizon():
    posts = said(*["hello"] * (HORIZON + 1))
    assert aggregate.posts_in(count(posts + posts[1:], 3000)[0]["ann"]) == HORIZON + 1
    assert aggregate.posts_in(count(posts + posts[:1])[0]["ann"]) == HORIZON + 2


def test_a_steady_user_is_scored_only_at_the_scoring_points():
    assert [total for _, total, _ in count(person("ann", 450))[1]] == [1, 2, 3, 5, 10, 20, 50, 100, 200, 400]


def test_a_change_of_habits_brings_new_snapshots():
    snapshots = count(person("ann", 220) + bot("ann", 130, start=220))[1]
    assert [total for _, total, _ in snapshots][8:] == [200, 260, 290, 340]


def test_an_aggregate_stays_small_however_much_a_user_writes():
    posts = said(*(" ".join(f"w{n}x{k}" for k in range(5000)) for n in range(30)))
    assert len(count(posts)[0]["ann"]) < 20_000
