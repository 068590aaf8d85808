"""A link that `crawl --from-posts` has seeded leaves the crawl with the last post that has it.

Its records in `urls`, its row in the frontier and the page at it all go, unless the crawl also knows it from
elsewhere. What the crawl has learnt from there stays, as do the host's counts and verdict.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import idle_frontiers
from thresher.crawler.linked_hosts import links_in_posts
from thresher.log import Log, Record, read_span
from thresher.records.pages import ErasePages
from thresher.records.topics import URLS, Message
from thresher.records.urls import PAGE, REDIRECTS, UNCHANGED, Fetched, Queued, Unseeded, UrlRecord, decode_url_record
from thresher.stream.jobs import HOSTS
from thresher.stream.posted_links import PostedLinks
from thresher.stream.router import control_message
from thresher.stream.runtime.maintenance import compact_log
from thresher.stream.runtime.worker import settle
from thresher.stream.urls import START_KEY, url_digest, url_message
from thresher.text.plurals import counted
from thresher.text.urls import domain_of, home_of, host_of, is_home_page
from thresher.view import View

_READ_AT_ONCE = 20_000
_REDIRECTS = REDIRECTS.encode()

_Records = dict[bytes, UrlRecord]  # of one URL, by key

logger = logging.getLogger(__name__)


def unseed(view: View, posted: PostedLinks) -> None:
    """Erase those of the seeded links that no post has any longer."""
    log = view.log
    held = _held_ids(view, posted.ids)
    gone = posted.ids - held
    erased = _to_erase(log, gone, held) if gone else {}
    _erase_from_idle_frontiers(view, erased)  # first, so that it is done again after a crash
    pages = _page_erasures(erased)
    log.write([*_url_erasures(erased), *pages, *posted.checked_messages(gone, time.time())])
    if pages:
        settle(log, view.settings, HOSTS)
    if erased:
        compact_log(log, view.settings, "all")
        logger.info("Erased %s from the crawl, since no post links there now.", counted(len(erased), "URL"))


def _held_ids(view: View, ids: set[int]) -> set[int]:
    """Those that a post still links to. A link stands for its home page too."""

    def ids_of(urls: Iterable[str]) -> set[int]:
        return ids.intersection(url_digest(each) for url in urls for each in (url, home_of(url)))

    held: set[int] = set()
    for urls in links_in_posts(view.log, view.settings, is_wanted=lambda urls: bool(ids_of(urls))):
        held |= ids_of(urls)
    return held


def _to_erase(log: Log, gone: set[int], held: set[int]) -> dict[str, _Records]:
    """A seed takes its redirects within its domain with it, since they are most often other spellings of it."""
    starts = {_url_in(record) for record in _stored(log) if record.key and record.key.startswith(START_KEY)}
    links = {url for url in starts if url_digest(url) in gone}
    domains = {domain_of(host_of(url)) for url in links}
    records, targets = _read(log, {url for url in starts if domain_of(host_of(url)) in domains})
    doubtful = _with_redirects(links, targets)
    kept = {url for url in doubtful if url_digest(url) in held or _stands_alone(url, records[url].values())}
    kept |= targets.keys() - doubtful
    staying = _with_redirects(kept, targets)
    return {url: records[url] for url in sorted(doubtful - staying) if records[url]}


def _read(log: Log, urls: set[str]) -> tuple[dict[str, _Records], dict[str, set[str]]]:
    """The latest records of some URLs, and the redirects that lead to those URLs, by where they start."""
    records: dict[str, _Records] = {url: {} for url in urls}
    targets = defaultdict(set)
    for stored in _stored(log):
        url = _url_in(stored)
        if stored.key and url in urls:
            records[url].pop(stored.key, None)
            if stored.value:
                records[url][stored.key] = decode_url_record(stored.value)
        if stored.value and _REDIRECTS in stored.value:
            record = decode_url_record(stored.value)
            if isinstance(record, Fetched) and (target := record.outcome.removeprefix(REDIRECTS)) in urls:
                targets[url].add(target)
    return records, dict(targets)


def _stored(log: Log) -> Iterator[Record]:
    return (record for batch in read_span(log, URLS, limit=_READ_AT_ONCE) for record in batch.records)


def _url_in(record: Record) -> str:
    return (record.key or b"").partition(b" ")[2].decode()


def _with_redirects(urls: set[str], targets: Mapping[str, set[str]]) -> set[str]:
    reached = set(urls)
    while urls := {target for url in urls for target in targets.get(url, ())} - reached:
        reached |= urls
    return reached


def _stands_alone(url: str, records: Collection[UrlRecord]) -> bool:
    """Whether a person gave it, a page or a sitemap named it, or it is the home page of a site that has responded."""
    if any(isinstance(record, Queued) and _is_found_apart(record) for record in records):
        return True
    outcomes = [record.outcome for record in records if isinstance(record, Fetched)]
    return is_home_page(url) and any(outcome.startswith((PAGE, UNCHANGED, REDIRECTS)) for outcome in outcomes)


def _is_found_apart(record: Queued) -> bool:
    """A seed from a post is queued again only by its redirects, and if it proves to be a feed."""
    return record.bare or not (record.start or record.sitemap)


def _erase_from_idle_frontiers(view: View, urls: Collection[str]) -> None:
    """A running crawler reads of them in the log."""
    for tables in idle_frontiers(view.settings) if urls else ():
        frontier = Frontier(tables, view.settings, view.log.partitions(URLS))
        for url in urls:
            frontier.erase_url(url_digest(url))
        frontier.forget_limits()
        tables.commit()


def _url_erasures(erased: Mapping[str, _Records]) -> Iterator[Message]:
    for url, records in erased.items():
        notice = url_message(Unseeded(url))
        yield notice
        yield from (Message(URLS, None, key, notice.route) for key in records)


def _page_erasures(erased: Mapping[str, _Records]) -> list[Message]:
    by_host: dict[str, dict[str, int]] = defaultdict(dict)
    for url, records in erased.items():
        if visits := [record.visit for record in records.values() if isinstance(record, Fetched) and record.copy]:
            by_host[host_of(url)][url] = max(visits)
    return [control_message("host", host, ErasePages(visits)) for host, visits in by_host.items()]
