"""Repost trees, from a table or from the log, and rebuilt from the follow graph."""

import itertools
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from thresher.analysis.friends import USER
from thresher.analysis.held import Following, held_posts, original_of
from thresher.errors import ThresherError
from thresher.files.cells import ID, NULLS, NUMBER
from thresher.files.reading import FilePath, name_of, read_blocks
from thresher.files.tables import Column, TableReader
from thresher.log import Log
from thresher.system.arguments import checked

Repost = tuple[float, str, str]  # minutes since the first post, user, parent
MINUTES_FIELD, USER_FIELD, PARENT_FIELD = range(3)

_PLACEHOLDERS = NULLS | {"-1"}  # for no parent
_COLUMNS = (
    Column("cascade", ID, ("cascade id",)),
    Column("minutes", NUMBER),
    USER,
    Column("parent", ID, ("parent id",), required=False),
)


class Cascade(NamedTuple):
    id: str
    author: str  # empty if unknown
    reposts: list[Repost]  # in order of time
    age: float = math.inf  # for how many minutes it has been watched

    @property
    def size(self) -> int:
        return 1 + len(self.reposts)

    def until(self, minutes: float) -> "Cascade":
        """As it stood then."""
        return self._replace(reposts=self.reposts[: bisect_right(self.reposts, minutes, key=itemgetter(MINUTES_FIELD))])

    def rebuilt(self, following: Following) -> "Cascade":
        """A repost that names only the author gets as its parent the followed user who shared the post last.

        >>> flat = Cascade("c", "ann", [(1, "bob", "ann"), (2, "cat", "ann"), (3, "dan", "ann")])
        >>> flat.rebuilt({"cat": {"ann", "bob"}, "dan": {"eve"}}).reposts
        [(1, 'bob', 'ann'), (2, 'cat', 'bob'), (3, 'dan', 'ann')]
        """
        last_shared = {self.author: 0}
        reposts = []
        for number, (minutes, user, parent) in enumerate(self.reposts, 1):
            if parent == self.author and user in following:
                candidates = (last_shared.keys() & following[user]) - {user}
                parent = max(candidates, key=last_shared.__getitem__, default=parent)
            last_shared[user] = number
            reposts.append((minutes, user, parent))
        return self._replace(reposts=reposts)

    def depth(self) -> int:
        """The longest chain of reposts. Where times are equal, a repost may be listed before its parent.

        >>> Cascade("c", "ann", [(1, "dan", "cat"), (1, "cat", "bob"), (1, "bob", "ann")]).depth()
        3
        """
        parents = {user: parent for _, user, parent in reversed(self.reposts)}
        depths = {self.author: 0}
        for _, user, _ in self.reposts:
            chain: dict[str, None] = {}
            while user in parents and user not in depths and user not in chain:  # a cycle ends where it closes
                chain[user] = None
                user = parents[user]
            depths.update(zip(reversed(chain), itertools.count(depths.get(user, 0) + 1)))
        return max(depths.values())

    def rows(self) -> Iterator[dict[str, Any]]:
        """As a table holds it."""
        for minutes, user, parent in [(0.0, self.author, ""), *self.reposts]:
            yield {"cascade": self.id, "user": user, "parent": parent or None, "minutes": minutes}


@checked
def read_cascades(path: FilePath, following: Following | None = None) -> list[Cascade]:
    """The cascades of a table `cascade,user,parent,minutes`. Given the follow graph, it may lack `parent`."""
    table = TableReader(name_of(path), read_blocks(path), _COLUMNS)
    *_, parent_at = table.places
    if parent_at is None and following is None:
        raise ThresherError(f"{name_of(path)}: no header names the column parent; add it, or give --follows")
    rows: dict[str, list[Any]] = defaultdict(list)
    for batch in table.batches():
        for _, (id, minutes, user, parent) in batch:
            rows[id].append((minutes, user, parent))
    return [_from_rows(id, rows.pop(id)).rebuilt(following or {}) for id in list(rows)]


def _from_rows(id: str, rows: list[Any]) -> Cascade:
    """The first post is a row without a parent: the one at minute 0, or else the earliest.

    A repost that a wrong clock puts before it is at 0.
    """
    placeholders = _PLACEHOLDERS - {user for _, user, _ in rows}
    rows = [(minutes, user, None if parent in placeholders else parent) for minutes, user, parent in rows]
    rows.sort(key=itemgetter(MINUTES_FIELD))
    orphans = [at for at, (_, user, parent) in enumerate(rows) if parent in (None, user)]
    first = min(orphans, key=lambda at: rows[at][MINUTES_FIELD] != 0, default=None)
    if first is None and _lists_only_reposts(rows):
        start = 0
        author = rows[0][PARENT_FIELD]
    else:
        start, author, _ = rows.pop(first or 0)
    return Cascade(id, author, [(max(minutes - start, 0.0), user, parent or author) for minutes, user, parent in rows])


def _lists_only_reposts(rows: list[Any]) -> bool:
    """A row at minute 0 whose parent no other row names is the first post, with a placeholder of its own."""
    (minutes, _, earliest_parent), *others = rows
    return minutes > 0 or any(parent == earliest_parent for _, _, parent in others)


@checked
def held_cascades(log: Log, following: Following | None = None) -> list[Cascade]:
    """Every reposted post in the log. If the post itself was never seen, its first repost starts the clock."""
    held = held_posts(log, lambda posts: [(post.time, post.repost_of) for post in posts])
    timed = [
        (id, user, time, source)
        for user, own in held.posts.items()
        for id, (time, source) in own.items()
        if time is not None
    ]
    sources = {id: source for id, _, _, source in timed if source}
    shares: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for _, user, time, source in timed:
        if source:
            shares[original_of(source, sources)].append((time, user))
    firsts = {id: (time, user) for id, user, time, source in timed if id in shares and not source}
    now = max((time for _, _, time, _ in timed), default=0)
    cascades = []
    for id, reposts in sorted(shares.items()):
        first_repost_time, _ = min(reposts)
        start, author = firsts.get(id, (first_repost_time, ""))
        flat = [(max(time - start, 0) / 60, user, author) for time, user in sorted(reposts)]
        cascades.append(Cascade(id, author, flat, (now - start) / 60).rebuilt(following or held.following))
    return cascades
