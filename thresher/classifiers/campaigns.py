"""Judging a group of accounts that post alike, from a sample of them.

Posting alike is not yet spam: a headline, a petition or a puzzle is posted by thousands. The log ratio is the sum of
what the user model makes of the posts or of their accounts, and of signs that show only in the group.
docs/campaigns.md says what they achieve.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from thresher.classifiers.campaign_signs import accounts, links, texts
from thresher.classifiers.campaign_signs.padding import padding
from thresher.classifiers.campaign_signs.shares import Sampled
from thresher.classifiers.model import probability
from thresher.records.campaigns import Likeness
from thresher.records.verdicts import Label
from thresher.state.groups import GroupMember, Judgement, PostGroup, Sign, TextEvidence
from thresher.state.recent_posts import IS_UNLISTED, LEAST_ACCOUNTS
from thresher.text.likeness import IS_WARNING

SAMPLE = 32  # accounts
BROAD: tuple[Likeness, ...] = ("site", "shape")  # strangers have these in common every day

_SCORED_TEXTS = 9
_SURE_SPAM = 0.6
_SURE_NORMAL = 0.4
_MOST_LINKS = 5

# Log ratios.
_LIMIT = 6.0  # of one text or account
_ALIKE = 1.0
_VARIED_PITCHES = 1.0
_VARIED_RANGE = 2.0  # between the scores of texts that differ in more than a word or two
_REMARK = -3.0
_HARMLESS_WORDS = -1.0  # the most that harmless posts score
_SPAM_WORDS = 1.0
_ACCOUNT_CAUTION = 1.0  # taken from the accounts' own scores, which set their posts only against everyday ones
_PLAIN_FILLER = 1.0  # of its sign
_CLEAN_ACCOUNTS = 1.0  # the most that they take from what the posts show

_TYPICAL_MEMBER = 7.0  # the log ratio to which a spam group lifts its median account
_CLEANER_MEMBER = 4.5  # and the account that is cleaner than seven in eight
_SCORERS_DIFFER = 3.0  # by so much the accounts' scorer may find the group's text more harmless than the group's does
_LEAST_WEIGHT = 2
_MOST_WEIGHT = 9
_BEYOND_GROUP = 2.0  # how far the weight may pass the group's own log ratio


def judge_group(
    group: PostGroup, sample: Sequence[Sampled], spam_prior: float, *, is_remark: bool = False
) -> Judgement:
    """A text that `is_remark` stands beside a link that many more accounts share in harmless words."""
    members = [member for _, member in sample]
    own = [_limited(account.log_ratio) for account, _ in sample if account.log_ratio is not None]
    evidence = _text_evidence(group, sample)
    signs = [*evidence.signs, accounts.spam_links(sample)]
    # This counts again in the weight: new accounts have no history to go by.
    newness = Sign(0) if evidence.is_greeting else accounts.new_accounts(members)
    if group.likeness in BROAD:  # who the accounts are says little of a site or a hashtag that spammers use too
        signs.append(_content(evidence.log_ratio, []))
        signs.append(max(Sign(_ALIKE), accounts.new_accounts(members, share=0.5)))  # newcomers share a hashtag too
    else:
        signs += [_content(evidence.log_ratio, own), _clean_accounts(evidence.log_ratio, own), Sign(_ALIKE)]
        signs += [newness, accounts.old_accounts(members)]
        signs += [accounts.copied_prose(sample)] if group.likeness == "text" else []
    if is_remark:
        signs.append(Sign(_REMARK, "most accounts that post its link do so in harmless words"))
    log_ratio = round(math.fsum(sign.log_ratio for sign in signs), 3)
    score = probability(log_ratio, spam_prior)
    label: Label = "spam" if score >= _SURE_SPAM else "unsure" if score > _SURE_NORMAL else "normal"

    signs.sort(key=lambda sign: sign.log_ratio, reverse=label != "normal")
    shown = [member for member in members if member.text and not member.flags & IS_UNLISTED]
    uses = Counter(member.link for member in shown if member.link)
    return Judgement(
        label=label,
        log_ratio=log_ratio,
        weight=_weight(own, evidence.log_ratio, log_ratio + newness.log_ratio) if label == "spam" else 0,
        reasons=[sign.reason for sign in signs if sign.reason],
        example=shown[0].text if shown else "",
        links=[link for link, _ in uses.most_common(_MOST_LINKS)],
        text_evidence=evidence,
        is_remark=is_remark,
    )


def is_harmless_link(group: PostGroup) -> bool:
    """Whether a group is of a link that is posted in harmless words, and shows too few other signs."""
    judgement = group.judgement
    if group.likeness != "link" or not judgement or (group.manual and group.manual.label == "spam"):
        return False
    return judgement.label == "normal" and (judgement.text_evidence.log_ratio or 0) <= _HARMLESS_WORDS


def may_have_strangers(group: PostGroup) -> bool:
    """Whether it is a site or a shape that is spam in what its posts say, and not only in how they are made."""
    judgement = group.judgement
    if group.likeness not in BROAD or not judgement or judgement.label != "spam":
        return False
    return (judgement.text_evidence.log_ratio or 0) >= _SPAM_WORDS


def is_stranger(group: PostGroup, member: GroupMember) -> bool:
    """Whether a post has the link, the site or the shape in common with the others, and not their purpose."""
    if member.flags & IS_WARNING or (group.likeness == "shape" and texts.only_tags_friends(member)):
        return True
    return may_have_strangers(group) and member.text_ratio is not None and member.text_ratio <= _HARMLESS_WORDS


def least_ratio_of_copies(judgement: Judgement) -> int:
    """Of an account that has posted nothing but a spam group's text. The group was judged on those very words."""
    return round(min(judgement.log_ratio + _BEYOND_GROUP, _TYPICAL_MEMBER))


