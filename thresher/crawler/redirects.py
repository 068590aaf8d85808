"""A redirect's target is queued like a link, so robots.txt, the delay and the scope hold for it too."""

import re

from scrapy.http import Response

from thresher.crawler.errands import Errand
from thresher.crawler.fetching.cookies import Cookies
from thresher.crawler.fetching.download import is_private
from thresher.crawler.fetching.responses import location_of
from thresher.crawler.fetching.statuses import REDIRECT_STATUSES
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import Entry, Stage
from thresher.crawler.frontier.traps import without_session
from thresher.records.urls import MAX_REDIRECTS, REDIRECTS, Fetched, Queued
from thresher.text.urls import domain_of, host_of

TOO_MANY_REDIRECTS = "too many redirects"

_CHOICE = re.compile(rb"(?i)[^=]*(?:lang|lng|locale|i18n|currency|country|region|theme|skin|style|mobile|view)")


class Redirects:
    def __init__(self, frontier: Frontier, cookies: Cookies) -> None:
        self._frontier = frontier
        self._cookies = cookies

    def follow(self, response: Response, errand: Errand, fetched: Fetched) -> Queued | None:
        """What to queue, if anything. The outcome goes into `fetched`."""
        entry = errand.entry
        if not (target := location_of(response)):
            fetched.outcome = "redirects, but to no http or https URL"
            return None
        if entry.hops >= MAX_REDIRECTS:
            fetched.outcome = TOO_MANY_REDIRECTS
            return None
        if without_session(target) != entry.url:
            target = without_session(target)
        fetched.outcome = REDIRECTS + target
        queued = Queued(target, entry.depth, entry.host, entry.streak, entry.hops + 1, bool(entry.sitemap))
        queued.retry = self._deserves_retry(target, entry)
        queued.is_news = entry.stage < Stage.NEW_PAGE
        is_a_seed = bool(errand.host.in_scope) and not (entry.depth or entry.sitemap)
        queued.start = is_a_seed and domain_of(host_of(target)) == errand.host.domain
        return queued

    def may_set_wanted_cookie(self, response: Response) -> bool:
        """A link that picks a language or a theme sets one too, and leads back to a page that came without it."""
        if response.status not in REDIRECT_STATUSES:
            return self._cookies.has_any(response.url)
        if not any(map(_CHOICE.match, response.headers.getlist("Set-Cookie"))):
            return True
        target = location_of(response)
        known = self._frontier.entry_at(target) if target and target != response.url else None
        return not (known and known.copy and not known.has_redirected)

    def _deserves_retry(self, target: str, entry: Entry) -> bool:
        """Whether a redirect leads back to a URL that may now respond otherwise."""
        if not (known := self._frontier.entry_at(target)):
            return False
        if known.bare and known.id != entry.id:  # It failed a moment ago, and the site says that it is the right one.
            return True
        if known.has_redirected and known.id != entry.id and entry.copy and not entry.has_redirected:
            return True  # The site has turned a redirect round, as between a path with and without its last slash.
        is_loop = known.id == entry.id or known.has_redirected
        has_cookies = bool(known.set_cookie) or self._cookies.has_any(target)
        return is_loop and has_cookies and self._cookies.may_retry(target)


def rules_moved_to(response: Response, entry: Entry) -> str | None:
    """Where a site's rules redirect to, unless that is another host with a private name."""
    target = location_of(response) if response.status in REDIRECT_STATUSES else None
    return None if target and is_private(host_of(target)) and host_of(target) != entry.host else target
