"""The add-on, in a project made by `scrapy startproject`."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from tests.made import publish, verdict
from tests.web_server import TDMREP, Answer, html, site, words
from thresher.crawler.addon.verdicts import verdict_for
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log
from thresher.records.verdicts import Section
from thresher.settings import Settings

SPIDERS = """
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


class OwnScheduler(Scheduler):
    pass


class Stamp:
    def process_item(self, item):
        return item | {"stamped": True}
"""
SETTINGS = """
ADDONS = {"thresher.crawler.addon.Addon": 0}
ITEM_PIPELINES = {"shop.spiders.ours.Stamp": 1}
DOWNLOAD_DELAY = 0
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""


@pytest.fixture
def scrapy(web, tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "scrapy", *arguments], capture_output=True, text=True, check=True)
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


def test_spam_goes_last_and_is_still_fetched(scrapy, web, thresher):
    items, _ = scrapy("links")
    hosts = [hit.host for hit in web.hits]
    assert (len(web.paths("spam.test")), len(web.paths("honest.test"))) == (60, 40)
    assert set(hosts[-35:]) == {"spam.test"}
    assert (items[0]["label"], items[-1]["label"], items[-1]["stamped"]) == (None, "spam", True)
    assert stages(thresher) == {"spam.test": ("spam", "final"), "honest.test": ("normal", "final")}


def test_parked_requests_stay_in_the_job_directory_until_a_label_releases_them(scrapy, web, thresher):
    scrapy("links", THRESHER_PARK=True, JOBDIR="job")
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
    web.hosts["reserved.test"] = web.hosts["*"] | {TDMREP: '[{"location": "/", "tdm-reservation": 1}]'}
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
