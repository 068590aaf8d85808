"""Asking the brokers where partitions begin and end, and where groups stand."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, in_background

FIRST = OffsetSpec.earliest()
END = OffsetSpec.latest()


def since(seconds: float) -> Any:
    """Asks for the first offset written at or after a time, which is -1 if there is none."""
    return OffsetSpec.for_timestamp(max(0, int(seconds * 1000)))


def offsets(cluster: Cluster, name: str, partitions: Iterable[int], which: Any) -> dict[int, int]:
    """Each partition's FIRST offset, its END, or its first `since` a time."""
    request = {TopicPartition(name, partition): which for partition in partitions}
    started = time.monotonic()
    while request:
        futures = cluster.admin.list_offsets(request, isolation_level=IsolationLevel.READ_UNCOMMITTED)
        with suppress(KafkaException):
            return {place.partition: cluster.response(future, started).offset for place, future in futures.items()}
        time.sleep(TICK_SECONDS)
        with suppress(KafkaException):  # the client would go on asking a former leader
            cluster.response(in_background(lambda: cluster.admin.list_topics(name, timeout=5)), started)
    return {}


def committed(cluster: Cluster, group: Consumer, name: str, partitions: Iterable[int]) -> dict[int, int] | None:
    """The positions of a consumer's group, or None if there is no response within a second.

    A `read_committed` consumer gets none while an open transaction would move one of them. The admin client can ask
    too, but aborts the process if the broker stays away for longer than its request (librdkafka 2.16).
    """
    wanted = [TopicPartition(name, partition) for partition in partitions]
    try:
        places = cluster.response(in_background(lambda: group.committed(wanted, timeout=1)), time.monotonic())
    except KafkaException:
        return None
    errors = [place.error for place in places if place.error]
    for error in errors:
        cluster.check(error)
    return None if errors else {place.partition: max(place.offset, 0) for place in places}
