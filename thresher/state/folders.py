"""A host's pages by folder, so that any folder can be judged apart, and the host without it.

Each page is counted in one folder. Only the folders that were seen last are kept: an older one is merged into its
parent. So the cost is bounded however many folders a host has, and the parts always add up to the whole.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol

from thresher.records.pages import ParsedPage
from thresher.records.sections import ROOT, normalised, parent_of, path_of, paths_over, within_limits
from thresher.state.editions import Edition, Editions
from thresher.state.hosts import HostAggregate, PageCounts
from thresher.state.page_features import FEATURES

MOST_FOLDERS = 128
_LINKS_OF_AN_INDEX = 3
_SHARE_OF_MENUS = 0.02  # the least of a page's text that recurs, on a site with one design
_REPEATED_TEXT = FEATURES.index("repeated_text")
_LEAST_REWRITTEN = 3  # pages, to renew the root, since a front page may be new each day

# In the store, each before a host and a path:
_FOLDER = b"f:"
SUCCESSOR = b"r:"


class Storage(Protocol):
    """A processor's store, or a MemoryStorage."""

    def get(self, key: bytes, /) -> bytes | None: ...
    def put(self, key: bytes, value: bytes | None, /) -> None: ...


class MemoryStorage(dict[bytes, bytes | None]):
    def put(self, key: bytes, value: bytes | None, /) -> None:
        self[key] = value


def paths_above(url: str) -> list[str]:
    """
    >>> paths_above("http://a.test/a/b/page"), paths_above("http://a.test/a/")
    (['/a/b/', '/a/'], [])
    """
    path = _as_folder(url)
    return [] if path == ROOT else paths_over(within_limits(parent_of(path)))


def _as_folder(url: str) -> str:
    return path_of(url).removesuffix("index.html").rstrip("/") + "/"


def folder_of(counts: PageCounts, known: Collection[str]) -> str:
    """Where a page is counted. `/name/` is most often one more article of its parent, and gets no folder.

    It does get one if there are signs of pages under it, or if it has not even the menus of the host's other pages.
    """
    page = counts.page
    path = _as_folder(page.url)
    is_spelt_as_folder = path_of(page.url).removesuffix("index.html") == path
    is_unlike_the_rest = is_spelt_as_folder and not counts.features[_REPEATED_TEXT] > _SHARE_OF_MENUS
    if not (path == ROOT or path in known or is_unlike_the_rest or _is_index(page)):
        path = parent_of(path)
    return within_limits(path)


def _is_index(page: ParsedPage) -> bool:
    if page.url.endswith(".html") and not page.url.endswith("/index.html"):
        return False
    inside = page.url.removesuffix("index.html").rstrip("/") + "/"
    links = "\n".join([*page.links, ""])
    to_itself = links.count(inside + "\n") + links.count(inside + "?")
    return links.count(inside) - to_itself >= _LINKS_OF_AN_INDEX


