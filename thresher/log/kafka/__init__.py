"""The log on Apache Kafka. Membership, assignment, fencing and replication are Kafka's own."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from confluent_kafka import Consumer
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from thresher.log import TOMBSTONE_SECONDS, Batch, Effort, Erasure, Positions
from thresher.log.kafka.archive import ArchivedPartition
from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, Forbidden, briefly
from thresher.log.kafka.member import KafkaMember
from thresher.log.kafka.offsets import END, committed, offsets
from thresher.log.kafka.plan import ALL_TOPICS, must_erase, retention_seconds
from thresher.log.kafka.reader import KafkaReader
from thresher.log.kafka.topics import Topics
from thresher.log.kafka.writer import Failed, Writer, room_in
from thresher.records.topics import Message, Topic
from thresher.settings import Settings
from thresher.system.timer import Every
from thresher.text.durations import HOUR

logger = logging.getLogger(__name__)


class KafkaLog:
    is_shared = True

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self._cluster = Cluster(settings, patient=create)
        self._topics = Topics(self._cluster, settings, create=create)
        self.place = f"Kafka at {settings.kafka}"
        self.identity = self._topics.identity
        self._settings = settings
        self._rolling = Every(HOUR, first=0)
        self._writing = threading.Lock()
        self._asking = threading.Lock()
        self._observers: dict[str, Consumer] = {}  # of groups, which they never join
        if create:
            self._writer  # noqa: B018 (a topic that would lose data is refused before any work)

    @cached_property
    def _message_bytes(self) -> int:
        return self._topics.check()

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
        return offsets(self._cluster, self._cluster.name(topic), range(self.partitions(topic)), END)

    def committed(self, group: str, topic: Topic) -> Positions:
        started, question = time.monotonic(), (self._cluster.name(topic), range(self.partitions(topic)))
        with self._asking:
            if group not in self._observers:
                needs = {"group.id": self._group(group), "isolation.level": "read_uncommitted"}
                self._observers[group] = self._cluster.client(Consumer, needs | {"enable.auto.commit": False})
            while (found := committed(self._cluster, self._observers[group], *question)) is None:
                self._observers[group].poll(TICK_SECONDS)
                self._cluster.waiting(started)
        return found

    def reader(self, topic: Topic, positions: Positions, partitions: Iterable[int] | None = None) -> KafkaReader:
        wanted = range(self.partitions(topic)) if partitions is None else partitions
        return KafkaReader(self._cluster, self._cluster.name(topic), {part: positions.get(part, 0) for part in wanted})

    def join(self, group: str, topic: Topic) -> KafkaMember:
        return KafkaMember(self, self._cluster, self._new_writer(), self._group(group), topic)

    def _group(self, group: str) -> str:
        return f"{self._cluster.prefix}.{group}"

    def history(self, topic: Topic, ends: Positions) -> Iterator[Batch]:
        for partition, end in ends.items():
            yield from ArchivedPartition(self, self._cluster, topic, partition).history(end)

    def retention_seconds(self, topic: Topic) -> float:
        return retention_seconds(topic, self._settings)

    def holds_expired(self, topic: Topic, partition: int, before: float) -> bool:
        """The brokers see to the topic itself, but count an archived record's age from its move."""
        return bool(before) and ArchivedPartition(self, self._cluster, topic, partition).has_archive()

    def erase(self, topic: Topic, partition: int, end: int, erasure: Erasure) -> Iterator[Sequence[Message]]:
        try:
            yield from ArchivedPartition(self, self._cluster, topic, partition).erase(end, erasure)
        except Forbidden as error:
            logger.warning("What was erased stays in %s until its retention ends. %s.", topic.name, error)

    def compact(self, effort: Effort = "due") -> None:
        """The brokers compact, but only the segments that they have closed."""
        if effort == "due" and self._rolling.is_due():
            erasing = [topic for topic in ALL_TOPICS if must_erase(topic)]
            self.roll([(topic, part) for topic in erasing for part, end in self.ends(topic).items() if end])

    def tombstone_horizon(self, topic: Topic) -> Positions:
        if not topic.erasable:
            return {}
        since = OffsetSpec.for_timestamp(int((time.time() - TOMBSTONE_SECONDS) * 1000))
        ends = self.ends(topic)  # asked first, so that no record is younger than the question
        young = offsets(self._cluster, self._cluster.name(topic), ends, since)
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
