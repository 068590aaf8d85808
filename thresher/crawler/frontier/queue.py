"""The frontier: a queue on disk for each host. `order.py` says which host is next, and `leases.py` when.

`index.py` applies the log to the frontier, and the scheduler asks it what to fetch. SQL stays within this package.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter

from msgspec.structs import replace

from thresher.crawler.frontier.leases import Leases
from thresher.crawler.frontier.order import HostOrder
from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.robots_cache import RobotsCache
from thresher.crawler.frontier.tables import Entry, State, Tables
from thresher.crawler.frontier.traps import Traps
from thresher.settings import Settings
from thresher.stream.urls import url_digest
from thresher.text.urls import origin_of

_READ_AT_ONCE = 1000  # URLs
_LIMITS = attrgetter(
    *("steer", "prefer", "same_domain", "same_host", "include", "exclude"),
    *("max_depth", "max_pages_per_host", "hosts_per_domain"),
)


class Frontier:
    def __init__(self, tables: Tables, settings: Settings, partitions: int) -> None:
        self.tables = tables
        self.settings = settings
        self.hosts = HostOrder(tables, settings, partitions)
        self.leases = Leases(tables, self.hosts, settings.delay)
        self.robots = RobotsCache(tables.db)
        self.traps = Traps(tables.db)
        self.thinned = Counter[str]()  # by host: the URLs that this run has left thinned out
        self.last_alive: float = tables.recall("alive") or 0  # the last heartbeat of the previous run

    def resume(self) -> None:
        """Begin a run, whose limits may differ from the last one's."""
        self._restore_kept_hosts()
        limits = repr(_LIMITS(self.settings))
        if self.tables.recall("limits") != limits:
            self.tables.remember("limits", limits)
            for state in (State.SKIPPED, State.PARKED, State.THINNED):
                self.requeue(f"state = {state}")
            self.hosts.rerank("true")
        self.hosts.rerank(f"tier = {Tier.PARKED}")
        self.leases.resume()

    def _restore_kept_hosts(self) -> None:
        for fields in self.tables.take_kept_hosts():
            with self.hosts.editing(fields["name"]) as (host, _):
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

    def entry_at(self, url: str) -> Entry | None:
        return self.tables.urls.get(url_digest(url))

    def entries_listed_in(self, sitemap: Entry) -> Iterator[Entry]:
        return self.tables.urls.each("listed_in > 0 AND listed_in = ?", sitemap.id)

    def pages_after(self, name: str, id: int, limit: int) -> list[Entry]:
        """Some of a host's URLs that have given a page, in the order of their ids."""
        pages = "host = ? AND copy IS NOT NULL AND NOT sitemap AND id > ? ORDER BY id LIMIT ?"
        return self.tables.urls.where(pages, name, id, limit)

    def drop_digests(self, name: str, is_chosen: Callable[[str], bool]) -> None:
        """Have the pages at some of a host's URLs published at their next visits, even if they are unchanged."""
        last = 0
        while entries := self.pages_after(name, last, _READ_AT_ONCE):
            last = entries[-1].id
            for entry in entries:
                if is_chosen(entry.url) and (copy := entry.last_copy()):
                    entry.keep(replace(copy, digest=0))
                    self.tables.urls.put(entry)

    def add_tries(self, entry: Entry, cost: int) -> None:
        """Send a URL that failed to the back of its host's queue."""
        entry.tries += cost
        self.tables.db.execute("UPDATE urls SET tries = ? WHERE id = ?", (entry.tries, entry.id))

    def set_origin_tries(self, entry: Entry, tries: int) -> None:
        """For all that is queued on an entry's origin, so that a dead port or scheme does not hold up its host."""
        on_origin = f"host = ? AND state = {State.QUEUED} AND substr(url, 1, length(?3)) = ?3"
        prefix = f"{origin_of(entry.url)}/"
        self.tables.db.execute(f"UPDATE urls SET tries = ? WHERE {on_origin}", (tries, entry.host, prefix))

    def got_robots(self, entry: Entry, crawl_delay: float) -> None:
        """End the lease under which an entry's robots.txt was fetched. The new rules may allow skipped URLs."""
        self.requeue_host(entry.host, State.SKIPPED)
        if entry.tries:
            self.set_origin_tries(entry, 0)
        with self.hosts.editing(entry.host) as (host, domain):
            host.delay = crawl_delay
            host.failures = 0
            host.trouble = ""
            host.opened = True
            self.leases.release(host, domain, time.time())

    def skip(self, entry: Entry, why: str) -> None:
        with self._taking_out(entry, f"state = {State.SKIPPED}") as host:
            host.trouble = why

    def skip_links(self, name: str) -> None:
        """Skip all that a host has queued, except for seeds and their sitemaps."""
        links = f"host = ? AND state = {State.QUEUED} AND depth > 0"
        self.tables.db.execute(f"UPDATE urls SET state = {State.SKIPPED} WHERE {links}", (name,))
        skipped = self.tables.db.changes()
        with self.hosts.editing(name) as (host, _):
            host.queued -= skipped

    def park(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.PARKED}") as host:
            host.parked += 1

    def thin_out(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.THINNED}"):
            self.thinned[entry.host] += 1

    def cancel_revisit(self, entry: Entry) -> None:
        with self._taking_out(entry, f"state = {State.DONE}, visit = visit - 1"):
            pass

    @contextmanager
    def _taking_out(self, entry: Entry, changes: str) -> Iterator[Host]:
        """Take a URL out of its host's queue, and give the host to change."""
        self.tables.db.execute(f"UPDATE urls SET {changes} WHERE id = ? AND state = {State.QUEUED}", (entry.id,))
        was_queued = self.tables.db.changes()
        with self.hosts.editing(entry.host) as (host, _):
            host.queued -= was_queued
            yield host

    def end_blank_run(self, entry: Entry) -> None:
        """After a real page, the URLs that were thinned out around it are tried after all."""
        if self.traps.end_blank_run(entry):
            self.requeue_host(entry.host, State.THINNED)
            self.thinned.pop(entry.host, None)

    def requeue_host(self, name: str, state: State) -> None:
        self.requeue(f"host = ? AND state = {state}", name)

    def requeue_folder(self, name: str, path: str) -> None:
        """Put a host's skipped URLs back into its queue, if they hold a folder's path."""
        self.requeue(f"host = ? AND state = {State.SKIPPED} AND instr(url, ?)", name, path)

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
            with self.hosts.editing(name) as (host, _):
                host.queued += urls
                host.parked -= parked
                host.revisiting |= bool(revisit)
        return [name for name, _, _ in counts]

    def erase_url(self, id: int) -> None:
        """Its host goes too, if nothing else is known of it."""
        if not (entry := self.tables.urls.get(id)):
            return
        self.tables.erase_url(entry)
        was_fetched = entry.state in (State.DONE, State.FAILED)
        with self.hosts.editing(entry.host) as (host, _):
            host.queued -= entry.state == State.QUEUED
            host.parked -= entry.state == State.PARKED
            host.fetches -= was_fetched
            host.errors -= was_fetched and not 200 <= entry.status < 400
            host.trouble = ""  # it may name the URL
        if not (host.label or self.tables.has_urls(host)):
            self.tables.erase_rules(origin_of(entry.url))
            self.robots.forget()
            self.hosts.erase(host)

    def forget_limits(self) -> None:
        """Have the next run rank every host anew, since some were ranked under settings that are not the crawl's."""
        self.tables.remember("limits", "")

    def forget_urls(self, name: str) -> None:
        """Erase a host, except for its verdict, which has its own tombstone and may be a later one."""
        self.tables.erase_urls(name)
        self.robots.forget()
        if not (host := self.tables.hosts.get(name)):
            return
        self.hosts.erase(host)
        if host.label:
            with self.hosts.editing(name) as (remade, domain):
                remade.take_verdict(domain, host.label, host.manual, host.sections, host.traits)
