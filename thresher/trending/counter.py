"""Trend counting, inside the host processor and the user processor. docs/trends.md explains the method."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from thresher.kinds import KINDS
from thresher.records.pages import ParsedPage
from thresher.records.public import Delete, Post
from thresher.records.topics import PAGES, Message
from thresher.records.trends import EVERYONE
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.state.arrays import Flags, Floats
from thresher.state.hll import hash_of
from thresher.state.store import Store
from thresher.text.terms import Terms, tokenise
from thresher.text.urls import domain_of, host_of, hosts_beyond
from thresher.trending.extraction import EXAMPLE_END, TermBatch
from thresher.trending.publisher import TrendPublisher
from thresher.trending.state import TrendState

_LIVE_SECONDS, _BACKLOG_SECONDS = 2, 30  # between releases
_BACKLOG_RATE = 5000  # posts or pages a second
_PAGE_OPENING, _PAGE_LINKS = 4000, 24
_LEAST_BUDGET = 256 << 10
_OWED = b"trends.owed"  # in the store


class TrendCounter:
    """Counts the terms of one partition's posts or pages by event time. With `trends` off, it only erases."""

    def __init__(self, store: Store, settings: Settings, kind: Kind, partition: int, partitions: int) -> None:
        self._store = store
        self._counting = settings.trends
        budget = (settings.trend_mb << 20) // partitions
        self._state = TrendState(store, max(budget, _LEAST_BUDGET), counts_pages=KINDS[kind].topic == PAGES)
        self._publisher = TrendPublisher(kind, partition)
        self._owed = int(store.get(_OWED) or 0)  # how many changes the topic has yet to see
        self._released, self._is_stored = 0.0, True

    def add_posts(
        self,
        posts: Sequence[Post],
        terms: Terms,
        fresh: Flags | None = None,
        received: Floats | None = None,
    ) -> None:
        """Count posts, in the order of the log. Text `i` of `terms` is post `i`.

        `fresh` is False for a repeat. `received` is when a live feed gave each, or 0 for a post that never expires.
        """
        if not self._counting:
            return
        times = np.fromiter([post.time or 0 for post in posts], float, len(posts))
        timed = (times >= 1) & (times < EVERYONE - 1)
        chosen = np.flatnonzero(timed if fresh is None else timed & fresh)
        count = len(posts) if fresh is None else int(np.count_nonzero(fresh))
        self.add_untimed(count - len(chosen))
        self._changed(len(chosen))
        if len(chosen):
            authors, ids = (_hashes(map(attrgetter(field), posts), len(posts)) for field in ("user", "id"))
            columns = np.array([authors, times, ids, np.zeros(len(posts)) if received is None else received])
            self._state.add(TermBatch.of(columns.take(chosen, axis=1).astype(np.uint32), terms, chosen))

    def add_untimed(self, count: int) -> None:
        """Of posts and pages without a time, only the number is kept."""
        if self._counting:
            self._state.metadata.untimed += count
            self._changed(count)

    def add_pages(self, pages: Sequence[ParsedPage]) -> None:
        """Count pages that are no repeats, each as a post of its title, the hosts that it links to and its opening."""
        timed = [page for page in pages if page.time]
        self.add_untimed(len(pages) - len(timed))
        if self._counting and timed:
            posts = [Post(f"{page.visit} {page.url}", host_of(page.url), time=page.time) for page in timed]
            self.add_posts(posts, tokenise([_as_post(host_of(page.url), page) for page in timed]))

    def delete(self, deletes: Sequence[Delete]) -> None:
        """Erase the text of posts. Their counts remain."""
        for delete in deletes:
            self._state.delete(hash_of(delete.user), hash_of(delete.deletes))
        self._changed(len(deletes))

    def forget(self, authors: Sequence[str]) -> None:
        """Erase the posts of some users, or the pages of some hosts. One pass serves them all."""
        if authors:
            self._state.forget(_hashes(authors, len(authors)))
            self._changed(1)

    def expire(self, before: float) -> None:
        """Erase the text of the live posts that were received before a time."""
        self._state.expire(before)
        self._changed(1)

    def _changed(self, count: int) -> None:
        self._owed += count
        self._is_stored = self._is_stored and not count

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """The records of `trends` that are due. `quiet` says that no more input is in sight, so all are.

        Never call it in a muted replay: what it gives is taken to be published.
        """
        waited = abs(now - self._released)
        is_backlog = self._owed > _BACKLOG_RATE * waited  # much of it will be thinned out before anyone asks
        if not self._owed or not (quiet or waited >= (_BACKLOG_SECONDS if is_backlog else _LIVE_SECONDS)):
            return []
        self._owed, self._released, self._is_stored = 0, now, False
        return self._publisher.messages(self._state)

    def flush(self) -> None:
        """Put the state into the store: a checkpoint follows."""
        if not self._is_stored:
            self._state.flush()
            self._store.put(_OWED, b"%d" % self._owed)
            self._is_stored = True


def _as_post(host: str, page: ParsedPage) -> str:
    """Its example is the title and the address, without the scheme that would make a link of it."""
    targets = dict.fromkeys(hosts_beyond(page.url, page.links))
    links = [f"http://{target}" for target in targets if domain_of(target) != domain_of(host)][:_PAGE_LINKS]
    heading = f"{(page.title or page.text)[:160]}\n{page.url.partition('://')[2][:110]}"
    return f"{heading}{EXAMPLE_END}{' '.join(links)}\n{page.text[:_PAGE_OPENING]}"


def _hashes(names: Iterable[str], count: int) -> NDArray[np.uint32]:
    """`hash_of` each, without a Python call for each."""
    return np.fromiter(map(xxh32_intdigest, map(str.encode, names)), np.uint32, count)
