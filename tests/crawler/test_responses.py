import gzip
import itertools
import json
import resource
import subprocess
import sys
import time
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import Response
from warcio import ArchiveIterator

from tests.web_server import Answer, html, site, words
from thresher.crawler.fetching import sitemaps
from thresher.crawler.fetching.content_encoding import BodyDecoder
from thresher.crawler.fetching.sitemaps import read_sitemap
from thresher.crawler.fetching.warc import Capture, WarcFiles
from thresher.files.zstd import zstd
from thresher.text.page_limits import MAX_BYTES


def drip():
    while True:
        yield b"<p>drip</p>"
        time.sleep(0.1)


def test_bodies_that_are_huge_endless_slow_or_no_html_are_cut(web, crawl, thresher):
    responses = {
        "huge": Answer(b"<p>" + b"word " * 4_000_000),
        "endless": Answer(itertools.repeat(b"<p>more</p>" * 5000)),
        "bomb": Answer(gzip.compress(b"<p>" + b"a " * 100_000_000, 1), 200, {"Content-Encoding": "gzip"}),
        "slow": Answer(drip()),
        "deep": Answer("<div>" * 300_000 + "bottom"),
        "pdf": Answer(b"%PDF-1.7\n" + bytes(range(256)) * 100),
        "video": Answer(itertools.repeat(bytes(10_000)), 200, {"Content-Type": "video/mp4"}),
    }
    web.hosts |= {f"{name}.example.test": {"/": response} for name, response in responses.items()}
    crawl(*(f"http://{host}/" for host in web.hosts), fetch_seconds=4, max_depth=0)
    rows = {row["url"][7:].partition(".")[0]: row for row in thresher.json("fetched", "example.test")}
    assert {name for name in responses if rows[name]["outcome"] != "page"} == {"pdf", "video"}
    assert max(row["bytes"] for row in rows.values()) == MAX_BYTES


def test_pages_are_read_as_a_browser_would(web, crawl, thresher):
    page = '<base href="/dir/"><p>Привет</p><a href=" one ">1</a><a href="http://[">2</a><a href="http://bücher.test">3</a>'
    web.hosts["a.test"] = {
        "/": Answer(page.replace("ü", "&uuml;").encode("cp1251"), 200, {"Content-Type": "text/html; charset=cp1251"})
    }
    crawl("http://a.test/")
    assert (web.paths("a.test"), web.paths("xn--bcher-kva.test")) == (["/", "/dir/one"], ["/"])
    assert "Привет" in json.loads(thresher("export").stdout)["text"]


def test_a_page_may_ask_not_to_be_followed_or_kept(web, crawl, thresher):
    web.hosts["a.test"] = {
        "/": html("home", "/shy", "/photo.JPG"),
        "/shy": Answer(html("shy", "/never"), 200, {"X-Robots-Tag": "noindex, nofollow"}),
    }
    crawl("http://a.test/")
    assert web.paths("a.test") == ["/", "/shy"]
    assert [json.loads(line)["url"] for line in thresher("export").stdout.splitlines()] == ["http://a.test/"]


def test_warc_files_pass_warcio_check_and_can_be_ingested(web, crawl, thresher, tmp_path):
    packed = Answer(gzip.compress(b"<p>packed</p>"), 200, {"Content-Encoding": "gzip", "X-Name": "caf\xe9"})
    web.hosts |= {"a.test": site(5), "b.test": {"/": packed}}
    crawl("http://a.test/", "http://b.test/", warc=tmp_path / "warc")
    [file] = (tmp_path / "warc").iterdir()
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", file], check=True)
    with file.open("rb") as stream:
        bodies = {
            r.rec_headers["WARC-Target-URI"]: (r.rec_headers.protocol, r.content_stream().read())
            for r in ArchiveIterator(stream)
        }
    assert bodies["http://b.test/"] == ("WARC/1.1", b"<p>packed</p>")
    thresher("ingest", file, "--data", "again")
    assert {row["id"]: row["evidence"] for row in thresher.json("verdicts", "--data", "again")} == {
        "a.test": 5,
        "b.test": 1,
    }


pieces = [
    b"<urlset>",
    b"</urlset>",
    b"<url>",
    b"</url>",
    b"<loc>",
    b"</loc>",
    b"http://a.test/x",
    b"\n",
    b"\x1f\x8b",
    b"&",
    b"\xff",
]


