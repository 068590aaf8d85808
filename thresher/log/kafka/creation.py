"""Making topics, with as many replicas as the cluster calls for and the nearest configuration that it allows."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaError
from confluent_kafka.cimpl import NewTopic

from thresher.errors import ThresherError
from thresher.log.kafka.cluster import Cluster, Forbidden, is_forbidden
from thresher.log.kafka.limits import Config, alike, nearest_allowed
from thresher.log.kafka.plan import Planned
from thresher.log.kafka.shortage import broker_config
from thresher.text.durations import DAY

USUAL_REPLICAS = 3

_CLUSTER_DEFAULT = -1  # as a number of replicas
_RETRY_SECONDS = 1
# A policy may both limit a setting and demand that it is given.
_MODEST = {"retention.ms": str(7 * DAY * 1000), "delete.retention.ms": str(DAY * 1000)}


class _MadeMeanwhile(Exception):
    """Another process is making the topics."""


def default_replicas(cluster: Cluster) -> int:
    """1 where the cluster does not show it."""
    config = broker_config(cluster.admin, cluster.brokers[0])
    return int(config.get("default.replication.factor") or 1)


def create_topics(cluster: Cluster, plan: Sequence[Planned]) -> None:
    """Some may be left to another process that is making them too."""
    try:
        with suppress(_MadeMeanwhile):
            _await_brokers(cluster, plan[0])
            new = _allowed_topics(cluster, plan)
            for name, outcome in cluster.ask_each(lambda: cluster.admin.create_topics(new)).items():
                if refusal := _refusal(outcome):
                    raise ThresherError(f"Kafka refuses to make {name}: {refusal.str()}")
    except Forbidden:
        raise Forbidden(_what_to_ask_for(cluster, plan)) from None


def policy_refuses(cluster: Cluster, row: Planned, setting: str) -> bool:
    """Whether a setting is what keeps such a topic from being made. Its name must be free."""
    with suppress(Forbidden, _MadeMeanwhile):
        _, allowed = _allowed(cluster, row, _replica_choices(cluster))
        return allowed.get(setting) != row.config[setting]
    return False


def _await_brokers(cluster: Cluster, row: Planned) -> None:
    """A cluster that is starting may not yet have the brokers for its default number of replicas."""
    started = time.monotonic()
    while refusal := _dry_run(cluster, row, _CLUSTER_DEFAULT, {}):
        if refusal.code() != KafkaError.INVALID_REPLICATION_FACTOR:
            return
        cause = f"its default.replication.factor needs more brokers than are up: {refusal.str().rstrip('.')}"
        cluster.waiting(started, cause)
        time.sleep(_RETRY_SECONDS)


def _replica_choices(cluster: Cluster) -> list[int]:
    """Best first. Once there are brokers enough for the default, only a policy can lead to fewer."""
    most = max(USUAL_REPLICAS, default_replicas(cluster))
    return [*range(most, 1, -1), _CLUSTER_DEFAULT, most + 1, most + 2, 1]


def _allowed_topics(cluster: Cluster, plan: Sequence[Planned]) -> list[NewTopic]:
    choices = _replica_choices(cluster)
    rows = {row.topic: row for row in plan}
    new = []
    for names, _ in alike({row.topic: row.config for row in plan}):
        replicas, config = _allowed(cluster, rows[names[0]], choices)
        choices = choices[choices.index(replicas) :]
        new += [NewTopic(name, rows[name].partitions, replicas, config=config) for name in names]
    return new


def _allowed(cluster: Cluster, row: Planned, choices: Sequence[int]) -> tuple[int, Config]:
    """The first of the numbers of replicas that is allowed, and the nearest configuration."""
    least = {"cleanup.policy": row.config["cleanup.policy"].split(",")[0]}
    causes = []
    for replicas in choices:
        dry_run = partial(_dry_run, cluster, row, replicas)
        refusal = dry_run(row.config)
        if not refusal:
            return replicas, row.config
        if refusal.code() != KafkaError.INVALID_REPLICATION_FACTOR:
            for base in (least, least | _MODEST):
                if not (refusal := dry_run(base)):
                    return replicas, nearest_allowed(dry_run, base, row.config, present=base)
            causes.append(refusal.str())
    cause = "; ".join(dict.fromkeys(causes)) or "no number of replicas is allowed"
    raise ThresherError(f"Kafka refuses to make {row.topic} with cleanup.policy={least['cleanup.policy']}: {cause}")


def _dry_run(cluster: Cluster, row: Planned, replicas: int, config: Config) -> KafkaError | None:
    new = NewTopic(row.topic, row.partitions, replicas, config=config)
    outcomes = cluster.ask_each(lambda: cluster.admin.create_topics([new], validate_only=True))
    return _refusal(outcomes[row.topic])


def _refusal(outcome: KafkaError | None) -> KafkaError | None:
    if outcome is not None and is_forbidden(outcome):
        raise Forbidden
    if outcome is not None and outcome.code() == KafkaError.TOPIC_ALREADY_EXISTS:
        raise _MadeMeanwhile
    return outcome


def _what_to_ask_for(cluster: Cluster, plan: Sequence[Planned]) -> str:
    lines = [
        f"Kafka at {cluster.address} lacks topics that we may not make. Ask for the Create right on the topics "
        f"{cluster.prefix}.* (`thresher topics` prints all the rights needed), or for these commands to be run:"
    ]
    for row in plan:
        config = " ".join(f"--config {name}={value}" for name, value in row.config.items())
        lines.append(
            f"  kafka-topics.sh --bootstrap-server {cluster.address} --create --topic {row.topic} "
            f"--partitions {row.partitions} {config}"
        )
    return "\n".join(lines)
