"""Trend counting, inside the host processor and the user processor. docs/trends.md explains the method."""

from collections.abc import Iterable, Mapping, Sequence, Set
from operator import attrgetter

import numpy as np
from xxhash import xxh32_intdigest

from thresher.kinds import KINDS
from thresher.records.pages import ParsedPage
from thresher.records.posts import is_repost
from thresher.records.public import Delete, Post
from thresher.records.topics import PAGES, Message
from thresher.records.trends import EVERYONE
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.state.arrays import Flags, Floats, Numbers, paired
from thresher.state.erasures import post_id_subject
from thresher.state.store import Store
from thresher.text.terms import Terms, tokenise
from thresher.text.urls import domain_of, host_of, hosts_beyond
from thresher.trending.extraction import EXAMPLE_END, TermBatch, with_links
from thresher.trending.publisher import TrendPublisher
from thresher.trending.rows import AUTHOR, COLUMN_COUNTS, ID, RECEIVED, TIME
from thresher.trending.state import TrendState

# Seconds between publications.
_LIVE_INTERVAL = 2
_BACKLOG_INTERVAL = 30  # much of a backlog will be thinned out before anyone asks
_REWRITE_INTERVAL = 60  # of sealed segments that have lost rows; a busy feed would resend several every second
_BACKLOG_RATE = 5000  # posts or pages a second

_PAGE_CHARACTERS = 4000
_PAGE_LINKS = 24
_TITLE_CHARACTERS = 160
_URL_CHARACTERS = 110
_MIN_BUDGET = 256 << 10
_UNPUBLISHED_KEY = b"trends.owed"


