"""HTML to page: one parse gives the text, the links, the robots rules and the statistics of the markup."""

import re
from collections import Counter
from collections.abc import Iterable

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from thresher.errors import BadRecord
from thresher.records.pages import Markup, ParsedPage
from thresher.records.public import Page
from thresher.text.page_limits import ANCHOR, MAX_BYTES, tame
from thresher.text.urls import canonical

MAX_TEXT = 200_000  # characters
MAX_TITLE = 300
MAX_LINKS = 5_000
_MAX_LANG = 35
_MAX_LINKED_CHARACTERS = 500_000  # of all the links of a page together

_UNREAD = ["script", "style", "svg", "iframe", "noembed", "noframes"]
_COUNTED = "meta,base,title,script,iframe,frame,area,img,form,p,li,h1,h2,h3,time,link"
_HIDDEN = '[style*="display:none"],[style*="display: none"],[style*="visibility:hidden"]'
_ROBOTS_NAMES = ("robots", "thresher")
_WITHHOLDING = frozenset({"noindex", "none", "noai"})
_UNVOUCHED = re.compile(r"\b(?:nofollow|sponsored|ugc)\b", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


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
        parsed.links = [link for link in _resolved(page.links, parsed.url) if link not in unvouched]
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
    tamed, tags = tame(source)
    tree = LexborHTMLParser(tamed, options=LexborDocumentOptions.WO_EVENTS)  # events make long menus quadratic
    head = _Head(tree.css(_COUNTED), page.url, robots)
    hidden = len(tree.css(_HIDDEN))
    anchors = [anchor for anchor in tree.tags(ANCHOR) if "href" in anchor.attrs]
    targets = [(a.attrs.sget("href"), a.attrs.sget("rel")) for a in anchors] + head.targets
    unvouched = [href for href, rel in targets if rel and _UNVOUCHED.search(rel)]
    page.links = _resolved((href for href, rel in targets if not (rel and _UNVOUCHED.search(rel))), head.base)
    page.unvouched = _without(_resolved(unvouched, head.base), page.links)
    page.nofollow = not head.rules.isdisjoint(("nofollow", "none"))
    if page.nofollow:
        page.links, page.unvouched = [], page.links + page.unvouched
    page.withheld = not head.rules.isdisjoint(_WITHHOLDING)
    page.title, page.lang = head.title, tree.root.attrs.sget("lang").strip()[:_MAX_LANG] if tree.root else ""

    tree.strip_tags(_UNREAD)
    text = _squeezed(tree.body.text(separator=" ", skip_empty=True)) if tree.body else ""
    page.text = text[:MAX_TEXT]
    page.cut = len(tamed) < len(source) or len(html) > MAX_BYTES or len(text) > MAX_TEXT
    page.cut |= len(page.links) + len(page.unvouched) == MAX_LINKS
    count = head.counts
    page.markup = Markup(
        size=len(tamed),
        tags=tags,
        anchors=len(anchors),
        anchor_text=_length_of(anchors),
        unvouched=len(unvouched),
        contacts=sum(href.startswith(("mailto:", "tel:")) for href, _ in targets),
        scripts=count["script"],
        frames=count["iframe"] + count["frame"],
        images=count["img"],
        forms=count["form"],
        paragraphs=count["p"],
        items=count["li"],
        headings=count["h1"] + count["h2"] + count["h3"],
        dates=count["time"],
        metas=count["meta"],
        resources=count["link"],
        hidden=hidden,
        redirects=count["refresh"],
        description=count["description"],
        keywords=count["keywords"],
    )
    return page


class _Head:
    """What a document says about itself, and how many it has of each element that we count."""

    def __init__(self, nodes: list[LexborNode], url: str, robots: str) -> None:
        self.counts = Counter[str]()
        self.rules = _rules_for_us(robots)
        self.targets: list[tuple[str, str]] = []  # the href and rel of each link that is not an anchor
        titles, bases = [], []
        tags = [node.tag or "" for node in nodes]
        self.counts.update(tags)
        for tag, node in zip(tags, nodes, strict=True):
            if tag == "meta":
                self._read_meta(node)
            elif tag == "title" and node.parent and node.parent.tag not in ("svg", "symbol", "g", "path"):
                titles.append(node)
            elif tag == "base" and "href" in node.attrs:
                bases.append(node.attrs.sget("href"))
            elif tag in ("frame", "area"):
                self.targets.append((node.attrs.sget("src" if tag == "frame" else "href"), node.attrs.sget("rel")))
        self.title = _squeezed(titles[0].text())[:MAX_TITLE] if titles else ""
        self.base = next(iter(_resolved(bases[:1], url)), url)

    def _read_meta(self, node: LexborNode) -> None:
        attribute = node.attrs.sget
        name = (attribute("name") or attribute("http-equiv")).strip().lower()
        if name in _ROBOTS_NAMES:
            self.rules |= _rules_for_us(attribute("content"))
        elif name == "tdm-reservation" and attribute("content").strip() == "1":
            self.rules.add("noai")
        elif name == "refresh" and (found := _REFRESH.match(attribute("content")[:4096])):
            self.targets.append((found[1], ""))
            self.counts[name] += 1
        elif name in ("description", "keywords"):
            self.counts[name] = len(attribute("content"))


def _rules_for_us(directives: str) -> set[str]:
    """The robots rules that bind us. Each line is one header, and may name the crawler that it is meant for.

    >>> sorted(_rules_for_us("NoIndex, max-image-preview: none\\nbingbot: noai, none\\nthresher: nofollow"))
    ['nofollow', 'noindex']
    """
    rules: set[str] = set()
    for line in directives.lower().splitlines():
        ours = True
        for directive in line.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and (name.startswith(("max-", "unavailable")) or " " in name):  # a rule's value, or a date
                continue
            ours = name in _ROBOTS_NAMES if colon else ours
            if ours:
                rules.update((rest if colon else name).split())
    return rules


def _utf8(html: str | bytes, content_type: str | None, url: str) -> bytes:
    html = html[:MAX_BYTES]
    if isinstance(html, bytes):
        from w3lib.encoding import html_to_unicode

        encoding, decoded = html_to_unicode(content_type, html, url=url)
        if encoding == "utf-8" and "\ufffd" not in decoded and not html.startswith(b"\xef\xbb\xbf"):
            return html
        html = decoded
    return html.removeprefix("\ufeff").encode(errors="replace")


def _resolved(hrefs: Iterable[str], base: str) -> list[str]:
    """The distinct canonical URLs, in order. A link that a crawler cannot follow is no link."""
    links: dict[str, None] = {}
    room = _MAX_LINKED_CHARACTERS
    for href in dict.fromkeys(hrefs):
        if href and href[0] != "#":
            try:
                link = canonical(href, base)
            except BadRecord:
                continue
            links[link], room = None, room - len(link)
            if len(links) == MAX_LINKS or room < 0:
                break
    return list(links)


def _without(links: list[str], others: list[str]) -> list[str]:
    known = set(others) if links else set()
    return [link for link in links if link not in known][: MAX_LINKS - len(others)]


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


def _encodable(text: str) -> str:
    """Without lone surrogates, which JSON may hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
