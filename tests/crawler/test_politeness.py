import statistics
import threading
import time
from email.utils import formatdate

import pytest

from tests.web_server import Answer, html, site, words
from thresher.crawler.frontier import priority, robots_cache
from thresher.operations.labels import block
from thresher.text.robots import Rules
from thresher.view import open_view


def with_robots(text, serve):
    return lambda host, path: text if path == "/robots.txt" else serve(host, path)


def test_the_delay_holds_as_the_server_measures_it_for_a_whole_domain(web, crawl):
    web.hosts["*"] = site(2, "http://b.one.test/", "http://c.one.test/")
    assert crawl("http://a.one.test/", delay=0.2).progress.pages == 6
    assert min(web.gaps("one.test")) >= 0.2
    assert statistics.median(web.gaps("one.test")) < 4  # left to itself, Scrapy would look again only after 5 s


def test_a_host_with_a_long_crawl_delay_is_obeyed_and_holds_no_other_up(web, crawl):
    web.hosts["slow.test"] = with_robots("User-agent: *\nCrawl-delay: 30", site(500))
    web.hosts["paced.test"] = with_robots("User-agent: thresher\nCrawl-delay: 0.4", site(3))
    web.hosts["quick.test"] = site(40)
    crawl("http://slow.test/", "http://paced.test/", "http://quick.test/", max_pages=43)
    assert (len(web.paths("slow.test")), len(web.paths("paced.test")), len(web.paths("quick.test"))) == (0, 3, 40)
    assert min(web.gaps("paced.test")) >= 0.4


@pytest.mark.parametrize("asking", [["a.test"], ["www.a.test"], ["a.test", "www.a.test"]], ids=str)
def test_a_host_and_its_www_share_the_longer_crawl_delay_and_take_turns(web, crawl, asking):
    web.hosts["*"] = site(3)
    web.hosts |= dict.fromkeys(asking, with_robots("User-agent: *\nCrawl-delay: 0.3", site(3)))
    assert crawl("http://a.test/", "http://www.a.test/").progress.pages == 6
    known_from = next(n for n, hit in enumerate(web.hits) if hit.host in asking)
    assert min(web.gaps("a.test")[known_from:]) >= 0.3
    assert web.hits[-1].host != web.hits[-2].host


def test_a_crawl_delay_does_not_hold_up_the_other_subdomains(web, crawl):
    web.hosts["a.test"] = with_robots("User-agent: *\nCrawl-delay: 600", site(3))
    web.hosts["blog.a.test"] = site(3)
    crawl("http://a.test/", "http://blog.a.test/")
    assert (web.paths("a.test"), len(web.paths("blog.a.test"))) == ([], 3)


def test_a_second_run_waits_out_the_crawl_delay_of_the_first(web, crawl):
    web.hosts["a.test"] = with_robots("User-agent: *\nCrawl-delay: 1.5", site(2))
    crawl("http://a.test/", max_pages=1)
    crawl(max_pages=1)
    assert len(web.paths("a.test")) == 2
    assert min(web.gaps("a.test")) >= 1.5


def test_robots_rules_are_obeyed_and_the_agent_is_honest(web, crawl):
    rules = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Thresher\nDisallow: /p*2$\nDisallow: /p3\nAllow: /p3"
    web.hosts["a.test"] = with_robots(rules, site(4))
    crawl("http://a.test/", contact="https://example.org/bot")
    assert sorted(web.paths("a.test")) == ["/", "/p1", "/p3"]
    assert all(
        hit.agent.startswith("thresher/") and hit.agent.endswith("(+https://example.org/bot)") for hit in web.hits
    )


def test_robots_that_fails_allows_nothing_until_it_mends(web, crawl, monkeypatch):
    monkeypatch.setattr(priority, "MAX_FAILURES", 1)
    web.hosts["a.test"] = with_robots(Answer(status=500), site(2))
    summary = crawl("http://a.test/")
    assert (web.paths("a.test"), summary.failed_seeds) == ([], {"a.test": "robots.txt: HTTP 500"})
    web.hosts["a.test"] = site(2)
    assert crawl().progress.pages == 2


@pytest.mark.parametrize("silent", [False, True])
def test_robots_that_gives_no_response_allows_nothing(web, crawl, monkeypatch, silent):
    def serve(host, path):
        if path == "/robots.txt":
            ended.wait(60 * silent)
            raise ConnectionError
        return site(2)(host, path)

    monkeypatch.setattr(priority, "MAX_FAILURES", 1)
    web.hosts["a.test"], ended = serve, threading.Event()
    summary = crawl("http://a.test/", fetch_seconds=1)
    ended.set()
    assert (web.paths("a.test"), summary.progress.queued) == ([], 1)
    assert summary.failed_seeds["a.test"].startswith("robots.txt: ")


def test_robots_is_followed_through_five_redirects_and_read_to_500_kib(web, crawl):
    def moved(hops, rules):
        chain = {f"/r{n}": Answer(status=301, headers={"Location": f"/r{n + 1}"}) for n in range(hops)}
        return chain | {"/robots.txt": chain["/r0"], f"/r{hops}": rules, "/": html("x", "/in", "/out"), "/in": "in"}

    padding = "# padding\n" * 50_000
    web.hosts["five.test"] = moved(5, f"User-agent: *\n{padding}Disallow: /out\n{padding}Disallow: /in\n")
    web.hosts["endless.test"] = moved(50, "User-agent: *\nDisallow: /")
    web.hosts["refusing.test"] = with_robots(Answer("User-agent: *\nDisallow: /", 403), site(1))
    crawl("http://five.test/", "http://endless.test/", "http://refusing.test/")
    assert [path for path in web.paths("five.test") if path[:2] != "/r"] == ["/", "/in"]
    assert "/out" in web.paths("endless.test")
    assert web.paths("refusing.test") == ["/"]


