"""Applies the log to the frontier: verdicts, domain rules and links between hosts. `url_index.py` applies URLs."""

from collections import defaultdict
from collections.abc import Callable

import msgspec

from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import Revisits
from thresher.crawler.frontier.tables import Entry, State
from thresher.crawler.frontier.url_index import UrlIndex
from thresher.log import Batch, Record, behind
from thresher.records.links import NEUTRAL, DomainRule, Edge, promises
from thresher.records.topics import DOMAINS, EDGES, LINKS, URLS, VERDICTS, Topic
from thresher.records.verdicts import Verdict, key_of
from thresher.state.points import POINTS
from thresher.stream.urls import url_digest
from thresher.text.urls import domain_of, origin_of
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE, decode_verdict, verdict_of

_HOST_KEY = key_of("host", "")
MIN_TRAIT_SHARE = 0.5
_PROMISE_MARGIN = 0.1
_VERDICTS_CHECKED = "verdicts checked"  # among the positions: no tombstone before it has been missed


class Index:
    def __init__(self, frontier: Frontier, revisits: Revisits) -> None:
        self.urls = UrlIndex(frontier, revisits)
        self._frontier = frontier
        self._tables = frontier.tables
        self._db = frontier.tables.db
        self._appliers: dict[Topic, Callable[[list[Record]], None]] = {
            URLS: self.urls.apply,
            VERDICTS: self._verdicts,
            DOMAINS: self._rules,
            EDGES: self._edges,
            LINKS: self._link_scores,
        }

    def apply(self, topic: Topic, batch: Batch) -> None:
        self._appliers[topic](batch.records)
        self._db.execute("REPLACE INTO positions VALUES (?, ?, ?)", (topic.name, batch.partition, batch.end))

    def release_judged(self, until: float) -> None:
        """The verdicts on all pages fetched until this time are in: hosts at a scoring point may go on."""
        for (name,) in self._tables.rows("SELECT name FROM hosts WHERE waiting > 0 AND waiting <= ?", until):
            with self._frontier.hosts.editing(name) as (host, _):
                host.waiting = 0

    def drop_erased_verdicts(self, view: View) -> None:
        """Drop the verdicts whose tombstones may have left the log unread. Only hosts are looked up, not all keys."""
        positions = self._frontier.positions()
        checked = positions.get(_VERDICTS_CHECKED, {})
        reached = dict(positions.get(VERDICTS.name, {}))
        if behind(checked, view.log.tombstone_horizon(VERDICTS)) and self._tables.hosts.where("label != '' LIMIT 1"):
            reached = dict(view.log.ends(VERDICTS))
            with view.caught_up(VERDICTS_TABLE):
                judged = self._tables.hosts.each("label != ''")
                erased = [host.name for host in judged if not verdict_of(view, "host", host.name)]
            for name in erased:
                self._erased_verdict(name)
        for partition, position in reached.items():
            row = (_VERDICTS_CHECKED, partition, max(position, checked.get(partition, 0)))
            self._db.execute("REPLACE INTO positions VALUES (?, ?, ?)", row)

    def _verdicts(self, records: list[Record]) -> None:
        for record in records:
            if record.key and record.key.startswith(_HOST_KEY):
                name = record.key.removeprefix(_HOST_KEY).decode()
                if record.value:
                    self._verdict(name, decode_verdict(record.value))
                else:
                    self._erased_verdict(name)

    def _verdict(self, name: str, verdict: Verdict) -> None:
        sections = msgspec.msgpack.encode(verdict.sections) if verdict.sections else b""
        traits = ",".join(_traits(verdict)).lower()
        with self._frontier.hosts.editing(name) as (host, domain):
            former = msgspec.structs.replace(host)
            host.take_verdict(domain, verdict.label, verdict.stage == "manual", sections, traits)
            if verdict.label != "normal" and verdict.stage != "manual":
                self._look_at_home_page(host)
        if former.paths_found_spam - host.paths_found_spam and not host.manual:
            # Its counts may have been dropped with the pages that are gone. Those that remain must count again.
            self._frontier.drop_digests(name, lambda url: former.is_spam_at(url) and not host.is_spam_at(url))
        if host.parked and host.spam_parts != former.spam_parts:
            self._frontier.requeue_host(name, State.PARKED)
        if (former.label == "spam") != (verdict.label == "spam"):
            self._update_taint_from(name)

    def _look_at_home_page(self, host: Host) -> None:
        """Where all of a host's pages lie in one folder, no link may lead out of it."""
        if not (self._frontier.settings.steer and 0 < host.in_folder == host.evidence):
            return
        if host.label == "spam" or host.evidence >= POINTS[0]:
            url = f"{origin_of(host.folder)}/"
            if not self._frontier.entry_at(url):
                self._tables.urls.put(Entry(url_digest(url), host.name, url, depth=1))
                host.queued += 1

    def _erased_verdict(self, name: str) -> None:
        """The host's row goes too, unless it has URLs: those have their own record, and may be later ones."""
        if not self._tables.hosts.get(name):
            return
        with self._frontier.hosts.editing(name) as (host, domain):
            host.take_verdict(domain, "", False, b"", "")
        self._update_taint_from(name)
        if self._tables.has_urls(host):
            self._frontier.requeue_host(name, State.PARKED)
        else:
            self._frontier.hosts.erase(host)

    def _update_taint_from(self, referrer: str) -> None:
        for (target,) in self._tables.rows("SELECT host FROM referrals WHERE referrer = ?", referrer):
            with self._frontier.hosts.editing(target) as (referred, _):
                referred.tainted = self._frontier.hosts.is_tainted(target)

    def _edges(self, records: list[Record]) -> None:
        by_target: dict[str, list[str]] = defaultdict(list)
        for edge in (msgspec.msgpack.decode(record.value, type=Edge) for record in records if record.value):
            by_target[edge.target].append(edge.source)
        for target, sources in by_target.items():
            with self._frontier.hosts.editing(target) as (host, domain):
                for source in sources:
                    self._frontier.hosts.add_referrer(host, source)
                    self._db.execute("INSERT OR IGNORE INTO linking VALUES (?, ?)", (domain.name, domain_of(source)))
                    domain.linking += self._db.changes()

    def _link_scores(self, records: list[Record]) -> None:
        is_outdated = "SELECT 1 FROM hosts WHERE name = ? AND promise != ? AND NOT pages"
        for record in records:
            for name, promise in promises(record.key, record.value).items():
                sign = (promise > NEUTRAL + _PROMISE_MARGIN) - (promise < NEUTRAL - _PROMISE_MARGIN)
                if self._db.execute(is_outdated, (name, sign)).get:
                    with self._frontier.hosts.editing(name) as (host, _):
                        host.promise = sign

    def _rules(self, records: list[Record]) -> None:
        rules = self._frontier.hosts.rules
        for record in records:
            removed = self._db.execute("DELETE FROM rules WHERE key = ? RETURNING name, rule", (record.key,)).get
            name, old_rule = removed or ("", "")
            rules[name].discard(old_rule)
            if record.value:
                name, rule = msgspec.structs.astuple(msgspec.msgpack.decode(record.value, type=DomainRule))
                self._db.execute("INSERT INTO rules VALUES (?, ?, ?)", (record.key, name, rule))
                rules[name].add(rule)
            self._frontier.hosts.rerank_under(name)


def _traits(verdict: Verdict) -> list[str]:
    """The names by which `--prefer` can choose a host."""
    shares = {"quality": verdict.quality or 0} | (verdict.classes or {})
    named = [name for name, share in shares.items() if share > MIN_TRAIT_SHARE]
    return [name for name in (verdict.genre, verdict.topic, *named) if name]
