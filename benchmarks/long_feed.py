"""Ninety days of a live feed under one worker, on a simulated clock: disk and memory, erasure, and restoring a backup.

python -m benchmarks.long_feed [POSTS_A_DAY]

The feed is generated. Users come and go, follow each other, and delete posts and accounts; some records are malformed.
"""

import random
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import apsw

from benchmarks.common import report, scratch
from tests.posting import bot, person
from tests.searching import in_the_files
from thresher.log import open_log
from thresher.records.control import Forget
from thresher.records.posts import Sweep
from thresher.records.public import Delete, Follow, Post
from thresher.records.reports import Reject
from thresher.records.topics import POSTS, Message
from thresher.settings import Settings
from thresher.stream.jobs import JOBS
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, route, to_every_partition
from thresher.stream.runtime.maintenance import Maintenance
from thresher.stream.runtime.runner import Runner
from thresher.view import open_view
from thresher.view.verdicts import current

DAY = 86_400
STEPS_A_DAY = 4
ACTIVE_DAYS = 5  # a user posts for so long, and then never again
START = 1_900_000_000
_MARK = re.compile(rb"(?:user|post|text|junk)[0-9a-f]{8}z")


def _mark(kind: str, *numbers: int) -> str:
    """Hashed, or the pieces of two marks that compression has laid side by side might read as a third."""
    return f"{kind}{zlib.crc32(repr((kind, numbers)).encode()):08x}z"


class Step(NamedTuple):
    records: list
    closed_accounts: list[str]


