"""`thresher check`."""

import csv
import io
import time

from msgspec.structs import replace

from tests.web_server import Answer, html, platform, redirect, site, words
from thresher.crawler.screening import check
from thresher.demo.sites import honest_site, spam_site


def test_every_name_gets_one_row_in_order_with_a_verdict_or_a_cause(web, thresher, settings, tmp_path):
    web.hosts |= {
        "spam.test": dict(spam_site(0, 60)),
        "honest.test": dict(honest_site(0, 30)),
        "moved.test": lambda host, path: Answer(status=301, headers={"Location": f"http://honest.test{path}"}),
        "shy.test": {"/robots.txt": "User-agent: *\nDisallow: /"},
        "broken.test": {"/": "".join(f'<a href="/{n}">a page</a>' for n in range(500))},
        "*": lambda host, path: Answer(status=502),
    }
    names = [
        "spam.test",
        "dead.test",
        "honest.test",
        "not a name",
        "moved.test",
        "shy.test",
        "spam.test",
        "broken.test",
    ]
    (tmp_path / "sites.csv").write_text("rank,domain\n" + "".join(f"{n},{name}\n" for n, name in enumerate(names)))
    rows = thresher.json("check", "--file", "sites.csv", "--delay", "0")
    assert [row["name"] for row in rows] == names
    assert [row["label"] for row in rows] == ["spam", None, "normal", None, "normal", None, "spam", "unsure"]
    assert all(bool(row["cause"]) != bool(row["label"]) for row in rows)
    assert (rows[4]["host"], rows[5]["cause"]) == ("honest.test", "disallowed by robots.txt")
    assert (len(web.paths("spam.test")), len(web.paths("broken.test")) <= 30) == (10, True)
    assert not settings.data.exists()


def test_a_check_obeys_labels_and_blocks_and_leaves_the_crawl_as_it_was(web, thresher):
    web.hosts["*"] = site(4)
    thresher("crawl", "http://queued.test/", "--max-pages", "1", "--delay", "0")
    thresher("label", "known.test", "spam", "--note", "=1+1")
    thresher("block", "blocked.test")
    before = thresher("verdicts").stdout
    web.hits.clear()
    said = thresher(
        "check", "http://known.test", "blocked.test", "=a b", "--pages", "2", "--delay", "0", "--csv"
    ).stdout
    known, blocked, bad = csv.DictReader(io.StringIO(said))
    assert (known["label"], "blocked" in blocked["cause"], bad["name"][0] != "=") == ("spam", True, True)
    assert ({hit.host for hit in web.hits}, thresher("verdicts").stdout) == ({"known.test"}, before)


def checked(settings, *names, pages=10, **changes):
    return check(replace(settings, **({"delay": 0} | changes)), names, pages)


def test_names_on_one_redirector_each_get_the_verdict_of_where_they_end(web, settings):
    web.hosts |= {
        "spam.test": dict(spam_site(0, 30)),
        "honest.test": dict(honest_site(0, 30)),
        "short.test": {
            "/": html(words("short")),
            "/a": redirect("http://spam.test/"),
            "/b": redirect("http://honest.test/"),
            "/again": redirect("/a"),
            "/stub": '<meta http-equiv="refresh" content="0;url=http://spam.test/">',
            "/dead": redirect("http://honest.test/nothing"),
            "/loop": redirect("/loop"),
            "/inside": redirect(f"{web.address}/admin"),
        },
    }
    paths = ["a", "b", "again", "stub", "dead", "loop", "inside", "unknown"]
    rows = checked(settings, "short.test", *(f"short.test/{path}" for path in paths))
    assert [(row.host, row.label or row.cause) for row in rows] == [
        ("short.test", "unsure"),
        ("spam.test", "spam"),
        ("honest.test", "normal"),
        ("spam.test", "spam"),
        ("spam.test", "spam"),
        ("honest.test", "HTTP 404"),
        ("short.test", "too many redirects"),
        ("127.0.0.1", "leads to a private address"),
        ("short.test", "HTTP 404"),
    ]
    assert not web.paths("127.0.0.1")


def test_a_name_that_redirects_into_a_section_gets_its_verdict(web, settings):
    web.hosts["plat.test"] = platform(["ann", "bo", "cy"], spammer="lucky")
    web.hosts["to.test"] = {"/": redirect("http://plat.test/@lucky/")}
    (row,) = checked(settings, "http://to.test/")
    assert (row.host, row.label, "/@lucky/ is judged apart, as spam: " in row.reasons[0]) == ("plat.test", "spam", True)
    assert len(web.paths("plat.test")) == 15


def test_no_name_uses_up_the_pages_of_another_on_its_host(web, settings):
    people = ["ann", "bo", "cy", "di"]
    web.hosts["plat.test"] = platform(people, spammer="lucky") | {
        "/robots.txt": "User-agent: *\nDisallow: /@shy/",
        "/@left/": "<title>Page not found</title>",
    }
    honest = [f"/@{person}/p{n}" for person in people for n in range(1, 4)]
    paths = [*honest, "/@lucky", "/@lucky/p1", "/@nobody/", "/@shy/", "/@left/"]
    web.hosts["plat.test"]["/@lucky"] = redirect("/@lucky/")
    rows = checked(settings, *(f"http://plat.test{path}" for path in paths))
    causes = ["HTTP 404", "disallowed by robots.txt", "not-found page"]
    assert [row.label or row.cause for row in rows] == [*["normal"] * 12, "spam", "spam", *causes]
    assert set(paths) - set(web.paths("plat.test")) == {"/@shy/"}


