"""One copy of robots.txt for each origin, in the frontier's file. The most used ones stay parsed in memory."""

import time

import apsw
from cachetools import LRUCache

from thresher.crawler.fetching.robots import Rules, robots_text
from thresher.text.urls import origin_of

MAX_REDIRECTS = 5
_FRESH_SECONDS = 23 * 3600
_CACHED_BYTES = 4 << 20  # of text; the parsed rules take some twenty times that
_ENTRY_BYTES = 200  # so that empty files fill the cache too


class RobotsCache:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._parsed: LRUCache[str, Rules] = LRUCache(_CACHED_BYTES, getsizeof=lambda rules: rules.size + _ENTRY_BYTES)

    def rules(self, url: str) -> Rules | None:
        """The rules for a URL, or None if they have to be fetched first."""
        origin = origin_of(url)
        if origin not in self._parsed:
            query = "SELECT text, time FROM robots WHERE origin = ? AND text IS NOT NULL"
            if not (found := self._db.execute(query, (origin,)).get):
                return None
            self._parsed[origin] = Rules(origin, *found)
        rules = self._parsed[origin]
        return rules if time.time() - rules.fetched < _FRESH_SECONDS else None

    def address(self, url: str) -> str:
        """Where to fetch the rules for a URL."""
        origin = origin_of(url)
        moved_to = self._db.execute("SELECT moved_to FROM robots WHERE origin = ?", (origin,)).get
        return str(moved_to or f"{origin}/robots.txt")

    def store(self, url: str, body: bytes) -> Rules:
        """An empty body allows everything."""
        origin = origin_of(url)
        text = robots_text(body)
        now = time.time()
        self._db.execute("REPLACE INTO robots VALUES (?, ?, ?, NULL, 0)", (origin, text, now))
        rules = self._parsed[origin] = Rules(origin, text, now)
        return rules

    def add_redirect(self, url: str, target: str) -> bool:
        """Store a redirect, to follow after the delay. Returns False if there have been too many."""
        origin = origin_of(url)
        hops = self._db.execute("SELECT hops FROM robots WHERE origin = ?", (origin,)).get or 0
        self._db.execute("REPLACE INTO robots VALUES (?, NULL, 0, ?, ?)", (origin, target, hops + 1))
        return hops < MAX_REDIRECTS

    def clear_redirects(self, url: str) -> None:
        """After a failure, start at /robots.txt again, since the redirect may have been temporary."""
        self._db.execute("DELETE FROM robots WHERE origin = ? AND text IS NULL", (origin_of(url),))
