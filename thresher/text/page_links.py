"""The hrefs of a page into the URLs that a crawler can follow."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from thresher.errors import BadRecord
from thresher.text.urls import MAX_URL_LENGTH, canonical, origin_of

MAX_LINKS = 5_000
_MAX_CHARACTERS = 500_000  # of all the links of a page together
_MAX_CACHED = 2_000

_ROOTED = ("/", "http://", "https://")
_IN_FOLDER = re.compile(r"[\w.%][^:]*+\Z").match
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_UNVOUCHED = re.compile(r"\b(?:nofollow|sponsored|ugc)\b", re.IGNORECASE)
_PLAIN = r"(?:[\w~/?=&+,-]++|(?<!/)\.|%(?!2[eE]))*+"  # the URL standard would change none of it
_PLAIN_HOST = r"https?://(?:(?!xn--)[a-z0-9-]++\.)++[a-z]++"
_FORMS = (rf"(/(?!/){_PLAIN})", rf"({_PLAIN_HOST}/{_PLAIN})", rf"(?:\./)?(\w{_PLAIN})", rf"\.\./(\w{_PLAIN})")
_PLAIN_LINK = re.compile(rf"(?:{'|'.join(_FORMS)})(?:#|\Z)", re.ASCII)


def resolve(hrefs: Iterable[str], base: str) -> list[str]:
    """The distinct canonical URLs, in order.

    >>> resolve(["/a.html", "../a.html#x", "mailto:me", "//B.test"], "http://a.test/x/")
    ['http://a.test/a.html', 'http://b.test/']
    """
    links: dict[str, None] = {}
    folder = _folder_at(base[: base.partition("?")[0].rindex("/") + 1])
    root = _folder_at(folder.root)
    room = _MAX_CHARACTERS
    for href in dict.fromkeys(hrefs):
        if href.startswith(_ROOTED):
            link = root[href]
        elif _IN_FOLDER(href):
            link = folder[href]
        else:  # perhaps a query alone, which needs the whole base
            link = _parsed(href, base) if href and href[0] != "#" else ""
        if link:
            links[link] = None
            room -= len(link)
            if len(links) == MAX_LINKS or room < 0:
                break
    return list(links)


class _Folder(dict[str, str]):
    """The URL that each href has meant in one folder, or "". A site's pages share most of their links."""

    def __init__(self, url: str) -> None:
        origin = origin_of(url)
        self._url = url
        self.root = f"{origin}/"
        above = url[: url.rindex("/", 0, -1) + 1] if url != self.root else url
        self._starts = ("", origin, "", url, above)  # what goes before each of the _FORMS

    def __missing__(self, href: str) -> str:
        """Most links are so plain that they need no parse."""
        plain = _PLAIN_LINK.match(href, len(self.root) - 1 if href.startswith(self.root) else 0)
        link = self._starts[plain.lastindex] + plain[plain.lastindex] if plain and plain.lastindex else ""
        if not 0 < len(link) <= MAX_URL_LENGTH:
            link = _parsed(href, self._url)
        if len(self) < _MAX_CACHED and len(href) <= MAX_URL_LENGTH:
            self[href] = link
        return link


_folder_at = lru_cache(8)(_Folder)


def _parsed(href: str, base: str) -> str:
    try:
        return canonical(href, base)
    except BadRecord:
        return ""


def in_encoding(targets: list[tuple[str, str]], encoding: str) -> list[tuple[str, str]]:
    """With each href's query in the legacy encoding of its page, where the server expects it."""
    if encoding.startswith("utf"):
        return targets
    return [(href if href.isascii() else _query_in(href, encoding), rel) for href, rel in targets]


def _query_in(href: str, encoding: str) -> str:
    start, mark, query = href.partition("?")
    with suppress(LookupError):  # a few of the web's encodings can only be read
        query = _NOT_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)
    return start + mark + query


def by_vouching(targets: Sequence[tuple[str, str]], base: str) -> tuple[list[str], list[str]]:
    """From each link's href and rel: the URLs that some link vouches for, and the rest."""
    nofollow_rels = {rel for rel in {rel for _, rel in targets} if _UNVOUCHED.search(rel)}
    vouched = resolve([href for href, rel in targets if rel not in nofollow_rels], base)
    if not nofollow_rels:
        return vouched, []
    known = set(vouched)
    unvouched = resolve([href for href, rel in targets if rel in nofollow_rels], base)
    return vouched, [link for link in unvouched if link not in known][: MAX_LINKS - len(vouched)]
