"""The URLs of a sitemap or a sitemap index: XML or plain lines, gzipped or not."""

import io
import itertools
import zlib
from collections.abc import Iterator
from contextlib import suppress

from lxml import etree

from thresher.errors import BadRecord
from thresher.text.urls import canonical

MAX_BYTES = 50 << 20  # both limits are the sitemap protocol's own
MAX_URLS = 50_000


def read_sitemap(body: bytes) -> Iterator[tuple[str, bool]]:
    """Each canonical URL, and whether it is a further sitemap. A damaged file gives what comes before the damage.

    >>> list(read_sitemap(b"<sitemapindex><sitemap><loc> http://a.test/1.xml </loc></sitemap></sitemapindex>"))
    [('http://a.test/1.xml', True)]
    """
    with suppress(zlib.error, etree.XMLSyntaxError):
        if body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)
        body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
        found = _lines(body) if body.startswith(b"http") else _locations(body)
        for url, is_sitemap in itertools.islice(found, MAX_URLS):
            with suppress(BadRecord):
                yield canonical(url), is_sitemap


def _lines(body: bytes) -> Iterator[tuple[str, bool]]:
    return ((line.decode(errors="replace"), False) for line in io.BytesIO(body))


def _locations(body: bytes) -> Iterator[tuple[str, bool]]:
    entries = ("{*}url", "{*}sitemap")
    for _, entry in etree.iterparse(io.BytesIO(body), tag=entries, recover=True, resolve_entities=False):
        yield entry.findtext("{*}loc") or "", entry.tag.endswith("sitemap")
        entry.clear()
