"""A page as the `pages` topic holds it: parsed once, by whoever published it."""

import msgspec


class ParsedPage(msgspec.Struct, tag="page", array_like=True, gc=False):
    url: str  # canonical
    text: str
    title: str = ""
    lang: str = ""
    time: float | None = None
    status: int | None = None
    visit: int = 0  # rises only under `crawl --revisit`
    links: list[str] = []  # canonical and distinct; those that the page vouches for
    unvouched: list[str] = []  # the rest: nofollow, sponsored and ugc links
    nofollow: bool = False  # the page asks that none of its links be followed
    withheld: bool = False  # marked noindex, or opted out of reuse: never exported
    markup: list[float] | None = None  # statistics of the HTML, where there was any
