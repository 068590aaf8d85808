import asyncio
import gzip
import threading

import pytest

from tests.web_server import Answer, Web, html, site, words
from thresher.crawler.fetching.download import PrivateAddress, PublicResolver
from thresher.crawler.seeds import seed_of
from thresher.errors import BadCall, BadRecord


def chain(host, path):
    number = int(path[1:] or 0) if path[1:].isdigit() or path == "/" else None
    return None if number is None or number > 5 else html(words(number), f"/{number + 1}")


def test_a_run_stops_at_exactly_its_limit_and_the_next_goes_on(web, crawl):
    web.hosts["*"] = site(10)
    seeds = [f"http://host{n}.test/" for n in range(4)]
    first = crawl(*seeds, max_pages=13)
    assert (first.progress.pages, "--max-pages" in first.reason) == (13, True)
    assert crawl(*seeds).progress.pages == 27
    assert all(len(web.paths(f"host{n}.test")) == 10 for n in range(4))


def test_a_deeper_run_takes_up_what_a_shallow_one_left(web, crawl):
    web.hosts["a.test"] = chain
    crawl("http://a.test/", max_depth=2)
    assert web.paths("a.test") == ["/", "/1", "/2"]
    crawl(max_depth=4)
    assert web.paths("a.test") == ["/", "/1", "/2", "/3", "/4"]


def test_a_canonical_url_is_followed_unless_only_its_scheme_differs(web, crawl):
    web.hosts["a.test"] = {
        "/": f'<link rel=canonical href="https://a.test/">{html(words(1), "/copy")}',
        "/copy": f'<link rel=canonical href="/story">{html(words(2))}',
        "/story": html(words(2)),
    }
    assert "nothing is left" in crawl("http://a.test/").reason
    assert web.paths("a.test") == ["/", "/copy", "/story"]


def test_same_domain_exclude_and_the_limit_for_a_host(web, crawl):
    web.hosts["*"] = site(9, "http://www.a.test/", "http://b.test/")
    summary = crawl("http://a.test/", same_domain=True, exclude=(r"/p[1-4]$",), max_pages_per_host=3)
    assert (len(web.paths("a.test")), len(web.paths("www.a.test")), web.paths("b.test")) == (3, 3, [])
    assert not {"/p1", "/p2", "/p3", "/p4"} & set(web.paths("a.test"))
    assert (sum(summary.judged.values()), summary.unjudged) == (2, 0)


def test_include_and_same_host_still_follow_a_seed_to_its_www(web, crawl):
    web.hosts["a.test"] = {"/": Answer(status=301, headers={"Location": "http://www.a.test/"})}
    web.hosts["*"] = site(4, "http://shop.a.test/p1", "http://b.test/p1")
    crawl("http://a.test/", same_host=True, include=("/p1", "/p2"))
    assert {hit.host for hit in web.hits} == {"a.test", "www.a.test"}
    assert sorted(web.paths("www.a.test")) == ["/", "/p1", "/p2"]


def test_the_time_limit_does_not_wait_for_a_silent_server(web, crawl):
    never = threading.Event()
    web.hosts["a.test"] = lambda host, path: never.wait(60)
    summary = crawl("http://a.test/", max_time=1, fetch_seconds=3600)
    never.set()
    assert ("--max-time" in summary.reason, summary.progress.queued) == (True, 1)


def test_sitemaps_are_followed_through_an_index(web, crawl):
    urls = "".join(f"<url><loc>http://a.test/hidden{n}</loc></url>" for n in range(3))
    web.hosts["a.test"] = {
        "/robots.txt": "Sitemap: http://a.test/index.xml",
        "/index.xml": "<sitemapindex><sitemap><loc>http://a.test/1.xml.gz</loc></sitemap></sitemapindex>",
        "/1.xml.gz": Answer(
            gzip.compress(f"<urlset>{urls}</urlset>".encode()), 200, {"Content-Type": "application/gzip"}
        ),
        "/": html("home"),
    } | {f"/hidden{n}": html(words(n)) for n in range(3)}
    assert crawl("http://a.test/").progress.pages == 4


def test_a_redirect_is_a_link_under_the_same_rules(web, crawl):
    def moved(to):
        return Answer(status=302, headers={"Location": to})

    web.hosts["a.test"] = {"/": html("x", "/1", "/2", "/3", "/4"), "/1": moved("http://b.test/open")}
    web.hosts["a.test"] |= {"/2": moved("http://b.test/shut"), "/3": moved("file:///etc/hostname"), "/4": moved("/4")}
    web.hosts["b.test"] = {"/robots.txt": "User-agent: *\nDisallow: /shut", "/open": html("open")}
    web.hosts["loop.test"] = lambda host, path: moved(f"/{len(web.hits)}") if path != "/robots.txt" else None
    summary = crawl("http://a.test/", "http://loop.test/")
    assert (summary.progress.pages, web.paths("b.test"), len(web.paths("loop.test"))) == (2, ["/open"], 11)
    assert summary.failed_seeds == {"loop.test": "too many redirects"}


