"""A link that was seeded from a post leaves the crawl with the last post that has it."""

import json
import shutil
import time

import pytest
from msgspec.structs import replace

from tests.searching import in_the_files, left_in
from tests.waiting import wait_for
from tests.waves import Flow
from tests.web_server import html, redirect, words
from thresher.cli import unseeding
from thresher.cli.unseeding import check_posted_links, checking_posted_links
from thresher.crawler.run import crawl as run_crawl
from thresher.log import read_all
from thresher.records.public import Delete, Page, Post
from thresher.records.topics import PAGES, URLS
from thresher.records.urls import PAGE, Copy, Fetched, Queued
from thresher.stream.jobs import HOSTS
from thresher.stream.policy import adopt
from thresher.stream.posted_links import PostedLinks, posted_messages
from thresher.stream.router import page_message
from thresher.stream.runtime.worker import work
from thresher.stream.urls import fetches, url_message
from thresher.text.page import parse_page
from thresher.view import latest

SECRET = "qv7xkw2z"
LINK = f"http://a.test/notes/{SECRET}"


@pytest.fixture
def flow(view):
    return Flow(view)


@pytest.fixture
def crawl_posts(web, settings):
    web.hosts["a.test"] = lambda host, path: html(words(path), path, "/")  # each page links to itself
    quick = replace(settings, delay=0, steer=False, graph_seconds=0)
    return lambda **changes: run_crawl(replace(quick, **changes), from_posts=True)


def pages_fetched(log, host="a.test"):
    return {fetched.url for fetched in fetches(log, host) if not fetched.url.endswith("/sitemap.xml")}


@pytest.mark.parametrize("cause", ["deleted", "forgotten", "expired"])
def test_the_link_and_its_page_go_and_the_site_stays(web, flow, crawl_posts, thresher, settings, later, cause):
    flow.run([Post("1", "ann", f"see {LINK}")], live=cause == "expired", close=True)
    flow.run([Post("2", "bob", "see http://a.test/notes/kept")], close=True)
    crawl_posts()
    thresher("trends", "--kind", "host")
    assert LINK in thresher("export").stdout
    if cause == "deleted":
        thresher("ingest", "-", input=json.dumps({"user": "ann", "deletes": "1"}))
    elif cause == "forgotten":
        thresher("forget", "ann")
    else:
        later(settings.post_retention_days + 1)
        thresher("compact")
    assert left_in(in_the_files(settings.data), SECRET) == []
    exported = {json.loads(line)["url"] for line in thresher("export").stdout.splitlines()}
    assert exported == {"http://a.test/", "http://a.test/notes/kept"}
    assert [verdict["evidence"] for verdict in thresher.json("verdicts", "--kind", "host")] == [3]


def test_a_link_stays_while_another_post_has_it_and_can_be_seeded_again(web, flow, crawl_posts, log, settings):
    flow.run([Post("1", "ann", LINK), Post("2", "bob", f"{LINK}?utm_source=x"), Post("3", "cy", "http://a.test/")])
    crawl_posts()
    for delete, is_kept in ((Delete("ann", "1"), True), (Delete("bob", "2"), False)):
        flow.run([delete])
        check_posted_links(settings, "at the end")
        assert (LINK in pages_fetched(log)) == is_kept
    web.hits.clear()
    flow.run([Post("4", "di", LINK)])
    crawl_posts()
    assert web.paths("a.test") == [f"/notes/{SECRET}"]


def test_its_redirects_go_and_what_the_crawl_knows_from_elsewhere_stays(web, flow, crawl_posts, crawl, log, settings):
    paths = ["/found", "/given", "/moved", "/to-shared", "/to-away"]
    flow.run([Post(path, "ann", f"http://a.test{path}") for path in paths] + [Post("1", "bob", "http://www.a.test/go")])
    web.hosts["a.test"] = {
        "/": html(words(0), "/found"),
        "/found": html(words(1)),
        "/given": html(words(2)),
        "/moved": redirect(f"http://a.test/{SECRET}"),
        f"/{SECRET}": html(words(3)),
        "/to-shared": redirect("http://a.test/shared"),
        "/shared": html(words(4)),
        "/to-away": redirect("http://b.test/"),
    }
    web.hosts |= {"www.a.test": {"/go": redirect("http://a.test/shared")}, "b.test": {"/": html(words(5))}}
    crawl_posts()
    crawl("http://a.test/given")
    flow.run([Delete("ann", path) for path in paths])
    check_posted_links(settings)
    on_the_host = {url.removeprefix("http://a.test") for url in pages_fetched(log) if "www" not in url}
    assert (on_the_host, pages_fetched(log, "b.test")) == ({"/", "/found", "/given", "/shared"}, {"http://b.test/"})
    assert left_in(in_the_files(settings.data), SECRET) == []


def test_a_host_that_was_never_reached_goes_whole_even_from_a_frontier_that_was_away(
    web, flow, crawl_posts, crawl, log, settings, tmp_path
):
    flow.run([Post("1", "ann", f"http://{SECRET}.test/a"), Post("2", "bob", LINK.replace(SECRET, "kept"))])
    web.hosts[f"{SECRET}.test"] = {"/robots.txt": "User-agent: *\nDisallow: /"}
    crawl_posts()
    [path] = settings.data.glob("frontier-*.db")
    shutil.copy(path, tmp_path / "away.db")
    flow.run([Delete("ann", "1")])
    check_posted_links(settings)
    assert left_in(in_the_files(settings.data), SECRET) == []

    shutil.copy(tmp_path / "away.db", path)
    assert crawl().progress.queued == 0
    assert left_in(in_the_files(settings.data), SECRET) == []


def test_a_long_running_command_checks_as_it_goes_and_only_if_a_post_may_have_gone(
    web, flow, crawl_posts, log, settings, monkeypatch
):
    flow.run([Post("1", "ann", LINK), Post("2", "bob", "http://a.test/")])
    crawl_posts()
    check_posted_links(settings, "at the end")
    with monkeypatch.context() as patched:
        patched.setattr("thresher.crawler.unseeding.unseed", None)
        flow.run([Post("3", "cy", "good morning")])
        check_posted_links(settings, "at the end")

    monkeypatch.setattr(unseeding, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(unseeding, "_PERIOD_SECONDS", 0)
    flow.run([Delete("ann", "1")])
    with checking_posted_links(settings):
        wait_for(lambda: not any(SECRET.encode() in record.key for record in read_all(log, URLS)))


@pytest.mark.usefixtures("both_logs")
def test_the_page_leaves_the_log_once_a_worker_has_run(flow, log, view, settings):
    page = parse_page(Page(LINK, html(words(1))))
    fetched = Fetched(LINK, time.time(), 200, PAGE, copy=Copy())
    adopt(log, settings, "host")
    flow.run([Post("1", "ann", LINK)])
    log.write([url_message(Queued(LINK, start=True)), url_message(fetched), page_message(page)])
    log.write(posted_messages([LINK]))
    flow.run([Delete("ann", "1")])
    check_posted_links(settings)
    work(log, settings, [HOSTS], until=lambda: True)
    pages = [record.value for batch in log.history(PAGES, log.ends(PAGES)) for record in batch.records]
    urls = [key for key, value in latest(list(read_all(log, URLS))).items() if value]
    assert (left_in(b"".join(pages + urls), SECRET), PostedLinks(view).ids) == ([], set())
