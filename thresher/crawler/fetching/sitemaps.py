"""The URLs of a sitemap, a sitemap index or a feed: XML, RSS, Atom or plain lines, gzipped or not.

Real ones are often not well formed, and after one fault a recovering XML parser drops every later `&amp;`.
So the elements are picked out one by one.
"""

import html
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urljoin

from w3lib.encoding import html_body_declared_encoding, read_bom, to_unicode

from thresher.errors import BadRecord
from thresher.files.compression import DamagedStream, unpacked
from thresher.text.urls import canonical

MAX_BYTES = 50 << 20  # both limits are the sitemap protocol's own
MAX_URLS = 50_000
_DECLARED_WITHIN = 200  # bytes


def _element(names: str) -> re.Pattern[str]:
    return re.compile(rf"<(?:{names})(?:\s[^<>]*+)?>\s*+(?P<cdata><!\[CDATA\[)?(?P<text>[^<]*?)(?(cdata)\]\]>\s*+)</")


_ROOT = re.compile(r"<(?P<prefix>(?:\w++:)?)(?P<name>urlset|sitemapindex|rss|feed|RDF)\b")
_LINE = re.compile(r"^[ \t]*+(http\S++)", re.MULTILINE)
_ENTITY = re.compile(r"&#?\w{1,10};")

_FEED_ITEM = re.compile(r"<(?:\w++:)?(?:item|entry)[\s>]")
_RSS_LINK = _element("link")
_RSS_PERMALINK = _element("""guid(?![^<>]*?isPermaLink=.false)""")
_ATOM_LINK = re.compile(r"<(?:\w++:)?link\s([^<>]*+)>")
_ATOM_SOURCE = re.compile(r"<source(?:\s[^<>]*+)?(?<!/)>.*?(?:</source>|\Z)", re.DOTALL)  # another feed's links
_XML_BASE = re.compile(r"""[^<>]*?\sxml:base\s*+=\s*+["']([^"']*+)""")  # within a start tag
_ATTRIBUTE = re.compile(r"""\b(href|rel)\s*+=\s*+["']([^"']*+)""")
_FEED_DATE = _element(r"(?:\w++:)?(?:updated|modified|published|date|pubDate)")


class Listed(NamedTuple):
    url: str  # canonical
    is_sitemap: bool = False  # it is a further sitemap
    lastmod: float = 0  # 0 if no date is given
    in_feed: bool = False


def read_sitemap(body: bytes, base: str | None = None) -> Iterator[Listed]:
    """`base` is the file's own URL.

    >>> list(read_sitemap(b"<urlset><url><loc> http://a.test/1 </loc><lastmod>1970-01-02</lastmod></url></urlset>"))
    [Listed(url='http://a.test/1', is_sitemap=False, lastmod=86400.0, in_feed=False)]
    """
    text = _decoded(bytes(_unpack(body)))
    root = _ROOT.search(text)
    if not root:
        found = _plain_lines(text)
    elif root["name"] in ("urlset", "sitemapindex"):
        found = _sitemap_entries(text, root["prefix"], is_index=root["name"] == "sitemapindex")
    else:
        found = _feed_entries(text)
        base = _base_in(text, root.end(), base or "") or None
    for listed in itertools.islice(found, MAX_URLS):
        with suppress(BadRecord):
            yield listed._replace(url=canonical(listed.url, base))


def _sitemap_entries(text: str, prefix: str, *, is_index: bool) -> Iterator[Listed]:
    location = _element(f"{prefix}loc")
    lastmod = _element(f"{prefix}lastmod")
    for entry in _parts(text, re.compile(rf"<{prefix}(?:url|sitemap)[\s>]")):
        date = _time_of(next(_texts(lastmod, entry), ""))
        yield from (Listed(url, is_index, date) for url in _texts(location, entry))


def _feed_entries(text: str) -> Iterator[Listed]:
    for entry in itertools.islice(_parts(text, _FEED_ITEM), 1, None):
        entry = _ATOM_SOURCE.sub("", entry)
        links = itertools.chain(_texts(_RSS_LINK, entry), _atom_links(entry), _permalinks(entry))
        if url := next(links, None):
            url = _resolved(url, _base_in(entry, len("<"), ""))
            yield Listed(url, lastmod=max(map(_time_of, _texts(_FEED_DATE, entry)), default=0), in_feed=True)


def _base_in(text: str, at: int, outer: str) -> str:
    """What the links of the element that starts here are relative to."""
    declared = _XML_BASE.match(text, at)
    return _resolved(_unescaped(declared[1]), outer) if declared else outer


def _resolved(href: str, base: str) -> str:
    """Either may be relative. An href that is no URL leaves the base."""
    with suppress(ValueError):
        return urljoin(base, href)
    return base


def _permalinks(entry: str) -> Iterator[str]:
    return (guid for guid in _texts(_RSS_PERMALINK, entry) if guid.startswith("http"))


def _atom_links(entry: str) -> Iterator[str]:
    for link in _ATOM_LINK.finditer(entry):
        attributes = dict(_ATTRIBUTE.findall(link[1]))
        if attributes.get("rel", "alternate") == "alternate" and attributes.get("href"):
            yield _unescaped(attributes["href"])


def _parts(text: str, start: re.Pattern[str]) -> Iterator[str]:
    """What comes before the first entry, and then each entry. A missing end tag does no harm."""
    starts = itertools.islice((found.start() for found in start.finditer(text)), MAX_URLS + 1)
    return (text[begin:end] for begin, end in itertools.pairwise([0, *starts, len(text)]))


def _texts(element: re.Pattern[str], text: str) -> Iterator[str]:
    for found in element.finditer(text):
        if content := found["text"].strip():
            yield content if found["cdata"] else _unescaped(content)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _time_of(text: str) -> float:
    """Sitemaps and Atom write dates by ISO 8601, and RSS as mail does."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if text else ():
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return 0


def _plain_lines(text: str) -> Iterator[Listed]:
    if text.lstrip().startswith("http"):
        yield from (Listed(found[1]) for found in _LINE.finditer(text))


def _decoded(body: bytes) -> str:
    """By its BOM or its declaration, and else as UTF-8. A guess would let one stray byte garble every URL."""
    head = body[:_DECLARED_WITHIN] + b">"  # the decoder behind w3lib panics at an unclosed "<meta"
    encoding = read_bom(body)[0] or html_body_declared_encoding(head) or "utf-8"
    return to_unicode(body, encoding).removeprefix("\ufeff")


def _unpack(body: bytes) -> bytearray:
    whole = bytearray()
    with suppress(DamagedStream):
        for part in unpacked(io.BytesIO(body).read, 1 << 20) if body.startswith(b"\x1f\x8b") else [body]:
            whole += part[: MAX_BYTES - len(whole)]
            if len(whole) == MAX_BYTES:
                break
    return whole
