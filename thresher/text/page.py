"""HTML to page: one parse gives the text, the links, the robots rules and the statistics of the markup."""

from itertools import chain
from operator import attrgetter

from turbohtml import Element, XPath

from thresher.errors import BadRecord
from thresher.records.pages import Markup, ParsedPage
from thresher.records.public import Page
from thresher.text.code_points import encodable
from thresher.text.page_code import listings_of
from thresher.text.page_head import PageHead
from thresher.text.page_limits import MAX_BYTES, bounded_tree, elements, take_out, values_of
from thresher.text.page_links import MAX_LINKS, by_vouching, in_encoding, resolve
from thresher.text.page_outline import text_and_outline
from thresher.text.page_practices import ad_networks, image_counts, link_counts
from thresher.text.page_styles import hidden_by_style_attribute, hidden_by_style_sheet
from thresher.text.page_xhtml import is_xhtml, with_end_tags
from thresher.text.urls import canonical

MAX_TEXT = 200_000  # characters
MAX_TITLE = 300
MAX_FEEDS = 5
_MAX_LANG = 35
_MAX_DATE = 60
_ANCHORS_AT_ONCE = 20

_ELEMENTS = XPath("count(//*)")
_UNREAD = ("head", "script", "style", "svg", "iframe", "noembed", "noframes")
_RAW_LISTINGS = ("xmp", "plaintext", "listing")
_HIDDEN = '[style]:is([style*="display:none"],[style*="display: none"],[style*="visibility:hidden"])'
_COUNTED = {
    "frames": ["iframe", "frame"],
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
_stripped_strings = attrgetter("stripped_strings")


def parse_page(page: Page) -> ParsedPage:
    """A public record as the `pages` topic holds it. The fields that it gives outrank its HTML's.

    >>> parse_page(Page("HTTP://Example.com", text="Plain  words", links=["/a", "mailto:me"])).links
    ['http://example.com/a']
    """
    if page.html is None and page.text is None:
        raise BadRecord("a page needs `html` or `text`")
    if page.html or page.text is None:
        parsed = parse_html(page.url, page.html or "", status=page.status, time=page.time)
    else:
        text = encodable(page.text[:MAX_TEXT])
        parsed = ParsedPage(canonical(page.url), text, time=page.time, status=page.status)
        parsed.cut = len(page.text) > MAX_TEXT
    if page.title:
        parsed.title = _normalised_spaces(page.title[:MAX_TITLE])
    if page.lang:
        parsed.lang = encodable(page.lang[:_MAX_LANG])
    if page.published:
        parsed.published = encodable(page.published[:_MAX_DATE])
    if page.canonical:
        parsed.canonical = _sole(resolve([page.canonical], parsed.url))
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
    encoding, source = _decoded(html[:MAX_BYTES], content_type, page.url)
    html_syntax = source.removeprefix("\ufeff")
    if is_xhtml(html_syntax, content_type):
        html_syntax = with_end_tags(html_syntax)
    tree, left_out = bounded_tree(html_syntax)
    counts = {name: sum(map(len, map(tree.find_all, tags))) for name, tags in _COUNTED.items()}
    images = tree.find_all("img")
    scripts = tree.find_all("script")
    counts |= {"images": len(images), "scripts": len(scripts)}
    counts["tags"] = int(_ELEMENTS(tree))  # type: ignore[arg-type]
    head = PageHead(tree, scripts, robots)
    anchors = tree.select("a[href]")
    hrefs = in_encoding(values_of(anchors, "href"), encoding)
    rels = values_of(anchors, "rel")
    counts |= link_counts(hrefs, rels, values_of(anchors, "target"))
    counts |= image_counts(images, page.url)
    counts["ad_networks"] = ad_networks(scripts)
    base = next(iter(resolve([head.base], page.url)), page.url) if head.base else page.url
    page.links, page.unvouched = by_vouching(hrefs + in_encoding(head.hrefs, encoding), rels + head.rels, base)
    page.canonical = _sole(resolve(head.canonicals, base))
    page.feeds = resolve(head.feeds, base)[:MAX_FEEDS]
    hidden_by_sheet = hidden_by_style_sheet(tree)
    raw_listings = elements(tree, _RAW_LISTINGS)
    take_out(elements(tree, _UNREAD))
    for element in raw_listings:
        element.tag = "pre"  # which is written with escapes
    hidden_inline = hidden_by_style_attribute(tree)
    counts["hidden"] = sum(element.matches(_HIDDEN) for element in hidden_inline)
    counts["anchor_text"] = _length_of(anchors)
    for element in hidden_by_sheet + hidden_inline:
        element.attrs["hidden"] = ""
    text, page.outline = text_and_outline(tree)
    page.text = text[:MAX_TEXT]
    page.listings = list(map(encodable, listings_of(tree, MAX_TEXT))) if "<pre" in page.outline else []
    page.published = encodable(head.published[:_MAX_DATE])
    page.title = _normalised_spaces(head.title)[:MAX_TITLE]
    page.lang = encodable(head.lang[:_MAX_LANG])
    page.nofollow = head.nofollow
    page.withheld = head.withheld
    page.markup = Markup(
        size=len(source) - left_out - head.script_length + len(text.encode()) - len(text),
        anchors=len(anchors),
        unvouched=len(page.unvouched),
        redirects=head.redirects,
        description=head.description,
        keywords=head.keywords,
        robots_rules=head.robots_rules,
        **counts,
    )
    cut_early = len(html) > MAX_BYTES or left_out > 0
    page.cut = cut_early or len(text) > MAX_TEXT or len(page.links) + len(page.unvouched) == MAX_LINKS
    if page.nofollow:
        page.unvouched = page.links + page.unvouched
        page.links = []
    return page


def _decoded(html: str | bytes, content_type: str | None, url: str) -> tuple[str, str]:
    """The encoding and the text."""
    if isinstance(html, str):
        return "utf-8", html
    from w3lib.encoding import html_to_unicode

    if html[-5:].lower() == b"<meta":  # the decoder behind w3lib panics at this ending
        html += b">"
    return html_to_unicode(content_type, html, url=url)


def _sole(urls: list[str]) -> str:
    """A page that names several canonical URLs has named none."""
    return urls[0] if len(urls) == 1 else ""


def _length_of(anchors: list[Element]) -> int:
    """The characters of anchor text. Anchors can nest, so stop where the sum has passed any page's text."""
    length = 0
    for start in range(0, min(len(anchors), MAX_LINKS), _ANCHORS_AT_ONCE):
        texts = map(_stripped_strings, anchors[start : start + _ANCHORS_AT_ONCE])
        length += sum(map(len, chain.from_iterable(texts)))
        if length > MAX_TEXT:
            break
    return length


def _normalised_spaces(text: str) -> str:
    return encodable(" ".join(text.split()))
