"""A sign counts in full when all sampled accounts show it, and not at all up to a usual share of them."""

from typing import NamedTuple

from thresher.state.groups import GroupedAccount, GroupMember, Sign
from thresher.state.recent_posts import LEAST_ACCOUNTS

_USUAL_SHARE = 0.3


class Sampled(NamedTuple):
    account: GroupedAccount
    member: GroupMember


def sign_of(weight: float, count: int, sampled: int, what: str, usual: float = _USUAL_SHARE) -> Sign:
    excess = excess_of(count, sampled, usual)
    return Sign(weight * excess, f"{count} of {sampled} sampled accounts {what}") if excess else Sign(0)


def excess_of(count: float, sampled: int, usual: float = _USUAL_SHARE) -> float:
    """0 up to the usual share, and near 1 for all. One more account is counted, so that a few prove less."""
    return max(count / (max(sampled, LEAST_ACCOUNTS) + 1) - usual, 0) / (1 - usual)
