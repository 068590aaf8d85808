"""Judging a group of accounts that post alike, from a sample of them.

Posting alike is not yet spam: a headline, a petition or a puzzle is posted by thousands. The log ratio is the sum of
what the user model makes of the posts or of their accounts, and of signs that show only in the group. There is no
labelled set of campaigns to fit the weights to, so they are round numbers. docs/campaigns.md says what they achieve.
"""

import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from thresher.classifiers.model import probability
from thresher.records.campaigns import Likeness
from thresher.records.verdicts import Label
from thresher.state.groups import Account, Judgement, Member
from thresher.state.recent_posts import IS_UNLISTED, LEAST_ACCOUNTS
from thresher.text.durations import DAY
from thresher.text.likeness import HAS_LINK, HAS_MENTION
from thresher.text.post_links import linked_host, site_of

SAMPLE = 32  # accounts
BROAD: tuple[Likeness, ...] = ("site", "shape")  # strangers have these in common every day

_SCORED_TEXTS = 9
_SURE_SPAM = 0.6
_SURE_NORMAL = 0.4
_NEW_SECONDS = 30 * DAY
_MANY_SITES = 3
_MOST_LINKS = 5

# Log ratios. A sign counts in full when all accounts show it, and not at all up to a usual share of them.
_USUAL_SHARE = 0.3
_LIMIT = 6.0  # of one text or account
_ALIKE = 1.0
_LINKS = 0.75
_NEW_ACCOUNTS = 3.0
_UNASKED_MENTIONS = 3.0
_DISGUISE = 4.0
_ROTATING_SITES = 1.5
_SPAM_LINKS = 7.0

_TYPICAL_MEMBER = 7.0  # the log ratio to which a spam group lifts its median account
_LEAST_WEIGHT = 2
_MOST_WEIGHT = 9
_BEYOND_GROUP = 2.0  # how far the weight may pass the group's own log ratio

_NAME = r"@[\w.@-]*\w"
_MENTION = re.compile(rf"(?<![\w/]){_NAME}")
_OPENING_MENTION = re.compile(rf"\W?({_NAME})")
_CLOSING_MENTION = re.compile(rf"(?<!via)(?<!by) ({_NAME})\s*$")
_FOREIGN = "[\u0370-\u0481]"  # Greek and Cyrillic
_DISGUISED = re.compile(f"[a-z]{_FOREIGN}|{_FOREIGN}[a-z]{{2}}|[a-z][\u200b-\u200d\u2060\ufeff][a-z]")


class Sampled(NamedTuple):
    account: Account
    member: Member


class _Sign(NamedTuple):
    log_ratio: float
    reason: str = ""


def judge_group(likeness: Likeness, sample: Sequence[Sampled], spam_prior: float) -> Judgement:
    members = [member for _, member in sample]
    own = [_limited(account.log_ratio) for account, _ in sample if account.log_ratio is not None]
    texts = [_limited(member.text_ratio) for member in scored_texts(sample) if member.text_ratio is not None]
    signs = [_unasked_mentions(members), _disguise(members), _spam_links(sample)]
    if likeness in BROAD:  # who its accounts are says nothing of a site or a hashtag that spammers use among others
        signs += [_content(texts, [] if texts else own), _new_accounts(members, _NEW_ACCOUNTS / 2), _links(members)]
    else:
        signs += [_content(texts, own), _new_accounts(members, _NEW_ACCOUNTS), _links(members)]
        signs += [_rotating_sites(members), _Sign(_ALIKE)]
    log_ratio = round(math.fsum(sign.log_ratio for sign in signs), 3)
    score = probability(log_ratio, spam_prior)
    label: Label = "spam" if score >= _SURE_SPAM else "unsure" if score > _SURE_NORMAL else "normal"

    signs.sort(key=lambda sign: sign.log_ratio, reverse=label != "normal")
    shown = [member for member in members if member.text and not member.flags & IS_UNLISTED]
    links = Counter(member.link for member in shown if member.link)
    return Judgement(
        label=label,
        log_ratio=log_ratio,
        weight=_weight(own, log_ratio) if label == "spam" else 0,
        reasons=[sign.reason for sign in signs if sign.reason],
        example=shown[0].text if shown else "",
        links=[link for link, _ in links.most_common(_MOST_LINKS)],
    )


