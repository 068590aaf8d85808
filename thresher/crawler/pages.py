"""What a page's response adds to the log: the page if it is new or has changed, its links, or word that it is gone."""

import time
from collections import Counter

from msgspec.structs import replace
from scrapy.http import Response
from xxhash import xxh3_64, xxh3_64_intdigest

from thresher.crawler.fetching.responses import is_opted_out, page_of, validators_of
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import copy_to_compare, next_pace
from thresher.crawler.frontier.robots_cache import SiteRules
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.frontier.traps import leads_nowhere, prefix_of, without_session
from thresher.crawler.outbox import Outbox
from thresher.records.pages import ParsedPage
from thresher.records.urls import PAGE, UNCHANGED, Copy, Fetched, Queued, Withdrawn
from thresher.stream.router import page_message
from thresher.stream.urls import url_message
from thresher.text.non_content import REFUSALS, NonContent, content_digest, why_not_content
from thresher.text.request_details import is_brief
from thresher.text.temporary_pages import is_temporary
from thresher.text.urls import domain_of, host_of, is_home_page, origin_of

NOT_HTML = "not HTML"
CHANGED = "changed"  # among a run's counts, like these two
GONE = "gone"
WITHDRAWN = "withdrawn"

_MAX_FEEDS = 2  # of a page
_RECENT_DIGESTS = 100_000
_CHECKED_AT_ONCE = 100


class Pages:
    def __init__(self, frontier: Frontier, outbox: Outbox, counts: Counter[str]) -> None:
        self._frontier = frontier
        self._outbox = outbox
        self._counts = counts
        self._recent: set[int] = set()  # digests of pages and of their bodies, each with its host

    def got_page(self, response: Response, entry: Entry, rules: SiteRules, fetched: Fetched) -> ParsedPage | None:
        """Publish and return the page unless it is unchanged, and put the outcome into `fetched`."""
        if not (page := page_of(response, entry.visit)):
            fetched.outcome = NOT_HTML
            return None
        page.withheld |= is_opted_out(response, rules.opt_outs)
        stand_in = why_not_content(page)
        last = entry.last_copy()
        digest = _digest(page)
        if last and last.digest != digest and is_temporary(page, stand_in):
            fetched.outcome = str(stand_in)  # It does not replace the page that we hold.
            return None
        copy = fetched.copy = Copy(digest, published=fetched.time, withheld=page.withheld)
        copy.opted_out = rules.opt_outs.cover(entry.url)
        if not stand_in:
            copy.etag, copy.last_modified = validators_of(response)
        if last and last.digest:
            copy.pace = next_pace(last, has_changed=copy.digest != last.digest)
        comparable = copy_to_compare(entry, self._frontier.settings)
        if comparable and comparable.digest == copy.digest:
            copy.published = comparable.published
            self._unchanged(entry, rules, fetched)
            return None
        fetched.outcome = PAGE
        self._outbox.add(page_message(page))
        self._counts["pages"] += 1
        self._counts[CHANGED] += last is not None
        links = self._outbox.new_links(_followed(page), entry.depth + 1)
        if last:
            self._outbox.queue(Queued(link, entry.depth + 1, entry.host, is_news=True) for link in links)
        else:
            is_repeat = self._is_repeat(entry, page, digest, response.body)
            fetched.is_evidence = not (stand_in or is_repeat)
            self._queue_links(entry, page, links, stand_in, is_repeat=is_repeat)
        self._queue_sitemaps(entry, rules)
        self._queue_feeds(entry, page)
        return page

    def got_not_modified(
        self, response: Response, entry: Entry, rules: SiteRules, last: Copy, fetched: Fetched
    ) -> None:
        """The headers of a 304 can still opt the page out."""
        fetched.copy = replace(last, pace=next_pace(last, has_changed=False))
        if not last.withheld and (headers := page_of(response)) and headers.withheld:
            fetched.copy = Copy(withheld=True)
            self._withhold(entry)
        self._unchanged(entry, rules, fetched)

    def got_gone(self, entry: Entry, fetched: Fetched) -> None:
        """If the URL had a page, the export must hear that it has none now."""
        last = entry.last_copy()
        if last and not last.gone:
            fetched.copy = Copy(gone=True)
            gone = ParsedPage(entry.url, "", time=fetched.time, status=fetched.status, visit=entry.visit)
            self._outbox.add(page_message(gone))
            self._counts[GONE] += 1

    def withdraw_some(self, host: str, rules: SiteRules) -> None:
        """Check the next few of the pages that were fetched before these rules were read, against their opt-outs."""
        assert rules.checked_to is not None
        entries = self._frontier.pages_after(host, rules.checked_to, _CHECKED_AT_ONCE)
        rules.checked_to = entries[-1].id if entries else None
        for entry in entries:
            copy = entry.last_copy()
            is_exported = copy is not None and not (copy.withheld or copy.gone)
            is_news = copy is not None and not copy.opted_out and origin_of(entry.url) == rules.origin
            if is_exported and is_news and rules.opt_outs.cover(entry.url):
                self._withhold(entry)
                self._outbox.add(url_message(Withdrawn(entry.url)))

    def _withhold(self, entry: Entry) -> None:
        self._outbox.add(page_message(ParsedPage(entry.url, "", time=time.time(), visit=entry.visit, withheld=True)))
        self._counts[WITHDRAWN] += 1

    def _unchanged(self, entry: Entry, rules: SiteRules, fetched: Fetched) -> None:
        fetched.outcome = UNCHANGED
        self._counts["pages"] += 1
        self._counts[UNCHANGED] += 1
        self._queue_sitemaps(entry, rules)

    def _is_repeat(self, entry: Entry, page: ParsedPage, digest: int, body: bytes) -> bool:
        """Whether another URL of the host lately gave this page. The same body can hold other relative links."""
        if len(self._recent) > _RECENT_DIGESTS:
            self._recent.clear()
        keys = [hash((entry.host, digest)), hash((entry.host, xxh3_64_intdigest(body)))]
        if is_brief(page):
            keys.append(hash((entry.host, content_digest(page), *page.links, *page.unvouched)))
        is_repeat = not self._recent.isdisjoint(keys)
        self._recent.update(keys)
        return is_repeat

    def _queue_links(
        self, entry: Entry, page: ParsedPage, links: list[str], stand_in: NonContent | None, *, is_repeat: bool
    ) -> None:
        """Of a URL's first page, which also tells whether this part of its site is a trap."""
        stale = self._frontier.traps.is_stale(entry, page.text)
        streak = entry.streak + 1 if stale or leads_nowhere(entry.url, links) else 0
        # Sites mark their filters nofollow. With a streak, these come after the other links and the sitemaps.
        filters = {without_session(link) for link in page.unvouched if "?" in link}
        streaks = {link: max(streak, 1) if link in filters else streak for link in links}
        variants = self._variants_among(links, page)
        self._outbox.queue(
            Queued(link, entry.depth + 1, entry.host, own, is_variant=link in variants) for link, own in streaks.items()
        )
        self._frontier.hosts.count_page(entry.host, stale=stale)

        is_blank = is_repeat or stand_in in REFUSALS
        is_alias = stale and page.canonical not in ("", page.url)
        if stand_in or is_alias:  # A list or a frameset has no text of its own either, but it leads elsewhere.
            prefix = prefix_of(entry.url)
            is_blank = is_blank or all(prefix_of(link) == prefix or link == page.canonical for link in links)
        if is_blank:
            self._frontier.traps.count_blank(entry)
        else:
            self._frontier.end_blank_run(entry)

    def _variants_among(self, links: list[str], page: ParsedPage) -> set[str]:
        """The links that put a query on the page's own path, or on one that is a URL by itself too."""
        paths = {link: link.partition("?")[0] for link in links if "?" in link}
        if not paths:
            return set()
        at_hand = {page.url.partition("?")[0], *links}
        known = {path for path in set(paths.values()) if path in at_hand or self._frontier.entry_at(path)}
        return {link for link, path in paths.items() if path in known}

    def _queue_sitemaps(self, entry: Entry, rules: SiteRules) -> None:
        guessed = [f"{rules.origin}/sitemap.xml"] if entry.depth == 0 else []
        self._queue_lists(entry, rules.sitemaps or guessed)

    def _queue_feeds(self, entry: Entry, page: ParsedPage) -> None:
        """Only a seed's and a home page's, since many sites give each article a feed of its comments."""
        if page.feeds and not page.nofollow and (entry.depth == 0 or is_home_page(entry.url)):
            self._queue_lists(entry, [url for url in page.feeds if _is_site_feed(url, page)][:_MAX_FEEDS])

    def _queue_lists(self, entry: Entry, urls: list[str]) -> None:
        new = [url for url in urls if self._outbox.is_new_sitemap(url, entry.depth)]
        self._outbox.queue(Queued(url, entry.depth, entry.host, sitemap=True) for url in new)


