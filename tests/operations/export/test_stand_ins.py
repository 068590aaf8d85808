"""One text that takes the place of many of a host's pages replaces none of them."""

import uuid

import pytest
from msgspec.structs import replace

from tests.operations.export.made import article, prose, records_after
from thresher.records.control import Forget
from thresher.stream.router import control_message

PATHS = ("/", "/one", "/two", "/three")
NOTICE = "<p>Vefurinn er lokaður vegna viðhalds. Reyndu aftur síðar.</p>"


def good(paths=PATHS):
    return [article(path) for path in paths]


def notices(paths=PATHS, body=NOTICE, visit=1, **fields):
    return [article(path, title="Viðhald", body=body, visit=visit, **fields) for path in paths]


def titles(view, *records):
    return [page.title for page in records_after(view, *records)]


def titles_of(pages):
    return [page.title for page in pages]


@pytest.mark.parametrize("length", [1, 25, 70])
@pytest.mark.parametrize("details", ["", "<p>{id}", "<p>2024-03-05 12:00:{n:02} 10.0.0.{n}", "<p>Slóð: {path}"])
def test_the_earlier_copies_stay_whatever_the_notice_says_of_the_request(view, length, details):
    bodies = [
        NOTICE * length + details.format(id=uuid.uuid5(uuid.NAMESPACE_URL, path), n=n, path=path)
        for n, path in enumerate(PATHS)
    ]
    pages = [page for path, body in zip(PATHS, bodies, strict=True) for page in notices([path], body)]
    assert titles(view, *good(), *pages) == titles_of(good())


def test_a_url_that_has_given_only_the_notice_is_left_out(view):
    assert titles(view, *good(), *notices(["/new"], visit=0), *notices()) == titles_of(good())


def test_the_order_of_arrival_does_not_matter(view):
    assert titles(view, *notices(), *good()) == titles_of(good())


def test_a_notice_may_be_reworded(view):
    assert titles(view, *good(), *notices(), *notices(body=NOTICE * 2, visit=2)) == titles_of(good())


def test_a_page_that_comes_back_goes_out_as_it_is_now(view):
    back = article("/one", title="Back", visit=2)
    assert titles(view, *good(), *notices(), back) == ["About /", "About /two", "About /three", "Back"]


def test_after_a_month_the_change_is_taken_as_lasting(view, later):
    records_after(view, *good(), *notices())
    later(days=31)
    assert titles(view) == titles_of(good())
    assert titles(view, article("/", host="b.example", title="Other")) == ["Viðhald", "Other"]


def test_two_pages_are_too_few(view):
    assert titles(view, *good(PATHS[1:3]), *notices(PATHS[1:3])) == ["Viðhald"]


def test_copies_of_one_page_may_change_together(view):
    assert titles(view, *notices(body=prose(1), visit=0), *notices()) == ["Viðhald"]
    assert "Vefurinn" in records_after(view)[0].text


def test_spellings_of_one_path_may_come_to_agree(view):
    paths = ["/news", "/news/", "/news/index.html", "/news?page=1"]
    assert titles(view, *good(paths), *notices(paths)) == ["Viðhald"]


def test_pages_that_now_give_the_home_page_are_gone(view):
    assert titles(view, *notices(["/"], visit=0), *good(PATHS[1:]), *notices(PATHS[1:])) == ["Viðhald"]


def test_pages_may_be_merged_into_one(view):
    assert titles(view, *good(PATHS[1:]), *notices(PATHS[1:], canonical="http://a.example/all")) == ["Viðhald"]


def test_an_opt_out_holds(view):
    assert titles(view, *good(), *(replace(page, withheld=True) for page in notices())) == []


def test_what_a_forgotten_host_gave_plays_no_part(view):
    forget = control_message("host", "a.example", Forget("a.example"))
    assert titles(view, *good(), *notices(), forget, *notices(["/one"])) == ["Viðhald"]
