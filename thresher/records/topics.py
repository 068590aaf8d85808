"""The topics. Everything between two parts of thresher is a record on one of them."""

import zlib
from typing import NamedTuple


class Topic(NamedTuple):
    name: str
    compacted: bool = False  # only the last record of each key need be kept; a value of None erases the key
    partitioned: bool = True


INBOX = Topic("inbox")  # public records, from anyone, under any key
PAGES = Topic("pages")  # by registered domain
POSTS = Topic("posts")  # by user
URLS = Topic("urls", compacted=True)  # by registered domain
EDGES = Topic("edges", compacted=True)  # by the registered domain that is linked to
VERDICTS = Topic("verdicts", compacted=True)
EVIDENCE = Topic("evidence", compacted=True)
TRENDS = Topic("trends", compacted=True)
LINKS = Topic("links", compacted=True, partitioned=False)  # what the graph job found
DOMAINS = Topic("domains", compacted=True, partitioned=False)  # a person's word on whole domains
POLICIES = Topic("policies", partitioned=False)
MODELS = Topic("models", compacted=True, partitioned=False)
REJECTS = Topic("rejects", compacted=True, partitioned=False)
BOOKMARKS = Topic("bookmarks", compacted=True, partitioned=False)  # how far each file and feed has been published
TALLIES = Topic("tallies", compacted=True, partitioned=False)

TOPICS = (
    *(INBOX, PAGES, POSTS, URLS, EDGES, VERDICTS, EVIDENCE, TRENDS),
    *(LINKS, DOMAINS, POLICIES, MODELS, REJECTS, BOOKMARKS, TALLIES),
)


class Message(NamedTuple):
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
