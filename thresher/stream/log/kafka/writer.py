"""Transactions. Each writer has an id of its own: what fences a member is its group's generation."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import KafkaException, Producer, TopicPartition

from thresher.records.topics import Message, Topic
from thresher.stream.log.kafka.cluster import TICK_SECONDS, Cluster, briefly
from thresher.stream.log.kafka.fitting import fitted

_HEADROOM_BYTES = 16 << 10  # for a message's key and its batch's header
_BATCH_BYTES = 900_000


class Move(NamedTuple):
    """A member's new positions, and the proof that it is one."""

    positions: list[TopicPartition]
    membership: Any


class Failed(Exception):
    """A transaction failed, and another may not."""

    def __init__(self, *, in_doubt: bool) -> None:
        self.in_doubt = in_doubt  # it had come as far as asking to commit


class Writer:
    def __init__(self, cluster: Cluster, partitions: Mapping[Topic, int], message_bytes: int) -> None:
        self._cluster, self._partitions = cluster, partitions
        self._names = {topic: cluster.name(topic) for topic in partitions}
        self._limit = room_in(message_bytes)
        self._needs = {
            "transactional.id": f"{cluster.prefix}.{uuid.uuid4().hex}",
            "message.max.bytes": message_bytes,
            "batch.size": min(self._limit, _BATCH_BYTES),
            "delivery.report.only.error": True,
        }
        self._producer: Producer | None = None
        self._open = False

    def transact(self, messages: Sequence[Message], move: Move | None = None) -> None:
        """One attempt, which waits while the brokers are away. Raises Failed."""
        in_doubt = False
        try:
            producer = self._ready()
            self._open = True
            producer.begin_transaction()
            self._send(producer, messages)
            if move:
                self._finish(lambda seconds: producer.send_offsets_to_transaction(*move, seconds))
            self._finish(lambda seconds: self._flush(producer, seconds))
            in_doubt = True
            self._finish(producer.commit_transaction)
            self._open = False
        except KafkaException as error:
            self._cluster.check(error.args[0])
            with suppress(KafkaException):
                self._ready()  # at once, because readers wait for the end of an open transaction
            raise Failed(in_doubt=in_doubt) from error

    def _ready(self) -> Producer:
        """A producer with no open transaction. A new one under the same id makes the broker abort what was left."""
        if self._producer is None or self._open:
            self._open = True
            self._producer = self._cluster.client(Producer, self._needs)
            self._finish(self._producer.init_transactions)
            self._open = False
        return self._producer

    def _send(self, producer: Producer, messages: Sequence[Message]) -> None:
        limit = self._limit
        for whole in messages:
            for message in fitted(whole, limit) if len(whole.value or b"") > limit else (whole,):
                topic, value, key, _ = message
                partition = message.partition(count := self._partitions[topic]) % count
                try:
                    producer.produce(self._names[topic], value, key, partition)
                except BufferError:
                    self._finish(lambda seconds: self._flush(producer, seconds))
                    producer.produce(self._names[topic], value, key, partition)

    @staticmethod
    def _flush(producer: Producer, seconds: float) -> None:
        if producer.flush(seconds):
            raise TimeoutError

    def _finish(self, call: Callable[[float], None]) -> None:
        """A call that times out goes on in the background, and calling again takes it up."""
        started = time.monotonic()
        while True:
            try:
                return call(TICK_SECONDS)
            except TimeoutError:
                pass
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
            self._cluster.waiting(started)

    def roll(self, places: Sequence[tuple[Topic, int]]) -> None:
        """Write to some partitions and abort. No reader sees it, but the broker closes a segment only on a write."""
        with suppress(KafkaException):
            producer = self._ready()
            self._open = True
            producer.begin_transaction()
            self._send(producer, [Message(topic, None, b"", partition) for topic, partition in places])
            self._finish(lambda seconds: self._flush(producer, seconds))
            self._finish(producer.abort_transaction)
            self._open = False

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None and self._open:
            briefly(lambda: producer.abort_transaction(1))


def room_in(message_bytes: int) -> int:
    """The largest value that surely fits in a message."""
    return max(message_bytes - _HEADROOM_BYTES, message_bytes // 2)
