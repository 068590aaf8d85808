from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thresher.errors import BadRecord
from thresher.records.pages import ParsedPage
from thresher.records.public import Page
from thresher.text import page_limits
from thresher.text.page import MAX_TEXT, parse_html, parse_page
from thresher.text.page_limits import MAX_BYTES, MAX_TAGS
from thresher.text.page_links import MAX_LINKS, resolve
from thresher.text.urls import canonical

URL = "http://site.test/dir/page"


def test_text_is_what_a_reader_sees():
    html = """<html lang=de><title> Two\n words </title><style>p {}</style><script>var a = "<p>no</p>"</script>
        <p>One&nbsp;&amp; <b>two</b><svg><title>icon</title></svg><!-- no --><template>no</template><p>three"""
    page = parse_html(URL, html)
    assert (page.title, page.text, page.lang, page.cut) == ("Two words", "One & two three", "de", False)


def test_a_picture_does_not_give_the_page_its_title():
    assert parse_html(URL, "<svg><title>icon</title></svg><title>Page</title>").title == "Page"


def test_links_are_read_as_a_browser_would():
    hrefs = ["next", " ../up#part ", "//Bücher.example/a b", "\\back", "http://[broken", "javascript:go()", "next#2"]
    html = '<base target=x><base href="/other/deep/"><base href="/ignored/">'
    page = parse_html(URL, html + "".join(f'<A HREF="{href}">go</A>' for href in hrefs) + "<a name=top><a href>")
    assert page.links == [
        "http://site.test/other/deep/next",
        "http://site.test/other/up",
        "http://xn--bcher-kva.example/a%20b",
        "http://site.test/back",
    ]


@pytest.mark.parametrize(
    "html",
    [
        '<meta http-equiv="Refresh" content="0; URL=\'/moved\'">',
        '<meta http-equiv=refresh content="5,/moved">',
        "<frameset><frame src=/moved></frameset>",
        "<map><area href=/moved></map>",
    ],
)
def test_refreshes_frames_and_maps_are_links(html):
    assert parse_html(URL, html).links == ["http://site.test/moved"]


def test_a_link_is_unvouched_unless_some_anchor_vouches_for_it():
    html = '<a rel="noopener NoFollow" href=/a></a><a rel=sponsored href=/b></a><a rel=ugc href=/c></a><a href=/c></a>'
    page = parse_html(URL, html)
    assert (page.links, page.unvouched) == (["http://site.test/c"], ["http://site.test/a", "http://site.test/b"])


@pytest.mark.parametrize(
    ("meta", "header", "withheld", "nofollow"),
    [
        ('name=robots content="index, follow, max-image-preview:none"', "", False, False),
        ('name=ROBOTS content="NOINDEX,follow"', "", True, False),
        ("name=robots content=none", "", True, True),
        ("name=thresher content=nofollow", "", False, True),
        ("name=googlebot content=noindex", "", False, False),
        ('name=robots content="noai, noimageai"', "", True, False),
        ("name=tdm-reservation content=1", "", True, False),
        ("name=tdm-reservation content=0", "", False, False),
        ("", "otherbot: noindex, nofollow", False, False),
        ("", "otherbot: nofollow\nnoindex", True, False),
        ("", "unavailable_after: Fri, 25 Jun 2100 15:00:00 PST, nofollow", False, True),
    ],
)
def test_robots_rules_meant_for_us_are_kept(meta, header, withheld, nofollow):
    page = parse_html(URL, f"<meta {meta}><a href=/a>a</a>", robots=header)
    assert (page.withheld, page.nofollow, not page.links) == (withheld, nofollow, nofollow)


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("<p>Привет".encode("cp1251"), "text/html; charset=windows-1251", "Привет"),
        ("<meta charset=shift_jis><p>東京".encode("shift_jis"), "text/html", "東京"),
        ("<meta charset=koi8-r><p>Привет".encode(), "text/html; charset=utf-8", "Привет"),
        ("<p>“café”".encode("cp1252"), "text/html; charset=iso-8859-1", "“café”"),
        ("<p>café".encode("utf-16"), "text/html; charset=utf-8", "café"),
        ("<title>t</title><p>café".encode("utf-8-sig"), None, "café"),
        ("<p>café".encode(), "text/html; charset=nonsense", "café"),
        (b"<p>caf\xff", "text/html; charset=utf-8", "caf\ufffd"),
    ],
)
def test_bytes_are_decoded_as_a_browser_would(body, content_type, text):
    assert parse_html(URL, body, content_type).text == text


