"""The posts that the log holds, as a history: the items are their hashtags and links."""

from typing import NamedTuple

import numpy as np

from thresher.analysis.held import Following, held_posts, original_of
from thresher.analysis.recommend.history import Event, History
from thresher.records.public import Post
from thresher.system.arguments import checked
from thresher.text.hashtags import with_whole_hashtags
from thresher.text.terms import HASHTAG, LINK, tokenise
from thresher.view import View
from thresher.view.verdicts import current


class _PostItems(NamedTuple):
    items: list[str]
    time: float | None
    repost_of: str | None


@checked
def held_history(view: View, following: Following | None = None) -> History:
    """Accounts whose verdict is spam are left out. A repost without text uses the items of its original."""
    held = held_posts(view.log, _uses)
    spam = {verdict.id for verdict in current(view, "user", "spam")}
    posts = [(user, id, *uses) for user in sorted(held.posts.keys() - spam) for id, uses in held.posts[user].items()]
    items_of = {id: items for _, id, items, _, _ in posts if items}
    sources = {id: source for _, id, items, _, source in posts if source and not items}
    events: list[Event] = [
        (user, item, None, time)
        for user, _, items, time, source in posts
        for item in items or items_of.get(original_of(source or "", sources), [])
    ]
    ties = {user: others - spam for user, others in (following or held.following).items() if user not in spam}
    return History.of(events, ties)


def _uses(posts: list[Post]) -> list[_PostItems]:
    """An unlisted post has no items, since they would be shown to other users."""
    texts = ["" if post.unlisted else _without_cut_link(post.text) for post in posts]
    terms = with_whole_hashtags(tokenise(texts))
    uses = [_PostItems([], post.time, post.repost_of) for post in posts]
    found = np.flatnonzero((terms.kinds == HASHTAG) | (terms.kinds == LINK))
    post_of_term = terms.bounds.searchsorted(found, "right") - 1
    for index, post in zip(found.tolist(), post_of_term.tolist(), strict=True):
        item = terms.spelling(index)
        uses[post].items.append(f"#{item[1:].casefold()}" if terms.kinds[index] == HASHTAG else item)
    for post, own in zip(posts, uses, strict=True):
        if post.links and not post.unlisted:
            own.items.extend(link for link in post.links if link not in own.items)
    return uses


def _without_cut_link(text: str) -> str:
    """A repost's text is often cut within its link, and `http://t…` is no item."""
    if not text.endswith(("…", "...")):
        return text
    start, _, last = text.rstrip("…. ").rpartition(" ")
    return start if "://" in last else text
