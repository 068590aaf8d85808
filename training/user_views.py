"""Each labelled account as the stream may meet it: whole, after its first posts, and without reposts and replies."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from thresher.classifiers.users.training.corpus import FORMS, fingerprint_keys, is_original, word_keys
from thresher.records.public import Post
from thresher.state.users import habits
from thresher.state.users.aggregate import EMPTY
from thresher.state.users.counting import add_posts
from training.user_data import Account

_AT_ONCE = 500
_FIRST_POSTS = (2, 3, 5, 10)


class Views(NamedTuple):
    source: str
    family: str  # accounts of one family stay in one fold
    is_spam: bool
    whole: bytes
    aggregates: list[bytes]  # the shortest first
    word_keys: set[int]  # the terms that a vocabulary may hold, of all the accounts
    form_keys: set[int]  # likewise, the fingerprints of posts' first words, last words and shapes
    host_keys: set[int]  # and those of the hosts that posts link to
    only_text: str = ""  # of an account with one post


def count(timelines: Sequence[Sequence[Post]]) -> list[bytes]:
    """The aggregate of each."""
    aggregates = []
    for first in range(0, len(timelines), _AT_ONCE):
        batch = timelines[first : first + _AT_ONCE]
        posts = [replace(post, user=str(number)) for number, own in enumerate(batch) for post in own]
        counted = add_posts(posts, lambda users: [None] * len(users)).aggregates if posts else {}
        aggregates += [counted.get(str(number), EMPTY) for number in range(len(batch))]
    return aggregates


def views_of(accounts: Sequence[Account]) -> list[Views]:
    timelines = list(map(_timelines, accounts))
    aggregates = iter(count([posts for own in timelines for posts in own]))
    keys: set[int] = set()
    forms: set[int] = set()
    hosts: set[int] = set()
    for first in range(0, len(accounts), _AT_ONCE):
        texts = [post.text for account in accounts[first : first + _AT_ONCE] for post in account.posts]
        keys |= word_keys(texts, keys)
        fingerprints = fingerprint_keys(texts)
        forms.update(fingerprints[:, FORMS].ravel().tolist())
        hosts.update(filter(None, fingerprints[:, habits.HOST].tolist()))
    views = []
    for account, own in zip(accounts, timelines, strict=True):
        counted = [next(aggregates) for _ in own]
        text = account.posts[0].text if len(account.posts) == 1 else ""
        about = account.source, account.family, account.is_spam
        views.append(Views(*about, counted[-1], counted, keys, forms, hosts, text))
    return views


def _timelines(account: Account) -> list[list[Post]]:
    """The whole is last."""
    draw = zlib.crc32(account.id.encode()) // 5
    originals = list(filter(is_original, account.posts))
    posts = originals if draw % 2 and originals else account.posts
    lengths = (1, _FIRST_POSTS[draw // 2 % len(_FIRST_POSTS)], 100)
    shorter = {min(length, len(posts)) for length in lengths} - {len(account.posts)}
    return [*(posts[:length] for length in sorted(shorter)), account.posts]
