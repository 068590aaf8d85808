"""Streams of posts for the trend benchmarks, and the trend counter run alone, without the rest of the processor."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import msgspec

from benchmarks.common import DATA
from benchmarks.files import read_json_lines
from thresher.log import open_log
from thresher.records.public import Post
from thresher.records.topics import VERDICTS, Message
from thresher.records.verdicts import SCHEMA, Verdict, key_of
from thresher.settings import Settings
from thresher.state.store import Store
from thresher.text.terms import tokenise
from thresher.trending.counter import TrendCounter
from thresher.view import open_view
from thresher.view.trends import TRENDS_TABLE

BATCH = 20_000


@cache
def read_posts(name: str) -> list[Post]:
    rows = read_json_lines(DATA / "posts" / f"{name}.jsonl.xz")
    return [Post(row["id"], row["user"], row["text"], row.get("time")) for row in rows]


def background(start: float, end: float, count: int, seed: int = 0) -> list[Post]:
    """Posts of pan19-en, which have no times, at random times."""
    rng = random.Random(seed)
    posts = rng.sample(read_posts("pan19-en/posts"), count)
    return [Post(post.id, post.user, post.text, rng.uniform(start, end)) for post in posts]


def in_time_order(*parts: Iterable[Post]) -> list[Post]:
    return sorted((post for part in parts for post in part), key=lambda post: post.time or 0)


def batches(posts: Sequence[Post]) -> Iterator[Sequence[Post]]:
    return (posts[at : at + BATCH] for at in range(0, len(posts), BATCH))


def count_trends(settings: Settings, batches: Iterable[Sequence[Post]], posts_a_second: int = 140_000) -> float:
    """Count, publish, store and view as a worker would at the given pace. Gives the CPU seconds that this took."""
    spent = 0.0
    now = stored = 0.0  # in simulated time
    with open_view(settings, create=True) as view:
        store = Store(settings.data / "state" / "trends")
        counter = TrendCounter(store, settings, "user", 0, 1)

        def pass_on(*, quiet: bool) -> None:
            nonlocal stored
            if messages := counter.release(now, quiet=quiet):
                view.log.write(messages)
                view.catch_up(TRENDS_TABLE)
            if quiet or now - stored > settings.checkpoint_seconds:
                counter.flush()
                store.checkpoint(store.offset + 1)
                stored = now

        for batch in batches:
            terms = tokenise([post.text for post in batch])  # the processor has these already
            now += len(batch) / posts_a_second
            start = time.process_time()
            counter.add_posts(batch, terms)
            pass_on(quiet=False)
            spent += time.process_time() - start
        start = time.process_time()
        pass_on(quiet=True)
        store.close()
        return spent + time.process_time() - start


def judge_spam(settings: Settings, users: Iterable[str]) -> None:
    verdicts = [Verdict(SCHEMA, "user", user, "spam", 1, "manual", 0, [], "", 1, "") for user in users]
    with open_log(settings) as log:
        log.write([Message(VERDICTS, msgspec.json.encode(each), key_of("user", each.id)) for each in verdicts])
