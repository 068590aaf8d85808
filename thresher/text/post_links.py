"""Where a post leads."""

import re
from contextlib import suppress
from functools import lru_cache

from thresher.errors import BadRecord
from thresher.records.public import Post
from thresher.text.urls import host_named

_LINK = re.compile(r"https?://[^\s\u2000-\U0010ffff]*[\w/]", re.IGNORECASE | re.ASCII)
_AUTHORITY = re.compile(r"(?:\w+://)?([^/?#]*)")
_TRACKING = re.compile(r"[?&](?:utm_\w+|fbclid|gclid|igshid|si|ref_src)=[^&]*")


def links_of(post: Post) -> list[str]:
    """Its expanded links and link cards, and then the links in its text."""
    return [*(post.links or ()), *_LINK.findall(post.text)]


def linked_host(link: str) -> str:
    """The host of a link, without `www.`; empty if it names none.

    >>> linked_host("HTTP://www.Example.com:80/a"), linked_host("http://bank.test@evil.test/"), linked_host("http://")
    ('example.com', 'evil.test', '')
    """
    return _host_at(_AUTHORITY.match(link)[1])  # type: ignore[index]


@lru_cache(1 << 14)
def _host_at(authority: str) -> str:
    with suppress(BadRecord):
        return host_named(f"http://{authority}/").removeprefix("www.")
    return ""


def plain_link(link: str) -> str:
    """One spelling for the links to a page: no scheme, fragment or tracking parameters.

    >>> plain_link("https://www.Example.com/Win/?utm_source=x#top")
    'example.com/Win'
    """
    rest = link[_AUTHORITY.match(link).end() :].partition("#")[0]  # type: ignore[union-attr]
    return linked_host(link) + _TRACKING.sub("", rest).rstrip("/")
