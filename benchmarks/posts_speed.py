"""Posts from a file to durable verdicts, all processes and start-up included, against a script that stores nothing.

python -m benchmarks.posts_speed [interleaved] [wide] [crowd]
"""

import json
import lzma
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

from benchmarks.common import DATA, THRESHER, report, run, scratch, yardstick


def timelines() -> list[list[dict]]:
    by_user = defaultdict(list)
    with lzma.open(DATA / "posts" / "pan19-en" / "posts.jsonl.xz") as lines:
        for post in map(json.loads, lines):
            by_user[post["user"]].append(post)
    return list(by_user.values())


def write(path: Path, posts: Iterable[dict]) -> int:
    with path.open("w") as file:
        return sum(bool(file.write(json.dumps(post, ensure_ascii=False) + "\n")) for post in posts)


def invented(users: int, posts: int) -> Iterable[dict]:
    """Real texts under new names. Each new user draws on one real timeline, and users post in random order."""
    real, owners = timelines(), list(range(users)) * (posts // users)
    chance = random.Random(0)
    chance.shuffle(owners)
    for number, user in enumerate(owners):
        yield {"id": str(number), "user": f"user{user}", "text": chance.choice(real[user % len(real)])["text"]}


def race(title: str, folder: Path, posts: Iterable[dict], rounds: int, target: str) -> None:
    file, data = folder / "posts.jsonl", folder / "data"
    count, rates = write(file, posts), []
    for _ in range(rounds):
        rates.append((count / run(*THRESHER, "ingest", file, "--data", data).cpu, yardstick("posts", file)))
        shutil.rmtree(data)
    ours, theirs = map(statistics.median, zip(*rates, strict=True))
    report(f"{title}: posts a CPU second, thresher and yardstick", f"{ours:,.0f}, {theirs:,.0f}")
    report(f"{title}: times as fast", statistics.median(ours / theirs for ours, theirs in rates), target)


def crowd(folder: Path, users: int) -> None:
    count, peak, done = write(folder / "posts.jsonl", invented(users, users)), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))

    threading.Thread(target=watch, daemon=True).start()
    cost = run(*THRESHER, "ingest", folder / "posts.jsonl", "--data", folder / "data")
    done.set()
    stored = sum(file.stat().st_size for file in (folder / "data").rglob("*") if file.is_file())
    report(f"{count:,} users: peak MB, all processes together", peak / 2**20, "< 1,000")
    report(f"{count:,} users: users a CPU second", count / cost.cpu)
    report(f"{count:,} users: bytes on disk a user", stored / count)


def main(parts: list[str]) -> None:
    with scratch() as folder:
        write(folder / "warm.jsonl", invented(10, 100))
        run(*THRESHER, "ingest", folder / "warm.jsonl", "--data", folder / "warm")  # so that the kernels are cached
        if "interleaved" in parts:
            posts = (post for turn in zip(*timelines(), strict=True) for post in turn)
            race("pan19-en, interleaved", folder, posts, 3, "≥ 4")
        if "wide" in parts:
            race("2,000,000 posts by 100,000 users", folder, invented(100_000, 2_000_000), 1, "≥ 2")
        if "crowd" in parts:
            crowd(folder, 5_000_000)


if __name__ == "__main__":
    main(sys.argv[1:] or ["interleaved", "wide", "crowd"])
