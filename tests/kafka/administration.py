"""What a cluster's administrator does."""

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from tests.waiting import wait_for
from thresher.log.kafka.plan import RIGHTS

RESOURCES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "transactional-id": ResourceType.TRANSACTIONAL_ID,
}


def admin_of(broker):
    return AdminClient({"bootstrap.servers": broker.address, "log_level": 0})


def make_topic(admin, name, partitions, config, replicas=-1):
    admin.create_topics([NewTopic(name, partitions, replicas, config=config)])[name].result()
    wait_for(lambda: name in admin.list_topics(timeout=60).topics)


def topics_of(admin, prefix):
    topics = admin.list_topics(timeout=60).topics
    return {name: topic for name, topic in topics.items() if name.startswith(f"{prefix}.")}


def config_of(admin, name):
    [future] = admin.describe_configs([ConfigResource("topic", name)]).values()
    return {name: entry.value for name, entry in future.result().items()}


def configure(admin, name, config):
    entries = [ConfigEntry(*item, incremental_operation=AlterConfigOpType.SET) for item in config.items()]
    resource = ConfigResource("topic", name, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()
    wait_for(lambda: config_of(admin, name).items() >= config.items())


def grant(broker, prefix, user="ann", without=()):
    """The rights that `thresher topics` prints."""
    admin = admin_of(broker)
    allow = AclPermissionType.ALLOW
    bindings = []
    for right in RIGHTS:
        for name in set(right.operations) - set(without):
            operation = name.replace("Configs", "_Configs").upper()
            resource = RESOURCES[right.resource]
            bindings.append(AclBinding(resource, f"{prefix}.", "PREFIXED", f"User:{user}", "*", operation, allow))
    for future in admin.create_acls(bindings).values():
        future.result()
    every = AclBindingFilter(ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, allow)
    wait_for(lambda: set(admin.describe_acls(every).result()) >= set(bindings))
