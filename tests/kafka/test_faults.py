"""Three real workers under random faults. One of each kind, unless FAULTS says how many; SEED draws others."""

import itertools
import json
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from msgspec.structs import replace

from tests.kafka import traffic
from tests.waiting import wait_for
from thresher.log import open_log, read_span
from thresher.log.kafka.plan import ARCHIVES
from thresher.records.topics import INBOX, MODELS, PAGES, POLICIES, POSTS, Message
from thresher.stream.jobs import JOBS, lag
from thresher.stream.router import close_messages
from thresher.text.urls import host_of

KINDS = ["kill", "freeze", "join", "leave", "wipe", "restart_broker"]
FAULTS = int(os.environ.get("FAULTS", len(KINDS)))
SEED = int(os.environ.get("SEED", 0))
SESSION_SECONDS = 3
WORKERS = {
    "THRESHER_CHECKPOINT_SECONDS": "2",
    "THRESHER_IDLE_SECONDS": "0",
    "THRESHER_GRAPH_SECONDS": "0",
    "THRESHER_KAFKA_OPTIONS": json.dumps(
        {"session.timeout.ms": SESSION_SECONDS * 1000, "transaction.timeout.ms": 6000}
    ),
}

# The workers erase every few seconds, and drop a record only once the test has a copy of it.
SITECUSTOMIZE = """
import json, os, pathlib
from thresher.log.kafka.archive import ArchivedPartition
from thresher.state import erasures
from thresher.stream.runtime import maintenance

def trim_copied(self, end, trim=ArchivedPartition._trim):
    copied = json.loads(pathlib.Path(os.environ["COPIED"]).read_text())
    trim(self, min(end, copied.get(f"{self._topic.name} {self._partition}", end)))

ArchivedPartition._trim = trim_copied
erasures.PERIOD_SECONDS = 4
every = maintenance.Every
maintenance.Every = lambda seconds, first=None: every(2) if seconds == 60 else every(seconds, first)
"""


class Copier:
    """Keeps the records of `pages` and `posts` as they were written, for an undisturbed run."""

    def __init__(self, log, folder):
        self.log = log
        self.path = folder / "copied.json"
        self.messages = []
        self.positions = {topic: dict.fromkeys(range(3), 0) for topic in (PAGES, POSTS)}
        self.catch_up()

    def catch_up(self):
        copied = {}
        for topic, positions in self.positions.items():
            for batch in read_span(self.log, topic, positions):
                self.messages += [Message(topic, record.value, record.key, batch.partition) for record in batch.records]
                positions[batch.partition] = batch.end
            copied |= {f"{topic.name} {partition}": at for partition, at in positions.items()}
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(copied))
        draft.replace(self.path)

    def follow(self, stopped):
        while not stopped.wait(1):
            self.catch_up()


class Fleet:
    """Workers, each with a disk of its own, and what can befall them."""

    def __init__(self, thresher, broker, folder, chance):
        self.thresher = thresher
        self.broker = broker
        self.folder = folder
        self.chance = chance
        self.names = itertools.count()
        self.workers = {}
        (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
        self.env = WORKERS | {"PYTHONPATH": str(folder), "COPIED": str(folder / "copied.json")}
        for _ in range(3):
            self.join()

    def start(self, disk):
        with (self.folder / f"{disk.name}.log").open("a") as said:
            self.workers[disk] = self.thresher.start("process", "--data", disk, env=self.env, stderr=said)

    def stop_one(self, how):
        disk = self.chance.choice(list(self.workers))
        worker = self.workers.pop(disk)
        worker.send_signal(how)
        assert worker.wait() in (0, -how, -signal.SIGALRM)  # its own last resort, if it is slow to stop
        return disk

    def join(self):
        self.start(self.folder / f"disk{next(self.names)}")
        if len(self.workers) > 4:
            self.leave()

    def leave(self):
        self.stop_one(signal.SIGTERM)
        if len(self.workers) < 2:
            self.join()

    def kill(self):
        self.start(self.stop_one(signal.SIGKILL))

    def wipe(self):
        shutil.rmtree(disk := self.stop_one(signal.SIGKILL), ignore_errors=True)
        self.start(disk)

    def freeze(self):
        worker = self.chance.choice(list(self.workers.values()))
        worker.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS * self.chance.uniform(1.2, 2.5))
        worker.send_signal(signal.SIGCONT)

    def restart_broker(self):
        self.broker.stop(self.chance.choice([signal.SIGKILL, signal.SIGTERM]))
        self.broker.start()

    def is_well(self):
        for disk, worker in self.workers.items():
            assert worker.poll() is None, (self.folder / f"{disk.name}.log").read_text()
        return True


