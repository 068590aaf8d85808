"""The graph job: from the `edges` topic and manual labels and lists to link scores on the `links` topic."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from thresher.classifiers.links import link_scores
from thresher.classifiers.pagerank import adjacency
from thresher.errors import ThresherError
from thresher.files.hostlists import UNDER, covering
from thresher.records.links import (
    INPUTS_KEY,
    SCORES_KEY,
    STORED,
    ListName,
    Shard,
    decode_shard,
    named_scores,
    shard_key,
    shard_of,
)
from thresher.records.topics import EDGES, LINKS, Message
from thresher.state.arrays import Flags, Singles
from thresher.view import View
from thresher.view.domains import rules
from thresher.view.links import EDGES_TABLE, links_under, list_key, listed
from thresher.view.verdicts import VERDICTS_TABLE

DRIFT = 0.05  # a score is published again once it has moved by this share
_NEGLIGIBLE = 0.005
_HOST_BYTES = 800  # at the job's peak
_EDGE_BYTES = 36
_LIST_PIECE = 2000  # names of the longest kind still fit in a Kafka record
_WRITTEN_AT_ONCE = 4096

_pack = msgspec.msgpack.Encoder().encode


class Scores(NamedTuple):
    hosts: list[str]
    table: Singles

    def rows(self, by: str = "pagerank") -> Iterator[dict[str, Any]]:
        """Every host's scores by name, the highest in one of the `STORED` first."""
        for at in np.argsort(-self.table[:, STORED.index(by)], kind="stable"):
            yield {"id": self.hosts[at]} | named_scores(self.table[at].tolist())


def remember_list(view: View, name: ListName, entries: Iterable[str]) -> None:
    """Put a list of the user's in place of the last one of its name."""
    ordered = sorted(entries)
    pieces = dict[bytes, bytes | None].fromkeys(links_under(view, list_key(name)))
    for at in range(0, len(ordered), _LIST_PIECE):
        pieces[b"%b:%d" % (list_key(name), at)] = _pack(ordered[at : at + _LIST_PIECE])
    view.log.write([Message(LINKS, value, key) for key, value in pieces.items()])


def update(view: View, *, only_if_changed: bool = False) -> Scores | None:
    """Score every host, and publish the scores that have moved."""
    seed_lists = _seed_lists(view)
    inputs = _fingerprint(view, seed_lists)
    changed = links_under(view, INPUTS_KEY).get(INPUTS_KEY) != inputs
    if only_if_changed and not changed:
        return None
    hosts, graph = _host_graph(view)
    scores = Scores(hosts, link_scores(graph, hosts, *_seeds(hosts, seed_lists)))
    del graph
    changes = list(_changed_shards(scores, links_under(view, SCORES_KEY)))
    if changed:
        changes.append(Message(LINKS, inputs, INPUTS_KEY))
    for at in range(0, len(changes), _WRITTEN_AT_ONCE):
        view.log.write(changes[at : at + _WRITTEN_AT_ONCE])
    return scores


def _fingerprint(view: View, seed_lists: Iterable[dict[str, bool]]) -> bytes:
    """Of all that the scores depend on."""
    ends = sorted(view.log.ends(EDGES).items())
    return hashlib.sha256(_pack([ends, [sorted(seeds.items()) for seeds in seed_lists]])).digest()


def _seed_lists(view: View) -> tuple[dict[str, bool], dict[str, bool]]:
    """Whether each list entry is spam: first by people's labels, then by their lists."""
    view.catch_up(VERDICTS_TABLE)
    labels = {UNDER + rule.name: rule.rule == "spam" for rule in rules(view) if rule.rule != "block"}
    query = "SELECT id, label = 'spam' FROM verdicts WHERE kind = 'host' AND stage = 'manual'"
    labels |= {host: bool(spam) for host, spam in view.db.execute(query)}
    return labels, dict.fromkeys(listed(view, "blocked"), True) | dict.fromkeys(listed(view, "trusted"), False)


def _seeds(hosts: list[str], seed_lists: Iterable[dict[str, bool]]) -> tuple[Flags, Flags]:
    """Which hosts are trusted and which blocked. A label outranks a list, and a longer name a shorter."""
    spam = np.full(len(hosts), np.nan)
    for seeds in filter(None, seed_lists):
        for at in np.flatnonzero(np.isnan(spam)).tolist():
            spam[at] = next((seeds[entry] for entry in covering(hosts[at]) if entry in seeds), np.nan)
    return spam == 0, spam == 1


def _host_graph(view: View) -> tuple[list[str], sparse.csr_array]:
    view.catch_up(EDGES_TABLE)
    with view.db:  # one snapshot, whoever else is adding edges
        nodes, edges = view.db.execute("SELECT (SELECT count(*) FROM nodes), (SELECT count(*) FROM edges)").get
        if (needed := (nodes * _HOST_BYTES + edges * _EDGE_BYTES) >> 20) > view.settings.graph_memory_mb:
            raise ThresherError(
                f"link scores for {nodes:,} hosts and {edges:,} edges need {needed:,} MB: raise graph_memory_mb"
            )
        hosts = [host for (host,) in view.db.execute("SELECT host FROM nodes ORDER BY id")]
        ids = np.sort(_numbers(view.db.execute("SELECT group_concat(id) FROM nodes").get))
        number = np.zeros(ids.max(initial=0) + 1, np.int32)  # ids have gaps where hosts were forgotten
        number[ids] = np.arange(nodes)
        ends = np.empty((2, edges), np.int32)
        filled = 0
        for era in view.db.execute("SELECT group_concat(source), group_concat(target) FROM edges GROUP BY era"):
            ends_of_era = number[np.stack([_numbers(end) for end in era])]
            ends[:, filled : filled + ends_of_era.shape[1]] = ends_of_era
            filled += ends_of_era.shape[1]
    return hosts, adjacency(ends[0], ends[1], nodes)


def _numbers(joined: str | None) -> NDArray[np.int32]:
    """Text is the quickest way out of SQLite for millions of integers."""
    return np.fromstring(joined or "", np.int32, sep=",")


def _changed_shards(scores: Scores, published: dict[bytes, bytes]) -> Iterator[Message]:
    """The shards in which a host came, went or drifted."""
    members: dict[int, list[int]] = {}
    for at, host in enumerate(scores.hosts):
        members.setdefault(shard_of(host), []).append(at)
    for number, rows in members.items():
        rows.sort(key=scores.hosts.__getitem__)
        shard = Shard([scores.hosts[at] for at in rows], scores.table[rows].tobytes())
        former = published.pop(shard_key(number), None)
        if not former or _differs(decode_shard(former), shard):
            yield Message(LINKS, _pack(shard), shard_key(number))
    yield from (Message(LINKS, None, key) for key in published)


def _differs(former: Shard, shard: Shard) -> bool:
    if former.hosts != shard.hosts:
        return True
    old, new = (np.frombuffer(each.rows, "<f4") for each in (former, shard))
    return bool((abs(new - old) > DRIFT * new + _NEGLIGIBLE).any())
