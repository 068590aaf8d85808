"""The URLs of a sitemap or a sitemap index: XML or plain lines, gzipped or not.

Real sitemaps are often not well formed, and after one fault a recovering XML parser drops every later `&amp;`.
So the locations are picked out one by one.
"""

import html
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

from thresher.errors import BadRecord
from thresher.files.compression import DamagedStream, unpacked
from thresher.text.urls import canonical

MAX_BYTES = 50 << 20  # both limits are the sitemap protocol's own
MAX_URLS = 50_000

_ROOT = re.compile(r"<(?P<prefix>(?:\w++:)?)(?P<name>urlset|sitemapindex)\b")
_LINE = re.compile(r"^[ \t]*+(http\S++)", re.MULTILINE)
_ENTITY = re.compile(r"&#?\w{1,10};")


def read_sitemap(body: bytes) -> Iterator[tuple[str, bool]]:
    """Each canonical URL, and whether it is a further sitemap.

    >>> list(read_sitemap(b"<sitemapindex><sitemap><loc> http://a.test/1.xml </loc></sitemap></sitemapindex>"))
    [('http://a.test/1.xml', True)]
    """
    text = _unpack(body).decode("utf-8-sig", "replace")
    root = _ROOT.search(text)
    is_index = root is not None and root["name"] == "sitemapindex"
    urls = _xml_locations(text, root["prefix"]) if root else _plain_lines(text)
    for url in itertools.islice(urls, MAX_URLS):
        with suppress(BadRecord):
            yield canonical(url), is_index


def _xml_locations(text: str, prefix: str) -> Iterator[str]:
    location = rf"<{prefix}loc>\s*+(?P<cdata><!\[CDATA\[)?(?P<url>[^<]*?)(?(cdata)\]\]>\s*+)</"
    for found in re.finditer(location, text):
        if found["cdata"]:
            yield found["url"]
        else:
            yield _ENTITY.sub(lambda entity: html.unescape(entity[0]), found["url"])


def _plain_lines(text: str) -> Iterator[str]:
    if text.lstrip().startswith("http"):
        yield from (found[1] for found in _LINE.finditer(text))


def _unpack(body: bytes) -> bytearray:
    whole = bytearray()
    with suppress(DamagedStream):
        for part in unpacked(io.BytesIO(body).read, 1 << 20) if body.startswith(b"\x1f\x8b") else [body]:
            whole += part[: MAX_BYTES - len(whole)]
            if len(whole) == MAX_BYTES:
                break
    return whole
