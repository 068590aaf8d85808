import time

import pytest

from thresher.records.public import Post
from thresher.text.dotted_names import may_have_bare_link
from thresher.text.folding import fold_all
from thresher.text.post_links import links_of
from thresher.text.terms import tokenise

BARE = {
    "see lucky.test/x.": ["lucky.test/x"],
    "see lucky.com. Or lucky.org...": ["lucky.com", "lucky.org"],
    "(www.lucky.de)": ["www.lucky.de"],
    "go...Lucky.COM, now": ["Lucky.COM"],
    "lucky.ru:8080/x?a=1": ["lucky.ru:8080/x?a=1"],
    "a.co.uk/1,b.io/2": ["a.co.uk/1", "b.io/2"],
    "have a look at luc\u200bky.te\u200bst/x": ["lucky.test/x"],
    "bücher.de/x": ["bücher.de/x"],
    "詳細はlucky.test/xです": ["lucky.test/x"],
    "see 例え.test/x": ["例え.test/x"],
    "google.com/amp/lucky.test/x": ["lucky.test/x"],
}


def links_in(text):
    return links_of(Post("1", "ann", text))


@pytest.mark.parametrize(("text", "links"), BARE.items())
def test_a_link_needs_no_scheme(text, links):
    assert links_in(text) == [f"http://{link}" for link in links]
    assert may_have_bare_link(tokenise(fold_all(["plain words", text]))).tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("https://luc\u200bky.test/x", ["lucky.test/x"]),
        ("https://例え.test/xです", ["例え.test/x"]),
        ("https://www.a例え.jpです", ["www.a例え.jp"]),
        ("https://shop.例え.テスト/x", ["shop.例え.テスト/x"]),
        ("https://lucky.testです.Next", ["lucky.test"]),
        ("https://lucky.test.次は", ["lucky.test"]),
        ("https://a.test/1,https://b.test/2;https://c.test", ["a.test/1", "b.test/2", "c.test"]),
        ("[https://a.test](https://b.test)", ["a.test", "b.test"]),
        ("https://a.test/1,2/https://b.test/www.c.com", ["a.test/1,2/https://b.test/www.c.com"]),
    ],
)
def test_a_link_with_a_scheme_is_found_whole_and_once(text, links):
    assert links_in(text) == [f"https://{link}" for link in links]


@pytest.mark.parametrize(
    "word",
    """node.js node.js/express e.g. i.e./or a.b a.b/c main.py src/app.test app.test.js 3.5/10 tired.so wait...com
    ann@lucky.com ann.com@lucky.org ann.info+x@mail.lucky.com @ann.example @ann@social.example #dot.com
    B.Com B.Sc/M.Sc home.So/so""".split(),
)
def test_a_word_with_a_dot_is_no_link(word):
    assert links_in(f"about {word} today") == []


@pytest.mark.parametrize("piece", ["a-.", "a.", "a-", "例.", "例a", "例", ",", "https://例", "aa.aa+", "a..", "例a.aa"])
def test_a_long_text_takes_no_long_time(piece):
    start = time.process_time()
    links_in(f"x.yz https://a/{piece * 20_000}://x {piece * 20_000}.")
    assert time.process_time() - start < 0.5
