"""The log on Apache Kafka. Membership, assignment, fencing and replication are Kafka's own."""

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from thresher.log import Positions
from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, briefly
from thresher.log.kafka.member import KafkaMember
from thresher.log.kafka.offsets import END, committed, offsets
from thresher.log.kafka.reader import KafkaReader
from thresher.log.kafka.topics import Topics
from thresher.log.kafka.writer import Failed, Writer, room_in
from thresher.records.topics import Message, Topic
from thresher.settings import Settings


class KafkaLog:
    is_shared = True

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self._cluster = Cluster(settings, patient=create)
        self._topics = Topics(self._cluster, settings, create=create)
        self.place = f"Kafka at {settings.kafka}"
        self.identity = self._topics.identity
        self._writing, self._asking = threading.Lock(), threading.Lock()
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
    def value_bytes(self) -> int:
        """The largest value that every topic takes."""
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
        return KafkaMember(self._cluster, self._new_writer(), self._group(group), self._cluster.name(topic))

    def _group(self, group: str) -> str:
        return f"{self._cluster.prefix}.{group}"

    def trim(self, topic: Topic, positions: Positions, before: float) -> None:
        """Delete the records that lie before the positions and are older than a time."""
        name = self._cluster.name(topic)
        young = offsets(self._cluster, name, positions, OffsetSpec.for_timestamp(int(before * 1000)))
        places = [
            TopicPartition(name, part, min(at, young[part]) if young[part] >= 0 else at)
            for part, at in positions.items()
        ]
        for future in self._cluster.admin.delete_records(places).values() if places else ():
            with suppress(KafkaException):  # the next trim makes up for it
                self._cluster.answer(future, time.monotonic())

    def roll(self, places: Sequence[tuple[Topic, int]]) -> None:
        """Let the broker close the old segments of idle partitions: it compacts and deletes only closed ones.

        It closes one only on a write, so this writes and aborts, which no reader sees.
        """
        with self._writing, suppress(Failed):
            self._writer.transact([Message(topic, None, b"", partition) for topic, partition in places], abort=True)

    def close(self) -> None:
        self._cluster.closed = True
        if "_writer" in vars(self):
            self._writer.close()
        if self._asking.acquire(blocking=False):  # a thread that still waits for the brokers keeps its client
            for observer in self._observers.values():
                briefly(observer.close)
            self._observers = {}
            self._asking.release()
