"""Sites that opt out of reuse as a whole."""

import json
from itertools import permutations

import pytest
from scrapy.http import Response

from tests.ingest.samples import read, warc_record
from tests.web_server import TDMREP, Answer, html, words
from thresher.crawler.fetching.responses import page_of
from thresher.text.opt_outs import OptOuts
from thresher.text.robots import Rules

RESERVED = '[{"location": "/", "tdm-reservation": 1}]'
SIGNAL = "User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /"


def exported(thresher):
    return sorted(row["url"].removeprefix("http://") for row in thresher.json("export", "--include-spam"))


def covered(opt_outs):
    return [path for path in ("/", "/open/1", "/paid/1") if opt_outs.cover(f"http://a.test{path}")]


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        (SIGNAL, ["/", "/open/1", "/paid/1"]),
        ("content-signal: search=no", ["/", "/open/1", "/paid/1"]),
        ("User-agent: *\nContent-Signal: search=yes, ai-train=yes\n# Content-Signal: ai-train=no", []),
        ("User-agent: otherbot\nContent-Signal: ai-train=no\nAllow: /\nUser-agent: *\nAllow: /", []),
        (f"{SIGNAL}\nUser-agent: thresher\nContent-Signal: ai-train=yes", []),
        (f"{SIGNAL}\nContent-Signal: /open/ ai-train=yes", ["/", "/paid/1"]),
        ("User-agent: *\nContent-Usage: /paid/ train-ai=n", ["/paid/1"]),
    ],
)
def test_a_content_signal_holds_for_its_agents_and_its_path(robots, expected):
    assert covered(OptOuts(Rules("http://a.test", robots, 0).signals, b"")) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([("/open/*", 0), ("/", 1)], ["/", "/paid/1"]),
        ([("/", 0), ("/paid/", "1")], ["/paid/1"]),
        ([("/*1$", 1)], ["/open/1", "/paid/1"]),
        ([("/", 0)], []),
        ([("/", [1])], []),
    ],
)
def test_tdmrep_reserves_by_location(rules, expected):
    body = json.dumps([{"location": location, "tdm-reservation": value} for location, value in rules])
    assert covered(OptOuts([], body.encode())) == expected


@pytest.mark.parametrize("body", [b"<html>tdm-reservation</html>", b"\xff", b"[1, null]", b"[" * 100_000])
def test_a_tdmrep_file_that_is_none_reserves_nothing(body):
    assert not OptOuts([], body)


def test_an_opt_out_reaches_pages_fetched_before_it_and_its_end_brings_them_back(web, crawl, thresher):
    def serve(host, path):
        if path in ("/", "/old"):
            is_known = web.hits[-1].headers["If-None-Match"]
            return Answer(status=304) if is_known else Answer(html(words(host + path), "/old"), 200, {"ETag": '"1"'})
        return rules.get((host, path))

    rules = {}
    web.hosts["*"] = serve
    crawl("http://signal.test/", "http://tdm.test/", "http://open.test/")
    everything = exported(thresher)
    rules = {("signal.test", "/robots.txt"): SIGNAL, ("tdm.test", TDMREP): RESERVED}
    assert crawl(revisit=0, exclude=("/old",)).withdrawn == 4
    assert exported(thresher) == ["open.test/", "open.test/old"]
    rules = {}
    crawl(revisit=0)
    assert exported(thresher) == everything


def test_tdmrep_is_asked_for_again_after_a_failure_and_never_against_robots(web, crawl, thresher):
    responses = iter([Answer(status=500), RESERVED])
    web.hosts["flaky.test"] = lambda host, path: next(responses) if path == TDMREP else {"/": html("one")}.get(path)
    web.hosts["shy.test"] = {"/robots.txt": "User-agent: *\nDisallow: /.well-known/", "/": html(words("shy"))}
    web.hosts["own.test"] = {TDMREP: RESERVED, "/": Answer(html(words("own")), 200, {"TDM-Reservation": "0"})}
    crawl("http://flaky.test/", "http://shy.test/", "http://own.test/")
    assert exported(thresher) == ["own.test/", "shy.test/"]
    assert ("shy.test", TDMREP) not in [(hit.host, hit.path) for hit in web.hits]


