"""Where each name of a `check` leads: from its own URL, through guesses and redirects, to a page or a failure.

That chain of URLs is the name's *trail*. A URL on a trail is fetched whatever is left of the quotas.
Trails may share URLs, each of which is fetched once.
"""

from typing import NamedTuple

from thresher.crawler.frontier.traps import without_session
from thresher.crawler.quotas import Quotas
from thresher.crawler.redirects import TOO_MANY_REDIRECTS
from thresher.records.pages import ParsedPage
from thresher.records.urls import MAX_REDIRECTS, PAGE, REDIRECTS, SITEMAP, Fetched, Queued
from thresher.text.non_content import REFUSALS, NonContent, why_not_content
from thresher.text.urls import host_of, is_home_page, origin_of, www_twin

_NOT_FOUND = "HTTP 404"


class End(NamedTuple):
    """The last URL of a trail."""

    url: str
    cause: str | None = None  # why it gave no page; None if it gave one, or was never tried


class _Step(NamedTuple):
    hops: int  # redirects from the name
    is_home: bool  # it stands for its whole site, whatever its path


class Trails:
    def __init__(self, quotas: Quotas) -> None:
        self.quotas = quotas
        self._steps: dict[str, _Step] = {}  # of each URL that is on a trail
        self._guesses: dict[str, str | None] = {}  # for each wrong guess at a bare name, the next one
        self._twins: dict[str, str] = {}  # for a page whose links mostly add or drop `www.`, its URL there
        # These two hold any URL, since a trail may come to one that has already been fetched as a link.
        self._targets: dict[str, str] = {}  # where a URL redirects
        self._causes: dict[str, str] = {}  # why a URL gave no page

    def __contains__(self, url: str) -> bool:
        return url in self._steps

    def begin(self, url: str) -> None:
        self._reach(url, _Step(0, is_home_page(url)))

    def note_trouble(self, url: str, trouble: str) -> None:
        """Note why a URL was skipped, or why it failed while it may still be tried again."""
        if url in self:
            self._causes[url] = trouble

    def note_result(self, fetched: Fetched, page: ParsedPage | None) -> list[Queued]:
        """Returns the URLs to queue: those that its redirect or its links have added to a trail."""
        url = fetched.url
        is_page = fetched.outcome == PAGE
        if is_page or url not in self:
            self.quotas.charge(url, is_page=is_page)
        self._targets.pop(url, None)
        self._causes.pop(url, None)
        non_content = why_not_content(page) if page else None
        if fetched.outcome.startswith(REDIRECTS):
            self._targets[url] = fetched.outcome.removeprefix(REDIRECTS)
        elif page and non_content == NonContent.REDIRECT and (target := _only_link(page)):
            self._targets[url] = target
        elif non_content in REFUSALS and not is_home_page(url):
            self._causes[url] = str(non_content)  # of a home page, the host's verdict says so
        elif fetched.outcome not in (PAGE, SITEMAP):
            self._causes[url] = fetched.outcome
        elif page and url in self and (twin := _linked_twin(page)):
            return self._reach_twin(url, twin)
        return self._extend(url) if url in self else []

    def _reach_twin(self, url: str, twin: str) -> list[Queued]:
        """Its site's other pages are on that host, so a second trail begins there."""
        self._twins[url] = twin
        if twin in self:
            return []
        step = self._steps[url]
        self._reach(twin, step)
        return [Queued(twin, referrer=host_of(url), hops=step.hops, start=True), *self._extend(twin)]

    def note_wrong_guess(self, url: str, following: Queued | None) -> list[Queued]:
        """The trail goes on at the following guess. Returns the URLs to queue, if that is known to redirect."""
        self._guesses[url] = following.url if following else None
        if not following:
            return []
        self._reach(following.url, self._steps[url])
        return self._extend(following.url)

    def _reach(self, url: str, step: _Step) -> None:
        """Put a URL on a trail. Unless it stands for its site, the folders over it get quotas of their own."""
        self._steps[url] = step
        if not step.is_home:
            self.quotas.open_folders(url)

    def _extend(self, url: str) -> list[Queued]:
        """Follow the redirects that are known, from a URL on a trail."""
        reached = []
        while (target := self._targets.get(url)) and target not in self and self._steps[url].hops < MAX_REDIRECTS:
            last = self._steps[url]
            is_home = is_home_page(target) or (last.is_home and _site_of(target) == _site_of(url))
            step = _Step(last.hops + 1, is_home)
            self._reach(target, step)
            reached.append(Queued(target, referrer=host_of(url), hops=step.hops, start=True))
            url = target
        return reached

    def end_of(self, seed: Queued) -> End:
        return self._end_from(self._best_guess(seed.url) if seed.bare else seed.url)

    def twin_of(self, end: End) -> End | None:
        """The same page with or without `www.`, if the links lead there and it stays on the site."""
        if not (twin := self._twins.get(end.url)):
            return None
        twin_end = self._end_from(twin)
        return twin_end if _site_of(twin_end.url) == _site_of(end.url) else None

    def _end_from(self, url: str) -> End:
        for _ in range(MAX_REDIRECTS + 1):
            if not (target := self._targets.get(url)):
                return End(url, self._causes.get(url))
            if target not in self:
                break
            url = target
        return End(url, TOO_MANY_REDIRECTS)

    def _best_guess(self, first: str) -> str:
        """The one that was not wrong. If all were, a server's 404 says more than a failure to reach one."""
        wrong = []
        url: str | None = first
        while url:
            if url not in self._guesses:
                return url
            wrong.append(url)
            url = self._guesses[url]
        return next((url for url in wrong if self._causes.get(url) == _NOT_FOUND), first)


def _site_of(url: str) -> str:
    return host_of(url).removeprefix("www.")


def _linked_twin(page: ParsedPage) -> str | None:
    """Its URL with `www.` added or dropped, if more of its links name that host than its own."""
    host = host_of(page.url)
    twin_host = www_twin(host)
    links = [link for link in page.links + page.unvouched if link != page.url]
    to_twin = [link for link in links if host_of(link) == twin_host]
    if page.nofollow or len(to_twin) <= sum(host_of(link) == host for link in links):
        return None
    return origin_of(to_twin[0]) + page.url.removeprefix(origin_of(page.url))


def _only_link(stub: ParsedPage) -> str | None:
    """Where a redirect stub leads, if that is beyond doubt."""
    links = {without_session(link) for link in stub.links} - {stub.url}
    return links.pop() if len(links) == 1 and not stub.nofollow else None