def test_a_name_may_end_where_a_link_has_already_led_or_was_left(web, settings):
    """It arrives when the platform has had its pages."""

    def late(host, path):
        while path == "/" and "/out" not in web.paths("link.test"):
            time.sleep(0.05)
        time.sleep(1)
        return {"/": redirect("http://link.test/out"), "/x": redirect("http://plat.test/@lucky/")}.get(path)

    web.hosts["plat.test"] = platform(["ann", "bo", "cy"], spammer="lucky")
    web.hosts["link.test"] = {"/": html(words("link"), "/out"), "/out": redirect("http://spam.test/")}
    web.hosts["spam.test"] = dict(spam_site(0, 30))
    web.hosts["late.test"] = late
    rows = checked(settings, "http://plat.test/", "http://link.test/", "http://late.test/", "http://late.test/x")
    assert [(row.host, row.label) for row in rows[2:]] == [("spam.test", "spam"), ("plat.test", "spam")]
    assert (rows[0].label, web.paths("link.test")) == ("normal", ["/", "/out"])


def test_a_home_page_under_a_path_gets_no_more_pages_and_a_chain_of_stubs_is_cut(web, settings):
    pages = {f"/en/{n}": html(words(n), *(f"/en/{other}" for other in range(30))) for n in range(30)}
    web.hosts["a.test"] = pages | {"/": redirect("/en/0")}
    web.hosts["stubs.test"] = {
        f"/{'x' * n}": f'<meta http-equiv="refresh" content="0;url=/{"x" * (n + 1)}">' for n in range(50)
    }
    site_row, stubs_row = checked(settings, "a.test", "http://stubs.test/", pages=4)
    assert (site_row.evidence, stubs_row.cause) == (4, "too many redirects")


def test_a_label_holds_for_its_section_and_clears_no_redirect_of_its_host(web, thresher):
    web.hosts["*"] = {"/@ann/": html(words("ann")), "/out": redirect("http://spam.test/")}
    web.hosts["spam.test"] = dict(spam_site(0, 30))
    thresher("label", "plat.test/@ann/", "spam")
    thresher("label", "search.test", "normal")
    rows = thresher.json("check", "plat.test/@ann/", "search.test", "search.test/out", "--delay", "0")
    assert [row["label"] for row in rows] == ["spam", "normal", "spam"]


def test_labels_on_sections_hold_in_the_row_of_their_host(web, thresher):
    web.hosts["plat.test"] = platform(["ann", "bo", "cy"], spammer="lucky")
    thresher("label", "plat.test/@lucky/", "normal")
    thresher("label", "plat.test/@ann/", "spam")
    host, _ = thresher.json("check", "http://plat.test/", "http://plat.test/@lucky/", "--delay", "0")
    assert host["spam_sections"] == ["/@ann/"]
    assert not any("/@lucky/" in reason for reason in host["reasons"])


def test_a_data_directory_that_holds_nothing_is_pointed_out(web, thresher):
    web.hosts["*"] = site(1)
    assert "typo holds no data" in thresher("check", "http://a.test/", "--delay", "0", "--data", "typo").stderr


def test_a_bare_name_on_a_site_without_https_gets_its_true_cause_at_once(web, settings):
    web.hosts |= {
        "slow.test": {"/robots.txt": "User-agent: *\nCrawl-delay: 600"},
        "plain.test": site(3),
        "sub.plain.test": site(3),
        "www.plain.test": site(3),
        "lone.test": site(3),
        "*": lambda host, path: Answer(status=502),
    }
    names = ["slow.test", "plain.test/gone/", "sub.plain.test/gone/", "lone.test/gone/"]
    rows = checked(settings, *names, max_time=20)
    slow = "it asks for too long a wait between requests (Crawl-delay: 600)"
    assert [row.cause for row in rows] == [slow, *["HTTP 404"] * 3]
    assert [row.host for row in rows] == [name.removesuffix("/gone/") for name in names]


def linking_to(host):
    return {path: page.replace('href="/', f'href="http://{host}/') for path, page in spam_site(0, 30)}


def test_a_site_is_followed_to_the_www_that_its_links_name_and_through_a_refresh_header(web, settings):
    web.hosts |= {
        "to.test": linking_to("www.to.test"),
        "www.to.test": linking_to("www.to.test"),
        "from.test": linking_to("from.test"),
        "www.from.test": linking_to("from.test"),
        "back.test": linking_to("www.back.test"),
        "www.back.test": lambda host, path: redirect(f"http://back.test{path}"),
        "dead.test": linking_to("www.dead.test"),
        "www.dead.test": {"/x": "x"},
        "refresh.test": {"/": Answer("", 200, {"Refresh": "0; url=http://from.test/"})},
    }
    rows = checked(settings, *(f"http://{name}.test/" for name in ("to", "www.from", "back", "dead", "refresh")))
    assert [(row.host, row.label) for row in rows] == [
        ("www.to.test", "spam"),
        ("from.test", "spam"),
        ("back.test", "spam"),
        ("dead.test", "unsure"),
        ("from.test", "spam"),
    ]