def scored_texts(sample: Sequence[Sampled]) -> list[GroupMember]:
    """Those whose `text_ratio` the caller has to fill in."""
    return [member for _, member in sample if _has_evidence(member)][:_SCORED_TEXTS]


def _has_evidence(member: GroupMember) -> bool:
    """A post that was deleted before it joined has left none."""
    return bool(member.text) or member.text_ratio is not None


def _limited(log_ratio: float) -> float:
    return max(-_LIMIT, min(log_ratio, _LIMIT))


def _text_evidence(group: PostGroup, sample: Sequence[Sampled]) -> TextEvidence:
    """A group is not cleared just because its texts have expired."""
    likeness = group.likeness
    members = [member for _, member in sample if member.text]
    if group.expired_evidence and len(members) < LEAST_ACCOUNTS:
        return group.expired_evidence
    ratios = [_limited(member.text_ratio or 0) for member in scored_texts(sample)]
    filler = texts.shuffled_words(members) if likeness == "shape" else Sign(0)
    if filler.log_ratio > _PLAIN_FILLER:
        ratios = [max(ratio, 0) for ratio in ratios]  # filler is made of harmless words, so they clear nothing
    signs = _signs_in_posts(likeness, members, [filler, *_signs_in_addressing(likeness, sample)])
    if likeness == "link" and _are_varied_pitches(ratios):
        signs.append(Sign(_VARIED_PITCHES, "it pitches one link in several different texts"))
    has_one_link = likeness == "text" and links.have_one_link(members)
    log_ratio = _cautious_mean(ratios) if ratios else None
    is_greeting = likeness == "text" and (log_ratio or 0) < _SPAM_WORDS and texts.are_greetings(members)
    return TextEvidence(log_ratio, signs, has_one_link, is_greeting)


def _are_varied_pitches(ratios: list[float]) -> bool:
    """One text may read like spam by a fluke, but several different ones seldom do on the whole."""
    if len(ratios) < _SCORED_TEXTS:
        return False
    return statistics.fmean(ratios) > 0 and max(ratios) - min(ratios) >= _VARIED_RANGE


def _signs_in_addressing(likeness: Likeness, sample: Sequence[Sampled]) -> list[Sign]:
    """These outlast the texts."""
    members = [member for _, member in sample if _has_evidence(member)]
    floods = [texts.mention_floods(members)] if likeness == "shape" else []
    return [texts.unasked_mentions(members, with_replies=likeness == "text"), *floods]


def _signs_in_posts(likeness: Likeness, members: list[GroupMember], found: list[Sign]) -> list[Sign]:
    """A share button speaks for a group only if nothing in its posts speaks against it."""
    signs = [*found, texts.disguise(members), padding(members)]
    if likeness not in BROAD:
        signs += [links.private_chats(members), links.wallets(members)]
    sites = links.sites_of(members)
    if not links.are_own_sites(sites, members):
        signs.append(links.generated_sites(sites, len(members)))
        if likeness == "text":
            signs.append(texts.stray_hashtags(members))
        if likeness not in BROAD:
            signs += [links.rotating_sites(sites), links.throwaway_sites(sites, len(members))]
    if not any(sign.log_ratio for sign in signs):
        signs.append(links.personal_pages(sites, members))
    return [sign for sign in signs if sign.log_ratio]


def _content(of_texts: float | None, own: list[float]) -> Sign:
    """Stolen accounts post spam among their owners' posts, and bought ones copy harmless texts, so either is enough."""
    if of_texts is None and not own:
        return Sign(0)
    of_posts = -math.inf if of_texts is None else of_texts
    of_accounts = _cautious_mean(own) - _ACCOUNT_CAUTION if own else -math.inf
    log_ratio = max(of_posts, of_accounts)
    if max(of_posts, of_accounts) <= 0:
        return Sign(log_ratio, "its accounts look harmless" if of_texts is None else "its posts do not read like spam")
    degree = "" if log_ratio > 2 else "a little "
    if of_posts > max(of_accounts - 1, 0):
        return Sign(log_ratio, f"its posts read {degree}like spam")
    return Sign(log_ratio, f"its accounts, each taken alone, look {degree}like spammers")


def _clean_accounts(of_texts: float | None, own: list[float]) -> Sign:
    """The score of one text may be a fluke, so it is drawn towards that of its accounts."""
    if not (own and of_texts and of_texts > 0):
        return Sign(0)
    return Sign(-min(max(of_texts - statistics.median(own), 0) / 2, _CLEAN_ACCOUNTS))


def _cautious_mean(values: list[float]) -> float:
    """Less one standard error, since the first few posts or accounts of a craze may be odd ones."""
    mean = statistics.fmean(values)
    return mean - math.sqrt(math.fsum((value - mean) ** 2 for value in values)) / len(values)


def _weight(own: list[float], of_texts: float | None, log_ratio: float) -> int:
    """Enough for nearly all the accounts and no more, so that one whose own posts are far cleaner is spared.

    The group's log ratio has allowed for the harmless words of its posts, so the weight may make up for what those
    take from each account. It is a whole number, since every account is judged again when it changes.
    """
    ratios = sorted(own) or [0]
    median = statistics.median(ratios)
    needed = max(_TYPICAL_MEMBER - median, _CLEANER_MEMBER - ratios[len(ratios) // 8])
    of_harmless_words = min(max(median, (of_texts or 0) - _SCORERS_DIFFER), 0)
    allowed = log_ratio + _BEYOND_GROUP - of_harmless_words
    return max(_LEAST_WEIGHT, round(min(needed, allowed, _MOST_WEIGHT)))
