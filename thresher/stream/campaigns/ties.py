"""What a user processor knows of its users beyond their own posts: their campaigns, and the spam hosts they link to.

The hosts that a user links to are kept as hashes, so that nothing of a deleted post can be read here.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

import msgspec
from xxhash import xxh3_64_digest

from thresher.files.hostlists import UNDER
from thresher.records.posts import SHORT_TIMELINE, Membership, Relink
from thresher.records.sketches import OwnScore
from thresher.state.store import Store
from thresher.state.verdicts import OutsideEvidence
from thresher.text.urls import names_over

SPAM_LINK = 4.0  # what a link to a spam host adds to a user's log ratio
ONLY_HARMLESS = -3.0  # and what it adds to have posted nothing but the texts of normal campaigns

# In the store:
_TIES = b"tie:"  # before a user
_HOSTS = b"linked:"  # likewise
_RATING = b"rating:"  # before `=` for a host or `*` for all under it, and the hash of its name
_LINKER = b"linker:"  # before the hash of a host's last two labels, and a user who links to it
_LINKERS = b"linkers:"  # before that hash: how many they are

_MOST_HOSTS = 32  # the latest that a user has linked to
_RELINKED_AT_ONCE = 5000
_HASH_BYTES = 8
_FILTER_SIZE = 1 << 20

_pack = msgspec.msgpack.Encoder().encode
_decode_hosts = msgspec.msgpack.Decoder(list[bytes]).decode
_decode_rating = msgspec.msgpack.Decoder(tuple[int, str]).decode


class UserTies(msgspec.Struct, array_like=True, gc=False):
    spam_host: str = ""  # the name under which a host that the user links to is rated spam
    membership: Membership | None = None

    def evidence(self, posts: int) -> OutsideEvidence:
        """The more a user has posted, the less a campaign says of them."""
        membership = self.membership or Membership("")
        reasons = [membership.reason, self.spam_host and f"links to {self.spam_host}, which is spam"]
        weight = membership.weight * SHORT_TIMELINE / max(posts, SHORT_TIMELINE) + SPAM_LINK * bool(self.spam_host)
        if not weight and 0 < posts <= membership.harmless_posts:
            weight = ONLY_HARMLESS
            reasons = ["it has posted only what a normal campaign posts"]
        return OutsideEvidence(weight, tuple(filter(None, reasons)), tuple(membership.campaigns))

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

    def link(self, hosts: Mapping[str, list[str]]) -> list[str]:
        """Note the hosts that each user has linked to. Give the users whose spam host that changes."""
        self._store.get_many([_LINKERS + _bucket(_hashes(host)) for host in set().union(*hosts.values())])
        changed = {}
        for user, former in self._hosts_of(hosts).items():
            latest_first = dict.fromkeys(reversed([*former, *map(_hashes, hosts[user])]))
            linked = list(latest_first)[:_MOST_HOSTS][::-1]
            if linked != former:
                self._set_hosts(user, former, linked)
                changed[user] = linked
        return self._rate_links(changed) if self._has_ratings else []

    def _hosts_of(self, users: Collection[str]) -> dict[str, list[bytes]]:
        """For each host, the hashes of its name and of the names over it, end to end."""
        stored = self._store.get_many([_HOSTS + user.encode() for user in users], keep=False)
        return {user: _decode_hosts(value) if value else [] for user, value in zip(users, stored, strict=True)}

    def _set_hosts(self, user: str, former: list[bytes], hosts: list[bytes]) -> None:
        self._store.put(_HOSTS + user.encode(), _pack(hosts) if hosts else None)
        former_buckets = set(map(_bucket, former))
        for bucket in former_buckets ^ set(map(_bucket, hosts)):
            is_new = bucket not in former_buckets
            count = int(self._store.get(_LINKERS + bucket) or 0) + (1 if is_new else -1)
            self._store.put(_LINKERS + bucket, b"%d" % count if count else None)
            self._store.put(_LINKER + bucket + user.encode(), b"" if is_new else None)

    def _rate_links(self, hosts: Mapping[str, list[bytes]]) -> list[str]:
        """Give the users whose spam host has changed."""
        spam_names = {host: self._spam_name(host) for host in set().union(*hosts.values())}
        known = self.of(hosts)
        changed = []
        for user, linked in hosts.items():
            ties = known.get(user) or UserTies()
            spam_host = min(filter(None, map(spam_names.__getitem__, linked)), default="")
            if spam_host != ties.spam_host:
                ties.spam_host = spam_host
                self._keep(user, ties)
                changed.append(user)
        return changed

    def _spam_name(self, host: bytes) -> str:
        names = [host[at : at + _HASH_BYTES] for at in range(0, len(host), _HASH_BYTES)]
        keys = [_RATING + b"=" + names[0], *(_RATING + b"*" + name for name in names)]
        ratings = map(_decode_rating, filter(None, self._store.get_many(keys)))
        rating, name = max(ratings, key=lambda pair: abs(pair[0]), default=(0, ""))
        return name if rating > 0 else ""

    def rate(self, ratings: Mapping[str, int]) -> list[Relink]:
        """Keep the ratings of hosts, and say whose links have to be looked at again."""
        self._has_ratings = True
        buckets = set()
        for entry, rating in ratings.items():
            name = entry.removeprefix(UNDER)
            hashes = _hashes(name)
            key = _RATING + (b"=" if name == entry else b"*") + hashes[:_HASH_BYTES]
            self._store.put(key, _pack((rating, name)) if rating else None)
            buckets.add(_bucket(hashes) if "." in name else b"")
        if b"" in buckets:  # a whole top-level domain
            return [Relink(_LINKER, b"")]
        ordered = sorted(buckets)
        counts = self._store.get_many([_LINKERS + bucket for bucket in ordered], keep=False)
        return [Relink(_LINKER + bucket, b"") for bucket in itertools.compress(ordered, counts)]

    def relink(self, order: Relink) -> tuple[list[str], Relink | None]:
        """The users of one batch whose spam host has changed, and the order for the next batch, if there is one."""
        keys = list(itertools.islice(self._store.keys(order.prefix, order.after), _RELINKED_AT_ONCE))
        changed = self._rate_links(self._hosts_of([key[len(_LINKER) + _HASH_BYTES :].decode() for key in keys]))
        return changed, Relink(order.prefix, keys[-1]) if len(keys) == _RELINKED_AT_ONCE else None

    def forget(self, users: Collection[str]) -> None:
        for user in self.of(users):
            self._keep(user, UserTies())
        for user, hosts in self._hosts_of(users).items():
            if hosts:
                self._set_hosts(user, hosts, [])


@lru_cache(1 << 14)
def _hashes(host: str) -> bytes:
    return b"".join(xxh3_64_digest(name.encode()) for name in names_over(host))


def _bucket(hashes: bytes) -> bytes:
    """The hash of the last two labels, which a host shares with every name that covers it but its top-level domain."""
    return hashes[-2 * _HASH_BYTES :][:_HASH_BYTES]
