"""The account that the address of a profile, or of one of its posts, belongs to."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from thresher.errors import BadRecord
from thresher.text.urls import canonical, host_of, is_handle, with_scheme

_X_HOST = re.compile(r"(?:www\.|mobile\.|m\.)?(?:x|twitter|fxtwitter|vxtwitter|fixupx)\.com")
_X_ID = re.compile(r"/i/user/(\d+)")
_X_OWN_PAGES = "i|intent|search|hashtag|explore|home|share|settings|messages|notifications|compose"
_X_NAME = re.compile(rf"/(?!(?:{_X_OWN_PAGES})\b)@?(\w+)(?=/|$)")
_X_POST = re.compile(r"/(\w+)(?=/status/\d{15})")  # as its mirrors write it too
_BLUESKY_HOST = re.compile(r"(?:www\.)?bsky\.app")
_BLUESKY_NAME = re.compile(r"/profile/@?([\w.:-]+)")
_AT_URI = re.compile(r"at://([\w.:-]+)")
_FEDERATED = re.compile(r"/(?:@|(?:users?|u|profile|accounts)/@?)(?P<name>[\w.-]+)(?:@(?P<home>[\w.-]+))?")
_IN_CLIENT = re.compile(r"(?:/deck|/web|/(?P<server>[\w-]+\.[\w.-]+))/@(?P<name>[\w.-]+)(?:@(?P<home>[\w.-]+))?")
_NUMBERED = re.compile(r"(?:/deck|/web|/ap|/api/v1)/(?:accounts|statuses|users)/")
_OPAQUE_POST = re.compile(r"/(?:notice|notes|objects)/(?=[^\W_]*\d)[^\W_]{8}[\w-]*")  # Pleroma's and Misskey's
_FEED = re.compile(r"\.(?:rss|atom|json)$")


class ProfileAddress(NamedTuple):
    account: str = ""  # its handle or id; empty if the address does not tell
    folder: str = ""  # the section of the host that is the account's own, if it has one
    is_id: bool = False


def profile_at(address: str) -> ProfileAddress | None:
    """None for any other address. With a slash at its end, `/@name/` is a folder of a site.

    >>> profile_at("https://social.example/@ann/12")
    ProfileAddress(account='ann@social.example', folder='/@ann/', is_id=False)
    >>> profile_at("https://x.com/ann/status/12?s=20").account, profile_at("x.com/i/user/7").account
    ('ann', '7')
    >>> profile_at("https://social.example/@ann/"), profile_at("https://x.com/")
    (None, None)
    """
    if found := _AT_URI.match(address):
        return ProfileAddress(found[1], is_id=found[1].startswith("did:"))
    if is_handle(address):
        return None
    try:
        url = canonical(with_scheme(address).replace("/#!/", "/", 1))
    except BadRecord:
        return None
    host = host_of(url)
    parts = urlsplit(url)
    path = unquote(parts.path)
    if _X_HOST.fullmatch(host):
        return _on_x(path, parse_qs(parts.query))
    if _BLUESKY_HOST.fullmatch(host):
        return _on_bluesky(path)
    return None if address.endswith(("/", "/*")) else _on_any_server(host, path)


def _on_x(path: str, query: dict[str, list[str]]) -> ProfileAddress | None:
    if found := _X_ID.match(path):
        return ProfileAddress(found[1], is_id=True)
    if found := _X_NAME.match(path):
        return ProfileAddress(found[1], f"{found[0]}/")
    if "user_id" in query:
        return ProfileAddress(query["user_id"][0], is_id=True)
    if "screen_name" in query:
        return ProfileAddress(query["screen_name"][0])
    return None if path == "/" else ProfileAddress()


def _on_bluesky(path: str) -> ProfileAddress | None:
    if found := _BLUESKY_NAME.match(path):
        return ProfileAddress(found[1], f"{found[0]}/", is_id=found[1].startswith("did:"))
    return None if path == "/" else ProfileAddress()


def _on_any_server(host: str, path: str) -> ProfileAddress | None:
    path = _FEED.sub("", path)
    if found := _FEDERATED.match(path):
        account = f"{found['name']}@{found['home'] or host}".lower()
        return ProfileAddress(account, f"{found[0]}/", is_id=bool(found["home"]))
    if found := _IN_CLIENT.match(path):
        account = f"{found['name']}@{found['home'] or found['server'] or host}".lower()
        return ProfileAddress(account, is_id=bool(found["home"]))
    if found := _X_POST.match(path):
        return ProfileAddress(folder=f"{found[0]}/")
    return ProfileAddress() if _NUMBERED.match(path) or _OPAQUE_POST.fullmatch(path) else None