def scored_texts(sample: Sequence[Sampled]) -> list[Member]:
    """Those whose `text_ratio` the caller has to fill in."""
    return [member for _, member in sample if member.text][:_SCORED_TEXTS]


def _limited(log_ratio: float) -> float:
    return max(-_LIMIT, min(log_ratio, _LIMIT))


def _content(texts: list[float], own: list[float]) -> _Sign:
    """Stolen accounts post spam among their owners' posts, and bought ones copy harmless texts, so either is enough."""
    if not (texts or own):
        return _Sign(0)
    of_posts = statistics.median(texts or [-math.inf])
    of_accounts = statistics.median(own or [-math.inf])
    log_ratio = max(of_posts, of_accounts)
    if log_ratio <= 0:
        return _Sign(log_ratio, "its posts do not read like spam" if texts else "its accounts look harmless")
    degree = "" if log_ratio > 2 else "a little "
    if of_posts > max(of_accounts - 1, 0):
        return _Sign(log_ratio, f"its posts read {degree}like spam")
    return _Sign(log_ratio, f"its accounts, each taken alone, look {degree}like spammers")


def _links(members: list[Member]) -> _Sign:
    return _Sign(_LINKS * sum(bool(member.flags & HAS_LINK) for member in members) / max(len(members), 1))


def _new_accounts(members: list[Member], weight: float) -> _Sign:
    """Of those whose age is known, if they are enough to go by."""
    ages = [member.age for member in members if member.age]
    new = sum(age < _NEW_SECONDS for age in ages) if len(ages) >= LEAST_ACCOUNTS else 0
    return _sign(weight, new, len(ages), "were under 30 days old")


def _unasked_mentions(members: list[Member]) -> _Sign:
    """A share button names one account in every post. Spam takes its link or contact to another each time."""
    texts = [(member.text.lower(), member.flags & HAS_LINK) for member in members if member.flags & HAS_MENTION]
    mentions = [set(_MENTION.findall(text)) for text, _ in texts]
    uses = Counter(name for names in mentions for name in names)
    count = 0
    for (text, has_link), names in zip(texts, mentions, strict=True):
        addressee = _OPENING_MENTION.match(text) or _CLOSING_MENTION.search(text)
        has_lure = has_link or any(uses[name] > 2 for name in names)
        count += bool(addressee and uses[addressee[1]] == 1 and has_lure)
    return _sign(_UNASKED_MENTIONS, count, len(members), "each address it to someone else")


def _disguise(members: list[Member]) -> _Sign:
    count = sum(not member.text.isascii() and bool(_DISGUISED.search(member.text)) for member in members)
    return _sign(_DISGUISE, count, len(members), "put look-alike or invisible characters into words")


def _rotating_sites(members: list[Member]) -> _Sign:
    sites = {site_of(linked_host(member.link)) for member in members if member.link} - {""}
    return _Sign(_ROTATING_SITES, "its links lead to several sites") if len(sites) >= _MANY_SITES else _Sign(0)


def _spam_links(sample: Sequence[Sampled]) -> _Sign:
    hosts = Counter(account.spam_host for account, _ in sample if account.spam_host)
    named = hosts.most_common(1)[0][0] if hosts else ""
    what = f"link to the spam host {named}" if len(hosts) == 1 else f"link to spam hosts, such as {named}"
    return _sign(_SPAM_LINKS, hosts.total(), len(sample), what)


def _sign(weight: float, count: int, sampled: int, what: str) -> _Sign:
    excess = (count / max(sampled, 1) - _USUAL_SHARE) / (1 - _USUAL_SHARE)
    return _Sign(weight * excess, f"{count} of {sampled} sampled accounts {what}") if excess > 0 else _Sign(0)


def _weight(own: list[float], log_ratio: float) -> int:
    """Enough for the typical account and no more, so that one whose own posts are far cleaner is spared.

    It is a whole number, since every account is judged again when it changes.
    """
    needed = _TYPICAL_MEMBER - statistics.median(own or [0])
    return max(_LEAST_WEIGHT, round(min(needed, log_ratio + _BEYOND_GROUP, _MOST_WEIGHT)))
