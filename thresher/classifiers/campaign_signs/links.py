"""Signs in where a group's posts lead."""

import re
from collections import Counter

from thresher.classifiers.campaign_signs.shares import count_if_common, may_be_common, sign_of
from thresher.state.groups import GroupMember, Sign
from thresher.state.recent_posts import LEAST_ACCOUNTS
from thresher.text.post_links import linked_host, site_of
from thresher.text.text_links import bare_links, full_links

_MANY_SITES = 3
_STEM_LENGTH = 4  # characters
_NEARLY_ALL = 0.8
_FIRST_PERSON_SHARE = 0.4  # of the posts
_USUAL_GENERATED_SHARE = 0.5  # many broadcasters have a digit or no vowel in their names

# Log ratios.
_ROTATING_SITES = 1.5
_THROWAWAY_SITES = 1.0
_GENERATED_SITES = 5.0
_PRIVATE_CHATS = 2.5
_WALLETS = 2.5
_PERSONAL_PAGES = -1.5

_CHANNEL = r"[a-z]*(?!(\d)\1)\d\d?[a-z]*\."  # such as abc7 or france24, but no casino's 88
_THROWAWAY_NAME = re.compile(rf"(?!xn--|{_CHANNEL})[^.]*[-\d]")  # but for names in other scripts
_GENERATED_NAME = re.compile(r"(?!xn--)[^.]*(?:\d|[b-df-hj-np-tv-xz]{5})")
_QUERY_OR_FRAGMENT = re.compile("[?#]")
_DATE_OR_AMOUNT = r"\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}|\d{1,3}(?: \d{3})* 000\b"
_PHONE_NUMBER = rf"\+(?:\d[ ()-]*){{6}}|(?!{_DATE_OR_AMOUNT})(?:\d[ ()-]*){{8}}"
_PRIVATE_CHAT = re.compile(
    r"\b(?:wa\.me/|(?:chat|api)\.whatsapp\.com/|lin\.ee/|open\.kakao\.com/|t\.me/(?:\+|joinchat))"
    rf"|whatsapp\D{{0,12}}(?:{_PHONE_NUMBER})"
)
_BASE_58 = r"(?![\da-fA-F]+\b)(?=[a-zA-Z]*\d)[1-9A-HJ-NP-Za-km-z]{32,44}"  # but no hash in hexadecimal, and no word
_WALLET = re.compile(rf"(?<![^\s:])(?:0x[\da-fA-F]{{40}}|bc1[a-z\d]{{25,60}}|{_BASE_58})\b")
_FIRST_PERSON = re.compile(
    r"(?<![\w/.#@-])(?:I|(?i:me|my|mine|we|our|ours|mi|mis|nuestr[oa]s?|meu|minha|noss[oa]|je|mon|mes|notre|mio|mia"
    r"|ich|meine?[mnr]?|wir|unsere?[mnr]?|ik|mijn|onze|я|мой|моя|моё|наша?))(?![\w/-])"
)

Sites = Counter[str]


def sites_of(members: list[GroupMember]) -> Sites:
    """How many of them link to each."""
    sites = (site_of(member.link, linked_host(member.link)) for member in members if member.link)
    return Counter(filter(None, sites))


def rotating_sites(sites: Sites) -> Sign:
    is_rotating = len(sites) >= _MANY_SITES
    return Sign(_ROTATING_SITES, "its links lead to several sites") if is_rotating else Sign(0)


def throwaway_sites(sites: Sites, sampled: int) -> Sign:
    """Short, plain names are taken, so a domain that is bought for a week more often has a hyphen or a digit."""
    count = sum(uses for site, uses in sites.items() if _THROWAWAY_NAME.match(site))
    return sign_of(_THROWAWAY_SITES, count, sampled, "link to a site with a hyphen or a digit in its name")


def generated_sites(sites: Sites, sampled: int) -> Sign:
    """Domains that are registered in bulk are numbered or random, and each is used once to stay off blocklists."""
    count = sum(map(_is_generated, sites))
    what = "each link to another site with a numbered or random name"
    return sign_of(_GENERATED_SITES, count, sampled, what, usual=_USUAL_GENERATED_SHARE)


def has_generated_site(member: GroupMember) -> bool:
    return any(map(_is_generated, sites_of([member])))


def are_own_sites(sites: Sites, members: list[GroupMember]) -> bool:
    """People who show their work each link to another site, and say that it is theirs.

    A hosting service may have generated the names, but then they have no stem in common.
    """
    if len(sites) < max(_NEARLY_ALL * len(members), _MANY_SITES) or not _are_in_first_person(members):
        return False
    return not (generated_sites(sites, len(members)).log_ratio and _have_one_stem(sites))


def personal_pages(sites: Sites, members: list[GroupMember]) -> Sign:
    """A share button speaks for its user, and gives each a page of their own on one site with a plain name."""
    if len(sites) != 1 or any(map(_THROWAWAY_NAME.match, sites)):
        return Sign(0)
    pages = {_QUERY_OR_FRAGMENT.split(member.link)[0] for member in members if member.link}
    if len(pages) < max(_NEARLY_ALL * len(members), LEAST_ACCOUNTS) or not _are_in_first_person(members):
        return Sign(0)
    return Sign(_PERSONAL_PAGES, "its accounts each share a page of their own on one site")


def have_one_link(members: list[GroupMember]) -> bool:
    """Spam may put a popular link before its own."""
    if not (members and members[0].link):
        return False
    return not may_be_common(lambda member: len(full_links(member.text) + bare_links(member.text)) > 1, members)


def private_chats(members: list[GroupMember]) -> Sign:
    """Scams move their victims to where no moderator reads along."""
    count = count_if_common(lambda member: _PRIVATE_CHAT.search(f"{member.link} {member.text}".lower()), members)
    return sign_of(_PRIVATE_CHATS, count, len(members), "invite readers into a private chat")


def wallets(members: list[GroupMember]) -> Sign:
    count = count_if_common(lambda member: _WALLET.search(member.text), members)
    return sign_of(_WALLETS, count, len(members), "give the address of a cryptocurrency wallet or token")


def _is_generated(site: str) -> bool:
    return bool(_GENERATED_NAME.match(site))


def _are_in_first_person(members: list[GroupMember]) -> bool:
    count = count_if_common(lambda member: _FIRST_PERSON.search(member.text), members)
    return count >= _FIRST_PERSON_SHARE * len(members)


def _have_one_stem(sites: Sites) -> bool:
    """Whether nearly all the names begin alike, or end alike."""
    names = [site.partition(".")[0] for site in sites]
    beginnings = Counter(name[:_STEM_LENGTH] for name in names)
    endings = Counter(name[-_STEM_LENGTH:] for name in names)
    return max(*beginnings.values(), *endings.values()) >= _NEARLY_ALL * len(names)
