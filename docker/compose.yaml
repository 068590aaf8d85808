# Kafka, two crawlers and two workers on one machine; docs/kafka.md has more.
#
#   SEEDS=$PWD/seeds.txt docker compose -f docker/compose.yaml up --build
#   thresher verdicts --kafka 127.0.0.1:9092
name: thresher

x-thresher: &thresher
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  depends_on: [kafka] # each part waits for the broker by itself
  environment:
    THRESHER_KAFKA: kafka:19092
    THRESHER_CONTACT: ${CONTACT:-}
  deploy:
    replicas: 2

services:
  worker:
    <<: *thresher
    command: [process]
    restart: unless-stopped

  crawler:
    <<: *thresher
    command: [crawl, --seeds, /seeds.txt, --max-pages, "${MAX_PAGES:-1000}"]
    restart: on-failure:5
    volumes:
      - type: bind
        source: ${SEEDS:?set SEEDS to the full path of a file of URLs}
        target: /seeds.txt
        read_only: true

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

volumes:
  kafka:
