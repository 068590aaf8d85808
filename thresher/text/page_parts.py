"""A page's headings and its own words, as opposed to its site's menus and footer, read from its outline.

This is a rough reading, for telling whether a page has any content at all. `content/` finds what that content is.

>>> from thresher.text.page import parse_html
>>> page = parse_html("http://a.test/", "<nav>Shop</nav><h1>Rye <b>bread</b></h1><p>Baked daily.<a href=/>More</a>")
>>> list(main_headings(page)), [part.text for part in own_parts(page)]
(['Rye bread'], ['Rye bread', 'Baked daily.', 'More'])
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from thresher.records.pages import ParsedPage

_MOST_HEADINGS = 2  # the first may be the site's name
_LONGEST_TAGLINE = 80  # characters: a longer block in a margin is the page's own
_HEADING_TAGS = frozenset(["h1", "h2", "h3"])
_INLINE_TAGS = frozenset("b i em strong span small u font code sub sup abbr".split())
_FRAME_TAGS = frozenset("nav footer dialog button select".split())
_CONTENT_HOLDERS = frozenset(["main", "article"])
_CONTENT_TAGS = _CONTENT_HOLDERS | {"html", "body"}  # their classes may name what else the page has

_SIGN = re.compile(r"([<(])([^ >]+)([^>]*)>|(\d+)|/")
_NAMES = re.compile(r">[^<(]*")
_RUN = re.compile(r"\d+")
_HEADING = {tag: re.compile(rf"<{tag}(?: [^>]*)?>") for tag in ("h1", "h2")}
_is_named_as_frame = re.compile(
    r"(?i) (?:(?:site|main|top)[-_]?(?:nav|menu|footer)|nav|navbar|navigation|footer|contentinfo|dialog)(?!\S)"
    r"| (?:cookies?|consent|gdpr)[-_]?(?:banner|bar|consent|law|modal|notice|popup)"
).search


class Role(Enum):
    TEXT = auto()
    HEADING = auto()
    LINK = auto()
    HIDDEN = auto()  # a script may show it, and a crawler reads it
    MARGIN = auto()  # a header or an aside
    FRAME = auto()  # what a site puts around each page


class PagePart(NamedTuple):
    role: Role
    text: str


def main_headings(page: ParsedPage) -> Iterator[str]:
    """The first few `<h1>`, and the first `<h2>` if there are not so many."""
    starts = (found.end() for pattern in _HEADING.values() for found in pattern.finditer(page.outline))
    for start in islice(starts, _MOST_HEADINGS):
        yield _text_of_element(page, start)


def _text_of_element(page: ParsedPage, start: int) -> str:
    """`start` is the place in the outline that follows the element's name."""
    runs = _RUN.findall("".join(_NAMES.findall(page.outline, 0, start)))
    first = last = sum(map(int, runs)) + len(runs)
    depth = 1
    for sign in _SIGN.finditer(page.outline, start):
        if length := sign[4]:
            last += int(length) + 1
        elif not (depth := depth + (1 if sign[1] else -1)):
            break
    return page.text[first:last].strip()


def own_parts(page: ParsedPage) -> Iterator[PagePart]:
    """Each block, heading and link outside the site's frame, in order."""
    roles = [Role.TEXT]
    tags = [""]
    start = end = 0
    for sign in _SIGN.finditer(page.outline):
        opening, tag, names, length = sign.groups()
        if length:
            end += int(length) + 1
            continue
        role = roles[-1]
        if opening:
            roles.append(role if role is Role.FRAME else _role_within(role, opening, tag, names, tags))
            tags.append(tag)
        elif len(roles) > 1:
            roles.pop()
            tag = tags.pop()
        if end > start and (tag not in _INLINE_TAGS or roles[-1] is not role):
            if role is Role.MARGIN:
                role = Role.TEXT if end - start > _LONGEST_TAGLINE else Role.FRAME
            if role is not Role.FRAME:
                yield PagePart(role, page.text[start:end].strip())
            start = end


def _role_within(outer: Role, opening: str, tag: str, names: str, open_tags: list[str]) -> Role:
    if tag in _FRAME_TAGS or (names and tag not in _CONTENT_TAGS and _is_named_as_frame(names)):
        return Role.FRAME
    if outer is Role.MARGIN or (tag in ("header", "aside") and _CONTENT_HOLDERS.isdisjoint(open_tags)):
        return Role.MARGIN
    if tag == "a" and outer is not Role.HEADING:
        return Role.LINK
    if opening == "(" or outer is Role.HIDDEN:
        return Role.HIDDEN
    return Role.HEADING if tag in _HEADING_TAGS else outer
