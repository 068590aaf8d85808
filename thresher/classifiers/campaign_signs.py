"""Signs of spam that show in a group of accounts, and not in one post.

There is no labelled set of campaigns to fit their weights to, so those are round numbers.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from thresher.state.groups import GroupedAccount, GroupMember, Sign
from thresher.state.recent_posts import LEAST_ACCOUNTS
from thresher.text.durations import DAY
from thresher.text.likeness import HAS_LINK, HAS_MENTION, IS_PROSE
from thresher.text.post_links import linked_host, site_of

_NEW_SECONDS = 30 * DAY
_MANY_SITES = 3
_MANY_HASHTAGS = 4
_MANY_ENDINGS = 2
_FEW_POSTS = 3  # of an account in one group

# Log ratios. A sign counts in full when all accounts show it, and not at all up to a usual share of them.
_USUAL_SHARE = 0.3
_NEW_ACCOUNTS = 3.0
_UNASKED_MENTIONS = 3.0
_DISGUISE = 4.0
_ROTATING_SITES = 1.5
_THROWAWAY_SITES = 1.0
_PRIVATE_CHATS = 2.5
_STRAY_HASHTAGS = 3.0
_RANDOM_ENDINGS = 5.0
_COPIED_PROSE = 6.0
_SPAM_LINKS = 9.0

_NAME = r"@[\w.@-]*\w"
_MENTION = re.compile(rf"(?<![\w/]){_NAME}")
_OPENING_MENTION = re.compile(rf"\W?({_NAME})")
_CLOSING_MENTION = re.compile(rf"(?<!via)(?<!by) ({_NAME})\s*$")
_FOREIGN = "[\u0370-\u0481]"  # Greek and Cyrillic
_INVISIBLE = "[\u200b-\u200d\u2060\ufeff]"
_SUSPECT = re.compile(f"{_FOREIGN}|{_INVISIBLE}")  # much faster to rule out than what follows
_DISGUISED = re.compile(f"[a-z]{_FOREIGN}|{_FOREIGN}[a-z]{{2}}|[a-z]{_INVISIBLE}[a-z]")
_HASHTAG = re.compile(r"#(?<![\w/&]#)(\w+)")
_NUMBER = re.compile(r"(?:^|[\s#(])\d")
_SHORT_WORD = re.compile(r"[a-z\d]{3,12}")
_UNPRONOUNCEABLE = re.compile(r"^[^aeiou\d]+$|[a-z]\d+[a-z]+\d|\d[a-z]+\d+[a-z]")
_THROWAWAY_NAME = re.compile(r"(?!xn--)[^.]*[-\d]")  # but for names in other scripts
_PRIVATE_CHAT = re.compile(
    r"\b(?:wa\.me/|(?:chat|api)\.whatsapp\.com/|lin\.ee/|open\.kakao\.com/|t\.me/(?:\+|joinchat))"
    r"|whatsapp\D{0,12}\d[\d -]{5}"
)


class Sampled(NamedTuple):
    account: GroupedAccount
    member: GroupMember


def new_accounts(members: list[GroupMember], share: float = 1) -> Sign:
    """Of those whose age is known, if they are enough to go by. It counts by `share` of its weight."""
    ages = [member.age for member in members if member.age]
    new = sum(age < _NEW_SECONDS for age in ages) if len(ages) >= LEAST_ACCOUNTS else 0
    return _sign(share * _NEW_ACCOUNTS, new, len(ages), "were under 30 days old")


def unasked_mentions(members: list[GroupMember]) -> Sign:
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


def disguise(members: list[GroupMember]) -> Sign:
    suspects = [member.text for member in members if not member.text.isascii() and _SUSPECT.search(member.text)]
    count = sum(bool(_DISGUISED.search(text)) for text in suspects)
    return _sign(_DISGUISE, count, len(members), "put look-alike or invisible characters into words")


def rotating_sites(members: list[GroupMember]) -> Sign:
    sites = {site_of(linked_host(member.link)) for member in members if member.link} - {""}
    return Sign(_ROTATING_SITES, "its links lead to several sites") if len(sites) >= _MANY_SITES else Sign(0)


def throwaway_sites(members: list[GroupMember]) -> Sign:
    """Short, plain names are taken, so a domain that is bought for a week more often has a hyphen or a digit."""
    sites = [site_of(linked_host(member.link)) for member in members if member.link]
    count = sum(bool(_THROWAWAY_NAME.match(site)) for site in sites)
    return _sign(_THROWAWAY_SITES, count, len(members), "link to a site with a hyphen or a digit in its name")


def private_chats(members: list[GroupMember]) -> Sign:
    """Scams move their victims to where no moderator reads along."""
    count = sum(bool(_PRIVATE_CHAT.search(f"{member.link} {member.text}".lower())) for member in members)
    return _sign(_PRIVATE_CHATS, count, len(members), "invite readers into a private chat")


def stray_hashtags(members: list[GroupMember]) -> Sign:
    """A craze has its own hashtag. Spam takes one text and a link to whichever are trending."""
    tagged = [member for member in members if member.flags & HAS_LINK and "#" in member.text]
    hashtags = [_hashtags_beside(member.text.lower()) for member in tagged if not _may_be_feed(member)]
    uses = Counter(hashtag for own in hashtags for hashtag in own)
    strays = {hashtag for hashtag, count in uses.items() if count <= len(members) / 2}
    count = sum(not strays.isdisjoint(own) for own in hashtags) if len(strays) >= _MANY_HASHTAGS else 0
    return _sign(_STRAY_HASHTAGS, count, len(members), "post it with a link under changing hashtags")


def _may_be_feed(member: GroupMember) -> bool:
    """A feed of jobs or earthquakes tags each item anew. It posts often, or fills in numbers."""
    return len(member.posts) > _FEW_POSTS or bool(_NUMBER.search(member.text))


def _hashtags_beside(text: str) -> set[str]:
    """Those that the rest of the text does not spell, as a feed's tag for a town or a band does."""
    letters = _HASHTAG.sub("", text).replace(" ", "")
    return {hashtag for hashtag in _HASHTAG.findall(text) if hashtag not in letters}


