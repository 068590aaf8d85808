"""The links that are written in a text, with a scheme or without one."""

import re

from thresher.text.urls import is_top_level_domain

# A name with one of these endings is a link by itself. With any other it needs `www.` or a path, as `main.py` has not.
PLAIN_ENDINGS = ("com", "net", "org", "info", "biz", "xyz", "test", "example")

_NARROW = r"[^\W\u2000-\U0010ffff]"  # a character of a word, in a script that has spaces
_WIDE = r"[^\W\x00-\u1fff]"  # of one that has none, where it may as well begin the next word
_BODY = r"[^\s\u2000-\U0010ffff]*(?a:[\w/])"
_LABEL = rf"(?:(?:{_NARROW}|-)++|{_WIDE}[\w-]*+)"
_WIDE_HOST = rf"(?=[a-zA-Z0-9.-]*+{_WIDE})(?:www\.)?[\w-]++\.(?:{_LABEL}\.)*(?:[a-zA-Z]{{2,}}+|{_WIDE}++(?=/))"
_IDEOGRAPHIC_HOST = rf"{_WIDE}++\.{_WIDE}++"
_SCHEME = r"[Hh](?ai:ttps?)://"  # a plain start is found faster

_ASCII_LINK = re.compile(rf"{_SCHEME}\S*[\w/]", re.ASCII)
_LINK = re.compile(rf"{_SCHEME}(?:(?:{_WIDE_HOST}|{_IDEOGRAPHIC_HOST})(?:{_BODY})?|{_BODY})")
_BETWEEN_LINKS = re.compile(rf"""[,;|(\[<>"'](?={_SCHEME})""")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
_DOT_IN_WORD = re.compile(r"\.[a-zA-Z]{2}")
_BARE_LINK = re.compile(
    rf"""
    (?:(?<!{_NARROW})(?<![@\#/\\-])(?<![\w-]\.)(?={_NARROW})|(?<!\S))
    (?P<name>(?:(?:(?:{_NARROW}|-)++|{_WIDE}++)\.(?=[\w-]))++(?P<ending>[a-zA-Z]{{2,}}+))
    (?!{_NARROW}|[a-zA-Z0-9_.+-]{{0,64}}+@)
    (?::\d++)?(?P<path>/(?:[^\s,\u2000-\U0010ffff]*(?a:[\w/]))?)?
    """,
    re.VERBOSE,
)


def full_links(text: str) -> list[str]:
    """Those with a scheme. Invisible characters are dropped, as a browser drops them from a host.

    >>> full_links("https://a.example/1,https://例え.example/2です")
    ['https://a.example/1', 'https://例え.example/2']
    """
    if text.isascii():
        pattern = _ASCII_LINK
    else:
        pattern = _LINK
        text = _INVISIBLE.sub("", text)
    if text.count("://") > 1:
        text = _BETWEEN_LINKS.sub(" ", text)
    return pattern.findall(text)


def bare_links(text: str) -> list[str]:
    """Those without a scheme, each given one.

    >>> bare_links("see a.example/1, e.g. on node.js, or write to ann@b.example")
    ['http://a.example/1']
    """
    text = text if text.isascii() else _INVISIBLE.sub("", text)
    text = _LINK.sub(" ", text) if "://" in text else text
    if not _DOT_IN_WORD.search(text):
        return []
    words = [word for word in text.split() if "." in word]
    return [f"http://{found[0]}" for word in words for found in _BARE_LINK.finditer(word) if _is_link(found)]


def _is_link(found: re.Match[str]) -> bool:
    """A capital after the dot starts a sentence or belongs to an abbreviation, as in `B.Sc/M.Sc` and `B.Com`."""
    name = found["name"].lower()
    ending = found["ending"].lower()
    is_word = found["ending"].istitle()
    if ending in PLAIN_ENDINGS:
        return not (is_word and name.index(".") == 1)
    is_marked = name.startswith("www.") or (bool(found["path"]) and not is_word)
    return is_marked and is_top_level_domain(ending)
