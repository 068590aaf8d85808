"""What the crawl does while its log stands still, and what it holds on to."""

import itertools
import socket
import threading
from contextlib import closing
from pkgutil import resolve_name

import apsw
import pytest

from tests.waiting import wait_for
from tests.web_server import Answer, site
from thresher.crawler import crawl as crawl_module
from thresher.crawler.frontier import robots_cache
from thresher.crawler.frontier.tables import Tables


def test_while_the_log_is_stuck_the_event_loop_goes_on_and_nothing_is_dropped(web, crawl, settings, monkeypatch):
    """Redirects of robots.txt are followed with no word to the log, so they show that the loop is alive."""

    def hold_the_log():
        wait_for(lambda: web.paths("a.test"))
        with closing(apsw.Connection(str(settings.data / "log.db"))) as db:
            db.set_busy_timeout(60_000)
            db.execute("BEGIN IMMEDIATE")
            stuck.set()
            wait_for(lambda: "/r4" in web.paths("moving.test"))
            pages_while_stuck.append(len(web.paths("a.test")))

    def moving(host, path):
        stuck.wait(120)
        hops = len(web.paths(host))
        return Answer(status=302, headers={"Location": f"/r{hops + 1}"}) if hops < 4 else None

    monkeypatch.setattr(crawl_module, "_STALE_SECONDS", 600)
    stuck, pages_while_stuck = threading.Event(), []
    web.hosts |= {"a.test": lambda host, path: (path != "/" or stuck.wait(120)) and site(5)(host, path)}
    web.hosts |= {"moving.test": moving}
    threading.Thread(target=hold_the_log, daemon=True).start()
    summary = crawl("http://a.test/", "http://moving.test/", delay=0.2, fetch_seconds=0)
    assert (pages_while_stuck, summary.progress.pages, len(web.paths("a.test"))) == ([1], 5, 5)


def test_rules_that_do_not_fit_the_cache_come_back_from_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(robots_cache, "_CACHED_BYTES", 1000)
    with closing(Tables(tmp_path / "frontier.db")) as tables:
        known = robots_cache.RobotsCache(tables.db)
        stored = [known.store(f"http://host{n}.test/", b"User-agent: *\nDisallow: /%d$" % n) for n in range(50)]
        first = known.rules("http://host0.test/")
    assert first is not stored[0], "it was let go"
    assert (first.allows("http://host0.test/0"), first.allows("http://host0.test/1")) == (False, True)


def test_a_crawl_listens_on_no_port(web, crawl, monkeypatch):
    listening = []
    monkeypatch.setattr(socket.socket, "listen", lambda self, *_: listening.append(self.getsockname()))
    web.hosts["a.test"] = site(2)
    assert (crawl("http://a.test/").progress.pages, listening) == (2, [])


@pytest.mark.parametrize("writer", ["frontier.leases.Leases.take", "frontier.traps.Traps.is_stale"])
def test_a_disk_that_fills_under_the_frontier_ends_the_crawl_with_one_error(web, crawl, monkeypatch, caplog, writer):
    real, calls = resolve_name(f"thresher.crawler.{writer}"), itertools.count()

    def filling(*args):
        if next(calls) >= 3:
            raise apsw.FullError("database or disk is full")
        return real(*args)

    monkeypatch.setattr(f"thresher.crawler.{writer}", filling)
    web.hosts["a.test"] = site(20)
    with pytest.raises(apsw.FullError):
        crawl("http://a.test/")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
