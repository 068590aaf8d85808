"""URL to canonical URL, host and registered domain, as a browser reads them (the WHATWG standard)."""

import ipaddress
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ada_url import URL, join_url

from thresher.errors import BadRecord

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_URL_LENGTH = 2048
_ORIGIN = re.compile(r"https?://(?:(?:[a-z0-9_-]++\.?)++|\[[0-9a-f:.]++\])(?::\d++)?/")


def canonical(url: str, base: str | None = None) -> str:
    """The one spelling of an http or https URL. Raises BadRecord for any other.

    >>> canonical("../b?x=1#top", "HTTP://Example.com:80/a/page")
    'http://example.com/b?x=1'
    """
    try:
        href: str = join_url(base or url, url).partition("#")[0]
    except ValueError:
        raise BadRecord(f"{url[:200]!r} is not a URL") from None
    if not href.startswith(("http://", "https://")):
        raise BadRecord(f"{url[:200]!r} is not an http or https URL")
    if "@" in href:
        parsed = URL(href)
        parsed.username = parsed.password = ""
        href = parsed.href
    if not _ORIGIN.match(href):  # the standard allows names, such as `a,b` or `*.a`, that no DNS does
        raise BadRecord(f"{url[:200]!r} names no host")
    if len(href) > MAX_URL_LENGTH:
        raise BadRecord(f"{url[:200]!r}… is longer than {MAX_URL_LENGTH} characters")
    return href


def host_of(url: str) -> str:
    """The host of a canonical URL, without its port: the id of a host's verdict.

    >>> host_of("https://example.com:8443/a")
    'example.com'
    """
    authority = url.split("/", 3)[2]
    return authority if authority[-1] == "]" else authority.rsplit(":", 1)[0].rstrip(".")


def www_twin(host: str) -> str:
    """A host's name with `www.` added or dropped."""
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def origin_of(url: str) -> str:
    """A canonical URL up to its path."""
    return url[: url.index("/", len("https://"))]


def home_of(url: str) -> str:
    """The home page of a canonical URL's origin."""
    return f"{origin_of(url)}/"


def is_home_page(url: str) -> bool:
    return url == home_of(url)


def hosts_beyond(url: str, links: Iterable[str]) -> list[str]:
    """The host of each of a page's canonical links that leaves its origin."""
    own = f"{origin_of(url)}/"
    return [host_of(link) for link in links if not link.startswith(own)]


def host_named(text: str) -> str:
    """The host that a person means by a URL or a bare name.

    >>> host_named(" Bücher.example/shop ")
    'xn--bcher-kva.example'
    """
    text = text.strip()
    if is_handle(text):
        raise BadRecord(f"{text[:200]!r} is a handle or a mail address, and no host")
    return host_of(canonical(with_scheme(text)))


def with_scheme(address: str) -> str:
    """As a browser, or curl, takes an address that has none."""
    return address if "://" in address else f"http://{address}"


def is_handle(text: str) -> bool:
    """Whether a name is a user's handle, or a mail address, and so no host or URL.

    >>> is_handle("@ann"), is_handle("ann@social.example"), is_handle("social.example/@ann")
    (True, True, False)
    """
    return "://" not in text and "@" in text.partition("/")[0]


@lru_cache(1 << 16)
def domain_of(host: str) -> str:
    """The registered domain, by the public suffix list with its private section. An address is its own domain.

    >>> domain_of("news.bbc.co.uk"), domain_of("a.b.github.io"), domain_of("127.0.0.1")
    ('bbc.co.uk', 'b.github.io', '127.0.0.1')
    """
    return host if is_address(host) else _suffixes(punycode="xn--" in host).privatesuffix(host) or host


def is_top_level_domain(label: str) -> bool:
    """Of an ASCII label.

    >>> is_top_level_domain("de"), is_top_level_domain("js")
    (True, False)
    """
    return _suffixes(punycode=False).publicsuffix(label, accept_unknown=False) is not None


def is_address(host: str) -> bool:
    if host[-1:] not in "0123456789]":
        return False
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


@cache
def _suffixes(*, punycode: bool) -> "PublicSuffixList":
    """Spelling the list in Punycode takes most of the time to load it."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=punycode)


def names_over(host: str) -> list[str]:
    """A host and each name that covers it.

    >>> names_over("a.example.com")
    ['a.example.com', 'example.com', 'com']
    """
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]
