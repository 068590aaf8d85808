import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trend_data import NOW, chatter, crowd
from thresher.analysis.trends import latest, timeline
from thresher.analysis.trends.framing import framed_timeline
from thresher.analysis.trends.query import note_on, parse, terms_in
from thresher.errors import BadCall
from thresher.records.public import Post, iso_time
from thresher.text.durations import DAY, HOUR
from thresher.text.folding import fold
from thresher.text.hashtags import with_whole_hashtags
from thresher.text.keywords import STOP_TERMS
from thresher.text.terms import tokenise

UNKNOWN_SYNTAX = "wom?n from:nasa lang:en ~3 flood^2 +flood !flood rain|snow rain,snow [1 1..9 NEAR".split()
QUERIES = {
    "word1": lambda words: "word1" in words,
    "WORD1 word2": lambda words: "word1" in words and "word2" in words,
    "word1 AND word2 or word30": lambda words: {"word1", "word2"} <= set(words) or "word30" in words,
    "word1 AND (word2 OR word30)": lambda words: "word1" in words and bool({"word2", "word30"} & set(words)),
    "word1 NOT word2 -word3": lambda words: "word1" in words and not {"word2", "word3"} & set(words),
    "word1 and not word2": lambda words: "word1" in words and "word2" not in words,
    '"word0 word1"': lambda words: " word0 word1 " in f" {' '.join(words)} ",
}


def test_counts_are_exact_while_everything_fits(counting):
    posts = chatter()
    counting.count(posts)
    start, end = NOW - 10 * HOUR, NOW - 2 * HOUR - 1
    for query, holds in QUERIES.items():
        matches = [post for post in posts if start <= post.time <= end and holds(post.text.split())]
        answer = timeline(counting.view, query, start=start, end=end, steps=8)
        assert [(point.time, point.count, point.error) for point in answer.points] == [
            (iso_time(hour), sum(hour <= post.time < hour + HOUR for post in matches), 0)
            for hour in range(start, end, HOUR)
        ]
        assert answer.total.count == answer.at_most == len(matches) > 0
        assert answer.total.authors == len({post.user for post in matches})


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("#Eclipse", "see the #eclipse"),
        ("@nasa", "thanks @NASA"),
        ("@nasa@other.example", "@nasa great launch"),
        ("@nasa@other.example", "thanks @nasa@other.example"),
        ("münchen.com", "auf München.com"),
        ("covid-19", "COVID 19 again"),
        ("example.org", "https://WWW.example.org:8080/a?b"),
        ("https://example.org/other", "http://example.org/a"),
        ("node.js", "we use Node.js"),
        ("“state of the art”", "state of the art"),
        ("東京都", "今日は東京都です"),
        ("#台風情報", "速報 ＃台風情報"),
        ("＃Storm", "a #storm"),
        ("#σεισμός", "#ΣΕΙΣΜΟΣ"),
        ("#ΣΕΙΣΜΟΣ", "#σεισμός"),
        ("#ｶﾞﾝﾀﾞﾑ", "#ガンダム"),
        ("#کیش", "#كيش"),
        ("#کتابخوانی", "#کتاب\u200cخوانی"),
        ("#col·lecció", "una #Col·lecció"),
        ('"Q1&Q2"', "thanks Q1&Q2"),
        ("o'brien", "Mr O'Brien"),
        ("भूकंप", "आज भूकंप आया"),
        ("ΣΕΙΣΜΌΣ", "σεισμός"),
        ("🔥", "so 🔥🔥"),
    ],
)
def test_a_query_finds_what_people_write(counting, query, text):
    counting.count([Post("1", "a", text, NOW), Post("2", "b", "something else", NOW)])
    assert timeline(counting.view, query).total.count == 1


