"""Who rated or used which item and when, and who follows whom: from a table or from the log."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from thresher.analysis.friends import USER
from thresher.analysis.held import Following
from thresher.classifiers.pagerank import adjacency
from thresher.errors import BadRecord, ThresherError
from thresher.files.cells import ID, NUMBER, TIME
from thresher.files.reading import FilePath, name_of, read_blocks
from thresher.files.tables import Column, TableReader, read_table
from thresher.state.arrays import Floats, Ints
from thresher.system.arguments import checked

logger = logging.getLogger(__name__)

Event = tuple[str, str, float | None, float | None]  # user, item, rating, time

UNKNOWN = -1  # the number of a user or an item that the history lacks

_ITEM = Column("item", ID, ("item id", "movie id", "artist id", "product id"))
_RATING = Column("rating", NUMBER, ("ratings", "stars", "star rating"), required=False)
_TIME = Column("time", TIME, ("timestamp", "date"), required=False)


@dataclass(frozen=True)
class History:
    """Events, as parallel arrays. Users and items go by number."""

    user_names: dict[str, int]
    item_names: dict[str, int]
    users: Ints
    items: Ints
    ratings: Floats  # NaN where unknown, as are times
    times: Floats
    friends: sparse.csr_array  # row u holds those whom u follows

    @classmethod
    def of(cls, events: Sequence[Event], following: Following | None = None) -> "History":
        users, items, ratings, times = zip(*events, strict=True) if events else ((),) * 4
        ties = [(user, other) for user, others in (following or {}).items() for other in others if other != user]
        tied = [name for tie in ties for name in tie]
        user_names = _numbered([*users, *sorted(set(tied))])
        item_names = _numbered(items)
        followers, followed = numbers(user_names, tied).reshape(-1, 2).T
        return cls(
            user_names,
            item_names,
            users=numbers(user_names, users),
            items=numbers(item_names, items),
            ratings=np.array(ratings, float),
            times=np.array(times, float),
            friends=adjacency(followers, followed, len(user_names)),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_names), len(self.item_names)

    @property
    def rated(self) -> bool:
        return not np.isnan(self.ratings).all()

    @property
    def social(self) -> bool:
        """Whether influence can be seen: it takes friends and times."""
        return bool(self.friends.nnz and not np.isnan(self.times).all())

    @cached_property
    def used(self) -> sparse.csr_array:
        """Users by items, 1 where there is any event."""
        return (sparse.csr_array((np.ones(len(self.users)), (self.users, self.items)), self.shape) > 0).astype(float)

    def only(self, kept: Any) -> "History":
        """Some of the events, under the same numbers."""
        return replace(
            self,
            users=self.users[kept],
            items=self.items[kept],
            ratings=self.ratings[kept],
            times=self.times[kept],
        )

    def firsts(self, *, last: bool = False) -> "History":
        """The first event of each user with each item, which is its adoption, or else the last."""
        order = np.argsort(-self.times if last else self.times, kind="stable")
        _, places = np.unique(self.pairs(self.users, self.items)[order], return_index=True)
        return self.only(order[places])

    def pairs(self, users: Ints, items: Ints) -> Ints:
        """One number for each pair of a user and an item."""
        return users.astype(np.int64) * self.shape[1] + items


def numbers(names: dict[str, int], given: Sequence[str]) -> Ints:
    return np.array([names.get(name, UNKNOWN) for name in given], np.int32)


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


@checked
def read_history(path: FilePath, following: Following | None = None) -> History:
    """A table of `user,item` with `rating`, `time` or both."""
    table = TableReader(name_of(path), read_blocks(path), (USER, _ITEM, _RATING, _TIME))
    *_, rating_at, time_at = table.places
    if rating_at is None and time_at is None:
        found = ", ".join(table.header)[:200]
        raise ThresherError(f"{name_of(path)}: no header names the column rating or time; it has: {found}")
    if rating_at is None and (unread := [name for at, name in enumerate(table.header) if at not in table.places]):
        logger.info("No column is named rating, so each row counts as a use. Not read: %s.", ", ".join(unread)[:200])
    rows = [row for batch in table.batches() for row in batch]
    if rating_at is not None:
        for line, (_, _, rating, _) in rows:
            if rating is None:
                raise BadRecord(f"{name_of(path)}:{line}: column rating: the cell is empty")
    return History.of([event for _, event in rows], following)


def read_pairs(path: FilePath) -> list[tuple[str, str]]:
    return [(user, item) for _, (user, item) in read_table(path, (USER, _ITEM), headerless=True)]
