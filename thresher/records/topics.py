"""The topics. Everything between two parts of thresher is a record on one of them."""

import zlib
from typing import NamedTuple

import msgspec


class Topic(NamedTuple):
    name: str
    compacted: bool = False  # only the last record of each key need be kept; a value of None erases the key
    partitioned: bool = True
    erasable: bool = False  # what is replaced or erased must be gone within a day, and so must the tombstone


INBOX = Topic("inbox")  # public records, from anyone, under any key
PAGES = Topic("pages")  # by registered domain
POSTS = Topic("posts")  # by user
URLS = Topic("urls", compacted=True, erasable=True)  # by registered domain
EDGES = Topic("edges", compacted=True, erasable=True)  # by the registered domain that is linked to
VERDICTS = Topic("verdicts", compacted=True, erasable=True)
EVIDENCE = Topic("evidence", compacted=True, erasable=True)
TRENDS = Topic("trends", compacted=True, erasable=True)
LINKS = Topic("links", compacted=True, partitioned=False, erasable=True)  # link scores, and links seeded from posts
DOMAINS = Topic("domains", compacted=True, partitioned=False)  # blocks, and manual labels on whole domains
POLICIES = Topic("policies", partitioned=False)
MODELS = Topic("models", compacted=True, partitioned=False)
REJECTS = Topic("rejects", compacted=True, partitioned=False, erasable=True)
SOURCES = Topic("bookmarks", compacted=True, partitioned=False)  # feeds' source offsets, and files' fingerprints
COUNTERS = Topic("tallies", compacted=True, partitioned=False)
SKETCHES = Topic("sketches", partitioned=False)  # the fingerprints of all partitions' posts meet here
CAMPAIGNS = Topic("campaigns", compacted=True, partitioned=False, erasable=True)
PARTICIPANTS = Topic("participants", compacted=True, partitioned=False, erasable=True)  # each account's campaigns
RATINGS = Topic("ratings", compacted=True, partitioned=False, erasable=True)  # what user processors know of hosts
LABEL_HISTORY = Topic("labels", compacted=True, partitioned=False, erasable=True)

# For each topic that a processor reads, the topic that holds the processor's state.
CHANGELOGS = {
    topic: Topic(f"{topic.name}-state", compacted=True, partitioned=topic.partitioned, erasable=True)
    for topic in (INBOX, PAGES, POSTS, SKETCHES)
}

TOPICS = (
    *(INBOX, PAGES, POSTS, URLS, EDGES, VERDICTS, EVIDENCE, TRENDS),
    *(LINKS, DOMAINS, POLICIES, MODELS, REJECTS, SOURCES, COUNTERS),
    *CHANGELOGS.values(),
    *(SKETCHES, CAMPAIGNS, PARTICIPANTS, RATINGS, LABEL_HISTORY),
)


class Message(msgspec.Struct, frozen=True, gc=False):
    """A record on its way to a topic."""

    topic: Topic
    value: bytes | None
    key: bytes | None = None
    route: str | int | None = None  # what to partition by, or the partition itself; by default the key

    def partition(self, partitions: int) -> int:
        if isinstance(self.route, int):
            return self.route
        return partition_of((self.key or b"") if self.route is None else self.route.encode(), partitions)


def partition_of(route: bytes, partitions: int) -> int:
    return zlib.crc32(route) % partitions
