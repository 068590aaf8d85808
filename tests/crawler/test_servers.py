"""Direct crawls, with names that resolve to loopback."""

import socket
import threading
import time

import pytest

from tests.web_server import site
from thresher.crawler import crawl as crawl_module
from thresher.crawler.fetching import download
from thresher.crawler.frontier.servers import SHARE


@pytest.fixture
def seeds(web, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *args, **options: resolve("127.0.0.1", *args, **options))
    monkeypatch.delenv("http_proxy")
    return [f"http://site{n}.test:{web.server_port}/" for n in range(12)]


@pytest.fixture
def public(monkeypatch):
    monkeypatch.setattr(download, "is_private", lambda host: False)


def slowly(seconds, crowds):
    """A site that notes how many requests are being answered as each comes."""
    answering = set()

    def serve(host, path):
        answering.add(host)
        crowds.append(len(answering))
        time.sleep(seconds)
        answering.remove(host)
        return site(1)(host, path)

    return serve


def test_domains_on_one_server_share_its_pace_fairly(web, crawl, seeds, public):
    web.hosts["*"] = site(100)
    start = time.monotonic()
    summary = crawl(*seeds, delay=0.4, max_pages=36)
    assert all(hit.time - start >= before * 0.4 / SHARE for before, hit in enumerate(web.hits))
    assert len({hit.host for hit in web.hits if hit.path == "/"}) == len(seeds)
    assert summary.fetches == len(web.hits)


def test_a_slow_server_gets_few_requests_at_once_and_loses_no_page(web, crawl, seeds, public):
    web.hosts["*"] = slowly(0.3, crowds := [])
    assert crawl(*seeds, delay=0.04).progress.pages == len(seeds)
    assert max(crowds) <= SHARE


def test_a_seeded_server_of_the_users_own_network_is_not_shared_out(web, crawl, seeds):
    web.hosts["*"] = slowly(1, crowds := [])
    crawl(*seeds, delay=0.04, max_depth=0)
    assert max(crowds) > SHARE


def test_names_that_are_slow_to_resolve_hold_up_no_other(web, crawl, seeds, monkeypatch):
    resolve, fetched, waits = socket.getaddrinfo, threading.Event(), []

    def slow(host, *args, **options):
        if host.startswith("dead"):
            waits.append(fetched.wait(20))
            fetched.set()
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slow)
    web.hosts["*"] = lambda host, path: (host == "site0.test" and path == "/" and fetched.set()) or site(1)(host, path)
    crawl(*(f"http://dead{n}.test:{web.server_port}/" for n in range(40)), seeds[0], max_depth=0)
    assert waits and all(waits)


def test_a_crawl_does_not_end_while_a_domain_waits_its_turn_at_a_server(web, crawl, seeds, public, monkeypatch):
    monkeypatch.setattr(crawl_module, "HORIZON_SECONDS", 0)
    web.hosts["site0.test"] = site(4)
    crawl(*seeds, delay=0.4)
    assert len(web.paths("site0.test")) == 4
