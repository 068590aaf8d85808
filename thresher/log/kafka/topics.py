"""Finding the topics, and seeing that none is missing."""

import hashlib
import time
from collections.abc import Sequence
from typing import Any

from confluent_kafka import KafkaError, TopicCollection

from thresher.errors import ThresherError
from thresher.log.kafka.cluster import Cluster
from thresher.log.kafka.configs import TopicConfigs, listed
from thresher.log.kafka.creation import USUAL_REPLICAS, create_topics, default_replicas
from thresher.log.kafka.plan import ALL_TOPICS, COMPANIONS, Planned
from thresher.records.topics import CHANGELOGS, PAGES, POSTS, TOPICS, Topic
from thresher.settings import Settings

_IDENTIFYING = TOPICS[:18]  # those of the first release, so that a topic added since does not make it another log
_SPREAD_SECONDS = 0.05  # for every broker to hear of a new topic


class Topics:
    """The topics as the brokers have them. Their partition counts outrank the settings.

    A query makes none of the topics that are newer than the cluster. It takes them to be empty.
    """

    def __init__(self, cluster: Cluster, configs: TopicConfigs, settings: Settings, *, create: bool) -> None:
        self._cluster = cluster
        self._configs = configs
        self._settings = settings
        self._found: dict[Topic, Any] = {}
        self._refusals: dict[Topic, KafkaError] = {}
        self.partitions: dict[Topic, int] = {}
        self._describe(ALL_TOPICS)
        if not create and not self._found:
            self._cluster.check(self._refusals[PAGES])
            raise ThresherError(
                f"Kafka at {cluster.address} has no topics called {cluster.prefix}.*: "
                "crawl, ingest or process first, or set kafka_prefix"
            )
        if create or not all(map(self.exists, _IDENTIFYING)):
            self.create_missing()
        ids = " ".join(str(self._found[topic].topic_id) for topic in _IDENTIFYING)
        self.identity = hashlib.blake2b(ids.encode(), digest_size=6).hexdigest()

    def exists(self, topic: Topic) -> bool:
        """Raises Forbidden if we may not know."""
        if topic not in self._found:
            self._describe([topic])
        if topic not in self._found:
            self._cluster.check(self._refusals[topic])
        return topic in self._found

    def create_missing(self) -> None:
        started = time.monotonic()
        while missing := [topic for topic in ALL_TOPICS if topic not in self._found]:
            self._cluster.waiting(started)
            create_topics(self._cluster, [self._planned(topic) for topic in missing])
            time.sleep(_SPREAD_SECONDS)
            self._describe(missing)

    def _planned(self, topic: Topic) -> Planned:
        return Planned(self._cluster.name(topic), self.partitions[topic], self._configs.wanted(topic))

    def _describe(self, topics: Sequence[Topic]) -> None:
        names = TopicCollection([self._cluster.name(topic) for topic in topics])
        outcomes = self._cluster.ask_each(lambda: self._cluster.admin.describe_topics(names))
        for topic in topics:
            outcome = outcomes[self._cluster.name(topic)]
            if isinstance(outcome, KafkaError):
                self._refusals[topic] = outcome
            else:
                self._found[topic] = outcome
        self.partitions.update({topic: self._partition_count(topic) for topic in ALL_TOPICS})
        self._check_partitions()

    def _partition_count(self, topic: Topic) -> int:
        """A topic that is missing will get as many as those that it goes with."""
        if topic not in self._found and not topic.partitioned:
            return 1
        origin = COMPANIONS.get(topic, topic)
        for other in (topic, origin, CHANGELOGS.get(origin), PAGES, POSTS):
            if other in self._found:
                return len(self._found[other].partitions)
        return self._settings.kafka_partitions

    def _check_partitions(self) -> None:
        name = self._cluster.name
        for companion, topic in COMPANIONS.items():
            if self.partitions[topic] != self.partitions[companion]:
                raise ThresherError(
                    f"{name(topic)} has {self.partitions[topic]} partitions and {name(companion)} has "
                    f"{self.partitions[companion]}. They must match, and cannot change once they hold data: "
                    "make the topics again, or set another kafka_prefix"
                )

    def check_replicas(self) -> None:
        """Only an administrator can add replicas, so too few are reported."""
        wanted = max(default_replicas(self._cluster), min(len(self._cluster.brokers), USUAL_REPLICAS))
        counts = {
            self._cluster.name(topic): min(len(partition.replicas) for partition in description.partitions)
            for topic, description in self._found.items()
        }
        if short := [name for name, count in counts.items() if count < wanted]:
            self._cluster.say_once(
                f"Too few replicas ({min(counts.values())}, where this cluster calls for {wanted}) in {listed(short)}: "
                "records can be lost with a broker. kafka-reassign-partitions.sh adds replicas."
            )


def apply_plan(settings: Settings) -> dict[Topic, int]:
    """Make and configure the topics, and give their partition counts."""
    cluster = Cluster(settings, patient=True)
    configs = TopicConfigs(cluster, settings)
    topics = Topics(cluster, configs, settings, create=True)
    configs.apply()
    configs.check()
    topics.check_replicas()
    return topics.partitions
