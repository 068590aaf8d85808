"""Each origin's robots.txt and tdmrep.json, in the frontier's file. The most used ones stay parsed in memory."""

import math
import time

import apsw
from cachetools import LRUCache

from thresher.text.opt_outs import TDMREP_PATH, OptOuts
from thresher.text.robots import Rules, robots_text
from thresher.text.urls import origin_of

MAX_REDIRECTS = 5
_FRESH_SECONDS = 23 * 3600
_CACHED_BYTES = 4 << 20  # of text; the parsed rules take some twenty times that
_ENTRY_BYTES = 200  # so that empty files fill the cache too
_TDMREP_WAITS = (0, 600)  # after each failure in a row; then it waits for the next robots.txt


class SiteRules(Rules):
    """What an origin says to us: in robots.txt, and then in tdmrep.json."""

    def __init__(self, origin: str, text: str, fetched: float, tdmrep: bytes, tdmrep_due: float) -> None:
        super().__init__(origin, text, fetched)
        self.origin = origin
        self.size += len(tdmrep)
        self.opt_outs = OptOuts(self.signals, tdmrep)
        self.tdmrep_due = tdmrep_due
        # The id up to which pages fetched earlier have been checked against the opt-outs; None when all have.
        self.checked_to: int | None = -1 if self.opt_outs else None


class RobotsCache:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._parsed: LRUCache[str, SiteRules] = LRUCache(_CACHED_BYTES, lambda rules: rules.size + _ENTRY_BYTES)
        self._expired_before = 0.0

    def expire_before(self, moment: float) -> None:
        """Fetch again the rules that are older, however young they are."""
        self._expired_before = moment

    def rules(self, url: str) -> SiteRules | None:
        """The rules for a URL, or None if its robots.txt has to be fetched first."""
        origin = origin_of(url)
        rules = self._parsed.get(origin) or self._load(origin)
        return rules if rules and rules.fetched > max(time.time() - _FRESH_SECONDS, self._expired_before) else None

    def _load(self, origin: str) -> SiteRules | None:
        query = """
            SELECT text, time, coalesce(body, x''), coalesce(due, 0) FROM robots LEFT JOIN tdmrep USING (origin)
            WHERE origin = ? AND text IS NOT NULL
        """
        if not (found := self._db.execute(query, (origin,)).get):
            return None
        rules = self._parsed[origin] = SiteRules(origin, *found)
        return rules

    def address(self, url: str) -> str:
        """Where to fetch the robots.txt for a URL."""
        origin = origin_of(url)
        moved_to = self._db.execute("SELECT moved_to FROM robots WHERE origin = ?", (origin,)).get
        return str(moved_to or f"{origin}/robots.txt")

    def store(self, url: str, body: bytes) -> SiteRules:
        """An empty body allows everything. The origin's tdmrep.json is due again too."""
        origin = origin_of(url)
        self._db.execute("REPLACE INTO robots VALUES (?, ?, ?, NULL, 0)", (origin, robots_text(body), time.time()))
        self._db.execute("UPDATE tdmrep SET due = 0, failures = 0, moved_to = NULL WHERE origin = ?", (origin,))
        rules = self._load(origin)
        assert rules
        return rules

    def add_redirect(self, url: str, target: str) -> bool:
        """Store a redirect, to follow after the delay. Returns False if there have been too many."""
        origin = origin_of(url)
        hops = self._db.execute("SELECT hops FROM robots WHERE origin = ?", (origin,)).get or 0
        self._db.execute("REPLACE INTO robots VALUES (?, NULL, 0, ?, ?)", (origin, target, hops + 1))
        self._parsed.pop(origin, None)
        return hops < MAX_REDIRECTS

    def clear_redirects(self, url: str) -> None:
        """After a failure, start at /robots.txt again, since the redirect may have been temporary."""
        self._db.execute("DELETE FROM robots WHERE origin = ? AND text IS NULL", (origin_of(url),))

    def tdmrep_address(self, rules: SiteRules) -> str:
        moved_to = self._db.execute("SELECT moved_to FROM tdmrep WHERE origin = ?", (rules.origin,)).get
        return str(moved_to or rules.origin + TDMREP_PATH)

    def store_tdmrep(self, rules: SiteRules, body: bytes) -> None:
        """It holds for as long as the robots.txt does. Only a body that may reserve something is kept."""
        kept = body if b"tdm-reservation" in body else b""
        self._db.execute("REPLACE INTO tdmrep VALUES (?, ?, ?, 0, NULL)", (rules.origin, kept, math.inf))
        if kept or rules.opt_outs:
            self._load(rules.origin)
        else:
            rules.tdmrep_due = math.inf

    def retry_tdmrep(self, rules: SiteRules, moved_to: str | None = None) -> None:
        """After a failure or a redirect. The last copy holds meanwhile, and the site's pages do not wait long."""
        upsert = """
            INSERT INTO tdmrep VALUES (?1, x'', 0, 1, ?2)
            ON CONFLICT DO UPDATE SET failures = failures + 1, moved_to = ?2 RETURNING failures
        """
        failures = self._db.execute(upsert, (rules.origin, moved_to)).get
        wait = _TDMREP_WAITS[failures - 1] if failures <= len(_TDMREP_WAITS) else math.inf
        self._db.execute("UPDATE tdmrep SET due = ? WHERE origin = ?", (time.time() + wait, rules.origin))
        self._load(rules.origin)

    def forget(self) -> None:
        """Drop the parsed copies, after some have been erased from the file."""
        self._parsed.clear()
