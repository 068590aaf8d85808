"""Campaigns: generated waves on a live feed, what they add on real sets, their cost, and datasketch beside them.

python -m benchmarks.campaigns [waves] [held-out] [fake-followers] [honeypot] [pan19-en] [crisislex]
    [cost] [datasketch]

`waves` takes six minutes, and `held-out` two. `datasketch` needs that package.
"""

import csv
import itertools
import json
import lzma
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from os import environ
from unittest.mock import patch

import msgspec
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.campaign_waves import HELD_OUT, TUNING, Wave, posts_of
from benchmarks.common import DATA, THRESHER, report, scratch
from thresher.records.campaigns import Campaign
from thresher.records.public import Post, iso_time
from thresher.records.topics import VERDICTS
from thresher.records.verdicts import Verdict
from thresher.settings import Settings
from thresher.state.recent_posts import RecentPosts
from thresher.state.store import Store
from thresher.state.users.post_runs import PostRun
from thresher.stream.campaigns.sketching import sketch
from thresher.stream.jobs import USERS
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.worker import work
from thresher.stream.users import UserProcessor
from thresher.view import open_view
from thresher.view.campaigns import largest
from thresher.view.verdicts import current, decode_verdict

WAVE_SECONDS = 30
LEAD_SECONDS = 15  # of real posts before the waves, and after them
REAL_POSTS_A_SECOND = 100
DEADLINE = 10
_ROUNDS = 3  # for the tuning waves, which are too many for one feed


def read(*names: str) -> list[Post]:
    """Of shared sets, in order of time."""
    files = [file for name in names for file in sorted((DATA / "posts" / name).glob("*.jsonl.xz"))]
    lines = (line for file in files for line in lzma.decompress(file.read_bytes()).splitlines())
    posts = [msgspec.json.decode(line, type=Post) for line in lines]
    return sorted(posts, key=lambda post: post.time or 0)


def labels_of(name: str) -> dict[str, bool]:
    with (DATA / "posts" / name / "labels.csv").open() as file:
        return {row["id"]: row["label"] == "spam" for row in csv.DictReader(file)}


def as_x_event(post: Post, start: float) -> bytes:
    """Its times are counted from `start`."""
    user: dict[str, object] = {"id": post.user}
    if author := post.author:
        counts = {"followers_count": author.followers, "following_count": author.following, "tweet_count": author.posts}
        user |= {"created_at": iso_time(start + author.created), "public_metrics": counts}
    tweet = {"id": post.id, "text": post.text, "author_id": post.user, "created_at": iso_time(start + post.time)}
    return json.dumps({"data": tweet, "includes": {"users": [user]}}).encode() + b"\r\n"


def follow_live(posts: Sequence[Post]) -> tuple[dict[str, float], dict[str, str]]:
    """Send each post at its time. Give how long after their first post users became spam, and their last labels."""
    sent: dict[str, float] = {}

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            start = time.time()
            for post in posts:
                time.sleep(max(start + post.time - time.time(), 0))
                sent.setdefault(post.user, time.time())
                self.wfile.write(as_x_event(post, start))

        def log_message(self, *_: object) -> None:
            pass

    with scratch() as data, HTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        options = ["--url", f"http://127.0.0.1:{server.server_port}", "--max-posts", str(len(posts)), "--data", data]
        env = environ | {"X_BEARER_TOKEN": "made-up"}
        delays: dict[str, float] = {}
        with (
            open_view(Settings(data=data), create=True) as view,
            closing(view.log.reader(VERDICTS, {})) as reader,
            subprocess.Popen([*THRESHER, "ingest", "x", *options], env=env, stderr=subprocess.DEVNULL) as ingest,
        ):
            while ingest.poll() is None:
                values = [record.value for batch in reader.poll(0.1) for record in batch.records]
                for verdict in map(decode_verdict, values):
                    if verdict.label == "spam":
                        delays.setdefault(verdict.id, time.time() - sent[verdict.id])
            return delays, {verdict.id: verdict.label for verdict in current(view)}