def test_robots_is_fetched_again_when_it_is_old(web, crawl, monkeypatch):
    web.hosts["a.test"] = site(3)
    crawl("http://a.test/", max_pages=1)
    web.hosts["a.test"] = with_robots("User-agent: *\nDisallow: /p1", site(3))
    time.sleep(1)
    monkeypatch.setattr(robots_cache, "_FRESH_SECONDS", 1)
    crawl()
    assert web.paths("a.test") == ["/", "/p2"]


@pytest.mark.parametrize("status, wait", [(429, lambda: "3"), (503, lambda: formatdate(time.time() + 4, usegmt=True))])
def test_retry_after_is_obeyed(web, crawl, status, wait):
    def serve(host, path):
        if path == "/":
            return html("back") if len(web.paths(host)) > 1 else Answer("", status, {"Retry-After": wait()})
        return None

    web.hosts["a.test"] = serve
    assert crawl("http://a.test/").progress.pages == 1
    assert web.gaps("a.test")[2] >= 3  # after robots.txt and tdmrep.json


def test_a_host_that_is_down_for_some_seconds_loses_no_page(web, crawl):
    def serve(host, path):
        home = next((hit.time for hit in web.hits if hit.path == "/"), None)
        if path != "/" and home and time.monotonic() < home + 3:
            raise ConnectionError
        return site(10)(host, path)

    web.hosts["a.test"] = serve
    summary = crawl("http://a.test/")
    assert summary.progress.pages == 10
    assert summary.fetches <= 15


def test_one_page_that_always_fails_is_given_up(web, crawl):
    web.hosts["a.test"] = {"/": html(words(1), "/bad", "/good"), "/bad": Answer(status=500), "/good": html(words(2))}
    summary = crawl("http://a.test/")
    assert (summary.progress.pages, summary.progress.queued, web.paths("a.test").count("/bad")) == (2, 0, 4)
    web.hosts["a.test"]["/bad"] = html(words(3))
    assert crawl("http://a.test/bad").progress.pages == 1


def test_a_gateway_error_backs_the_host_off_and_loses_no_url(web, crawl, monkeypatch):
    monkeypatch.setattr(priority, "MAX_FAILURES", 2)
    web.hosts["a.test"] = lambda host, path: Answer(status=502) if path.startswith("/p") else site(20)(host, path)
    assert (crawl("http://a.test/").progress.queued, len(web.paths("a.test"))) == (20, 3)
    web.hosts["a.test"] = site(20)
    assert crawl().progress.pages == 19


def test_a_dead_origin_does_not_hold_up_the_rest_of_its_host(web, crawl, monkeypatch):
    monkeypatch.setattr(priority, "MAX_FAILURES", 2)
    web.hosts["a.test"] = site(12, "https://a.test/login", "https://a.test/join")
    summary = crawl("http://a.test/", proxy=web.address.replace("//", "//me:s3cret@"))
    assert (summary.progress.pages, summary.progress.queued, summary.unjudged) == (12, 2, 0)
    assert "s3cret" not in str(
        crawl("https://b.test/", proxy=web.address.replace("//", "//me:s3cret@")).failed_seeds["b.test"]
    )


def test_robots_is_asked_for_afresh_after_a_redirect_to_a_failing_page(web, crawl):
    def serve(host, path):
        if len(web.hits) <= 2:
            return Answer(status=503) if path == "/closed" else Answer(status=302, headers={"Location": "/closed"})
        return {"/robots.txt": "User-agent: Thresher/0.1\nDisallow: /".encode("utf-16"), "/": "home"}.get(path)

    web.hosts["a.test"] = serve
    assert (crawl("http://a.test/").disallowed, web.paths("a.test")) == (1, ["/closed"])


def test_what_robots_refused_is_fetched_once_it_allows_it(web, crawl, monkeypatch):
    web.hosts["a.test"] = with_robots("User-agent: *\nDisallow: /p", site(3))
    assert crawl("http://a.test/").disallowed == 2
    web.hosts["a.test"] = site(3)
    time.sleep(2)
    monkeypatch.setattr(robots_cache, "_FRESH_SECONDS", 2)
    assert crawl("http://a.test/p1").progress.pages == 2


@pytest.mark.parametrize("agent", ["thresher/0.1.0 (+https://example.org)", "Thresher (web crawler)"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rules_for_our_name_as_copied_from_a_log_hold_with_any_line_ends(agent, end):
    text = end.join(["# rules", f"User-agent: {agent}", "Disallow: /a", "User-agent: thresher-two", "Disallow: /b"])
    rules = Rules("http://a.test", text, 0)
    assert (rules.allows("http://a.test/a"), rules.allows("http://a.test/b")) == (False, True)


def test_a_proxy_that_refuses_is_named_as_the_cause(crawl, monkeypatch):
    monkeypatch.setattr(priority, "MAX_FAILURES", 1)
    assert crawl("https://a.test/").failed_seeds == {"a.test": "robots.txt: the proxy responded with HTTP 501"}


def test_a_blocked_seed_is_named(web, crawl, settings):
    with open_view(settings, create=True) as view:
        block(view, "a.test")
    assert "blocked" in crawl("http://a.test/").failed_seeds["a.test"] and not web.hits
