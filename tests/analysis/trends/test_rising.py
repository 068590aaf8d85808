import random

import pytest

from tests.trend_data import NOW, WORDS, chatter, crowd, terms_of
from thresher.analysis.trends import kinds, latest, rising
from thresher.errors import BadCall
from thresher.records.pages import ParsedPage
from thresher.records.public import Post
from thresher.text.durations import DAY, HOUR


def test_a_steady_stream_has_no_trends(counting):
    counting.count(chatter())
    for hours in range(6):
        answer = rising(counting.view, at=NOW - hours * HOUR)
        assert not answer.trends
        assert answer.note.startswith(f"Nothing is rising in the posts from {answer.start} to {answer.end}.")


def test_the_ids_of_much_reposted_posts_do_not_crowd_out_trends(counting):
    pairs = [(original, n) for n in range(30) for original in range(80)]
    reposts = [Post(f"r{o}-{n}", f"fan{o}-{n}", WORDS[o % 3], NOW - 60 * n, repost_of=f"o{o}") for o, n in pairs]
    counting.count(chatter(), crowd("earthquake {}", 25), reposts)
    assert "earthquake" in terms_of(rising(counting.view))


def test_a_word_a_hashtag_a_phrase_and_a_linked_host_rise_as_they_were_written(counting):
    counting.count(
        chatter(),
        crowd("an Earthquake, {}", 40, "a"),
        crowd("#StaySafe {}", 30, "b"),
        crowd("{}, Golden Gate", 20, "c"),
        crowd("https://www.Example.org/{}", 10, "d"),
    )
    trends = rising(counting.view).trends
    assert [(trend.term, trend.authors, trend.count, trend.event) for trend in trends] == [
        ("Earthquake", 40, 40, 1),
        ("#StaySafe", 30, 30, 2),
        ("Golden Gate", 20, 20, 3),
        ("Example.org", 10, 10, 4),
    ]
    assert all(trend.term in trend.example and not trend.count_error for trend in trends)


def test_posts_whose_id_is_their_authors_have_examples(counting):
    counting.count(chatter(), [Post(post.user, post.user, post.text, post.time) for post in crowd("eclipse, {}", 30)])
    assert rising(counting.view).trends[0].example.startswith("eclipse")


def test_neither_one_loud_account_nor_a_stop_word_trends(counting):
    loud = [Post(f"loud{n}", "loud", "#buynow word1", NOW - n) for n in range(2000)]
    counting.count(chatter(), loud, crowd("the {} of it", 300))
    assert rising(counting.view).trends == []


def test_more_posts_of_the_usual_kind_are_no_trend(counting):
    counting.count(chatter(), chatter(2000, hours=1, authors=3000, seed=1))
    assert not set(terms_of(rising(counting.view))) & set(WORDS[:300])


@pytest.mark.parametrize("window", [900, HOUR, 5000])
@pytest.mark.parametrize(("hours_ago", "terms"), [(23, []), (24, []), (25, []), (20, ["bedtime"])])
def test_what_came_at_this_hour_yesterday_is_no_trend_even_if_the_clocks_changed(counting, hours_ago, terms, window):
    yesterday = crowd("bedtime, {}", 30, end=NOW - hours_ago * HOUR, minutes=10)
    counting.count(chatter(hours=27), yesterday, crowd("bedtime, {}", 35, minutes=10))
    assert terms_of(rising(counting.view, window=window)) == terms


@pytest.mark.parametrize(
    ("weeks", "now", "is_news"), [((1, 2, 3), 30, False), ((1, 3), 30, False), ((1,), 30, True), ((1, 2, 3), 300, True)]
)
def test_a_weekly_hashtag_is_no_news_unless_it_is_new_or_far_larger(counting, weeks, now, is_news):
    earlier = [crowd("#caturday {}", 30, end=NOW - 7 * DAY * week) for week in weeks]
    background = chatter(30_000, hours=22 * 24, authors=20_000)
    counting.count(background, *earlier, crowd("#caturday {}", now, "cat"), crowd("#harbourfire {}", 15, "news"))
    assert set(terms_of(rising(counting.view))) == {"#harbourfire", *["#caturday"] * is_news}


