"""The accounts behind a campaign, a link or a trend. Links and trends are looked for in the posts of the log."""

import math
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from thresher.analysis.held import held_posts
from thresher.analysis.trends.query import Query, note_on, parse, terms_in
from thresher.errors import BadCall
from thresher.records.posts import home_id, is_repost
from thresher.records.public import Post, iso_time
from thresher.records.sections import normalised
from thresher.state.arrays import Flags
from thresher.text.keywords import STOP_TERMS
from thresher.text.post_links import linked_host, links_of, plain_link
from thresher.text.redirectors import target_of
from thresher.text.text_links import bare_links
from thresher.trending.rows import BOOST, RaggedRows
from thresher.view import View
from thresher.view.campaigns import AccountRow, campaign_named, means_campaign, members_of
from thresher.view.trends import is_bot
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of

_LINK = re.compile(r"https?://\S+|(?:[\w-]+\.)+[^\W\d_][\w-]+(?P<path>[/?]\S*)?", re.IGNORECASE)
_EXAMPLE_LENGTH = 300

_Test = Callable[[list[Post]], Flags]


def accounts_behind(view: View, what: str, start: float | None = None, end: float | None = None) -> list[AccountRow]:
    """`what` is `campaign:ID`, a link, a folder, a host, or a query as trends take it.

    Those with most such posts come first. The accounts of a campaign come in the order in which they joined.
    """
    what = what.strip()
    if means_campaign(view, what):
        if start is not None or end is not None:
            raise BadCall("a campaign's accounts are listed whole; give a time only with a link or a trend")
        return list(members_of(view, campaign_named(view, what).id))
    if start is not None and end is not None and start > end:
        raise BadCall("the start is later than the end")
    held = held_posts(view.log, partial(_kept, _test_for(what), start, end), sparse=True)
    matches = [{home_id(post): post for post in posts.values() if post} for posts in held.posts.values()]
    with view.caught_up(VERDICTS_TABLE):
        rows = [_row(view, list(posts.values())) for posts in matches if posts]
    return sorted(rows, key=lambda row: (-row.posts, row.id))


def note_on_accounts(view: View, what: str) -> str:
    """How the posts that `accounts_behind` finds differ from those that a query asks for. Empty if they do not."""
    what = what.strip()
    return "" if means_campaign(view, what) or _is_link(what) else note_on(what)


def _is_link(what: str) -> bool:
    """A name such as node.js is none by itself, and is taken as trends take it."""
    link = _LINK.fullmatch(what)
    return bool(link and ("/" in what or link["path"] or bare_links(what) or what.lower() in STOP_TERMS))


def _kept(test: _Test, start: float | None, end: float | None, posts: list[Post]) -> list[Post | None]:
    found = test(posts)
    times = np.array([post.time for post in posts], float)
    if start is not None:
        found &= times >= start
    if end is not None:
        found &= times <= end
    return [post if is_found else None for post, is_found in zip(posts, found.tolist(), strict=True)]


def _test_for(what: str) -> _Test:
    if not _LINK.fullmatch(what):
        parse(what)  # a malformed query is refused even where there are no posts
        return partial(_match, what)
    if not linked_host(what):
        raise BadCall(f"{what[:200]!r} names no host")
    target = target_of(what)
    lead_there = partial(_lead_to, plain_link(target), is_folder=target.endswith("/"))
    return lead_there if _is_link(what) else lambda posts: lead_there(posts) | _match(what, posts)


def _lead_to(target: str, posts: list[Post], *, is_folder: bool) -> Flags:
    """A host stands for every link to it, and to the hosts under it. A folder stands for every link into it."""
    target = normalised(target)
    inside = (f"{target}/", f"{target}?") if is_folder else ()

    def is_target(link: str) -> bool:
        plain = normalised(plain_link(link))
        return plain == target or plain.startswith(inside) or f".{linked_host(link)}".endswith(f".{target}")

    return np.array([any(map(is_target, links_of(post))) for post in posts], bool)


def _match(query: str, posts: list[Post]) -> Flags:
    from thresher.text.folding import fold_all
    from thresher.text.terms import tokenise
    from thresher.trending.extraction import TermBatch, with_links

    terms, text_of_post = with_links(tokenise(fold_all([post.text for post in posts])), posts)
    columns = np.zeros((BOOST + 1, len(posts)), np.uint32)
    batch = TermBatch.of(columns, terms, text_of_post, np.ones(len(posts), bool))
    return _evaluate(parse(query, terms.pairs_with), batch.posts)


def _evaluate(query: Query, posts: RaggedRows) -> Flags:
    found = np.zeros(posts.row_count, bool)
    if isinstance(query, int) or query.operator == "PAIRS":
        places = np.flatnonzero(np.isin(posts.values, list(terms_in(query))))
        found[posts.bounds.searchsorted(places, "right") - 1] = True
        return found
    if query.operator == "FORMAT_1":  # these posts are tokenised anew
        return found
    parts = [_evaluate(part, posts) for part in query.parts]
    if query.operator == "NOT":
        return ~parts[0]
    return np.asarray(np.any(parts, axis=0) if query.operator == "OR" else np.all(parts, axis=0))


def _row(view: View, posts: list[Post]) -> AccountRow:
    by_time = sorted(posts, key=lambda post: post.time or math.inf)
    first = by_time[0]
    example = next((post.text for post in by_time if not (post.unlisted or is_repost(post))), "")
    verdict = verdict_of(view, "user", first.user)
    return AccountRow(
        id=first.user,
        handle=verdict.handle if verdict else (posts[-1].handle or "").removeprefix("@") or None,
        label=verdict.label if verdict else None,
        score=verdict.score if verdict else None,
        posts=len(posts),
        first=iso_time(first.time) if first.time else None,
        example=example[:_EXAMPLE_LENGTH],
        bot=is_bot(verdict.stage, verdict.evidence, verdict.automated) if verdict else False,
    )
