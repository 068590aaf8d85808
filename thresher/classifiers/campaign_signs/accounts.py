"""Signs in who a group's accounts are, and in what else they post."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from thresher.classifiers.campaign_signs.shares import Sampled, excess_of, sign_of
from thresher.state.groups import GroupedAccount, GroupMember, Sign
from thresher.state.recent_posts import LEAST_ACCOUNTS, NEW_SECONDS
from thresher.text.durations import DAY
from thresher.text.likeness import HAS_LINK, IS_PROSE, IS_WARNING

_OLD_SECONDS = 365 * DAY
_ENOUGH_PROSE = 2  # further groups; one may be chance, and counts half

# Log ratios.
_NEW_ACCOUNTS = 3.0
_OLD_ACCOUNTS = -1.0
_COPIED_PROSE = 6.0
_SPAM_LINKS = 9.0


def new_accounts(members: list[GroupMember], share: float = 1) -> Sign:
    """Of those whose age is known, if they are enough to go by. It counts by `share` of its weight."""
    ages = [member.age for member in members if member.age]
    new = sum(age < NEW_SECONDS for age in ages) if len(ages) >= LEAST_ACCOUNTS else 0
    return sign_of(share * _NEW_ACCOUNTS, new, len(ages), "were under 30 days old")


def old_accounts(members: list[GroupMember]) -> Sign:
    """It weighs little, since stolen accounts are old too."""
    ages = [member.age for member in members if member.age]
    old = sum(age > _OLD_SECONDS for age in ages) if len(ages) >= LEAST_ACCOUNTS else 0
    return sign_of(_OLD_ACCOUNTS, old, len(ages), "were over a year old")


def copied_prose(sample: Sequence[Sampled]) -> Sign:
    """Bought accounts fill their timelines from one stock of other people's words.

    What people share has a link or a hashtag, and what weather bots and other feeds fill in has numbers.
    """
    others = [_other_prose(account) for account, member in sample if _is_prose(member)]
    excess = excess_of(sum(others) / _ENOUGH_PROSE, len(sample))
    reason = f"{sum(map(bool, others))} of {len(sample)} sampled accounts post the texts of other campaigns too"
    return Sign(_COPIED_PROSE * excess, reason) if excess else Sign(0)


def _other_prose(account: GroupedAccount) -> int:
    """In how many further groups of prose it is, up to enough. It may be in thousands."""
    prose = filter(_is_prose, account.groups.values())
    return len(list(islice(prose, 1, 1 + _ENOUGH_PROSE)))


def _is_prose(member: GroupMember) -> bool:
    return member.flags & (IS_PROSE | HAS_LINK) == IS_PROSE


def spam_links(sample: Sequence[Sampled]) -> Sign:
    linking = (account for account, member in sample if not member.flags & IS_WARNING)
    hosts = Counter(account.spam_host for account in linking if account.spam_host)
    named = hosts.most_common(1)[0][0] if hosts else ""
    kind = "section" if "/" in named else "host"
    what = f"link to the spam {kind} {named}" if len(hosts) == 1 else f"link to spam {kind}s, such as {named}"
    return sign_of(_SPAM_LINKS, hosts.total(), len(sample), what)
