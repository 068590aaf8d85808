"""The router: public records in, messages for `pages` and `posts` out. It keeps no state."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from thresher.kinds import KINDS
from thresher.log import Log
from thresher.records.control import Close, Forget
from thresher.records.pages import ParsedPage
from thresher.records.posts import Deletes, Edit, Follows, Membership, Memberships, Posts, Rename, Sweep
from thresher.records.public import Delete, Follow, Post
from thresher.records.reports import Reject
from thresher.records.topics import PAGES, POSTS, SKETCHES, Message, Topic, partition_of
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.stream.history import posts_expire_before
from thresher.stream.runs import in_runs
from thresher.text.durations import DAY
from thresher.text.urls import domain_of, host_of

T = TypeVar("T")
Routable = ParsedPage | Post | Follow | Delete | Forget | Rename | Reject

PACK = 100

_pack = msgspec.msgpack.Encoder().encode
_user = attrgetter("user")
_followed = attrgetter("follows")


def route(
    records: Iterable[Routable],
    post_partitions: int,
    *,
    live: bool = False,
    server: str = "",
    awaits_close: bool = False,
) -> list[Message]:
    """Messages that keep each key's records in the order given. What is `live` expires as the settings say.

    `server` names a feed whose deletions do not say whose post it was. `awaits_close` promises to close their users.
    """
    received = time.time() if live else None
    messages: list[Message] = []
    for record_type, run in itertools.groupby(in_runs(list(records)), type):
        batch: list[Any] = list(run)
        if record_type is ParsedPage:
            messages += map(page_message, batch)
        elif record_type is Reject:
            messages += [msgspec.structs.replace(reject, received=received).message() for reject in batch]
        elif record_type is Follow:
            messages += _follow_messages(batch, received, post_partitions)
        elif record_type is Edit:
            messages += [_edit_message(edit, received, server) for edit in batch]
        elif record_type is Rename:
            messages += [control_message("user", rename.user, rename) for rename in batch]
        elif issubclass(record_type, Forget):
            messages += [control_message("user", order.id, order) for order in batch]
        elif record_type is Delete and server:
            value = _pack(Deletes(batch, received, server))
            messages += [Message(POSTS, value, route=partition) for partition in range(post_partitions)]
        elif record_type is Delete:
            messages += _packed(POSTS, batch, _user, partial(Deletes, received=received), post_partitions)
        else:
            pack = partial(Posts, received=received, server=server, awaits_close=awaits_close)
            messages += _packed(POSTS, batch, _user, pack, post_partitions)
    return messages


def page_message(page: ParsedPage) -> Message:
    host = host_of(page.url)
    return Message(PAGES, _pack(page), host.encode(), domain_of(host))


def control_message(kind: Kind, id: str, record: msgspec.Struct) -> Message:
    """A control record, for the partition that holds a key."""
    rules = KINDS[kind]
    return Message(rules.topic, _pack(record), route=rules.owner_of(id))


def close_messages(kind: Kind, ids: Sequence[str], partitions: int) -> list[Message]:
    rules = KINDS[kind]
    return list(_packed(rules.topic, ids, rules.owner_of, Close, partitions))


def membership_messages(memberships: Sequence[Membership], partitions: int) -> list[Message]:
    return list(_packed(POSTS, memberships, _user, Memberships, partitions))


def sketches_message(record: msgspec.Struct) -> Message:
    """For the campaign processor."""
    return Message(SKETCHES, _pack(record), route=0)


def to_every_partition(log: Log, topic: Topic, record: msgspec.Struct) -> list[Message]:
    return [Message(topic, _pack(record), route=partition) for partition in range(log.partitions(topic))]


def sweep_at(settings: Settings, now: float, *, deep: bool) -> Sweep:
    """Close the live users who have gone idle. A `deep` sweep reads every user, to expire them and their old text."""

    def ago(seconds: float) -> float:
        return now - seconds if seconds else 0

    sweep = Sweep(ago(settings.idle_seconds))
    if deep:
        sweep.blank_before = posts_expire_before(settings, now)
        sweep.expire_before = ago(settings.user_expiry_days * DAY)
    return sweep


def _edit_message(edit: Edit, received: float | None, server: str) -> Message:
    return control_message("user", edit.user, Posts([edit], received, server, edit.versions, edited=edit.edited))


def _follow_messages(follows: list[Follow], received: float | None, partitions: int) -> Iterator[Message]:
    yield from _packed(POSTS, follows, _user, lambda pack: Follows(pack, False, received), partitions)
    yield from _packed(POSTS, follows, _followed, lambda pack: Follows(pack, True, received), partitions)


def _packed(
    topic: Topic, items: Sequence[T], route_of: Callable[[T], str], pack: Callable[[list[T]], object], partitions: int
) -> Iterator[Message]:
    by_partition: dict[int, list[T]] = defaultdict(list)
    if partitions == 1:
        by_partition[0] += items
    else:
        for item in items:
            by_partition[partition_of(route_of(item).encode(), partitions)].append(item)
    for partition, own in by_partition.items():
        for at in range(0, len(own), PACK):
            yield Message(topic, _pack(pack(own[at : at + PACK])), route=partition)
