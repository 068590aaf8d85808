"""Seeds: from lists, from bare names and from posts."""

import gzip
import json
import time

import msgspec
import pytest

from tests.web_server import Answer, html, platform, redirect, site
from thresher.crawler.frontier import priority
from thresher.crawler.linked_hosts import linked_hosts
from thresher.crawler.seeds import read_seeds, seed_of
from thresher.demo.sites import spam_site
from thresher.errors import BadCall
from thresher.log import open_log
from thresher.records.posts import Posts
from thresher.records.public import Post
from thresher.records.topics import POSTS, Message
from thresher.text.durations import DAY
from thresher.text.urls import host_of


@pytest.mark.parametrize(
    "text",
    [
        "origin,rank\nhttps://a.test,1000\nhttps://b.test,1000\n",
        "GlobalRank,TldRank,Domain,TLD\n1,1,a.test,test\n2,2,b.test,test\n",
        '\ufeff"Rank";"Site name";"Website"\r\n"1";"The A; or B";"a.test"\r\n"2";"";"b.test"\r\n',
        "rank\tdomain\n1\ta.test\n2\tb.test\n",
        "domain\na.test\nb.test",
        "Website URL\na.test\nb.test",
        "Company,Website URL,City\nAcme,http://a.test,Leeds\nB Ltd,b.test,York\n",
        "Name,Address,Logo URL,Company website\nAcme,1 Mill Lane,http://c.test/a.png,a.test\nB,2 Quay,,b.test\n",
        "Site,Home page\nLeeds,a.test\nYork,b.test\n",
        "Suppliers, March\n\nYritys;Hinta;Tiedosto;Kotisivu\nAcme;9.5;a.pdf;https://a.test\nB;1.5;b.pdf;http://b.test\n",
        "Company,LinkedIn URL,Web address\nA,http://c.test/a,a.test\nB,http://c.test/b,b.test\n",
        "Company,Logo URL,Company URL\nA,http://c.test/a.png,a.test\nB,http://c.test/b.png,b.test\n",
        "Website URL,City\nhttp://a.test/,Leeds\nhttp://b.test/,York\n",
        "1,a.test\n2,b.test\n",
        "Node.js,https://a.test/\nann.lee,https://b.test/\n",
        "0.0.0.0\ta.test\n0.0.0.0\tb.test\n",
        '"1","a.test","9.5"\n"2","b.test","9.1"\n',
        "https://a.test,1000\nb.test\t2\n",
        "# name, url\na.test\nb.test # the second\n",
    ],
)
def test_a_list_may_have_a_header_and_ranks(tmp_path, text):
    (path := tmp_path / "seeds.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert [host_of(seed_of(seed).url) for _, seed in read_seeds(path)] == ["a.test", "b.test"]


def test_a_list_in_json_is_refused_as_that(tmp_path):
    (path := tmp_path / "seeds").write_text('["https://a.test/x","https://b.test/y"]')
    with pytest.raises(BadCall, match="is JSON"):
        list(read_seeds(path))


@pytest.mark.parametrize(
    "text",
    [
        "https://a.test/,news\nhttps://b.test/x,shop\n",
        "https://a.test,website\nhttps://b.test/x,link\n",
        "https://a.test/;news;en\r\nhttps://b.test/x;shop;de\r\n",
        "https://a.test/\tlocal news\nhttps://b.test/x\t\n",
        "a.test|1|news\nb.test/x|2|shop\n",
        '"News, local","https://a.test/"\n"Shop #1","https://b.test/x"\n',
        "1,a.test,news\n2,b.test/x,shop\n",
        "# mine\nhttps://a.test/,news # first\nhttps://b.test/x\n",
        "a.test,https://c.test/a.png\nb.test/x,https://c.test/b.png\n",
        "https://a.test/, https://b.test/x\n",
        "site.url,site.kind\nhttps://a.test/,news\nhttps://b.test/x,shop\n",
    ],
)
def test_a_table_needs_no_header(tmp_path, text):
    (path := tmp_path / "seeds").write_text(text)
    assert [seed_of(seed).url for _, seed in read_seeds(path)] == ["https://a.test/", "https://b.test/x"]


def test_a_comment_is_no_part_of_a_row(tmp_path):
    (path := tmp_path / "seeds").write_text("a.test  # was b.test, c.test\nd.test  # fine, checked\n")
    assert [seed for _, seed in read_seeds(path)] == ["a.test", "d.test"]


def test_a_file_named_as_a_table_keeps_the_comma_of_a_title_in_a_url(tmp_path):
    (path := tmp_path / "seeds.csv").write_text("http://a.test/wiki/Washington,_D.C.\n")
    assert [seed for _, seed in read_seeds(path)] == ["http://a.test/wiki/Washington,_D.C."]


def test_a_row_too_long_for_a_table_is_given_whole(tmp_path):
    (path := tmp_path / "seeds").write_text("1," + "x" * 200_000)
    assert len(list(read_seeds(path))) == 1


def test_only_the_column_of_sites_has_to_be_utf8(tmp_path):
    (path := tmp_path / "seeds").write_bytes("name,url\nCafé,https://a.test/\n".encode("cp1252"))
    assert [seed for _, seed in read_seeds(path)] == ["https://a.test/"]


@pytest.mark.parametrize(("name", "cell"), [("seeds", "news"), ("seeds.csv", "0.9")])
def test_a_word_or_the_files_name_shows_a_table_of_inner_pages(tmp_path, name, cell):
    (path := tmp_path / name).write_text(f"https://a.test/x,{cell}\nhttps://b.test/y,{cell}\n")
    assert [seed for _, seed in read_seeds(path)] == ["https://a.test/x", "https://b.test/y"]


@pytest.mark.parametrize("rank", ["", "1 ", "1,"])
@pytest.mark.parametrize(
    "urls",
    [
        ["http://a.test/news/7,114,rain.html", "http://a.test/news/7,115,snow.html"],
        ["http://a.test/wiki/Paris,_Texas"],
        ["http://a.test/map?q=Paris,France"],
        ["http://a.test/?ids=1,2", "http://b.test/r?u=http://c.test/,x"],
        ["http://a.test/;v=1", "http://b.test/;v=2"],
        ["http://a.test/", "http://b.test/tags/red,blue"],
    ],
)
def test_urls_with_separators_make_no_table(tmp_path, urls, rank):
    (path := tmp_path / "seeds").write_text("".join(f"{rank}{url}\n" for url in urls))
    assert [seed_of(seed).url for _, seed in read_seeds(path)] == urls


def test_a_comma_in_a_url_is_kept_and_a_bad_row_keeps_its_place(tmp_path):
    (path := tmp_path / "seeds").write_text("url\nhttp://a.test/map?at=1,2\n")
    assert [seed_of(text).url for _, text in read_seeds(path)] == ["http://a.test/map?at=1,2"]
    path.write_text("rank,url\n1,a.test\n2,\n3,b.test\n")
    assert [(place[-1], text) for place, text in read_seeds(path)] == [("2", "a.test"), ("3", "2,"), ("4", "b.test")]


@pytest.mark.parametrize("title", ["Sites to crawl, March 2025", "Links to crawl; do not edit"])
def test_a_title_does_not_make_a_table_of_a_list(tmp_path, title):
    urls = ["http://a.test/", "http://b.test/wiki/Paris,_Texas;v=2"]
    (path := tmp_path / "seeds").write_text("\n".join([title, *urls]))
    assert [text for _, text in read_seeds(path)] == urls


@pytest.mark.parametrize("gaps", [["n/a", "none", "-"], ["keine"] * 5, [""] * 150])
def test_a_column_of_sites_may_have_gaps(tmp_path, gaps):
    rows = [f"Firm{n},{cell},http://fb.test/{n}" for n, cell in enumerate([*gaps, "a.test"])]
    (path := tmp_path / "seeds").write_text("\n".join(["Name,Homepage,Social", *rows]))
    assert list(read_seeds(path))[-1][1] == "a.test"


def test_a_bare_name_is_tried_over_http_and_under_www(web, crawl, monkeypatch):
    monkeypatch.setattr(priority, "MAX_FAILURES", 1)
    web.hosts |= {"plain.test": site(2), "www.down.test": site(2), "www.empty.test": site(2), "empty.test": {"/x": "x"}}
    web.hosts["*"] = lambda host, path: Answer(status=502)
    summary = crawl("plain.test", "down.test", "empty.test", "dead.test", "https://given.test/", same_host=True)
    assert (summary.progress.pages, summary.progress.queued) == (6, 2)
    assert sorted(summary.failed_seeds) == ["dead.test", "given.test"]
    assert not {"www.plain.test", "given.test", "www.given.test"} & {hit.host for hit in web.hits}


def test_a_list_of_failed_seeds_that_is_cut_says_so(web, thresher):
    seeds = "rank,url\n" + "".join(f"{n},http://host{n}.test\n" for n in range(23))
    said = thresher("crawl", "--seeds", "-", "--delay", "0", input=seeds).stdout
    assert (said.count("gave no page: HTTP 404"), "And 3 more seeds gave no page" in said) == (20, True)


def test_from_posts_seeds_the_most_linked_hosts_first(web, thresher, tmp_path):
    texts = [f"see http://host{n}.test/a." for n in range(12) for _ in range(n + 1)]
    texts += [f"http://bit.ly/x and {web.address}/admin"] * 20
    posts = [{"id": str(n), "user": f"u{n}", "text": text} for n, text in enumerate(texts)]
    posts += [{"id": f"c{n}", "user": "c", "text": "https://t.co/x", "links": ["http://card.test/1"]} for n in range(9)]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    web.hosts["*"] = {"/": html("home")}
    thresher("ingest", "posts.jsonl")
    thresher("crawl", "--from-posts", "--max-pages", "100", "--delay", "0")
    assert {hit.host for hit in web.hits} == {"card.test", *(f"host{n}.test" for n in range(3, 12))}


def test_a_bare_name_whose_site_responds_is_not_blamed_on_https(web, crawl):
    web.hosts |= {"plain.test": site(2), "www.plain.test": site(2), "lone.test": site(2)}
    web.hosts["slow.test"] = {"/robots.txt": "User-agent: *\nCrawl-delay: 600"}
    web.hosts["*"] = lambda host, path: Answer(status=502)
    summary = crawl("plain.test/gone", "lone.test/gone", "slow.test", max_time=20)
    assert summary.failed_seeds == {"plain.test": "HTTP 404", "lone.test": "HTTP 404"}
    assert (summary.progress.queued, "long wait" in summary.reason) == (1, True)


def ingest_links(thresher, tmp_path, *links, others=()):
    posts = [{"id": link, "user": f"u{n}", "text": f"see {link}"} for n, link in enumerate(links)]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, [*posts, *others])))
    thresher("ingest", "posts.jsonl")


