import csv
import math
from pathlib import Path

import numpy as np
import pytest

from thresher.analysis.cascades.forecast import forecast
from thresher.analysis.cascades.trees import Cascade, held_cascades, read_cascades
from thresher.errors import ThresherError
from thresher.log import open_log
from thresher.records.control import Forget
from thresher.records.public import Delete, Follow, Post
from thresher.stream.router import control_message, route


def grown(count, seed):
    """Cascades that die down at different rates, so that the pace of the start tells the end."""
    random, cascades = np.random.default_rng(seed), []
    for n in range(count):
        times = np.sort(random.exponential(10 ** random.uniform(1, 2.5), int(10 ** random.uniform(1.7, 2.5))))
        name = f"c{seed}-{n}"
        cascades.append(Cascade(name, name, [(time, f"{name}-{i}", name) for i, time in enumerate(times.tolist())]))
    return cascades


def table(text):
    Path("table.csv").write_text(text)
    return "table.csv"


def test_forecasts_beat_the_size_so_far_and_their_intervals_hold():
    test = grown(200, 1)
    said, truth = forecast(test, 60, grown(300, 0)), np.array([cascade.size for cascade in test])
    _, size, low, high, observed, *_ = map(np.array, zip(*said, strict=True))
    assert np.abs(np.log(size / truth)).mean() < np.abs(np.log(observed / truth)).mean() / 2
    assert 0.7 < np.mean((low <= truth) & (truth <= high)) < 0.95
    assert (observed <= low).all()


@pytest.mark.parametrize("train", [None, grown(40, 0)])
def test_what_follows_the_time_observed_never_reaches_its_own_forecast(train):
    cascades = grown(40, 1)
    whole, cut = (forecast([first, *cascades[1:]], 60, train)[0] for first in (cascades[0], cascades[0].until(60)))
    assert whole.so_far > cut.so_far
    assert whole[:5] == cut[:5]


def test_with_nothing_to_learn_from_the_interval_is_open_and_a_warning_says_so(caplog):
    starts = [cascade.until(60) for cascade in grown(40, 0)]
    assert all((each.size, each.high) == (each.observed, None) for each in forecast(starts, 60))
    assert "--train" in caplog.text


def test_a_young_cascade_is_compared_with_others_at_its_own_age():
    whole = grown(30, 1)
    said = forecast([cascade.until(16)._replace(age=16) for cascade in whole], 60, grown(100, 0))
    assert abs(np.median([math.log(each.size / truth.size) for each, truth in zip(said, whole, strict=True)])) < 0.3


def test_rows_may_come_in_any_order_with_wrong_clocks_or_without_the_first_post():
    path = table("Cascade;User;Parent;Minutes\na;cat;bob;7\nb;eve;dan;3\na;bob;ann;-2\na;ann;;0\n")
    assert read_cascades(path) == [
        Cascade("a", "ann", [(0, "bob", "ann"), (7, "cat", "bob")]),
        Cascade("b", "dan", [(3, "eve", "dan")]),
    ]


@pytest.mark.parametrize("first_post", ["", "a,ann,NA,0\n", "a,ann,-1,0\n"])
def test_the_first_post_may_have_a_placeholder_for_a_parent_and_a_repost_may_share_its_minute(first_post):
    path = table(f"cascade,user,parent,minutes\n{first_post}a,bob,ann,0\na,cat,ann,2\n")
    assert read_cascades(path) == [Cascade("a", "ann", [(0, "bob", "ann"), (2, "cat", "ann")])]


@pytest.mark.parametrize(
    ("rows", "depth"),
    [
        ("ann,,0 bob,bob,1 cat,bob,2", 2),
        ("ann,,0 bob,cat,1 cat,bob,2 dan,bob,3", 3),
        ("ann,-1,0 bob,ann,1 cat,-1,2", 1),
        ("ann,,0 NA,ann,1 cat,NA,2", 2),
    ],
)
def test_odd_parents_leave_the_author_and_every_repost_in_the_tree(rows, depth):
    (cascade,) = read_cascades(table("cascade,user,parent,minutes\n" + "".join(f"a,{row}\n" for row in rows.split())))
    assert (cascade.author, cascade.depth()) == ("ann", depth)


