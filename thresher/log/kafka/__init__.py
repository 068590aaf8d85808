"""The log on Apache Kafka. Membership, assignment, fencing and replication are Kafka's own."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from confluent_kafka import Consumer

from thresher.log import Batch, Effort, Erasure, Positions, Reader
from thresher.log.kafka.archive import ArchivedPartition
from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, briefly
from thresher.log.kafka.configs import TopicConfigs
from thresher.log.kafka.member import KafkaMember
from thresher.log.kafka.offsets import END, committed, offsets, since
from thresher.log.kafka.plan import ALL_TOPICS, ARCHIVED, LONG_TOMBSTONE_SECONDS, must_erase
from thresher.log.kafka.reader import KafkaReader, MissingTopicReader
from thresher.log.kafka.topics import Topics
from thresher.log.kafka.writer import Failed, Writer, room_in
from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.system.timer import Every
from thresher.text.durations import HOUR

_ROLL_SECONDS = HOUR / 2  # less than the hour between a worker's calls of `compact`, so that none is skipped


class KafkaLog:
    is_shared = True

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self._cluster = Cluster(settings, patient=create)
        self.configs = TopicConfigs(self._cluster, settings)
        self._topics = Topics(self._cluster, self.configs, settings, create=create)
        self.place = f"Kafka at {settings.kafka}"
        self.identity = self._topics.identity
        self._rolling = Every(_ROLL_SECONDS, first=0)
        self._writing = threading.Lock()
        self._asking = threading.Lock()
        self._observers: dict[str, Consumer] = {}  # of groups, which they never join
        self._archives: dict[tuple[Topic, int], ArchivedPartition] = {}
        if create:
            self._writer  # noqa: B018 (a topic that would lose data is refused before any work)

    @cached_property
    def _message_bytes(self) -> int:
        """Only a writer asks, so this is where the topics are made ready for writing."""
        self._topics.create_missing()
        self.configs.check()
        self._topics.check_replicas()
        return self.configs.message_bytes()

    @cached_property
    def _writer(self) -> Writer:
        return self._new_writer()

    def _new_writer(self) -> Writer:
        return Writer(self._cluster, self._topics.partitions, self._message_bytes)

    @property
    def max_value_bytes(self) -> int:
        return room_in(self._message_bytes)

    def partitions(self, topic: Topic) -> int:
        return self._topics.partitions[topic]

    def write(self, messages: Sequence[Message]) -> None:
        started = time.monotonic()
        with self._writing:
            while messages:
                try:
                    self._writer.transact(messages)
                    break
                except Failed:
                    self._cluster.waiting(started)
                    time.sleep(TICK_SECONDS)

    def ends(self, topic: Topic) -> Positions:
        """These count open transactions too, since a committed one may lie behind them."""
        exists = self._topics.exists(topic)
        partitions = range(self.partitions(topic))
        if not exists:
            return dict.fromkeys(partitions, 0)
        return offsets(self._cluster, self._cluster.name(topic), partitions, END)

    def committed(self, group: str, topic: Topic) -> Positions:
        if not self._topics.exists(topic):
            return self.ends(topic)
        started = time.monotonic()
        name = self._cluster.name(topic)
        partitions = range(self.partitions(topic))
        with self._asking:
            if group not in self._observers:
                needs = {"group.id": self._group(group), "isolation.level": "read_uncommitted"}
                self._observers[group] = self._cluster.client(Consumer, needs | {"enable.auto.commit": False})
            while (found := committed(self._cluster, self._observers[group], name, partitions)) is None:
                self._observers[group].poll(TICK_SECONDS)
                self._cluster.waiting(started)
        return found

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> Reader:
        wanted = range(self.partitions(topic)) if partitions is None else partitions
        starts = {partition: positions.get(partition, 0) for partition in wanted}

        def open_if_made() -> KafkaReader | None:
            exists = self._topics.exists(topic)
            return KafkaReader(self._cluster, self._cluster.name(topic), starts) if exists else None

        return open_if_made() or MissingTopicReader(open_if_made)

    def join(self, group: str, topic: Topic) -> KafkaMember:
        return KafkaMember(self, self._cluster, self._new_writer(), self._group(group), topic)

    def _group(self, group: str) -> str:
        return f"{self._cluster.prefix}.{group}"

    def history(self, topic: Topic, ends: Positions) -> Iterator[Batch]:
        for partition, end in ends.items():
            yield from self._archived(topic, partition).history(end)

    def retention_seconds(self, topic: Topic) -> float:
        return self.configs.retention_seconds(topic)

    def holds_expired(self, topic: Topic, partition: int, before: float) -> bool:
        return self._archived(topic, partition).needs_erasure(before)

    def erase(self, topic: Topic, partition: int, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        return self._archived(topic, partition).erase(end, erasure)

    def _archived(self, topic: Topic, partition: int) -> ArchivedPartition:
        if (topic, partition) not in self._archives:
            self._archives[topic, partition] = ArchivedPartition(self, self._cluster, topic, partition)
        return self._archives[topic, partition]

    def compact(self, effort: Effort = "due") -> None:
        """The brokers compact, but only the segments that they have closed."""
        if effort == "all" or (effort == "due" and self._rolling.is_due()):
            erasing = filter(must_erase, ALL_TOPICS)
            written = [(topic, part) for topic in erasing for part, end in self.ends(topic).items() if end]
            self.roll([place for place in written if self._needs_roll(*place)])

    def _needs_roll(self, topic: Topic, partition: int) -> bool:
        """Each closed segment makes the broker rewrite the whole partition, so an idle archive is left alone."""
        return topic not in ARCHIVED or self._archived(ARCHIVED[topic], partition).has_open_edits()

    def tombstone_horizon(self, topic: Topic) -> Positions:
        seconds = self.configs.tombstone_seconds(topic)
        if seconds >= LONG_TOMBSTONE_SECONDS or not self._topics.exists(topic):
            return {}
        ends = self.ends(topic)  # asked first, so that a record written meanwhile is not taken for an old one
        young = offsets(self._cluster, self._cluster.name(topic), ends, since(time.time() - seconds))
        return {partition: end if young[partition] < 0 else young[partition] for partition, end in ends.items()}

    def roll(self, places: Sequence[tuple[Topic, int]]) -> None:
        """Let the broker close the old segments of idle partitions: it compacts and deletes only closed ones.

        It closes one only on a write, so this writes and aborts, which no reader sees.
        """
        if places:
            with self._writing, suppress(Failed):
                self._writer.transact([Message(topic, None, b"", part) for topic, part in places], abort=True)

    def close(self) -> None:
        self._cluster.closed = True
        if "_writer" in vars(self):
            self._writer.close()
        if self._asking.acquire(blocking=False):  # a thread that still waits for the brokers keeps its client
            for observer in self._observers.values():
                briefly(observer.close)
            self._observers = {}
            self._asking.release()
