"""Applies the `urls` topic to the frontier: URLs queued, fetched, withdrawn and erased, and hosts forgotten."""

import re
from collections import defaultdict

from thresher.crawler.fetching.statuses import PASSING_STATUSES
from thresher.crawler.frontier.folders import MAX_TURN, folder_of, take_turn
from thresher.crawler.frontier.priority import Domain, Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import Revisits
from thresher.crawler.frontier.tables import Entry, Stage, State
from thresher.log import Record
from thresher.records.topics import URLS, Message
from thresher.records.urls import (
    PAGE,
    REDIRECTS,
    SITEMAP,
    UNCHANGED,
    Copy,
    Fetched,
    Forgotten,
    Queued,
    Unseeded,
    Withdrawn,
    decode_url_record,
)
from thresher.state.points import FIRST_LOOK, POINTS
from thresher.stream.urls import host_digest, url_digest
from thresher.text.urls import domain_of, host_of

_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.xml(\.gz)?$")
_UNKNOWN_DEPTH = 1 << 20  # Compaction may put a URL's `Queued` record after its `Fetched`.

_OfUrl = Queued | Fetched | Withdrawn


class UrlIndex:
    def __init__(self, frontier: Frontier, revisits: Revisits) -> None:
        self._frontier = frontier
        self._revisits = revisits
        self._tables = frontier.tables
        self._dated: list[int] = []  # the ids of fetched URLs that the records in hand show to have changed
        self._tombstones: list[Message] = []

    def apply(self, records: list[Record]) -> None:
        by_host: dict[str, list[_OfUrl]] = defaultdict(list)
        for stored in (record for record in records if record.value):
            record = decode_url_record(stored.value or b"")
            if isinstance(record, Forgotten):
                self._apply_by_host(by_host)
                self._forgotten(record, stored.key)
            elif isinstance(record, Unseeded):
                self._apply_by_host(by_host)
                self._frontier.erase_url(record.digest)
            else:
                by_host[host_of(record.url)].append(record)
        self._apply_by_host(by_host)

    def take_tombstones(self) -> list[Message]:
        """For the records in which release 0.1.0 kept the names of forgotten hosts."""
        taken = self._tombstones
        self._tombstones = []
        return taken

    def _apply_by_host(self, by_host: dict[str, list[_OfUrl]]) -> None:
        for name, records in by_host.items():
            with self._frontier.hosts.editing(name) as (host, domain):
                had_seed = domain.seeded
                for record in records:
                    match record:
                        case Queued():
                            self._queued(record, host, domain)
                        case Fetched():
                            self._fetched(record, host, domain)
                        case Withdrawn():
                            self._withdrawn(record)
            if domain.seeded != had_seed:
                self._frontier.hosts.rerank_domain(domain.name)
        by_host.clear()
        self._revisits.queue_changed(self._dated)
        self._dated.clear()

    def _queued(self, record: Queued, host: Host, domain: Domain) -> None:
        if record.is_seed or record.start:
            host.seeded |= record.is_seed
            host.in_scope = domain.seeded = True
            self._frontier.hosts.admit(host, domain)
        elif record.referrer != host.name:
            self._frontier.hosts.add_referrer(host, record.referrer)
        id = url_digest(record.url)
        is_sitemap = record.sitemap or bool(_SITEMAP_NAME.search(record.url))
        if not (entry := self._tables.urls.get(id)):
            entry = Entry(id, host.name, record.url, record.depth, record.streak, record.hops, is_sitemap)
            entry.bare = record.bare
            self._place(entry, record, host)
            host.queued += 1
        elif _is_wanted_again(entry, record, is_sitemap) or _is_fruitless_seed(entry, record, host):
            self._queue_again(entry, record, host, is_sitemap)
        elif record.depth >= entry.depth and not record.listing:
            return
        entry.depth = min(entry.depth, record.depth)
        if listing := record.listing:
            entry.lastmod = listing.lastmod
            entry.changed = listing.changed
            entry.listed_in = listing.sitemap
            if entry.fetched and entry.fetched < entry.changed and host.part in self._frontier.hosts.active:
                self._dated.append(id)
        self._tables.urls.put(entry)

    def _place(self, entry: Entry, record: Queued, host: Host) -> None:
        """Give a URL its place in its host's queue."""
        if entry.sitemap:
            entry.stage = Stage.SITEMAP_AGAIN if record.is_news else Stage.NEW_SITEMAP
            return
        entry.stage = Stage.NEWS if record.is_news else Stage.NEW_PAGE
        if entry.depth:
            entry.turn, host.turns = take_turn(host.turns, entry.url)
        else:
            entry.turn = 0
        if self._frontier.settings.max_depth is not None:
            entry.turn += entry.depth * (MAX_TURN + 1)  # Only a crawl level by level finds each URL's least depth.
        elif record.is_variant and not record.is_news:
            entry.stage = Stage.VARIANT

    def _queue_again(self, entry: Entry, record: Queued, host: Host, is_sitemap: bool) -> None:
        was_queued = entry.state == State.QUEUED
        host.queued += not was_queued
        host.parked -= entry.state == State.PARKED
        entry.visit += entry.state == State.DONE
        entry.state = State.QUEUED
        entry.tries = 0
        entry.sitemap = entry.sitemap or is_sitemap
        entry.depth = min(entry.depth, record.depth)
        entry.streak = min(entry.streak, record.streak)
        if record.bare or record.retry:
            entry.bare = record.bare
            entry.hops = record.hops
        if not entry.copy:
            self._place(entry, record, host)

    def _fetched(self, record: Fetched, host: Host, domain: Domain) -> None:
        host.delay = record.delay
        self._frontier.hosts.admit(host, domain)
        self._frontier.leases.release(host, domain, record.time)
        id = url_digest(record.url)
        entry = self._tables.urls.get(id) or Entry(id, host.name, record.url, _UNKNOWN_DEPTH, state=State.SKIPPED)
        next_visit = entry.visit + (entry.state == State.DONE)
        if record.visit < next_visit:
            return  # Two crawlers fetched it, around a rebalance.
        host.queued -= entry.state == State.QUEUED
        host.parked -= entry.state == State.PARKED
        host.fetches += 1
        host.errors += not 200 <= record.status < 400
        if not record.failed:
            host.failures = 0
        # A wrong guess at a bare name must not hide what the host has responded to another.
        is_wrong_guess = entry.bare and record.failed and host.opened and host.trouble
        if record.outcome == PAGE:
            self._count_page(record, host, is_first_visit=entry.copy is None)
        elif record.outcome not in (SITEMAP, UNCHANGED) and not (entry.sitemap or is_wrong_guess):
            host.trouble = record.outcome
        if record.outcome.startswith(REDIRECTS) and not (host.pages or entry.sitemap):
            target = host_of(record.outcome.removeprefix(REDIRECTS))
            host.moved_to = host.moved_to if target == host.name else target
        _take_result(entry, record)
        self._tables.urls.put(entry)

    def _count_page(self, record: Fetched, host: Host, *, is_first_visit: bool) -> None:
        host.published += 1
        host.pages += is_first_visit
        if not (is_first_visit and record.is_evidence):
            return
        host.evidence += 1
        host.folder = host.folder or folder_of(record.url)
        if host.folder and record.url.startswith(host.folder):
            host.in_folder += 1
        else:
            host.last_outside = host.evidence
        awaits_verdict = host.evidence in POINTS or (host.evidence == FIRST_LOOK and not host.label)
        if awaits_verdict and self._frontier.settings.steer:
            host.waiting = record.time

    def _withdrawn(self, record: Withdrawn) -> None:
        if entry := self._tables.urls.get(url_digest(record.url)):
            entry.keep(Copy(withheld=True, opted_out=True))
            self._tables.urls.put(entry)

    def _forgotten(self, record: Forgotten, key: bytes | None) -> None:
        if record.host:
            self._tombstones.append(Message(URLS, None, key, domain_of(record.host)))
        if name := self._tables.host_with(record.digest or host_digest(record.host)):
            self._frontier.forget_urls(name)


