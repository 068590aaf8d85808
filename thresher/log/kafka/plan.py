"""Which topics and rights thresher needs of a cluster. Nothing here talks to one."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from thresher.log import TOMBSTONE_SECONDS
from thresher.records.topics import CHANGELOGS, INBOX, PAGES, POSTS, REJECTS, TOPICS, Topic
from thresher.settings import Settings
from thresher.text.durations import DAY, HOUR

MESSAGE_BYTES = 8 << 20

# With the periods of the workers, these add up to less than a day. docs/kafka.md gives the sums.
SEGMENT_SECONDS = 4 * HOUR  # only a closed segment is compacted or deleted
COMPACTION_SECONDS = 4 * HOUR
LONG_TOMBSTONE_SECONDS = 365 * DAY  # where keys hold nothing to erase

ARCHIVES = {topic: Topic(f"{topic.name}-archive", compacted=True, erasable=True) for topic in (PAGES, POSTS)}
ARCHIVED = {archive: topic for topic, archive in ARCHIVES.items()}
POSITIONS = Topic("positions", compacted=True)  # Kafka forgets an idle group's own after a week
ALL_TOPICS = (*TOPICS, *ARCHIVES.values(), POSITIONS)

# The topics that hold something for each partition of another, and so need as many partitions.
COMPANIONS = {changelog: topic for topic, changelog in CHANGELOGS.items()} | ARCHIVED

RETENTION_SETTINGS = {
    PAGES: "page_retention_days",
    POSTS: "post_retention_days",
    INBOX: "post_retention_days",
    REJECTS: "post_retention_days",
}


class Right(NamedTuple):
    resource: str  # of those whose names start with the prefix
    operations: tuple[str, ...]
    purpose: str


RIGHTS = (
    Right("topic", ("Read", "Describe"), "every command"),
    Right("group", ("Read", "Describe"), "every command"),
    Right("topic", ("Write",), "all but queries"),
    Right("transactional-id", ("Write", "Describe"), "all but queries"),
    Right("topic", ("DescribeConfigs",), "checking the topics' configuration"),
    Right("topic", ("Delete",), "workers, to erase what was deleted or forgotten"),
    Right("topic", ("Create", "AlterConfigs"), "making and mending the topics, unless someone else does"),
)


class Planned(msgspec.Struct):
    topic: str
    partitions: int
    config: dict[str, str]


def planned(settings: Settings, partitions: Mapping[Topic, int] | None = None) -> list[Planned]:
    """Every topic, with the partitions that it has or else would be given."""
    plan = []
    for topic in ALL_TOPICS:
        usual = settings.kafka_partitions if topic.partitioned else 1
        count = partitions[topic] if partitions else usual
        config = configuration(topic, retention_seconds(topic, settings))
        plan.append(Planned(name_of(topic, settings), count, config))
    return plan


def name_of(topic: Topic, settings: Settings) -> str:
    return f"{settings.kafka_prefix}.{topic.name}"


def retention_seconds(topic: Topic, settings: Settings) -> float:
    """How long the settings ask the brokers to keep a topic's records; 0 is for ever."""
    setting = RETENTION_SETTINGS.get(ARCHIVED.get(topic, topic))
    return float(getattr(settings, setting)) * DAY if setting else 0


def must_erase(topic: Topic) -> bool:
    """Whether erased records have to leave the brokers' disks within a day."""
    return topic.erasable or topic in CHANGELOGS


def configuration(topic: Topic, retention: float) -> dict[str, str]:
    """The settings of a topic that must not be left to the broker's defaults."""
    policies = ["compact"] if topic.compacted else []
    if retention or not topic.compacted:
        policies.append("delete")
    config = {
        "cleanup.policy": ",".join(policies),
        "retention.ms": round(retention * 1000) or -1,
        "retention.bytes": -1,
        "max.message.bytes": MESSAGE_BYTES,
    }
    if topic.erasable:
        config["delete.retention.ms"] = TOMBSTONE_SECONDS * 1000
        config["min.compaction.lag.ms"] = 0
        config["max.compaction.lag.ms"] = COMPACTION_SECONDS * 1000
    elif topic.compacted:
        config["delete.retention.ms"] = LONG_TOMBSTONE_SECONDS * 1000
    if must_erase(topic) or topic == POSITIONS:
        config["segment.ms"] = SEGMENT_SECONDS * 1000
    return {name: str(value) for name, value in config.items()}
