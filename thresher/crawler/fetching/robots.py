"""Parsing robots.txt by RFC 9309."""

import math
import re
from contextlib import suppress

from protego import Protego
from w3lib.encoding import read_bom

from thresher.errors import BadRecord
from thresher.text.urls import canonical

AGENT = "thresher"
MAX_BYTES = 500 << 10
_MAX_SITEMAPS = 100
_WITH_VERSION = re.compile(rf"^([ \t]*user-agent[ \t]*:[ \t]*{AGENT})[^\w\n-].*", re.IGNORECASE | re.MULTILINE)


class Rules:
    def __init__(self, origin: str, text: str, fetched: float) -> None:
        self.fetched = fetched
        self.size = len(text)
        lines = "\n".join(text.splitlines())
        # Site owners copy our name from their logs, version and all.
        self._parsed = Protego.parse(_WITH_VERSION.sub(r"\1", lines))
        delay = self._parsed.crawl_delay(AGENT) or 0
        self.delay = delay if math.isfinite(delay) and delay > 0 else 0
        self.sitemaps: list[str] = []
        for url in list(self._parsed.sitemaps)[:_MAX_SITEMAPS]:
            with suppress(BadRecord):
                self.sitemaps.append(canonical(url, origin))

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(url, AGENT)


def robots_text(body: bytes) -> str:
    """A line that the size limit cut short is left out."""
    if len(body) >= MAX_BYTES:
        body = body[:MAX_BYTES].rpartition(b"\n")[0]
    encoding, _ = read_bom(body)
    return body.decode(encoding or "utf-8", "ignore").lstrip("\ufeff")