def random_endings(members: list[GroupMember]) -> Sign:
    """Spam adds a few random letters to each copy, to get past filters for duplicates.

    Some such strings look like words, so all count that are as long as the plainly random ones.
    """
    last_words = [(member.text.rpartition(" ")[2], member) for member in members if member.flags & HAS_LINK]
    endings = [word for word, member in last_words if _SHORT_WORD.fullmatch(word) and not _may_be_feed(member)]
    lengths = Counter(map(len, filter(_UNPRONOUNCEABLE.search, set(endings))))
    count = sum(lengths[len(ending)] >= _MANY_ENDINGS for ending in endings)
    return _sign(_RANDOM_ENDINGS, count, len(members), "end it with random letters")


def copied_prose(sample: Sequence[Sampled]) -> Sign:
    """Bought accounts fill their timelines from one stock of other people's words.

    What people share has a link or a hashtag, and what weather bots and other feeds fill in has numbers.
    """
    others = [sum(map(_is_prose, account.groups.values())) - 1 for account, member in sample if _is_prose(member)]
    excess = _excess(sum(min(count, 2) for count in others) / 2, len(sample))  # one may be chance, and counts half
    reason = f"{sum(map(bool, others))} of {len(sample)} sampled accounts post the texts of other campaigns too"
    return Sign(_COPIED_PROSE * excess, reason) if excess else Sign(0)


def _is_prose(member: GroupMember) -> bool:
    return member.flags & (IS_PROSE | HAS_LINK) == IS_PROSE


def spam_links(sample: Sequence[Sampled]) -> Sign:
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
