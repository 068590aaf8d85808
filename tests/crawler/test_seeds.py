"""Seeds: from lists, from bare names and from posts."""

import gzip
import json

import pytest

from tests.web_server import Answer, html, site
from thresher.crawler.frontier import priority
from thresher.crawler.seeds import read_seeds, seed_of
from thresher.text.urls import host_of


@pytest.mark.parametrize(
    "text",
    [
        "origin,rank\nhttps://a.test,1000\nhttps://b.test,1000\n",
        "GlobalRank,TldRank,Domain,TLD\n1,1,a.test,test\n2,2,b.test,test\n",
        '\ufeff"Rank";"Site name";"Website"\r\n"1";"The A; or B";"a.test"\r\n"2";"";"b.test"\r\n',
        "rank\tdomain\n1\ta.test\n2\tb.test\n",
        "domain\na.test\nb.test",
        "1,a.test\n2,b.test\n",
        '"1","a.test","9.5"\n"2","b.test","9.1"\n',
        "https://a.test,1000\nb.test\t2\n",
        "# name, url\na.test\nb.test # the second\n",
    ],
)
def test_a_list_may_have_a_header_and_ranks(tmp_path, text):
    (path := tmp_path / "seeds.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert [host_of(seed_of(seed).url) for _, seed in read_seeds(path)] == ["a.test", "b.test"]


def test_a_comma_in_a_url_is_kept_and_a_bad_row_keeps_its_place(tmp_path):
    (path := tmp_path / "seeds").write_text("url\nhttp://a.test/map?at=1,2\n")
    assert [seed_of(text).url for _, text in read_seeds(path)] == ["http://a.test/map?at=1,2"]
    path.write_text("rank,url\n1,a.test\n2,\n3,b.test\n")
    assert [(place[-1], text) for place, text in read_seeds(path)] == [("2", "a.test"), ("3", "2,"), ("4", "b.test")]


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
