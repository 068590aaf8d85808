"""A frontier file that is missing, or has another format, is built again from the log."""

from contextlib import closing

import apsw
import pytest

from tests.web_server import Answer, html, site
from thresher.crawler.frontier import traps

ANOTHER_VERSION = "PRAGMA user_version = 99"


def alter(settings, sql):
    [path] = settings.data.glob("frontier-*.db")
    with closing(apsw.Connection(str(path))) as db:
        db.execute(sql)


def delete(settings):
    for path in settings.data.glob("frontier-*"):
        path.unlink()


def robots_fetches(web):
    return sum(hit.path == "/robots.txt" for hit in web.hits)


@pytest.mark.parametrize(
    ("change", "robots_kept"),
    [
        (None, False),
        (ANOTHER_VERSION, True),
        ("ALTER TABLE hosts DROP COLUMN stale_run; ALTER TABLE urls ADD COLUMN colour", True),
        ("ALTER TABLE robots ADD COLUMN etag", False),
    ],
)
def test_a_rebuilt_frontier_goes_on_and_still_obeys_robots(web, crawl, settings, change, robots_kept):
    pages = site(12)
    rules = Answer("User-agent: *\nDisallow: /p11")
    web.hosts["a.test"] = lambda host, path: rules if path == "/robots.txt" else pages(host, path)
    crawl("http://a.test/", max_pages=7)
    alter(settings, change) if change else delete(settings)
    crawl()
    assert len(web.paths("a.test")) == len(set(web.paths("a.test"))) == 11
    assert "/p11" not in web.paths("a.test")
    assert robots_fetches(web) == (1 if robots_kept else 2)


def test_a_file_of_this_format_is_not_rebuilt(web, crawl, caplog):
    caplog.set_level("INFO", "thresher")
    web.hosts["a.test"] = site(2)
    crawl("http://a.test/")
    crawl()
    assert "rebuilt" not in caplog.text


def test_a_rebuild_keeps_the_wait_that_a_server_asked_for(web, crawl, settings):
    web.hosts["a.test"] = lambda host, path: Answer("", 429, {"Retry-After": "3600"})
    crawl("http://a.test/")
    alter(settings, ANOTHER_VERSION)
    summary = crawl()
    assert len(web.hits) == 1
    assert summary.progress.queued == 1


def test_a_rebuild_does_not_reopen_a_trap_or_change_a_verdict(web, crawl, settings, thresher, monkeypatch):
    monkeypatch.setattr(traps, "_RUN_IF_GENERATED", 3)
    web.hosts["a.test"] = lambda host, path: html("The same words again", f"/list?page={len(web.hits)}")
    assert crawl("http://a.test/").trapped == 1
    fetched = web.paths("a.test")
    verdicts = thresher.json("verdicts")
    alter(settings, ANOTHER_VERSION)
    crawl()
    assert web.paths("a.test") == fetched
    assert thresher.json("verdicts") == verdicts


def test_after_a_rebuild_revisits_do_not_count_against_a_hosts_limit(web, crawl, settings):
    web.hosts["a.test"] = site(12)
    crawl("http://a.test/", max_depth=0)
    crawl(max_depth=0, revisit=0)
    delete(settings)
    crawl(max_pages_per_host=4)
    assert len(set(web.paths("a.test"))) == 4


def test_a_crawl_of_release_0_1_0_goes_on_and_is_revisited(web, crawl, thresher, first_release_files):
    web.hosts["a.test"] = site(6)
    thresher("crawl", "http://a.test/", "--max-pages", "4", "--delay", "0", "--no-steer", package=first_release_files)
    assert (crawl().progress.pages, len(set(web.paths("a.test"))), robots_fetches(web)) == (2, 6, 1)
    assert crawl(revisit=0).revisited == (4, 2, 0, 0)
    assert crawl(revisit=0).revisited == (0, 6, 0, 0)