def feed(log, stopped):
    """Write to the inbox, with no keys, until told to stop. Give the records and the deletions.

    New users and hosts keep coming, so that verdicts are being published at every fault.
    """
    records = []
    deletions = []
    while not stopped.wait(0.1):
        batch = [traffic.record(len(records) + n, 40, 5, first=len(records) // 300) for n in range(30)]
        records += batch
        post = records[len(records) // 60 * 30 + 1]  # an old one, in the same partition of the inbox as its deletion
        deletions.append({"user": post["user"], "deletes": post["id"]})
        values = [json.dumps(record).encode() for record in (*batch, deletions[-1])]
        routes = [*(n % 3 for n in range(30)), 1]
        log.write([Message(INBOX, value, route=route) for value, route in zip(values, routes, strict=True)])
    return records, deletions


def names_in(values):
    """The ids of the posts and the URLs of the pages."""
    routed = [msgspec.msgpack.decode(value) for value in values]
    ids = [post["id"] for pack in routed if pack[0] == "posts" for post in pack[1]]
    return sorted(ids + [page[1] for page in routed if page[0] == "page"])


def disturb(log, fleet, chance):
    """Each fault comes while posts are being processed."""

    def wait_for_progress():
        before = log.committed("users", POSTS)
        wait_for(lambda: fleet.is_well() and all(at > before[p] for p, at in log.committed("users", POSTS).items()))

    kinds = (KINDS * FAULTS)[:FAULTS]
    for kind in chance.sample(kinds, len(kinds)):
        wait_for_progress()
        time.sleep(chance.uniform(0, 1.5))
        getattr(fleet, kind)()
    wait_for_progress()


def outcome(log, thresher, env=None):
    [status] = thresher.json("status", env=env)
    promised = {
        key: history if key.startswith(b"host:") else traffic.settled(history[-1])
        for key, history in traffic.histories(log).items()
        if not key.startswith(b"campaign:")
    }
    return promised, status["counts"], status["rejected"]


@pytest.mark.slow
@pytest.mark.timeout(300 + 30 * FAULTS)
def test_workers_under_faults_end_as_an_undisturbed_one_does(log, settings, broker, thresher, tmp_path):
    chance = random.Random(SEED)
    stopped = threading.Event()
    copier = Copier(log, tmp_path)
    fleet = Fleet(thresher, broker, tmp_path, chance)
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed, log, stopped)
        copying = pool.submit(copier.follow, stopped)
        try:
            disturb(log, fleet, chance)
        finally:
            stopped.set()
    wait_for(lambda: fleet.is_well() and not lag(log, JOBS["router"]))
    records, deletions = feeding.result()
    copying.result()
    users = sorted({record["user"] for record in records if "user" in record})
    hosts = sorted({host_of(record["url"]) for record in records if "url" in record})
    log.write(close_messages("user", users, 3) + close_messages("host", hosts, 3))
    wait_for(lambda: fleet.is_well() and not any(lag(log, job) for job in JOBS.values()))
    while fleet.workers:
        fleet.stop_one(signal.SIGTERM)

    copier.catch_up()
    names = names_in(message.value for message in copier.messages)
    assert names == sorted(record.get("id") or record["url"] for record in records)

    histories = traffic.histories(log)
    disturbed = promised, counts, _ = outcome(log, thresher)
    assert len(promised) == len(users) + len(hosts)
    assert counts["users"]["posts"] + counts["hosts"]["pages"] == len(names)
    for history in histories.values():
        assert [verdict["version"] for verdict in history] == list(range(1, len(history) + 1))

    assert all(log.ends(ARCHIVES[POSTS]).values())
    thresher("process", "--drain", env=WORKERS)  # which erases the last deletions
    batches = (batch for topic in (POSTS, PAGES) for batch in log.history(topic, log.ends(topic)))
    held = names_in(record.value for batch in batches for record in batch.records)
    deleted = {deletion["deletes"] for deletion in deletions}
    assert held == [name for name in names if name not in deleted]

    calm = WORKERS | {"THRESHER_KAFKA_PREFIX": f"{settings.kafka_prefix}-calm"}
    with open_log(replace(settings, kafka_prefix=calm["THRESHER_KAFKA_PREFIX"])) as copy:
        for topic in (MODELS, POLICIES):
            for batch in read_span(log, topic):
                copy.write([Message(topic, record.value, record.key, batch.partition) for record in batch.records])
        copy.write(copier.messages)
        thresher("process", "--drain", env=calm)
        assert outcome(copy, thresher, calm) == disturbed
    versions = sum(map(len, histories.values()))
    print(f"{FAULTS} faults, {len(names):,} records, {len(deleted):,} deleted, {versions:,} verdict versions")
