import calendar
import itertools
import uuid

import pytest

from tests.web_server import html, site, words
from thresher.crawler.frontier.traps import without_session

BOILERPLATE = words("boilerplate", 150)


def months(host, path):
    if path == "/" or path.startswith("/calendar"):
        n = int(path.partition("=")[2] or 0)
        return html(
            f"{BOILERPLATE} {calendar.month_name[n % 12 + 1]} {n // 12}", f"/calendar?m={n - 1}", f"/calendar?m={n + 1}"
        )
    return None


def months_of_noise(host, path):
    n = int(path.partition("=")[2] or 0)
    return html(words(path), f"/calendar?m={n + 1}")


def facets(host, path):
    chosen = path.partition("?")[2]
    more = [f"/shop?{chosen}&{name}={value}" for name in ("size", "colour", "brand") for value in "abcdef"]
    return html(f"{BOILERPLATE} you chose {chosen}", *more)


def sessions(host, path):
    return html(words(path.partition("?")[0]), *(f"/p{n}?PHPSESSID={uuid.uuid4().hex}" for n in range(3)))


def growing(host, path):
    return html(words(path), "a/", "b/")


def honest(host, path):
    """Sixty lists of ten articles, under much boilerplate, reached one list after another."""
    if path.startswith("/article"):
        return html(BOILERPLATE + words(path, 30))
    page = int(path.partition("=")[2] or 0)
    articles = [f"/article?id={page}{n}" for n in range(10)]
    return html(BOILERPLATE, *articles, f"/list?page={page + 1}") if page < 60 else None


def test_traps_are_cut_off_and_a_big_honest_site_is_not(web, crawl):
    traps = {
        f"{trap.__name__.replace('_', '-')}.test": trap for trap in (months, months_of_noise, facets, sessions, growing)
    }
    web.hosts |= traps | {"honest.test": honest}
    summary = crawl(*(f"http://{host}/" for host in web.hosts), max_pages=5000)
    assert summary.reason == "nothing is left to fetch"
    assert {host: len(web.paths(host)) < 300 for host in traps} == dict.fromkeys(traps, True)
    assert len(web.paths("honest.test")) == 60 * 11 + 1


def test_endless_subdomains_end_at_the_domains_budget(web, crawl):
    names = itertools.count()
    web.hosts["*"] = lambda host, path: html(words(host), *(f"http://n{next(names)}.farm.test/" for _ in range(5)))
    summary = crawl("http://farm.test/")
    assert (summary.progress.pages, summary.over_budget) == (50, 201)
    assert crawl(hosts_per_domain=60).progress.pages == 10


def test_a_long_chain_of_fresh_pages_is_no_trap(web, crawl):
    web.hosts["a.test"] = {f"/read?page={n}": html(words(n), f"/read?page={n + 1}") for n in range(120)}
    assert crawl("http://a.test/read?page=0").progress.pages == 120


def test_a_host_with_one_text_under_many_urls_sinks(web, crawl):
    web.hosts["copies.test"] = lambda host, path: html(BOILERPLATE, *(f"/{n}" for n in range(900)))
    web.hosts["*"] = site(60)
    crawl("http://copies.test/", *(f"http://honest{n}.test/" for n in range(6)), concurrency=1, max_pages=300)
    assert len(web.paths("copies.test")) < min(len(web.paths(f"honest{n}.test")) for n in range(6))


@pytest.mark.parametrize("query", ["sid=2024031512000001", "s=65f1c2a9e4b0d83a7c5e9101", "session=2024-03-15-0900-01"])
def test_the_id_of_a_story_is_not_taken_for_a_session(query):
    assert without_session(f"http://a.test/?{query}&sid={'9c' * 16}") == f"http://a.test/?{query}"


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("/post/?replytocom=7", "/post/"),
        ("/shop/?add-to-cart=7&page=2", "/shop/?page=2"),
        ("/post/?share=twitter", "/post/"),
        ("/quote?share=ACME", "/quote?share=ACME"),
    ],
)
def test_the_parameters_of_buttons_are_taken_off(url, clean):
    assert without_session(f"http://a.test{url}") == f"http://a.test{clean}"


