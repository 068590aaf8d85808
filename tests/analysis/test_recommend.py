from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.samples import lines, post
from tests.made import publish, verdict
from thresher.analysis.friends import read_friends
from thresher.analysis.recommend.factors import Factors, Schedule, TrainingSet
from thresher.analysis.recommend.history import History, read_history
from thresher.analysis.recommend.influence import exposures
from thresher.analysis.recommend.posts import held_history
from thresher.analysis.recommend.recommender import Recommender
from thresher.analysis.recommend.report import densification, influence_curves
from thresher.errors import BadCall, ThresherError
from thresher.records.public import Follow, Post
from thresher.stream.router import route
from thresher.view import open_view

people = st.sampled_from("abcd")
uses = st.lists(st.tuples(people, st.sampled_from("xyz"), st.none(), st.integers(0, 5)), min_size=1, max_size=15)
followings = st.dictionaries(people, st.sets(people))


def contagion():
    """200 users in circles of 10. Each item goes round one circle, a user a day."""
    random, events = np.random.default_rng(0), []
    for item in range(400):
        circle, start = random.integers(20), random.uniform(0, 100)
        for day, member in enumerate(random.permutation(10)[:7]):
            events.append((f"u{circle * 10 + member}", f"i{item}", None, (start + day) * 86400))
    return events, {f"u{n}": {f"u{n // 10 * 10 + m}" for m in range(10)} for n in range(200)}


def test_a_step_of_the_descent_is_the_stated_rule():
    one = np.zeros(1, np.int32)
    factors = Factors((1, 1), Schedule(factors=3, epochs=1, rate=0.1, decay=0.2, bias_decay=0.3), one, one)
    factors.users[0], factors.items[0] = p, q = np.array([[0.5, 1, 2, 3], [-0.25, 0.1, 0.2, -0.3]])
    factors.learn([TrainingSet.plain(one, one, np.array([2.0]))])
    error = 2 - (p[1:] @ q[1:] + p[0] + q[0])
    for rows, own, other in ((factors.users, p, q), (factors.items, q, p)):
        assert rows[0] == pytest.approx(own + 0.1 * (error * np.r_[1, other[1:]] - [0.3, 0.2, 0.2, 0.2] * own))


@pytest.mark.parametrize("scale", [1, 1000])
def test_tastes_are_learnt_on_any_scale_of_ratings(scale):
    random = np.random.default_rng(0)
    truth = scale * (3 + 0.6 * random.normal(size=(150, 2)) @ random.normal(size=(2, 100)))
    seen = random.random(truth.shape) < 0.5
    history = History.of([(f"u{u}", f"i{i}", truth[u, i], None) for u, i in np.argwhere(seen)])
    said = Recommender(history).predict([(f"u{u}", f"i{i}") for u, i in np.argwhere(~seen)])
    assert np.std([each.score for each in said] - truth[~seen]) < truth.std() / 3


def test_the_unknown_get_the_mean_with_the_bias_that_is_known():
    events = [(user, item, rating, None) for user in "abcdef" for item, rating in (("good", 5), ("bad", 1))]
    recommender = Recommender(History.of(events))
    neither, good, bad = (each.score for each in recommender.predict([("?", "?"), ("?", "good"), ("?", "bad")]))
    assert 1 <= bad < neither == 3 < good <= 5
    assert [each.item for each in recommender.top(["?", "a"])] == ["good", "bad"]


@given(uses, followings)
def test_exposures_are_the_friends_last_uses_strictly_before(events, following):
    history, expected = History.of(events, following), set()
    for moment, (user, item, _, time) in enumerate(events):
        for friend in following.get(user, set()) - {user}:
            if earlier := [then for who, what, _, then in events if (who, what) == (friend, item) and then < time]:
                expected.add((moment, history.user_names[friend], time - max(earlier)))
    found = exposures(history, history.friends, history.users, history.items, history.times)
    assert set(zip(*found, strict=True)) == expected


@given(uses, followings)
def test_any_small_history_gives_finite_scores_that_top_and_predict_agree_on(events, following):
    history = History.of(events, following)
    recommender = Recommender(history)
    top = list(recommender.top([*"abcd", "unknown"]))
    assert not {each[:2] for each in top} & {event[:2] for event in events}
    scores = [each.score for each in recommender.predict([each[:2] for each in top])]
    assert np.isfinite(scores).all()
    assert scores == pytest.approx([each.score for each in top], abs=1e-5)
    curves = densification(history)
    assert (curves.earliest <= curves.observed).all()
    assert (influence_curves(history).friends <= 1).all()


def test_influence_foretells_planted_contagion_and_the_blend_learns_to_heed_it():
    (events, following), now = contagion(), 90 * 86400
    history = History.of([event for event in events if event[3] < now], following)
    later = {event[:2] for event in events if event[3] >= now}
    hits = {
        method: sum(each[:2] in later for each in Recommender(history, method).top(list(following), 1))
        for method in ("popular", "factors", "influence", "learnt", "blend")
    }
    assert min(hits["blend"], hits["influence"], hits["learnt"]) > 2 * max(hits["popular"], hits["factors"])


