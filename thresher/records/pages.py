"""A page as the `pages` topic holds it: parsed once, by whoever published it."""

import msgspec


class Markup(msgspec.Struct, array_like=True, gc=False):
    """Statistics of a page's HTML. Those without a unit count elements."""

    size: int  # bytes, without the bodies of scripts
    tags: int
    anchors: int
    anchor_text: int  # characters
    unvouched: int
    scripts: int
    frames: int
    images: int
    forms: int
    listings: int  # <pre> and <code>
    emphasis: int
    paragraphs: int
    items: int
    headings: int
    dates: int
    metas: int
    resources: int  # <link>
    hidden: int
    redirects: int
    description: int  # characters
    keywords: int  # characters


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
    markup: Markup | None = None  # where there was HTML
    cut: bool = False  # the page passed a limit, and the rest was left out

    @property
    def is_error(self) -> bool:
        """An error page says nothing of its host."""
        return self.status is not None and not 200 <= self.status < 300
