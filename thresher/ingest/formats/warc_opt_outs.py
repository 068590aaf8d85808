"""The opt-outs in archives' robots.txt and tdmrep.json records, applied to their pages in any order."""

from collections import defaultdict
from typing import NamedTuple

from cachetools import LRUCache

from thresher.records.pages import ParsedPage
from thresher.records.sections import path_of
from thresher.text.opt_outs import MAX_TDMREP_BYTES, TDMREP_PATH, OptOuts
from thresher.text.robots import Rules, robots_text
from thresher.text.urls import canonical, origin_of

_ROBOTS_PATH = "/robots.txt"
_PATHS = (_ROBOTS_PATH, TDMREP_PATH)
_CACHED_FILES = 50_000  # that reserve something
_RECENT_PAGES = 100_000
_MOST_REDIRECTS = 5  # as for a crawl
_MOST_SOURCES = 100  # that are remembered to redirect to one file


def is_rules_file(url: str) -> bool:
    """Of a URL as the archive spells it."""
    return url.endswith(_PATHS) and path_of(canonical(url)) in _PATHS


class _Recent(NamedTuple):
    url: str
    time: float | None
    is_waived: bool


class ArchivedOptOuts:
    """A file that reserves nothing lifts no opt-out, since it may be a challenge or an older capture."""

    def __init__(self) -> None:
        self._by_file: LRUCache[str, OptOuts] = LRUCache(_CACHED_FILES)
        self._recent: dict[str, list[_Recent]] = defaultdict(list)  # pages that are not withheld, by origin
        self._recent_count = 0
        self._redirects_to: LRUCache[str, set[str]] = LRUCache(_CACHED_FILES)

    def apply(self, page: ParsedPage, *, is_waived: bool) -> None:
        origin = origin_of(page.url)
        for path in _PATHS:
            if opt_outs := self._by_file.get(origin + path):
                page.withheld |= opt_outs.cover(page.url, is_waived=is_waived)
        if page.withheld:
            return
        if self._recent_count == _RECENT_PAGES:
            self._recent.clear()
            self._recent_count = 0
        self._recent[origin].append(_Recent(page.url, page.time, is_waived))
        self._recent_count += 1

    def read(self, url: str, body: bytes) -> list[ParsedPage]:
        """Take in a rules file. Returns a record that withdraws each earlier page that it reserves."""
        origin = origin_of(url)
        if url.endswith(_ROBOTS_PATH):
            opt_outs = OptOuts(Rules(origin, robots_text(body), fetched=0).signals, b"")
        else:
            opt_outs = OptOuts([], body[:MAX_TDMREP_BYTES])
        return self._adopt(url, opt_outs) if opt_outs else []

    def redirect(self, url: str, target: str) -> list[ParsedPage]:
        """The same for a rules file that leads to another, whose rules then hold for both origins."""
        sources = self._redirects_to.setdefault(target, set())
        if len(sources) < _MOST_SOURCES:
            sources.add(url)
        opt_outs = self._by_file.get(target)
        return self._adopt(url, opt_outs) if opt_outs else []

    def _adopt(self, url: str, opt_outs: OptOuts) -> list[ParsedPage]:
        files = {url}
        for _ in range(_MOST_REDIRECTS):
            files |= {source for file in files for source in self._redirects_to.get(file, ())}
        withdrawn = []
        for file in sorted(files):
            self._by_file[file] = opt_outs
            withdrawn += self._withdraw(origin_of(file), opt_outs)
        return withdrawn

    def _withdraw(self, origin: str, opt_outs: OptOuts) -> list[ParsedPage]:
        withdrawn = []
        for page in self._recent.pop(origin, []):
            if opt_outs.cover(page.url, is_waived=page.is_waived):
                withdrawn.append(ParsedPage(page.url, "", time=page.time, withheld=True))
            else:
                self._recent[origin].append(page)
        return withdrawn
