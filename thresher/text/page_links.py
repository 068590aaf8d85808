"""The hrefs of a page into the URLs that a crawler can follow."""

import re
from collections.abc import Iterable, Sequence

from thresher.errors import BadRecord
from thresher.text.urls import MAX_URL_LENGTH, canonical, origin_of

MAX_LINKS = 5_000
_MAX_CHARACTERS = 500_000  # of all the links of a page together

_UNVOUCHED = re.compile(r"\b(?:nofollow|sponsored|ugc)\b", re.IGNORECASE)
_PLAIN = r"(?:[\w~/?=&+,-]++|(?<!/)\.|%(?!2[eE]))*+"  # the URL standard would change none of it
_PLAIN_HOST = r"https?://(?:(?!xn--)[a-z0-9-]++\.)++[a-z]++"
_FORMS = (rf"(/(?!/){_PLAIN})", rf"({_PLAIN_HOST}/{_PLAIN})", rf"(?:\./)?(\w{_PLAIN})", rf"\.\./(\w{_PLAIN})")
_PLAIN_LINK = re.compile(rf"(?:{'|'.join(_FORMS)})(?:#|\Z)", re.ASCII)


def resolve(hrefs: Iterable[str], base: str) -> list[str]:
    """The distinct canonical URLs, in order. Most links are so plain that they need no parse.

    >>> resolve(["/a.html", "../a.html#x", "mailto:me", "//B.test"], "http://a.test/x/")
    ['http://a.test/a.html', 'http://b.test/']
    """
    links: dict[str, None] = {}
    origin, folder = origin_of(base), base[: base.partition("?")[0].rindex("/") + 1]
    root = f"{origin}/"
    above = folder[: folder.rindex("/", 0, -1) + 1] if folder != root else root
    starts, room = ("", origin, "", folder, above), _MAX_CHARACTERS  # what goes before each of the _FORMS
    for href in dict.fromkeys(hrefs):
        if not href or href[0] == "#":
            continue
        plain = _PLAIN_LINK.match(href, len(origin) if href.startswith(root) else 0)
        if not (plain and (form := plain.lastindex) and len(link := starts[form] + plain[form]) <= MAX_URL_LENGTH):
            try:
                link = canonical(href, base)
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
