"""`--revisit`: what is asked for again, what is downloaded, and what reaches the log."""

import time
from email.utils import formatdate

import msgspec
import pytest

from tests.stand_ins import LASTING, TEMPORARY
from tests.web_server import Answer, html, site, words
from thresher.crawler.frontier import revisits
from thresher.log import open_log, read_all
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES

OLD_DATE = formatdate(1e9, usegmt=True)
SOON = 0.001  # an age that every earlier visit has reached


def published(settings):
    """The pages in the log, in order."""
    with open_log(settings) as log:
        values = [record.value for record in read_all(log, PAGES) if msgspec.msgpack.decode(record.value)[0] == "page"]
    return [msgspec.msgpack.decode(value, type=ParsedPage) for value in values]


def exported(thresher):
    return sorted(row["url"].removeprefix("http://a.test") for row in thresher.json("export", "--include-spam"))


def sitemap(dates):
    urls = (f"<url><loc>http://a.test{path}</loc><lastmod>{date}</lastmod></url>" for path, date in dates.items())
    return Answer(f"<urlset>{''.join(urls)}</urlset>", 200, {"Content-Type": "text/xml"})


def pages_at(*paths):
    return {path: html(words(path), *paths) for path in ("/", *paths)}


def delete_frontier(settings):
    for path in settings.data.glob("frontier-*"):
        path.unlink()


@pytest.mark.parametrize(
    ("validator", "condition", "value"),
    [("ETag", "If-None-Match", 'W/"1"'), ("Last-Modified", "If-Modified-Since", OLD_DATE)],
)
def test_a_site_with_validators_sends_no_page_again_even_to_a_rebuilt_frontier(
    web, crawl, settings, validator, condition, value
):
    def serve(host, path):
        if not (page := site(4)(host, path)):
            return None
        return Answer(status=304) if web.hits[-1].headers[condition] == value else Answer(page, 200, {validator: value})

    web.hosts["a.test"] = serve
    crawl("http://a.test/")
    delete_frontier(settings)
    web.hits.clear()
    assert crawl(revisit=0).revisited == (0, 4, 0, 0)
    assert [hit.headers[condition] for hit in web.hits if hit.path.startswith("/p")] == [value] * 3
    assert len(published(settings)) == 4


def test_only_a_page_whose_content_has_changed_is_published_again(web, crawl, settings):
    def serve(host, path):
        noise = f'<script nonce="{len(web.hits)}"></script><a href="/?PHPSESSID={len(web.hits)}"></a>'
        return pages.get(path) and pages[path] + noise

    pages = pages_at("/same", "/edited")
    web.hosts["a.test"] = serve
    crawl("http://a.test/")
    pages |= {"/edited": html("other words", "/new"), "/new": html(words("new"))}
    assert crawl(revisit=0).revisited == (1, 2, 0, 0)
    assert [page.url for page in published(settings)[3:]] == ["http://a.test/edited", "http://a.test/new"]


def test_a_page_that_is_gone_leaves_the_export_and_one_that_fails_stays(web, crawl, thresher, monkeypatch):
    monkeypatch.setattr("thresher.crawler.spider.MAX_TRIES", 1)
    later = {
        "/410": Answer("{}", 410, {"Content-Type": "application/json"}),
        "/404": None,
        "/301": Answer(status=301, headers={"Location": "/"}),
        "/302": Answer(status=302, headers={"Location": "/"}),
        "/403": Answer(status=403),
        "/500": Answer(status=500),
        "/challenge": "<title>Just a moment...</title>Checking your browser",
        "/short": Answer([b"<p>less than was promised"], 200, {"Content-Length": 999}),
    }
    web.hosts["a.test"] = pages_at(*later)
    crawl("http://a.test/")
    web.hosts["a.test"] |= later
    assert crawl(revisit=0).revisited.gone == 3
    assert exported(thresher) == ["/", "/302", "/403", "/500", "/challenge", "/short"]
    web.hosts["a.test"] = pages_at(*later)
    assert crawl(revisit=0).revisited == (3, 6, 0, 0)
    assert len(exported(thresher)) == 9


