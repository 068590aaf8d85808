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


def hashes(text):
    return with_whole_hashtags(tokenise([text])).hashes.tolist()


@pytest.mark.parametrize(
    "written",
    [
        "#ガンダム #ｶﾞﾝﾀﾞﾑ #ガンﾀﾞﾑ",
        "#スーパー・ヴ2期 #ｽｰﾊﾟｰ･ｳﾞ2期",
        "#ελλαδα #Ελλάδα #ΕΛΛΑΔΑ #Ἑλλάδα",
        "#μαιοσ2024 #Μάϊος2024 #ΜΑΪΟΣ2024",
        "#\u0643\u064a\u0634 #\u06a9\u06cc\u0634 #\u0643\u06cc\u0640\u0634 #\u06a9\u0650\u06cc\u0634",
        "#\u0643\u064a\u0634 #\ufedb\ufef4\ufeb6",
        "#سال1403 #سال۱۴۰۳ #سال١٤٠٣",
    ],
)
def test_the_spellings_of_a_hashtag_are_one_term(written):
    tags = written.split()
    assert hashes(written) == [term_hash(tags[0])] * len(tags)
    assert spellings(written) == tags


@pytest.mark.parametrize("written", ["#año #ano", "#ｶﾞｽ #ｶｽ", "#ﾊﾟﾝ #ﾊﾞﾝ", "#かす #カス", "#ｱﾞ #ｱ", "#мой #мои"])
def test_other_marks_make_other_hashtags(written):
    assert len(set(hashes(written))) == 2


def test_words_keep_their_spelling():
    text = "Ελλάδα ΕΛΛΑΔΑ ｶﾞﾝﾀﾞﾑ \u06a9\u06cc\u0634"
    assert hashes(text) == list(map(term_hash, text.split()))