@pytest.mark.parametrize("through_proxy", [True, False])
def test_only_a_seeded_host_may_be_private(web, crawl, monkeypatch, through_proxy):
    if not through_proxy:
        monkeypatch.delenv("http_proxy")
    port = web.server_port
    others = [f"http://localhost:{port}/secret", f"http://[::ffff:127.0.0.1]:{port}/secret"]
    away = Answer(status=302, headers={"Location": f"http://localhost:{port}/moved"})
    web.hosts["127.0.0.1"] = {"/": html("x", "/own", "/away", *others), "/own": html("own"), "/away": away}
    assert crawl(web.address).progress.pages == 2
    assert {hit.host for hit in web.hits} == {"127.0.0.1"}


def test_a_name_that_resolves_to_a_private_address_is_refused():
    async def resolve():
        return await PublicResolver().resolve("localhost")

    with pytest.raises(PrivateAddress):
        asyncio.run(resolve())


def test_no_proxy_is_honoured(web, crawl, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Web() as direct:
        direct.hosts["*"] = site(2)
        assert crawl(direct.address).progress.pages == 2
        direct.shutdown()
    assert web.hits == []


def test_revisit_alone_fetches_a_page_again(web, crawl):
    web.hosts["a.test"] = site(3)
    pages = [crawl("http://a.test/", revisit=age).progress.pages for age in (None, None, 3600, 0)]
    assert pages == [3, 0, 0, 3]


def test_a_bad_seed_is_named_and_the_rest_go_on(web, thresher, tmp_path):
    web.hosts["a.test"] = site(1)
    (tmp_path / "seeds.txt").write_text("# my seeds\n\nhttp://a.test/\nftp://b.test/\nnot a url\n")
    done = thresher("crawl", "--seeds", "seeds.txt", "--delay", "0")
    assert "seeds.txt:4: 'ftp://b.test/' is not an http or https URL" in done.stderr
    assert [row["place"] for row in thresher.json("status", "--rejects")] == ["seeds.txt:4", "seeds.txt:5"]
    assert [(row["url"], row["status"]) for row in thresher.json("fetched", "a.test")][:1] == [("http://a.test/", 200)]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"exclude": ("*.pdf",)},
        {"include": ("(",)},
        {"prefer": ("artcle",)},
        {"proxy": "http://a:b"},
        {"contact": "me\r\nX-Evil: 1"},
    ],
)
def test_a_wrong_call_is_refused(crawl, changes):
    with pytest.raises(BadCall):
        crawl(*(["http://a.test/"] if changes else []), **changes)


def test_a_short_run_over_many_seeds_asks_few_for_their_robots(web, crawl):
    web.hosts["*"] = site(3)
    summary = crawl(*(f"http://host{n}.test/" for n in range(500)), max_pages=10, concurrency=4)
    assert summary.fetches < 45


def test_hosts_that_hang_do_not_take_the_last_places_of_a_run(web, crawl):
    never = threading.Event()
    web.hosts |= {"good.test": site(30), "*": lambda host, path: never.wait(120)}
    summary = crawl(
        *(f"http://hangs{n}.test/" for n in range(10)), "http://good.test/", max_pages=10, fetch_seconds=3600
    )
    never.set()
    assert summary.progress.pages == len(web.paths("good.test")) == 10


def test_a_sitemap_is_read_though_it_is_linked_or_lies_behind_a_redirect(web, crawl):
    def sitemap(host):
        return Answer(f"<urlset><url><loc>http://{host}/hidden</loc></url></urlset>", 200, {"Content-Type": "text/xml"})

    web.hosts["a.test"] = {"/": Answer(status=301, headers={"Location": "http://www.a.test/"})}
    web.hosts["www.a.test"] = {"/": html("home"), "/sitemap.xml": sitemap("www.a.test"), "/hidden": html("a")}
    web.hosts["b.test"] = {
        "/": html("home", "/map"),
        "/robots.txt": "Sitemap: /map",
        "/map": sitemap("b.test"),
        "/hidden": html("b"),
    }
    summary = crawl("http://a.test/", "http://b.test/")
    assert (summary.progress.pages, summary.failed_seeds) == (4, {})


def test_a_forgotten_host_leaves_the_frontier_and_can_be_crawled_anew(web, crawl, thresher, settings):
    web.hosts["a.test"] = site(3, "/zebra")
    crawl("http://a.test/")
    thresher("forget", "a.test")
    assert not [file for file in settings.data.glob("frontier*") if b"zebra" in file.read_bytes()]
    assert (crawl().progress.pages, crawl("http://a.test/").progress.pages) == (0, 3)


@pytest.mark.parametrize("line", ["a.test,b.test", "*.a.test", "http://a.test/ Site A", "me@a.test", "url"])
def test_a_line_that_is_not_one_url_is_no_seed(line):
    assert seed_of("17,a.test").url == "https://a.test/"
    with pytest.raises(BadRecord):
        seed_of(line)


@pytest.mark.parametrize("pattern", ["/личное/|my docs", "%D0%BB|my%20docs"])
def test_a_pattern_matches_a_path_as_it_is_sent_or_as_it_is_shown(web, crawl, pattern):
    web.hosts["a.test"] = site(1, "/личное/1", "/my docs/1", "/open")
    crawl("http://a.test/", exclude=(pattern,))
    assert "/open" in web.paths("a.test")
    assert not [path for path in web.paths("a.test") if path.endswith("/1")]
