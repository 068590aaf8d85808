"""Signs in where a group's posts lead."""

import re

from thresher.classifiers.campaign_signs.shares import sign_of
from thresher.state.groups import GroupMember, Sign
from thresher.text.post_links import linked_host, site_of

_MANY_SITES = 3

# Log ratios.
_ROTATING_SITES = 1.5
_THROWAWAY_SITES = 1.0
_PRIVATE_CHATS = 2.5

_THROWAWAY_NAME = re.compile(r"(?!xn--)[^.]*[-\d]")  # but for names in other scripts
_PRIVATE_CHAT = re.compile(
    r"\b(?:wa\.me/|(?:chat|api)\.whatsapp\.com/|lin\.ee/|open\.kakao\.com/|t\.me/(?:\+|joinchat))"
    r"|whatsapp\D{0,12}\d[\d -]{5}"
)


def rotating_sites(members: list[GroupMember]) -> Sign:
    sites = {site_of(linked_host(member.link)) for member in members if member.link} - {""}
    return Sign(_ROTATING_SITES, "its links lead to several sites") if len(sites) >= _MANY_SITES else Sign(0)


def throwaway_sites(members: list[GroupMember]) -> Sign:
    """Short, plain names are taken, so a domain that is bought for a week more often has a hyphen or a digit."""
    sites = [site_of(linked_host(member.link)) for member in members if member.link]
    count = sum(bool(_THROWAWAY_NAME.match(site)) for site in sites)
    return sign_of(_THROWAWAY_SITES, count, len(members), "link to a site with a hyphen or a digit in its name")


def private_chats(members: list[GroupMember]) -> Sign:
    """Scams move their victims to where no moderator reads along."""
    count = sum(bool(_PRIVATE_CHAT.search(f"{member.link} {member.text}".lower())) for member in members)
    return sign_of(_PRIVATE_CHATS, count, len(members), "invite readers into a private chat")
