"""Which topics and rights thresher needs of a cluster. Nothing here talks to one."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from thresher.records.topics import EVIDENCE, INBOX, PAGES, POSTS, REJECTS, TOPICS, TRENDS, Topic
from thresher.settings import Settings
from thresher.text.durations import DAY, HOUR

MESSAGE_BYTES = 8 << 20
SEGMENT_SECONDS = 6 * HOUR
TOMBSTONE_SECONDS = 7 * DAY  # a reader that stays away for longer may miss that a key was erased

CHANGELOGS = {topic: Topic(f"{topic.name}-state", compacted=True) for topic in (INBOX, PAGES, POSTS)}
ALL_TOPICS = (*TOPICS, *CHANGELOGS.values())

# A deleted post's text has to leave all of these within a day.
TRIMMED = (INBOX, POSTS)  # by the workers
SAMPLED = (EVIDENCE, TRENDS, CHANGELOGS[POSTS])  # compaction removes what a later record has replaced


class Right(NamedTuple):
    resource: str  # of those whose names start with the prefix
    operations: tuple[str, ...]
    purpose: str


RIGHTS = (
    Right("topic", ("Read", "Describe"), "every command"),
    Right("group", ("Read", "Describe"), "every command"),
    Right("topic", ("Write",), "all but queries"),
    Right("transactional-id", ("Write", "Describe"), "all but queries"),
    Right("topic", ("DescribeConfigs",), "checking retention and the size of a message"),
    Right("topic", ("Delete",), "workers, to erase the text of deleted posts"),
    Right("topic", ("Create", "AlterConfigs"), "making the topics, unless someone else does"),
)


class Planned(msgspec.Struct):
    topic: str
    partitions: int
    config: dict[str, str]


def planned(settings: Settings, partitions: Mapping[Topic, int] | None = None) -> list[Planned]:
    """Every topic, with the partitions that it has or else would be given."""
    counts = partitions or {topic: settings.kafka_partitions if topic.partitioned else 1 for topic in ALL_TOPICS}
    return [Planned(name_of(topic, settings), counts[topic], configuration(topic, settings)) for topic in ALL_TOPICS]


def name_of(topic: Topic, settings: Settings) -> str:
    return f"{settings.kafka_prefix}.{topic.name}"


def configuration(topic: Topic, settings: Settings) -> dict[str, str]:
    """The settings of a topic that must not be left to the broker's defaults."""
    posts, pages = settings.post_retention_days, settings.page_retention_days
    days = {INBOX: posts, POSTS: posts, REJECTS: posts, PAGES: pages}.get(topic, 0)
    policies = ["compact"] * topic.compacted + ["delete"] * (bool(days) or not topic.compacted)
    config = {
        "cleanup.policy": ",".join(policies),
        "retention.ms": round(days * DAY * 1000) or -1,
        "retention.bytes": -1,
        "max.message.bytes": MESSAGE_BYTES,
    }
    if topic.compacted:
        config["delete.retention.ms"] = TOMBSTONE_SECONDS * 1000
    if topic in SAMPLED:
        config["max.compaction.lag.ms"] = 8 * HOUR * 1000
    if days or topic in TRIMMED:
        config["segment.ms"] = SEGMENT_SECONDS * 1000  # only whole segments leave the disk
    return {name: str(value) for name, value in config.items()}
