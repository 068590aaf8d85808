"""The frontier: a queue for each host, on disk, under an order of hosts that a verdict changes at once.

A domain has one request out at a time, and rests for the delay after each answer.
`index.py` tells the frontier what the log says; the scheduler asks it what to fetch.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from thresher.crawler.frontier.priority import MOST_FAILURES, Domain, Host, Tier, tier_of, tier_within
from thresher.crawler.frontier.tables import Entry, State, Tables
from thresher.records.links import RuleName
from thresher.records.topics import partition_of
from thresher.settings import Settings
from thresher.text.urls import domain_of, names_over, origin_of

SAMPLE_SECONDS = 3600  # between the fetches from a parked host
_REST_SECONDS = 1800
_COOLING_SECONDS = 10  # a better host that is due this soon keeps the last tier waiting
_SERVED = "active AND tier IS NOT NULL AND tier IN ({})"
_EAGER, _ALL = (_SERVED.format(", ".join(map(str, range(end)))) for end in (Tier.LAST, Tier.SHUNNED))


class Frontier:
    def __init__(self, tables: Tables, settings: Settings, partitions: int) -> None:
        self.tables, self.settings, self._partitions = tables, settings, partitions
        self.rules: dict[str, set[RuleName]] = defaultdict(set)
        self.active: dict[int, float] = {}  # the partitions that are ours, and since when
        self.leases: dict[str, Host] = {}  # by domain
        self.totals: dict[int, Counter[str]] = defaultdict(Counter)  # by partition
        self.held_until = 0.0  # the latest turn that a domain has been given at a shared server
        self._started = time.time()
        for name, rule in tables.db.execute("SELECT name, rule FROM rules"):
            self.rules[name].add(rule)
        for row in tables.db.execute("SELECT * FROM hosts"):
            self._add_to_totals(Host(*row), 1)

    def resume(self) -> None:
        """Begin a run: nothing is in flight, failed hosts get a new chance, and the limits may have changed."""
        s = self.settings
        limits = repr(
            (s.steer, s.same_domain, s.max_depth, s.max_pages_per_host, s.hosts_per_domain, s.exclude, s.prefer)
        )
        if self.tables.recall("limits") != limits:
            self.tables.note("limits", limits)
            self.requeue(f"state = {State.SKIPPED}")
            self.reconsider("true")
        self.reconsider(f"tier = {Tier.PARKED}")
        for (name,) in self.tables.rows("SELECT name FROM hosts WHERE failures"):
            with self.editing(name) as (host, _):
                host.due -= _REST_SECONDS * (host.failures >= MOST_FAILURES)
                host.failures = 0
        for domain in self.tables.domains.where("leased"):
            domain.leased = False
            self._save_domain(domain)

    def activate(self, partitions: set[int], now: float) -> None:
        """Serve these partitions of the `urls` topic, and no others."""
        if partitions and partitions != self.active.keys():
            ours = f"(part IN ({', '.join(map(str, partitions))}))"
            self.tables.db.execute(f"UPDATE domains SET active = {ours} WHERE active != {ours}")
        self.active = {partition: self.active.get(partition, now) for partition in partitions}

    def next_host(self, now: float) -> Host | None:
        """The best host that is due."""
        if not self.active:
            return None
        query = f"SELECT tier, host FROM domains WHERE {_ALL} AND ready <= ? ORDER BY tier, ready LIMIT 1"
        tier, name = self.tables.db.execute(query, (now,)).get or (None, None)
        if name is None or (tier == Tier.LAST and self._better_hosts_remain(now)):
            return None
        return self.tables.hosts.get(name)

    def _better_hosts_remain(self, now: float) -> bool:
        return (
            any(host.tier < Tier.LAST for host in self.leases.values())
            or bool(self.tables.domains.where(f"{_EAGER} AND ready <= ? LIMIT 1", now + _COOLING_SECONDS))
            or bool(self.tables.hosts.where(f"waiting > 0 AND tier < {Tier.LAST} LIMIT 1"))
        )

    def next_due(self) -> float | None:
        """When the next host falls due, however long that is."""
        query = "SELECT min(ready) FROM domains WHERE active AND tier IS NOT NULL AND tier = ?"
        times = [self.tables.db.execute(query, (tier,)).get for tier in range(Tier.PARKED)]
        return min((when for when in times if when is not None), default=None) if self.active else None

    def next_entry(self, host: Host) -> Entry:
        order = "tries, streak, sitemap, depth"
        return self.tables.urls.where(f"host = ? AND state = {State.QUEUED} ORDER BY {order} LIMIT 1", host.name)[0]

    def set_tries(self, entry: Entry, tries: int) -> None:
        """For all that is queued on an entry's origin, so that a dead port or scheme does not hold up its host."""
        own = f"host = ? AND state = {State.QUEUED} AND substr(url, 1, length(?3)) = ?3"
        self.tables.db.execute(
            f"UPDATE urls SET tries = ? WHERE {own}", (tries, entry.host, f"{origin_of(entry.url)}/")
        )

    def lease(self, name: str) -> None:
        """Hold a host's whole domain until `release`."""
        with self.editing(name) as (host, domain):
            domain.leased, self.leases[domain.name] = True, host
            self.admit(host, domain)

    def admit(self, host: Host, domain: Domain) -> None:
        if not host.admitted:
            host.admitted, domain.admitted = True, domain.admitted + 1

    def release(self, host: Host, domain: Domain, answered: float, pause: float = 0) -> None:
        """End a lease. The delay runs from the answer, so the server can never measure a shorter one."""
        domain.leased, domain.due = False, max(domain.due, answered + self.settings.delay)
        host.due = max(host.due, answered + max(host.delay, pause))
        self.leases.pop(domain.name, None)

    def pause(self, name: str, seconds: float) -> None:
        """End a lease with no outcome for the log."""
        with self.editing(name) as (host, domain):
            self.release(host, domain, time.time(), seconds)

    def hold(self, name: str, until: float) -> None:
        """Keep a host's whole domain from being served before a time."""
        with self.editing(name) as (_, domain):
            domain.due = max(domain.due, until)
        self.held_until = max(self.held_until, until)

    def put_back(self, name: str) -> None:
        """End a lease under which nothing was sent."""
        with self.editing(name) as (host, domain):
            self.release(host, domain, answered=0)

    def back_off(self, name: str, trouble: str, at_least: float = 0) -> None:
        """End a lease on a host that is down or overloaded. Each failure in a row doubles the pause."""
        with self.editing(name) as (host, domain):
            host.failures, host.trouble = host.failures + 1, trouble
            pause = 2**host.failures if host.failures < MOST_FAILURES else _REST_SECONDS + at_least
            self.release(host, domain, time.time(), max(pause, at_least))

    def note_page(self, name: str, *, stale: bool) -> None:
        """A host whose pages bring nothing new sinks. Its tier is worked out when the page's done mark comes."""
        run = "stale_run + 1 WHERE" if stale else "stale_run / 2 WHERE stale_run AND"
        self.tables.db.execute(f"UPDATE hosts SET stale_run = {run} name = ?", (name,))

    def skip(self, entry: Entry, why: str) -> None:
        skip = f"UPDATE urls SET state = {State.SKIPPED} WHERE id = ? AND state = {State.QUEUED}"
        self.tables.db.execute(skip, (entry.id,))
        if self.tables.db.changes():
            with self.editing(entry.host) as (host, _):
                host.queued, host.trouble = host.queued - 1, why

    def requeue(self, clause: str, *values: str | float, revisit: bool = False) -> None:
        """Put skipped or fetched URLs back in their queues."""
        db = self.tables.db
        counts = (
            f"SELECT host, count(*), sum(NOT sitemap AND state = {State.DONE}) FROM urls WHERE {clause} GROUP BY host"
        )
        for name, urls, pages in self.tables.rows(counts, *values):
            with self.editing(name) as (host, _):
                host.queued, host.revisits = host.queued + urls, host.revisits + pages * revisit
        db.execute(
            f"UPDATE urls SET state = {State.QUEUED}, tries = 0, visit = visit + {revisit} WHERE {clause}", values
        )

    def reconsider(self, clause: str, *values: str | float) -> None:
        """Work out the tier of some hosts again."""
        query, after = f"SELECT name FROM hosts WHERE ({clause}) AND name > ? ORDER BY name LIMIT 10000", ""
        while names := self.tables.rows(query, *values, after):
            for (after,) in names:
                with self.editing(after):
                    pass

    @contextmanager
    def editing(self, name: str) -> Iterator[tuple[Host, Domain]]:
        """A host and its domain, to change at will. All that follows from them is then brought up to date."""
        if host := self.tables.hosts.get(name):
            self._add_to_totals(host, -1)
        else:
            host = Host(name, domain_of(name), partition_of(domain_of(name).encode(), self._partitions))
        domain = self.tables.domains.get(host.domain) or Domain(host.domain, host.part, host.part in self.active)
        yield host, domain
        self._save_host(host, domain)
        self._save_domain(domain)

    def _save_host(self, host: Host, domain: Domain) -> None:
        rules = {rule for name in names_over(host.name) for rule in self.rules.get(name, ())} if self.rules else set()
        host.tier = tier_of(host, domain, rules, self.settings)
        host.ready = host.due if host.queued and not host.waiting and host.tier < Tier.SHUNNED else None
        if host.ready is not None and host.tier == Tier.PARKED:
            host.ready = max(host.ready, self._started) + SAMPLE_SECONDS
        run_out = not host.queued or host.is_full(self.settings) or host.failures >= MOST_FAILURES
        host.closing = run_out and host.pages > host.closed
        self.tables.hosts.put(host)
        self._add_to_totals(host, 1)

    def _save_domain(self, domain: Domain) -> None:
        """Choose its next host: of its best few, the one that can go soonest."""
        query = "SELECT ready, tier, name FROM hosts WHERE domain = ? AND admitted = ? AND ready IS NOT NULL"
        floor = max(domain.due, time.time())
        choices = [
            (max(ready, floor), tier_within(domain, tier, self.settings), ready, name)
            for admitted in ([] if domain.leased else [True, False] if domain.has_room(self.settings) else [True])
            for ready, tier, name in self.tables.db.execute(
                f"{query} ORDER BY tier, ready LIMIT 8", (domain.name, admitted)
            )
        ]
        _, domain.tier, ready, domain.host = min(choices, default=(0, None, 0, None))
        domain.ready = max(ready, domain.due)
        self.tables.domains.put(domain)

    def _add_to_totals(self, host: Host, sign: int) -> None:
        totals = self.totals[host.part]
        totals["pages"] += sign * host.pages
        totals["fetches"] += sign * host.fetches
        totals["errors"] += sign * host.errors
        if host.tier in (Tier.PARKED, Tier.SHUNNED):
            totals["parked_hosts"] += sign * bool(host.queued or host.fetches)
            totals["parked_urls"] += sign * host.queued
        elif host.tier != Tier.BARRED:
            totals["queued"] += sign * host.queued
