"""Waves and crazes that no model could mistake, for tests of the machinery; and a log to send them through."""

import random
from contextlib import ExitStack, closing

from thresher.records.public import Author, Post
from thresher.records.topics import POSTS
from thresher.stream.jobs import CAMPAIGN_JOB, USERS, is_drained
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.runner import Runner
from thresher.stream.runtime.worker import work
from thresher.view.campaigns import largest, members_of
from thresher.view.verdicts import current

START = 1_700_000_000
HEADLINE = "The council voted last night to repair the old bridge over the river before winter"
QUIET_LURE = "look what the neighbours posted about you here"  # harmless to a model that sees one post


def wave(name, count, text=QUIET_LURE, site="lure.test", start=0):
    """New accounts that each send a link to someone else."""
    chance = random.Random(f"{name} {start}")
    author = Author(created=START - 3600)
    texts = (f"@v{chance.getrandbits(30)} {text} https://{site}/{chance.getrandbits(30)}" for _ in range(count))
    return [Post(f"p-{name}{n}", f"{name}{n}", text, START + n, author=author) for n, text in enumerate(texts, start)]


def craze(name, count, text=HEADLINE, start=0, **fields):
    return [Post(f"p-{name}{n}", f"{name}{n}", text, **fields) for n in range(start, start + count)]


class Flow:
    def __init__(self, view):
        self.view = view
        self.log = view.log
        adopt(view.log, view.settings, "user")

    def send(self, records, *, live=False, close=False):
        partitions = self.log.partitions(POSTS)
        users = sorted({record.user for record in records}) if close else []
        self.log.write([*route(records, partitions, live=live), *close_messages("user", users, partitions)])

    def run(self, records=(), **options):
        """A short run of a worker."""
        self.send(records, **options)
        work(self.log, self.view.settings, [USERS], until=lambda: True)

    def run_in_batches(self, size, after_step=lambda runner: runner):
        with ExitStack() as stack:
            runners = [Runner(self.log, self.view.settings, job, size) for job in (USERS, CAMPAIGN_JOB)]
            while not is_drained(self.log, [USERS]):
                for runner in runners:
                    runner.step(0.01)
                runners = list(map(after_step, runners))
            for runner in runners:
                stack.enter_context(closing(runner))

    def campaigns(self):
        return list(largest(self.view))

    def members(self, campaign):
        return {row.id for row in members_of(self.view, campaign.id)}

    def verdicts(self):
        return {verdict.id: verdict for verdict in current(self.view, "user")}

    def spammers(self):
        return {verdict.id for verdict in current(self.view, "user", "spam")}


def users_of(posts):
    return {post.user for post in posts}
