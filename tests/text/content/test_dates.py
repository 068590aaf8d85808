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
        ("/", "<meta name=date content=20210304>", "2021-03-04"),
        ("/", "<p>Last updated: March 9, 2025<p>Published: March 4, 2021</p>", "2021-03-04"),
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
        ("en-US", "03-05-2024", "2024-03-05"),
        ("de", "05.03.2024", "2024-03-05"),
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


def dated_by(line, declared="", detected=None):
    page = parse_html("http://a.test/", f'<html lang="{declared}"><h1>The mill</h1><p>{line}</p>{BODY}')
    return date_published(MainContent(page), detected)


@pytest.mark.parametrize(
    ("lang", "line"),
    [
        ("es", "Por Ana, martes 5 de marzo de 2024, 10:30"),
        ("es", "Publicado el 5º de marzo del 2024"),
        ("ru", "Опубликовано 5 марта 2024 г."),
        ("ru", "Март 5, 2024"),
        ("ru", "10:30, 5&nbsp;марта 2024г."),
        ("pl", "Dodano: 05 marca 2024 r."),
        ("nl", "Geplaatst op 5 mrt. 2024 door Jan"),
        ("pt", "5 de março de 2024"),
        ("de", "5. März 2024"),
        ("fr", "Publié le 5 mars 2024"),
        ("tr", "5 Mart 2024 Salı"),
        ("uk", "5 березня 2024"),
        ("cs", "5. března 2024"),
        ("fi", "5. maaliskuuta 2024"),
        ("no", "5. mars 2024"),
        ("hu", "2024. március 5."),
        ("el", "5 Μαρτίου 2024"),
        ("ar", "٥ مارس ٢٠٢٤"),
        ("hi", "5 मार्च 2024"),
        ("id", "Selasa, 5 Maret 2024"),
        ("vi", "Ngày 5 tháng 3 năm 2024"),
        ("es", "March 5, 2024"),
        ("ast", "5 March 2024"),
    ],
)
def test_a_dateline_is_read_in_the_declared_or_the_detected_language(lang, line):
    assert dated_by(line, declared=lang) == "2024-03-05"
    assert dated_by(line, declared="en-US", detected=lang) == "2024-03-05"


@pytest.mark.parametrize(
    ("lang", "line"),
    [
        ("es", "Los 10 mejores de 2024"),
        ("es", "Top 10 de 2024"),
        ("es", "Los 10 lunes de 2024"),
        ("es", "Hace 3 días de 2024"),
        ("es", "Los 3 meses de 2024"),
        ("es", "5 de marzo de 2999"),
        ("es", "31 de febrero de 2024"),
        ("ru", "5 марта 1917 года"),
        ("ru", "5 сегодня 2024"),
        ("pl", "5 marca"),
        ("nl", "maart 2024"),
    ],
)
def test_numbers_and_words_that_are_no_day_of_publication(lang, line):
    assert dated_by(line, declared=lang) is None
