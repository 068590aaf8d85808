"""The add-on, in a project made by `scrapy startproject`."""

import json
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from scrapy import version_info

from tests.made import publish, verdict
from tests.web_server import RULES, TDMREP, Answer, html, redirect, site, words
from thresher.crawler.addon.verdicts import verdict_for
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log
from thresher.records.verdicts import Section
from thresher.settings import Settings

SPIDERS = """
import itertools
import json

import scrapy
from scrapy.core.scheduler import Scheduler
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider


def row(response):
    verdict = response.meta["verdict"]
    return {"url": response.url, "label": verdict and verdict.label}


class Links(CrawlSpider):
    name = "links"
    allowed_domains = ["spam.test", "honest.test"]
    start_urls = ["http://spam.test/", "http://honest.test/"]
    rules = [Rule(LinkExtractor(deny=r"\\.test/$"), callback="seen", follow=True)]

    def seen(self, response):
        yield row(response)


class Maps(SitemapSpider):
    name = "maps"
    sitemap_urls = ["http://a.test/sitemap.xml"]

    def parse(self, response):
        yield row(response)
        yield scrapy.Request(
            "http://a.test/form", self.sent, method="POST", body=response.url, meta={"mine": 1}, cb_kwargs={"n": 2}
        )

    def sent(self, response, n):
        yield {"posted": response.text, "mine": response.meta["mine"], "n": n}


class Whole(Links):
    name = "whole"
    allowed_domains = None
    start_urls = ["http://hacked.test/", "http://farm.test/", "http://farm.test/ann/1", "http://reserved.test/"]

    def seen(self, response):
        yield {"url": response.url, "verdict": response.meta["verdict"]}


class Listed(scrapy.Spider):
    name = "listed"

    async def start(self):
        for options in json.loads(self.settings["REQUESTS"]):
            yield scrapy.Request(**options)

    def parse(self, response):
        yield row(response)
        links = response.css("a:not([href^=mailto])")
        yield from response.follow_all(links, headers=json.loads(self.settings.get("LINK_HEADERS", "{}")))


class AddParameter:
    def process_request(self, request):
        if "?" not in request.url:
            return request.replace(url=request.url + "?lang=en")


class Gateway:
    prefix = "http://gateway.test/?url="

    def process_request(self, request):
        if not request.url.startswith(self.prefix):
            return request.replace(url=self.prefix + request.url)


class HiddenGateway(Gateway):
    def process_response(self, request, response):
        return response.replace(url=response.url.removeprefix(self.prefix))


class Browser:
    def process_response(self, request, response):
        return scrapy.http.HtmlResponse(response.url, body=response.body.decode("cp1251"), encoding="utf-8")


class RotateSlots:
    turns = itertools.count()

    def process_request(self, request):
        request.meta["download_slot"] = f"proxy{next(self.turns) % 4}"


class Gauge:
    @classmethod
    def from_crawler(cls, crawler):
        gauge = cls()
        gauge.crawler = crawler
        return gauge

    def process_request(self, request):
        pages = [other for other in self.crawler.engine.downloader.active if "/p" in other.url]
        self.crawler.stats.max_value("most_in_flight", len(pages))


class OwnScheduler(Scheduler):
    pass


class Stamp:
    def process_item(self, item):
        return item | {"stamped": True}
"""
RESERVED = '[{"location": "/", "tdm-reservation": 1}]'
SETTINGS = """
ADDONS = {"thresher.crawler.addon.Addon": 0}
ITEM_PIPELINES = {"shop.spiders.ours.Stamp": 1}
DOWNLOAD_DELAY = 0
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""


@pytest.fixture
def scrapy(web, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "scrapy", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        assert "ERROR" not in done.stderr, done.stderr
        return done

    def crawl(spider, **settings):
        done = run("crawl", spider, "-O", "items.jsonl", *(f"-s{name}={value}" for name, value in settings.items()))
        return [json.loads(line) for line in (tmp_path / "items.jsonl").read_text().splitlines()], done.stderr

    run("startproject", "shop", ".")
    (tmp_path / "shop/spiders/ours.py").write_text(SPIDERS)
    with (tmp_path / "shop/settings.py").open("a") as file:
        file.write(SETTINGS)
    web.hosts |= {"spam.test": dict(spam_site(0, 60)), "honest.test": dict(honest_site(0, 40))}
    return crawl


def stages(thresher):
    return {row["id"]: (row["label"], row["stage"]) for row in thresher.json("verdicts")}


def listed(scrapy, *requests, middlewares=(), **settings):
    """Crawls from the given requests, each a dict of arguments."""
    places = {f"shop.spiders.ours.{name}": 610 + n for n, name in enumerate(middlewares)}
    return scrapy("listed", REQUESTS=json.dumps(requests), DOWNLOADER_MIDDLEWARES=json.dumps(places), **settings)


def exported(thresher):
    return sorted(row["url"] for row in thresher.json("export", "--include-spam"))


@contextmanager
def started(*options):
    command = [sys.executable, "-m", "scrapy", "crawl", "links", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_spam_goes_last_and_is_still_fetched(scrapy, web, thresher):
    items, _ = scrapy("links")
    hosts = [hit.host for hit in web.hits]
    assert (len(web.paths("spam.test")), len(web.paths("honest.test"))) == (60, 40)
    assert set(hosts[-35:]) == {"spam.test"}
    assert (items[0]["label"], items[-1]["label"], items[-1]["stamped"]) == (None, "spam", True)
    assert stages(thresher) == {"spam.test": ("spam", "final"), "honest.test": ("normal", "final")}


def test_parked_requests_stay_in_the_job_directory_until_a_label_releases_them(scrapy, web, thresher):
    _, said = scrapy("links", THRESHER_PARK=True, JOBDIR="job")
    assert "parked hosts (1): spam.test" in said
    assert (len(web.paths("spam.test")) <= 21, len(web.paths("honest.test"))) == (True, 40)
    assert stages(thresher)["spam.test"] == ("spam", "early")
    thresher("label", "spam.test", "normal")
    scrapy("links", THRESHER_PARK=True, JOBDIR="job")
    assert len(set(web.paths("spam.test"))) == 60
    assert not list(Path("job/requests.queue").glob("*/")), "a host that has run out leaves no folder"


@pytest.mark.parametrize(
    "reactor",
    [{}, {"TWISTED_REACTOR_ENABLED": False}, {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"}],
)
def test_a_sitemap_spider_keeps_its_posts_meta_and_reactor(scrapy, web, thresher, reactor):
    urls = "".join(f"<url><loc>http://a.test/p{n}</loc></url>" for n in range(7))
    sitemap = Answer(f"<urlset>{urls}</urlset>", 200, {"Content-Type": "application/xml"})
    web.hosts["a.test"] = lambda host, path: (
        {"/sitemap.xml": sitemap, "/form": html("thanks")}.get(path) or site(7)(host, path)
    )
    items, _ = scrapy("maps", **reactor)
    assert [(item["mine"], item["n"]) for item in items if "posted" in item] == [(1, 2)] * 7
    assert [row["evidence"] for row in thresher.json("verdicts")] == [7]


def test_sections_are_steered_opt_outs_are_kept_and_a_verdict_goes_into_a_feed(scrapy, web, thresher):
    paths = ["/pills/1", "/pills/2", "/ann/1"]
    web.hosts["*"] = {"/": html(words("home"), *paths)} | {path: html(words(path)) for path in paths}
    web.hosts["reserved.test"] = web.hosts["*"] | {TDMREP: RESERVED}
    with open_log(Settings()) as log:
        publish(log, verdict("hacked.test", "normal", sections=[Section("/pills/", "spam", 0.99, 5)]))
        publish(log, verdict("farm.test", "spam", sections=[Section("/ann/", "normal", 0.01, 5)]))
    items, _ = scrapy("whole", THRESHER_PARK=True)
    assert (web.paths("hacked.test"), web.paths("farm.test")) == (["/", "/ann/1"], ["/ann/1"])
    assert [item["verdict"]["label"] for item in items if "hacked" in item["url"]] == ["normal"]
    assert not [row for row in thresher.json("export", "--include-spam") if "reserved" in row["url"]]


def test_a_verdict_has_the_label_of_the_urls_section_and_survives_a_job_directory():
    host = verdict("a.test", "normal", sections=[Section("/pills/", "spam", 0.99, 5)])
    found = pickle.loads(pickle.dumps(verdict_for("http://a.test/pills/1", host)))
    assert (found.label, found.section, found.genre, found.sections[0].path) == ("spam", "/pills/", None, "/pills/")


def test_with_its_own_scheduler_a_project_only_publishes_and_is_told_so(scrapy, web, thresher):
    thresher("block", "honest.test")
    _, said = scrapy("links", SCHEDULER="shop.spiders.ours.OwnScheduler", THRESHER_PARK=True)
    assert ("only publishes pages" in said, web.paths("honest.test")) == (True, [])
    assert (len(web.paths("spam.test")), stages(thresher)["spam.test"]) == (60, ("spam", "final"))


@pytest.mark.parametrize("obey", [True, False])
def test_rules_are_not_taken_for_pages_when_a_middleware_rewrites_urls(scrapy, web, thresher, obey):
    web.hosts["a.test"] = lambda host, path: html(words(path))
    listed(scrapy, {"url": "http://a.test/"}, middlewares=["AddParameter"], ROBOTSTXT_OBEY=obey)
    assert exported(thresher) == ["http://a.test/?lang=en"]


def serve_through_gateway(web):
    """Returns a list that gains the URLs which the gateway is asked for."""
    asked = []
    sites = web.hosts

    def gateway(_, path):
        asked.append(url := path.removeprefix("/?url="))
        return sites.get(urlsplit(url).hostname, {}).get(urlsplit(url).path)

    web.hosts = {"gateway.test": gateway}
    return asked


def test_behind_a_gateway_each_site_is_steered_by_its_own_verdict(scrapy, web, thresher):
    asked = serve_through_gateway(web)
    starts = [{"url": "http://spam.test/"}, {"url": "http://honest.test/"}]
    items, said = listed(scrapy, *starts, middlewares=["HiddenGateway"], THRESHER_PARK=True)
    assert "parked hosts (1): spam.test" in said
    assert sum("spam.test" in url for url in asked) <= 25
    assert [item["label"] for item in items if "honest.test" in item["url"]][-1] == "normal"
    assert stages(thresher) == {"spam.test": ("spam", "early"), "honest.test": ("normal", "final")}


@pytest.mark.parametrize("gateway", ["Gateway", "HiddenGateway"])
def test_behind_a_gateway_a_page_has_the_url_that_was_asked_for_or_redirected_to(scrapy, web, thresher, gateway):
    pages = web.hosts["a.test"] = {"/": html(words("a")), "/old": html(words("old"))}
    web.hosts["b.test"] = {"/new": html(words("b"))}
    web.hosts["reserved.test"] = {"/": html(words("reserved")), TDMREP: RESERVED}
    serve_through_gateway(web)
    starts = [{"url": url} for url in ("http://a.test/", "http://a.test/old", "http://reserved.test/")]
    listed(scrapy, *starts, middlewares=[gateway])
    assert exported(thresher) == ["http://a.test/", "http://a.test/old"]
    pages["/old"] = redirect("http://b.test/new")
    thresher("label", "b.test", "normal")
    [item], _ = listed(scrapy, {"url": "http://a.test/old"}, middlewares=[gateway])
    assert (item["label"], exported(thresher)) == ("normal", ["http://a.test/", "http://b.test/new"])


def test_a_gateways_redirect_within_itself_does_not_move_the_page(scrapy, web, thresher):
    def gateway(_, path):
        if path.count("&moved") < 2:
            return redirect(f"http://gateway.test{path}&moved")
        return html(words("post")) if "a.test/post" in path else None

    web.hosts = {"gateway.test": gateway}
    listed(scrapy, {"url": "http://a.test/post"}, middlewares=["Gateway"])
    assert exported(thresher) == ["http://a.test/post"]


@pytest.mark.parametrize("blocked", ["a.test", "gateway.test"])
def test_a_block_holds_for_a_site_behind_a_gateway_and_for_the_gateway(scrapy, web, thresher, blocked):
    thresher("block", blocked)
    _, said = listed(scrapy, {"url": "http://a.test/"}, middlewares=["Gateway"])
    assert (f"blocked hosts (1): {blocked}" in said, web.hits) == (True, [])


def guarded(web, header, pages, public=()):
    """A host that serves only requests on which a header is `ours`."""

    def serve(host, path):
        hit = next(hit for hit in reversed(web.hits) if (hit.host, hit.path) == (host, path))
        return pages.get(path) if hit.headers[header] == "ours" or path in public else Answer("No", 403)

    return serve


def test_opt_outs_are_requested_with_the_headers_of_the_page(scrapy, web, thresher):
    rules = {"tdm": {TDMREP: RESERVED}, "robots": {"/robots.txt": "User-agent: *\nContent-Signal: ai-train=no\n"}}
    requests = []
    for header in ("User-Agent", "Authorization", "X-Api-Key"):
        for name, files in (rules | {"open": {}}).items():
            host = f"{name}.{header.lower()}.test"
            web.hosts[host] = guarded(web, header, {"/": html(words(host))} | files)
            requests.append({"url": f"http://{host}/", "headers": {header: "ours"}})
    items, _ = listed(scrapy, *requests)
    assert len(items) == 9
    assert exported(thresher) == [f"http://open.{name}.test/" for name in ("authorization", "user-agent", "x-api-key")]


def test_refused_opt_outs_are_requested_again_after_a_login(scrapy, web, thresher):
    pages = {"/": html(words("home"), "/p1"), "/p1": html(words("p1")), TDMREP: RESERVED}
    web.hosts["a.test"] = guarded(web, "Authorization", pages, public=["/"])
    items, _ = listed(scrapy, {"url": "http://a.test/"}, LINK_HEADERS='{"Authorization": "ours"}')
    assert len(items) == 2
    assert "http://a.test/p1" not in exported(thresher)


@pytest.mark.parametrize("elsewhere", ["b.test", "a.test:81"])
def test_credentials_do_not_follow_a_redirect_of_the_opt_outs_to_another_origin(scrapy, web, thresher, elsewhere):
    pages = {"/": html(words("home")), TDMREP: redirect("/near"), "/near": redirect(f"http://{elsewhere}/far")}
    web.hosts["*"] = pages | {"/far": RESERVED}
    headers = dict.fromkeys(["User-Agent", "Authorization", "X-Api-Key", "Cookie"], "ours")
    listed(scrapy, {"url": "http://a.test/", "headers": headers}, COOKIES_ENABLED=False)
    sent = {hit.path: [name for name in headers if hit.headers[name] == "ours"] for hit in web.hits}
    assert (sent["/near"], sent["/far"], exported(thresher)) == (list(headers), ["User-Agent"], [])


def test_each_file_of_rules_is_requested_once(scrapy, web):
    web.hosts["a.test"] = site(5)
    listed(scrapy, {"url": "http://a.test/"})
    assert [hit.path for hit in web.hits if hit.path in RULES] == list(RULES)


@pytest.mark.parametrize("middlewares, most", [([], 1), (["RotateSlots"], 4)])
def test_a_host_has_as_many_requests_in_flight_as_its_slots_admit(scrapy, web, middlewares, most):
    web.hosts["a.test"] = site(40)
    options = {"middlewares": [*middlewares, "Gauge"], "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    _, said = listed(scrapy, {"url": "http://a.test/"}, **options)
    assert f"'most_in_flight': {most}," in said


def test_a_page_is_read_in_the_encoding_that_a_middleware_gave_it(scrapy, web, thresher):
    text = "Весной мы посадили яблони и груши в нашем саду. " * 20
    web.hosts["a.test"] = {"/": f'<meta charset="windows-1251"><p>{text}'.encode("cp1251")}
    listed(scrapy, {"url": "http://a.test/"}, middlewares=["Browser"])
    assert [row["text"] for row in thresher.json("export", "--include-spam")] == [text.strip()]


@pytest.mark.parametrize(
    "stop, option", [(signal.SIGINT, "-sJOBDIR=job"), (signal.SIGTERM, "-sTWISTED_REACTOR_ENABLED=0")]
)
def test_one_signal_ends_the_wait_for_a_broker(scrapy, web, stop, option):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        with started(f"-sTHRESHER_KAFKA=127.0.0.1:{unserved.getsockname()[1]}", option) as process:
            assert any("Waiting for Kafka" in line for line in process.stderr)
            process.send_signal(stop)
            _, said = process.communicate(timeout=60)
    assert ("Traceback" in said, web.hits) == (False, [])


def test_a_log_that_cannot_be_opened_stops_the_crawl(scrapy, web):
    Path("taken").write_text("")
    with started("-sTHRESHER_DATA=taken") as process:
        _, said = process.communicate()
    assert ("thresher cannot start" in said, web.hits) == (True, [])
    assert process.returncode == 1 or version_info < (2, 20)


def test_a_bad_setting_is_named_as_it_was_written(scrapy):
    with started("-sTHRESHER_IDLE_SECONDS=10m") as process:
        _, said = process.communicate()
    assert ("THRESHER_IDLE_SECONDS: bad value" in said, process.returncode) == (True, 1)


def test_settings_without_effect_get_a_warning(scrapy):
    _, said = listed(scrapy, THRESHER_MAX_PAGES=5, THRESHER_PRAK=1, THRESHER_PARK=1, THRESHER_IDLE_SECONDS=5)
    assert [line.partition("WARNING: ")[2] for line in said.splitlines() if "WARNING: THRESHER" in line] == [
        "THRESHER_MAX_PAGES is ignored: it is for `thresher crawl`, and Scrapy's own settings apply here.",
        "THRESHER_PRAK is no setting, and is ignored. Did you mean THRESHER_PARK?",
    ]


@pytest.mark.parametrize("steer", [True, False])
def test_a_blocked_start_host_is_named_and_counted(scrapy, web, thresher, steer):
    thresher("block", "a.test")
    _, said = listed(scrapy, {"url": "http://a.test/"}, THRESHER_STEER=steer)
    assert ("blocked hosts (1): a.test" in said, "'thresher/blocked_hosts': 1" in said, web.hits) == (True, True, [])


def test_through_kafka_a_plain_consumer_gets_the_verdicts(scrapy, kafka, thresher):
    from confluent_kafka import Consumer

    thresher.start("process", stderr=subprocess.DEVNULL)
    scrapy("links")
    options = {"bootstrap.servers": kafka.kafka, "group.id": "plain", "auto.offset.reset": "earliest"}
    finals = {}
    with Consumer(options) as consumer:
        consumer.subscribe([f"{kafka.kafka_prefix}.verdicts"])
        while len(finals) < 2:
            if (verdict := json.loads(consumer.poll(60).value()))["stage"] == "final":
                finals[verdict["id"]] = verdict["label"]
    assert finals == {"spam.test": "spam", "honest.test": "normal"}
