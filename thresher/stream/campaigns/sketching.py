"""The user processor's side of the way in: the fingerprints of a batch of posts, and the hosts that they link to."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from thresher.records.public import Post
from thresher.records.sketches import PostSketches
from thresher.state.arrays import Flags
from thresher.state.recent_posts import IS_UNLISTED, MOST_IN_PACK, ROW
from thresher.system.kernels import kernel
from thresher.text.likeness import (
    HAS_LINK,
    HAS_OPEN_LINK,
    IS_REPOST,
    LINK_COLUMN,
    SITE_COLUMN,
    Fingerprints,
    fingerprints,
)
from thresher.text.post_links import SHORTENERS, linked_host, links_of, plain_link, site_of
from thresher.text.terms import Terms

_EARLY_POSTS = 20  # a later one is sent only if it has a time, and is live or has a link
_TEXT_LENGTH = 400  # that is kept of a post, to judge a campaign by and to show
_LINK_LENGTH = 300
_IN_PACK = MOST_IN_PACK // 4  # so that a pack of the longest texts fits a Kafka message
_LAST_SECOND = 2**32 - 1

_user, _id, _handle, _time = map(attrgetter, ("user", "id", "handle", "time"))
_author, _links, _original, _unlisted = map(attrgetter, ("author", "links", "repost_of", "unlisted"))


class SketchBatch:
    """It is given the terms of the posts run by run, while they are in the processor's cache."""

    def __init__(self) -> None:
        self.links: dict[str, list[tuple[str, str]]] = defaultdict(list)  # each user's in order, after their hosts
        self._fingerprints: list[Fingerprints] = []
        self._flags: list[NDArray[np.uint8]] = []

    def measure(self, terms: Terms) -> None:
        found, flags = fingerprints(terms)
        self._fingerprints.append(found)
        self._flags.append(flags)

    def packs(
        self, posts: Sequence[Post], received: Sequence[float | None], fresh: Flags, totals: Mapping[str, int]
    ) -> Iterator[PostSketches]:
        """Of the fresh posts that have any fingerprint. A repost is left out: being the same is what it is for.

        `totals` says how many posts each user has had, with these.
        """
        flags = np.concatenate(self._flags)
        for flag, field in ((IS_REPOST, _original), (HAS_LINK | HAS_OPEN_LINK, _links), (IS_UNLISTED, _unlisted)):
            flags[_has(posts, field)] |= flag
        is_own = fresh & (flags & IS_REPOST == 0)
        is_timely = _has(posts, _time) & ((flags & HAS_LINK > 0) | np.array(received, bool))
        is_wanted = is_timely | _is_early(posts, fresh, totals)
        places = np.flatnonzero(is_own & (is_wanted | (flags & HAS_OPEN_LINK > 0)))

        rows = np.zeros(len(places), ROW)
        rows["fingerprints"] = np.concatenate(self._fingerprints)[places]
        rows["flags"] = flags[places]
        posts = list(map(posts.__getitem__, places.tolist()))
        links = self._add_links(posts, rows, np.flatnonzero(rows["flags"] & HAS_LINK).tolist())
        _add_times(posts, list(map(received.__getitem__, places.tolist())), rows)

        is_sent = is_wanted[places] & rows["fingerprints"].any(axis=1)
        rows = rows[is_sent]
        posts = list(itertools.compress(posts, is_sent.tolist()))
        links = list(itertools.compress(links, is_sent.tolist()))
        for start in range(0, len(posts), _IN_PACK):
            run = slice(start, start + _IN_PACK)
            texts = [post.text[:_TEXT_LENGTH] for post in posts[run]]
            users, ids, handles = (list(map(field, posts[run])) for field in (_user, _id, _handle))
            yield PostSketches(rows[run].tobytes(), users, ids, texts, handles, links[run])

    def _add_links(self, posts: Sequence[Post], rows: NDArray[np.void], places: list[int]) -> list[str]:
        """A post's link is the first that leads to a site of its own, or else the first of all."""
        chosen = [""] * len(posts)
        digests = []
        for at in places:
            post = posts[at]
            site = ""
            for link in links_of(post):
                if not (host := linked_host(link)):
                    continue
                if host not in SHORTENERS:
                    self.links[post.user].append((host, link))
                if not site and ((site := site_of(host)) or not chosen[at]):
                    chosen[at] = link[:_LINK_LENGTH]
            digests.append(xxh3_64_intdigest(plain_link(chosen[at]).encode()) if chosen[at] else 0)
            digests.append(xxh3_64_intdigest(site.encode(), seed=1) if site else 0)
        rows["fingerprints"][places, LINK_COLUMN : SITE_COLUMN + 1] = np.array(digests, np.uint64).reshape(-1, 2)
        return chosen


def _has(posts: Sequence[Post], field: Callable[[Post], object]) -> Flags:
    if not any(map(field, posts)):
        return np.zeros(len(posts), bool)
    return np.fromiter(map(bool, map(field, posts)), np.bool_, len(posts))


def _is_early(posts: Sequence[Post], fresh: Flags, totals: Mapping[str, int]) -> Flags:
    """Whether each fresh post is among its user's first. A long timeline speaks for itself, and costs much to match."""
    is_early = fresh.copy()
    if max(totals.values(), default=0) > _EARLY_POSTS:
        numbers = dict(zip(totals, itertools.count()))
        users = itertools.compress(map(_user, posts), fresh.tolist())
        owners = np.fromiter(map(numbers.__getitem__, users), np.int64)
        is_early[fresh] = _ordinals(owners, np.fromiter(totals.values(), np.int64)) <= _EARLY_POSTS
    return is_early


@kernel
def _ordinals(owners: NDArray[np.int64], totals: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each post's place in its owner's timeline, counted back from the totals, which are used up."""
    ordinals = np.empty_like(owners)
    for at in range(len(owners) - 1, -1, -1):
        ordinals[at] = totals[owners[at]]
        totals[owners[at]] -= 1
    return ordinals


def _add_times(posts: Sequence[Post], received: Sequence[float | None], rows: NDArray[np.void]) -> None:
    """A live post without a time has the one at which it came."""
    times = np.array(list(map(_time, posts)), float)
    if any(received):
        arrivals = np.array(received, float)
        times = np.where(np.isnan(times), arrivals, times)
        rows["received"] = _seconds(arrivals)
    rows["time"] = _seconds(times)
    if any(map(_author, posts)):
        created = np.array([author and author.created for author in map(_author, posts)], float)
        rows["age"] = _seconds(np.maximum(times - created, 1))


def _seconds(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.minimum(np.nan_to_num(values), _LAST_SECOND)