@pytest.mark.parametrize(
    "tag", ["#台風情報", "#台風19号", "#น้ำท่วม", "#کتاب\u200cخوانی", "#ラブ・ライブ", "#TGS東京", "#storm"]
)
def test_a_hashtag_rises_whole_in_any_script_and_with_either_sign(counting, tag):
    counting.count(chatter(), crowd(f"{{}} {tag}", 12), crowd(f"{{}} ＃{tag[1:]}", 13, "wide"))
    assert [(trend.term, trend.authors, trend.also) for trend in rising(counting.view).trends] == [(tag, 25, [])]


@pytest.mark.parametrize(("tag", "other"), [("#ガンダム", "#ｶﾞﾝﾀﾞﾑ"), ("#σεισμός", "#ΣΕΙΣΜΟΣ"), ("#کیش", "#كيش")])
def test_the_spellings_of_a_hashtag_rise_together(counting, tag, other):
    counting.count(chatter(), crowd(f"{{}} {tag}", 20), crowd(f"{{}} {other}", 5, "other"))
    assert [(trend.term, trend.authors) for trend in rising(counting.view).trends] == [(tag, 25)]


def test_a_number_rises_only_in_a_phrase(counting):
    counting.count(chatter(), crowd("{}, 2024", 30), crowd("COVID-19, {}", 20, "other"))
    assert terms_of(rising(counting.view)) == ["COVID-19"]


def test_terms_of_one_event_go_together_and_leave_room_for_another(counting):
    rng, words = random.Random(0), [f"storm{letter}" for letter in "abcdefghijklmnop"]
    storm = [Post(f"s{n}", f"s{n}", ", ".join(["#storm", *rng.sample(words, 5)]), NOW - n) for n in range(200)]
    counting.count(chatter(), storm, crowd("eclipse, {}", 10))
    trends = rising(counting.view).trends
    assert [trend.event for trend in trends] == [1] * 9 + [2]
    assert (trends[0].term, trends[-1].term) == ("#storm", "eclipse")
    assert [trend.score for trend in trends] == sorted((trend.score for trend in trends), reverse=True)


def test_a_campaign_leaves_the_trends_when_it_is_judged_and_returns_when_that_is_reversed(counting):
    bots = crowd("free coins, grab yours #CoinDrop {}", 150, "bot")
    counting.count(chatter(), bots, crowd("eclipse, {}", 20), crowd("#CoinDrop is a scam {}", 2, "wary"))
    assert terms_of(rising(counting.view))[0] == "#CoinDrop"

    counting.judge("spam", [post.user for post in bots])
    assert terms_of(rising(counting.view)) == ["eclipse"]
    raw = rising(counting.view, include_spam=True).trends[0]
    assert (raw.term, raw.authors, raw.spam) == ("#CoinDrop", 152, round(150 / 152, 3))

    counting.judge("normal", [post.user for post in bots])
    assert terms_of(rising(counting.view))[0] == "#CoinDrop"


def test_the_bots_that_the_model_missed_do_not_keep_a_campaign_up_but_people_do(counting):
    counter = counting.count(chatter(), crowd("#CoinDrop {}", 150, "bot"))
    counting.judge("spam", [f"bot{number}" for number in range(110)])
    counting.judge("normal", [f"bot{number}" for number in range(110, 130)], score=0.3)
    assert terms_of(rising(counting.view)) == []
    counting.count(crowd("#CoinDrop {}", 40), counter=counter)
    assert [(trend.term, trend.authors) for trend in rising(counting.view).trends] == [("#CoinDrop", 80)]


def test_spam_counts_neither_in_a_trend_nor_in_its_past_nor_as_its_example(counting):
    bots = [post for hours in range(25) for post in crowd("eclipse pills {}", 30, "bot", NOW - hours * HOUR)]
    counting.count(chatter(), crowd("eclipse, {}", 10), bots)
    counting.judge("spam", {post.user for post in bots})
    (trend,) = rising(counting.view).trends
    assert (trend.term, trend.authors, trend.spam, trend.expected) == ("eclipse", 10, 0.75, 0)
    assert "pills" not in trend.example


