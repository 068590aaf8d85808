"""A stand-in is one text that takes the place of several different pages of a host, as a maintenance notice does.

It is known by that alone, so its language and its length do not matter. Hashing every text would slow the export, so
the first listing hashes only revisits, and the further ones only the pages of the hosts that this puts under suspicion.
"""

import re

import apsw
from xxhash import xxh3_64_intdigest

from thresher.records.pages import ParsedPage
from thresher.records.sections import path_of
from thresher.text.durations import DAY
from thresher.text.request_details import text_without_stamps
from thresher.text.urls import is_home_page

_FEWEST_PAGES = 3
_LONGEST_STAY = 30 * DAY  # after which the change counts as lasting, as when a site has closed
_INDEX_PAGE = re.compile(r"/(?:(?:index|default)\.\w+)?$")

_SCHEMA = """
CREATE TABLE revisits (host TEXT, url TEXT, text_hash INTEGER, arrived REAL);
CREATE TABLE replacements (host TEXT, url TEXT, earlier INTEGER, later INTEGER, arrived REAL);
CREATE INDEX replacements_by_text ON replacements (host, later);
CREATE TRIGGER note_replacement BEFORE INSERT ON pages WHEN new.text_hash NOT NULL BEGIN
    INSERT INTO replacements
    SELECT host, url, iif(is_later, text_hash, new.text_hash), iif(is_later, new.text_hash, text_hash),
        iif(is_later, new.arrived, arrived)
    FROM (
        SELECT *, (new.visit, coalesce(new.time, time, 0)) >= (visit, coalesce(time, new.time, 0)) AS is_later
        FROM pages WHERE url = new.url AND text_hash != new.text_hash
    );
END;
"""
_SUSPECTS = "SELECT host FROM revisits WHERE arrived > ? GROUP BY host, text_hash HAVING count(DISTINCT url) >= ?"
# A site may give its home page for each page that it has removed. That text was there before, and is no notice.
_FIND = """
SELECT host, later FROM replacements AS found WHERE arrived > ?1 GROUP BY host, later
HAVING count(DISTINCT earlier) >= ?2 AND count(DISTINCT plain_path(url)) >= ?2 AND NOT EXISTS (
    SELECT 1 FROM pages
    WHERE site IN (found.host, substr(found.host, length('www.') + 1)) AND host = found.host
        AND text_hash = found.later AND is_home_page(url)
        AND url NOT IN (SELECT url FROM replacements WHERE host = found.host AND later = found.later)
)
"""


def _text_hash_of(page: ParsedPage) -> int | None:
    """None for a page that says that it has been merged into another."""
    if page.canonical not in ("", page.url) and not is_home_page(page.canonical):
        return None
    return xxh3_64_intdigest(text_without_stamps(page).encode()) >> 1


class StandIns:
    """Watches the catalog's `pages` for URLs whose text changes."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._suspects: set[str] = set()
        self._found: set[tuple[str, int]] = set()
        self._arrived_after = 0.0
        db.create_scalar_function("plain_path", _plain_path, 1)  # type: ignore[arg-type]
        db.create_scalar_function("is_home_page", is_home_page, 1)  # type: ignore[arg-type]
        db.execute(_SCHEMA)

    def note_revisit(self, host: str, page: ParsedPage, arrived: float, *, is_latest: bool) -> None:
        """An older visit may arrive after a newer one, whose text is then not known. Those count as one text."""
        if self._suspects:
            return
        text_hash = _text_hash_of(page) if is_latest else None
        self._db.execute("INSERT INTO revisits VALUES (?, ?, ?, ?)", (host, page.url, text_hash, arrived))

    def find_suspects(self, last_arrival: float) -> bool:
        """Whether several URLs of some host lately gave one text. Time goes by the log, not by the clock."""
        self._arrived_after = last_arrival - _LONGEST_STAY
        self._suspects = {host for (host,) in self._db.execute(_SUSPECTS, (self._arrived_after, _FEWEST_PAGES))}
        return bool(self._suspects)

    def text_hash_of(self, host: str, page: ParsedPage) -> int | None:
        return _text_hash_of(page) if host in self._suspects else None

    def has(self, host: str, text_hash: int | None, arrived: float) -> bool:
        return (host, text_hash) in self._found and arrived > self._arrived_after

    def find_more(self) -> bool:
        """Whether the pages listed since the last call show any."""
        found = set(self._db.execute(_FIND, (self._arrived_after, _FEWEST_PAGES)))
        self._db.execute("DELETE FROM replacements")
        self._found |= found
        return bool(found)

    def forget(self, host: str) -> None:
        self._db.execute("DELETE FROM replacements WHERE host = ?", (host,))


def _plain_path(url: str) -> str:
    """The same for the usual spellings of one page's URL.

    >>> _plain_path("http://a.test/News/index.html?page=1")
    '/news'
    """
    return _INDEX_PAGE.sub("", path_of(url).lower())
