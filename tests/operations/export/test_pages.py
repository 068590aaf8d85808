import hashlib
from collections import Counter
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

import thresher
from tests.made import publish, verdict
from tests.operations.export.made import article, prose, records_after
from tests.stand_ins import LASTING, MENU, RESULT, SHORT_PAGES, TEMPORARY, VARYING_NOTICES, pages_like
from thresher.errors import BadCall
from thresher.operations import labels
from thresher.records.control import Forget
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES, Message
from thresher.records.verdicts import Section
from thresher.stream.router import control_message
from thresher.text.page import parse_html

URL = "http://a.example/"


def exported(view, *records, **options):
    return [page.text for page in records_after(view, *records, **options)]


def urls(view, *records, **options):
    return [page.url for page in records_after(view, *records, **options)]


def test_spam_hosts_are_left_out_and_unjudged_ones_are_kept(view):
    publish(view.log, *(verdict(f"{label}.example", label) for label in ("spam", "unsure", "normal")))
    pages = [ParsedPage(f"http://{name}.example/", name) for name in ("spam", "unsure", "normal", "new")]
    assert exported(view, *pages) == ["unsure", "normal", "new"]
    assert exported(view, labels=["normal"]) == ["normal"]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ({}, {}, ["second"]),
        ({"visit": 1}, {}, ["first"]),
        ({"time": 9.0}, {"time": 8.0}, ["first"]),
        ({"time": 9.0}, {"time": 8.0, "visit": 1}, ["second"]),
        ({"status": 503}, {"status": 200}, ["second"]),
        ({}, {"visit": 1, "status": 404}, []),
        ({}, {"visit": 1, "status": 410}, []),
        ({}, {"visit": 1, "status": 301}, []),
        ({}, {"visit": 1, "status": 503}, ["first"]),
        ({}, {"visit": 1, "status": 429}, ["first"]),
        ({}, {"visit": 1, "title": "Just a moment...", "withheld": True}, ["first"]),
        ({"status": 404}, {"visit": 1, "status": 500}, []),
        ({"status": 404}, {"visit": 1}, ["second"]),
        ({}, {"visit": 1, "withheld": True}, []),
    ],
)
def test_the_latest_visit_decides(view, first, second, kept):
    assert exported(view, ParsedPage(URL, "first", **first), ParsedPage(URL, "second", **second)) == kept


@pytest.mark.parametrize(("path", "html"), (TEMPORARY | LASTING).items())
def test_a_temporary_page_from_any_source_replaces_no_earlier_one(view, path, html):
    url = f"http://a.test{path}"
    kept = exported(view, ParsedPage(url, "first"), parse_html(url, html, status=200))
    assert kept == (["first"] if path in TEMPORARY else [])


@pytest.mark.parametrize("template", VARYING_NOTICES + SHORT_PAGES)
def test_a_notice_that_varies_with_the_request_is_left_out(view, template):
    assert bool(exported(view, *pages_like(template))) == (template in SHORT_PAGES)


@pytest.mark.parametrize("menu", ["", MENU])
def test_results_that_differ_only_in_their_times_all_go_out(view, menu):
    pages = pages_like(RESULT + menu)
    assert len(exported(view, *pages)) == len(pages)


def test_repeats_far_apart_go_out_once(view):
    pages = [ParsedPage(f"{URL}{i}", str(i)) for i in range(700)]
    assert exported(view, *pages, *pages) == [page.text for page in pages]


def test_a_block_covers_the_hosts_under_it_and_no_others(view):
    labels.block(view, "a.example")
    hosts = ("a.example", "www.a.example", "banana.example")
    assert exported(view, *(ParsedPage(f"http://{host}/", host) for host in hosts)) == ["banana.example"]


def test_a_forgotten_host_keeps_only_what_came_later(view):
    forget = control_message("host", "a.example", Forget("a.example"))
    records = (
        ParsedPage(URL, "before"),
        ParsedPage("http://b.example/", "other"),
        forget,
        ParsedPage(f"{URL}x", "after"),
    )
    assert exported(view, *records) == ["other", "after"]


def test_a_stray_record_on_the_topic_is_passed_over(view):
    assert exported(view, Message(PAGES, b"{not ours"), ParsedPage(URL, "kept")) == ["kept"]


def test_a_spam_section_is_left_out_and_the_rest_of_its_host_kept(view):
    sections = [Section("/casino/", "spam", 0.99, 9)]
    publish(view.log, verdict("a.example", quality=0.7, sections=sections))
    [page] = records_after(view, article("/casino/1"), article("/news/1"))
    assert (page.url, page.score, page.quality) == (f"{URL}news/1", 0.05, 0.7)
    assert [page.score for page in records_after(view, labels=["spam"])] == [0.99]


def test_a_page_has_its_id_digest_language_and_date(view):
    head = '<html lang="en-US"><meta property="article:published_time" content="2021-03-04T10:00:00Z">'
    text = "Der Zug fährt heute nicht, weil die Strecke nach dem Sturm noch gesperrt ist."
    [page] = records_after(view, parse_html(URL, f"{head}<p>{text}"))
    assert (page.text, page.lang, page.published) == (text, "de", "2021-03-04")
    assert page.digest == hashlib.sha256(text.encode()).hexdigest()
    assert page.id == hashlib.sha256(URL.encode()).hexdigest()[:32]


