import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.web_server import Web, html, redirect
from thresher.analysis.stories.change import compare
from thresher.analysis.stories.rank import authorities, story
from thresher.analysis.stories.snapshots import Version, crawl_snapshots
from thresher.classifiers.pagerank import adjacency
from thresher.errors import BadCall, ThresherError
from thresher.log import open_log
from thresher.records.control import Forget, Withdraw
from thresher.records.pages import ParsedPage
from thresher.stream.router import control_message, route
from thresher.text.durations import DAY


def snapshots():
    """A storm page that stands still, one that gains links to pages that never say storm, and churn far away."""
    still = [Version("still", "storm storm", ["hub"]), Version("hub", "portal", ["still", "news"])]
    quiet = [Version(name, "town hall", ["hub"]) for name in ("flood", "relief", "far")]
    before = [*still, *quiet, Version("news", "storm on the coast", ["hub"]), Version("churn", "a", [])]
    after = [
        *still,
        *quiet,
        Version("news", "storm on the coast", ["flood", "relief"]),
        Version("churn", "a " * 99, []),
    ]
    return before, after


def test_change_is_measured_in_words_links_and_turnover():
    before = [Version("a", "one", ["b", "outside"]), Version("b", "", []), Version("c", "", [])]
    after = [Version("a", "one two three", ["a", "c", "outside", "b"]), *before[1:]]
    assert compare("one", before, after).changes == pytest.approx(
        np.array([[math.log(2), 0, math.log(4 / 3), 1 / 3], [0, 0, 0, 0], [0, math.log(2), 0, 1]])
    )


@pytest.mark.parametrize("option", [{"mix": 2}, {"mix": -0.1}, {"top": 0}])
def test_an_option_out_of_range_is_refused(option):
    with pytest.raises(BadCall, match=f"{next(iter(option))} must"):
        story(compare("Storm", *snapshots()), **option)


@pytest.mark.parametrize("ranking", ["pagerank", "hits"])
def test_the_mix_goes_from_the_best_match_to_the_change_near_it(ranking):
    comparison = compare("Storm", *snapshots())
    assert story(comparison, mix=0, ranking=ranking)[0].page == "still"
    by_change = {each.page: each for each in story(comparison, mix=1, ranking=ranking, top=4)}
    assert by_change.keys() == {"news", "flood", "relief", "hub"}
    assert by_change["news"].links == {"flood": "added", "relief": "added", "hub": "removed"}
    assert "churn" not in [each.page for each in story(comparison, ranking=ranking)]


def test_hits_is_the_leading_eigenvector_with_the_supersource():
    random = np.random.default_rng(0)
    graph, weights = adjacency(*random.integers(0, 30, (2, 120)), 30), random.dirichlet(np.ones(30))
    hubs = np.vstack([graph.toarray(), weights / np.linalg.norm(weights) * graph.nnz**0.5])
    leading = np.abs(np.linalg.svd(hubs)[2][0])
    assert authorities(graph, weights) == pytest.approx(leading / leading.sum(), abs=1e-8)


def test_a_word_of_every_page_still_matches_and_a_word_of_none_gives_no_story():
    pages = [Version(name, "storm", []) for name in "abc"]
    assert len(story(compare("storm", pages, pages), mix=1)) == 3
    assert len(story(compare("storm", [], pages))) == 3
    assert story(compare("calm", pages, pages)) == story(compare("calm", [], [])) == []


def test_a_crawl_is_split_at_its_first_revisit(settings, thresher):
    def page(name, text, day, **more):
        return ParsedPage(f"http://{name}.example/", text, time=day * DAY, **more)

    def texts(*dates):
        return [[version.text.strip() for version in snapshot] for snapshot in crawl_snapshots(log, *dates)]

    with open_log(settings) as log:
        log.write(route([page("a", "calm", 1), page("b", "old", 2), page("x", "secret", 2)], 1))
        with pytest.raises(ThresherError, match="--revisit"):
            texts()
        again = [page("a", "storm", 5, visit=1, links=["http://c.example/"]), page("b", "", 6, visit=1, status=404)]
        log.write([*route([*again, page("c", "new", 7)], 1), control_message("host", "x.example", Forget("x.example"))])
        assert texts() == [["calm", "old"], ["storm", "new"]]
        assert texts(1 * DAY, 5 * DAY) == [["calm"], ["old", "storm"]]
        with pytest.raises(BadCall, match="give --before too"):
            texts(None, 3 * DAY)
        with pytest.raises(BadCall, match="earlier than"):
            texts(5 * DAY, 3 * DAY)
    rows = thresher.json("stories", "storm", "--before", "1970-01-04")
    assert {row["page"]: row["links"] for row in rows} == {
        "http://a.example/": {"http://c.example/": "added"},
        "http://c.example/": {},
    }