def _followed(page: ParsedPage) -> list[str]:
    if page.nofollow:
        return []
    links = page.links + page.unvouched
    if page.url in links:  # A link to itself must not look like a second reason to know the URL.
        links.remove(page.url)
    if _names_another_page(page):
        links.append(page.canonical)
    return links


def _names_another_page(page: ParsedPage) -> bool:
    """As canonical, in its domain. Under another scheme it is the same page, from a port that may well be closed."""
    if not page.canonical or page.canonical.partition(":")[2] == page.url.partition(":")[2]:
        return False
    return _share_a_domain(page.canonical, page.url)


def _is_site_feed(url: str, page: ParsedPage) -> bool:
    """Feed services have names such as feeds.feedburner.com."""
    return "comments" not in url and (_share_a_domain(url, page.url) or host_of(url).startswith(("feed", "rss")))


def _share_a_domain(url: str, other: str) -> bool:
    return domain_of(host_of(url)) == domain_of(host_of(other))


def _digest(page: ParsedPage) -> int:
    """Of all that a reader of the page would notice. Markup, with its nonces, and session ids are left out."""
    digest = xxh3_64(page.text.encode())
    links = " ".join(map(without_session, page.links + page.unvouched))
    details = (page.title, page.lang, without_session(page.canonical), page.withheld, page.nofollow)
    digest.update(f"{details}{links}".encode())
    return digest.intdigest() or 1