@pytest.mark.parametrize(
    ("headers", "head", "is_withheld"),
    [
        ([("Content-Usage", "search=y, train-ai=n")], "", True),
        ([("content-usage", "search=y"), ("content-usage", "bots=n")], "", True),
        ([("Content-Usage", "train-ai=y")], "", False),
        ([("Content-Signal", "ai-train=no")], "", True),
        ([("TDM-Reservation", "1"), ("tdm-reservation", "1")], "", True),
        ([("TDM-Reservation", "0, 1")], "", True),
        ([("TDM-Reservation", "0")], "", False),
        ([("X-Robots-Tag", "otherbot: nofollow; noindex")], "", False),
        ([], '<meta name=robots content="noindex;nofollow">', True),
        ([], '<meta name=robots content="noindex max-snippet:-1">', True),
        ([], '<meta name=robots content="index; max-image-preview:none">', False),
    ],
)
def test_a_page_opts_out_alike_in_a_crawl_and_in_an_archive(headers, head, is_withheld):
    body = f"{head}<p>Rye".encode()
    fetched = page_of(Response("http://a.test/", 200, headers, body))
    [archived] = read(warc_record("http://a.test/", body, "\r\n".join(map(": ".join, headers))))
    assert (fetched.withheld, archived.withheld) == (is_withheld, is_withheld)


@pytest.mark.parametrize("order", [list, reversed])
def test_the_rules_in_an_archive_reserve_its_pages_wherever_they_stand(thresher, tmp_path, order):
    records = [
        warc_record("http://signal.test/robots.txt", SIGNAL.encode(), "Content-Type: text/plain"),
        warc_record(f"http://tdm.test{TDMREP}", RESERVED.encode(), "Content-Type: application/json"),
        warc_record("http://open.test/user/robots.txt", SIGNAL.encode(), "Content-Type: text/plain"),
        warc_record("http://robots.txt", b"a host of that name", "Content-Type: text/plain"),
        warc_record("http://tdm.test/own", html(words("own")).encode(), "TDM-Reservation: 0"),
        *(warc_record(f"http://{name}.test/", html(words(name)).encode()) for name in ("signal", "tdm", "open")),
    ]
    (tmp_path / "a.warc").write_bytes(b"".join(order(records)))
    thresher("ingest", "a.warc")
    assert exported(thresher) == ["open.test/", "tdm.test/own"]


@pytest.mark.parametrize("order", list(permutations(["moved.warc", "rules.warc", "pages.warc"])))
def test_the_rules_hold_across_the_files_of_an_ingest_and_through_a_redirect(thresher, tmp_path, order):
    moved = warc_record("http://old.test/robots.txt", b"", "Location: //signal.test/robots.txt", "301 Moved")
    rules = warc_record("http://signal.test/robots.txt", SIGNAL.encode(), "Content-Type: text/plain")
    pages = [warc_record(f"http://{name}.test/", html(words(name)).encode()) for name in ("signal", "old", "open")]
    (tmp_path / "moved.warc").write_bytes(moved)
    (tmp_path / "rules.warc").write_bytes(rules)
    (tmp_path / "pages.warc").write_bytes(b"".join(pages))
    thresher("ingest", *order)
    assert exported(thresher) == ["open.test/"]


def test_the_warc_of_a_later_run_keeps_an_opt_out_without_its_robots_txt(web, crawl, tmp_path):
    web.hosts["a.test"] = {"/robots.txt": SIGNAL, "/": html(words("home")), "/later": html(words("later"))}
    crawl("http://a.test/")
    crawl("http://a.test/later", warc=tmp_path / "warc")
    [path] = (tmp_path / "warc").iterdir()
    assert [page.withheld for page in read(path.read_bytes())] == [True]
