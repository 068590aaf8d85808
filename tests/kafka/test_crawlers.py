"""Several crawlers share one crawl."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.brokers import unavailable
from tests.waiting import wait_for
from tests.web_server import site
from thresher.log import read_all
from thresher.records.topics import URLS
from thresher.text.urls import host_of
from thresher.view import latest

COMPOSE_FILE = Path(__file__).parents[2] / "docker" / "compose.yaml"
HOSTS = [f"site{n}.test" for n in range(9)]


def plant(web, pages):
    """Each host is known only from the one before it, so links have to pass between crawlers."""
    web.hosts = {host: site(pages, *(f"http://{to}/" for to in HOSTS[n + 1 : n + 3])) for n, host in enumerate(HOSTS)}
    return {"/", *(f"/p{n}" for n in range(1, pages))}


def judged(thresher):
    return {row["id"]: row["evidence"] for row in thresher.json("verdicts") if row["stage"] == "final"}


def test_two_crawlers_with_one_killed_midway_fetch_every_page_and_keep_every_delay(web, settings, thresher, tmp_path):
    def crawler(name):
        options = ["--delay", delay, "--no-steer", "--contact", name, "--data", tmp_path / name]
        return thresher.start("crawl", f"http://{HOSTS[0]}/", *options)

    def pages_of(name):
        return sum(name in hit.agent and hit.path.startswith("/p") for hit in web.hits)

    paths = plant(web, 30)
    delay = 0.4
    thresher.start("process", "--only", "hosts")
    doomed = crawler("doomed")
    survivor = crawler("survivor")
    wait_for(lambda: min(pages_of("doomed"), pages_of("survivor")) >= 12)
    doomed.kill()
    assert survivor.wait() == 0, survivor.stderr.read()
    for host in HOSTS:
        assert set(web.paths(host)) == paths
        assert min(web.gaps(host)) >= delay
    assert any(len({hit.agent for hit in web.hits if hit.host == host}) == 2 for host in HOSTS)
    wait_for(lambda: judged(thresher) == dict.fromkeys(HOSTS, len(paths)))


@pytest.fixture
def services(tmp_path):
    """As Docker Compose itself reads the file. That needs no engine."""
    commands = [command for command in (["docker-compose"], ["docker", "compose"]) if shutil.which(command[0])]
    working = [each for each in commands if not subprocess.run([*each, "version"], capture_output=True).returncode]
    if not working:
        unavailable("Docker Compose is not installed")
    (seeds := tmp_path / "seeds.txt").write_text(f"http://{HOSTS[0]}/\n")
    command = [*working[0], "--file", COMPOSE_FILE, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"SEEDS": str(seeds)}))["services"]


def test_the_commands_of_the_compose_file_crawl_and_judge(services, web, settings, thresher, tmp_path):
    def start(name, replica):
        mounts = {volume["target"]: volume["source"] for volume in services[name].get("volumes", [])}
        here = {"THRESHER_KAFKA": settings.kafka, "THRESHER_DATA": str(tmp_path / f"{name}{replica}")}
        command = [mounts.get(word, word) for word in services[name]["command"]]
        return thresher.start(*command, env=services[name]["environment"] | here)

    paths = plant(web, 3)
    address = services["worker"]["environment"]["THRESHER_KAFKA"]
    assert f"://{address}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    crawlers, workers = (
        [start(name, n) for n in range(services[name]["deploy"]["replicas"])] for name in ("crawler", "worker")
    )
    assert [crawler.wait() for crawler in crawlers] == [0, 0]
    wait_for(lambda: judged(thresher) == dict.fromkeys(HOSTS, len(paths)))
    assert [worker.poll() for worker in workers] == [None, None]


def test_the_urls_of_a_forgotten_host_are_erased_and_its_pages_are_not_exported(web, log, thresher):
    web.hosts["*"] = site(3)
    thresher.start("process", "--only", "hosts")
    thresher("crawl", "http://a.test/", "http://www.a.test/", "--delay", 0, "--no-steer")
    thresher("forget", "a.test")
    kept = [key.decode() for key, value in latest(list(read_all(log, URLS))).items() if value]
    assert {host_of(key.split()[1]) for key in kept if "://" in key} == {"www.a.test"}
    assert {host_of(row["url"]) for row in thresher.json("export", "--include-spam")} == {"www.a.test"}
