"""Groups and agent names as RFC 9309 has them, and responses that stand in for robots.txt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import Response

from tests.stand_ins import COOKIE_SCRIPT, MAINTENANCE, VENDOR_SCRIPT
from tests.web_server import Answer, site
from thresher.crawler.fetching.responses import stand_in_for_robots
from thresher.text.robots import Rules, robots_text

CHALLENGE = "<title>Just a moment...</title><script src=/check.js></script>Checking your browser"


def rules_of(*lines):
    return Rules("http://a.test", "\n".join(lines), 0)


@pytest.mark.parametrize("between", ["", "Crawl-delay: 5", "Sitemap: /s.xml", "Content-Signal: search=yes", "# note"])
def test_only_a_rule_ends_a_run_of_user_agents(between):
    assert not rules_of("User-agent: thresher", between, "User-agent: other", "Disallow: /").allows("http://a.test/")


@pytest.mark.parametrize(
    ("agent", "is_ours"),
    [("THRESHER", True), ("thresher/2", True), ("thresher*", True), ("otherbot, thresher", True)]
    + [(other, False) for other in ("t", "thresh", "thresher-two", "threshers", "thresher2", "*bot", "")],
)
def test_a_group_is_ours_only_by_our_whole_name(agent, is_ours):
    rules = rules_of(f"User-agent: {agent}", "Allow: /", "User-agent: *", "Disallow: /")
    assert rules.allows("http://a.test/") == is_ours


@pytest.mark.parametrize(
    ("lines", "allowed"),
    [
        (["Disallow: /a", "User-agent: *", "Disallow: /b"], ["/", "/a"]),
        (["User-agent: thresher", "Disallow: /a", "User-agent: *", "Disallow: /", "User-agent: thresher"], ["/", "/b"]),
        (["User-agent: *", "Disallow: /", "User-agent: thresher"], ["/", "/a", "/b"]),
        (["User-agent: thresher", "Disallow:", "User-agent: other", "Disallow: /"], ["/", "/a", "/b"]),
        (["User-agent: *", "Disallow: /", "Allow: /index.html", "Allow: /a"], ["/a"]),
        (["User-agent: *", "Disallow: /%61 # and\x85Disallow: /b"], ["/", "/b"]),
    ],
)
def test_groups_are_merged_and_their_rules_matched(lines, allowed):
    assert [path for path in ("/", "/a", "/b") if rules_of(*lines).allows(f"http://a.test{path}")] == allowed


def test_a_crawl_delay_holds_for_the_agents_named_above_it():
    assert rules_of("User-agent: other", "Crawl-delay: 60", "", "User-agent: *", "Crawl-delay: 2").delay == 2


@given(st.lists(st.sampled_from(["User-agent: other", "Disallow: /", "Allow: /", "Crawl-delay: 9", "", "x: y"])))
def test_groups_for_other_agents_change_nothing(others):
    rules = rules_of("User-agent: *", "Disallow: /a", "User-agent: other", *others)
    assert (rules.allows("http://a.test/a"), rules.allows("http://a.test/b"), rules.delay) == (False, True, 0)


@pytest.mark.parametrize(
    ("status", "headers", "body", "stands_in"),
    [
        (202, {}, "", True),
        (200, {}, CHALLENGE, True),
        (403, {}, CHALLENGE, True),
        (200, {}, COOKIE_SCRIPT, True),
        (200, {}, VENDOR_SCRIPT, True),
        (200, {}, MAINTENANCE, True),
        (200, {}, "<p>Hetkinen, tarkistamme selaimesi.<script>document.cookie='a=1';location.reload()</script>", True),
        (200, {}, "<script src=/bundle.js></script><noscript>Please enable JavaScript.</noscript>", False),
        (200, {}, f"<div id=root></div>{VENDOR_SCRIPT}", False),
        (200, {}, "<shop-app></shop-app><script>document.cookie='lang=en';location.href='/en'</script>", False),
        (200, {}, "<script>document.cookie='a=1';location.href='/robots.txt'</script>", True),
        (200, {}, "<h1>Ann</h1><button onclick=\"document.cookie='a=1';location.reload()\">Dark</button>", False),
        (200, {}, "<script>document.cookie='lang=en';location.href='/en'</script>", False),
        (200, {}, "<script>document.cookie='a=1';location.href=lang</script><a href=/en>English</a>", False),
        (200, {}, f"<p>{'I write about canals. ' * 12}{VENDOR_SCRIPT}", False),
        (200, {}, "<p>Our site is undergoing maintenance, but the <a href=/walks>walks</a> are here.", False),
        (403, {}, "<p>Your request has been blocked.", False),
        (403, {"cf-mitigated": "challenge"}, "", True),
        (200, {}, '<meta http-equiv="refresh" content="0;/check?r=%2Frobots.txt">', True),
        (200, {}, '<meta http-equiv="refresh" content="0;/">', False),
        (200, {}, "<title>Our shop</title><script src=/app.js></script>", False),
        (403, {}, "<title>Access denied</title>", False),
        (202, {}, "User-agent: *\nDisallow: /a", False),
    ],
)
def test_a_challenge_is_no_robots_txt_and_any_other_page_is_a_missing_one(status, headers, body, stands_in):
    response = Response("http://a.test/robots.txt", status, headers, body.encode())
    assert bool(stand_in_for_robots(response)) == stands_in


@pytest.mark.parametrize(("body", "cause"), [(MAINTENANCE, "service notice"), (COOKIE_SCRIPT, "bot challenge")])
def test_what_hides_robots_txt_is_reported_by_its_name(web, crawl, body, cause):
    web.hosts["a.test"] = lambda host, path: Answer(body)
    assert crawl("http://a.test/", max_time=2).failed_seeds == {"a.test": f"robots.txt: {cause}"}


@pytest.mark.parametrize(
    "body",
    [
        "<html><body><pre>User-agent: *\nDisallow: /a?b&amp;copy=1</pre></body></html>",
        "User-agent: *<br>\nDisallow: /a?b&copy=1<br>\n",
        "# Rules\nUser-agent: *<BR />Disallow: /a",
        "<p><b>User-agent:</b>&nbsp;*</p><p>Disallow: <span class=path>/a</span></p>",
        "User-agent: *\nDisallow: /<br>\nDisallow: /a",
    ],
)
def test_rules_hold_within_html_and_a_plain_file_keeps_its_brackets(body):
    rules = rules_of(robots_text(body.encode()))
    assert (rules.allows("http://a.test/"), rules.allows("http://a.test/a?b&copy=1")) == (True, False)


def test_after_a_challenge_robots_txt_is_asked_for_again(web, crawl):
    responses = iter([Answer(CHALLENGE), "User-agent: *\nDisallow: /p"])
    web.hosts["a.test"] = lambda host, path: next(responses) if path == "/robots.txt" else site(3)(host, path)
    crawl("http://a.test/")
    assert web.paths("a.test") == ["/"]