class Folders:
    """While a host has one folder, that is the host's own aggregate, and nothing more is stored."""

    def __init__(self, store: Storage, host: str, pages: dict[str, int], editions: Editions) -> None:
        self.pages = pages  # counted in each folder itself, and not under it; the folder seen last comes last
        self.latest = ROOT  # the folder of the page that was added last
        self.editions = editions
        if not editions.by_folder:
            editions.by_folder = {folder: Edition() for folder in pages}
        self._store = store
        self._host = host.encode()
        self._changed: dict[str, HostAggregate] = {}

    def add(self, counts: PageCounts, whole: HostAggregate) -> None:
        """`whole` is the host's aggregate before it counts the page."""
        folder = folder_of(counts, self.editions.by_folder)
        self._note_page_in(folder)
        if len(self.pages) == 1 and folder not in self.pages:
            (only,) = self.pages
            self._changed[only] = whole.without_shingles()
        self.latest = folder
        self.pages[folder] = self.pages.pop(folder, 0) + 1
        if len(self.pages) == 1:
            return
        if folder not in self._changed:
            self._changed[folder] = self._aggregate(folder) if self.pages[folder] > 1 else HostAggregate()
        self._changed[folder].add_counts(counts, with_shingles=False)
        while len(self.pages) > MOST_FOLDERS:
            self._merge_upwards(next(path for path in self.pages if path != ROOT))

    def _note_page_in(self, folder: str) -> None:
        editions = self.editions
        now = editions.tick()
        if folder not in editions.by_folder:
            editions.by_folder[folder] = Edition(began=now)
        for path in paths_over(folder) if editions.replaced else ():
            editions.replaced.pop(path, None)

    def holder_of(self, url: str, counted: int) -> str | None:
        """The folder that took a URL's page at that tick, or has since taken it over. None if it has been emptied."""
        paths = paths_over(within_limits(_as_folder(url)))
        folder = self.editions.holder_among([*paths, ROOT], counted)
        return folder if folder in self.pages else None

    def successor(self, folder: str) -> HostAggregate:
        """The counts of a folder's rewritten pages."""
        return HostAggregate.from_bytes(self._store.get(self._key(folder, SUCCESSOR)))

    def keep_successor(self, folder: str, successor: HostAggregate | None) -> None:
        self._store.put(self._key(folder, SUCCESSOR), successor.to_bytes() if successor else None)

    def is_outdated(self, folder: str) -> bool:
        """Whether most of its pages are gone or rewritten."""
        if folder not in self.pages:
            return False
        outdated = self.editions.by_folder[folder].outdated
        if 2 * outdated <= self.pages[folder]:
            return False
        return folder != ROOT or outdated >= _LEAST_REWRITTEN or not self.successor(folder).pages

    def renew(self, folder: str) -> HostAggregate:
        """Put a folder's successor in its place, and give the host's new aggregate.

        That has only the successor's shingles, since the others hold the past of pages that may be counted again.
        """
        successor = self.successor(folder)
        self.keep_successor(folder, None)
        self.editions.count_replaced(paths_over(folder), self.pages.pop(folder))
        self._drop(folder)
        has_others = bool(self.pages)
        if successor.pages:
            self.pages[folder] = successor.pages
            self._changed[folder] = successor.without_shingles()
        self.editions.renew(folder, self.pages)
        whole = successor
        if has_others:
            parts = [self._aggregate(path) for path in sorted(self.pages)]
            whole = replace(HostAggregate.sum_of(parts), shingles=successor.shingles)
        if len(self.pages) == 1:
            self._drop(*self.pages)
        return whole

    def under(self, path: str) -> list[str]:
        """The kept folders that make up a path, however they are spelt."""
        path = normalised(path)
        return [folder for folder in self.pages if normalised(folder).startswith(path)]

    def pages_in(self, folders: Iterable[str]) -> int:
        return sum(map(self.pages.__getitem__, folders))

    def sum_of(self, folders: Iterable[str]) -> HostAggregate:
        """Of some of a host's folders, but not of all. The sum of one folder is its own aggregate, and no copy."""
        parts = [self._aggregate(folder) for folder in sorted(folders)]
        return parts[0] if len(parts) == 1 else HostAggregate.sum_of(parts)

    def clear(self) -> None:
        for folder in self.pages if len(self.pages) > 1 else ():
            self._store.put(self._key(folder), None)
        for folder in self.pages:
            self.keep_successor(folder, None)
        self.pages.clear()
        self.editions.clear()
        self._changed.clear()

    def save(self) -> None:
        for folder, aggregate in self._changed.items():
            self._store.put(self._key(folder), aggregate.to_bytes())
        self._changed.clear()

    def _merge_upwards(self, folder: str) -> None:
        parent = parent_of(folder)
        self._changed[parent] = self.sum_of(self.pages.keys() & {folder, parent})
        self.pages[parent] = self.pages.pop(parent, 0) + self.pages.pop(folder)
        self._drop(folder)
        if self._store.get(self._key(folder, SUCCESSOR)):
            self.keep_successor(parent, HostAggregate.sum_of([self.successor(parent), self.successor(folder)]))
            self.keep_successor(folder, None)
        self.editions.merge(folder, parent)

    def _drop(self, folder: str) -> None:
        self._changed.pop(folder, None)
        self._store.put(self._key(folder), None)

    def _aggregate(self, folder: str) -> HostAggregate:
        return self._changed.get(folder) or HostAggregate.from_bytes(self._store.get(self._key(folder)))

    def _key(self, folder: str, prefix: bytes = _FOLDER) -> bytes:
        return b"%s%s %s" % (prefix, self._host, folder.encode())
