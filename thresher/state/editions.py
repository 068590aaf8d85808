"""Which counts hold a page, and how many of a folder's pages are no longer as they were counted.

A page cannot be taken out of an aggregate. So once most of a folder's pages are outdated, that is gone or rewritten,
the folder is renewed: its successor, which has counted the rewritten ones, takes the place of its counts.
Times are ticks of the host's own clock, which moves with each page that is counted.
"""

from collections.abc import Collection, Iterable

import msgspec

_MOST_EMPTIED = 128  # folders that a renewal left with no page
_MOST_REPLACED = 128  # paths


class Edition(msgspec.Struct, array_like=True, gc=False):
    """A folder's present counts. It is stored by position, so a new field goes last and has a default."""

    began: int = 0  # when the folder was first kept
    renewed: int = 0  # what was counted before this has been dropped
    renewed_before: int = 0
    outdated: int = 0  # pages
    gone_from_successor: int = 0

    def joined_with(self, other: "Edition") -> "Edition":
        """It errs towards taking a dropped page for a counted one, so that none counts twice."""
        both = (self, other)
        return Edition(
            began=min(edition.began for edition in both),
            renewed=min(max(edition.began, edition.renewed) for edition in both),
            renewed_before=min(max(edition.began, edition.renewed_before) for edition in both),
            outdated=self.outdated + other.outdated,
            gone_from_successor=self.gone_from_successor + other.gone_from_successor,
        )


class Editions(msgspec.Struct, array_like=True):
    """Of one host. It is stored by position, too."""

    clock: int = 0
    by_folder: dict[str, Edition] = {}
    replaced: dict[str, int] = {}  # pages under a path that were dropped or outdated since the last was counted there

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def holder_among(self, folders: Iterable[str], counted: int) -> str | None:
        """The first of these folders that was already kept when a page was counted."""
        kept = (folder for folder in folders if folder in self.by_folder)
        return next((folder for folder in kept if self.by_folder[folder].began <= counted), None)

    def merge(self, folder: str, parent: str) -> None:
        edition = self.by_folder.pop(folder)
        if edition.outdated:
            self.count_replaced([folder], edition.outdated)
        if parent in self.by_folder:
            edition = edition.joined_with(self.by_folder[parent])
        self.by_folder[parent] = edition

    def renew(self, folder: str, with_pages: Collection[str]) -> None:
        """`with_pages` are the folders that have any afterwards."""
        old = self.by_folder.pop(folder)
        self.by_folder[folder] = Edition(old.began, self.tick(), old.renewed, outdated=old.gone_from_successor)
        emptied = [path for path in self.by_folder if path not in with_pages]
        for path in emptied[:-_MOST_EMPTIED]:
            del self.by_folder[path]

    def count_replaced(self, paths: Iterable[str], pages: int) -> None:
        for path in paths:
            self.replaced[path] = self.replaced.pop(path, 0) + pages
        for path in list(self.replaced)[:-_MOST_REPLACED]:
            del self.replaced[path]

    def clear(self) -> None:
        self.by_folder.clear()
        self.replaced.clear()
