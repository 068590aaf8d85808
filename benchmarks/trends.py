"""Real events in a steady background, a campaign of bots, and what trends cost the posts path.

python -m benchmarks.trends [events] [campaign] [speed]
"""

import csv
import random
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.common import DATA, THRESHER, report, rows, run, scratch, yardstick
from benchmarks.trend_data import BATCH, background, batches, count_trends, in_time_order, read_posts
from benchmarks.trend_exact import Exact, agreement
from thresher.analysis.trends import rising
from thresher.analysis.trends.query import parse, terms_in
from thresher.records.public import Post, iso_time
from thresher.settings import Settings
from thresher.text.durations import DAY, HOUR
from thresher.text.times import parse_time
from thresher.view import View, open_view

KEY_TERMS = {
    "boston": ("boston", "marathon", "explosion", "explosions", "bombs", "#bostonmarathon", "#prayforboston"),
    "west-texas": ("texas", "waco", "fertilizer", "explosion", "#westtx", "#prayfortexas"),
    "sandy": ("hurricane", "sandy", "#sandy", "#hurricanesandy", "#frankenstorm"),
}
ONSETS = {"boston": "2013-04-15T18:49", "west-texas": "2013-04-18T00:50", "sandy": "2012-10-28T00:00"}
BACKGROUND_AN_HOUR = 2000
BACKGROUND_DAYS = 4
QUIET_HOURS = 12
MINUTE = 60
START = 1_700_000_000
LATER_POSTS = 2_000_000


def words(text: str) -> set[str]:
    return set(re.findall(r"#?\w+", text.lower()))


def surge(event: Sequence[Post], keys: set[str], onset: float) -> int:
    """When a quarter of an hour after the onset first holds five posts with a key term."""
    times = [post.time for post in event if post.time and post.time >= onset and keys & words(post.text)]
    return next(int(fifth) + 1 for first, fifth in zip(times, times[4:], strict=False) if fifth - first < 15 * MINUTE)


def delay(found: Callable[[int], bool], since: int) -> str:
    return next((f"{minutes} min" for minutes in range(61) if found(since + minutes * MINUTE)), "over an hour")


def with_keys(view: View, keys: set[str], at: int) -> list[bool]:
    """Whether each of the top 10 holds a key term."""
    return [bool(keys & words(trend.term)) for trend in rising(view, at=at).trends]


def follow_event(name: str, view: View, exact: Exact, start: int) -> None:
    keys = set(KEY_TERMS[name])
    hashes = {digest for key in keys for digest in terms_in(parse(key))}
    report(f"{name}: surge", iso_time(start))

    def theirs(at: int) -> list[bool]:
        return [term in hashes for term in exact.mastodon(at)[:10]]

    onset = int(parse_time(ONSETS[name]))
    hours = range(onset, onset - QUIET_HOURS * HOUR, -HOUR) if name != "sandy" else ()
    for who, listed, target in (
        ("thresher", partial(with_keys, view, keys), "<= 15 min"),
        ("Mastodon's formula", theirs, ""),
    ):
        report(f"  {who}: a key term is in the top 10 after", delay(lambda at, f=listed: any(f(at)), start), target)
        if before := [listed(at) for at in hours]:
            shown = f"{sum(map(any, before))}, {sum(map(bool, before))}"
            report(f"  {who}: of {QUIET_HOURS} hours before, with a key term, with any", shown)


def later_posts(start: float) -> Iterator[list[Post]]:
    """Enough to fill the budget of trend state three times over, in two days."""
    texts = [post.text for post in read_posts("pan19-en/posts")]
    for first in range(0, LATER_POSTS, BATCH):
        numbers = range(first, first + BATCH)
        yield [
            Post(str(n), f"u{n % 99_991}", texts[n * 7919 % len(texts)], start + n * 2 * DAY / LATER_POSTS)
            for n in numbers
        ]


