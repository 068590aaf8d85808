"""Short runs of the user processor, and all that they leave in the topics and files."""

from tests.searching import in_the_files
from thresher.log import read_all
from thresher.records.topics import PAGES, POSTS, TOPICS
from thresher.stream.jobs import USERS
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, route
from thresher.stream.runtime.worker import work


def run_users(log, settings, records=(), *also, **origin):
    """A short run of a worker, after some records and further messages have been published."""
    adopt(log, settings, "user")
    log.write([*route(records, log.partitions(POSTS), **origin), *also])
    work(log, settings, [USERS], until=lambda: True)


def close(log, *users):
    return close_messages("user", users, log.partitions(POSTS))


def in_the_topics(log):
    """As compaction will leave them, on Kafka."""
    found = [
        record.value
        for topic in (PAGES, POSTS)
        for batch in log.history(topic, log.ends(topic))
        for record in batch.records
    ]
    for topic in TOPICS:
        if topic.compacted:
            latest = {record.key: record.value for record in read_all(log, topic)}
            found += [key + value for key, value in latest.items() if value is not None]
    return b"\n".join(found)


def everywhere(log, settings):
    return in_the_topics(log) + in_the_files(settings.data)