def test_from_posts_judges_the_section_or_the_redirect_that_a_link_leads_to(web, thresher, tmp_path):
    web.hosts["plat.test"] = platform(["ann", "bo", "cy", "di"], spammer="lucky")
    web.hosts["go.test"] = {"/?to=7": redirect("http://spam.test/")}
    web.hosts["spam.test"] = dict(spam_site(0, 30))
    ingest_links(thresher, tmp_path, "http://plat.test/@lucky/p1", "http://go.test/?to=7")
    thresher("crawl", "--from-posts", "--max-pages", "100", "--delay", "0")
    verdicts = {verdict["id"]: verdict for verdict in thresher.json("verdicts", "--kind", "host")}
    sections = [(section["path"], section["label"]) for section in verdicts["plat.test"]["sections"]]
    assert (verdicts["plat.test"]["label"], sections) == ("normal", [("/@lucky/", "spam")])
    assert verdicts["spam.test"]["label"] == "spam"


def test_from_posts_takes_a_few_links_of_a_host_and_later_its_new_ones(web, thresher, tmp_path):
    web.hosts["*"] = {"/": html("home")}
    crowd = [f"http://a.test/big/{n}" for n in range(30)]
    ingest_links(thresher, tmp_path, *crowd, "http://a.test/small/1?utm_source=ann#top", "http://a.test/x/cat.jpg")
    for _ in range(2):
        thresher("crawl", "--from-posts", "--delay", "0")
    assert sorted(path.rstrip("0123456789") for path in web.paths("a.test")) == ["/", *["/big/"] * 4, "/small/"]
    web.hits.clear()
    ingest_links(thresher, tmp_path, "http://a.test/new/1")
    thresher("crawl", "--from-posts", "--delay", "0")
    assert web.paths("a.test") == ["/new/1"]


def test_a_posted_link_reaches_no_private_address_and_no_host_that_a_person_seeded(web, thresher, tmp_path):
    web.hosts["*"] = {"/": html("home"), "/out": redirect(f"{web.address}/admin")}
    thresher("crawl", "http://intranet.test/", "--delay", "0")
    web.hits.clear()
    links = ["http://intranet.test/admin", f"{web.address}/admin", "http://go.test/out"]
    ingest_links(thresher, tmp_path, *links, f"http://go.test@{web.address.removeprefix('http://')}/admin")
    thresher("crawl", "--from-posts", "--delay", "0")
    assert ({hit.host for hit in web.hits}, sorted(web.paths("go.test"))) == ({"go.test"}, ["/", "/out"])


def test_a_post_that_is_deleted_forgotten_or_expired_gives_no_seed(thresher, settings, tmp_path):
    links = [f"http://a.test/{path}" for path in ("kept", "deleted", "forgotten")]
    ingest_links(thresher, tmp_path, *links, others=[{"user": "u1", "deletes": links[1]}])
    thresher("forget", "u2")
    expired = Posts([Post("9", "u9", "http://a.test/expired")], time.time() - (settings.post_retention_days + 1) * DAY)
    with open_log(settings) as log:
        log.write([Message(POSTS, msgspec.msgpack.encode(expired), None, "u9")])
        assert linked_hosts(log, settings) == {"a.test": links[:1]}
