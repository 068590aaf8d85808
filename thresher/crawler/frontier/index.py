"""Applies the log to the frontier: URLs queued and fetched, verdicts, domain rules, and links between hosts."""

import re
from collections import defaultdict
from collections.abc import Callable

import msgspec

from thresher.crawler.frontier.priority import Domain, Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import Entry, State, id_of
from thresher.log import Batch, Record
from thresher.records.links import NEUTRAL, DomainRule, Edge, promises
from thresher.records.topics import DOMAINS, EDGES, LINKS, URLS, VERDICTS, Topic
from thresher.records.urls import Fetched, Forgotten, Queued, UrlRecord, decode_url_record
from thresher.records.verdicts import Verdict, key_of
from thresher.state.points import POINTS
from thresher.stream.urls import host_in
from thresher.text.urls import domain_of
from thresher.view.verdicts import decode_verdict

# The outcomes of a fetch that a revisit repeats.
PAGE = "page"
SITEMAP = "sitemap"

_HOST_KEY = key_of("host", "")
MIN_TRAIT_SHARE = 0.5
_PROMISE_MARGIN = 0.1
_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.xml(\.gz)?$")


class Index:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._tables = frontier.tables
        self._db = frontier.tables.db
        self._appliers: dict[Topic, Callable[[list[Record]], None]] = {
            URLS: self._urls,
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
            with self._frontier.editing(name) as (host, _):
                host.waiting = 0

    def _urls(self, records: list[Record]) -> None:
        by_host: dict[str, list[UrlRecord]] = defaultdict(list)
        for record in (decode_url_record(record.value) for record in records if record.value):
            by_host[host_in(record)].append(record)
        for name, of_host in by_host.items():
            with self._frontier.editing(name) as (host, domain):
                had_seed = domain.seeded
                for record in of_host:
                    match record:
                        case Queued():
                            self._queued(record, host, domain)
                        case Fetched():
                            self._fetched(record, host, domain)
                        case Forgotten():
                            self._forgotten(host)
            if domain.seeded != had_seed:
                self._frontier.rerank_domain(domain.name)

    def _queued(self, record: Queued, host: Host, domain: Domain) -> None:
        if record.is_seed:
            host.seeded = domain.seeded = True
            self._frontier.admit(host, domain)
        elif record.referrer != host.name:
            self._referred(host, record.referrer)
        id = id_of(record.url)
        entry = self._tables.urls.get(id)
        is_sitemap = record.sitemap or bool(_SITEMAP_NAME.search(record.url))
        if entry is None:
            entry = Entry(id, host.name, record.url, record.depth, record.streak, record.hops, is_sitemap)
            host.queued += 1
        elif entry.state == State.DONE and is_sitemap and not (entry.sitemap or entry.fetched):
            # It was taken for a page, and gave none.
            entry.state = State.QUEUED
            entry.sitemap = True
            entry.visit += 1
            host.queued += 1
        elif entry.state != State.DONE and (record.is_seed or record.depth < entry.depth or is_sitemap > entry.sitemap):
            host.queued += entry.state != State.QUEUED
            entry.state = State.QUEUED
            entry.tries = 0
            entry.sitemap = entry.sitemap or is_sitemap
            entry.depth = min(entry.depth, record.depth)
            entry.streak = min(entry.streak, record.streak)
        else:
            return
        self._tables.urls.put(entry)

    def _fetched(self, record: Fetched, host: Host, domain: Domain) -> None:
        host.delay = record.delay
        self._frontier.admit(host, domain)
        self._frontier.release(host, domain, record.time)
        id = id_of(record.url)
        entry = self._tables.urls.get(id) or Entry(id, host.name, record.url, state=State.SKIPPED)
        next_visit = entry.visit + (entry.state == State.DONE)
        if record.visit < next_visit:
            return  # Two crawlers fetched it, around a rebalance.
        if entry.state == State.DONE and entry.fetched and not entry.sitemap:
            host.revisits += 1  # Another frontier queued this revisit, or ours did before it was rebuilt.
        host.queued -= entry.state == State.QUEUED
        host.fetches += 1
        host.errors += not 200 <= record.status < 400
        if not record.failed:
            host.failures = 0
        entry.state = State.FAILED if record.failed else State.DONE
        entry.visit = record.visit
        if record.outcome == SITEMAP:
            entry.sitemap = True  # Compaction may have put its `Queued` record after this one.
        if record.outcome in (PAGE, SITEMAP) or record.failed:
            entry.fetched = record.time
        if record.outcome != PAGE and not entry.sitemap:
            host.trouble = record.outcome
        self._tables.urls.put(entry)
        if record.outcome == PAGE:
            host.pages += 1
            if host.pages in POINTS and self._frontier.settings.steer:
                host.waiting = record.time

    def _forgotten(self, host: Host) -> None:
        self._tables.erase(host.name)
        host.trouble = ""
        host.queued = host.fetches = host.errors = host.pages = host.revisits = host.closed = host.stale_run = 0

    def _verdicts(self, records: list[Record]) -> None:
        for record in records:
            if record.key and record.key.startswith(_HOST_KEY):
                name = record.key.removeprefix(_HOST_KEY).decode()
                self._verdict(name, decode_verdict(record.value) if record.value else None)

    def _verdict(self, name: str, verdict: Verdict | None) -> None:
        label = verdict.label if verdict else ""
        with self._frontier.editing(name) as (host, domain):
            previous = host.label
            domain.spam += (label == "spam") - (previous == "spam")
            domain.normal += (label == "normal") - (previous == "normal")
            host.label = label
            host.manual = bool(verdict and verdict.stage == "manual")
            host.traits = ",".join(_traits(verdict)).lower() if verdict else ""
        if (previous == "spam") != (label == "spam"):
            for (target,) in self._tables.rows("SELECT host FROM referrals WHERE referrer = ?", name):
                with self._frontier.editing(target) as (referred, _):
                    referred.tainted = self._is_tainted(target)

    def _referred(self, host: Host, referrer: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO referrals VALUES (?, ?)", (host.name, referrer))
        if self._db.changes():
            host.tainted = self._is_tainted(host.name)

    def _is_tainted(self, name: str) -> bool:
        clean_referrer = """
            SELECT 1 FROM referrals LEFT JOIN hosts ON name = referrer WHERE host = ? AND label IS NOT 'spam' LIMIT 1
        """
        return not self._db.execute(clean_referrer, (name,)).get

    def _edges(self, records: list[Record]) -> None:
        by_target: dict[str, list[str]] = defaultdict(list)
        for edge in (msgspec.msgpack.decode(record.value, type=Edge) for record in records if record.value):
            by_target[edge.target].append(edge.source)
        for target, sources in by_target.items():
            with self._frontier.editing(target) as (host, domain):
                for source in sources:
                    self._referred(host, source)
                    self._db.execute("INSERT OR IGNORE INTO linking VALUES (?, ?)", (domain.name, domain_of(source)))
                    domain.linking += self._db.changes()

    def _link_scores(self, records: list[Record]) -> None:
        is_outdated = "SELECT 1 FROM hosts WHERE name = ? AND promise != ? AND NOT pages"
        for record in records:
            for name, promise in promises(record.key, record.value).items():
                sign = (promise > NEUTRAL + _PROMISE_MARGIN) - (promise < NEUTRAL - _PROMISE_MARGIN)
                if self._db.execute(is_outdated, (name, sign)).get:
                    with self._frontier.editing(name) as (host, _):
                        host.promise = sign

    def _rules(self, records: list[Record]) -> None:
        rules = self._frontier.rules
        for record in records:
            removed = self._db.execute("DELETE FROM rules WHERE key = ? RETURNING name, rule", (record.key,)).get
            name, old_rule = removed or ("", "")
            rules[name].discard(old_rule)
            if record.value:
                name, rule = msgspec.structs.astuple(msgspec.msgpack.decode(record.value, type=DomainRule))
                self._db.execute("INSERT INTO rules VALUES (?, ?, ?)", (record.key, name, rule))
                rules[name].add(rule)
            self._frontier.rerank_under(name)


def _traits(verdict: Verdict) -> list[str]:
    """The names by which `--prefer` can choose a host."""
    shares = {"quality": verdict.quality or 0} | (verdict.classes or {})
    named = [name for name, share in shares.items() if share > MIN_TRAIT_SHARE]
    return [name for name in (verdict.genre, verdict.topic, *named) if name]
