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
from thresher.log import open_log, read_all, read_span
from thresher.records.topics import INBOX, MODELS, PAGES, POLICIES, POSTS, Message
from thresher.stream.jobs import JOBS, lag
from thresher.stream.router import close_messages
from thresher.text.urls import host_of

KINDS = ["kill", "freeze", "join", "leave", "wipe", "restart_broker"]
FAULTS, SEED = int(os.environ.get("FAULTS", len(KINDS))), int(os.environ.get("SEED", 0))
SESSION_SECONDS = 3
WORKERS = {
    "THRESHER_CHECKPOINT_SECONDS": "2",
    "THRESHER_IDLE_SECONDS": "0",
    "THRESHER_GRAPH_SECONDS": "0",
    "THRESHER_KAFKA_OPTIONS": json.dumps(
        {"session.timeout.ms": SESSION_SECONDS * 1000, "transaction.timeout.ms": 6000}
    ),
}


class Fleet:
    """Workers, each with a disk of its own, and what can befall them."""

    def __init__(self, thresher, broker, folder, chance):
        self.thresher, self.broker, self.folder, self.chance = thresher, broker, folder, chance
        self.names, self.workers = itertools.count(), {}
        for _ in range(3):
            self.join()

    def start(self, disk):
        with (self.folder / f"{disk.name}.log").open("a") as said:
            self.workers[disk] = self.thresher.start("process", "--data", disk, env=WORKERS, stderr=said)

    def stop_one(self, how):
        disk = self.chance.choice(list(self.workers))
        worker = self.workers.pop(disk)
        worker.send_signal(how)
        assert worker.wait() in (0, -how)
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
    """Write to the inbox until told to stop, with no keys, and give what was written.

    New users and hosts keep coming, so that verdicts are being published at every fault.
    """
    records = []
    while not stopped.wait(0.1):
        lot = [traffic.record(len(records) + n, 40, 5, first=len(records) // 300) for n in range(30)]
        log.write([Message(INBOX, json.dumps(record).encode(), route=n % 3) for n, record in enumerate(lot)])
        records += lot
    return records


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
    return traffic.histories(log), status["counts"], status["rejected"]


@pytest.mark.slow
@pytest.mark.timeout(300 + 30 * FAULTS)
def test_workers_under_faults_end_as_an_undisturbed_one_does(log, settings, broker, thresher, tmp_path):
    chance, stopped = random.Random(SEED), threading.Event()
    fleet = Fleet(thresher, broker, tmp_path, chance)
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed, log, stopped)
        try:
            disturb(log, fleet, chance)
        finally:
            stopped.set()
    wait_for(lambda: fleet.is_well() and not lag(log, JOBS["router"]))
    records = feeding.result()
    users = sorted({record["user"] for record in records if "user" in record})
    hosts = sorted({host_of(record["url"]) for record in records if "url" in record})
    log.write(close_messages("user", users, 3) + close_messages("host", hosts, 3))
    wait_for(lambda: fleet.is_well() and not any(lag(log, job) for job in JOBS.values()))
    while fleet.workers:
        fleet.stop_one(signal.SIGTERM)

    routed = [msgspec.msgpack.decode(record.value) for topic in (POSTS, PAGES) for record in read_all(log, topic)]
    names = [post["id"] for pack in routed if pack[0] == "posts" for post in pack[1]]
    names += [page[1] for page in routed if page[0] == "page"]
    assert sorted(names) == sorted(record.get("id") or record["url"] for record in records)

    disturbed = histories, counts, _ = outcome(log, thresher)
    assert len(histories) == len(users) + len(hosts)
    assert counts["users"]["posts"] + counts["hosts"]["pages"] == len(names)
    for history in histories.values():
        assert [verdict["version"] for verdict in history] == list(range(1, len(history) + 1))

    calm = WORKERS | {"THRESHER_KAFKA_PREFIX": f"{settings.kafka_prefix}-calm"}
    with open_log(replace(settings, kafka_prefix=calm["THRESHER_KAFKA_PREFIX"])) as copy:
        for topic in (MODELS, POLICIES, PAGES, POSTS):
            for batch in read_span(log, topic):
                copy.write([Message(topic, record.value, record.key, batch.partition) for record in batch.records])
        thresher("process", "--drain", env=calm)
        assert outcome(copy, thresher, calm) == disturbed
    print(f"{FAULTS} faults, {len(names):,} records, {sum(map(len, histories.values())):,} verdict versions")
