"""Parts of a site: folders take turns, and only a spam section is parked."""

import itertools

from tests.made import publish, verdict
from tests.web_server import html, words
from thresher.crawler.frontier.folders import MAX_TURN, take_turn
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log
from thresher.records.verdicts import Section


def folders(**sizes):
    """A host whose home page links to so many pages in each folder."""
    paths = [f"/{folder}/{n}" for folder, size in sizes.items() for n in range(size)]
    return {"/": html(words("home"), *paths)} | {path: html(words(path)) for path in paths}


def folders_fetched(web, host):
    return [path.split("/")[1] for path in web.paths(host)]


def give_verdict(settings, *arguments, **fields):
    with open_log(settings) as log:
        publish(log, verdict(*arguments, **fields))


def test_a_big_folder_does_not_fill_a_hosts_first_pages(web, crawl):
    web.hosts["a.test"] = folders(big=200, news=3, shop=3)
    crawl("http://a.test/", max_pages=10)
    assert sorted(folders_fetched(web, "a.test")) == ["", *["big"] * 3, *["news"] * 3, *["shop"] * 3]


def test_a_million_folders_take_no_more_room_than_one():
    _, counters = take_turn(b"", "http://a.test/0/page")
    size = len(counters)
    for n in range(30_000):
        turn, counters = take_turn(counters, f"http://a.test/{n}/page")
    assert (len(counters), turn) == (size, MAX_TURN)


def test_only_a_spam_section_is_parked_until_it_is_cleared(web, crawl, settings):
    web.hosts |= {"hacked.test": folders(pills=9, news=2), "farm.test": folders(pills=9, ann=2)}
    crawl("http://hacked.test/", "http://farm.test/", max_depth=0)
    give_verdict(settings, "hacked.test", "normal", sections=[Section("/pills/", "spam", 0.99, 5)])
    give_verdict(settings, "farm.test", "spam", sections=[Section("/ann/", "normal", 0.01, 5)])
    summary = crawl(steer=True, max_pages=4)
    assert folders_fetched(web, "hacked.test") == ["", "news", "news"]
    assert folders_fetched(web, "farm.test") == ["", "ann", "ann"]
    assert (summary.partly_parked, summary.progress.parked_urls > 0) == (2, True)
    give_verdict(settings, "hacked.test", "normal")
    crawl(steer=True, max_pages=1, exclude=("farm",))
    assert folders_fetched(web, "hacked.test")[-1] == "pills"


def test_a_crawl_looks_beyond_a_spam_folder_even_if_no_link_leads_out_of_it(web, crawl):
    spam = {f"/@lucky{path}": page.replace('href="/', 'href="/@lucky/') for path, page in spam_site(0, 60)}
    writers = [f"/@writer{n}/" for n in range(30)]
    honest = dict(zip(["/", *writers], (page.partition("<ul>")[0] for _, page in honest_site(0, 31)), strict=True))
    honest["/"] += html("", *writers)
    web.hosts["platform.test"] = spam | honest
    crawl("http://platform.test/@lucky/", steer=True)
    assert folders_fetched(web, "platform.test")[:6] == [*["@lucky"] * 5, ""]
    assert len(set(writers) & set(web.paths("platform.test"))) >= 4


def test_blank_pages_are_thinned_out_and_real_ones_beside_them_are_not(web, crawl):
    numbers = itertools.count()
    links = [f"/old/{n}" for n in range(900)] + [f"/news/{n}" for n in range(40)]

    def with_blank(blank):
        def serve(host, path):
            if path == "/":
                return html(words(host), *links)
            return html(words(path)) if path.startswith("/news/") else blank(path)

        return serve

    article = words("article")
    banner = "<nav><a href=/>Home</a></nav><div id=app></div><p>We use cookies to improve your experience of this site."
    web.hosts |= {
        "soft404.test": with_blank(lambda path: f"<title>Page not found</title>{path} {next(numbers)}"),
        "framed.test": with_blank(lambda path: f"<h1>404 Page not found</h1>{next(numbers)}<footer>{article * 9}"),
        "banner.test": with_blank(lambda path: f"<title>{path}</title>{banner}<script></script>"),
        "shell.test": with_blank(lambda path: f"<div id=app></div><script>start({next(numbers)})</script>"),
        "same.test": with_blank(lambda path: html(article, "further/")),
        "alias.test": with_blank(lambda path: f'<link rel=canonical href="/old/0">{html(article, next(numbers) % 9)}'),
    }
    crawl(*(f"http://{host}/" for host in web.hosts), max_pages=0)
    fetched = {host: folders_fetched(web, host) for host in web.hosts}
    assert {host: found.count("news") for host, found in fetched.items()} == dict.fromkeys(web.hosts, 40)
    assert {host: found.count("old") for host, found in fetched.items() if found.count("old") > 150} == {}


def test_a_revisit_fetches_the_known_pages_of_what_the_model_parked_and_no_others(web, crawl, settings):
    hosts = ("hacked.test", "labelled.test", "spam.test")
    web.hosts |= {host: folders(pills=9) for host in hosts}
    crawl(*(f"http://{host}/" for host in hosts), max_pages_per_host=4)
    known = {host: web.paths(host) for host in hosts}
    give_verdict(settings, "hacked.test", "normal", sections=[Section("/pills/", "spam", 0.99, 5)])
    give_verdict(settings, "labelled.test", "normal", sections=[Section("/pills/", "spam", 1, 5)])
    give_verdict(settings, "spam.test", "spam")
    crawl(steer=True, revisit=0.001)
    again = {host: sorted(web.paths(host)[len(known[host]) :]) for host in hosts}
    assert again == {host: sorted(known[host]) for host in hosts} | {"labelled.test": ["/"]}


def test_a_revisit_mends_a_spam_host_whose_pages_are_gone(web, crawl, thresher):
    web.hosts["a.test"] = dict(spam_site(0, 30))
    crawl("http://a.test/", steer=True)
    assert [found["label"] for found in thresher.json("verdicts", "--json")] == ["spam"]
    web.hosts["a.test"] = {}
    crawl(steer=True, revisit=0.001)
    assert [found["label"] for found in thresher.json("verdicts", "--json")] == ["unsure"]


def test_spam_that_remains_among_pages_that_are_gone_is_counted_again(web, crawl, thresher):
    web.hosts["a.test"] = dict(spam_site(0, 20))
    crawl("http://a.test/")
    web.hosts["a.test"] = dict(list(web.hosts["a.test"].items())[:7])
    for _ in range(2):
        crawl(steer=True, revisit=0.001)
    assert [(found["label"], found["evidence"]) for found in thresher.json("verdicts", "--json")] == [("spam", 7)]