@pytest.mark.parametrize(
    ("query", "authors"),
    [("boston.com", 3), ("https://boston.com", 3), ("www.Boston.com", 3), ("example.org", 0), ("spiegel.de", 1)],
)
def test_a_host_matches_its_links_and_its_name_but_not_its_words(counting, query, authors):
    texts = ["https://www.boston.com/a", "says Boston.com.", "boston.com/news", "spiegel.de/politik"]
    others = ["boston strong", "an example of an org", "im Spiegel", "ann@boston.com", "notboston.com"]
    counting.count([Post(str(n), f"user{n}", text, NOW) for n, text in enumerate(texts + others)])
    assert timeline(counting.view, query).total.authors == authors


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("MIT police", "Ignored 'MIT'"),
        ('"MIT police"', "Ignored 'MIT'"),
        ('storm NOT "MIT police"', "Ignored 'MIT'"),
        ('"state of the art"', "Ignored 'the'"),
        ('storm "?!"', "Ignored '?!'"),
        ('"$TSLA"', "Ignored the punctuation"),
        ('"2 suspects"', "'2 suspects' is not counted whole"),
        ('"boston marathon bombing"', "is not counted whole"),
        ('"#boston strong"', "is not counted whole"),
        ('"rain, snow"', "is not counted whole"),
        ("東京都", "is not counted whole"),
        ("node.js", "matches its words in any place"),
        ("spiegel.de", "Only links to spiegel.de"),
        ("@nasa@other.example", "matches any '@nasa'"),
        ("@nasa.bsky.social", "matches any '@nasa'"),
        ("https://videos.example/watch?v=1", "any link to videos.example"),
    ],
)
def test_the_note_says_where_a_query_is_only_approximated(counting, query, said):
    counting.count(crowd("police", 3))
    assert said in timeline(counting.view, query).note


@pytest.mark.parametrize("query", [*QUERIES, "covid-19", "boston.com", "https://node.js", "#台風情報", "東京", "❤️"])
def test_an_exact_query_has_no_note(query):
    assert note_on(query) == ""


def test_a_hashtag_and_its_bare_words_do_not_match_each_other(counting):
    counting.count([Post("1", "a", "#台風情報", NOW), *crowd("台風情報です", 2, minutes=1)])
    assert [timeline(counting.view, query).total.count for query in ("#台風情報", "台風情報")] == [1, 2]


def test_related_terms_and_the_curve_follow_the_verdicts(counting):
    bots = crowd("eclipse, pills, {}", 60, "bot", end=NOW - 3 * HOUR)
    counting.count(chatter(), bots, crowd("eclipse, Corona, {}", 20))
    counting.judge("spam", [post.user for post in bots])
    clean, raw = (timeline(counting.view, "eclipse", include_spam=spam) for spam in (False, True))
    assert [(trend.term, trend.authors) for trend in clean.related] == [("Corona", 20)]
    assert [(trend.term, trend.spam) for trend in raw.related] == [("pills", 1), ("Corona", 0)]
    assert (clean.total.count, raw.total.count, clean.total.spam) == (20, 80, 0.75)
    assert sum(point.spam for point in clean.points) == 60
    assert timeline(counting.view, "pills").note == "All posts that match are by authors judged spam or automated."


def daily(days, authors):
    return [Post(f"d{day}", f"slow{day % authors}", "illness", NOW + day * DAY) for day in days]


@pytest.mark.parametrize(
    "sparse",
    [daily(range(200, 260), 12), daily(range(-260, -200), 12), [Post("1", "slow", "illness", NOW + 2 * HOUR)]],
    ids=["later", "earlier", "near"],
)
def test_the_default_range_holds_sparse_posts_and_now_stays_with_the_crowd(counting, sparse):
    counting.count(chatter(), sparse)
    answer = timeline(counting.view, "illness")
    assert (answer.total.count, answer.note) == (len(sparse), "")
    assert f"from {answer.start} to {answer.end}." in timeline(counting.view, "absent").note
    assert latest(counting.view) == NOW


def test_stray_times_do_not_stretch_the_range_and_the_note_counts_them(counting):
    strays = [Post(str(time), f"odd{time}", "word1", time) for time in (5, NOW - 10**8, NOW + 3 * DAY)]
    counting.count(chatter(), strays, crowd("word1", 20, end=4_070_908_800))
    answer = timeline(counting.view, "word1")
    assert (answer.start, answer.end) == (iso_time(chatter()[0].time), iso_time(NOW))
    assert "posts with stray times: 23." in answer.note
    framed = framed_timeline(counting.view, "word1", kind=None, start=None, end=None, top=1, include_spam=False)
    assert framed.note == answer.note
    whole = timeline(counting.view, "word1", start=0, end=4_070_908_800)
    assert (whole.total.count, whole.note) == (answer.total.count + 23, "")


