"""The account that the address of a profile, or of one of its posts, belongs to."""

import re

_FEDERATED = re.compile(r"(?:https?://)?([^/@\s]+\.[^/@\s]+)/@([\w.-]+)(@[\w.-]+)?(?:/\d+)?")
_CENTRAL = re.compile(
    r"(?:https?://)?(?:(?:www\.|mobile\.)?(?:x|twitter)\.com|bsky\.app/profile)/([\w.:-]+)(?:/(?:status|post)/\w+)?/?"
)


def account_at(address: str) -> str:
    """Its handle or id, or "" for any other address. With a slash at its end, `/@name/` is a folder of a site.

    >>> account_at("https://social.example/@ann/12"), account_at("social.example/@bo@far.example")
    ('ann@social.example', 'bo@far.example')
    >>> account_at("https://x.com/ann/status/12?s=20"), account_at("https://bsky.app/profile/ann.example")
    ('ann', 'ann.example')
    >>> account_at("https://social.example/@ann/"), account_at("https://x.com/")
    ('', '')
    """
    address = address.partition("?")[0]
    if found := _FEDERATED.fullmatch(address):
        server, name, home = found.groups()
        return name + (home or f"@{server}")
    found = _CENTRAL.fullmatch(address)
    return found[1] if found else ""
