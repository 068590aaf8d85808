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

_ROOT = re.compile(r"<((?:\w++:)?)(urlset|sitemapindex)\b")
_LINE = re.compile(r"^[ \t]*+()(http\S++)", re.MULTILINE)
_ENTITY = re.compile(r"&#?\w{1,10};")


def read_sitemap(body: bytes) -> Iterator[tuple[str, bool]]:
    """Each canonical URL, and whether it is a further sitemap.

    >>> list(read_sitemap(b"<sitemapindex><sitemap><loc> http://a.test/1.xml </loc></sitemap></sitemapindex>"))
    [('http://a.test/1.xml', True)]
    """
    text = _unpack(body).decode("utf-8-sig", "replace")
    root = _ROOT.search(text)
    location = re.compile(rf"<{root[1]}loc>\s*+(<!\[CDATA\[)?([^<]*?)(?(1)\]\]>\s*+)</") if root else _LINE
    for found in itertools.islice(location.finditer(text) if root or text.lstrip()[:4] == "http" else (), MAX_URLS):
        url = found[2] if found[1] or not root else _ENTITY.sub(lambda entity: html.unescape(entity[0]), found[2])
        with suppress(BadRecord):
            yield canonical(url), bool(root and root[2] == "sitemapindex")


def _unpack(body: bytes) -> bytearray:
    whole = bytearray()
    with suppress(DamagedStream):
        for part in unpacked(io.BytesIO(body).read, 1 << 20) if body.startswith(b"\x1f\x8b") else [body]:
            whole += part[: MAX_BYTES - len(whole)]
            if len(whole) == MAX_BYTES:
                break
    return whole
