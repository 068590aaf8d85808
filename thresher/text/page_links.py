"""The hrefs of a page into the URLs that a crawler can follow."""

import re
from collections.abc import Iterable, Sequence

from thresher.errors import BadRecord
from thresher.text.urls import MAX_URL_LENGTH, canonical

MAX_LINKS = 5_000
_MAX_CHARACTERS = 500_000  # of all the links of a page together

_UNVOUCHED = re.compile(r"\b(?:nofollow|sponsored|ugc)\b", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"/(?!/)(?:[\w~/?=&+,-]++|(?<!/)\.)*+", re.ASCII)  # the URL standard would change none of it


def resolve(hrefs: Iterable[str], base: str) -> list[str]:
    """The distinct canonical URLs, in order. Most links are plain paths on the page's own site, and need no parse.

    >>> resolve(["/a.html", "../a.html#x", "mailto:me", "//B.test"], "http://a.test/x/")
    ['http://a.test/a.html', 'http://b.test/']
    """
    links: dict[str, None] = {}
    origin, room = base[: base.index("/", len("https://"))], _MAX_CHARACTERS
    for href in dict.fromkeys(hrefs):
        if not href or href[0] == "#":
            continue
        path = href.removeprefix(origin)
        try:
            is_plain = _PLAIN_PATH.fullmatch(path) and len(link := origin + path) <= MAX_URL_LENGTH
            link = link if is_plain else canonical(href, base)
        except BadRecord:
            continue
        links[link], room = None, room - len(link)
        if len(links) == MAX_LINKS or room < 0:
            break
    return list(links)


def by_vouching(targets: Sequence[tuple[str, str]], base: str) -> tuple[list[str], list[str]]:
    """From each link's href and rel: the URLs that some link vouches for, and the rest."""
    doubting = {rel for rel in {rel for _, rel in targets} if _UNVOUCHED.search(rel)}
    vouched = resolve([href for href, rel in targets if rel not in doubting], base)
    if not doubting:
        return vouched, []
    known, doubted = set(vouched), resolve([href for href, rel in targets if rel in doubting], base)
    return vouched, [link for link in doubted if link not in known][: MAX_LINKS - len(vouched)]