def test_the_report_tells_contagion_from_chance():
    history = History.of(*contagion())
    assert influence_curves(history).friends[-1] == pytest.approx(6 / 7, abs=0.02)
    assert influence_curves(history).strangers[-1] == 0
    assert np.ravel(densification(history)) == pytest.approx([7, 21, 21 * 9 / 199, 6])


def test_friends_hold_both_ways_and_follows_one_way():
    Path("friends.tsv").write_text("userID\tfriendID\n1\t2\n")
    Path("follows.csv").write_text("user,follows\n1,2\n")
    assert (read_friends("friends.tsv"), read_friends("follows.csv")) == ({"1": {"2"}, "2": {"1"}}, {"1": {"2"}})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("user,rating\na,1\n", "column item"),
        ("user,item,stars_given\na,b,1\n", "column rating or time"),
        ("user,item,rating\na,b,1\na,c,good\n", "3: column rating: 'good'"),
        ("user,item,rating\na,b,1\na,c,\n", "3: column rating: the cell is empty"),
    ],
)
def test_a_missing_column_or_a_bad_value_is_named(text, named):
    Path("table.csv").write_text(text)
    with pytest.raises(ThresherError, match=named):
        read_history("table.csv")


def test_ratings_may_be_called_stars_and_a_column_that_may_hold_them_is_named(caplog):
    Path("table.csv").write_text("user,item,Stars,date\nann,jazz,4,2024-01-01\n")
    assert read_history("table.csv").ratings.tolist() == [4]
    Path("table.csv").write_text("user,item,marks,date\nann,jazz,4,2024-01-01\n")
    with caplog.at_level("INFO"):
        assert not read_history("table.csv").rated
    assert "Not read: marks." in caplog.text


def test_an_ingested_user_may_be_named_by_handle(thresher):
    posts = [post(1, "7", "On #jazz", handle="ann"), post(2, "8", "On #jazz and #folk")]
    thresher("ingest", "-", input=lines(*posts))
    assert [(row["user"], row["item"]) for row in thresher.json("recommend", "--user", "@ann")] == [("7", "#folk")]


def test_a_method_says_what_it_lacks():
    with pytest.raises(BadCall, match="friends"):
        Recommender(History.of([("a", "x", None, 1)]), "influence")


def test_posts_give_hashtags_and_links_without_the_spammers(settings, thresher):
    posts = [Post("1", "ann", "#Jazz at https://Club.example/A", 1.0), Post("2", "bob", time=2.0, repost_of="1")]
    posts += [Post("3", "bot", "#pills", 3.0), Post("4", "cat", "#jazz", 4.0)]
    with open_view(settings, create=True) as view:
        view.log.write(route([*posts, Follow("cat", "bob"), Follow("cat", "bot")], 1))
        publish(view.log, verdict("bot", "spam", kind="user"))
        history = held_history(view)
    assert (list(history.user_names), history.used.nnz, history.friends.nnz) == (["ann", "bob", "cat"], 5, 1)
    rows = thresher.json("recommend", "--user", "cat", "--plot", "report.png")
    assert [(row["user"], row["item"]) for row in rows] == [("cat", "https://Club.example/A")]
    assert Path("report.png").stat().st_size


def test_a_link_that_a_repost_cut_short_is_no_item(settings):
    texts = ["#jazz http://t.co/a…", "#jazz http://t.co ...", "http://club.example/ #jazz…"]
    with open_view(settings, create=True) as view:
        view.log.write(route([Post(str(n), "ann", text) for n, text in enumerate(texts)], 1))
        assert set(held_history(view).item_names) == {"#jazz", "http://club.example/"}


def test_items_include_links_beside_the_text_and_reach_reposts_of_reposts_but_are_never_unlisted(settings):
    posts = [Post("1", "ann", "Worth a read", links=["https://news.example/a"])]
    posts += [Post("2", "bob", repost_of="1"), Post("3", "cat", repost_of="2")]
    posts += [Post("4", "dan", "#secret https://a.example/", links=["https://b.example/"], unlisted=True)]
    with open_view(settings, create=True) as view:
        view.log.write(route(posts, 1))
        history = held_history(view)
    assert (list(history.user_names), list(history.item_names)) == (["ann", "bob", "cat"], ["https://news.example/a"])


def test_the_command_predicts_pairs_in_their_order(thresher):
    Path("ratings.csv").write_text("user,item,rating\na,x,5\na,y,1\nb,x,4\n")
    Path("pairs.csv").write_text("user,item\nb,y\nnew,x\nb,y\n")
    rows = thresher.json("recommend", "ratings.csv", "--predict", "pairs.csv")
    assert [(row["user"], row["item"]) for row in rows] == [("b", "y"), ("new", "x"), ("b", "y")]
    assert rows[0]["score"] < rows[1]["score"]


def test_the_command_says_why_it_has_nothing_to_recommend(thresher):
    Path("ratings.csv").write_text("user,item,rating\na,x,5\n")
    assert "has every item" in thresher("recommend", "ratings.csv").stderr