def test_a_forums_permalinks_do_not_cost_it_its_topics(web, crawl):
    def forum(host, path):
        if path == "/":
            return html(words(host), *(f"/view.php?t={topic}" for topic in range(40)))
        name, _, number = path.removeprefix("/view.php?").partition("=")
        topic = int(number or 0) // (20 if name == "p" else 1)
        return number and html(words(topic), *(f"/view.php?p={20 * topic + post}" for post in range(20)))

    web.hosts["a.test"] = forum
    summary = crawl("http://a.test/")
    paths = web.paths("a.test")
    assert sum("?t=" in path for path in paths) == 40
    assert summary.trapped == 800 - sum("?p=" in path for path in paths) > 700


def test_a_parameter_that_only_gives_aliases_is_learnt_once_for_a_host(web, crawl):
    def shop(host, path):
        item = path.partition("?")[0]
        links = [f"/item{n}/" for n in range(30)] if item == "/" else [f"{item}?variant={n}" for n in range(10)]
        return html(words(item), *links) if item.endswith("/") else None

    web.hosts["a.test"] = shop
    crawl("http://a.test/")
    assert sum("?" not in path for path in web.paths("a.test")) == 31
    assert sum("?" in path for path in web.paths("a.test")) < 100


def test_aliases_all_over_a_host_do_not_cost_it_the_pages_of_its_sitemap(web, crawl):
    stories = [f"/blog/{n}" for n in range(10)]
    web.hosts["a.test"] = {
        "/": html(words("home"), *(f"/c{n}/item" for n in range(300))),
        "/sitemap.xml": "\n".join(f"http://a.test{path}" for path in stories),
        **{f"/c{n}/item": html(words("item")) for n in range(300)},
        **{path: html(words(path)) for path in stories},
    }
    crawl("http://a.test/")
    assert set(stories) <= set(web.paths("a.test"))


def test_filters_that_are_marked_nofollow_come_after_the_sitemap(web, crawl):
    def shop(host, path):
        if path == "/sitemap.xml":
            return "http://a.test/story"
        filters = "".join(f'<a rel=nofollow href="/?f={uuid.uuid4()}">filter</a>' for _ in range(5))
        return html(words(path) + filters) if path in ("/", "/story") or "?" in path else None

    web.hosts["a.test"] = shop
    crawl("http://a.test/", max_pages=20)
    assert "/story" in web.paths("a.test")


@pytest.mark.parametrize("listed", ["/shop/item{}", "/shop/?item={}"])
def test_unmarked_filters_come_after_the_urls_of_the_sitemap(web, crawl, listed):
    items = [listed.format(n) for n in range(10)]

    def shop(host, path):
        if path == "/sitemap.xml":
            return "\n".join(f"http://a.test{item}" for item in items)
        filters = [f"/shop/?f={uuid.uuid4()}" for _ in range(30)]
        if path == "/":
            return html(words(path), "/shop/")
        return html(words(path), *filters, *items[:5]) if path.startswith("/shop/") else None

    web.hosts["a.test"] = shop
    crawl("http://a.test/", max_pages=15)
    assert set(items) <= set(web.paths("a.test"))
    assert len(web.paths("a.test")) == 15


def test_a_page_within_the_depth_is_found_through_a_link_with_a_query(web, crawl):
    links = {"/": ["/?page=2", "/a"], "/a": ["/b"], "/b": ["/x"], "/?page=2": ["/x"], "/x": ["/y"], "/y": []}
    web.hosts["a.test"] = {path: html(words(path), *own) for path, own in links.items()}
    crawl("http://a.test/", max_depth=3)
    assert "/y" in web.paths("a.test")


def test_aliases_whose_parameters_have_changing_names_are_thinned_too(web, crawl):
    links = [f"/view?id=1&{words(n, 1)}=1" for n in range(600)]
    web.hosts["a.test"] = {"/": html(words("home"), *links), **dict.fromkeys(links, html(words("story")))}
    crawl("http://a.test/")
    assert len(web.paths("a.test")) < 300
