"""Kafka's own topics need a number of brokers. With fewer, a client only hears that no coordinator is available."""

from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from confluent_kafka import TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType  # type: ignore[attr-defined]

_RESPONSE_SECONDS = 2


class _Need(NamedTuple):
    setting: str  # of the brokers
    default: int
    action: str
    topic: str | None = None  # once this exists, the setting no longer matters


_NEEDS = (
    _Need("transaction.state.log.replication.factor", 3, "make its transaction log", "__transaction_state"),
    _Need("transaction.state.log.min.isr", 2, "write its transaction log"),
    _Need("offsets.topic.replication.factor", 3, "make its offsets topic", "__consumer_offsets"),
)


def broker_shortage(admin: AdminClient) -> str | None:
    """What the cluster cannot do for want of brokers, if it responds at all."""
    description = _soon(admin.describe_cluster(request_timeout=_RESPONSE_SECONDS))
    if not description or not description.nodes:
        return None
    up = len(description.nodes)
    config = broker_config(admin, description.nodes[0].id)
    unmet = []
    for need in _NEEDS:
        shown = config.get(need.setting)
        if int(shown or need.default) > up and not (need.topic and _exists(admin, need.topic)):
            value = f"={shown}" if shown else f", by default {need.default},"
            unmet.append(f"{need.setting}{value} to {need.action}")
    if not unmet:
        return None
    return (
        f"it has {up} {'broker' if up == 1 else 'brokers'} up, and {'needs' if config else 'may need'} "
        f"{', '.join(unmet)}: start more brokers, or set these to {up} on the brokers"
    )


def broker_config(admin: AdminClient, broker: int) -> dict[str, str | None]:
    """Empty where the cluster does not show it."""
    resource = ConfigResource(ResourceType.BROKER, str(broker))
    futures = admin.describe_configs([resource], request_timeout=_RESPONSE_SECONDS)
    return {name: entry.value for name, entry in (_soon(futures[resource]) or {}).items()}


def _exists(admin: AdminClient, topic: str) -> bool:
    futures = admin.describe_topics(TopicCollection([topic]), request_timeout=_RESPONSE_SECONDS)
    return _soon(futures[topic]) is not None


def _soon(future: "Future[Any]") -> Any:
    """None if the request fails or is slow."""
    is_done = wait([future], _RESPONSE_SECONDS).done
    return future.result() if is_done and not future.exception() else None
