"""Links between hosts, what the graph job makes of them, and what people say of whole domains."""

import struct
from collections.abc import Sequence
from typing import Literal

import msgspec

from thresher.records.topics import partition_of

RuleName = Literal["block", "spam", "normal"]
ListName = Literal["trusted", "blocked"]

# A key of `links` starts with what it holds: a `Shard`, a piece of a user's list, or a digest of the job's last inputs.
SCORES_KEY, LIST_KEY, INPUTS_KEY = b"scores:", b"list:", b"inputs"
POSTED_KEY = b"posted:"  # or a piece of the list of URLs that were seeded from posts
POSTED_CHECK_KEY = POSTED_KEY + b"checked"
SHARDS = 1 << 16
NEUTRAL = 0.5  # the promise of a host of which links say nothing
STORED = (
    *("promise", "pagerank", "truncated_1", "truncated_2", "truncated_3", "truncated_4"),
    *("trustrank", "distrust", "taint", "in_degree", "out_degree", "reciprocity"),
    *("supporters_2", "supporters_3", "supporters_4"),
)
_COUNTS = ("in_degree", "out_degree", "supporters_2", "supporters_3", "supporters_4")
_ROW = struct.Struct(f"<{len(STORED)}f")


class Edge(msgspec.Struct, tag="edge", array_like=True, gc=False):
    """A host vouches for a host of another domain. Published once, to `edges` and to the target's `pages`."""

    source: str
    target: str

    @property
    def key(self) -> bytes:
        return f"{self.source} {self.target}".encode()


class DomainRule(msgspec.Struct, array_like=True):
    """A record of `domains`. It covers the name and every host under it."""

    name: str
    rule: RuleName


def rule_key(name: str, *, block: bool) -> bytes:
    """A name has at most one block and one label, and each is withdrawn apart from the other."""
    return f"{'block' if block else 'label'}:{name}".encode()


class Shard(msgspec.Struct, array_like=True, gc=False):
    """The link scores of all the hosts whose names hash to one key."""

    hosts: list[str]
    rows: bytes  # for each host the `STORED` scores, as little-endian 32-bit floats

    def scores(self, host: str) -> dict[str, float] | None:
        if host not in self.hosts:
            return None
        return named_scores(_ROW.unpack_from(self.rows, self.hosts.index(host) * _ROW.size))


decode_shard = msgspec.msgpack.Decoder(Shard).decode


def shard_of(host: str) -> int:
    return partition_of(host.encode(), SHARDS)


def shard_key(shard: int) -> bytes:
    return b"%b%04x" % (SCORES_KEY, shard)


def promises(key: bytes | None, value: bytes | None) -> dict[str, float]:
    """What one record of `links` tells a frontier: from 0 to 1, how soon each of some hosts deserves a visit."""
    if not (key and value and key.startswith(SCORES_KEY)):
        return {}
    shard = decode_shard(value)
    return {host: row[0] for host, row in zip(shard.hosts, _ROW.iter_unpack(shard.rows), strict=True)}


def named_scores(row: Sequence[float]) -> dict[str, float]:
    """The `STORED` scores of a host, and those that follow from them."""
    scores = dict(zip(STORED, row, strict=True))
    for steps in range(1, 5):
        scores[f"truncated_{steps}_ratio"] = scores[f"truncated_{steps}"] / scores["pagerank"]
    for name in _COUNTS:
        scores[name] = round(scores[name])
    scores["supporters_1"] = scores["in_degree"]
    return scores
