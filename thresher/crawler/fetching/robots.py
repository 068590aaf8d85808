"""robots.txt by RFC 9309: one copy for each origin, on disk, with the most used ones parsed in memory."""

import math
import re
import time
from contextlib import suppress

import apsw
from cachetools import LRUCache
from protego import Protego
from w3lib.encoding import read_bom

from thresher.errors import BadRecord
from thresher.text.urls import canonical, origin_of

AGENT = "thresher"
MAX_BYTES = 500 << 10
MAX_REDIRECTS = 5
_MAX_SITEMAPS = 100
_WITH_VERSION = re.compile(rf"^([ \t]*user-agent[ \t]*:[ \t]*{AGENT})[^\w\n-].*", re.IGNORECASE | re.MULTILINE)
_FRESH_SECONDS = 23 * 3600
_CACHED_BYTES = 4 << 20  # of text; the parsed rules take some twenty times that


class Rules:
    def __init__(self, origin: str, text: str, fetched: float) -> None:
        self.fetched, self.weight = fetched, len(text) + 200
        lines = "\n".join(text.splitlines())
        self._parsed = Protego.parse(_WITH_VERSION.sub(r"\1", lines))  # owners copy the name from their logs
        delay = self._parsed.crawl_delay(AGENT) or 0
        self.delay = delay if math.isfinite(delay) and delay > 0 else 0
        self.sitemaps: list[str] = []
        for url in list(self._parsed.sitemaps)[:_MAX_SITEMAPS]:
            with suppress(BadRecord):
                self.sitemaps.append(canonical(url, origin))

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(url, AGENT)


class Robots:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._cache: LRUCache[str, Rules] = LRUCache(_CACHED_BYTES, getsizeof=lambda rules: rules.weight)

    def rules(self, url: str) -> Rules | None:
        """The rules over a URL, or None if they have to be fetched first."""
        origin = origin_of(url)
        if origin not in self._cache:
            query = "SELECT text, time FROM robots WHERE origin = ? AND text IS NOT NULL"
            if not (found := self._db.execute(query, (origin,)).get):
                return None
            self._cache[origin] = Rules(origin, *found)
        rules = self._cache[origin]
        return rules if time.time() - rules.fetched < _FRESH_SECONDS else None

    def address(self, url: str) -> str:
        """Where to ask for the rules over a URL."""
        moved_to = self._db.execute("SELECT moved_to FROM robots WHERE origin = ?", (origin_of(url),)).get
        return str(moved_to or f"{origin_of(url)}/robots.txt")

    def store(self, url: str, body: bytes) -> Rules:
        """An empty body allows everything. A line that the size limit cut short is left out."""
        if len(body) >= MAX_BYTES:
            body = body[:MAX_BYTES].rpartition(b"\n")[0]
        origin, text, now = (
            origin_of(url),
            body.decode(read_bom(body)[0] or "utf-8", "ignore").lstrip("\ufeff"),
            time.time(),
        )
        self._db.execute("REPLACE INTO robots VALUES (?, ?, ?, NULL, 0)", (origin, text, now))
        rules = self._cache[origin] = Rules(origin, text, now)
        return rules

    def start_over(self, url: str) -> None:
        """After a failure, ask at /robots.txt again: where it led may have been a passing page."""
        self._db.execute("DELETE FROM robots WHERE origin = ? AND text IS NULL", (origin_of(url),))

    def moved(self, url: str, target: str) -> bool:
        """Note a redirect, to follow after the delay. False if there have been too many."""
        origin = origin_of(url)
        hops = (self._db.execute("SELECT hops FROM robots WHERE origin = ?", (origin,)).get or 0) + 1
        self._db.execute("REPLACE INTO robots VALUES (?, NULL, 0, ?, ?)", (origin, target, hops))
        return bool(hops <= MAX_REDIRECTS)
