"""`thresher ingest x|bluesky|mastodon`: publish a feed as it comes, each batch with the cursor that it reaches."""

import heapq
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from thresher.ingest.arrivals import arrivals
from thresher.ingest.feeds.connection import Arrival, Feed, last_cursor, reconnecting
from thresher.ingest.migration import migrate_mastodon_users
from thresher.ingest.publisher import Publisher, open_publisher
from thresher.ingest.summary import Summary
from thresher.log import Log
from thresher.log.decoding import decoded
from thresher.records.posts import DECODER, Posts, Sweep
from thresher.records.topics import POSTS
from thresher.settings import Settings
from thresher.stream.router import to_every_partition
from thresher.system.stopping import on_stop
from thresher.view import sources

_MOST_EVENTS = 5000  # in one transaction
_RECALLED = 1000  # records, each of one post at least
_LAST_SECONDS = 1  # that the processor is given after Ctrl-C; the next run does the rest


def open_feed(service: str, url: str | None) -> Feed:
    """Only the service's own client is imported."""
    if service == "x":
        from thresher.ingest.feeds.x import XFeed

        return XFeed(url)
    if service == "bluesky":
        from thresher.ingest.feeds.bluesky import BlueskyFeed

        return BlueskyFeed(url)
    from thresher.ingest.feeds.mastodon import MastodonFeed

    return MastodonFeed(url)


def follow_feed(settings: Settings, feed: Feed, max_posts: int = 0) -> Summary:
    """Publish until `max_posts` have come (0: without end) or Ctrl-C is pressed. Then everyone seen is closed."""
    summary = Summary()
    with suppress(KeyboardInterrupt), open_publisher(settings) as publisher:
        summary = publisher.summary
        migrate_mastodon_users(publisher)
        publisher.prepare("user")
        signalled: list[bool] = []  # not an Event, whose lock a second signal could find taken
        with on_stop(lambda: signalled.append(True)):
            _publish_all(feed, max_posts, publisher, until=lambda: bool(signalled))
            _close_users(publisher, time.time())
            if signalled:
                publisher.linger(_LAST_SECONDS)
                raise KeyboardInterrupt  # leaves the processor's block by the short way
        publisher.drain()
    return summary


def _publish_all(feed: Feed, max_posts: int, publisher: Publisher, until: Callable[[], bool]) -> None:
    key_of_whole = sources.CURSOR + feed.name.encode()
    key = key_of_whole + feed.selection.encode()
    idle = publisher.settings.idle_seconds
    cursor = sources.cursor_of(publisher.view, key) or sources.cursor_of(publisher.view, key_of_whole)
    if cursor and feed.server:
        feed.recall(_last_posts(publisher.log, feed.server))
    swept = time.monotonic()
    for batch in arrivals(capped(reconnecting(feed, cursor), max_posts), _MOST_EVENTS):
        _publish(batch, key, publisher, feed.server)
        if until():
            return
        if idle and time.monotonic() - swept > idle / 10:
            _close_users(publisher, time.time() - idle)
            swept = time.monotonic()


def _last_posts(log: Log, server: str) -> list[str]:
    """The ids of a server's last posts, the oldest first. Only their records are decoded."""
    records = (record for batch in log.history(POSTS, log.ends(POSTS)) for record in batch.records)
    name = server.encode()
    own = (record for record in records if record.value and name in record.value)
    last = heapq.nlargest(_RECALLED, own, key=lambda record: (record.time, record.offset))
    packs = [pack for _, pack in decoded(reversed(last), DECODER.decode) if isinstance(pack, Posts)]
    return list(dict.fromkeys(post.id for pack in packs if pack.server == server for post in pack.posts))


def capped(events: Iterable[Arrival], max_posts: int) -> Iterator[Arrival]:
    """Hangs up on reaching the cap, before another post is read."""
    posts = 0
    for arrival in events:
        yield arrival
        posts += arrival.posts
        if posts >= max_posts > 0:
            return


def _publish(batch: list[Arrival], key: bytes, publisher: Publisher, server: str) -> None:
    records = list(itertools.chain.from_iterable(arrival.records for arrival in batch))
    publisher.summary.add(records)
    cursor = last_cursor(batch)
    also = [sources.SourceRecord(cursor.encode()).message(key)] if cursor else []
    publisher.write(records, also, live=True, server=server)


def _close_users(publisher: Publisher, heard_before: float) -> None:
    publisher.write([], to_every_partition(publisher.log, POSTS, Sweep(close_before=heard_before)))
