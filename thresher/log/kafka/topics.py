"""Finding, making and checking the topics."""

import hashlib
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from thresher.errors import ThresherError
from thresher.log.kafka.cluster import TICK_SECONDS, Cluster, Forbidden
from thresher.log.kafka.plan import ALL_TOPICS, COMPANIONS, configuration
from thresher.records.topics import CHANGELOGS, PAGES, POSTS, TOPICS, Topic
from thresher.settings import Settings

logger = logging.getLogger(__name__)

_BROKERS_MESSAGE_BYTES = 1 << 20  # Kafka's default, assumed where we may not ask
_MOST_REPLICAS = 3
_IDENTIFYING = TOPICS[:18]  # those of the first release, so that a topic added since does not make it another log
_NOTHING_TO_DO = {KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_ALREADY_EXISTS}


class Topics:
    """The topics as the brokers have them. Their partition counts outrank the settings."""

    def __init__(self, cluster: Cluster, settings: Settings, *, create: bool) -> None:
        self._cluster, self._settings = cluster, settings
        while missing := self._describe():
            if not create and len(missing) == len(ALL_TOPICS):
                raise ThresherError(
                    f"Kafka at {cluster.address} has no topics called {cluster.prefix}.*: "
                    "crawl, ingest or process first, or set kafka_prefix"
                )
            self._create(missing)
            time.sleep(TICK_SECONDS / 5)  # until every broker has heard of them
        for companion, topic in COMPANIONS.items():
            if self.partitions[topic] != self.partitions[companion]:
                raise ThresherError(
                    f"{cluster.name(topic)} has {self.partitions[topic]} partitions and {cluster.name(companion)} has "
                    f"{self.partitions[companion]}. They must match, and cannot change once they hold data: "
                    "make the topics again, or set another kafka_prefix"
                )

    def _describe(self) -> list[Topic]:
        """Take note of the topics that exist, and give those that do not."""
        names = TopicCollection([self._cluster.name(topic) for topic in ALL_TOPICS])
        found = self._each(ALL_TOPICS, lambda: self._cluster.admin.describe_topics(names))
        self.partitions = {topic: len(description.partitions) for topic, description in found.items()}
        ids = " ".join(str(found[topic].topic_id) for topic in _IDENTIFYING if topic in found)
        self.identity = hashlib.blake2b(ids.encode(), digest_size=6).hexdigest()
        return [topic for topic in ALL_TOPICS if topic not in found]

    def _create(self, topics: Sequence[Topic]) -> None:
        usual = self.partitions.get(PAGES) or self.partitions.get(POSTS) or self._settings.kafka_partitions
        pairs = CHANGELOGS | COMPANIONS
        new = [
            NewTopic(
                self._cluster.name(topic),
                self.partitions.get(pairs.get(topic, topic), usual) if topic.partitioned else 1,
                min(self._cluster.brokers, _MOST_REPLICAS),
                config=configuration(topic, self._settings),
            )
            for topic in topics
        ]
        self._each(topics, lambda: self._cluster.admin.create_topics(new))

    def check(self) -> int:
        """Refuse topics that would lose data, warn of those that differ, and give the size that a message may have."""
        with suppress(Forbidden):
            resources = [ConfigResource(ResourceType.TOPIC, self._cluster.name(topic)) for topic in ALL_TOPICS]
            found = self._each(ALL_TOPICS, lambda: self._cluster.admin.describe_configs(resources))
            for topic, entries in found.items():
                self._compare(topic, {name: entry.value for name, entry in entries.items()})
            sizes = [int(entries["max.message.bytes"].value) for entries in found.values()]
            return min(sizes, default=_BROKERS_MESSAGE_BYTES)
        return _BROKERS_MESSAGE_BYTES

    def _compare(self, topic: Topic, found: Mapping[str, str]) -> None:
        wanted = configuration(topic, self._settings)

        def difference(name: str) -> str:
            return (
                f"{self._cluster.name(topic)} has {name}={found[name]} where the settings call for {wanted[name]}; "
                "`thresher topics --apply` changes it"
            )

        if ("compact" in found["cleanup.policy"]) != topic.compacted:
            raise ThresherError(difference("cleanup.policy"))
        if "delete" in found["cleanup.policy"] and found["retention.ms"] != wanted["retention.ms"]:
            logger.warning("%s.", difference("retention.ms"))

    def apply(self) -> None:
        """Give every topic the configuration that the settings call for."""
        resources = [
            ConfigResource(
                ResourceType.TOPIC,
                self._cluster.name(topic),
                incremental_configs=[
                    ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
                    for name, value in configuration(topic, self._settings).items()
                ],
            )
            for topic in ALL_TOPICS
        ]
        self._each(ALL_TOPICS, lambda: self._cluster.admin.incremental_alter_configs(resources))

    def _each(self, topics: Sequence[Topic], request: Callable[[], Mapping[Any, "Future[Any]"]]) -> dict[Topic, Any]:
        """One request's answer for each topic. One that is not there to describe, or is there already, has none."""
        started = time.monotonic()
        while True:
            answers, failed = {}, False
            futures = {getattr(key, "name", key): future for key, future in request().items()}
            for topic in topics:
                try:
                    answers[topic] = self._cluster.answer(futures[self._cluster.name(topic)], started)
                except KafkaException as error:
                    failed |= error.args[0].code() not in _NOTHING_TO_DO
            if not failed:
                return answers
            time.sleep(TICK_SECONDS)


def apply_plan(settings: Settings) -> dict[Topic, int]:
    """Make and configure the topics, and give their partition counts."""
    topics = Topics(Cluster(settings, patient=True), settings, create=True)
    topics.apply()
    return topics.partitions