@given(st.lists(st.sampled_from(pieces) | st.binary(max_size=4), max_size=12).map(b"".join))
def test_any_bytes_are_a_sitemap_of_canonical_urls(body):
    assert all(url.startswith("http") and " " not in url for url, *_ in read_sitemap(body))


def test_a_sitemap_expands_no_entity(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    body = (
        f'<!DOCTYPE u [<!ENTITY e SYSTEM "{secret.as_uri()}">]><urlset><url><loc>http://a.test/&e;</loc></url></urlset>'
    )
    assert [listed.url for listed in read_sitemap(body.encode())] == ["http://a.test/&e;"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        ("UTF-16", "utf-16"),
        ("ISO-8859-1", "latin-1"),
        ("ISO-8859-1", "utf-8-sig"),
        ("UTF-16", "utf-8"),
        ("none", "utf-8"),
    ],
)
def test_a_sitemap_is_decoded_by_its_bom_or_else_its_declaration(declared, actual, pack):
    text = f'<?xml version="1.0" encoding="{declared}"?><urlset><url><loc>http://a.test/café</loc></url></urlset>'
    assert [listed.url for listed in read_sitemap(pack(text.encode(actual)))] == ["http://a.test/caf%C3%A9"]


def test_one_bad_entry_of_a_sitemap_spoils_no_other():
    locations = [
        "http://a.test/&#xD83D;",
        "http://a.test/?a=1&b=2",
        "http://a.test/?c=1&amp;d",
        "<![CDATA[http://a.test/?e&f]]>",
    ]
    body = "<urlset>" + "".join(f"<url><loc>{location}</loc></url>" for location in locations) + "</urlset>"
    assert [url[14:] for url, *_ in read_sitemap(body.encode())][-3:] == ["?a=1&b=2", "?c=1&d", "?e&f"]


def test_odd_links_and_responses_lose_no_page(web, crawl):
    web.hosts["a.test"] = {
        "/": html(
            "home", "http://shop.test&utm_source=x", "/talk?sessionid=1", "/talk?sessionid=2", "/moved", "/short"
        ),
        "/talk?sessionid=1": Answer(html("one"), 200, {"Content-Type": ""}),
        "/talk?sessionid=2": Answer(html("two"), 200, {f"X-{n}": "1" for n in range(200)}),
        "/moved": Answer(status=301, headers={"Location": "/caf\xe9"}),
        "/caf%E9": html("coffee"),
        "/short": Answer([b"<p>less than was promised"], 200, {"Content-Length": 999}),
    }
    assert crawl("http://a.test/").progress.pages == 5


def test_a_sitemap_in_several_gzip_members_is_read_whole_and_a_bomb_is_cut(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_BYTES", 1000)
    members = [gzip.compress(line) for line in (b"http://a.test/1\n", b"http://a.test/2\n", b"\n" * 10**7, b"http://b")]
    assert [url for url, *_ in read_sitemap(b"".join(members))] == ["http://a.test/1", "http://a.test/2"]


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", lambda page: gzip.compress(page) + b"<!-- cached -->"),
        ("gzip", lambda page: gzip.compress(page[:9]) + gzip.compress(page[9:]) + b"\x1f\0\0"),
        ("deflate", lambda page: zlib.compress(page) + b"\r\n"),
        ("deflate", lambda page: zlib.compress(page, wbits=-15)),
        ("zstd", lambda page: zstd.compress(page) + b"\n"),
        ("br", brotli.compress),
        ("UTF-8", bytes),
    ],
)
@given(size=st.integers(1, 600))
def test_a_whole_body_is_decoded_whatever_follows_it(encoding, compress, size):
    page = html(words(1)).encode()
    data = compress(page)
    decoder = BodyDecoder(encoding)
    assert b"".join(decoder.decode(data[at : at + size], 9999) for at in range(0, len(data), size)) == page
    assert not decoder.is_cut_short


