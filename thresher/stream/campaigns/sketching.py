"""The user processor's side of the way in: the fingerprints of a run of posts, and where they link to."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from thresher.records.public import Post
from thresher.records.sketches import PostSketches
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.recent_posts import IS_UNLISTED, NEW_SECONDS, ROW
from thresher.state.users.author import AGE
from thresher.state.users.post_runs import PostRun
from thresher.stream.campaigns.linked import Link
from thresher.text.dotted_names import may_have_bare_link
from thresher.text.likeness import (
    FIRST_SHAPE,
    HAS_LINK,
    HAS_OPEN_LINK,
    IS_ONLY_MENTIONS,
    IS_REPOST,
    LINK_COLUMN,
    SITE_COLUMN,
    fingerprints,
    flags_of,
)
from thresher.text.post_links import SHORTENERS, linked_host, links_of, plain_link, site_of
from thresher.text.text_links import bare_links

_EARLY_POSTS = 20  # a later one is sent only if it is live, or has a time and a link
_TEXT_LENGTH = 400  # that is kept of a post, to judge a campaign by and to show
_LINK_LENGTH = 300
_IN_PACK = 64  # few, since a whole pack is decoded to read one earlier post
_LAST_SECOND = 2**32 - 1
_ONLY_MENTIONS = xxh3_64_intdigest(b"only mentions")  # the shape of such posts by new accounts, whatever their hashtags

_user, _id, _handle, _addressee = map(attrgetter, ("user", "id", "handle", "addressee"))
_links, _original, _unlisted = map(attrgetter, ("links", "repost_of", "unlisted"))

Rows = NDArray[np.void]  # of ROW
UserLinks = dict[str, list[Link]]  # each user's in order


class Sketched(NamedTuple):
    packs: list[PostSketches]
    links: UserLinks


def sketch(run: PostRun, ordinals: Indices) -> Sketched:
    """Of the posts that have any fingerprint. A repost is left out: being the same is what it is for.

    `ordinals` has each post's place among its user's, and 0 for a repeat.
    """
    rows = _rows(run)
    flags = np.ascontiguousarray(rows["flags"])
    is_own = (ordinals > 0) & (flags & IS_REPOST == 0)
    bare = _bare_links(run, is_own)
    flags[list(bare)] |= HAS_LINK | HAS_OPEN_LINK
    rows["flags"] = flags
    is_timely = (run.received > 0) | ((run.times > 0) & (flags & HAS_LINK > 0))
    is_early = ordinals <= _EARLY_POSTS  # a long timeline speaks for itself, and costs much to match
    is_wanted = is_own & (is_timely | is_early)
    rows["fingerprints"] = fingerprints(run.terms, flags, np.flatnonzero(is_wanted))
    is_newcomer = (rows["age"] > 0) & (rows["age"] < NEW_SECONDS)
    is_only_mentions = (flags & IS_ONLY_MENTIONS) > 0
    rows["fingerprints"][is_wanted & is_newcomer & is_only_mentions, FIRST_SHAPE] = _ONLY_MENTIONS
    linking = np.flatnonzero(is_own & (flags & np.where(is_wanted, HAS_LINK, HAS_OPEN_LINK) > 0))
    chosen, links = _add_links(run.posts, rows, linking.tolist(), bare)

    is_sent = is_wanted & rows["fingerprints"].any(axis=1)
    posts = list(itertools.compress(run.posts, is_sent.tolist()))
    chosen = list(itertools.compress(chosen, is_sent.tolist()))
    return Sketched(list(_packs(rows[is_sent], posts, chosen)), links)


def _rows(run: PostRun) -> Rows:
    """All but the fingerprints. A live post without a time has the one at which it came."""
    rows = np.zeros(len(run.posts), ROW)
    flags = flags_of(run.terms)
    for at in np.flatnonzero(flags & IS_REPOST).tolist():
        if _has_marked_reposts(run.posts[at].user):
            flags[at] -= IS_REPOST
            flags[at] |= IS_UNLISTED  # it is compared, but may hold another's words, and so is not shown
    for flag, field in ((IS_REPOST, _original), (HAS_LINK | HAS_OPEN_LINK, _links), (IS_UNLISTED, _unlisted)):
        flags[run.has(field)] |= flag
    rows["flags"] = flags
    rows["time"] = _seconds(np.where(np.isnan(run.times), run.received, run.times))
    rows["received"] = _seconds(run.received)
    rows["age"] = _seconds(np.maximum(run.authors[:, AGE], 1, dtype=float))
    return rows


def _has_marked_reposts(user: str) -> bool:
    """Mastodon and Bluesky say which posts are reposts, so there anyone may write `RT @name`."""
    return "@" in user[1:] or user.startswith("did:")


def _bare_links(run: PostRun, chosen: Flags) -> dict[int, list[str]]:
    """By place, of the posts that have any. The tokeniser takes a link without a scheme for words."""
    places = np.flatnonzero(may_have_bare_link(run.terms) & chosen).tolist()
    return {at: links for at in places if (links := bare_links(run.posts[at].text))}


def _seconds(values: Floats) -> Floats:
    """What is not known is 0."""
    return np.fmin(np.fmax(values, 0), _LAST_SECOND)


def _add_links(
    posts: Sequence[Post], rows: Rows, places: list[int], bare: dict[int, list[str]]
) -> tuple[list[str], UserLinks]:
    """Gives each post's own link, which is the first that leads to a site of its own, or else the first of all."""
    chosen = [""] * len(posts)
    links: UserLinks = defaultdict(list)
    digests = []
    for at in places:
        post = posts[at]
        site = ""
        for link in links_of(post, bare.get(at, [])):
            if not (host := linked_host(link)):
                continue
            if host not in SHORTENERS:
                links[post.user].append((host, link))
            if not site and ((site := site_of(link, host)) or not chosen[at]):
                chosen[at] = link[:_LINK_LENGTH]
        digests.append(xxh3_64_intdigest(plain_link(chosen[at]).encode()) if chosen[at] else 0)
        digests.append(xxh3_64_intdigest(site.encode(), seed=1) if site else 0)
    rows["fingerprints"][places, LINK_COLUMN : SITE_COLUMN + 1] = np.array(digests, np.uint64).reshape(-1, 2)
    return chosen, links


def _packs(rows: Rows, posts: Sequence[Post], links: list[str]) -> Iterator[PostSketches]:
    for start in range(0, len(posts), _IN_PACK):
        pack = slice(start, start + _IN_PACK)
        texts = [post.text[:_TEXT_LENGTH] for post in posts[pack]]
        users, ids, handles = (list(map(field, posts[pack])) for field in (_user, _id, _handle))
        yield PostSketches(rows[pack].tobytes(), users, ids, texts, handles, links[pack], _addressees(posts[pack]))


def _addressees(posts: Sequence[Post]) -> dict[int, int]:
    if not any(map(_addressee, posts)):
        return {}
    return {at: xxh32_intdigest(post.addressee.encode()) for at, post in enumerate(posts) if post.addressee}
