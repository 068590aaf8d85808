"""HTML to page: one parse gives the text, the links, the robots rules and the statistics of the markup."""

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from thresher.errors import BadRecord
from thresher.records.pages import Markup, ParsedPage
from thresher.records.public import Page
from thresher.text.page_head import Head
from thresher.text.page_limits import ANCHOR, MAX_BYTES, tame
from thresher.text.page_links import MAX_LINKS, by_vouching, resolve
from thresher.text.urls import canonical

MAX_TEXT = 200_000  # characters
MAX_TITLE = 300
_MAX_LANG = 35

_AS_SPACE = bytes.maketrans(b"\t\n\v\f\r\x1c\x1d\x1e\x1f", b" " * 9)
_WIDE_SPACES = [letter for letter in map(chr, range(0x80, 0x3001)) if letter.isspace()]
_UNREAD = ("script", "style", "svg", "iframe", "noembed", "noframes")
_HIDDEN = '[style*="display:none"],[style*="display: none"],[style*="visibility:hidden"]'
_COUNTED = {
    "scripts": ["script"],
    "frames": ["iframe", "frame"],
    "images": ["img"],
    "forms": ["form"],
    "listings": ["pre", "code"],
    "emphasis": ["b", "strong"],
    "paragraphs": ["p"],
    "items": ["li"],
    "headings": ["h1", "h2", "h3"],
    "dates": ["time"],
    "metas": ["meta"],
    "resources": ["link"],
}
_TAGS = " ".join(sorted({*_UNREAD}.union(*_COUNTED.values())))


def parse_page(page: Page) -> ParsedPage:
    """A public record as the `pages` topic holds it. A title, language or links that it gives outrank its HTML's.

    >>> parse_page(Page("HTTP://Example.com", text="Plain  words", links=["/a", "mailto:me"])).links
    ['http://example.com/a']
    """
    if page.html is None and page.text is None:
        raise BadRecord("a page needs `html` or `text`")
    if page.html or page.text is None:
        parsed = parse_html(page.url, page.html or "", status=page.status, time=page.time)
    else:
        text = _encodable(page.text[:MAX_TEXT])
        parsed = ParsedPage(canonical(page.url), text, time=page.time, status=page.status)
        parsed.cut = len(page.text) > MAX_TEXT
    if page.title:
        parsed.title = _squeezed(_encodable(page.title[:MAX_TITLE]))
    if page.lang:
        parsed.lang = _encodable(page.lang[:_MAX_LANG])
    if page.links:
        unvouched = set(parsed.unvouched)
        parsed.links = [link for link in resolve(page.links, parsed.url) if link not in unvouched]
    return parsed


def parse_html(
    url: str,
    html: str | bytes,
    content_type: str | None = None,
    *,
    robots: str = "",
    status: int | None = None,
    time: float | None = None,
    visit: int = 0,
) -> ParsedPage:
    """Read a document as a browser would. Bytes are as served, with their Content-Type; `robots` is X-Robots-Tag.

    Only a bad `url` is an error (BadRecord). What lies past a limit is left out, and `cut` says so.

    >>> page = parse_html("http://a.test/x/", "<title>Hi</title><a href=../y>on</a> <a rel=ugc href=//b.test>off</a>")
    >>> page.title, page.text, page.links, page.unvouched
    ('Hi', 'on off', ['http://a.test/y'], ['http://b.test/'])
    """
    page = ParsedPage(canonical(url), "", time=time, status=status, visit=visit)
    source = _utf8(html, content_type, page.url)
    tamed = tame(source)
    counts = tamed.counts(_TAGS)
    tree = LexborHTMLParser(tamed.html, options=LexborDocumentOptions.WO_EVENTS)  # events make long menus quadratic
    head, anchors = Head(tree, robots), tree.css(f"{ANCHOR}[href]")
    targets = [(found.sget("href"), found.sget("rel")) for found in [anchor.attrs for anchor in anchors]]
    base = next(iter(resolve([head.base or ""], page.url)), page.url)
    page.links, page.unvouched = by_vouching(targets + head.targets, base)
    page.title = _squeezed(head.title or "")[:MAX_TITLE]
    page.lang = tree.root.attrs.sget("lang").strip()[:_MAX_LANG] if tree.root else ""
    tree.strip_tags([name for name in _UNREAD if counts[name]])
    text = _squeezed_in_bulk(tree.body.text(separator=" ", skip_empty=True)) if tree.body else ""
    page.text, page.nofollow, page.withheld = text[:MAX_TEXT], head.nofollow, head.withheld
    page.markup = Markup(
        size=len(tamed.html) - head.script_length,
        tags=len(tamed.start_tags),
        anchors=len(anchors),
        anchor_text=_length_of(anchors),
        unvouched=len(page.unvouched),
        hidden=len(tree.css(_HIDDEN)),
        redirects=head.redirects,
        description=head.description,
        keywords=head.keywords,
        **{name: sum(map(counts.__getitem__, tags)) for name, tags in _COUNTED.items()},
    )
    cut_early = len(html) > MAX_BYTES or len(tamed.html) < len(source)
    page.cut = cut_early or len(text) > MAX_TEXT or len(page.links) + len(page.unvouched) == MAX_LINKS
    if page.nofollow:
        page.links, page.unvouched = [], page.links + page.unvouched
    return page


def _utf8(html: str | bytes, content_type: str | None, url: str) -> bytes:
    html = html[:MAX_BYTES]
    if isinstance(html, bytes):
        from w3lib.encoding import html_to_unicode, http_content_type_encoding, read_bom

        if http_content_type_encoding(content_type) == "utf-8" and not read_bom(html[:4])[0]:
            return html  # the parser replaces what is not UTF-8
        if html[-5:].lower() == b"<meta":  # the decoder behind w3lib panics at this ending
            html += b">"
        _, html = html_to_unicode(content_type, html, url=url)
    return html.removeprefix("\ufeff").encode(errors="replace")


def _length_of(anchors: list[LexborNode]) -> int:
    """The characters of anchor text. Unclosed anchors nest, so stop where the sum has passed any page's text."""
    length = 0
    for anchor in anchors[:MAX_LINKS]:
        length += len(anchor.text(strip=True))
        if length > MAX_TEXT:
            break
    return length


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _squeezed_in_bulk(text: str) -> str:
    """The same for a long text, without making a string of each word."""
    for space in _WIDE_SPACES if not text.isascii() else ():
        text = text.replace(space, " ")
    data = np.frombuffer(text.encode().translate(_AS_SPACE), np.uint8)
    kept = data != ord(" ")
    kept[1:] |= kept[:-1].copy()
    return str(data[kept].data, "utf-8").rstrip(" ")


def _encodable(text: str) -> str:
    """Without lone surrogates, which JSON may hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
