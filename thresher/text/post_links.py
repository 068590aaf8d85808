"""Where a post leads."""

import re
from contextlib import suppress
from functools import lru_cache

from thresher.errors import BadRecord
from thresher.records.public import Post
from thresher.text.redirectors import target_of
from thresher.text.text_links import bare_links, full_links
from thresher.text.urls import domain_of, host_named

# Where a link through one of these leads is unknown.
SHORTENERS = frozenset(
    """
    t.co bit.ly goo.gl ow.ly buff.ly dlvr.it ift.tt tinyurl.com fb.me t.cn lnkd.in trib.al is.gd j.mp tr.im su.pr cli.gs
    ping.fm ff.im tiny.cc cutt.ly rb.gy rebrand.ly shorturl.at t.ly wp.me amzn.to
    snipr.com snipurl.com alturl.com short.to
    """.split()
)
# Everyone links to these, so two links to one have nothing in common unless they are the same.
_PLATFORMS = frozenset(
    """
    twitter.com x.com bsky.app facebook.com instagram.com instagr.am threads.net youtube.com youtu.be tiktok.com
    twitch.tv reddit.com linkedin.com tumblr.com tmblr.co pinterest.com flickr.com twitpic.com yfrog.com imgur.com
    tenor.com giphy.com 4sq.com foursquare.com spotify.com apple.com google.com wikipedia.org github.com amazon.com
    digg.com t.me discord.gg linktr.ee medium.com ko-fi.com paypal.me gofundme.com patreon.com
    """.split()
)

_PARTS = re.compile(r"(?:\w+://)?([^/?#]*)([^#]*)")  # the authority, and the path with its query
_PROFILE = re.compile(r"\w+://[^/?#]+/@")
_TRACKING = re.compile(r"[?&](?:utm_\w+|fbclid|gclid|igshid|si|ref_src)=[^&]*")


def links_of(post: Post, bare: list[str] | None = None) -> list[str]:
    """Its expanded links and link cards, and then the links in its text. A known redirector gives way to its target.

    `bare` has the `bare_links` of its text, if the caller knows them.
    """
    bare = bare_links(post.text) if bare is None else bare
    return list(map(target_of, [*(post.links or ()), *full_links(post.text), *bare]))


def linked_host(link: str) -> str:
    """The host of a link, without `www.`; empty if it names none.

    >>> linked_host("HTTP://www.Example.com:80/a"), linked_host("http://bank.test@evil.test/"), linked_host("http://")
    ('example.com', 'evil.test', '')
    """
    return _host_at(_PARTS.match(link)[1])  # type: ignore[index]


@lru_cache(1 << 14)
def _host_at(authority: str) -> str:
    with suppress(BadRecord):
        return host_named(f"http://{authority}/").removeprefix("www.")
    return ""


def site_of(link: str, host: str) -> str:
    """The registered domain of its host. It is empty for a shortener or a platform, as any server with profiles is.

    >>> links = "https://shop.example.com/1", "https://m.youtube.com/1", "https://social.example/@ann/1"
    >>> [site_of(link, linked_host(link)) for link in links]
    ['example.com', '', '']
    """
    return "" if "/@" in link and _PROFILE.match(link) else _site_at(host)


@lru_cache(1 << 14)
def _site_at(host: str) -> str:
    domain = domain_of(host) if host else ""
    return "" if domain in SHORTENERS or domain in _PLATFORMS else domain


def plain_link(link: str) -> str:
    """One spelling for the links to a page: no scheme, fragment or tracking parameters.

    >>> plain_link("https://www.Example.com/Win/?utm_source=x#top")
    'example.com/Win'
    """
    authority, rest = _PARTS.match(link).groups()  # type: ignore[union-attr]
    return _host_at(authority) + (_TRACKING.sub("", rest) if "=" in rest else rest).rstrip("/")
