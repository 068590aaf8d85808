"""A worker on Kafka against the same worker on the embedded log, and against Quix Streams.

    python -m venv /tmp/quix && /tmp/quix/bin/pip install quixstreams
    QUIX_PYTHON=/tmp/quix/bin/python python -m benchmarks.kafka_workers

Each side works off a backlog, from its start to its last checkpoint. The broker's CPU time is shown apart.
"""

import itertools
import json
import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import psutil
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.common import DATA, THRESHER, Cost, report, run, scratch, unpack
from thresher.ingest.files import read_records
from thresher.log import open_log
from thresher.records.topics import POSTS
from thresher.settings import Settings
from thresher.stream.policy import adopt
from thresher.stream.router import route
from tools.kafka.broker import Broker

PARTITIONS = Settings().kafka_partitions
ROUNDS = 3


class Bench:
    def __init__(self, broker: Broker, folder: Path) -> None:
        self.broker, self.folder = broker, folder

    def fresh(self, *, kafka: bool) -> Settings:
        name = uuid.uuid4().hex[:8]
        return Settings(data=self.folder / name, kafka=self.broker.address if kafka else None, kafka_prefix=name)

    def drain(self, settings: Settings) -> Cost:
        env = {"THRESHER_KAFKA": settings.kafka or "", "THRESHER_KAFKA_PREFIX": settings.kafka_prefix}
        return run(*THRESHER, "process", "--drain", "--data", settings.data, env=env)

    def routed(self, records: Sequence, kind: str, *, kafka: bool) -> Callable[[], Cost]:
        """As `ingest` and `crawl` publish them."""
        with open_log(settings := self.fresh(kafka=kafka)) as log:
            adopt(log, settings, kind)
            for at in range(0, len(records), 10_000):
                log.write(route(records[at : at + 10_000], log.partitions(POSTS)))
        return lambda: self.drain(settings)

    def plain(self, lines: Sequence[bytes]) -> Callable[[], Cost]:
        """As any other producer writes them: one JSON post to a message."""
        with open_log(settings := self.fresh(kafka=True)):
            self.produce(f"{settings.kafka_prefix}.inbox", lines)
        return lambda: self.drain(settings)

    def quix(self, lines: Sequence[bytes], python: str) -> Callable[[], Cost]:
        admin = AdminClient({"bootstrap.servers": self.broker.address})
        admin.create_topics([NewTopic("quix", PARTITIONS)])["quix"].result()
        self.produce("quix", lines)
        script = Path(__file__).with_name("kafka_quix.py")
        return lambda: run(python, "-P", script, self.broker.address, "quix", self.folder / "quix", len(lines))

    def produce(self, topic: str, lines: Sequence[bytes]) -> None:
        config = {"bootstrap.servers": self.broker.address, "queue.buffering.max.messages": 0, "linger.ms": 100}
        producer = Producer(config)
        for line in lines:
            producer.produce(topic, line, json.loads(line)["user"])
        producer.flush()

    def rate(self, name: str, count: int, work: Callable[[], Cost]) -> float:
        broker = psutil.Process(self.broker.process.pid)
        before = sum(broker.cpu_times()[:2])
        cost = work()
        report(f"{name}: per CPU second", count / cost.cpu, f"broker {sum(broker.cpu_times()[:2]) - before:.1f} s")
        return count / cost.cpu

    def compare_logs(self, name: str, records: Sequence, kind: str) -> None:
        self.routed(records[:300], kind, kafka=False)()  # compiles the kernels, if this is their first use
        ratios = []
        for _ in range(ROUNDS):
            embedded = self.rate(f"{name}, embedded", len(records), self.routed(records, kind, kafka=False))
            kafka = self.rate(f"{name}, on Kafka", len(records), self.routed(records, kind, kafka=True))
            ratios.append(kafka / embedded)
        report(f"{name}: Kafka against embedded, the median", median(ratios), "at least 0.7")


def interleaved(file: Path) -> list[bytes]:
    """The file has each user's posts together. A stream has them in turn."""
    users = itertools.groupby(file.read_bytes().splitlines(), lambda line: json.loads(line)["user"])
    return [line for turn in itertools.zip_longest(*(list(lines) for _, lines in users)) for line in turn if line]


def main() -> None:
    with scratch() as folder, Broker(folder / "broker") as broker:
        bench = Bench(broker, folder)
        file = unpack(DATA / "posts/pan19-en/posts.jsonl.xz", folder / "posts.jsonl")
        file.write_bytes(b"\n".join(lines := interleaved(file)))
        bench.compare_logs("posts", list(read_records([file])), "user")
        bench.compare_logs("pages", list(read_records(sorted((DATA / "web/sites").glob("*.xz")))), "host")
        ours = bench.rate("single posts through the inbox", len(lines), bench.plain(lines))
        if python := os.environ.get("QUIX_PYTHON"):
            peer = bench.rate("single posts on Quix Streams", len(lines), bench.quix(lines, python))
            report("single posts: against Quix Streams", ours / peer, "at least 2")


if __name__ == "__main__":
    main()