def _is_wanted_again(entry: Entry, record: Queued, is_sitemap: bool) -> bool:
    """Whether a record puts a known URL back into the queue, or moves it up there."""
    if entry.waits_as_variant and not record.is_variant:
        return True
    if entry.state != State.DONE:
        return record.is_seed or record.bare or record.retry or record.depth < entry.depth or is_sitemap > entry.sitemap
    was_taken_for_a_page = is_sitemap and not (entry.sitemap or entry.copy)
    return was_taken_for_a_page or (record.retry and entry.has_redirected)


def _is_fruitless_seed(entry: Entry, record: Queued, host: Host) -> bool:
    """Whether a person has given again a URL that led to no page, for a reason that may have passed."""
    may_have_led_to_page = entry.copy or (entry.has_redirected and (host.pages or host.moved_to))
    return record.is_seed and entry.status in PASSING_STATUSES and not may_have_led_to_page


def _take_result(entry: Entry, record: Fetched) -> None:
    entry.state = State.FAILED if record.failed else State.DONE
    entry.visit = record.visit
    entry.status = record.status
    entry.set_cookie = record.set_cookie
    entry.bare = entry.bare and record.failed
    if record.outcome == SITEMAP:
        entry.sitemap = True
    if record.copy or record.outcome in (PAGE, SITEMAP):
        entry.keep(record.copy or Copy())  # Release 0.1.0 stored none.
    if entry.copy or record.failed or record.status in PASSING_STATUSES:
        entry.fetched = record.time
