import re

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st

from thresher.text.page import parse_html

URL = "http://site.test/"
UNREAD = "head,script,style,svg,iframe,noembed,noframes,template"
TAGS = "p div b a pre br img wbr table td li xmp plaintext textarea math input svg script select noscript h1 x<y"
PIECES = [
    *(f"<{tag}>" for tag in TAGS.split()),
    *(f"</{tag}>" for tag in TAGS.split()),
    *('<p class="a>b" hidden>', "<i =x a\"b='\"'>", "<!-- > -->", "<!--->", "<!-->-->", "<?pi x?>", "<![CDATA[<]]>"),
    *("&amp;", "&lt;", "&gt;", "&nbsp;", "&", "<", ">", " ", "\n", "\u3000", "\0", "word", "東", "😀"),
]
soup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=500, deadline=None)
@given(soup)
def test_the_text_is_that_of_the_tree_and_the_outline_measures_it(html):
    tree = turbohtml.parse(html).remove(UNREAD)
    page = parse_html(URL, html)
    assert page.text.replace(" ", "") == "".join(tree.text.split())
    signs = re.sub(r"[<(][^>]*>", "<", page.outline)
    lengths = [int(length) for length in re.findall(r"\d+", signs)]
    assert sum(lengths) + max(len(lengths) - 1, 0) == len(page.text)
    assert signs.count("<") == signs.count("/")


@pytest.mark.parametrize("between", ["<script></script>", "<template>x</template>", "<!-- -->", "<svg></svg>", "<wbr>"])
def test_text_nodes_stay_apart_in_the_text(between):
    assert parse_html(URL, f"<p>one{between}two").text == "one two"


def test_the_outline_lists_only_elements_with_text():
    page = parse_html(URL, "<div id=a role=main><span class=icon></span><img src=x>One <b>two</b><br><br>3</div><p>")
    assert page.outline == "<html><body><div a main> 3<b> 3/=1///"


def test_an_outline_past_the_limit_is_left_out_and_the_text_kept():
    page = parse_html(URL, f"<p class={'x' * 80}>a" * 5000)
    assert (page.outline, len(page.text), page.cut) == ("", 9999, False)