def test_a_host_that_was_withdrawn_is_in_no_story_and_no_export(log, thresher):
    pages = [ParsedPage(f"http://{name}.example/", f"storm {name}", time=DAY) for name in "ab"]
    log.write([*route(pages, 1), control_message("host", "a.example", Withdraw("a.example"))])
    assert [version.page for version in crawl_snapshots(log, DAY)[1]] == ["http://b.example/"]
    assert "a.example" not in thresher("export", "--include-spam").stdout


def test_the_command_compares_edge_lists_and_draws_names_as_text(thresher):
    Path("old.csv").write_text("source,target\nGreat_Storm,$x^$\n")
    Path("new.tsv").write_text("Source\tTarget\nGreat_Storm\tFlood\n")
    rows = thresher.json("stories", "storm", "--before", "old.csv", "--after", "new.tsv", "--plot", "story.png")
    assert rows[0]["links"] == {"$x^$": "removed", "Flood": "added"}
    assert Path("story.png").stat().st_size
    assert (
        "gone.csv is neither" in thresher("stories", "x", "--before", "old.csv", "--after", "gone.csv", status=2).stderr
    )


def test_a_bare_year_is_not_taken_for_unix_seconds(thresher):
    assert "2020 is neither" in thresher("stories", "storm", "--before", "2020", status=2).stderr


def test_a_second_crawl_shows_what_changed_on_the_web(thresher):
    pages = {"/": html("harbour news", "/boats"), "/boats": html("harbour boats")}
    with Web() as web:
        web.hosts["town.example"] = pages
        crawl = partial(thresher, "crawl", "http://town.example/", "--delay", 0, env={"http_proxy": web.address})
        crawl()
        pages |= {"/": html("harbour news", "/boats", "/storm"), "/storm": html("a gale sank the ferry", "/")}
        crawl("--revisit", "0s")
        web.shutdown()
    rows = {row["page"].removeprefix("http://town.example"): row for row in thresher.json("stories", "harbour")}
    assert rows["/storm"]["change"] > rows["/"]["change"] > rows["/boats"]["change"] == 0
    assert rows["/"]["links"]["http://town.example/storm"] == "added"


def test_pages_that_only_a_sitemap_brings_are_new_and_links_follow_redirects(thresher, settings):
    def sitemap(*paths):
        return "<urlset>" + "".join(f"<url><loc>http://town.example{path}</loc></url>" for path in paths) + "</urlset>"

    pages = {"/": html("harbour news", "/boats"), "/boats": html("harbour boats"), "/sitemap.xml": sitemap("/boats")}
    with Web() as web:
        web.hosts["town.example"] = pages
        crawl = partial(thresher, "crawl", "http://town.example/", "--delay", 0, env={"http_proxy": web.address})
        crawl()
        pages["/sitemap.xml"] = sitemap("/boats", "/storm")
        pages["/storm"] = html("a gale in the harbour", "/")
        crawl("--revisit", "0s")
        then, now = pages_and_links(settings)
        assert now == then | {"/storm": ["/"]} != then

        pages |= {"/boats": redirect("/ferries"), "/ferries": html("harbour ferries")}
        crawl("--revisit", "0s")
        web.shutdown()
    assert pages_and_links(settings)[1] == {"/": ["/ferries"], "/ferries": [], "/storm": ["/"]}


def pages_and_links(settings):
    def path(url):
        return url.removeprefix("http://town.example")

    with open_log(settings) as log:
        return [{path(each.page): list(map(path, each.links)) for each in pages} for pages in crawl_snapshots(log)]


def test_a_bare_date_takes_in_the_crawl_of_that_day(settings, thresher):
    first = ParsedPage("http://a.example/", "storm", time=1.5 * DAY)
    second = ParsedPage("http://a.example/", "storm over the harbour today", time=5.5 * DAY, visit=1)
    with open_log(settings) as log:
        log.write(route([first, second], 1))
    (row,) = thresher.json("stories", "storm", "--before", "1970-01-02", "--after", "1970-01-06")
    assert row["changes"]["words"] == pytest.approx(np.log(6 / 2))
