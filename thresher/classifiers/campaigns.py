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
from thresher.state.groups import GroupedAccount, GroupMember, Judgement, PostGroup, Sign, TextEvidence
from thresher.state.recent_posts import IS_UNLISTED, LEAST_ACCOUNTS
from thresher.text.durations import DAY
from thresher.text.likeness import HAS_LINK, HAS_MENTION, IS_PROSE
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
_NEW_ACCOUNTS = 3.0
_UNASKED_MENTIONS = 3.0
_DISGUISE = 4.0
_ROTATING_SITES = 1.5
_COPIED_PROSE = 6.0
_SPAM_LINKS = 9.0
_CLEAN_ACCOUNTS = 1.0  # the most that they take from what the posts show

_TYPICAL_MEMBER = 7.0  # the log ratio to which a spam group lifts its median account
_LEAST_WEIGHT = 2
_MOST_WEIGHT = 9
_BEYOND_GROUP = 2.0  # how far the weight may pass the group's own log ratio

_NAME = r"@[\w.@-]*\w"
_MENTION = re.compile(rf"(?<![\w/]){_NAME}")
_OPENING_MENTION = re.compile(rf"\W?({_NAME})")
_CLOSING_MENTION = re.compile(rf"(?<!via)(?<!by) ({_NAME})\s*$")
_FOREIGN = "[\u0370-\u0481]"  # Greek and Cyrillic
_INVISIBLE = "[\u200b-\u200d\u2060\ufeff]"
_SUSPECT = re.compile(f"{_FOREIGN}|{_INVISIBLE}")  # much faster to rule out than what follows
_DISGUISED = re.compile(f"[a-z]{_FOREIGN}|{_FOREIGN}[a-z]{{2}}|[a-z]{_INVISIBLE}[a-z]")


class Sampled(NamedTuple):
    account: GroupedAccount
    member: GroupMember


def judge_group(group: PostGroup, sample: Sequence[Sampled], spam_prior: float) -> Judgement:
    members = [member for _, member in sample]
    own = [_limited(account.log_ratio) for account, _ in sample if account.log_ratio is not None]
    texts = _text_evidence(group, sample)
    signs = [*texts.signs, _spam_links(sample)]
    if group.likeness in BROAD:  # who the accounts are says little of a site or a hashtag that spammers use too
        signs += [_content(texts.log_ratio, []), _new_accounts(members, _NEW_ACCOUNTS / 2)]
    else:
        signs += [_content(texts.log_ratio, own), _new_accounts(members, _NEW_ACCOUNTS), Sign(_ALIKE)]
        signs += [_copied_prose(sample)] if group.likeness == "text" else []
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
        text_evidence=texts,
    )


def scored_texts(sample: Sequence[Sampled]) -> list[GroupMember]:
    """Those whose `text_ratio` the caller has to fill in."""
    return [member for _, member in sample if member.text][:_SCORED_TEXTS]


def _limited(log_ratio: float) -> float:
    return max(-_LIMIT, min(log_ratio, _LIMIT))


def _text_evidence(group: PostGroup, sample: Sequence[Sampled]) -> TextEvidence:
    """A group is not cleared just because its texts have expired."""
    members = [member for _, member in sample if member.text]
    if group.expired_evidence and len(members) < LEAST_ACCOUNTS:
        return group.expired_evidence
    ratios = [_limited(member.text_ratio or 0) for member in scored_texts(sample)]
    signs = [_unasked_mentions(members), _disguise(members)]
    if group.likeness not in BROAD:
        signs.append(_rotating_sites(members))
    return TextEvidence(_cautious_mean(ratios) if ratios else None, [sign for sign in signs if sign.log_ratio])