class Feed:
    """Every id and every text holds a mark of its own, so that a search can find it."""

    def __init__(self, days: int, posts_a_day: int) -> None:
        self.steps: list[Step] = []
        self.due: dict[str, float] = {}  # for each mark, the day on which it is erased or expires
        self._chance = random.Random(0)
        self._posts_a_step = posts_a_day // STEPS_A_DAY
        self._users_a_day = posts_a_day // 5
        self._recent: list[Post] = []
        self._closed: set[str] = set()
        for number in range(days * STEPS_A_DAY):
            self.steps.append(self._step(number))

    def _step(self, number: int) -> Step:
        day = number / STEPS_A_DAY
        posts = [self._post(number, at) for at in range(self._posts_a_step)]
        follows = [Follow(self._user(day), self._user(day)) for _ in range(len(posts) // 10)]
        self._recent = [*self._recent[-10 * len(posts) :], *posts]
        deleted = [self._recent.pop(self._chance.randrange(len(self._recent))) for _ in range(len(posts) // 20 + 1)]
        deletes = [Delete(post.user, post.id) for post in deleted if post.user not in self._closed]
        for delete in deletes:
            self._erase(day, delete.deletes, delete.deletes.replace("post", "text"))
        junk = _mark("junk", number)
        closed = self._user(day)
        self._closed.add(closed)
        self._erase(day, junk, closed)
        return Step([*posts, *follows, *deletes, Reject("Bluesky", "malformed", junk.encode())], [closed])

    def _post(self, number: int, at: int) -> Post:
        day = number / STEPS_A_DAY
        user = self._user(day)
        (like,) = (bot if user.endswith("7z") else person)(user, 1, number * self._posts_a_step + at)
        id = _mark("post", number, at)
        word = id.replace("post", "text")
        self._erase(day + Settings().post_retention_days, id, word)
        return Post(id, user, f"{word} {like.text}", START + day * DAY - at)

    def _user(self, day: float) -> str:
        while True:
            joined = max(int(day) - self._chance.randrange(ACTIVE_DAYS), 0)
            user = _mark("user", joined, self._chance.randrange(self._users_a_day))
            if user not in self._closed:
                self.due[user] = day + Settings().user_expiry_days
                return user

    def _erase(self, day: float, *marks: str) -> None:
        for mark in marks:
            self.due[mark] = min(day, self.due.get(mark, day))

    def overdue(self, data: Path, day: float) -> list[str]:
        """The marks that the files hold more than a day after they were erased or expired."""
        found = {mark.decode() for mark in _MARK.findall(in_the_files(data))}
        return sorted(mark for mark in found if self.due.get(mark, day) < day - 1)


@contextmanager
def simulated_clock() -> Iterator[Callable[[float], None]]:
    """Gives a function that sets the day."""
    real = time.monotonic
    seconds = 0.0

    def move(day: float) -> None:
        nonlocal seconds
        seconds = day * DAY

    with patch("time.time", lambda: START + seconds), patch("time.monotonic", lambda: real() + seconds):
        yield move


def follow(feed: Feed, settings: Settings, first_day: int = 0, each_day: Callable = lambda day: None) -> list:
    """Run one worker through the feed, and give its last verdicts."""
    with simulated_clock() as move, open_log(settings) as log:
        move(first_day)
        adopt(log, settings, "user")
        with ExitStack() as stack:
            runners = [stack.enter_context(closing(Runner(log, settings, job))) for job in JOBS.values()]
            maintenance = stack.enter_context(closing(Maintenance(log, settings, runners)))
            for number in range(first_day * STEPS_A_DAY, len(feed.steps)):
                if number % STEPS_A_DAY == 0:
                    each_day(number // STEPS_A_DAY)
                _until_idle(runners)
                move((number + 0.01) / STEPS_A_DAY)
                maintenance.step(busy=False)
                maintenance.wait_for_compaction()
                _until_idle(runners)
                log.write(_messages(log, feed.steps[number]))
                _until_idle(runners)
    with open_view(settings) as view:
        return [(v.id, v.label, v.score, v.evidence, v.version) for v in current(view)]


def _until_idle(runners: list[Runner]) -> None:
    while sum(runner.step() for runner in runners):
        pass


def _messages(log, step: Step) -> list[Message]:
    """As a feed publishes them."""
    forgets = [control_message("user", user, Forget(user)) for user in step.closed_accounts]
    close = to_every_partition(log, POSTS, Sweep(close_before=time.time() + 1))
    return [*route(step.records, log.partitions(POSTS), live=True), *forgets, *close]


def back_up(data: Path, target: Path) -> None:
    """`log.db` alone."""
    target.mkdir()
    with closing(apsw.Connection(str(data / "log.db"))) as db:
        db.execute("VACUUM INTO ?", (str(target / "log.db"),))


def disk_bytes(data: Path) -> int:
    return sum(path.stat().st_size for path in data.rglob("*") if path.is_file())


def resident_mb() -> float:
    import psutil

    return psutil.Process().memory_info().rss / 2**20


def main(posts_a_day: str = "2000") -> None:
    feed = Feed(90, int(posts_a_day))
    sizes, memory, overdue = {}, {}, []
    with scratch() as folder:
        settings = Settings(data=folder / "data", trend_mb=2)

        def each_day(day: int) -> None:
            sizes[day] = disk_bytes(settings.data) / 1e6
            memory[day] = resident_mb()
            if day % 10 == 9:
                overdue.extend(feed.overdue(settings.data, day))
                back_up(settings.data, folder / str(day))

        verdicts = follow(feed, settings, each_day=each_day)
        for name, figures in (("MB on disk", sizes), ("MB resident", memory)):
            means = (sum(figures[day] for day in range(start, start + 10)) / 10 for start in range(40, 90, 10))
            report(f"{name}, the mean of each ten days from day 40", ", ".join(f"{mean:.1f}" for mean in means), "flat")
        report("marks found over a day after their erasure, in 9 searches", len(overdue), "target 0")
        days = range(9, 90, 10)
        same = sum(follow(feed, Settings(data=folder / str(day), trend_mb=2), day) == verdicts for day in days)
        report(f"backups that go on to the same {len(verdicts):,} verdicts", f"{same} of {len(days)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
