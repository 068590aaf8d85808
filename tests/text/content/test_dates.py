import pytest

from thresher.text.content.dates import date_published
from thresher.text.content.main import MainContent
from thresher.text.page import parse_html

BODY = "<p>On 9 June 1998 the old mill burned down, and it was not rebuilt for twenty years.</p>"


@pytest.mark.parametrize(
    ("path", "markup", "date"),
    [
        (
            "/",
            '<script type="application/ld+json">{"datePublished": "2021-03-04T23:00:00-08:00"}</script>',
            "2021-03-04",
        ),
        ("/2020/01/01/", "<meta property=article:published_time content=2021-03-04>", "2021-03-04"),
        ("/", "<meta name=DC.date content=2021/03/04>", "2021-03-04"),
        (
            "/",
            "<time class=updated datetime=2022-01-01></time><time class=published datetime=2021-03-04>",
            "2021-03-04",
        ),
        ("/", "<time datetime=2021-03-04>4 марта</time>", "2021-03-04"),
        ("/2021/3/4/mill", "", "2021-03-04"),
        ("/", "<p>By Ann, March 4th, 2021</p>", "2021-03-04"),
        ("/", "<p>2021年3月4日</p>", "2021-03-04"),
        ("/", "<meta property=article:modified_time content=2021-03-04>", None),
        ("/", "<meta name=date content=2999-01-01>", None),
        ("/2021/13/45/", "<p>Version 1.2.10, © 2021</p>", None),
    ],
)
def test_the_date_is_that_of_publication_and_no_other(path, markup, date):
    page = parse_html(f"http://a.test{path}", f"<h1>The mill</h1>{markup}{BODY}")
    assert date_published(MainContent(page)) == date


@pytest.mark.parametrize(
    ("lang", "written", "date"),
    [
        ("en-US", "03/05/2024", "2024-03-05"),
        ("en-GB", "05/03/2024", "2024-03-05"),
        ("fr", "5/3/2024", "2024-03-05"),
        ("en", "03/05/2024", None),
        ("en", "05/05/2024", "2024-05-05"),
        ("en", "03/25/2024", "2024-03-25"),
        ("en-US", "25/03/2024", "2024-03-25"),
    ],
)
def test_the_order_of_day_and_month_goes_by_the_language(lang, written, date):
    page = parse_html("http://a.test/", f"<html lang={lang}><h1>The mill</h1><p>Published {written}</p>{BODY}")
    assert date_published(MainContent(page)) == date


@pytest.mark.parametrize(
    ("script", "published"),
    [
        ('{"comment": [{"datePublished": "2025-01-01"}], "datePublished": "2024-03-05"}', "2024-03-05"),
        (
            '{"@graph": [{"@type": "WebSite", "datePublished": "2009-01-01"}, {"datePublished": "2024-03-05"}]}',
            "2024-03-05",
        ),
        ('[{"@type": ["QAPage"], "mainEntity": {"datePublished": "2024-03-05"}}]', "2024-03-05"),
        ('{"@type": "Product", "review": [{"datePublished": "2025-01-01"}]}', ""),
        ('{"datePublished": "2024-03-05", "headline": "A "quoted" word"}', "2024-03-05"),
        pytest.param("[" * 100_000 + '{"datePublished": "2024-03-05"}' + "]" * 100_000, "2024-03-05", id="deep"),
    ],
)
def test_json_ld_dates_the_page_and_not_what_it_holds(script, published):
    page = parse_html("http://a.test/", f'<script type="application/ld+json">{script}</script>{BODY}')
    assert page.published == published