def events() -> None:
    """The background starts a day before each set. Agreement is measured in the twelve hours after the surge."""
    whole, thinned = [], []
    for name, keys in KEY_TERMS.items():
        event = read_posts(f"crisislex/{name}")
        start = surge(event, set(keys), parse_time(ONSETS[name]))
        first = (event[0].time or 0) - DAY
        end = first + BACKGROUND_DAYS * DAY
        posts = in_time_order(event, background(first, end, BACKGROUND_AN_HOUR * BACKGROUND_DAYS * 24))
        posts = [post for post in posts if (post.time or 0) <= end]
        exact = Exact(posts)
        truths = {at: exact.scores(at) for at in range(start + HOUR, start + 13 * HOUR, HOUR)}
        with scratch() as folder:
            count_trends(settings := Settings(data=folder), batches(posts))
            with open_view(settings) as view:
                follow_event(name, view, exact, start)
                whole += [agreement(view, scores, at) for at, scores in truths.items()]
                count_trends(settings, later_posts(end))
                thinned += [agreement(view, scores, at) for at, scores in truths.items()]
                found = delay(lambda at, keys=set(keys): any(with_keys(view, keys, at)), start)
                report("  thresher, once these hours are thinned: a key term after", found)
    report("top 20 that agree with exact counting", "{} of {}".format(*map(sum, zip(*whole, strict=True))), ">= 95%")
    report("  once these hours are thinned", "{} of {}".format(*map(sum, zip(*thinned, strict=True))))


def write(path: Path, posts: Sequence[Post]) -> Path:
    path.write_bytes(msgspec.json.Encoder().encode_lines(posts))
    return path


def campaign() -> None:
    """Bots of pan19-en's dev split push a hashtag. Their other posts come only afterwards."""
    rng = random.Random(0)
    labels = csv.DictReader((DATA / "posts/pan19-en/labels.csv").read_text().splitlines())
    bots = set(rng.sample([row["id"] for row in labels if (row["label"], row["split"]) == ("spam", "dev")], 150))
    own = [post for post in read_posts("pan19-en/posts") if post.user in bots]
    texts = {post.user: post.text for post in own}
    pushed = [Post("push", bot, f"{texts[bot]} #MegaDeal", START - rng.uniform(0, HOUR / 2)) for bot in sorted(bots)]
    others = [post for post in background(START - DAY, START, 50_000) if post.user not in bots]
    with scratch() as folder:
        data = ("--data", folder / "data")

        def rank(*options: str) -> str:
            found = rows("trends", "--at", START, *options, *data)
            ranks = (
                f"{at} ({row['authors']} authors)" for at, row in enumerate(found, 1) if row["term"] == "#MegaDeal"
            )
            return next(ranks, "absent")

        run(*THRESHER, "ingest", write(folder / "first.jsonl", in_time_order(others, pushed)), *data)
        report("campaign: rank before the bots are judged", rank())
        run(*THRESHER, "ingest", write(folder / "then.jsonl", own), *data)
        report("  rank with --include-spam, once the model has seen their posts", rank("--include-spam"), "1")
        report("  rank by default", rank(), "absent")
        caught = bots & {row["id"] for row in rows("verdicts", "--label", "spam", *data)}
        report("  bots that the model judged spam", f"{len(caught)} of {len(bots)}")
        (folder / "bots.csv").write_text("id,label\n" + "".join(f"{bot},normal\n" for bot in bots))
        run(*THRESHER, "label", "--file", folder / "bots.csv", *data)
        report("  rank by default, once all are labelled normal", rank(), "1")


def speed() -> None:
    """All of pan19-en over two days, start-up included."""
    posts = in_time_order(background(START - 2 * DAY, START, len(read_posts("pan19-en/posts"))))
    with scratch() as folder:
        file = write(folder / "posts.jsonl", posts)
        run(*THRESHER, "ingest", write(folder / "few.jsonl", posts[:5000]), "--data", folder / "compiled")
        peer = yardstick("posts", file)
        on, off = (
            run(*THRESHER, "ingest", file, "--data", folder / flag, env={"THRESHER_TRENDS": flag}).cpu / len(posts)
            for flag in ("true", "false")
        )
    report("posts a CPU second with trends on, over the yardstick's", 1 / on / peer, ">= 3")
    report("CPU µs a post: trends on, trends off, yardstick", f"{1e6 * on:.1f}, {1e6 * off:.1f}, {1e6 / peer:.1f}")


if __name__ == "__main__":
    for part in (events, campaign, speed):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
