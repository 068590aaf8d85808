"""The topics' configuration. What would lose data is refused, and what would keep erased data is mended."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from confluent_kafka import KafkaError
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    ResourceType,
)

from thresher.errors import ThresherError
from thresher.log.kafka.cluster import Cluster, Forbidden, is_forbidden
from thresher.log.kafka.creation import policy_refuses
from thresher.log.kafka.limits import Config, alike, amount, nearest_allowed
from thresher.log.kafka.plan import (
    ALL_TOPICS,
    ARCHIVED,
    MESSAGE_BYTES,
    RETENTION_SETTINGS,
    Planned,
    configuration,
    must_erase,
    retention_seconds,
)
from thresher.records.topics import Topic
from thresher.settings import Settings
from thresher.text.durations import DAY

_HIDDEN_MESSAGE_BYTES = 10**6  # a little under Kafka's default
_HIDDEN_SEGMENT_MS = 7 * DAY * 1000  # Kafka's default
_ERASURE_PERIODS = ("delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms", "segment.ms")
_APPLY = "`thresher topics --apply` changes it"


class TopicConfigs:
    """Where the brokers do not show a setting, the plan's value is assumed, or a more careful one."""

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._shown: dict[Topic, Config] = {}
        self._own_retention: set[Topic] = set()  # the topics that do not take it from the broker's default

    def wanted(self, topic: Topic) -> Config:
        """An archive keeps records for as long as its topic does, whatever the settings say."""
        if topic in ARCHIVED:
            return configuration(topic, self.retention_seconds(ARCHIVED[topic]))
        return self._planned(topic)

    def retention_seconds(self, topic: Topic) -> float:
        """0 is for ever."""
        config = self._planned(topic) | self._found(topic)
        return max(0, int(config["retention.ms"])) / 1000 if _deletes(config) else 0

    def tombstone_seconds(self, topic: Topic) -> float:
        """How long a tombstone surely stays. Another process may bring a longer period down to the plan's."""
        if not topic.compacted:
            return math.inf
        planned = self._planned(topic)["delete.retention.ms"]
        return min(int(planned), int(self._found(topic).get("delete.retention.ms", planned))) / 1000

    def segment_seconds(self, topic: Topic) -> float:
        """A write that comes this long after a record closes that record's segment."""
        return int(self._found(topic).get("segment.ms", _HIDDEN_SEGMENT_MS)) / 1000

    def message_bytes(self) -> int:
        return min(int(self._found(topic).get("max.message.bytes", _HIDDEN_MESSAGE_BYTES)) for topic in ALL_TOPICS)

    def _planned(self, topic: Topic) -> Config:
        return configuration(topic, retention_seconds(topic, self._settings))

    def _found(self, topic: Topic) -> Config:
        if topic not in self._shown:
            self._describe([topic])
        return self._shown.get(topic, {})

    def _describe(self, topics: Sequence[Topic]) -> None:
        resources = [ConfigResource(ResourceType.TOPIC, self._cluster.name(topic)) for topic in topics]
        outcomes = self._cluster.ask_each(lambda: self._cluster.admin.describe_configs(resources))
        for topic in topics:
            entries = outcomes[self._cluster.name(topic)]
            if not isinstance(entries, KafkaError):
                self._shown[topic] = {name: entry.value for name, entry in entries.items() if entry.value is not None}
                if "retention.ms" in entries and _is_own(entries["retention.ms"]):
                    self._own_retention.add(topic)
            elif entries.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                self._shown[topic] = {}

    def apply(self) -> None:
        """Give every topic the configuration that the settings call for, or the nearest that is allowed."""
        self._describe(ALL_TOPICS)
        self._change({topic: self._planned(topic) for topic in ALL_TOPICS})

    def check(self) -> None:
        if unknown := [topic for topic in ALL_TOPICS if topic not in self._shown]:
            self._describe(unknown)
        self._replace_default_retention()
        for topic in ALL_TOPICS:
            if topic not in ARCHIVED:
                self._check_for_loss(topic)
        self._mend()
        for archive in ARCHIVED:
            self._check_for_loss(archive)
        self._report_hidden()
        if (size := self.message_bytes()) < MESSAGE_BYTES:
            self._cluster.say_once(
                f"Messages are kept under {size:,} bytes (max.message.bytes): a larger page is cut, "
                "and a larger post is set aside."
            )

    def _replace_default_retention(self) -> None:
        """Nobody chose a retention that comes from the broker's default, so a short one gives way to the settings."""
        changes = {}
        for topic in RETENTION_SETTINGS.keys() - self._own_retention:
            wanted = self.wanted(topic)["retention.ms"]
            if amount(self._found(topic).get("retention.ms", wanted)) < amount(wanted):
                changes[topic] = {"retention.ms": wanted}
        self._alter(changes)

    def _check_for_loss(self, topic: Topic) -> None:
        wanted = self.wanted(topic)
        config = wanted | self._found(topic)
        if ("compact" in config["cleanup.policy"]) != topic.compacted:
            raise ThresherError(f"{self._difference(topic, 'cleanup.policy')}, and would lose records; {_APPLY}")
        if not _deletes(config):
            return
        if amount(config["retention.bytes"]) < amount(wanted["retention.bytes"]):
            self._refuse(topic, "retention.bytes")
        is_chosen = topic in RETENTION_SETTINGS and topic in self._own_retention
        is_shorter = amount(config["retention.ms"]) < amount(wanted["retention.ms"])
        if is_shorter and not is_chosen:
            self._refuse(topic, "retention.ms")
        elif config["retention.ms"] != wanted["retention.ms"] and topic not in ARCHIVED:
            difference = self._difference(topic, "retention.ms")
            when = "sooner" if is_shorter else "later"
            self._cluster.say_once(f"{difference}, so its records go {when}; {_APPLY}, as far as Kafka allows.")

    def _refuse(self, topic: Topic, setting: str) -> None:
        """Go on only if the cluster allows no better."""
        difference = self._difference(topic, setting)
        wanted = self.wanted(topic)
        refusal = self._dry_run(topic, {setting: wanted[setting]})
        is_limited = refusal is not None and not is_forbidden(refusal)
        trial = Planned(f"{self._cluster.name(topic)}-trial", 1, wanted)
        if not is_limited and not policy_refuses(self._cluster, trial, setting):
            raise ThresherError(f"{difference}, and would lose records; {_APPLY}")
        self._cluster.say_once(f"{difference}, which Kafka does not allow: its oldest records will be lost.")

    def _difference(self, topic: Topic, setting: str) -> str:
        found = self._found(topic)[setting]
        wanted = self.wanted(topic)[setting]
        return f"{self._cluster.name(topic)} has {setting}={found} where the settings call for {wanted}"

    def _mend(self) -> None:
        try:
            self._change(self._to_mend())
        except Forbidden as error:
            self._cluster.say_once(f"What is erased may stay on the brokers' disks for more than a day. {error}")
            return
        limited: dict[str, list[str]] = defaultdict(list)
        for topic, changes in self._to_mend().items():
            for name in changes.keys() & _ERASURE_PERIODS if must_erase(topic) else ():
                limited[f"{name}={self._found(topic)[name]}, not {changes[name]}"].append(self._cluster.name(topic))
        if limited:
            values = "; ".join(f"{value}, for {listed(names)}" for value, names in sorted(limited.items()))
            self._cluster.say_once(
                f"The nearest that Kafka allows is {values}. What is erased leaves every answer in time, "
                "but stays on the brokers' disks longer by up to twice the difference."
            )

    def _to_mend(self) -> dict[Topic, Config]:
        changes = {}
        for topic in ALL_TOPICS:
            found = self._found(topic)
            wanted = self.wanted(topic)
            wrong = {name: value for name, value in wanted.items() if _needs_mending(topic, name, found, value)}
            if wrong:
                changes[topic] = wrong
        return changes

    def _change(self, changes: Mapping[Topic, Config]) -> None:
        refusals = self._alter(changes)
        if forbidden := {topic: changes[topic] for topic, refusal in refusals.items() if is_forbidden(refusal)}:
            raise Forbidden(self._what_to_ask_for(forbidden))
        for topics, wanted in alike({topic: changes[topic] for topic in refusals}):
            present = self._found(topics[0])
            if not all(self._found(topic).get(name) == present.get(name) for topic in topics for name in wanted):
                present = {}
            if allowed := nearest_allowed(partial(self._dry_run, topics[0]), {}, wanted, present):
                self._alter(dict.fromkeys(topics, allowed))

    def _dry_run(self, topic: Topic, config: Config) -> KafkaError | None:
        return self._alter({topic: config}, validate_only=True).get(topic)

    def _alter(self, changes: Mapping[Topic, Config], *, validate_only: bool = False) -> dict[Topic, KafkaError]:
        """Gives the refusals."""
        if not changes:
            return {}
        resources = [_alteration(self._cluster.name(topic), config) for topic, config in changes.items()]
        alter = self._cluster.admin.incremental_alter_configs
        outcomes = self._cluster.ask_each(lambda: alter(resources, validate_only=validate_only))
        refusals = {}
        for topic, config in changes.items():
            outcome = outcomes[self._cluster.name(topic)]
            if isinstance(outcome, KafkaError):
                refusals[topic] = outcome
            elif not validate_only:  # noted here, since a broker may show the old values a little longer
                self._shown[topic] = self._found(topic) | config
                if "retention.ms" in config:
                    self._own_retention.add(topic)
        return refusals

    def _what_to_ask_for(self, changes: Mapping[Topic, Config]) -> str:
        lines = [
            f"We may not configure the topics. Ask for the AlterConfigs right on the topics {self._cluster.prefix}.*, "
            "for `thresher topics --apply` to be run, or for these commands:"
        ]
        for topics, config in alike(changes):
            names = " ".join(map(self._cluster.name, topics))
            values = ",".join(
                f"{name}=[{value}]" if "," in value else f"{name}={value}" for name, value in config.items()
            )
            lines.append(
                f"  for topic in {names}; do kafka-configs.sh --bootstrap-server {self._cluster.address} "
                f"--alter --topic $topic --add-config '{values}'; done"
            )
        return "\n".join(lines)

    def _report_hidden(self) -> None:
        hidden = {name for topic in ALL_TOPICS for name in self._planned(topic).keys() - self._found(topic).keys()}
        if hidden:
            self._cluster.say_once(
                f"Kafka does not show the topics' {', '.join(sorted(hidden))}, so we cannot check that they keep "
                "what they must and drop what is erased. `thresher topics` prints the values and the right needed."
            )


def listed(names: Iterable[str]) -> str:
    """
    >>> listed("abcde")
    'a, b, c and 2 more'
    """
    names = list(names)
    return ", ".join(names) if len(names) <= 4 else f"{', '.join(names[:3])} and {len(names) - 3} more"


def _needs_mending(topic: Topic, name: str, found: Config, wanted: str) -> bool:
    if name not in found or found[name] == wanted:
        return False
    if name == "delete.retention.ms" and not topic.erasable:
        return int(found[name]) < int(wanted)
    if name in _ERASURE_PERIODS:
        return amount(found[name]) > amount(wanted)
    return topic in ARCHIVED and name in ("cleanup.policy", "retention.ms")


def _deletes(config: Config) -> bool:
    return "delete" in config["cleanup.policy"]


def _is_own(entry: ConfigEntry) -> bool:
    return ConfigSource(entry.source) == ConfigSource.DYNAMIC_TOPIC_CONFIG


def _alteration(topic: str, config: Config) -> ConfigResource:
    entries = [ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET) for name, value in config.items()]
    return ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
