"""The frontier: a queue on disk for each host, and an order of hosts that a verdict changes at once.

A domain has one request in flight at a time, and waits for the delay after each response.
`index.py` applies the log to the frontier, and the scheduler asks it what to fetch. SQL stays within this package.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter

from thresher.crawler.frontier.folders import is_one_sided, last_scoring_point
from thresher.crawler.frontier.priority import MAX_FAILURES, Domain, Host, Tier, tier_of, tier_within
from thresher.crawler.frontier.robots_cache import RobotsCache
from thresher.crawler.frontier.tables import QUEUE_ORDER, Entry, State, Tables, id_of
from thresher.crawler.frontier.traps import Traps
from thresher.records.links import RuleName
from thresher.records.topics import partition_of
from thresher.settings import Settings
from thresher.text.urls import domain_of, names_over, origin_of

SAMPLE_SECONDS = 3600  # between the fetches from a parked host
_REST_SECONDS = 1800  # after MAX_FAILURES
_SOON_SECONDS = 10  # a better host that is due this soon keeps the last tier waiting
_LIMITS = attrgetter(
    *("steer", "prefer", "same_domain", "same_host", "include", "exclude"),
    *("max_depth", "max_pages_per_host", "hosts_per_domain"),
)


def _served_before(end: Tier) -> str:
    """A condition on `domains`, in the form that lets SQLite use the index `domains_ready`."""
    return f"active AND tier IS NOT NULL AND tier IN ({_listed(range(end))})"


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))


_BEFORE_LAST = _served_before(Tier.LAST)
_SERVED = _served_before(Tier.PARKED_BY_LABEL)
_QUEUE_HEAD = f"host = ? AND state = {State.QUEUED} ORDER BY {QUEUE_ORDER} LIMIT 1"


class Frontier:
    def __init__(self, tables: Tables, settings: Settings, partitions: int) -> None:
        self.tables = tables
        self.settings = settings
        self.robots = RobotsCache(tables.db)
        self.traps = Traps(tables.db)
        self.rules: dict[str, set[RuleName]] = defaultdict(set)
        self.active: dict[int, float] = {}  # the partitions that are ours, and since when
        self.leases: dict[str, Host] = {}  # by domain
        self.totals: dict[int, Counter[str]] = defaultdict(Counter)  # by partition
        self.held_until = 0.0  # the latest turn that a domain has been given at a shared server
        self.last_alive: float = tables.recall("alive") or 0  # the last heartbeat of the previous run
        self._partitions = partitions
        self._started = time.time()
        for name, rule in tables.db.execute("SELECT name, rule FROM rules"):
            self.rules[name].add(rule)
        for row in tables.db.execute("SELECT * FROM hosts"):
            self._add_to_totals(Host(*row), 1)

    def resume(self) -> None:
        """Begin a run: nothing is in flight, failed hosts get a new chance, and the limits may have changed."""
        self._restore_kept_hosts()
        limits = repr(_LIMITS(self.settings))
        if self.tables.recall("limits") != limits:
            self.tables.remember("limits", limits)
            for state in (State.SKIPPED, State.PARKED, State.THINNED):
                self.requeue(f"state = {state}")
            self._rerank("true")
        self._rerank(f"tier = {Tier.PARKED}")
        for (name,) in self.tables.rows("SELECT name FROM hosts WHERE failures"):
            with self.editing(name) as (host, _):
                if host.failures >= MAX_FAILURES:
                    host.due -= _REST_SECONDS
                host.failures = 0
        for domain in self.tables.domains.where("leased"):
            domain.leased = False
            self._save_domain(domain)

    def _restore_kept_hosts(self) -> None:
        for fields in self.tables.take_kept_hosts():
            with self.editing(fields["name"]) as (host, _):
                for field, value in fields.items():
                    setattr(host, field, value)

    def positions(self) -> dict[str, dict[int, int]]:
        """How far each topic has been applied, by partition."""
        found: dict[str, dict[int, int]] = {}
        for topic, partition, position in self.tables.rows("SELECT * FROM positions"):
            found.setdefault(topic, {})[partition] = position
        return found

    def commit(self, now: float) -> None:
        """Make all changes durable, with a heartbeat that tells the next run when this one last fetched."""
        self.tables.remember("alive", now)
        self.tables.commit()

    def activate(self, partitions: set[int], since: float) -> None:
        """Serve these partitions of the `urls` topic, and no others."""
        if partitions and partitions != self.active.keys():
            ours = f"(part IN ({_listed(partitions)}))"
            self.tables.db.execute(f"UPDATE domains SET active = {ours} WHERE active != {ours}")
        self.active = {partition: self.active.get(partition, since) for partition in partitions}

    def next_host(self, now: float) -> Host | None:
        """The best host that is due."""
        if not self.active:
            return None
        query = f"SELECT tier, host FROM domains WHERE {_SERVED} AND ready <= ? ORDER BY tier, ready LIMIT 1"
        tier, name = self.tables.db.execute(query, (now,)).get or (None, None)
        if name is None or (tier == Tier.LAST and self._better_hosts_remain(now)):
            return None
        return self.tables.hosts.get(name)

    def _better_hosts_remain(self, now: float) -> bool:
        return (
            any(host.tier < Tier.LAST for host in self.leases.values())
            or bool(self.tables.domains.where(f"{_BEFORE_LAST} AND ready <= ? LIMIT 1", now + _SOON_SECONDS))
            or bool(self.tables.hosts.where(f"waiting > 0 AND tier < {Tier.LAST} LIMIT 1"))
        )

    def next_due(self) -> float | None:
        """When the next host falls due, however long that is."""
        query = "SELECT min(ready) FROM domains WHERE active AND tier IS NOT NULL AND tier = ?"
        times = [self.tables.db.execute(query, (tier,)).get for tier in range(Tier.PARKED)]
        return min((when for when in times if when is not None), default=None) if self.active else None

    def next_entry(self, host: Host) -> Entry:
        return self.tables.urls.where(_QUEUE_HEAD, host.name)[0]

    def is_in_scope(self, name: str) -> bool:
        host = self.tables.hosts.get(name)
        return host is not None and host.in_scope

    def entry_at(self, url: str) -> Entry | None:
        return self.tables.urls.get(id_of(url))

    def entries_listed_in(self, sitemap: Entry) -> Iterator[Entry]:
        return self.tables.urls.each("listed_in > 0 AND listed_in = ?", sitemap.id)

    def pages_after(self, name: str, id: int, limit: int) -> list[Entry]:
        """Some of a host's URLs that have given a page, in the order of their ids."""
        pages = "host = ? AND copy IS NOT NULL AND NOT sitemap AND id > ? ORDER BY id LIMIT ?"
        return self.tables.urls.where(pages, name, id, limit)

    def awaits_verdicts(self) -> bool:
        """Whether any host is waiting at a scoring point."""
        return bool(self.tables.hosts.where("waiting > 0 LIMIT 1"))

    def hosts_to_close(self, limit: int) -> list[Host]:
        """Our hosts that have run out of URLs, and have pages that no final verdict covers."""
        return self.tables.hosts.where(f"closing AND part IN ({_listed(self.active)}) LIMIT ?", limit)

    def mark_closed(self, hosts: list[Host]) -> None:
        """The log now holds the `close` records of these hosts, as `hosts_to_close` gave them."""
        for closed in hosts:
            with self.editing(closed.name) as (host, _):
                host.closed = closed.published

    def add_tries(self, entry: Entry, cost: int) -> None:
        """Send a URL that failed to the back of its host's queue."""
        entry.tries += cost
        self.tables.db.execute("UPDATE urls SET tries = ? WHERE id = ?", (entry.tries, entry.id))

    def set_origin_tries(self, entry: Entry, tries: int) -> None:
        """For all that is queued on an entry's origin, so that a dead port or scheme does not hold up its host."""
        on_origin = f"host = ? AND state = {State.QUEUED} AND substr(url, 1, length(?3)) = ?3"
        prefix = f"{origin_of(entry.url)}/"
        self.tables.db.execute(f"UPDATE urls SET tries = ? WHERE {on_origin}", (tries, entry.host, prefix))

    def lease(self, name: str) -> None:
        """Hold a host's whole domain until `release`."""
        with self.editing(name) as (host, domain):
            domain.leased = True
            self.leases[domain.name] = host
            self.admit(host, domain)

    def admit(self, host: Host, domain: Domain) -> None:
        """Give a host a place in its domain's budget."""
        if not host.admitted:
            host.admitted = True
            domain.admitted += 1

    def release(self, host: Host, domain: Domain, responded: float, pause: float = 0) -> None:
        """End a lease. The delay runs from the response, so the server can never measure a shorter one."""
        domain.leased = False
        domain.due = max(domain.due, responded + self.settings.delay)
        host.due = max(host.due, responded + max(host.delay, pause))
        self.leases.pop(domain.name, None)

    def got_robots(self, entry: Entry, crawl_delay: float) -> None:
        """End the lease under which an entry's robots.txt was fetched. The new rules may allow skipped URLs."""
        self.requeue_host(entry.host, State.SKIPPED)
        if entry.tries:
            self.set_origin_tries(entry, 0)
        with self.editing(entry.host) as (host, domain):
            host.delay = crawl_delay
            host.failures = 0
            host.opened = True
            self.release(host, domain, time.time())

    def postpone(self, name: str, until: float) -> None:
        """Keep one host from being served before a time."""
        with self.editing(name) as (host, _):
            host.due = until

    def pause(self, name: str, seconds: float) -> None:
        """End a lease that has no result for the log."""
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
            self.release(host, domain, responded=0)

    def back_off(self, name: str, trouble: str, at_least: float = 0) -> None:
        """End a lease on a host that is down or overloaded. Each failure in a row doubles the pause."""
        with self.editing(name) as (host, domain):
            host.failures += 1
            host.trouble = trouble
            pause = 2**host.failures if host.failures < MAX_FAILURES else _REST_SECONDS + at_least
            self.release(host, domain, time.time(), max(pause, at_least))

    def count_page(self, name: str, *, stale: bool) -> None:
        """Update a host's run of stale pages. Its tier follows when the page's `Fetched` record is applied."""
        if stale:
            update = "UPDATE hosts SET stale_run = stale_run + 1 WHERE name = ?"
        else:
            update = "UPDATE hosts SET stale_run = stale_run / 2 WHERE stale_run AND name = ?"
        self.tables.db.execute(update, (name,))

    def skip(self, entry: Entry, why: str) -> None:
        with self._taking_out(entry, f"state = {State.SKIPPED}") as host:
            host.trouble = why

    def park(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.PARKED}") as host:
            host.parked += 1

    def thin_out(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.THINNED}"):
            pass

    def cancel_revisit(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.DONE}, visit = visit - 1"):
            pass

    @contextmanager
    def _taking_out(self, entry: Entry, changes: str) -> Iterator[Host]:
        """Take a URL out of its host's queue, and give the host to change."""
        self.tables.db.execute(f"UPDATE urls SET {changes} WHERE id = ? AND state = {State.QUEUED}", (entry.id,))
        was_queued = self.tables.db.changes()
        with self.editing(entry.host) as (host, _):
            host.queued -= was_queued
            yield host

    def end_blank_run(self, entry: Entry) -> None:
        """After a real page, the URLs that were thinned out around it are tried after all."""
        if self.traps.end_blank_run(entry):
            self.requeue_host(entry.host, State.THINNED)

    def requeue_host(self, name: str, state: State) -> None:
        self.requeue(f"host = ? AND state = {state}", name)

    def requeue(self, clause: str, *values: str | float, revisit: str = "") -> list[str]:
        """Put the URLs that meet a condition back into their queues. Returns their hosts.

        For a revisit, give what else to set in them.
        """
        query = f"SELECT host, count(*), sum(state = {State.PARKED}) FROM urls WHERE {clause} GROUP BY host"
        counts = self.tables.rows(query, *values)
        if counts:
            changes = ", ".join(filter(None, [f"state = {State.QUEUED}, tries = 0", revisit]))
            self.tables.db.execute(f"UPDATE urls SET {changes} WHERE {clause}", values)
        for name, urls, parked in counts:
            with self.editing(name) as (host, _):
                host.queued += urls
                host.parked -= parked
                host.revisiting |= bool(revisit)
        return [name for name, _, _ in counts]

    def add_referrer(self, host: Host, referrer: str) -> None:
        self.tables.db.execute("INSERT OR IGNORE INTO referrals VALUES (?, ?)", (host.name, referrer))
        if self.tables.db.changes():
            host.tainted = self.is_tainted(host.name)

    def is_tainted(self, name: str) -> bool:
        clean_referrer = """
            SELECT 1 FROM referrals LEFT JOIN hosts ON name = referrer WHERE host = ? AND label IS NOT 'spam' LIMIT 1
        """
        return not self.tables.db.execute(clean_referrer, (name,)).get

    def forget_urls(self, name: str) -> None:
        """Erase a host, except for its verdict, which has its own tombstone and may be a later one."""
        self.tables.erase_urls(name)
        self.robots.forget()
        if not (host := self.tables.hosts.get(name)):
            return
        self.erase_host(host)
        if host.label:
            with self.editing(name) as (remade, domain):
                remade.take_verdict(domain, host.label, host.manual, host.sections, host.traits)

    def erase_host(self, host: Host) -> None:
        self._add_to_totals(host, -1)
        self.tables.erase_host(host.name)
        if self.leases.get(host.domain, host).name == host.name:
            self.leases.pop(host.domain, None)
        if domain := self.tables.domains.get(host.domain):
            domain.leased = domain.name in self.leases
            self._save_domain(domain)

    def rerank_under(self, name: str) -> None:
        """Work out again the tier of each host that a rule on this name may cover."""
        if domain_of(f"any.{name}") == domain_of(name):
            self.rerank_domain(domain_of(name))
        else:  # an address, or a public suffix with many domains under it
            self._rerank("name = ? OR name LIKE ?", name, f"%.{name}")

    def rerank_domain(self, domain: str) -> None:
        self._rerank("domain = ?", domain)

    def _rerank(self, clause: str, *values: str | float) -> None:
        query = f"SELECT name FROM hosts WHERE ({clause}) AND name > ? ORDER BY name LIMIT 10000"
        last = ""
        while names := self.tables.rows(query, *values, last):
            for (name,) in names:
                with self.editing(name):  # saving a host ranks it
                    last = name

    @contextmanager
    def editing(self, name: str) -> Iterator[tuple[Host, Domain]]:
        """A host and its domain, to change. Their derived fields are then updated, and both are saved."""
        if host := self.tables.hosts.get(name):
            self._add_to_totals(host, -1)
        else:
            domain_name = domain_of(name)
            host = Host(name, domain_name, partition_of(domain_name.encode(), self._partitions))
        domain = self.tables.domains.get(host.domain) or Domain(host.domain, host.part, host.part in self.active)
        yield host, domain
        self._save_host(host, domain)
        self._save_domain(domain)

    def _save_host(self, host: Host, domain: Domain) -> None:
        rules = {rule for name in names_over(host.name) for rule in self.rules.get(name, ())} if self.rules else set()
        host.revisiting = host.revisiting and host.queued > 0
        host.tier = tier_of(host, domain, rules, self.settings, looks_further=self._looks_further(host))
        may_fetch = host.queued and not host.waiting and host.tier < Tier.PARKED_BY_LABEL
        host.ready = host.due if may_fetch else None
        if host.ready is not None and host.tier == Tier.PARKED:
            host.ready = max(host.ready, self._started) + SAMPLE_SECONDS
        is_full = host.is_full(self.settings) and not host.revisiting
        has_run_out = not host.queued or is_full or host.failures >= MAX_FAILURES
        host.closing = has_run_out and host.published > host.closed
        self.tables.hosts.put(host)
        self._add_to_totals(host, 1)

    def _looks_further(self, host: Host) -> bool:
        """Whether a spam verdict rests on one folder, while the host has pages elsewhere.

        Such a host goes on to its next scoring point.
        """
        if not (host.label == "spam" and host.queued and is_one_sided(host.evidence, host.in_folder)):
            return False
        if host.last_outside > last_scoring_point(host.evidence):
            return True
        upcoming = self.next_entry(host)
        return not (upcoming.sitemap or upcoming.url.startswith(host.folder))

    def _save_domain(self, domain: Domain) -> None:
        """Choose its next host: of its best few, the one that can go soonest."""
        earliest = max(domain.due, time.time())
        choices = [
            (max(ready, earliest), tier_within(domain, tier, self.settings), ready, name)
            for ready, tier, name in self._best_hosts(domain)
        ]
        _, domain.tier, ready, domain.host = min(choices, default=(0, None, 0, None))
        domain.ready = max(ready, domain.due)
        self.tables.domains.put(domain)

    def _best_hosts(self, domain: Domain) -> list[tuple[float, int, str]]:
        """The due time, tier and name of a few admitted hosts and, if the budget has room, of a few others."""
        if domain.leased:
            return []
        query = """
            SELECT ready, tier, name FROM hosts WHERE domain = ? AND admitted = ? AND ready IS NOT NULL
            ORDER BY tier, ready LIMIT 8
        """
        hosts = self.tables.rows(query, domain.name, True)
        if domain.has_room(self.settings):
            hosts += self.tables.rows(query, domain.name, False)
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
