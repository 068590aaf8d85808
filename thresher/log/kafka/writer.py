"""Transactions. Each writer has an id of its own: what fences a member is its group's generation."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import KafkaException, Producer, TopicPartition

from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, briefly, in_background
from thresher.log.kafka.fitting import fitted
from thresher.records.topics import Message, Topic
from thresher.system.timer import Every

_HEADROOM_BYTES = 16 << 10  # for a message's key and its batch's header
_BATCH_BYTES = 900_000
_KNOWN_SECONDS = 600  # a partition forgets a silent producer after `producer.id.expiration.ms`, a day by default

_Place = tuple[str, int]  # a topic's name and a partition
_Placed = tuple[_Place, Message]


class Move(NamedTuple):
    """A member's new positions, and its group metadata, by which Kafka fences it."""

    positions: list[TopicPartition]
    membership: Any


class Failed(Exception):
    """A transaction failed, and may be tried again."""

    def __init__(self, *, in_doubt: bool) -> None:
        self.in_doubt = in_doubt  # it had come as far as asking to commit


class Writer:
    def __init__(self, cluster: Cluster, partitions: Mapping[Topic, int], message_bytes: int) -> None:
        self._cluster = cluster
        self._partitions = partitions
        self._names = {topic: cluster.name(topic) for topic in partitions}
        self._limit = room_in(message_bytes)
        self._needs = {
            "transactional.id": f"{cluster.prefix}.{uuid.uuid4().hex}",
            "message.max.bytes": message_bytes,
            "batch.size": min(self._limit, _BATCH_BYTES),
            "queue.buffering.max.messages": 0,  # no limit: the caller holds them all already
            "delivery.report.only.error": True,
        }
        self._seconds = int(cluster.options["transaction.timeout.ms"]) / 1000
        self._producer: Producer | None = None
        self._connected = 0.0
        self._open = False
        self._known_at: set[_Place] = set()  # the partitions that know the producer
        self._forgetting = Every(_KNOWN_SECONDS)

    def transact(self, messages: Sequence[Message], move: Move | None = None, *, abort: bool = False) -> None:
        """One attempt. Raises Failed."""
        in_doubt = False
        try:
            producer = self._ready()
            self._open = True
            self._in_time(lambda: self._send(producer, messages, move))
            in_doubt = True
            self._until_known(producer, producer.abort_transaction if abort else producer.commit_transaction)
            self._open = False
        except KafkaException as error:
            with suppress(KafkaException):
                self._ready()  # at once, because readers wait for the end of an open transaction
            raise Failed(in_doubt=in_doubt) from error

    def _ready(self) -> Producer:
        """A producer with no open transaction. A new one under the same id makes the broker abort what was left.

        One that has lived through an outage may hang in its next transaction until that times out.
        """
        if self._producer is None or self._open or self._connected < self._cluster.last_outage:
            self._open = True
            self._known_at = set()
            self._producer = self._cluster.client(Producer, self._needs)
            self._until_known(self._producer, self._producer.init_transactions)
            self._connected = time.monotonic()
            self._open = False
        return self._producer

    def _send(self, producer: Producer, messages: Sequence[Message], move: Move | None) -> None:
        producer.begin_transaction()
        firsts, others = self._firsts_and_others(messages)
        _produce(producer, firsts)
        if firsts and others:
            producer.flush()
        _produce(producer, others)
        if move:
            producer.send_offsets_to_transaction(*move)
        producer.flush()

    def _firsts_and_others(self, messages: Sequence[Message]) -> tuple[list[_Placed], list[_Placed]]:
        """A partition that does not know the producer has to take one message before it is sent more.

        It accepts any sequence number (KAFKA-15591). If it refused the first request, as it does while it is made or
        changes leader, and took the second, librdkafka would count the first as written.
        """
        if self._forgetting.is_due():
            self._known_at = set()
        known_at = self._known_at
        firsts: list[_Placed] = []
        others: list[_Placed] = []
        for whole in messages:
            for message in fitted(whole, self._limit) if len(whole.value or b"") > self._limit else (whole,):
                count = self._partitions[message.topic]
                place = (self._names[message.topic], message.partition(count) % count)
                (others if place in known_at else firsts).append((place, message))
                known_at.add(place)
        return firsts, others

    def _in_time(self, call: Callable[[], None]) -> None:
        """Give up on a call once the broker will have given up on its transaction."""
        self._cluster.response(in_background(call), time.monotonic(), self._seconds)

    def _until_known(self, producer: Producer, call: Callable[[], None]) -> None:
        """Ask until the outcome is known, however long the brokers are away."""
        started = time.monotonic()
        while True:
            try:
                return self._cluster.response(in_background(call), started, client=producer)
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
                time.sleep(TICK_SECONDS)

    def close(self) -> None:
        producer = self._producer
        self._producer = None
        if producer is not None and self._open:
            briefly(lambda: producer.abort_transaction(1))


def _produce(producer: Producer, placed: list[_Placed]) -> None:
    for (topic, partition), message in placed:
        producer.produce(topic, message.value, message.key, partition)


def room_in(message_bytes: int) -> int:
    """The largest value that surely fits in a message."""
    return max(message_bytes - _HEADROOM_BYTES, message_bytes // 2)
