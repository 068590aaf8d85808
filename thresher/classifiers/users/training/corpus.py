"""Posts and follows, counted for training and evaluation by the very code that counts them in the stream."""

import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from thresher.classifiers.pagerank import adjacency
from thresher.errors import ThresherError
from thresher.records.public import Follow, Post
from thresher.state.arrays import Numbers
from thresher.state.users import habits
from thresher.state.users.aggregate import EMPTY, posts_in, profile_of, with_profile
from thresher.state.users.counting import add_posts
from thresher.state.users.table import KEY_SHIFT
from thresher.state.users.update import FIRST_POSTS
from thresher.text.folding import fold_all
from thresher.text.terms import BIGRAM, EMOJI, HASHTAG, WORD, tokenise

FORMS = [habits.OPENING, habits.CLOSING, habits.SHAPE]  # the fingerprint of a whole text says nothing of another

_AT_ONCE = 20_000
_THIN, _BARE, _PUBLIC = "\0thin", "\0bare", "\0public"  # after an id: the variants of a user
_ADDRESSEES = re.compile(r"^(@\S+\s+)+")
_LIKE_A_HANDLE = re.compile(r"[\d_]")


@dataclass
class UserCorpus:
    aggregates: dict[str, bytes] = field(default_factory=dict)  # of every user, at the end
    snapshots: dict[str, list[bytes]] = field(
        default_factory=lambda: defaultdict(list)
    )  # of labelled users, on the way
    variants: dict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))  # see `_variants`
    word_keys: set[int] = field(default_factory=set)  # of the terms that a vocabulary may hold
    follows: list[Follow] = field(default_factory=list)

    def usable(self, labels: Mapping[str, str], least: int) -> dict[str, str]:
        """The labels of the users who posted, by id. Raises ThresherError unless each class has the `least`."""
        found = {id: label for id, label in sorted(labels.items()) if id in self.aggregates}
        spam = sum(label == "spam" for label in found.values())
        if not found:
            missing = f"the files hold no post by any of the {len(labels):,} labelled users"
            raise ThresherError(f"{missing}; the labels must name them by id, and not by handle")
        if min(spam, len(found) - spam) < least:
            raise ThresherError(
                f"too few labels: this needs posts by {least} spam and {least} normal users at least, "
                f"and the files have {spam:,} and {len(found) - spam:,}"
            )
        return found

    def at(self, id: str, posts: int) -> bytes:
        """A labelled user at a scoring point, or at their end if that came sooner."""
        return next((snapshot for snapshot in self.snapshots[id] if posts_in(snapshot) == posts), self.aggregates[id])

    def graph(self, ids: list[str]) -> sparse.csr_array:
        """Who follows whom among some users."""
        numbers = {id: number for number, id in enumerate(ids)}
        edges = [(numbers.get(follow.user, -1), numbers.get(follow.follows, -1)) for follow in self.follows]
        ends = np.array(edges, np.int32).reshape(-1, 2)
        sources, targets = ends[(ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])].T
        return adjacency(sources, targets, len(ids))


def count(records: Iterable[object], labelled: Container[str]) -> UserCorpus:
    """Records other than posts and follows are passed over."""
    corpus = UserCorpus()
    source = iter(records)
    seen = Counter[str]()
    stored: dict[str, bytes] = {}  # of users and of their variants, as are the snapshots
    snapshots: dict[str, list[bytes]] = defaultdict(list)
    while batch := list(itertools.islice(source, _AT_ONCE)):
        corpus.follows += [record for record in batch if isinstance(record, Follow)]
        if posts := [record for record in batch if isinstance(record, Post)]:
            posts += _variants([post for post in posts if post.user in labelled], seen)
            counted = add_posts(posts, lambda ids: list(map(stored.get, ids)))
            stored.update(counted.aggregates)
            corpus.word_keys |= word_keys([post.text for post in posts], corpus.word_keys)
            for place, _, snapshot in counted.snapshots:
                if _owner(posts[place].user) in labelled and not _is_among_first(snapshot):
                    snapshots[posts[place].user].append(snapshot)
    for name, last in stored.items():
        id = _owner(name)
        views = snapshots.pop(name, [])
        if id in labelled and last not in views[-1:]:
            views.append(last)
        if id == name:
            corpus.aggregates[id] = last
            corpus.snapshots[id] = views
        else:
            corpus.variants[id] += views
    _add_follows(corpus)
    return corpus


def _owner(name: str) -> str:
    return name.removesuffix(_THIN).removesuffix(_BARE).removesuffix(_PUBLIC)


def _is_among_first(snapshot: bytes) -> bool:
    """The thin variant of a user stands for these."""
    return posts_in(snapshot) in FIRST_POSTS


def _variants(posts: list[Post], seen: Counter[str]) -> Iterator[Post]:
    """The same users as the stream may also meet them, so that a model learns what is no evidence.

    Thin: with their first one to four posts. Bare, for a third of them: without times, follows, author, the text of
    reposts or the names that open a reply, none of which every service gives. Public, for another third: without
    reposts and replies, as Mastodon's public stream shows them.
    """
    for post in posts:
        seen[post.user] += 1
        draw = zlib.crc32(post.user.encode())
        if seen[post.user] <= 1 + draw % 4:
            yield replace(post, user=post.user + _THIN)
        if draw % 3 == 0:
            yield bare(post, post.user + _BARE)
        elif draw % 3 == 1 and is_original(post):
            yield replace(post, user=post.user + _PUBLIC)


def is_original(post: Post) -> bool:
    """Neither a repost nor a reply."""
    return not (post.repost_of or post.text.startswith(("RT @", "@")))


def bare(post: Post, user: str) -> Post:
    if post.repost_of or post.text.startswith("RT @"):
        return Post(post.id, user, repost_of=post.repost_of or post.id)
    return Post(post.id, user, _ADDRESSEES.sub("", post.text))


def word_keys(texts: list[str], known: Container[int] = ()) -> set[int]:
    """The keys of the terms, but for those known. Mentions, links, numbers and what may be a handle are left out."""
    terms = tokenise(fold_all(texts))
    (places,) = np.nonzero(np.isin(terms.kinds, (WORD, HASHTAG, BIGRAM, EMOJI)))
    keys, firsts = np.unique(terms.hashes[places] >> KEY_SHIFT, return_index=True)
    found = zip(keys.tolist(), places[firsts].tolist(), strict=True)
    return {key for key, place in found if key not in known and not _LIKE_A_HANDLE.search(terms.spelling(place))}


def fingerprint_keys(texts: list[str]) -> Numbers:
    """A row for each text, with the keys of its fingerprints."""
    _, fingerprints = habits.measure(tokenise(fold_all(texts)), np.full(len(texts), np.nan))
    return fingerprints >> np.uint32(KEY_SHIFT)


def _add_follows(corpus: UserCorpus) -> None:
    """A snapshot gets all of its user's follows, as it would from a file of follows that is ingested first."""
    ends = {id for follow in corpus.follows for id in (follow.user, follow.follows)}
    profiles = {id: profile_of(EMPTY) for id in ends if corpus.snapshots.get(id)}
    for follow in corpus.follows:
        for id, other, inbound in ((follow.user, follow.follows, False), (follow.follows, follow.user, True)):
            if id in profiles:
                profiles[id].link(other, inbound=inbound)
    for id, profile in profiles.items():
        corpus.snapshots[id] = [with_profile(snapshot, profile) for snapshot in corpus.snapshots[id]]
        corpus.aggregates[id] = corpus.snapshots[id][-1]