def test_what_stands_in_for_content_is_left_out_and_counted(view):
    bodies = ["", "<div id=app></div><script></script>", "<meta http-equiv=refresh content=0;/new>Moved", "<nav>Home"]
    left_out = Counter()
    assert exported(view, *(parse_html(f"{URL}{n}", body) for n, body in enumerate(bodies)), left_out=left_out) == []
    assert left_out == {"empty page": 2, "script shell": 1, "redirect stub": 1}


def test_near_duplicates_go_out_once_under_the_plainest_url(view):
    story = prose("story", 8)
    copies = [article(f"/story?from={n}", body=f"{story}<p>Read {n} times today.", title="Story") for n in range(30)]
    left_out = Counter()
    [page] = records_after(view, *copies, article("/story", body=story, title="Story"), left_out=left_out)
    assert (page.url, left_out) == (f"{URL}story", {"duplicate": 30})
    assert page.text.count("\n\n") == 8


def test_copies_are_looked_for_within_a_host_and_its_www(view):
    pages = [replace(article("/"), url=f"http://{host}/") for host in ("a.example", "www.a.example", "b.example")]
    assert urls(view, *pages) == [URL, "http://b.example/"]


def test_a_page_yields_to_its_canonical_one_on_any_host(view):
    story = prose("story", 6)
    printed = article("/print", body=story + prose("comments", 3), canonical="/story", title="Story")
    mirrored = replace(article("/", body=story, canonical=f"{URL}story", title="Story"), url="http://b.example/")
    [page] = records_after(view, printed, mirrored, article("/story", body=story, canonical="/story", title="Story"))
    assert page.url == page.canonical == f"{URL}story"


@pytest.mark.parametrize("target", [[], [ParsedPage(f"{URL}story", "", status=404)]], ids=["never fetched", "gone"])
def test_one_copy_stays_when_the_canonical_page_does_not_go_out(view, target):
    copies = [article(f"/copy/{n}", body=prose("story"), canonical="/story", title="Story") for n in range(3)]
    [page] = records_after(view, *copies, *target)
    assert (page.url, page.canonical) == (f"{URL}copy/0", f"{URL}story")


def test_pages_that_name_each_other_go_out_once(view):
    pages = [article(f"/{n}", body=prose("story"), canonical=f"/{1 - n}", title="Story") for n in range(2)]
    assert len(urls(view, *pages)) == 1


def test_pages_that_all_name_the_home_page_are_all_kept(view):
    pages = records_after(view, *(article(path, canonical="/") for path in ("/", "/a", "/b")))
    assert [page.canonical for page in pages] == [URL, None, None]


def test_a_notice_that_repeats_across_the_host_is_left_out_and_makes_no_copies(view):
    notice = prose("notice", 12)
    [alone] = exported(view, article("/0", body=prose(0, 1) + notice))
    together = exported(view, *(article(f"/{n}", body=prose(n, 1) + notice) for n in range(1, 5)))
    assert alone.count("\n\n") == 13
    assert [text.count("\n\n") for text in together] == [1] * 5


def test_pages_of_the_first_release_go_out_whole_and_their_menus_make_no_copies(view):
    menu = f"<nav>{prose('menu', 30)}</nav>"
    pages = [replace(parse_html(f"{URL}{n}", f"{menu}<p>Shop {n % 2}"), outline="") for n in range(3)]
    assert exported(view, *pages) == [page.text for page in pages[:2]]


def test_python_gives_the_changes_and_the_whole_text(view, settings):
    records_after(view, article("/old"))
    since = datetime.now(UTC)
    records_after(view, article("/new"))
    [page] = thresher.pages(settings.data, since=since, text="all")
    assert (page.url, page.change, page.text[:15]) == (f"{URL}new", "new", "Home About /new")
    with pytest.raises(BadCall, match="text must be"):
        next(thresher.pages(settings.data, text="whole"))


@pytest.mark.parametrize("text_first", [False, True])
def test_a_text_conversion_lifts_no_opt_out(view, text_first):
    page = article("/", robots="noindex", time=100)
    conversion = ParsedPage(page.url, page.text, time=200)
    assert urls(view, *([conversion, page] if text_first else [page, conversion])) == []
    assert urls(view, article("/", time=300)) == [URL]


@pytest.mark.parametrize("canonical", [None, "/"])
@pytest.mark.parametrize("post", ["/2024/03/rye/", "/rye", "/?p=7", "/posts/rye/index.html"])
def test_a_post_outranks_the_home_page_and_the_lists_that_show_it(view, post, canonical):
    story = prose("story", 8)
    home = article("/", body=story, canonical=canonical, title="Rye")
    lists = [article(path, body=story) for path in ("/category/bread/", "/2024/03/")]
    assert urls(view, home, *lists, article(post, body=story, title="Rye")) == [f"http://a.example{post}"]


@pytest.mark.parametrize(
    "paths",
    [["/index.html"], ["/?from=mail"], ["/pt-BR/"], ["/page/1/"], ["/blog"], ["/author/ann/"], ["/any", "/other"]],
    ids=str,
)
def test_a_home_page_outranks_its_aliases_and_lists(view, paths):
    assert urls(view, *(article(path, body=prose("home"), title="Mill") for path in [*paths, "/"])) == [URL]
