"""What a sitemap's or a feed's response adds to the log: its new URLs, and the dates that have changed."""

import time
from collections.abc import Iterator

from msgspec.structs import replace
from scrapy.http import Response
from xxhash import xxh3_64_intdigest

from thresher.crawler.fetching.responses import validators_of
from thresher.crawler.fetching.sitemaps import Listed, read_sitemap
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import MAX_PACE, next_pace
from thresher.crawler.frontier.tables import Entry, Stage
from thresher.crawler.frontier.traps import without_session
from thresher.crawler.outbox import Outbox, names_a_file
from thresher.records.urls import SITEMAP, UNCHANGED, Copy, Fetched, ListedUrl, Queued
from thresher.text.urls import domain_of, host_of

MAX_SITEMAP_NESTING = 3


class Listings:
    def __init__(self, frontier: Frontier, outbox: Outbox) -> None:
        self._frontier = frontier
        self._outbox = outbox

    def got_sitemap(self, response: Response, entry: Entry, fetched: Fetched) -> None:
        last = entry.last_copy()
        copy = fetched.copy = Copy(xxh3_64_intdigest(response.body), *validators_of(response))
        has_changed = last is None or last.digest != copy.digest
        copy.pace = _pace(entry, last, has_changed=has_changed)
        fetched.outcome = SITEMAP if has_changed else UNCHANGED
        if has_changed:
            self._frontier.traps.give_new_folders_a_chance(entry.host)
            self._outbox.queue(self._news(response.body, entry))

    def got_not_modified(self, entry: Entry, last: Copy, fetched: Fetched) -> None:
        fetched.copy = replace(last, pace=_pace(entry, last, has_changed=False))
        fetched.outcome = UNCHANGED

    def _news(self, body: bytes, sitemap: Entry) -> Iterator[Queued]:
        """Only what the frontier does not know, so that reading a sitemap again adds little to the log."""
        listed_urls = set()
        for listed in read_sitemap(body, sitemap.url):
            url = without_session(listed.url)
            is_unwanted = sitemap.hops >= MAX_SITEMAP_NESTING if listed.is_sitemap else names_a_file(url)
            if is_unwanted or url in listed_urls:
                continue
            listed_urls.add(url)
            known = self._frontier.entry_at(url)
            queued = _queued(url, sitemap, is_sitemap=listed.is_sitemap)
            if domain_of(host_of(url)) == domain_of(sitemap.host):  # No site may send us back to another.
                queued.listing = _new_listing(listed, known, sitemap)
            if not known or queued.listing or _moves_up(known, queued):
                yield queued
        for dropped in self._frontier.entries_listed_in(sitemap):
            if dropped.url not in listed_urls:
                queued = _queued(dropped.url, sitemap, is_sitemap=bool(dropped.sitemap))
                queued.listing = ListedUrl(0, dropped.changed, sitemap=0)
                yield queued


def _moves_up(known: Entry, queued: Queued) -> bool:
    return queued.depth < known.depth or queued.sitemap > known.sitemap or known.waits_as_variant


def _pace(entry: Entry, last: Copy | None, *, has_changed: bool) -> int:
    """A sitemap that an index names is also revisited when the index dates it anew, so it can wait like a page."""
    if not entry.hops:
        return MAX_PACE
    return next_pace(last, has_changed=has_changed) if last else 0


def _queued(url: str, sitemap: Entry, *, is_sitemap: bool) -> Queued:
    is_news = sitemap.copy is not None or sitemap.stage == Stage.SITEMAP_AGAIN
    if is_sitemap:
        return Queued(url, sitemap.depth, sitemap.host, hops=sitemap.hops + 1, sitemap=True, is_news=is_news)
    return Queued(url, sitemap.depth + 1, sitemap.host, is_news=is_news)


def _new_listing(listed: Listed, known: Entry | None, sitemap: Entry) -> ListedUrl | None:
    """A date is compared with the last that the site gave, not with our clock: sites date their changes late."""
    source = 0 if listed.in_feed else sitemap.id
    now = time.time()
    if not (known and known.lastmod):
        changed = max(min(listed.lastmod, now), known.changed if known else 0)
        return ListedUrl(listed.lastmod, changed, source) if listed.lastmod else None
    if listed.lastmod == known.lastmod:
        return ListedUrl(listed.lastmod, known.changed, source) if source and source != known.listed_in else None
    if listed.lastmod > known.lastmod or (source and source == known.listed_in):
        return ListedUrl(listed.lastmod, now, source if listed.lastmod else 0)
    return None