def test_a_temporary_page_leaves_the_last_copy_and_a_lasting_one_takes_it_away(web, crawl, thresher):
    temporary = TEMPORARY | {"/202": Answer("<p>Hetkinen, tarkistamme selaimesi.", 202)}
    web.hosts["a.test"] = pages_at(*temporary, *LASTING)
    crawl("http://a.test/")
    since = time.time()
    web.hosts["a.test"] |= temporary | LASTING
    assert crawl(revisit=0, same_host=True).revisited.changed == len(LASTING)
    changes = {row["url"]: row["change"] for row in thresher.json("export", "--include-spam", "--since", str(since))}
    assert changes == {f"http://a.test{path}": "gone" for path in LASTING}


def test_a_notice_in_unknown_words_at_many_urls_leaves_the_last_copies(web, crawl, thresher):
    pages = web.hosts["a.test"] = pages_at("/a", "/b", "/c")
    crawl("http://a.test/")
    before = thresher.json("export", "--include-spam")
    since = time.time()
    web.hosts["a.test"] = dict.fromkeys(pages, html("Vefurinn er lokaður vegna viðhalds. Reyndu aftur síðar. " * 30))
    crawl(revisit=0)
    after = thresher.json("export", "--include-spam")
    assert [(row["url"], row["text"]) for row in after] == [(row["url"], row["text"]) for row in before]
    assert thresher.json("export", "--include-spam", "--since", str(since)) == []


def test_a_shell_that_was_always_one_is_unchanged(web, crawl):
    web.hosts["a.test"] = {"/": "<title>Shop</title><div id=root></div><script></script>"}
    crawl("http://a.test/")
    assert crawl(revisit=0).revisited.unchanged == 1


def test_a_sitemaps_dates_spare_a_visit_or_call_for_one(web, crawl):
    dates = dict.fromkeys(["/same", "/edited", "/dropped"], "2020-01-01")
    web.hosts["a.test"] = pages_at(*dates) | {"/sitemap.xml": sitemap(dates)}
    crawl("http://a.test/")
    later = {"/same": "2020-01-01", "/edited": "2021-05-05T10:00:00+02:00", "/new": "2021-05-05"}
    web.hosts["a.test"] |= {"/sitemap.xml": sitemap(later), "/edited": html("edited"), "/new": html("new")}
    web.hits.clear()
    assert crawl(revisit=SOON).revisited.vouched_for == 1
    first, second, *rest = web.paths("a.test")
    assert ({first, second}, set(rest)) == ({"/edited", "/new"}, {"/", "/dropped"})
    assert crawl(revisit=0).progress.pages == 5


def test_feeds_and_pages_that_change_are_revisited_sooner(web, crawl, monkeypatch):
    def feed(*paths):
        return "<rss>" + "".join(f"<item><link>{path}</link></item>" for path in paths) + "</rss>"

    def hours_later(hours):
        """For the choice of what is due."""
        clock = type("Clock", (), {"time": lambda: time.time() + hours * 3600})
        monkeypatch.setattr(revisits, "time", clock)
        monkeypatch.setattr("thresher.crawler.frontier.robots_cache.RobotsCache.expire_before", lambda *_: None)
        web.hits.clear()

    pages = web.hosts["a.test"] = pages_at("/still", "/busy") | {"/feed": feed("/still"), "/post": html("news")}
    pages["/"] = '<link rel="alternate" type="application/rss+xml" href="/feed">' + pages["/"]
    crawl("http://a.test/")
    pages["/busy"] = html("it has changed")
    crawl(revisit=0)
    pages["/feed"] = feed("/still", "/post")
    hours_later(4)
    crawl(revisit=24 * 3600)
    assert web.paths("a.test") == ["/feed", "/post"]
    hours_later(13)
    crawl(revisit=24 * 3600)
    assert web.paths("a.test") == ["/feed", "/busy"]


def test_an_unchanged_page_is_published_again_before_retention_takes_it(web, crawl, settings):
    web.hosts["a.test"] = {"/": Answer(html("home"), 200, {"ETag": '"1"'})}
    crawl("http://a.test/")
    age = time.time() - published(settings)[0].time
    summary = crawl(revisit=0, page_retention_days=2 * age / 86400)
    assert (summary.revisited.unchanged, summary.progress.pages) == (0, 1)
    assert not any(hit.headers["If-None-Match"] for hit in web.hits)


def test_a_host_at_its_limit_is_revisited_and_grows_no_further(web, crawl):
    web.hosts["a.test"] = site(9)
    crawl("http://a.test/", max_pages_per_host=3)
    assert crawl(revisit=0, max_pages_per_host=3).revisited.unchanged == 3
    assert len(set(web.paths("a.test"))) == 3
