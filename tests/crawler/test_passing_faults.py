"""What a site answers for a while does not cost its pages for good."""

import time

import pytest

from tests.web_server import Answer, html, redirect, site, words
from thresher import pages

HOME = "http://a.test/"
TOO_MANY = "<title>Too Many Requests</title><p>You have sent too many requests.</p>"


def exported(settings):
    return {page.url: page.text for page in pages(settings.data)}


def answering(answer):
    """A site whose inner pages all give one answer."""
    return lambda host, path: answer if path.startswith("/p") else site(4)(host, path)


@pytest.mark.parametrize(
    "answer", [Answer(status=404), Answer(status=400), Answer(status=302, headers={"Location": "/maintenance"})]
)
def test_a_revisit_asks_again_for_a_url_that_never_gave_a_page(web, crawl, settings, answer):
    web.hosts["a.test"] = answering(answer)
    crawl(HOME)
    web.hosts["a.test"] = site(4)
    crawl(revisit=0)
    assert len(exported(settings)) == 4


@pytest.mark.parametrize("answer", [Answer(status=410), redirect("/")])
def test_but_not_for_one_that_is_gone_or_has_moved_for_good(web, crawl, answer):
    web.hosts["a.test"] = answering(answer)
    crawl(HOME)
    crawl(revisit=0)
    assert web.paths("a.test").count("/p1") == 1


def test_a_seed_that_gave_no_page_is_tried_when_it_is_given_again(web, crawl):
    web.hosts["a.test"] = {"/": Answer(status=302, headers={"Location": "/maintenance"})}
    assert list(crawl(HOME).failed_seeds) == ["a.test"]
    web.hosts["a.test"] = site(4)
    assert crawl(HOME).progress.pages == 4


def test_one_that_led_to_a_page_is_not(web, crawl):
    web.hosts["a.test"] = {"/": Answer(status=302, headers={"Location": "/en"}), "/en": html(words("home"))}
    crawl(HOME)
    assert crawl(HOME).fetches == 0


def test_a_redirect_that_is_turned_round_loses_no_page(web, crawl, settings):
    home = html(words("home"), "/story")
    web.hosts["a.test"] = {"/": home, "/story": redirect("/story/"), "/story/": html(words("story"))}
    crawl(HOME)
    web.hosts["a.test"] = {"/": home, "/story/": redirect("/story"), "/story": html(words("story"))}
    crawl(revisit=0)
    assert set(exported(settings)) == {HOME, f"{HOME}story"}


@pytest.mark.parametrize(("status", "body"), [(403, ""), (430, ""), (500, ""), (509, ""), (200, TOO_MANY)])
def test_a_rate_limit_is_obeyed_under_any_status(web, crawl, status, body):
    web.hosts["a.test"] = answering(Answer(body, status, {"Retry-After": "600"}))
    summary = crawl(HOME)
    assert len(web.paths("a.test")) == 2
    assert summary.progress.queued >= 3


def test_a_real_page_that_names_a_wait_is_a_page(web, crawl):
    web.hosts["a.test"] = {"/": Answer(html(words("home")), 200, {"Retry-After": "600"})}
    assert crawl(HOME).progress.pages == 1


def test_a_rate_limit_rests_the_other_hosts_of_its_domain(web, crawl):
    web.hosts["*"] = lambda host, path: Answer("", 429, {"Retry-After": "2"}) if len(web.hits) == 1 else None
    crawl("http://one.a.test/", "http://two.a.test/")
    assert web.gaps("a.test")[0] >= 2


def test_refusals_are_counted(web, crawl):
    web.hosts["a.test"] = answering(Answer(status=403))
    assert crawl(HOME).refused == 3


def test_a_page_that_stalled_is_fetched_whole_at_a_revisit(web, crawl, settings):
    def stalling():
        yield f"<p>{words('start')}".encode()
        time.sleep(2)

    def serve(host, path):
        if path != "/":
            return None
        if web.hits[-1].headers["If-None-Match"]:
            return Answer(status=304)
        return Answer(stalling() if len(web.paths(host)) == 1 else html("and the end"), 200, {"ETag": '"1"'})

    web.hosts["a.test"] = serve
    crawl(HOME, fetch_seconds=1)
    crawl(revisit=0)
    assert exported(settings) == {HOME: "and the end"}