def test_lone_surrogates_do_not_stop_a_page_from_being_stored():
    for record in (Page(URL, html="<p>a\ud800b"), Page(URL, text="a\ud800b", title="\udc00", links=["/\ud800"])):
        page = parse_page(record)
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(page), type=ParsedPage).text == "a?b"


def test_a_record_of_text_has_no_markup_and_one_of_nothing_is_refused():
    assert parse_page(Page(URL, text="words", title="T", status=200)) == ParsedPage(URL, "words", "T", status=200)
    with pytest.raises(BadRecord, match="html"):
        parse_page(Page(URL))


@pytest.mark.parametrize(
    "filler",
    [
        lambda: "<br>" * MAX_TAGS,
        lambda: f"<!--{' ' * MAX_BYTES}-->",
        lambda: "word " * MAX_TEXT,
    ],
    ids=["tags", "bytes", "text"],
)
def test_what_lies_past_a_limit_is_cut_and_flagged(filler):
    page = parse_html(URL, f"<p>start {filler()} <p>end")
    assert page.cut and page.text.startswith("start") and not page.text.endswith("end")


@pytest.mark.parametrize("blocks", [100, 20_000])
def test_unclosed_formatting_is_not_copied_into_every_block(blocks):
    opened = "".join(f"<b id={n}>" for n in range(400)) + f"<a href=/{'x' * 1000}>"
    page = parse_html(URL, f"<div>{opened}</div>" + "<div>word</div>" * blocks)
    assert (page.markup.anchors, page.markup.emphasis, page.text.count("word")) == (1, 400, blocks)


def test_deep_nesting_and_crowded_tags_lose_nothing():
    page = parse_html(URL, "<div>" * 20_000 + "<a " + " ".join(f"a{n}" for n in range(20_000)) + " href=/kept>end")
    assert (page.links, page.text, page.cut) == (["http://site.test/kept"], "end", False)


def test_a_large_document_reads_as_a_small_one_does():
    html = '<p>One <B class=x>two</B> <i style="display:none">three</i> <code/>four</code>'
    small, large = parse_html(URL, html), parse_html(URL, html + "<br>" * 5000)
    assert small.text == large.text == "One two three four"
    assert {(page.markup.emphasis, page.markup.hidden, page.markup.listings) for page in (small, large)} == {(1, 1, 1)}


def test_links_are_capped():
    page = parse_html(URL, "".join(f"<a href=/{n} {'rel=ugc' * (n % 2)}>x</a>" for n in range(3 * MAX_LINKS)))
    assert len(page.links + page.unvouched) == MAX_LINKS and page.cut


PIECES = [
    "<a href=",
    "<base href=",
    "<meta name=robots content=",
    "<svg>",
    "<title>",
    "</a>",
    "<table>",
    ">",
    '"',
    "//",
]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)


@given(soup | st.binary() | soup.map(lambda text: b"%PDF-\xff\x00" + text.encode()))
def test_any_document_gives_a_page_that_can_be_stored(html):
    page = parse_html(URL, html)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(page), type=ParsedPage) == page
    assert all(canonical(link) == link for link in page.links + page.unvouched)


STARTS = ["", "/", "//", "a", "./", "../", "../../", "?", " ", "http:", "http://", "https://b.", "https://b.test/"]
PARTS = [*"aZ0_/./?=&+,~-%\\ '#:;!$()*@|^\n\0é東😀\ud800", "%2e", "%2E", "..", "xn--", "0x", "test", "test/"]
href = st.builds(str.__add__, st.sampled_from(STARTS), st.lists(st.sampled_from(PARTS), max_size=6).map("".join))


@settings(max_examples=1000, deadline=None)
@given(
    st.lists(href, max_size=5),
    st.sampled_from([URL, "https://site.test:81/", "http://site.test/a//b?c/d", "http://site.test//"]),
)
def test_the_short_cut_for_plain_links_agrees_with_the_url_standard(hrefs, base):
    expected = {}
    for href in hrefs:
        with suppress(BadRecord):
            expected |= {canonical(href, base): None} if href[:1] not in "#" else {}
    assert resolve(hrefs, base) == list(expected)


