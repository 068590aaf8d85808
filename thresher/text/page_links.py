"""The hrefs of a page into the URLs that a crawler can follow."""

import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, compress, filterfalse, islice
from operator import not_
from urllib.parse import quote

from thresher.errors import BadRecord
from thresher.text.plain_links import plain_links
from thresher.text.urls import canonical

MAX_LINKS = 5_000
_MAX_CHARACTERS = 500_000  # of all the links of a page together
_AT_ONCE = 500  # hrefs, each of which may grow to the longest URL

_NOT_WEB = ("javascript:", "mailto:", "tel:")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_UNVOUCHED = re.compile(r"\b(?:nofollow|sponsored|ugc)\b", re.IGNORECASE)


def resolve(hrefs: Iterable[str], base: str) -> list[str]:
    """The distinct canonical URLs, in order.

    >>> resolve(["/a.html", "../a.html#x", "mailto:me", "//B.test"], "http://a.test/x/")
    ['http://a.test/a.html', 'http://b.test/']
    """
    links: dict[str, None] = {}
    room = _MAX_CHARACTERS
    distinct = iter(dict.fromkeys(hrefs))
    while room >= 0 and len(links) < MAX_LINKS and (some := list(islice(distinct, _AT_ONCE))):
        found, others = plain_links(some, base)
        for index in others:
            found[index] = _parsed(some[index], base)
        links |= dict.fromkeys(filter(None, found))
        room -= sum(map(len, found))
    fitting = len(links) if room >= 0 else bisect(list(accumulate(map(len, links))), _MAX_CHARACTERS)
    return list(links)[: min(fitting, MAX_LINKS)]


def _parsed(href: str, base: str) -> str:
    try:
        return "" if href.startswith(_NOT_WEB) else canonical(href, base)
    except BadRecord:
        return ""


def in_encoding(hrefs: list[str], encoding: str) -> list[str]:
    """With each query in the legacy encoding of its page, where the server expects it."""
    if encoding.startswith("utf"):
        return hrefs
    return [href if href.isascii() else _query_in(href, encoding) for href in hrefs]


def _query_in(href: str, encoding: str) -> str:
    start, mark, query = href.partition("?")
    with suppress(LookupError):  # a few of the web's encodings can only be read
        query = _NOT_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)
    return start + mark + query


def by_vouching(hrefs: Sequence[str], rels: Sequence[str], base: str) -> tuple[list[str], list[str]]:
    """From each link's href and rel: the URLs that some link vouches for, and the rest."""
    nofollow_rels = set(filter(_UNVOUCHED.search, set(rels)))
    if not nofollow_rels:
        return resolve(hrefs, base), []
    is_nofollow = list(map(nofollow_rels.__contains__, rels))
    vouched = resolve(compress(hrefs, map(not_, is_nofollow)), base)
    unvouched = filterfalse(set(vouched).__contains__, resolve(compress(hrefs, is_nofollow), base))
    return vouched, list(unvouched)[: MAX_LINKS - len(vouched)]