class TrendCounter:
    """Counts the terms of one partition's posts or pages by event time. With `trends` off, it only erases."""

    def __init__(self, store: Store, settings: Settings, kind: Kind, partition: int, partitions: int) -> None:
        self._store = store
        self._counting = settings.trends
        budget = max((settings.trend_mb << 20) // partitions, _MIN_BUDGET)
        self._state = TrendState(store, budget, counts_pages=KINDS[kind].topic == PAGES)
        self._publisher = TrendPublisher(kind, partition)
        self._unpublished = int(store.get(_UNPUBLISHED_KEY) or 0)  # how many changes the topic has yet to see
        self._published_at = 0.0
        self._rewrites_published_at = 0.0
        self._is_dirty = False
        self._changed(self._state.migrate())

    def add_posts(
        self,
        posts: Sequence[Post],
        terms: Terms,
        fresh: Flags | None = None,
        received: Floats | None = None,
        deleted: Set[int] = frozenset(),
    ) -> None:
        """Count posts, in the order of the log. Text `i` of `terms` is post `i`.

        `fresh` is False for a repeat. `received` is when a live feed gave each, or 0 for a post that never expires.
        A post without text leaves no row, so nothing is kept of one that was blanked because it had been deleted.
        Nor does a repost whose original's `post_id_subject` is among `deleted`.
        """
        if not self._counting:
            return
        fresh = np.ones(len(posts), bool) if fresh is None else fresh
        times = np.fromiter([post.time or 0 for post in posts], float, len(posts))
        is_timed = (times >= 1) & (times < EVERYONE - 1)
        self.add_untimed(int(np.count_nonzero(fresh & ~is_timed)))
        has_text = np.diff(terms.offsets) > 1  # each text starts with a byte-order mark
        originals = [post_id_subject(post.repost_of) if post.repost_of else 0 for post in posts]
        if deleted and not deleted.isdisjoint(originals):
            has_text &= [original not in deleted for original in originals]
        chosen = np.flatnonzero(fresh & is_timed & has_text)
        if not len(chosen):
            return
        columns = np.zeros((COLUMN_COUNTS["posts"], len(chosen)), np.uint32)
        columns[AUTHOR] = _hashes(map(attrgetter("user"), posts))[chosen]
        columns[TIME] = times[chosen]
        columns[ID] = _hashes(map(attrgetter("id"), posts))[chosen]
        if received is not None:
            columns[RECEIVED] = received[chosen]
        is_hidden = np.frombuffer(bytes([post.unlisted or is_repost(post) for post in posts]), bool)
        terms, text_of_post = with_links(terms, posts)
        chosen_originals = np.array(originals, np.uint64)[chosen]
        self._state.add(TermBatch.of(columns, terms, text_of_post[chosen], ~is_hidden[chosen], chosen_originals))
        self._changed(len(chosen))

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
            posts = [Post(_page_id(page.url, page.visit), host_of(page.url), time=page.time) for page in timed]
            self.add_posts(posts, tokenise(list(map(_page_text, timed))))

    def delete(self, deletes: Sequence[Delete]) -> None:
        """Erase posts, and the spellings of the terms that no other post has."""
        authors = _hashes(delete.user for delete in deletes)
        ids = _hashes(delete.deletes for delete in deletes)
        self._changed(self._state.delete(paired(authors, ids)))

    def delete_reposts(self, originals: Sequence[int]) -> None:
        """Erase the reposts of some posts, as `delete` does. Each post is given by its `post_id_subject`."""
        if originals:
            self._changed(self._state.delete_reposts(np.array(originals, np.uint64)))

    def delete_pages(self, last_visits: Mapping[str, int]) -> None:
        """Erase every visit to some URLs, as `delete` does."""
        visits = ((url, visit) for url, last in last_visits.items() for visit in range(last + 1))
        self.delete([Delete(host_of(url), _page_id(url, visit)) for url, visit in visits])

    def forget(self, authors: Sequence[str]) -> None:
        """Erase all posts of some users, or all pages of some hosts, as `delete` does. One pass serves them all."""
        self._changed(self._state.forget(_hashes(authors)))

    def expire(self, before: float) -> None:
        """Erase the text and the words of the live posts that were received before a time. Their counts remain."""
        self._state.expire(before)
        self._changed(1)

    def _changed(self, count: int) -> None:
        self._unpublished += count
        self._is_dirty |= count > 0

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """The records of `trends` that are due. `quiet` says that no more input is in sight, so all are.

        Never call it in a muted replay: what it returns is taken to be published.
        """
        waited = abs(now - self._published_at)
        is_backlog = self._unpublished > _BACKLOG_RATE * waited
        is_due = quiet or waited >= (_BACKLOG_INTERVAL if is_backlog else _LIVE_INTERVAL)
        if not self._unpublished or not is_due:
            return []
        with_rewrites = quiet or abs(now - self._rewrites_published_at) >= _REWRITE_INTERVAL
        if with_rewrites:
            self._rewrites_published_at = now
        messages = self._publisher.messages(self._state, with_rewrites=with_rewrites)
        self._unpublished = len(self._state.segments.index.unpublished)
        self._published_at = now
        self._is_dirty = True
        return messages

    def flush(self) -> None:
        """Put the state into the store: a checkpoint follows."""
        if self._is_dirty:
            self._state.flush()
            self._store.put(_UNPUBLISHED_KEY, b"%d" % self._unpublished)
            self._is_dirty = False


def _page_id(url: str, visit: int) -> str:
    return f"{visit} {url}"


def _page_text(page: ParsedPage) -> str:
    """A page as a post. Its example is the title and the address, without the scheme that would make a link of it."""
    own_domain = domain_of(host_of(page.url))
    targets = dict.fromkeys(hosts_beyond(page.url, page.links))
    links = [f"http://{target}" for target in targets if domain_of(target) != own_domain][:_PAGE_LINKS]
    title = (page.title or page.text)[:_TITLE_CHARACTERS]
    _, _, address = page.url.partition("://")
    return f"{title}\n{address[:_URL_CHARACTERS]}{EXAMPLE_END}{' '.join(links)}\n{page.text[:_PAGE_CHARACTERS]}"


def _hashes(names: Iterable[str]) -> Numbers:
    return np.fromiter(map(xxh32_intdigest, map(str.encode, names)), np.uint32)
