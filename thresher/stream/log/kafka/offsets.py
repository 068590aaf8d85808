"""Asking the brokers where partitions begin and end, and where groups stand."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from thresher.stream.log.kafka.cluster import TICK_SECONDS, Cluster

FIRST, END = OffsetSpec.earliest(), OffsetSpec.latest()


def offsets(cluster: Cluster, name: str, partitions: Iterable[int], which: Any) -> dict[int, int]:
    """Each partition's FIRST offset, its END, or that of an `OffsetSpec` of a time (-1 if no record is as young)."""
    request, started = {TopicPartition(name, partition): which for partition in partitions}, time.monotonic()
    while request:
        futures = cluster.admin.list_offsets(request, isolation_level=IsolationLevel.READ_UNCOMMITTED)
        with suppress(KafkaException):
            return {place.partition: cluster.answer(future, started).offset for place, future in futures.items()}
        time.sleep(TICK_SECONDS)
        with suppress(KafkaException):  # the client would go on asking a former leader
            cluster.admin.list_topics(name, timeout=1)
    return {}


def ask_positions(cluster: Cluster, group: str, name: str, partitions: Iterable[int], *, stable: bool) -> "Future[Any]":
    """With `stable`, a partition whose position an open transaction would move gets no answer."""
    request = ConsumerGroupTopicPartitions(group, [TopicPartition(name, partition) for partition in partitions])
    return cluster.admin.list_consumer_group_offsets([request], require_stable=stable)[group]


def positions_in(cluster: Cluster, answer: ConsumerGroupTopicPartitions) -> dict[int, int]:
    places = answer.topic_partitions or []
    for place in places:
        if place.error:
            cluster.check(place.error)
    return {place.partition: max(place.offset, 0) for place in places if not place.error}