def test_links_are_capped_by_their_length_too():
    base = f"http://site.test/{'x' * 1980}/"
    assert resolve(["y" * 100, *map(str, range(10, 40_000))], base) == [f"{base}{n}" for n in range(10, 259)]


@given(st.text(" \n\t\xa0\u3000\u2003aé東", max_size=30))
def test_any_run_of_white_space_becomes_one_space(text):
    assert parse_html(URL, f"<p>{text}").text == " ".join(text.split())


def test_a_document_may_break_off_in_a_meta_tag():
    assert parse_html(URL, b"<p>text<META").text == "text"


@pytest.mark.parametrize(
    "html",
    [
        "<title>if a<b then</title><textarea><i class=x>source</i></textarea>",
        "<a href='/find?q=<b c'>one</a> <a title=<b href=/two>two</a>",
        "<svg><font color=red>out of the picture",
        "<div><template shadowrootmode=open><a href=/x>inside</a></template></div>\r\n&notin; &not",
    ],
)
def test_what_only_looks_like_a_tag_is_kept_in_a_large_document(html):
    small, large = parse_html(URL, html), parse_html(URL, "<br>" * 16_380 + html)
    assert (large.title, large.links) == (small.title, small.links) and large.text.endswith(small.text)


def test_code_is_no_text_however_deep_it_lies():
    page = parse_html(URL, "<font>" * 600 + "one <script>var a = '<p>'</script> two <STYLE>p {}</STYLE> three")
    assert (page.text, page.markup.scripts) == ("one two three", 1)


def test_a_document_that_takes_too_long_is_cut_and_flagged(monkeypatch):
    monkeypatch.setattr(page_limits, "MAX_SECONDS", 0)
    page = parse_html(URL, "<p>start" + "<br>word" * 20_000 + "<p>end")
    assert page.cut and page.text.startswith("start") and not page.text.endswith("end")


@pytest.mark.parametrize(
    ("charset", "query"),
    [("windows-1251", "%FF%26%2326481%3B"), ("utf-8", "%D1%8F%E6%9D%B1"), ("utf-16", "%D1%8F%E6%9D%B1")],
)
def test_a_query_is_sent_in_the_encoding_of_its_page_and_a_path_in_utf_8(charset, query):
    page = parse_html(URL, "<a href='/я?q=я&#26481;#я'>".encode(charset), f"text/html; charset={charset}")
    assert page.links == [f"http://site.test/%D1%8F?q={query}"]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ('<base href="/other/"><link rel="Canonical" href=" story#top ">', "http://site.test/other/story"),
        ("<link rel=canonical href=/a><link rel=canonical href=http://site.test/a>", "http://site.test/a"),
        ("<link rel=canonical href=/a><link rel=canonical href=/b>", ""),
        ("<link rel=canonical href='javascript:go()'><link rel=canonical>", ""),
    ],
)
def test_the_canonical_url_is_resolved_unless_the_page_names_several(head, expected):
    assert parse_html(URL, head).canonical == expected


def test_feeds_are_listed_apart_from_links():
    html = """<link rel=alternate type="application/rss+xml" href=/rss><link rel=alternate hreflang=de href=/de>
        <link rel=ALTERNATE type="application/atom+xml; charset=utf-8" href=atom>"""
    page = parse_html(URL, html)
    assert (page.feeds, page.links) == (["http://site.test/rss", "http://site.test/dir/atom"], [])


@pytest.mark.parametrize(
    ("prolog", "content_type", "text"),
    [
        ("", "application/xhtml+xml; charset=utf-8", "one two"),
        ('<?xml version="1.0"?>', None, "one two"),
        ('<?xml version="1.0"?>', "text/html", ""),
    ],
)
def test_a_script_closes_itself_only_in_xhtml(prolog, content_type, text):
    html = '<html><head><script src="/a>b.js"/><title/></head><body><textarea/><p>one<br/>two</p></body></html>'
    assert parse_html(URL, (prolog + html).encode(), content_type).text == text
