"""Reading the committed records of some partitions."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition

from thresher.errors import ThresherError
from thresher.log import BATCH_BYTES, BATCH_RECORDS, Batch, Positions, Record
from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, briefly
from thresher.log.kafka.offsets import END, FIRST, offsets

logger = logging.getLogger(__name__)

_NEEDS = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "check.crcs": True,
    "fetch.wait.max.ms": 250,
    "fetch.queue.backoff.ms": 10,
    "fetch.error.backoff.ms": 100,
    "fetch.max.bytes": BATCH_BYTES,
    "queued.max.messages.kbytes": 2 * BATCH_BYTES >> 10,
}


class KafkaReader:
    def __init__(self, cluster: Cluster, name: str, positions: Positions, *, expects_gaps: bool = False) -> None:
        self._cluster = cluster
        self._name = name
        self._at = dict(positions)
        self._expects_gaps = expects_gaps
        firsts = offsets(cluster, name, [partition for partition, at in positions.items() if not at], FIRST)
        self._places = [TopicPartition(name, partition, at) for partition, at in {**positions, **firsts}.items()]
        self._consumer = cluster.client(Consumer, _NEEDS | {"group.id": f"{cluster.prefix}.readers"})  # never joined
        self._consumer.assign(self._places)

    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        deadline = time.monotonic() + wait
        batches = self._take(0, limit)
        while not batches and (left := deadline - time.monotonic()) > 0:
            batches = self._take(min(left, TICK_SECONDS), limit)
        return batches

    def _take(self, wait: float, limit: int) -> list[Batch]:
        records: dict[int, list[Record]] = defaultdict(list)
        ends = dict(self._at)
        count = 0
        size = 1
        messages: list[Any] = self._consumer.consume(1, wait) if limit else []
        while messages:
            for message in messages:
                if message.error():
                    self._note(message, ends)
                else:
                    record = Record(message.offset(), message.key(), message.value(), message.timestamp()[1] / 1000)
                    records[message.partition()].append(record)
                    size += len(message)
            count += len(messages)
            room = min(limit - count, count, (BATCH_BYTES - size) * count // size)  # if the rest are of the same size
            messages = self._consumer.consume(room, 0) if room > 0 else []
        for place in self._consumer.position(self._places) if self._places else ():  # past transactions' markers too
            ends[place.partition] = max(ends[place.partition], place.offset)
        starts = self._at
        self._at = ends
        return [Batch(part, starts[part], end, records[part]) for part, end in ends.items() if end > starts[part]]

    def _note(self, message: Any, ends: dict[int, int]) -> None:
        error = message.error()
        partition = message.partition()
        if error.code() == KafkaError._PARTITION_EOF:
            ends[partition] = max(ends[partition], message.offset())
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._skip_gap(partition)
        else:
            self._cluster.check(error)

    def _skip_gap(self, partition: int) -> None:
        first = offsets(self._cluster, self._name, [partition], FIRST)[partition]
        end = offsets(self._cluster, self._name, [partition], END)[partition]
        at = self._at[partition]
        place = f"{self._name}[{partition}]"
        if at > end:
            raise ThresherError(f"{place} ends at {end} but was read up to {at}: Kafka has lost records")
        if at < first and not self._expects_gaps:
            logger.warning("%s: offsets %d to %d passed their retention before they were read.", place, at, first)
        self._consumer.incremental_unassign([TopicPartition(self._name, partition)])
        self._consumer.incremental_assign([TopicPartition(self._name, partition, max(at, first))])

    def close(self) -> None:
        briefly(self._consumer.close)


class MissingTopicReader:
    """Of a topic that is newer than the cluster, until a writer makes it."""

    def __init__(self, open_if_made: Callable[[], KafkaReader | None]) -> None:
        self._open_if_made = open_if_made
        self._reader: KafkaReader | None = None

    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        self._reader = self._reader or self._open_if_made()
        if self._reader:
            return self._reader.poll(wait, limit)
        time.sleep(wait)
        return []

    def close(self) -> None:
        if self._reader:
            self._reader.close()
