import math

import numpy as np

from tests.posting import person
from thresher.classifiers.users.features import NAMES, behaviour
from thresher.records.public import Author, Post
from thresher.state.layout import Layout, by_name
from thresher.state.users import USER_AGGREGATES
from thresher.state.users.aggregate import HEAD, STORED_COLUMNS, SUMS, Joined, profile_of
from thresher.state.users.counting import add_posts


def counted(posts, stored=None):
    return add_posts(posts, lambda _: [stored]).aggregates["ann"]


def written_as(aggregate, names):
    """What a release with these columns would have stored."""
    columns = by_name(np.frombuffer(aggregate, np.float32)[SUMS:HEAD], STORED_COLUMNS, names, missing=7)
    return aggregate[: 4 * SUMS] + columns.tobytes() + aggregate[4 * HEAD :]


def converted(aggregate, names):
    return USER_AGGREGATES.converter(Layout(tuple(names), 1))(written_as(aggregate, names))


def features_of(aggregate):
    return dict(zip(NAMES, behaviour(Joined.of([aggregate]), None)[0].tolist(), strict=True))


def test_columns_may_have_been_stored_in_another_order_and_among_others():
    aggregate = counted(person("ann", 30))
    assert converted(aggregate, ["sum gone", *STORED_COLUMNS[::-1]]) == aggregate


def test_a_column_that_was_not_stored_is_missing_and_the_rest_keep_counting():
    posts = person("ann", 130)
    lacking = converted(counted(posts[:30]), [name for name in STORED_COLUMNS if not name.endswith(" commas")])
    found = features_of(counted(posts[30:], lacking))
    whole = features_of(counted(posts))
    lost = {name for name in NAMES if math.isnan(found[name]) and not math.isnan(whole[name])}
    assert lost == {"commas a post", "variation in commas"}
    assert all(found[name] == whole[name] for name in NAMES if not math.isnan(found[name]))


def test_the_ids_of_deleted_posts_that_the_first_release_kept_are_dropped():
    aggregate = counted(person("ann", 3))
    old = aggregate.rstrip(b" ")[:-1] + b',"deleted":["gone-post"]}'
    old += b" " * (-len(old) % 4)
    new = converted(old, USER_AGGREGATES.first.features)
    assert b"gone-post" not in new
    assert profile_of(new) == profile_of(aggregate)


def test_an_aggregate_of_the_first_release_keeps_counting_and_gains_an_author():
    posts = [*person("ann", 30), Post("new", "ann", "Hello", author=Author(followers=4))]
    old = converted(counted(posts[:30]), USER_AGGREGATES.first.features)
    assert counted(posts[30:], old) == counted(posts)
