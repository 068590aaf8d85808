"""Each guide is followed as written, on the demo's made-up web and posts, and gives the result that it promises."""

import csv
import html
import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pyarrow.parquet as pq
from confluent_kafka.admin import NewTopic

from tests.ingest.test_feeds import sent
from tests.ingest.test_mastodon_feed import server, start  # noqa: F401
from tests.test_docs import ROOT, run_examples
from thresher.demo import posts, sites
from thresher.demo.server import proxy_for
from thresher.records.public import iso_time
from thresher.text.urls import host_of

BOTS = {f"deals{n}" for n in range(posts.BOTS)}
NEWCOMERS = {f"newcomer{n}" for n in range(posts.WAVE)}


def guide(name):
    return (ROOT / f"docs/guide-{name}.md").read_text()


def test_the_corpus_has_the_honest_sites_and_the_one_that_was_released():
    # A reader takes over a second between steps. Without that, `date` rounds down to before the crawl's last pages.
    steps = guide("corpus").replace("last=$(date", "sleep 1; last=$(date")
    with proxy_for(sites.web()) as proxy:
        shown = run_examples(steps, http_proxy=proxy, https_proxy=proxy, THRESHER_DELAY="0")
    urls = pq.read_table("corpus.parquet")["url"].to_pylist()
    assert set(map(host_of, urls)) == {*sites.HONEST_HOSTS, "coupon-heaven.test"}
    assert sum(host_of(url) in sites.HONEST_HOSTS for url in urls) > 150
    assert f"{len(urls)} English pages" in shown
    assert Path("changes.jsonl").read_text() == ""


def as_status(number, post):
    profile = f"https://social.example/@{post.user}"
    author = post.author or posts.Author()
    created = author.created and iso_time(author.created)
    return {
        "id": str(number),
        "created_at": iso_time(post.time),
        "url": f"{profile}/{number}",
        "content": f"<p>{html.escape(post.text)}</p>",
        "account": {"id": post.user, "acct": post.user, "url": profile, "created_at": created, "bot": author.bot},
    }


def test_the_block_list_has_the_spammers_but_the_one_who_appealed(server):  # noqa: F811
    latest = posts.posts(end=time.time())[-5000:]
    server.streams = [[sent("update", as_status(number, post)) for number, post in enumerate(latest, 1)]]
    shown = run_examples(guide("moderation"), THRESHER_MASTODON_URL=server.url, no_proxy="127.0.0.1")
    with Path("blocks.csv").open(encoding="utf-8-sig") as file:
        blocked = {row["Account address"].removesuffix("@social.example") for row in csv.DictReader(file)}
    assert blocked == BOTS - {"deals7"} | NEWCOMERS
    clean, raw = shown.split("Rising in posts")[1:]
    assert (posts.CAMPAIGN in clean, "aurora" in clean, posts.CAMPAIGN in raw) == (False, True, True)


def test_both_kafka_clients_keep_the_block_list_and_the_trends_reach_a_topic(kafka, admin, thresher):
    prefix = kafka.kafka_prefix
    text = guide("kafka").replace("127.0.0.1:9092", kafka.kafka)
    text = text.replace('"thresher.', f'"{prefix}.').replace('"rising"', f'"{prefix}.rising"')
    Path("posts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(posts.posts(end=time.time())))
    admin.create_topics([NewTopic(f"{prefix}.rising", 1)])[f"{prefix}.rising"].result()
    trends = [json.loads(line)["term"] for line in run_examples(text).splitlines() if line.startswith("{")]
    assert ("aurora" in trends, posts.CAMPAIGN in trends) == (True, False)

    with ExitStack() as stack:
        programs = []
        for code in re.findall(r"^```py\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            program = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
            programs.append(stack.enter_context(program))
            stack.callback(program.kill)
        confluent, kafka_python, _, trend_reader = programs
        assert trend_reader.stdout.readline() == ", ".join(trends) + "\n"

        lists = {confluent: set(), kafka_python: set()}
        read_until(lists, BOTS | NEWCOMERS)
        thresher("forget", "deals7")
        thresher("label", "deals8", "normal")
        thresher("process", "--drain")
        read_until(lists, BOTS - {"deals7", "deals8"} | NEWCOMERS)


def read_until(lists, users):
    """Apply the changes that each consumer prints to its list, until that holds just these users."""
    for consumer, blocked in lists.items():
        while blocked != {f"user:{id}" for id in users}:
            action, key = consumer.stdout.readline().split()
            (blocked.add if action == "block" else blocked.remove)(key)