def test_no_match_and_a_range_outside_the_data_are_told_plainly(counting):
    counting.count(chatter(100))
    for query, span in (("absent", {}), ("word1", {"start": NOW + HOUR}), ("word1", {"end": 1000})):
        assert timeline(counting.view, query, **span).note.startswith("No posts match in this range.")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "a term is missing at the end"),
        ("cats AND", "a term is missing at the end"),
        ("OR cats", "a term is missing before OR"),
        ("(cats OR dogs", "a ( is never closed"),
        ("cats) dogs", "a ) has no ( before it"),
        ('"hot dogs', 'a " is never closed'),
        ("cats OR the", "'the' is too common a word"),
        ("MIT NOT police", "'MIT' is too common a word"),
        ("police NOT MIT", "'MIT' is too common a word"),
        ('police -"of the"', "is too common a word"),
        ("(" * 100 + "cats" + ")" * 100, "nested more than 16 deep"),
        ("explos*", "explos* has a wildcard"),
        ('"big explos*"', "has a wildcard"),
        ("*.example.org", "has a wildcard"),
        ("storm bit.ly", "bit.ly is a link shortener"),
        ("https://t.co/abc", "t.co is a link shortener"),
        *((f"storm {syntax}", f"{syntax} is no term or operator") for syntax in UNKNOWN_SYNTAX),
        ("cats " * 200, "at most 500 characters"),
    ],
)
def test_a_malformed_query_names_its_fault(query, cause):
    with pytest.raises(BadCall, match=re.escape(cause)):
        parse(query)


@given(st.lists(st.sampled_from(["(", ")", '"', " ", "-", "AND", "OR", "NOT", "cat", "the"]) | st.text(max_size=3)))
def test_any_query_is_read_or_refused(parts):
    try:
        assert list(terms_in(parse("".join(parts))))
    except BadCall as error:
        assert "query" in str(error)


@given(st.sampled_from(["", "#", "@"]), st.text(st.characters(max_codepoint=0x52F, categories=["L"]), min_size=3))
def test_a_query_hashes_a_word_as_the_tokeniser_does(sign, word):
    if word.lower() not in STOP_TERMS and fold(sign + word) == sign + word:
        assert next(terms_in(parse(f'"{sign}{word}"'))) == with_whole_hashtags(tokenise([sign + word])).hashes[0]


def test_the_rest_of_a_handle_is_no_word(counting):
    texts = ["hi @ann.bsky.social", "hi @ann@m.social", "thanks @ann.Social life is good"]
    counting.count([Post(str(n), f"user{n}", text, NOW) for n, text in enumerate(texts)])
    assert timeline(counting.view, "social").total.authors == 1
    assert timeline(counting.view, "@ann.bsky.social").total.authors == 3


@pytest.mark.parametrize(
    ("query", "matching", "others"),
    [
        ("猫", ["我的猫很可爱", "猫", "猫咪", "小猫"], ["我的狗很可爱", "#猫咪"]),
        ("雨 NOT 雪", ["今天下雨了"], ["下雨又下雪"]),
        ("#yangın", ["#YANGIN", "#Yangın"], ["#yangon"]),
        ("#YANGIN", ["#yangın var"], []),
        ("𝐁𝐑𝐄𝐀𝐊𝐈𝐍𝐆", ["𝐁𝐑𝐄𝐀𝐊𝐈𝐍𝐆", "breaking"], ["braking"]),
        ("Kиїв", ["Kиїв", "Київ"], []),
        ("evil.test", ["https://bank.test@evil.test/x", "https://ann:pw@evil.test"], ["https://a.test/@evil.test"]),
    ],
    ids=["one character", "two such", "dotless i", "its capital", "styled", "look-alike", "a user before the host"],
)
def test_a_query_finds_a_term_however_it_is_counted(counting, query, matching, others):
    counting.count(chatter(), *(crowd(text, 1, f"u{n}-") for n, text in enumerate(matching + others)))
    answer = timeline(counting.view, query)
    assert (answer.total.count, answer.at_most) == (len(matching),) * 2
