"""The order in which hosts are served. It is kept up to date on every change to a host, so a verdict acts at once.

`priority.py` has the rules. Each domain's row names its best host, and an index on the domains gives the best of all.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from thresher.crawler.frontier.folders import is_one_sided, last_scoring_point
from thresher.crawler.frontier.priority import Domain, Host, Tier, tier_of, tier_within
from thresher.crawler.frontier.tables import Tables
from thresher.records.links import RuleName
from thresher.records.topics import partition_of
from thresher.settings import Settings
from thresher.text.urls import domain_of, names_over

SAMPLE_SECONDS = 3600  # between the fetches from a parked host
_SOON_SECONDS = 10  # a better host that is due this soon keeps the last tier waiting


def _served_before(end: Tier) -> str:
    """A condition on `domains`, in the form that lets SQLite use the index `domains_ready`."""
    return f"active AND tier IS NOT NULL AND tier IN ({_listed(range(end))})"


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))


_BEFORE_LAST = _served_before(Tier.LAST)
_SERVED = _served_before(Tier.PARKED_BY_LABEL)


class HostOrder:
    def __init__(self, tables: Tables, settings: Settings, partitions: int) -> None:
        self.rules: dict[str, set[RuleName]] = defaultdict(set)
        self.active: dict[int, float] = {}  # the partitions that are ours, and since when
        self.leased: dict[str, Host] = {}  # by domain
        self.totals: dict[int, Counter[str]] = defaultdict(Counter)  # by partition
        self._tables = tables
        self._settings = settings
        self._partitions = partitions
        self._started = time.time()
        for name, rule in tables.db.execute("SELECT name, rule FROM rules"):
            self.rules[name].add(rule)
        for row in tables.db.execute("SELECT * FROM hosts"):
            self._add_to_totals(Host(*row), 1)

    def activate(self, partitions: set[int], since: float) -> None:
        """Serve these partitions of the `urls` topic, and no others."""
        if partitions and partitions != self.active.keys():
            ours = f"(part IN ({_listed(partitions)}))"
            self._tables.db.execute(f"UPDATE domains SET active = {ours} WHERE active != {ours}")
        self.active = {partition: self.active.get(partition, since) for partition in partitions}

    def next_host(self, now: float) -> Host | None:
        """The best host that is due."""
        if not self.active:
            return None
        query = f"SELECT tier, host FROM domains WHERE {_SERVED} AND ready <= ? ORDER BY tier, ready LIMIT 1"
        tier, name = self._tables.db.execute(query, (now,)).get or (None, None)
        if name is None or (tier == Tier.LAST and self._better_hosts_remain(now)):
            return None
        return self._tables.hosts.get(name)

    def _better_hosts_remain(self, now: float) -> bool:
        return (
            any(host.tier < Tier.LAST for host in self.leased.values())
            or bool(self._tables.domains.where(f"{_BEFORE_LAST} AND ready <= ? LIMIT 1", now + _SOON_SECONDS))
            or bool(self._tables.hosts.where(f"waiting > 0 AND tier < {Tier.LAST} LIMIT 1"))
        )

    def next_due(self) -> float | None:
        """When the next host falls due, however long that is."""
        query = "SELECT min(ready) FROM domains WHERE active AND tier IS NOT NULL AND tier = ?"
        times = [self._tables.db.execute(query, (tier,)).get for tier in range(Tier.PARKED)]
        return min((when for when in times if when is not None), default=None) if self.active else None

    def awaits_verdicts(self) -> bool:
        """Whether any host is waiting at a scoring point."""
        return bool(self._tables.hosts.where("waiting > 0 LIMIT 1"))

    def due_to_close(self, limit: int) -> list[Host]:
        """Our hosts that have run out of URLs, and have pages that no final verdict covers."""
        return self._tables.hosts.where(f"closing AND part IN ({_listed(self.active)}) LIMIT ?", limit)

    def mark_closed(self, hosts: list[Host]) -> None:
        """The log now holds the `close` records of these hosts, as `due_to_close` gave them."""
        for closed in hosts:
            with self.editing(closed.name) as (host, _):
                host.closed = closed.published

    def admit(self, host: Host, domain: Domain) -> None:
        """Give a host a place in its domain's budget."""
        if not host.admitted:
            host.admitted = True
            domain.admitted += 1

    def count_page(self, name: str, *, stale: bool) -> None:
        """Update a host's run of stale pages. Its tier follows when the page's `Fetched` record is applied."""
        if stale:
            update = "UPDATE hosts SET stale_run = stale_run + 1 WHERE name = ?"
        else:
            update = "UPDATE hosts SET stale_run = stale_run / 2 WHERE stale_run AND name = ?"
        self._tables.db.execute(update, (name,))

    def add_referrer(self, host: Host, referrer: str) -> None:
        self._tables.db.execute("INSERT OR IGNORE INTO referrals VALUES (?, ?)", (host.name, referrer))
        if self._tables.db.changes():
            host.tainted = self.is_tainted(host.name)

    def is_tainted(self, name: str) -> bool:
        clean_referrer = """
            SELECT 1 FROM referrals LEFT JOIN hosts ON name = referrer WHERE host = ? AND label IS NOT 'spam' LIMIT 1
        """
        return not self._tables.db.execute(clean_referrer, (name,)).get

    def erase(self, host: Host) -> None:
        self._add_to_totals(host, -1)
        self._tables.erase_host(host.name)
        if self.leased.get(host.domain, host).name == host.name:
            self.leased.pop(host.domain, None)
        if domain := self._tables.domains.get(host.domain):
            domain.leased = domain.name in self.leased
            self.save_domain(domain)

    def rerank_under(self, name: str) -> None:
        """Work out again the tier of each host that a rule on this name may cover."""
        if domain_of(f"any.{name}") == domain_of(name):
            self.rerank_domain(domain_of(name))
        else:  # an address, or a public suffix with many domains under it
            self.rerank("name = ? OR name LIKE ?", name, f"%.{name}")

    def rerank_domain(self, domain: str) -> None:
        self.rerank("domain = ?", domain)

    def rerank(self, clause: str, *values: str | float) -> None:
        """The hosts that meet a condition."""
        query = f"SELECT name FROM hosts WHERE ({clause}) AND name > ? ORDER BY name LIMIT 10000"
        last = ""
        while names := self._tables.rows(query, *values, last):
            for (name,) in names:
                with self.editing(name):  # saving a host ranks it
                    last = name

    @contextmanager
    def editing(self, name: str) -> Iterator[tuple[Host, Domain]]:
        """A host and its domain, to change. Their derived fields are then updated, and both are saved."""
        if host := self._tables.hosts.get(name):
            self._add_to_totals(host, -1)
        else:
            domain_name = domain_of(name)
            host = Host(name, domain_name, partition_of(domain_name.encode(), self._partitions))
        domain = self._tables.domains.get(host.domain) or Domain(host.domain, host.part, host.part in self.active)
        yield host, domain
        self._save_host(host, domain)
        self.save_domain(domain)

    def _save_host(self, host: Host, domain: Domain) -> None:
        rules = {rule for name in names_over(host.name) for rule in self.rules.get(name, ())} if self.rules else set()
        host.revisiting = host.revisiting and host.queued > 0
        host.tier = tier_of(host, domain, rules, self._settings, looks_further=self._looks_further(host))
        if host.tier == Tier.PARKED and host.revisiting and self._tables.next_revisit(host.name):
            host.tier = Tier.LAST  # the pages that condemned it may be gone
        may_fetch = host.queued and not host.waiting and host.tier < Tier.PARKED_BY_LABEL
        host.ready = host.due if may_fetch else None
        if host.ready is not None and host.tier == Tier.PARKED:
            host.ready = max(host.ready, self._started) + SAMPLE_SECONDS
        is_full = host.is_full(self._settings) and not host.revisiting
        has_run_out = not host.queued or is_full or host.is_down
        host.closing = has_run_out and host.published > host.closed
        self._tables.hosts.put(host)
        self._add_to_totals(host, 1)

    def _looks_further(self, host: Host) -> bool:
        """Whether a spam verdict rests on one folder, while the host has pages elsewhere.

        Such a host goes on to its next scoring point.
        """
        if not (host.label == "spam" and host.queued and is_one_sided(host.evidence, host.in_folder)):
            return False
        if host.last_outside > last_scoring_point(host.evidence):
            return True
        upcoming = self._tables.queue_head(host.name)
        return not (upcoming.sitemap or upcoming.url.startswith(host.folder))

    def save_domain(self, domain: Domain) -> None:
        """Choose its next host: of its best few, the one that can go soonest, or else has rested longest."""
        earliest = max(domain.due, time.time())
        choices = [
            (max(ready, earliest), tier_within(domain, tier, self._settings), ready, responded, name)
            for ready, tier, responded, name in self._best_hosts(domain)
        ]
        _, domain.tier, ready, _, domain.host = min(choices, default=(0, None, 0, 0, None))
        domain.ready = max(ready, domain.due)
        self._tables.domains.put(domain)

    def _best_hosts(self, domain: Domain) -> list[tuple[float, int, float, str]]:
        """A few admitted hosts and, if the budget has room, a few others."""
        if domain.leased:
            return []
        query = """
            SELECT ready, tier, responded, name FROM hosts WHERE domain = ? AND admitted = ? AND ready IS NOT NULL
            ORDER BY tier, ready LIMIT 8
        """
        hosts = self._tables.rows(query, domain.name, True)
        if domain.has_room(self._settings):
            hosts += self._tables.rows(query, domain.name, False)
        return hosts

    def _add_to_totals(self, host: Host, sign: int) -> None:
        totals = self.totals[host.part]
        totals["pages"] += sign * host.published
        totals["parked_urls"] += sign * host.parked
        totals["fetches"] += sign * host.fetches
        totals["errors"] += sign * host.errors
        if host.tier in (Tier.PARKED, Tier.PARKED_BY_LABEL):
            totals["parked_hosts"] += sign * bool(host.queued or host.fetches)
            totals["parked_urls"] += sign * host.queued
        elif host.tier != Tier.EXCLUDED:
            totals["queued"] += sign * host.queued
