"""The id that a person means by a profile's URL, or by a fediverse address with any letter case or a leading `@`."""

import re
from collections.abc import Container

from thresher.text.profiles import profile_at
from thresher.view import View
from thresher.view.verdicts import find, verdict_of

_ACCOUNT_ADDRESS = re.compile(r"@?[\w.-]+@(?:[\w-]+\.)+[\w-]+")


def is_account_address(name: str) -> bool:
    return bool(_ACCOUNT_ADDRESS.fullmatch(name))


def as_user_id(name: str) -> str:
    """An address as ingest spells it. Any other name stays as it is.

    >>> as_user_id("@Ann@Social.example"), as_user_id("@Ann")
    ('ann@social.example', '@Ann')
    """
    return name.removeprefix("@").lower() if is_account_address(name) else name


def is_address_id(name: str) -> bool:
    """Whether a name is an address as ingest spells it, and not as people write a handle.

    >>> is_address_id("ann@social.example"), is_address_id("@ann@social.example"), is_address_id("ann@social")
    (True, False, False)
    """
    return is_account_address(name) and name == as_user_id(name)


def user_id_among(ids: Container[str], name: str) -> str:
    """An id that is spelt just so comes first."""
    return name if name in ids else as_user_id(name)


def is_unknown_bluesky_handle(view: View, name: str) -> bool:
    """Of a name that has no verdict. Where users go by their DIDs, nobody will ever have it for an id."""
    query = "SELECT 1 FROM verdicts WHERE kind = 'user' AND id GLOB 'did:*' LIMIT 1"
    return name.lower().endswith(".bsky.social") and "/" not in name and bool(view.db.execute(query).get)


def user_id_at(view: View, url: str) -> str | None:
    """Of a profile or a post. An id needs no verdict to tell whose it is, as a handle does."""
    profile = profile_at(url)
    if not (profile and profile.account):
        return None
    if verdict_of(view, "user", url):  # some files name their users by address
        return url
    verdict = find(view, profile.account, "user")
    if verdict and (is_account_address(profile.account) or not is_account_address(verdict.id)):
        return verdict.id  # but a name on X is not the same name on a Mastodon server
    return profile.account if profile.is_id else None


def user_id_in(view: View, name: str) -> str:
    """For an argument that takes only users. One who is named by id need not have a verdict."""
    if id := user_id_at(view, name):
        return id
    verdict = find(view, name, "user") if is_account_address(name) or name.startswith("@") else None
    return verdict.id if verdict else as_user_id(name)