@pytest.mark.parametrize(
    "feed",
    [
        """<rss><channel><link>http://a.test/</link><item><title>Caf&eacute;</title><link><![CDATA[/1?a&b]]></link>
        <pubDate>Fri, 02 Jan 1970 01:00:00 +0100</pubDate></item></channel></rss>""",
        "<rss><item><guid>http://a.test/1?a&amp;b</guid><dc:date>1970-01-02</dc:date><item><guid>7</guid></rss>",
        """<feed><link href="/"/><entry><link rel="edit" href="/edit"/><link href='/1?a&amp;b'/>
        <published>1970-01-01T05:00:00Z</published><updated>1970-01-02T00:00:00Z</updated></entry></feed>""",
    ],
)
def test_a_feed_is_read_as_a_sitemap(feed):
    assert list(read_sitemap(feed.encode(), "http://a.test/feed")) == [("http://a.test/1?a&b", False, 86400, True)]


def test_a_site_that_wants_a_cookie_gets_it_back_and_no_other_site_does(web, crawl):
    def wall(way):
        def serve(host, path):
            if path.startswith("/gate?"):
                return Answer(status=302, headers={"Location": path.removeprefix("/gate?"), "Set-Cookie": "seen=1"})
            if path.startswith("/p") or path == "/":
                return site(3)(host, path) if web.hits[-1].headers["Cookie"] == "seen=1" else way(path)
            return None

        return serve

    web.hosts["self.test"] = wall(lambda path: Answer(status=302, headers={"Location": path, "Set-Cookie": "seen=1"}))
    web.hosts["gate.test"] = wall(lambda path: Answer(status=302, headers={"Location": f"/gate?{path}"}))
    web.hosts["never.test"] = wall(lambda path: Answer(status=302, headers={"Location": path, "Set-Cookie": "seen=0"}))
    web.hosts["plain.test"] = lambda host, path: Answer(site(3)(host, path) or "", 200, {"Set-Cookie": "seen=1"})
    summary = crawl(*(f"http://{host}/" for host in web.hosts))
    assert (summary.progress.pages, list(summary.failed_seeds), len(web.paths("never.test"))) == (9, ["never.test"], 3)
    assert not any(hit.headers["Cookie"] for hit in web.hits if hit.host == "plain.test")
    assert crawl(revisit=0).revisited.unchanged == 9


def test_a_link_that_picks_a_language_changes_no_other_page(web, crawl):
    german = Answer(status=302, headers={"Location": "/", "Set-Cookie": "lang=de; Path=/"})
    web.hosts["a.test"] = lambda host, path: german if path == "/de" else site(20, "/de")(host, path)
    crawl("http://a.test/")
    assert not any(hit.headers["Cookie"] for hit in web.hits)


def test_a_gate_that_sends_its_visitors_home_gets_its_cookie(web, crawl):
    gate = Answer(status=302, headers={"Location": "/", "Set-Cookie": "seen=1; Path=/"})
    web.hosts["a.test"] = lambda host, path: (
        gate if path.startswith("/p") and not web.hits[-1].headers["Cookie"] else site(7)(host, path)
    )
    assert crawl("http://a.test/").progress.pages >= 6


def test_a_warc_write_that_runs_out_of_room_leaves_no_half_record(tmp_path):
    def write(name, room):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room or limits[0], limits[1]))
        try:
            files.write([Capture(Response(f"http://a.test/{name}", body=words(name, 5000).encode()), 0)])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    files = WarcFiles(tmp_path / "warc", "test")
    for name, room in (("one", 5000), ("two", 20_000)):
        with pytest.raises(OSError, match="too large"):
            write(name, room)
        write(name, None)
    [file] = (tmp_path / "warc").iterdir()
    with file.open("rb") as stream:
        assert [record.rec_type for record in ArchiveIterator(stream)] == ["warcinfo", "response", "response"]


@pytest.mark.parametrize(
    "feed",
    [
        '<feed xml:base="/post/"><entry><link href="1"/></entry></feed>',
        '<feed xml:base="http://a.test/x/"><entry xml:base="/post/"><link href="1"/></entry></feed>',
        '<feed><entry><source><link href="http://b.test/"/></source><link href="/post/1"/></entry></feed>',
        '<rss><item><source url="http://b.test/"/><link>/post/1</link></item></rss>',
        '<feed xml:base="http://["><entry><link href="http://a.test/post/1"/></entry></feed>',
    ],
)
def test_an_entry_gives_its_own_link_under_the_base_that_is_declared(feed):
    found = read_sitemap(feed.encode(), "http://a.test/feeds/all.xml")
    assert [listed.url for listed in found] == ["http://a.test/post/1"]
