import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.text.hashtags import with_whole_hashtags
from thresher.text.keywords import term_hash
from thresher.text.terms import HASHTAG, tokenise


def spellings(*texts):
    terms = with_whole_hashtags(tokenise(texts))
    return [terms.spelling(index) for index in range(len(terms.hashes))]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("今日は#台風情報。東京", ["今日", "日は", "#台風情報", "東京"]),
        ("#2020年 #2020", ["#2020年", "2020"]),
        ("#雨 #人々", ["#雨", "#人々"]),
        ("#话题#正文", ["#话题", "正文"]),
        ("C＃dev a#台風", ["C", "dev", "a", "台風"]),
        ("#台風https://a.test", ["#台風", "https://a.test"]),
        ("#cat・ dog", ["#cat", "dog"]),
    ],
)
def test_a_hashtag_ends_where_its_letters_do(text, terms):
    assert spellings(text) == terms


def test_a_hashtag_does_not_reach_into_the_next_text():
    assert spellings("#台風", "情報", "#", "雨") == ["#台風", "情報", "雨"]


@given(st.lists(st.text("#＃aB1台風น \u200c・@", max_size=12), min_size=1, max_size=3))
def test_a_hashtag_has_the_hash_of_its_letters_and_other_terms_are_unchanged(texts):
    pieces = tokenise(texts)
    whole = with_whole_hashtags(pieces)
    before = set(zip(pieces.starts, pieces.ends, pieces.hashes, strict=True))
    for index, kind in enumerate(whole.kinds):
        if kind == HASHTAG:
            assert whole.hashes[index] == term_hash(whole.spelling(index).replace("\u200c", ""))
        else:
            assert (whole.starts[index], whole.ends[index], whole.hashes[index]) in before
    assert whole.bounds.tolist() == whole.starts.searchsorted(whole.offsets).tolist()