def _content(of_texts: float | None, own: list[float]) -> Sign:
    """Stolen accounts post spam among their owners' posts, and bought ones copy harmless texts, so either is enough."""
    if of_texts is None and not own:
        return Sign(0)
    of_posts = -math.inf if of_texts is None else of_texts
    of_accounts = _cautious_mean(own) if own else -math.inf
    log_ratio = max(of_posts, of_accounts)
    if own and of_posts > 0:
        log_ratio -= min(max(of_posts - statistics.median(own), 0) / 2, _CLEAN_ACCOUNTS)
    if max(of_posts, of_accounts) <= 0:
        return Sign(log_ratio, "its accounts look harmless" if of_texts is None else "its posts do not read like spam")
    degree = "" if log_ratio > 2 else "a little "
    if of_posts > max(of_accounts - 1, 0):
        return Sign(log_ratio, f"its posts read {degree}like spam")
    return Sign(log_ratio, f"its accounts, each taken alone, look {degree}like spammers")


def _cautious_mean(values: list[float]) -> float:
    """Less one standard error, since the first few posts or accounts of a craze may be odd ones."""
    mean = statistics.fmean(values)
    return mean - math.sqrt(math.fsum((value - mean) ** 2 for value in values)) / len(values)


def _new_accounts(members: list[GroupMember], weight: float) -> Sign:
    """Of those whose age is known, if they are enough to go by."""
    ages = [member.age for member in members if member.age]
    new = sum(age < _NEW_SECONDS for age in ages) if len(ages) >= LEAST_ACCOUNTS else 0
    return _sign(weight, new, len(ages), "were under 30 days old")


def _unasked_mentions(members: list[GroupMember]) -> Sign:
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


def _disguise(members: list[GroupMember]) -> Sign:
    suspects = [member.text for member in members if not member.text.isascii() and _SUSPECT.search(member.text)]
    count = sum(bool(_DISGUISED.search(text)) for text in suspects)
    return _sign(_DISGUISE, count, len(members), "put look-alike or invisible characters into words")


def _rotating_sites(members: list[GroupMember]) -> Sign:
    sites = {site_of(linked_host(member.link)) for member in members if member.link} - {""}
    return Sign(_ROTATING_SITES, "its links lead to several sites") if len(sites) >= _MANY_SITES else Sign(0)


def _copied_prose(sample: Sequence[Sampled]) -> Sign:
    """Bought accounts fill their timelines from one stock of other people's words.

    What people share has a link or a hashtag, and what weather bots and other feeds fill in has numbers.
    """
    others = [sum(map(_is_prose, account.groups.values())) - 1 for account, member in sample if _is_prose(member)]
    excess = _excess(sum(min(count, 2) for count in others) / 2, len(sample))  # one may be chance, and counts half
    reason = f"{sum(map(bool, others))} of {len(sample)} sampled accounts post the texts of other campaigns too"
    return Sign(_COPIED_PROSE * excess, reason) if excess else Sign(0)


def _is_prose(member: GroupMember) -> bool:
    return member.flags & (IS_PROSE | HAS_LINK) == IS_PROSE


def _spam_links(sample: Sequence[Sampled]) -> Sign:
    hosts = Counter(account.spam_host for account, _ in sample if account.spam_host)
    named = hosts.most_common(1)[0][0] if hosts else ""
    kind = "section" if "/" in named else "host"
    what = f"link to the spam {kind} {named}" if len(hosts) == 1 else f"link to spam {kind}s, such as {named}"
    return _sign(_SPAM_LINKS, hosts.total(), len(sample), what)


def _sign(weight: float, count: int, sampled: int, what: str) -> Sign:
    excess = _excess(count, sampled)
    return Sign(weight * excess, f"{count} of {sampled} sampled accounts {what}") if excess else Sign(0)


def _excess(count: float, sampled: int) -> float:
    """0 up to the usual share, and near 1 for all. One more account is counted, so that a few prove less."""
    return max(count / (max(sampled, LEAST_ACCOUNTS) + 1) - _USUAL_SHARE, 0) / (1 - _USUAL_SHARE)


def _weight(own: list[float], log_ratio: float) -> int:
    """Enough for the typical account and no more, so that one whose own posts are far cleaner is spared.

    It is a whole number, since every account is judged again when it changes.
    """
    needed = _TYPICAL_MEMBER - statistics.median(own or [0])
    return max(_LEAST_WEIGHT, round(min(needed, log_ratio + _BEYOND_GROUP, _MOST_WEIGHT)))
