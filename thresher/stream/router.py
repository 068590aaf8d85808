"""The router: public records in, messages for `pages` and `posts` out. It keeps no state."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from thresher.records.control import Close, Control
from thresher.records.pages import ParsedPage
from thresher.records.posts import Deletes, Follows, Posts, Sweep
from thresher.records.public import Delete, Follow, Post
from thresher.records.reports import Reject
from thresher.records.topics import PAGES, POSTS, Message, Topic, partition_of
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.text.durations import DAY
from thresher.text.urls import domain_of, host_of

T = TypeVar("T")
Routable = ParsedPage | Post | Follow | Delete | Reject

PACK = 100

_pack = msgspec.msgpack.Encoder().encode
_user, _followed = attrgetter("user"), attrgetter("follows")


def route(records: Iterable[Routable], post_partitions: int, *, live: bool = False) -> list[Message]:
    """Messages that keep each key's records in the order given. What is `live` expires as the settings say."""
    received = time.time() if live else None
    messages: list[Message] = []
    for kind, run in itertools.groupby(records, type):
        lot: list[Any] = list(run)
        if kind is ParsedPage:
            messages += map(page_message, lot)
        elif kind is Reject:
            messages += map(Reject.message, lot)
        elif kind is Follow:
            messages += _follow_messages(lot, received, post_partitions)
        else:
            record = partial(Posts if kind is Post else Deletes, received=received)
            messages += _packed(POSTS, lot, _user, record, post_partitions)
    return messages


def page_message(page: ParsedPage) -> Message:
    host = host_of(page.url)
    return Message(PAGES, _pack(page), host.encode(), domain_of(host))


def control_message(kind: Kind, id: str, record: Control) -> Message:
    """A control record, for the partition that holds a key."""
    return Message(PAGES if kind == "host" else POSTS, _pack(record), route=domain_of(id) if kind == "host" else id)


def close_messages(kind: Kind, ids: Sequence[str], partitions: int) -> list[Message]:
    topic, route_of = (PAGES, domain_of) if kind == "host" else (POSTS, str)
    return list(_packed(topic, ids, route_of, Close, partitions))


def sweep_messages(settings: Settings, now: float, partitions: int, *, deep: bool) -> list[Message]:
    """Close the live users who have gone idle. A `deep` sweep reads every user, to expire them and their old text."""

    def ago(seconds: float) -> float:
        return now - seconds if seconds else 0

    sweep = Sweep(ago(settings.idle_seconds))
    if deep:
        sweep.blank_before = ago(settings.post_retention_days * DAY)
        sweep.expire_before = ago(settings.user_expiry_days * DAY)
    return [Message(POSTS, _pack(sweep), route=partition) for partition in range(partitions)]


def _follow_messages(follows: list[Follow], received: float | None, partitions: int) -> Iterator[Message]:
    yield from _packed(POSTS, follows, _user, lambda pack: Follows(pack, False, received), partitions)
    yield from _packed(POSTS, follows, _followed, lambda pack: Follows(pack, True, received), partitions)


def _packed(
    topic: Topic, items: Sequence[T], route_of: Callable[[T], str], record: Callable[[list[T]], object], partitions: int
) -> Iterator[Message]:
    lots: dict[int, list[T]] = defaultdict(list)
    if partitions == 1:
        lots[0] += items
    else:
        for item in items:
            lots[partition_of(route_of(item).encode(), partitions)].append(item)
    for partition, lot in lots.items():
        for at in range(0, len(lot), PACK):
            yield Message(topic, _pack(record(lot[at : at + PACK])), route=partition)