def test_without_parents_the_first_post_is_the_row_at_minute_0():
    path = table("cascade,user,minutes\na,ann,0\na,bob,-2\na,cat,5\n")
    assert read_cascades(path, {}) == [Cascade("a", "ann", [(0, "bob", "ann"), (5, "cat", "ann")])]


def test_a_null_parent_marks_the_first_post_whenever_it_came():
    path = table("cascade,user,parent,minutes\na,ann,NA,100\na,bob,ann,102\n")
    assert read_cascades(path) == [Cascade("a", "ann", [(2, "bob", "ann")])]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("cascade,user,parent\na,b,\n", "column minutes"),
        ("cascade,user,minutes\na,b,0\n", "column parent"),
        ("cascade,user,parent,minutes\na,b,,0\na,c,b,soon\n", "3: column minutes: 'soon'"),
    ],
)
def test_a_missing_column_or_a_bad_value_is_named(text, named):
    with pytest.raises(ThresherError, match=named):
        read_cascades(table(text))


def test_trees_of_held_posts_follow_the_graph_and_leave_out_what_was_taken_back(settings):
    names = ["bob", "cat", "dan", "eve", "fay"]
    reposts = [Post(name, name, time=60.0 * n, repost_of="p") for n, name in enumerate(names, 1)]
    follows = [Follow("cat", "bob"), Follow("cat", "fay"), Follow("fay", "bob"), Follow("fay", "cat")]
    others = [Post("p", "ann", "news", 0.0), Post("g", "gus", time=600.0, repost_of="bob"), Delete("dan", "dan")]
    with open_log(settings) as log:
        log.write([*route([*reposts, *reposts, *follows, *others], 1), control_message("user", "eve", Forget("eve"))])
        tree = [(1, "bob", "ann"), (2, "cat", "bob"), (5, "fay", "cat"), (10, "gus", "ann")]
        assert held_cascades(log) == [Cascade("p", "ann", tree, age=10)]


def test_the_command_predicts_and_draws(thresher):
    for name, cascades in (("train.csv", grown(40, 0)), ("test.csv", grown(3, 1))):
        with Path(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, ["cascade", "user", "parent", "minutes"])
            writer.writeheader()
            writer.writerows(row for cascade in cascades for row in cascade.rows())
    rows = thresher.json("cascades", "test.csv", "--train", "train.csv", "--observe", "1h", "--plot", "plot.svg")
    assert [row["cascade"] for row in rows] == ["c1-0", "c1-1", "c1-2"]
    assert all(row["low"] <= row["size"] <= row["high"] for row in rows)
    assert "mathdefault" not in Path("plot.svg").read_text()


def test_the_command_rebuilds_a_table_without_parents(thresher):
    Path("follows.csv").write_text("user,follows\ncat,bob\nbob,cat\n")
    path = table("cascade,user,minutes\na,ann,0\na,bob,1\na,cat,2\n")
    rows = thresher.json("cascades", path, "--follows", "follows.csv", "--trees")
    assert [row["parent"] for row in rows] == [None, "ann", "bob"]


@pytest.mark.parametrize("header", ["", "follower_id,followee_id\n"])
def test_follows_hold_one_way_with_or_without_a_header(thresher, header):
    Path("follows.csv").write_text(f"{header}2,3\n4,2\n")
    flat = table("cascade,user,minutes\nc,1,0\nc,2,1\nc,3,2\nc,4,3\n")
    rows = thresher.json("cascades", flat, "--follows", "follows.csv", "--trees")
    assert {row["user"]: row["parent"] for row in rows} == {"1": None, "2": "1", "3": "1", "4": "2"}
