"""What a user processor knows of its users beyond their own posts: their campaigns, and the spam hosts they link to."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from thresher.files.hostlists import UNDER
from thresher.records.posts import SHORT_TIMELINE, Membership, Relink
from thresher.records.sketches import OwnScore
from thresher.state.store import Store
from thresher.state.verdicts import OutsideEvidence
from thresher.stream.campaigns.linked import (
    NAME_BYTES,
    Link,
    Linked,
    bucket_of,
    decode_linked,
    folder_hash,
    folders_in,
    host_hashes,
    names_in,
    with_links,
)

SPAM_LINK = 4.0  # what a link to a spam host adds to a user's log ratio
ONLY_HARMLESS = -3.0  # and what it adds to have posted nothing but the texts of normal campaigns

# In the store:
_TIES = b"tie:"  # before a user
_LINKED = b"linked:"  # likewise
_RATING = b"rating:"
_HOST_RATING = _RATING + b"="  # before the hash of a name
_DOMAIN_RATING = _RATING + b"*"  # likewise, and it holds for all hosts under the name
_SECTION_RATING = _RATING + b"/"  # before that hash, and the hash of a folder
_SECTIONS = b"sections:"  # before the hash of a name: how many of its sections are rated
_LINKER = b"linker:"  # before the hash of a host's last two labels, and a user who links to it
_LINKERS = b"linkers:"  # before that hash: how many they are

_RELINKED_AT_ONCE = 5000
_FILTER_SIZE = 1 << 20

_Rating = tuple[int, str]  # the number of `HostRatings`, and the name that it was given to
_UNRATED = (0, "")

_pack = msgspec.msgpack.Encoder().encode
_decode_rating = msgspec.msgpack.Decoder(_Rating).decode


class _RatedHost(NamedTuple):
    name: bytes  # its hash
    rating: _Rating
    has_sections: bool


class UserTies(msgspec.Struct, array_like=True, gc=False):
    spam_host: str = ""  # the host, domain or section under which a link of the user's is rated spam
    membership: Membership | None = None

    def evidence(self, posts: int) -> OutsideEvidence:
        """The more a user has posted, the less a campaign says of them."""
        membership = self.membership or Membership("")
        reasons = [membership.reason, self.spam_host and f"links to {self.spam_host}, which is spam"]
        weight = membership.weight * SHORT_TIMELINE / max(posts, SHORT_TIMELINE) + SPAM_LINK * bool(self.spam_host)
        if not weight and 0 < posts <= membership.harmless_posts:
            weight = ONLY_HARMLESS
            reasons = ["it has posted only what a normal campaign posts"]
        least_ratio = membership.least_ratio if 0 < posts <= membership.copied_posts else 0
        return OutsideEvidence(weight, tuple(filter(None, reasons)), tuple(membership.campaigns), least_ratio)

    def own_score(self, user: str, log_ratio: float) -> OwnScore:
        return OwnScore(user, None if math.isnan(log_ratio) else round(log_ratio, 3), self.spam_host)


_decode = msgspec.msgpack.Decoder(UserTies).decode


class Ties:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._has_ratings = next(store.keys(_RATING), None) is not None
        self._filter = bytearray(_FILTER_SIZE)  # a Bloom filter of the users with ties, who are few
        for key in store.keys(_TIES):
            self._filter[hash(key.removeprefix(_TIES).decode()) % _FILTER_SIZE] = 1

    def of(self, users: Iterable[str]) -> dict[str, UserTies]:
        """Of those who have any."""
        users = [user for user in users if self._filter[hash(user) % _FILTER_SIZE]]
        stored = self._store.get_many([_TIES + user.encode() for user in users]) if users else []
        return {user: _decode(value) for user, value in zip(users, stored, strict=True) if value}

    def membership_of(self, user: str) -> Membership | None:
        stored = self._filter[hash(user) % _FILTER_SIZE] and self._store.get(_TIES + user.encode())
        return _decode(stored).membership if stored else None

    def _keep(self, user: str, ties: UserTies) -> None:
        self._filter[hash(user) % _FILTER_SIZE] = 1
        self._store.put(_TIES + user.encode(), _pack(ties) if ties.spam_host or ties.membership else None)

    def join(self, memberships: Sequence[Membership]) -> None:
        known = self.of(membership.user for membership in memberships)
        for membership in memberships:
            ties = known.setdefault(membership.user, UserTies())
            ties.membership = membership if membership.watched else None
            self._keep(membership.user, ties)

    def link(self, links: Mapping[str, list[Link]]) -> list[str]:
        """Note each user's links. Give the users whose spam host that changes."""
        hosts = {host for own in links.values() for host, _ in own}
        self._store.get_many([_LINKERS + bucket_of(host_hashes(host)) for host in hosts])  # one trip to the disk
        changed = {}
        for user, former in self._linked_by(links).items():
            linked = with_links(former, links[user])
            if list(linked.items()) != list(former.items()):
                self._keep_linked(user, former, linked)
                changed[user] = linked
        return self._rate_links(changed) if self._has_ratings else []

    def _linked_by(self, users: Collection[str]) -> dict[str, Linked]:
        stored = self._store.get_many([_LINKED + user.encode() for user in users], keep=False)
        return dict(zip(users, map(decode_linked, stored), strict=True))

    def _keep_linked(self, user: str, former: Linked, linked: Linked) -> None:
        self._store.put(_LINKED + user.encode(), _pack(linked) if linked else None)
        former_buckets = set(map(bucket_of, former))
        for bucket in former_buckets ^ set(map(bucket_of, linked)):
            is_new = bucket not in former_buckets
            count = int(self._store.get(_LINKERS + bucket) or 0) + (1 if is_new else -1)
            self._store.put(_LINKERS + bucket, b"%d" % count if count else None)
            self._store.put(_LINKER + bucket + user.encode(), b"" if is_new else None)

    def _rate_links(self, by_user: Mapping[str, Linked]) -> list[str]:
        """Give the users whose spam host has changed."""
        rated = {host: self._rated(host) for host in set().union(*by_user.values())}
        known = self.of(by_user)
        changed = []
        for user, linked in by_user.items():
            ratings = [rating for host, paths in linked.items() for rating in self._ratings_at(rated[host], paths)]
            spam_host = min((name for rating, name in ratings if rating > 0), default="")
            ties = known.get(user) or UserTies()
            if spam_host != ties.spam_host:
                ties.spam_host = spam_host
                self._keep(user, ties)
                changed.append(user)
        return changed

    def _rated(self, host: bytes) -> _RatedHost:
        names = names_in(host)
        keys = [_SECTIONS + names[0], _HOST_RATING + names[0], *(_DOMAIN_RATING + name for name in names)]
        sections, *stored = self._store.get_many(keys)
        ratings = map(_decode_rating, filter(None, stored))
        return _RatedHost(names[0], max(ratings, key=_rank, default=_UNRATED), has_sections=bool(sections))

    def _ratings_at(self, host: _RatedHost, paths: list[bytes]) -> list[_Rating]:
        """A link has the rating of the deepest section that covers it, unless its host's outranks that."""
        if not host.has_sections:
            return [host.rating]
        ratings = []
        for path in paths:
            stored = self._store.get_many([_SECTION_RATING + host.name + folder for folder in folders_in(path)])
            deepest = next(map(_decode_rating, filter(None, stored)), _UNRATED)
            ratings.append(max(deepest, host.rating, key=_rank))
        return ratings

    def rate(self, ratings: Mapping[str, int]) -> list[Relink]:
        """Keep the ratings of hosts and sections, and say whose links have to be looked at again."""
        self._has_ratings = True
        buckets = set()
        for entry, rating in ratings.items():
            name = entry.removeprefix(UNDER)
            host, slash, path = name.partition("/")
            hashes = host_hashes(host)
            value = _pack((rating, name)) if rating else None
            if slash:
                self._rate_section(hashes[:NAME_BYTES], slash + path, value)
            else:
                self._store.put((_HOST_RATING if name == entry else _DOMAIN_RATING) + hashes[:NAME_BYTES], value)
            buckets.add(bucket_of(hashes) if "." in host else b"")
        if b"" in buckets:  # a whole top-level domain
            return [Relink(_LINKER, b"")]
        ordered = sorted(buckets)
        counts = self._store.get_many([_LINKERS + bucket for bucket in ordered], keep=False)
        return [Relink(_LINKER + bucket, b"") for bucket in itertools.compress(ordered, counts)]

    def _rate_section(self, host_name: bytes, path: str, value: bytes | None) -> None:
        key = _SECTION_RATING + host_name + folder_hash(path)
        count = int(self._store.get(_SECTIONS + host_name) or 0) + bool(value) - bool(self._store.get(key))
        self._store.put(_SECTIONS + host_name, b"%d" % count if count else None)
        self._store.put(key, value)

    def relink(self, order: Relink) -> tuple[list[str], Relink | None]:
        """The users of one batch whose spam host has changed, and the order for the next batch, if there is one."""
        keys = list(itertools.islice(self._store.keys(order.prefix, order.after), _RELINKED_AT_ONCE))
        changed = self._rate_links(self._linked_by([key[len(_LINKER) + NAME_BYTES :].decode() for key in keys]))
        return changed, Relink(order.prefix, keys[-1]) if len(keys) == _RELINKED_AT_ONCE else None

    def forget(self, users: Collection[str]) -> None:
        for user in self.of(users):
            self._keep(user, UserTies())
        for user, linked in self._linked_by(users).items():
            if linked:
                self._keep_linked(user, linked, {})


def _rank(rating: _Rating) -> int:
    number, _ = rating
    return abs(number)
