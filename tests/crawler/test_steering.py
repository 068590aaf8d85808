import json
import re
import signal
import subprocess

import httpx

from tests.made import publish, verdict
from tests.waiting import wait_for
from tests.web_server import html, site, words
from thresher.crawler.frontier import order
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log
from thresher.system import disk


def verdicts(thresher):
    return {row["id"]: row for row in thresher.json("verdicts")}


def test_a_spam_host_is_parked_early_and_a_label_releases_it(web, crawl, thresher):
    web.hosts |= {"spam.test": dict(spam_site(0, 60)), "honest.test": dict(honest_site(0, 30))}
    summary = crawl("http://spam.test/", "http://honest.test/", steer=True)
    found = verdicts(thresher)["spam.test"]
    assert (found["label"], found["stage"], found["evidence"]) == ("spam", "early", len(web.paths("spam.test")))
    assert found["evidence"] == 3
    assert (summary.parked_seeds, summary.progress.parked_hosts, len(web.paths("honest.test"))) == (
        ["spam.test"],
        1,
        30,
    )

    thresher("label", "http://spam.test/any/page", "normal")
    crawl(steer=True)
    assert sorted(web.paths("spam.test")) == sorted(web.hosts["spam.test"])


def test_without_steering_spam_is_judged_and_fetched(web, crawl, thresher):
    web.hosts["spam.test"] = dict(spam_site(1, 30))
    assert crawl("http://spam.test/").progress.pages == 30
    assert [(v["label"], v["stage"], v["evidence"]) for v in verdicts(thresher).values()] == [("spam", "final", 30)]


def test_a_long_crawl_samples_a_parked_host(web, crawl, monkeypatch):
    monkeypatch.setattr(order, "SAMPLE_SECONDS", 1)
    web.hosts |= {"spam.test": dict(spam_site(0, 60)), "slow.test": site(1)}
    crawl("http://spam.test/", steer=True)
    before = len(web.paths("spam.test"))
    crawl("http://slow.test/", steer=True, delay=1.2)
    assert 0 < len(web.paths("spam.test")) - before <= 5


def test_links_found_only_on_spam_wait_behind_all_others(web, crawl, thresher):
    web.hosts |= {"bad.test": site(1, "http://tainted.test/"), "*": site(4)}
    crawl("http://bad.test/", max_pages=1)
    thresher("label", "bad.test", "spam")
    crawl("http://good.test/", steer=True, delay=0.2)
    assert [hit.host for hit in web.hits if hit.path.startswith("/p")] == ["good.test"] * 3 + ["tainted.test"] * 3


def test_a_label_or_block_from_another_process_acts_on_the_running_crawl(web, thresher):
    web.hosts["*"] = site(5000, "http://www.domain.test/")
    running = thresher.start("crawl", "http://a.test/", "http://b.test/", "http://domain.test/", "--delay", "0.2")
    wait_for(lambda: all(len(web.paths(host)) > 1 for host in ("a.test", "b.test", "domain.test")))
    assert "another crawl is running" in thresher("crawl", status=1).stderr
    thresher("label", "a.test", "spam", "--note", "seen it")
    thresher("block", "b.test")
    thresher("label", "domain.test", "spam", "--domain")
    assert "Fetches saved" in running.communicate()[0]
    found = verdicts(thresher)
    assert found["a.test"]["reasons"] == ["labelled spam by a person: seen it"]
    assert (found["domain.test"]["stage"], found.get("b.test", {}).get("stage") != "manual") == ("manual", True)


def test_a_killed_crawl_loses_nothing_and_counts_nothing_twice(web, thresher):
    web.hosts["*"] = lambda host, path: html(
        words(host + path), *(f"/{path[1:]}{n}" for n in range(3) if len(path) < 5)
    )
    command = ["crawl", *(f"http://host{n}.test/" for n in range(3)), "--delay", "0.01", "--no-steer"]
    for hits, how in [(30, signal.SIGKILL), (90, signal.SIGINT), (150, signal.SIGKILL), (300, signal.SIGKILL)]:
        running = thresher.start(*command)
        wait_for(lambda hits=hits: len(web.hits) >= hits)
        running.send_signal(how)
        assert "Traceback" not in running.communicate()[1]
    thresher(*command)
    assert [(v["evidence"], v["stage"]) for v in verdicts(thresher).values()] == [(121, "final")] * 3
    assert len(thresher("export", "--include-spam").stdout.splitlines()) == 363


def test_a_preferred_kind_of_host_is_served_before_the_other_judged_ones(web, crawl, settings):
    web.hosts["*"] = site(4)
    with open_log(settings) as log:
        publish(log, verdict("shop.test", "normal", genre="product"), verdict("talk.test", "normal", genre="forum"))
    crawl("http://shop.test/", "http://talk.test/", steer=True, prefer=("Forum",), max_pages=4, delay=0.1)
    assert (len(web.paths("talk.test")), web.paths("shop.test")) == (4, [])


def test_at_the_floor_of_free_disk_the_crawl_waits_and_loses_nothing(web, crawl, caplog, monkeypatch):
    def has_room(settings):
        """None from the tenth request on, until the crawl has said so and has stood still for a while."""
        if "Paused until" in caplog.text:
            seen_while_paused.append(len(web.hits))
        return len(web.hits) < 10 or len(seen_while_paused) > 3

    seen_while_paused = []
    monkeypatch.setattr(disk, "has_room", has_room)
    web.hosts["a.test"] = site(30)
    assert crawl("http://a.test/").progress.pages == len(web.paths("a.test")) == 30
    assert seen_while_paused[3] <= 11


def test_a_crawl_a_live_ingest_labels_and_the_dashboard_share_one_directory(web, thresher):
    web.hosts["a.test"] = site(5000)
    crawling = thresher.start("crawl", "http://a.test/", "--delay", "0.2")
    feed = thresher.start("ingest", "-", stdin=subprocess.PIPE)
    url = re.search(r"http://\S+", wait_for(thresher.start("serve", "--port", "0").stderr.readline))[0]
    for record in ({"id": "1", "user": "al", "text": "hello"}, {"url": "http://b.test/", "text": "hello"}):
        print(json.dumps(record), file=feed.stdin, flush=True)
    wait_for(lambda: len(web.paths("a.test")) > 1)
    thresher("label", "user:al", "spam")
    thresher("label", "a.test", "spam")
    assert (crawling.wait(), feed.communicate()[1].count("Traceback"), feed.returncode) == (0, 0, 0)
    shown = httpx.get(url.rstrip("/") + "/api/verdicts", trust_env=False).text
    assert all(f'"{id}"' in shown for id in ("a.test", "b.test", "al"))
