"""A page as the `pages` topic holds it: parsed once, by whoever published it."""

import msgspec

from thresher.records.control import Forget, Withdraw

GONE_STATUSES = (404, 410)
GONE_OR_MOVED_STATUSES = (301, 308, *GONE_STATUSES)  # the page is no longer at this URL


class Markup(msgspec.Struct, omit_defaults=True, gc=False):
    """Statistics of a page's HTML. Those without a unit count elements.

    They are stored by name, so fields can come and go. One that a record lacks is None.
    Each field is a page feature of the same name.
    """

    size: int | None = None  # bytes, without the bodies of scripts
    tags: int | None = None
    anchors: int | None = None
    anchor_text: int | None = None  # characters
    unvouched: int | None = None
    scripts: int | None = None
    frames: int | None = None
    images: int | None = None
    forms: int | None = None
    listings: int | None = None  # <pre> and <code>
    emphasis: int | None = None
    paragraphs: int | None = None
    items: int | None = None
    headings: int | None = None
    dates: int | None = None
    metas: int | None = None
    resources: int | None = None  # <link>
    hidden: int | None = None
    redirects: int | None = None
    description: int | None = None  # characters
    keywords: int | None = None  # characters
    robots_rules: int | None = None  # <meta name=robots>
    own_images: int | None = None  # this and the next three are of the first 20 images
    hotlinked: int | None = None  # from another domain
    stock_images: int | None = None
    alt_text: int | None = None  # characters an image
    mail_links: int | None = None
    phone_links: int | None = None
    dead_links: int | None = None  # that lead nowhere
    sponsored: int | None = None
    new_tabs: int | None = None
    ad_networks: int | None = None


# Release 0.1.0 stored markup as a list in this order. Never edit it.
_FIRST_MARKUP = """
    size tags anchors anchor_text unvouched scripts frames images forms listings emphasis
    paragraphs items headings dates metas resources hidden redirects description keywords
""".split()


class ParsedPage(msgspec.Struct, tag="page", array_like=True, gc=False):
    """It is stored by position, so a new field goes last and has a default."""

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
    markup: Markup | list[int] | None = None  # where there was HTML; a list is converted at once
    cut: bool = False  # the page passed a limit, and the rest was left out
    canonical: str = ""  # the URL that rel=canonical names, which may be the page's own
    feeds: list[str] = []  # the RSS and Atom feeds that the page names
    outline: str = ""  # where the text lay in the HTML: see text/page_outline.py. Release 0.1.0 stored none.
    listings: list[str] = []  # the text of each <pre>, with its white space
    published: str = ""  # the date of publication, as the markup spells it

    def __post_init__(self) -> None:
        if isinstance(self.markup, list):
            by_name = dict(zip(_FIRST_MARKUP, self.markup, strict=False))
            self.markup = msgspec.convert(by_name, Markup)

    @property
    def is_error(self) -> bool:
        """An error page says nothing of its host."""
        return self.status is not None and not 200 <= self.status < 300

    @property
    def is_removal(self) -> bool:
        """It only says that its URL has no page any more."""
        return self.status in GONE_OR_MOVED_STATUSES and not self.text


decode_page_or_forget = msgspec.msgpack.Decoder(ParsedPage | Forget | Withdraw).decode


class ErasePages(msgspec.Struct, tag="erase", array_like=True):
    """Erase the earlier pages at some URLs of one host. The host's counts and verdict stay."""

    visits: dict[str, int]  # the last one to each URL


class EraseEdges(msgspec.Struct, tag="erase-edges", array_like=True):
    """A host that linked into this partition was forgotten. Any erasure takes all edges that have been counted."""
