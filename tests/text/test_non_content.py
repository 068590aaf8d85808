import pytest

from thresher.records.pages import ParsedPage
from thresher.text.non_content import NonContent, why_not_content
from thresher.text.page import parse_html

SCRIPT = '<script src="/app.js"></script>'
MENU = "".join(f'<a href="/{n}">Department number {n}</a>' for n in range(200))
ARTICLE = "<p>The lock keeper opens the lower gates once the water is level.</p>" * 40


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("", NonContent.EMPTY),
        ("<title>Shop</title><img src=a.png>", NonContent.EMPTY),
        (f"<title>Shop</title><div id=root></div>{SCRIPT}", NonContent.SHELL),
        (f"<div id=app>読み込み中…</div>{SCRIPT}", NonContent.SHELL),
        (
            f"<noscript>Tämä sovellus ei toimi, ellei JavaScript ole käytössä selaimessasi.</noscript>{SCRIPT}",
            NonContent.SHELL,
        ),
        (f"<title>Un instant…</title><p>Patientez.</p>{SCRIPT}", NonContent.CHALLENGE),
        ("<title>Attention Required! | Cloudflare</title><p>Sorry.</p>", NonContent.CHALLENGE),
        (f"<title>Making sure you're not a bot!</title><p>Calculating</p>{SCRIPT}", NonContent.CHALLENGE),
        ("<title>shop.example</title><p>Подтвердите, что вы человек.</p>", NonContent.CHALLENGE),
        (f"<title>Page not found – The Mill</title>{MENU}<p>Try a search.</p>", NonContent.NOT_FOUND),
        (f"<title>Mylly | Virhe 404</title>{MENU}", NonContent.NOT_FOUND),
        (f"<title>The Mill</title>{MENU}<p>The page you asked for doesn't exist.</p>", NonContent.NOT_FOUND),
        ("<title>商店</title><p>抱歉，页面不存在</p>", NonContent.NOT_FOUND),
        ('<meta http-equiv="refresh" content="0;/new"><a href="/new">Moved here</a>', NonContent.REDIRECT),
        ('<meta http-equiv="refresh" content="0;/check">', NonContent.REDIRECT),
    ],
)
def test_a_stand_in_for_content_is_named(html, expected):
    assert why_not_content(parse_html("http://a.test/x", html)) is expected


@pytest.mark.parametrize(
    "html",
    [
        "<p>Closed on Mondays.</p>",
        f"<title>Contact</title><p>Ring the bell.</p><a href=/>Home</a>{SCRIPT}",
        f"<title>Index</title>{MENU}{SCRIPT}",
        f"<title>404 Not Found</title>{ARTICLE}",
        f"<title>Just a moment</title>{ARTICLE}",
        "<title>Peugeot 404 spare parts</title><p>Doors and wings.</p>",
        f'<meta http-equiv="refresh" content="0;http://b.test/">{ARTICLE}',
        f"<title>Write to us</title>{MENU}<p>Show that you are human.</p>{SCRIPT}",
    ],
)
def test_short_pages_and_pages_about_errors_are_content(html):
    assert why_not_content(parse_html("http://a.test/x", html)) is None


def test_a_page_without_markup_goes_by_its_words():
    assert why_not_content(ParsedPage("http://a.test/", " ")) is NonContent.EMPTY
    assert why_not_content(ParsedPage("http://a.test/", "Checking your browser")) is NonContent.CHALLENGE
    assert why_not_content(ParsedPage("http://a.test/", "Notes on JavaScript")) is None