def test_late_posts_count_at_their_own_time(counting):
    counting.count(chatter(), crowd("eclipse, {}", 20, end=NOW - 5 * HOUR, minutes=10))
    assert terms_of(rising(counting.view)) == []
    assert terms_of(rising(counting.view, at=NOW - 5 * HOUR, window=900)) == ["eclipse"]
    assert terms_of(rising(counting.view, at=NOW - 5 * HOUR - 601)) == []


@pytest.mark.parametrize("time", [NOW + 3 * HOUR, NOW + 10**8, 1e11, 5.0, -1.0, float("nan"), float("inf")])
def test_an_author_with_an_absurd_clock_does_not_move_ours(counting, time):
    counting.count([Post(f"x{n}", "odd", "hello", time + n) for n in range(5)], chatter(), crowd("eclipse, {}", 20))
    assert latest(counting.view) == NOW
    assert terms_of(rising(counting.view)) == ["eclipse"]


@pytest.mark.parametrize(
    ("authors", "time"), [(3, 4_070_908_800), (300, 4_070_908_800), (3, NOW + 2 * HOUR), (11, NOW + 365 * DAY)]
)
def test_several_authors_with_the_same_wrong_clock_do_not_move_ours(counting, authors, time):
    counting.count(chatter(), crowd("eclipse, {}", 20), crowd("hello", authors, "odd", end=time, minutes=2))
    assert latest(counting.view) == NOW
    assert terms_of(rising(counting.view)) == ["eclipse"]


@pytest.mark.parametrize("between", [{}, {6: 1}, {1: 50}, {6: 1, 100: 2}], ids=["none", "one", "a few", "on two days"])
def test_after_a_long_pause_the_past_is_what_came_before_it(counting, between):
    strays = [crowd("{}", count, f"s{hours}", NOW - hours * HOUR, 2) for hours, count in reversed(between.items())]
    counting.count(chatter(end=NOW - 500 * HOUR), *strays, chatter(200, hours=1, seed=1), crowd("eclipse, {}", 20))
    answer = rising(counting.view)
    assert (terms_of(answer), answer.note) == (["eclipse"], "")


def test_with_no_past_that_is_said_and_short_words_give_way(counting):
    counting.count(crowd("like, {}", 30, "a"), crowd("#eclipse {}", 20, "b"), crowd("{}", 500, "c"))
    answer = rising(counting.view)
    assert terms_of(answer) == ["#eclipse"]
    assert "no past" in answer.note


def test_an_empty_window_and_data_without_times_are_told_plainly(counting):
    assert rising(counting.view).note == "No posts have been counted for trends yet."
    counter = counting.count([Post(str(n), "someone", "hello") for n in range(1200)])
    assert rising(counting.view).note == "None of the 1,200 posts has a time, so there are no trends."
    counting.count(chatter(), counter=counter)
    assert rising(counting.view, at=NOW + 9 * HOUR).note.startswith("There are no posts in this window. The data runs")


def test_pages_trend_by_their_hosts(counting):
    counter = counting.counter(kind="host")
    for post in chatter(600, authors=40):
        page = ParsedPage(f"http://{post.user}.test/{post.id}", post.text, time=post.time)
        counter.add_pages([page])
    for number in range(60):
        host = f"news{number % 12}.test"
        links = ["http://observatory.test/a", f"http://{host}/b", f"http://www.{host}/c"]
        counter.add_pages([ParsedPage(f"http://{host}/{number}", "text", "Eclipse", time=NOW, links=links)])
    counting.release(counter)
    assert kinds(counting.view) == ["host"]
    trend = rising(counting.view).trends[0]
    assert {trend.term, *trend.also} == {"Eclipse", "observatory.test", "text"}
    assert (trend.kind, trend.authors, trend.count) == ("host", 12, 60)
    assert trend.example.startswith("Eclipse\nnews")
    counting.judge("spam", [f"news{number}.test" for number in range(12)], kind="host")
    assert rising(counting.view).trends == []


@pytest.mark.parametrize("wrong", [{"window": 1}, {"window": 1e12}, {"top": 0}, {"at": -5}, {"kind": "page"}])
def test_a_wrong_call_is_refused(counting, wrong):
    counting.count(chatter(100))
    with pytest.raises(BadCall):
        rising(counting.view, **wrong)
