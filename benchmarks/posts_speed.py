"""Posts to durable verdicts, all processes and start-up included, against a script that stores nothing.

python -m benchmarks.posts_speed [timed] [jetstream] [timelines] [crowd]
"""

import json
import random
import shutil
import statistics
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.common import THRESHER, report, run, scratch, serving, yardstick
from benchmarks.traffic import jetstream, read_posts, timed_posts, write
from thresher.ingest.formats.bluesky import FOLLOW

ROUNDS = 3


def timelines() -> list[list[dict]]:
    by_user = defaultdict(list)
    for post in read_posts("pan19-en"):
        by_user[post["user"]].append(post)
    return list(by_user.values())


def invented(users: int) -> Iterable[dict]:
    """One real text for each new name."""
    texts = [post["text"] for post in read_posts("pan19-en")]
    chance = random.Random(0)
    return ({"id": str(number), "user": f"user{number}", "text": chance.choice(texts)} for number in range(users))


def ingest(folder: Path, *arguments: object) -> tuple[float, int]:
    """CPU seconds, and bytes on the disk."""
    data = folder / "data"
    cost = run(*THRESHER, "ingest", *arguments, "--data", data)
    stored = sum(file.stat().st_size for file in data.rglob("*") if file.is_file())
    shutil.rmtree(data)
    return cost.cpu, stored


def race(title: str, folder: Path, posts: Iterable[dict]) -> None:
    file = folder / "posts.jsonl"
    count = write(file, posts)
    ours = []
    theirs = []
    for _ in range(ROUNDS):
        seconds, stored = ingest(folder, file)
        ours.append(count / seconds)
        theirs.append(yardstick("posts", file))
    report(f"{title}: posts a CPU second", statistics.median(ours))
    report(f"{title}: the same for the yardstick", statistics.median(theirs))
    report(f"{title}: times as fast", statistics.median(a / b for a, b in zip(ours, theirs, strict=True)), "≥ 2")
    report(f"{title}: bytes on disk a post", stored / count, "≤ 400")


def mix(folder: Path) -> None:
    """Live, the server sends the events as fast as they are taken. Its own time is not counted."""
    posts = folder / "posts.jsonl"
    post_count = write(posts, timed_posts())
    events = folder / "events.jsonl"
    event_count = write(events, jetstream(100_000, users=43_000))
    with events.open() as lines:
        commits = (json.loads(line)["commit"] for line in lines)
        last = sum(commit["operation"] == "create" and commit["collection"] != FOLLOW for commit in commits)
    post_rates = []
    rates = defaultdict(list)
    with serving("-m", "benchmarks.traffic", events) as server:
        sources = {"from a file": [events], "live": ["bluesky", "--url", server["http_proxy"], "--max-posts", last]}
        for _ in range(ROUNDS):
            post_rates.append(post_count / ingest(folder, posts)[0])
            for name, arguments in sources.items():
                rates[name].append(event_count / ingest(folder, *arguments)[0])
    for name, own in rates.items():
        slower = statistics.median(a / b for a, b in zip(post_rates, own, strict=True))
        report(f"Jetstream {name}: events a CPU second", statistics.median(own))
        report(f"Jetstream {name}: an event's cost, in timed posts", slower, "≤ 2")


def crowd(folder: Path, users: int) -> None:
    count = write(folder / "posts.jsonl", invented(users))
    peak = 0
    done = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))

    threading.Thread(target=watch, daemon=True).start()
    seconds, stored = ingest(folder, folder / "posts.jsonl")
    done.set()
    report(f"{count:,} users: peak MB, all processes together", peak / 2**20, "< 1,000")
    report(f"{count:,} users: users a CPU second", count / seconds)
    report(f"{count:,} users: bytes on disk a user", stored / count)


def main(parts: list[str]) -> None:
    with scratch() as folder:
        write(folder / "warm.jsonl", jetstream(20_000, users=5000))
        ingest(folder, folder / "warm.jsonl")  # so that the kernels are cached
        if "timed" in parts:
            race("honeypot and fake-followers", folder, timed_posts())
        if "jetstream" in parts:
            mix(folder)
        if "timelines" in parts:
            race("pan19-en, interleaved", folder, (post for turn in zip(*timelines(), strict=True) for post in turn))
        if "crowd" in parts:
            crowd(folder, 1_000_000)


if __name__ == "__main__":
    main(sys.argv[1:] or ["timed", "jetstream", "timelines", "crowd"])
