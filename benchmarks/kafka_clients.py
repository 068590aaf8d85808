"""Why the client is confluent-kafka: the CPU time of both Python clients for small records, such as URLs.

pip install "kafka-python[crc32c]" && python -m benchmarks.kafka_clients
"""

import os
import time
from collections.abc import Callable

import confluent_kafka
import kafka
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.common import report, scratch
from tools.kafka.broker import Broker

TRANSACTIONS = 20
EACH = 3000
PARTITIONS = 12
VALUE = os.urandom(200)


def write(producer, send: Callable[..., object], topic: str) -> None:
    producer.init_transactions()
    for _ in range(TRANSACTIONS):
        producer.begin_transaction()
        for number in range(EACH):
            send(topic, VALUE, b"%d" % number, partition=number % PARTITIONS)
        producer.commit_transaction()


def with_confluent(address: str, topic: str) -> None:
    producer = confluent_kafka.Producer({"bootstrap.servers": address, "transactional.id": topic, "log_level": 0})
    write(producer, producer.produce, topic)
    consumer = confluent_kafka.Consumer({"bootstrap.servers": address, "group.id": topic})
    values = []
    consumer.assign([confluent_kafka.TopicPartition(topic, partition, 0) for partition in range(PARTITIONS)])
    while len(values) < TRANSACTIONS * EACH:
        values += [message.value() for message in consumer.consume(500, 0.1)]
    consumer.close()


def with_kafka_python(address: str, topic: str) -> None:
    producer = kafka.KafkaProducer(bootstrap_servers=address, transactional_id=topic, linger_ms=5)
    write(producer, producer.send, topic)
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    consumer = kafka.KafkaConsumer(bootstrap_servers=address, **options)
    values = []
    consumer.assign([kafka.TopicPartition(topic, partition) for partition in range(PARTITIONS)])
    while len(values) < TRANSACTIONS * EACH:
        values += [record.value for records in consumer.poll(100).values() for record in records]
    consumer.close()
    producer.close()


def main() -> None:
    with scratch() as folder, Broker(folder) as broker:
        admin = AdminClient({"bootstrap.servers": broker.address, "log_level": 0})
        for name, client in {"confluent-kafka": with_confluent, "kafka-python": with_kafka_python}.items():
            admin.create_topics([NewTopic(name, PARTITIONS)])[name].result()
            start = time.process_time()
            client(broker.address, name)
            report(f"{name}: µs to write and read a record", (time.process_time() - start) / TRANSACTIONS / EACH * 1e6)


if __name__ == "__main__":
    main()
