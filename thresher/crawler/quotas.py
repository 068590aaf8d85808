"""How much `check` fetches: a quota for each host, and a smaller one for each folder that a name lies in.

A page is charged to the open quotas of its folders, or else to its host's. So no name uses up another's pages.
"""

from collections import defaultdict
from dataclasses import dataclass

from thresher.crawler.frontier.queue import Frontier
from thresher.records.sections import normalised, path_of, paths_over, within_limits
from thresher.text.urls import host_of

_FETCHES_PER_PAGE = 3


@dataclass(slots=True)
class _Quota:
    """What is left of it."""

    pages: int
    fetches: int

    @classmethod
    def of(cls, pages: int) -> "_Quota":
        return cls(pages, _FETCHES_PER_PAGE * pages)

    @property
    def is_spent(self) -> bool:
        return self.pages <= 0 or self.fetches <= 0

    def charge(self, *, is_page: bool) -> None:
        self.pages -= is_page
        self.fetches -= 1


class Quotas:
    def __init__(self, frontier: Frontier, pages: int) -> None:
        self._frontier = frontier
        self._folder_pages = pages // 2
        self._hosts: dict[str, _Quota] = defaultdict(lambda: _Quota.of(pages))
        self._folders: dict[str, dict[str, _Quota]] = {}  # the open ones, by host and then by normalised path

    def open_folders(self, url: str) -> None:
        """Give a quota to each folder over a URL that has none open."""
        if not self._folder_pages:
            return
        host = host_of(url)
        for path in _folders_over(url):
            folders = self._folders.setdefault(host, {})
            if normalised(path) not in folders:
                folders[normalised(path)] = _Quota.of(self._folder_pages)
                self._frontier.requeue_folder(host, path)

    def allow(self, url: str) -> bool:
        return not self._hosts[host_of(url)].is_spent or bool(self._open_folders_over(url))

    def are_spent(self, host: str) -> bool:
        return self._hosts[host].is_spent and not self._folders.get(host)

    def charge(self, url: str, *, is_page: bool) -> None:
        host = host_of(url)
        paths = self._open_folders_over(url)
        if not paths:
            self._hosts[host].charge(is_page=is_page)
        for path in paths:
            quota = self._folders[host][path]
            quota.charge(is_page=is_page)
            if quota.is_spent:
                del self._folders[host][path]

    def _open_folders_over(self, url: str) -> list[str]:
        folders = self._folders.get(host_of(url))
        return [path for path in map(normalised, _folders_over(url)) if path in folders] if folders else []


def _folders_over(url: str) -> list[str]:
    """A path counts as a folder itself, as it does for sections.

    >>> _folders_over("http://a.test/users/ann?tab=2"), _folders_over("http://a.test/")
    (['/users/ann/', '/users/'], [])
    """
    folder = path_of(url).removesuffix("/") + "/"
    return paths_over(within_limits(folder))
