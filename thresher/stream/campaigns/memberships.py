"""What an account's groups say of it: the weight of the worst, the posts that are harmless, and a person's label."""

from thresher.classifiers.campaigns import BROAD, is_stranger, least_ratio_of_copies, may_have_strangers
from thresher.records.campaigns import Likeness
from thresher.records.control import ManualLabel
from thresher.records.posts import SHORT_TIMELINE, Membership
from thresher.state.groups import Bystanders, GroupedAccount, GroupMember, PostGroup, Table

WHAT_THEY_DO: dict[Likeness, str] = {
    "text": "post nearly the same text",
    "link": "post the same link",
    "site": "link to the same site",
    "shape": "post in the same shape",
}
_MOST_NAMED = 10  # campaigns in a verdict


def bearing(group: PostGroup) -> tuple[float, float, bool, bool, Bystanders | None]:
    """All that a group's judgement says of its accounts."""
    return _weight(group), _least_ratio(group), _has_harmless_text(group), may_have_strangers(group), group.bystanders


def membership_of(
    user: str, account: GroupedAccount, all_groups: Table[PostGroup], apart: set[str], unlabelled: set[str]
) -> Membership:
    """`apart` has the groups in which the account is a bystander, and `unlabelled` those whose label it escapes."""
    membership = Membership(user, watched=bool(account.groups))
    joined = [id for id in account.groups if id not in apart and all_groups[id].campaign]
    involved = [id for id in joined if not is_stranger(all_groups[id], account.groups[id])]
    under_label = [id for id in involved if id not in unlabelled]
    harmless = [account.groups[id] for id in under_label if _is_harmless(all_groups[id], account.groups[id])]
    harmless += [account.groups[id] for id in apart if _is_harmless_bystander(all_groups[id], account.groups[id])]
    membership.harmless_posts = _count_posts(harmless)
    joined.sort(key=lambda id: _precedence(all_groups[id]))
    membership.campaigns = list(dict.fromkeys(all_groups[id].campaign for id in joined))[:_MOST_NAMED]
    if not involved:
        return membership
    weightiest = min((all_groups[id] for id in involved), key=_precedence)
    membership.weight = _weight(weightiest)
    if membership.weight:
        what = WHAT_THEY_DO[weightiest.likeness]
        membership.reason = f"one of the accounts of spam campaign {weightiest.campaign}, which {what}"
        copied = [id for id in joined if _least_ratio(all_groups[id]) and not account.groups[id].is_withdrawn]
        membership.copied_posts = _count_posts([account.groups[id] for id in copied])
        membership.least_ratio = max((_least_ratio(all_groups[id]) for id in copied), default=0)
    membership.manual = _label([all_groups[id] for id in under_label], has_weight=membership.weight > 0)
    return membership


def _precedence(group: PostGroup) -> tuple[float, bool, int, Likeness]:
    return -_weight(group), group.likeness in BROAD, group.born, group.likeness


def _count_posts(members: list[GroupMember]) -> int:
    return min(len({post for member in members for post in member.posts}), SHORT_TIMELINE)


def _label(groups: list[PostGroup], *, has_weight: bool) -> ManualLabel | None:
    """Clearing one campaign does not clear an account that is in a spam campaign too."""
    labels = [(*group.campaign_label, group.campaign) for group in groups if group.campaign_label]
    if not labels:
        return None
    _, label, campaign = max(labels, key=lambda each: (each[1].label == "spam", each[0], each[2]))
    if label.label == "normal" and has_weight:
        return None
    return ManualLabel(campaign, label.label, label.note, campaign=True)


def _is_cleared(group: PostGroup) -> bool:
    return group.campaign_label is not None and group.campaign_label[1].label == "normal"


def _weight(group: PostGroup) -> float:
    return group.judgement.weight if group.judgement and not _is_cleared(group) else 0


def _least_ratio(group: PostGroup) -> float:
    """Only of a text, since people post a spam link or hashtag to warn of it."""
    is_spam_text = group.likeness == "text" and _weight(group)
    return least_ratio_of_copies(group.judgement) if group.judgement and is_spam_text else 0


def _has_harmless_text(group: PostGroup) -> bool:
    """A link is not enough, since spam can carry a popular one."""
    return group.likeness == "text" and group.judgement is not None and group.judgement.label == "normal"


def _is_harmless(group: PostGroup, member: GroupMember) -> bool:
    """A post that has been edited may say anything by now."""
    return _is_cleared(group) or (_has_harmless_text(group) and not member.is_withdrawn)


def _is_harmless_bystander(group: PostGroup, member: GroupMember) -> bool:
    is_normal = group.bystanders is not None and group.bystanders.is_normal
    return group.likeness == "text" and is_normal and not member.is_withdrawn
