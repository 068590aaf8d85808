"""A sign counts in full when all sampled accounts show it, and not at all up to a usual share of them."""

from collections.abc import Callable
from typing import NamedTuple

from thresher.state.groups import GroupedAccount, GroupMember, Sign
from thresher.state.recent_posts import LEAST_ACCOUNTS

_USUAL_SHARE = 0.3
_PROBED = 6  # members


class Sampled(NamedTuple):
    account: GroupedAccount
    member: GroupMember


def may_be_common(shows: Callable[[GroupMember], object], members: list[GroupMember]) -> bool:
    """Most groups show no sign, and a few members tell that: what 60% show is missed in one group of 250."""
    return any(map(shows, members[:_PROBED]))


def count_if_common(shows: Callable[[GroupMember], object], members: list[GroupMember]) -> int:
    return sum(map(bool, map(shows, members))) if may_be_common(shows, members) else 0


def sign_of(weight: float, count: int, sampled: int, what: str, usual: float = _USUAL_SHARE) -> Sign:
    excess = excess_of(count, sampled, usual)
    return Sign(weight * excess, f"{count} of {sampled} sampled accounts {what}") if excess else Sign(0)


def excess_of(count: float, sampled: int, usual: float = _USUAL_SHARE) -> float:
    """0 up to the usual share, and near 1 for all. One more account is counted, so that a few prove less."""
    return max(count / (max(sampled, LEAST_ACCOUNTS) + 1) - usual, 0) / (1 - usual)