def live_waves(waves: list[Wave]) -> None:
    """All at once, among the posts of x2024's people."""
    is_bot = labels_of("x2024")
    real = [post for post in read("x2024") if not is_bot[post.user]]
    real = real[: REAL_POSTS_A_SECOND * (WAVE_SECONDS + 2 * LEAD_SECONDS)]
    real = [Post(post.id, post.user, post.text, number / REAL_POSTS_A_SECOND) for number, post in enumerate(real)]
    for with_author in (False, True):
        print(f"\n{'With' if with_author else 'Without'} author")
        made = {wave.name: posts_of(wave, LEAD_SECONDS, WAVE_SECONDS, with_author=with_author) for wave in waves}
        delays, labels = follow_live(sorted(itertools.chain(real, *made.values()), key=lambda post: post.time))
        for wave in waves:
            users = list(dict.fromkeys(post.user for post in made[wave.name]))
            if wave.is_spam:
                caught = [delays.get(user, np.inf) <= DEADLINE and labels[user] == "spam" for user in users]
                shares = f"{np.mean(caught[:30]):.0%}, {np.mean(caught):.0%}"
                report(f"{wave.name}: first 30, and all, within {DEADLINE} s", shares, "≥ 80%, ≥ 90%")
            else:
                at_the_end = np.mean([labels.get(user) == "spam" for user in users])
                ever = np.mean([user in delays for user in users])
                report(f"{wave.name}: spam at the end, and ever", f"{at_the_end:.1%}, {ever:.1%}", "≤ 2%")
        people = {post.user for post in real}
        report("real people ever called spam", f"{len(people & delays.keys())} of {len(people)}")
        report("median seconds from an account's first post to spam", float(np.median(list(delays.values()))))


def process(posts: Sequence[Post], *, with_campaigns: bool) -> tuple[float, dict[str, Verdict], list[Campaign]]:
    """The processors' CPU seconds for the posts of a file, the verdicts, and the campaigns."""
    with scratch() as data, open_view(Settings(data=data), create=True) as view, ExitStack() as stack:
        if not with_campaigns:
            stack.enter_context(patch.object(UserProcessor, "sight", lambda *_: None))
        adopt(view.log, view.settings, "user")
        view.log.write([*route(posts, 1), *close_messages("user", list({post.user: None for post in posts}), 1)])
        start = time.process_time()
        work(view.log, view.settings, [USERS], until=lambda: True)
        return time.process_time() - start, {verdict.id: verdict for verdict in current(view)}, list(largest(view))


def labelled_set(name: str) -> None:
    posts = read(name)
    labels = labels_of(name)
    is_spam = np.array(list(labels.values()))
    for with_campaigns in (False, True):
        _, verdicts, campaigns = process(posts, with_campaigns=with_campaigns)
        called = np.array([verdicts[user].label == "spam" for user in labels])
        auc = roc_auc_score(is_spam, [verdicts[user].score for user in labels])
        figures = f"{auc:.3f}, {called[is_spam].mean():.1%}, {called[~is_spam].mean():.2%}"
        report(f"{name} {'with' if with_campaigns else 'without'} campaigns: AUC, found, false alarms", figures)
    report(f"{name}: campaigns", str(dict(Counter(campaign.label for campaign in campaigns))))


def crisislex() -> None:
    *_, campaigns = process(read("crisislex"), with_campaigns=True)
    report("crisislex: campaigns", str(dict(Counter(each.label for each in campaigns))), "no news among the spam")
    for campaign in campaigns:
        if campaign.label == "spam":
            print(f"  {campaign.accounts} accounts: {campaign.example}")


def cost() -> None:
    posts = read("honeypot", "fake-followers")
    process(posts[:5000], with_campaigns=True)  # so that loading the kernels counts for neither
    rounds = [[process(posts, with_campaigns=each)[0] for each in (False, True)] for _ in range(2)]
    without, with_campaigns = np.min(rounds, axis=0) / len(posts) * 1e6
    report("the processors' CPU µs a post, without and with campaigns", f"{without:.1f}, {with_campaigns:.1f}")


def against_datasketch() -> None:
    """Both find the posts whose text an earlier one had, with 8 bands of 3. Ours also tokenises and indexes links."""
    from datasketch import MinHash, MinHashLSH

    posts = read("fake-followers")[:20_000]

    def theirs() -> None:
        index = MinHashLSH(num_perm=24, params=(8, 3))
        pairs = (map(" ".join, itertools.pairwise(post.text.lower().split())) for post in posts)
        for number, minhash in enumerate(
            MinHash.generator((list(map(str.encode, each)) for each in pairs), num_perm=24)
        ):
            index.query(minhash)
            index.insert(number, minhash)

    def ours() -> None:
        with scratch() as folder:
            recent = RecentPosts(Store(folder / "state"))
            for pack in sketch(PostRun.of(posts, [None] * len(posts)), np.ones(len(posts), int)).packs:
                recent.add(pack, msgspec.msgpack.encode(pack))

    ours()
    for name, find in (("datasketch", theirs), ("thresher", ours)):
        start = time.process_time()
        find()
        report(f"{name}: CPU µs a post to sketch, look up and index", (time.process_time() - start) / len(posts) * 1e6)


PARTS = {
    "waves": lambda: [live_waves(TUNING[start::_ROUNDS]) for start in range(_ROUNDS)],
    "held-out": lambda: live_waves(HELD_OUT),
    "fake-followers": lambda: labelled_set("fake-followers"),
    "honeypot": lambda: labelled_set("honeypot"),
    "pan19-en": lambda: labelled_set("pan19-en"),
    "crisislex": crisislex,
    "cost": cost,
    "datasketch": against_datasketch,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
